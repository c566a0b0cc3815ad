//! Finds the very binary that a run used, and its debug information.

use super::binary::{Binary, Elf};
use super::file_name;
use object::Object;
use rankfold_archive::records::Module;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const SYSTEM_DEBUG_DIRECTORY: &str = "/usr/lib/debug";

/// The error is a sentence for the user.
pub(super) fn open(module: &Module, directories: &[PathBuf]) -> Result<Binary, String> {
    let recorded = Path::new(&module.path);
    let copies = directories.iter().map(|directory| directory.join(file_name(&module.path)));
    let code =
        std::iter::once(recorded.to_owned()).chain(copies).filter_map(Elf::open).find(|elf| is_same(elf, module));
    let debug = match &code {
        Some(code) if code.has_lines() => None,
        Some(code) => by_build_id(module, directories).or_else(|| by_debug_link(code, directories)),
        None => by_build_id(module, directories),
    };
    if code.is_none() && debug.is_none() {
        let fate =
            if Elf::open(recorded.to_owned()).is_some() { "has changed since the run" } else { "cannot be read" };
        return Err(format!("{} {fate}, so its sites are shown as offsets.", module.path));
    }
    Ok(Binary::load(code, debug))
}

fn is_same(elf: &Elf, module: &Module) -> bool {
    if !module.build_id.is_empty() {
        return elf.build_id() == Some(&module.build_id);
    }
    elf.path.metadata().is_ok_and(|file| {
        let modified = file.mtime().saturating_mul(1_000_000_000).saturating_add(file.mtime_nsec());
        (file.size(), modified) == (module.size, module.modified_unix_nanos)
    })
}

/// Looks for `.build-id/ab/cdef.debug`, where distributions put debug files.
fn by_build_id(module: &Module, directories: &[PathBuf]) -> Option<Elf> {
    let (first, rest) = module.build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let name = format!(".build-id/{first:02x}/{rest}.debug");
    let roots = directories.iter().map(PathBuf::as_path).chain([Path::new(SYSTEM_DEBUG_DIRECTORY)]);
    roots.filter_map(|root| Elf::open(root.join(&name))).find(|elf| is_same(elf, module))
}

/// Follows `.gnu_debuglink` to the places where GDB looks.
fn by_debug_link(code: &Elf, directories: &[PathBuf]) -> Option<Elf> {
    let (name, checksum) = code.parse()?.gnu_debuglink().ok()??;
    let name = std::ffi::OsStr::from_bytes(name);
    let beside = code.path.parent()?;
    let system = Path::new(SYSTEM_DEBUG_DIRECTORY).join(beside.strip_prefix("/").unwrap_or(beside));
    let places = [beside.to_owned(), beside.join(".debug"), system].into_iter().chain(directories.iter().cloned());
    places.filter_map(|place| Elf::open(place.join(name))).filter(Elf::has_lines).find(|debug| match code.build_id() {
        Some(build_id) => debug.build_id() == Some(build_id),
        None => crc32fast::hash(debug.bytes()) == checksum,
    })
}
