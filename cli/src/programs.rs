//! Finds the file that a command's name stands for.

use std::env;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// As a shell would.
pub fn find(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = name.as_ref();
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|path| is_executable(path));
    }
    find_in(&env::var_os("PATH")?, name)
}

/// As MPI launchers would, which also look in the working directory.
pub fn find_as_launcher(name: &OsStr) -> Option<PathBuf> {
    find(name).or_else(|| find(Path::new(".").join(name)))
}

/// `directories` has colons between them.
pub fn find_in(directories: &OsStr, name: &OsStr) -> Option<PathBuf> {
    env::split_paths(directories)
        .map(|directory| Path::new(".").join(directory).join(name))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
