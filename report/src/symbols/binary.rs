//! Looks an address up in one binary's debug information and symbol tables.

use super::{Location, file_name};
use addr2line::Loader;
use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolKind};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// An object file, mapped into memory.
pub(super) struct Elf {
    pub path: PathBuf,
    map: Mmap,
}

impl Elf {
    pub fn open(path: PathBuf) -> Option<Self> {
        // Opening a pipe would block.
        let file = path.is_file().then(|| File::open(&path).ok())??;
        // SAFETY: the map is only read, and linkers replace a file rather than write into it.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        Some(Self { path, map })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn parse(&self) -> Option<object::File<'_>> {
        object::File::parse(self.bytes()).ok()
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.parse()?.build_id().ok()?
    }

    pub fn has_lines(&self) -> bool {
        self.parse().is_some_and(|file| file.has_debug_symbols())
    }

    /// The file that `dwz` moved shared debug information to.
    fn supplement(&self) -> Option<PathBuf> {
        let (name, build_id) = self.parse()?.gnu_debugaltlink().ok()??;
        let supplement = Self::open(self.path.parent()?.join(OsStr::from_bytes(name)))?;
        (supplement.build_id() == Some(build_id)).then_some(supplement.path)
    }

    fn functions(&self) -> Vec<Function> {
        let Some(file) = self.parse() else { return Vec::new() };
        let symbols = file.symbols().chain(file.dynamic_symbols());
        symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0 && !symbol.is_undefined())
            .filter_map(|symbol| {
                Some(Function { start: symbol.address(), size: symbol.size(), name: symbol.name().ok()?.into() })
            })
            .collect()
    }
}

struct Function {
    start: u64,
    size: u64,
    name: Box<str>,
}

pub(super) struct Binary {
    lines: Option<Loader>,
    /// By address. Their sizes matter: in a stripped library the nearest symbol is often another function's.
    functions: Vec<Function>,
}

impl Binary {
    pub fn load(code: Option<Elf>, debug: Option<Elf>) -> Self {
        let files = [debug, code];
        let with_lines = files.iter().flatten().find(|elf| elf.has_lines());
        let lines = with_lines.and_then(|elf| Loader::new_with_sup(&elf.path, elf.supplement()).ok());
        let mut functions: Vec<_> = files.iter().flatten().flat_map(Elf::functions).collect();
        functions.sort_by_key(|function| function.start);
        Self { lines, functions }
    }

    /// Fills in what is known of `location.offset`.
    pub fn describe(&self, location: &mut Location) {
        // A return address may already belong to the next line, or to the next function.
        let address = u64::from(location.offset.saturating_sub(1));
        if let Some(function) = self.function_at(address) {
            let name = demangled(&function.name);
            location.label =
                format!("{}+{:#x}", without_parameters(&name), u64::from(location.offset) - function.start);
            location.function = Some(name);
        }
        if let Some(SourceLine { function, file, line }) = self.line_at(address) {
            location.label = format!("{}:{line}", file_name(&file));
            location.function = function.or(location.function.take());
            (location.file, location.line) = (Some(file), Some(line));
        }
    }

    fn function_at(&self, address: u64) -> Option<&Function> {
        let below = self.functions.partition_point(|function| function.start <= address);
        self.functions[..below].last().filter(|function| address - function.start < function.size)
    }

    /// The innermost inlined frame that is the user's: fortified `read` is a wrapper in a system header.
    fn line_at(&self, address: u64) -> Option<SourceLine> {
        let mut frames = self.lines.as_ref()?.find_frames(address).ok()?;
        let mut found = None;
        while let Ok(Some(frame)) = frames.next() {
            let Some(addr2line::Location { file: Some(file), line: Some(line), .. }) = frame.location else { continue };
            let function = frame.function.and_then(|function| Some(demangled(&function.raw_name().ok()?)));
            found = Some(SourceLine { function, file: file.to_owned(), line });
            if !file.starts_with("/usr/include/") {
                break;
            }
        }
        found
    }
}

struct SourceLine {
    function: Option<String>,
    file: String,
    line: u32,
}

fn demangled(name: &str) -> String {
    match name.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        Some((fortran_module, procedure)) => format!("{fortran_module}::{procedure}"),
        None => addr2line::demangle_auto(name.into(), None).into_owned(),
    }
}

/// `Grid::swap` for `Grid::swap(int, void (*)(int)) const`.
pub fn without_parameters(function: &str) -> &str {
    let Some(close) = function.rfind(')').filter(|close| !function[*close..].contains("::")) else { return function };
    let mut depth = 0;
    let open = function[..=close].rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    &function[..open.unwrap_or(function.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_demangled_and_shortened() {
        assert_eq!(demangled("__solver_MOD_step"), "solver::step");
        assert_eq!(demangled("_ZNK4Grid4swapEiPFviE"), "Grid::swap(int, void (*)(int)) const");
        assert_eq!(without_parameters("Grid::swap(int, void (*)(int)) const"), "Grid::swap");
        assert_eq!(without_parameters("(anonymous namespace)::step"), "(anonymous namespace)::step");
        assert_eq!(without_parameters("main"), "main");
    }
}
