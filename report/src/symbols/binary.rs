//! Looks an address up in one binary's debug information and symbol tables.

use super::names::{demangled, routine, without_parameters};
use super::{Location, file_name};
use addr2line::Loader;
use addr2line::gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use memmap2::Mmap;
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, SymbolIndex, SymbolKind};
use std::cell::OnceCell;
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

    /// `file` is this one's position in [`Binary::files`].
    fn list_functions(&self, file: u8, functions: &mut Vec<Function>) {
        let Some(parsed) = self.parse() else { return };
        for (symbols, is_dynamic) in [(parsed.symbols(), false), (parsed.dynamic_symbols(), true)] {
            for symbol in symbols.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0 && !it.is_undefined()) {
                let (start, size, index) = (symbol.address(), symbol.size(), symbol.index());
                functions.push(Function { start, size, file, is_dynamic, index });
            }
        }
    }

    /// As the linker has it.
    fn name_of(&self, function: &Function) -> Option<String> {
        let parsed = self.parse()?;
        let table = if function.is_dynamic { parsed.dynamic_symbol_table() } else { parsed.symbol_table() };
        Some(table?.symbol_by_index(function.index).ok()?.name().ok()?.to_owned())
    }

    /// By the unwind tables, which a stripped binary still has.
    fn start_of_function(&self, address: u64) -> Option<u64> {
        let parsed = self.parse()?;
        let (header, frames) = (parsed.section_by_name(".eh_frame_hdr")?, parsed.section_by_name(".eh_frame")?);
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.address()).set_eh_frame(frames.address());
        let header = EhFrameHdr::new(header.data().ok()?, LittleEndian).parse(&bases, 8).ok()?;
        let frames = EhFrame::new(frames.data().ok()?, LittleEndian);
        Some(
            header.table()?.fde_for_address(&frames, &bases, address, EhFrame::cie_from_offset).ok()?.initial_address(),
        )
    }
}

/// Its name is read only when it is asked for, because copying all names is slow.
struct Function {
    start: u64,
    size: u64,
    file: u8,
    is_dynamic: bool,
    index: SymbolIndex,
}

pub(super) struct Binary {
    files: Vec<Elf>,
    lines: OnceCell<Option<Loader>>,
    /// By address. Their sizes matter: in a stripped library the nearest symbol is often another function's.
    functions: Vec<Function>,
}

impl Binary {
    pub fn load(code: Option<Elf>, debug: Option<Elf>) -> Self {
        let files: Vec<_> = debug.into_iter().chain(code).collect();
        let mut functions = Vec::new();
        files.iter().zip(0..).for_each(|(elf, file)| elf.list_functions(file, &mut functions));
        functions.sort_by_key(|function| function.start);
        Self { files, lines: OnceCell::new(), functions }
    }

    fn lines(&self) -> Option<&Loader> {
        let load = |elf: &Elf| Loader::new_with_sup(&elf.path, elf.supplement()).ok();
        self.lines.get_or_init(|| self.files.iter().find(|elf| elf.has_lines()).and_then(load)).as_ref()
    }

    /// The function that holds a site, then those that are inlined into it there. Never empty.
    pub fn scopes(&self, offset: u32, wants_lines: bool) -> Vec<Scope> {
        let address = u64::from(offset.saturating_sub(1));
        let mut frames = wants_lines.then(|| self.lines()?.find_frames(address).ok()).flatten();
        let scopes = std::iter::from_fn(|| frames.as_mut()?.next().ok()?).map(|frame| Scope {
            name: frame.function.and_then(|function| Some(routine(&function.raw_name().ok()?))),
            start: None,
            line: frame.location.and_then(|at| Some((at.file?.to_owned(), at.line.filter(|line| *line > 0)?))),
        });
        let mut scopes: Vec<_> = scopes.collect();
        scopes.reverse();
        scopes.resize_with(scopes.len().max(1), Scope::default);
        // The symbol has the scopes that the debug information leaves out of a local function's name.
        let function = self.function_at(address);
        let aliases =
            &self.functions[self.functions.partition_point(|other| Some(other.start) < function.map(|it| it.start))..];
        let aliases = aliases.iter().take_while(|other| Some(other.start) == function.map(|it| it.start));
        let names = aliases.filter_map(|alias| Some(routine(&self.files[usize::from(alias.file)].name_of(alias)?)));
        // The C library has several names for each function, and the shortest is mostly the known one.
        scopes[0].name = names.min_by_key(String::len).or(scopes[0].name.take());
        scopes[0].start =
            function.map(|function| function.start).or_else(|| self.files.last()?.start_of_function(address));
        scopes
    }

    /// Fills in what is known of `location.offset`.
    pub fn describe(&self, location: &mut Location) {
        // A return address may already belong to the next line, or to the next function.
        let address = u64::from(location.offset.saturating_sub(1));
        if let Some(function) = self.function_at(address)
            && let Some(name) = self.files[usize::from(function.file)].name_of(function).map(|name| demangled(&name))
        {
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
        let mut frames = self.lines()?.find_frames(address).ok()?;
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

#[derive(Default)]
pub(super) struct Scope {
    pub name: Option<String>,
    /// Of a function that is not inlined.
    pub start: Option<u64>,
    /// The file and the line.
    pub line: Option<(String, u32)>,
}

struct SourceLine {
    function: Option<String>,
    file: String,
    line: u32,
}
