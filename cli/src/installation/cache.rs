//! Unpacks files into a directory of the user's own, which any number of processes may fill at once.

use super::trust;
use anyhow::{Result, bail, ensure};
use rankfold_settings::CACHE_VARIABLE;
use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, mem};
use tempfile::NamedTempFile;

/// Where a path will be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    ThisNode,
    /// Rules out the temporary directory: on another node that name is free for anyone to take.
    AllNodes,
}

#[derive(Hash)]
pub enum Content<'a> {
    Bytes(&'a [u8]),
    Link(&'a Path),
}

/// Whether a path survives `LD_PRELOAD`, `-Wl,`, a remote shell and `$(...)`, none of which can quote.
pub fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.chars().all(|c| c.is_alphanumeric() || "/._-+@".contains(c)))
}

/// A directory that holds `files`. It is named after their contents, so versions never overwrite each other.
pub fn provide(files: &[(&str, Content)], reach: Reach) -> Result<PathBuf> {
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(files);
    let name = format!("{}-{digest:016x}", env!("CARGO_PKG_VERSION"));
    let mut causes = Vec::new();
    for cache in candidates(reach) {
        match fill(&cache, &name, files) {
            Ok(directory) => return Ok(directory),
            Err(cause) => causes.push(format!("{cache:?}: {cause}")),
        }
    }
    bail!(
        "cannot unpack rankfold's files ({}); set {CACHE_VARIABLE} to a directory of your own that all nodes see",
        causes.join("; ")
    )
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).and_then(|path| std::path::absolute(path).ok())
}

/// The caches that last, in order of preference.
fn of_user() -> impl Iterator<Item = PathBuf> {
    let in_home = env::home_dir().filter(|home| home.is_dir()).map(|home| home.join(".cache/rankfold"));
    path_in("XDG_CACHE_HOME").map(|caches| caches.join("rankfold")).into_iter().chain(in_home)
}

/// For what only saves time. `None` if the user has no such directory that is safe from others.
pub fn private_directory() -> Option<PathBuf> {
    make_private(&path_in(CACHE_VARIABLE).or_else(|| of_user().next())?).ok()
}

fn candidates(reach: Reach) -> Vec<PathBuf> {
    if let Some(chosen) = path_in(CACHE_VARIABLE) {
        return vec![chosen];
    }
    let temporary = (reach == Reach::ThisNode).then(|| env::temp_dir().join(format!("rankfold-{}", trust::user())));
    of_user().chain(temporary).chain(env::current_dir().map(|directory| directory.join(".rankfold"))).collect()
}

fn fill(cache: &Path, name: &str, files: &[(&str, Content)]) -> Result<PathBuf> {
    ensure!(is_plain(cache), "LD_PRELOAD cannot hold its spaces or punctuation");
    let directory = make_private(&cache.join(name))?;
    ensure!(is_plain(&directory), "it leads to {directory:?}, whose spaces or punctuation LD_PRELOAD cannot hold");
    ensure!(allows_execution(&directory)?, "its file system is mounted noexec");
    for (relative, content) in files {
        let path = directory.join(relative);
        make_private(path.parent().unwrap_or(&directory))?;
        if !holds(&path, content) {
            place(&path, content)?;
        }
    }
    Ok(directory)
}

/// Returns the path without its links, which another user might redirect later.
fn make_private(directory: &Path) -> Result<PathBuf> {
    let existing = directory.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(directory);
    trust::check_way_to(&existing.canonicalize()?)?;
    DirBuilder::new().recursive(true).mode(0o755).create(directory)?;
    let directory = directory.canonicalize()?;
    trust::check_way_to(&directory)?;
    ensure!(trust::is_own(&fs::metadata(&directory)?), "others can write to {directory:?}");
    Ok(directory)
}

/// Where it does not, the loader would skip the library and the job would run unprofiled.
fn allows_execution(directory: &Path) -> Result<bool> {
    let path = CString::new(directory.as_os_str().as_encoded_bytes())?;
    // SAFETY: all zeros is a valid `statvfs`, and both pointers outlive the call.
    let (result, mount) = unsafe {
        let mut mount = mem::zeroed();
        (libc::statvfs(path.as_ptr(), &mut mount), mount)
    };
    Ok(result != 0 || mount.f_flag & libc::ST_NOEXEC == 0)
}

fn holds(path: &Path, content: &Content) -> bool {
    match content {
        Content::Link(target) => fs::read_link(path).is_ok_and(|found| found == *target),
        Content::Bytes(bytes) => {
            fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && trust::is_own(&file))
                && fs::read(path).is_ok_and(|found| found == *bytes)
        }
    }
}

fn place(path: &Path, content: &Content) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let whole = match content {
        Content::Link(target) => {
            tempfile::Builder::new().make_in(directory, |link| symlink(target, link))?.into_temp_path()
        }
        Content::Bytes(bytes) => {
            let mut file = NamedTempFile::new_in(directory)?;
            file.write_all(bytes)?;
            file.as_file().set_permissions(Permissions::from_mode(0o644))?;
            // Other nodes of a shared file system must never see the name before the bytes.
            file.as_file().sync_all()?;
            file.into_temp_path()
        }
    };
    // The first copy stays: on NFS, replacing a library kills the processes on other nodes that have it mapped.
    match whole.persist_noclobber(path) {
        Ok(()) => Ok(()),
        Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists && holds(path, content) => Ok(()),
        Err(damaged) => Ok(damaged.path.persist(path)?),
    }
}
