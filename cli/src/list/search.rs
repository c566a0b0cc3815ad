//! Finds the runs below some directories.

use anyhow::{Context, Result};
use rankfold_archive::paths::{self, NodeFile};
use rankfold_report::text::printable;
use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Found {
    pub runs: Vec<PathBuf>,
    /// The directories that cannot be read, such as other users'.
    pub closed: Vec<PathBuf>,
    /// By device and inode, since the directories that were named may overlap.
    seen: HashSet<(u64, u64)>,
}

/// Links below the directories are not followed: in a shared root, they may lead anywhere.
pub fn runs_under(directories: &[PathBuf]) -> Result<Found> {
    let (mut found, mut waiting) = (Found::default(), Vec::new());
    for directory in directories {
        match found.visit(directory, &mut waiting) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && directories.len() > 1 => {
                found.closed.push(directory.clone())
            }
            // A shell's `*` also gives the files that lie beside the runs.
            Err(error) if error.kind() == ErrorKind::NotADirectory && directories.len() > 1 => {}
            visited => visited.with_context(|| format!("cannot list {}", printable(&directory.to_string_lossy())))?,
        }
    }
    while let Some(directory) = waiting.pop() {
        if found.visit(&directory, &mut waiting).is_err_and(|error| error.kind() != ErrorKind::NotFound) {
            found.closed.push(directory);
        }
    }
    found.closed.sort();
    Ok(found)
}

impl Found {
    fn visit(&mut self, directory: &Path, waiting: &mut Vec<PathBuf>) -> io::Result<()> {
        let identity = fs::metadata(directory)?;
        if !self.seen.insert((identity.dev(), identity.ino())) {
            return Ok(());
        }
        let entries: Vec<_> = fs::read_dir(directory)?.collect::<Result<_, _>>()?;
        let has = |path: PathBuf| entries.iter().any(|entry| entry.path() == path);
        let own_folders = NodeFile::ALL.map(|kind| kind.folder(directory));
        // A run that has lost its timeline is listed as damaged.
        let is_run = has(paths::timeline(directory)) || own_folders.iter().cloned().all(has);
        let is_directory = |entry: &&DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        let is_own = |inner: &PathBuf| is_run && (own_folders.contains(inner) || *inner == paths::requests(directory));
        waiting.extend(entries.iter().filter(is_directory).map(DirEntry::path).filter(|inner| !is_own(inner)));
        self.runs.extend(is_run.then(|| directory.to_owned()));
        Ok(())
    }
}
