//! Finds the library, the headers and the command itself, at paths that are safe to hand to a job.

mod cache;
mod trust;

pub use cache::{Reach, private_directory};

use anyhow::{Context, Result, bail, ensure};
use cache::{Content, is_plain};
use rankfold_settings::LIBRARY_VARIABLE;
use std::env;
use std::path::{Path, PathBuf};

pub const LIBRARY: &str = "librankfold.so";

/// Empty in a build with `RANKFOLD_EMBED=none`.
static CARRIED_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/librankfold.so"));

const PKG_CONFIG_FILE: &str = "lib/pkgconfig/rankfold.pc";

/// The library that jobs get: the one named in the environment, or one installed with the command, or else
/// the one that the command carries.
pub fn library(reach: Reach) -> Result<PathBuf> {
    match library_on_disk()? {
        Some(path) if is_plain(&path) => Ok(path),
        found => Ok(unpack(found, reach)?.join("lib").join(LIBRARY)),
    }
}

/// A directory with the library in `lib`, the headers in `include` and a file in `lib/pkgconfig`.
pub fn prefix() -> Result<PathBuf> {
    let found = library_on_disk()?;
    let installed = found.as_deref().and_then(|library| library.ancestors().nth(2)).filter(|prefix| {
        found == Some(prefix.join("lib").join(LIBRARY)) && is_plain(prefix) && prefix.join(PKG_CONFIG_FILE).is_file()
    });
    match installed {
        Some(prefix) => Ok(prefix.to_owned()),
        None => unpack(found, Reach::AllNodes),
    }
}

/// This command, for a launcher to start on other nodes.
pub fn command() -> Result<PathBuf> {
    let command = own_path()?;
    if is_plain(&command) {
        return Ok(command);
    }
    Ok(cache::provide(&[("bin/rankfold", Content::Link(&command))], Reach::AllNodes)?.join("bin/rankfold"))
}

fn own_path() -> Result<PathBuf> {
    env::current_exe().context("cannot find this command's own file")
}

fn library_on_disk() -> Result<Option<PathBuf>> {
    if let Some(named) = env::var_os(LIBRARY_VARIABLE).filter(|named| !named.is_empty()) {
        let path = std::path::absolute(&named)?;
        ensure!(path.is_file(), "{LIBRARY_VARIABLE} is {named:?}, which is not a file");
        return Ok(Some(path));
    }
    let command = own_path()?;
    let mut above = command.ancestors().skip(1);
    let directories = [above.next().map(Path::to_owned), above.next().map(|prefix| prefix.join("lib"))];
    let mut candidates = directories.into_iter().flatten().map(|directory| directory.join(LIBRARY));
    Ok(candidates.find(|library| library.is_file() && trust::installed_together(library, &command)))
}

fn unpack(library_on_disk: Option<PathBuf>, reach: Reach) -> Result<PathBuf> {
    let library = match &library_on_disk {
        Some(path) => Content::Link(path),
        None if CARRIED_LIBRARY.is_empty() => {
            bail!("this build carries no {LIBRARY}, and finds none of its owner's beside it or in ../lib")
        }
        None => Content::Bytes(CARRIED_LIBRARY),
    };
    let pkg_config = include_str!("../../assets/rankfold.pc").replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    let files = [
        ("lib/librankfold.so", library),
        (PKG_CONFIG_FILE, Content::Bytes(pkg_config.as_bytes())),
        ("include/rankfold.h", Content::Bytes(include_bytes!("../../../include/rankfold.h"))),
        ("include/rankfold.f90", Content::Bytes(include_bytes!("../../../include/rankfold.f90"))),
    ];
    cache::provide(&files, reach)
}
