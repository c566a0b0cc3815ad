//! Reads what the doctor needs to know of an executable or a shared library.

use anyhow::Result;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSymbol, ReadCache};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Elf {
    pub architecture: Architecture,
    /// The dynamic loader that it names. A static executable has none.
    pub loader: Option<String>,
    pub has_source_lines: bool,
    defined: Vec<String>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self> {
        let data = ReadCache::new(File::open(path)?);
        let file = ElfFile64::<Endianness, _>::parse(&data)?;
        let loader =
            file.elf_program_headers().iter().find_map(|header| header.interpreter(file.endian(), &data).ok()?);
        let defined = file.dynamic_symbols().chain(file.symbols()).filter(|symbol| !symbol.is_undefined());
        let names = defined.filter_map(|symbol| symbol.name().ok());
        Ok(Self {
            architecture: file.architecture(),
            loader: loader.map(|loader| String::from_utf8_lossy(loader).into_owned()),
            has_source_lines: file.has_debug_symbols() || file.gnu_debuglink().is_ok_and(|link| link.is_some()),
            defined: names.filter(|name| name.contains("MPI") || name.contains("mpi")).map(str::to_owned).collect(),
        })
    }

    /// Only for MPI's names.
    pub fn defines(&self, symbol: &str) -> bool {
        self.defined.iter().any(|name| name == symbol)
    }
}

/// The libraries that the loader would give a program, by name, with the path of each that it finds.
pub fn libraries(program: &Path) -> Result<Vec<(String, Option<PathBuf>)>> {
    let listing = Command::new("ldd").arg(program).env_remove("LD_PRELOAD").env("LC_ALL", "C").output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let entries = listing.lines().filter_map(|line| line.trim().split_once(" => "));
    Ok(entries.map(|(name, place)| (name.to_owned(), place.rsplit_once(" (0x").map(|(path, _)| path.into()))).collect())
}
