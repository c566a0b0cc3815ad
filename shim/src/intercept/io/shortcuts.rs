//! Spares a program with very many files the system calls that name them.
//!
//! Once the table of files is full, a new file only adds to the row `other`. Its name then matters for the filter
//! and the file system alone, and those follow from the directory that the last file was in.

use super::call::Call;
use super::kernel::{self, Identity};
use crate::runtime::Runtime;
use crate::wait::lock;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The C library changes the working directory unseen, as in `nftw`, so the kernel is asked again after this many uses.
const USES: u32 = 64;

struct Known {
    /// With the count of changes at which it was read, and the uses that it has left.
    working_directory: Option<(PathBuf, u32, u32)>,
    /// A directory that the program named as the kernel does, and its device.
    plain_directory: (Vec<u8>, u64),
    /// The files that have a row of their own, which a link may lead to under any name.
    with_rows: FxHashSet<u64>,
}

// Static, because they mirror the process's working directory and files, and a wrapper is given no context.
static CHANGES: AtomicU32 = AtomicU32::new(0);
static KNOWN: Mutex<Known> = Mutex::new(Known {
    working_directory: None,
    plain_directory: (Vec::new(), 0),
    with_rows: FxHashSet::with_hasher(FxBuildHasher),
});

/// `chdir` and `fchdir`.
#[inline(never)]
pub fn change_directory(call: &Call) -> usize {
    let result = call.forward();
    CHANGES.fetch_add(1, Relaxed);
    result
}

fn is_table_full() -> bool {
    Runtime::get().aggregation.files.is_full()
}

pub fn working_directory() -> Option<PathBuf> {
    if !is_table_full() {
        return kernel::working_directory();
    }
    let (known, changes) = (&mut lock(&KNOWN).working_directory, CHANGES.load(Relaxed));
    known.take_if(|(_, read_at, uses)| *read_at != changes || *uses == 0);
    let (directory, _, uses) = match known {
        Some(known) => known,
        None => known.insert((kernel::working_directory()?, changes, USES)),
    };
    *uses -= 1;
    // With room for a name, since most callers add one.
    let mut copy = PathBuf::with_capacity(directory.as_os_str().len() + 64);
    copy.as_mut_os_string().push(directory);
    Some(copy)
}

fn directory_of(path: &Path) -> &[u8] {
    let path = path.as_os_str().as_bytes();
    &path[..path.iter().rposition(|byte| *byte == b'/').unwrap_or(0)]
}

/// Whether the absolute path that a file was opened under can stand for the kernel's name for it.
pub fn is_name_enough(given: &Path, file: Identity) -> bool {
    is_table_full() && {
        let Known { plain_directory: (directory, device), with_rows, .. } = &*lock(&KNOWN);
        *device == file.device && directory == directory_of(given) && !with_rows.contains(&file.key)
    }
}

/// After the kernel was asked for a file's `name`.
pub fn learn(given: Option<&Path>, name: &Path, file: Identity, has_own_row: bool) {
    let mut known = lock(&KNOWN);
    if has_own_row {
        // Each row pays for two. Past that, a name is being given to ever new files, which are found by it.
        if known.with_rows.len() < 2 * Runtime::get().aggregation.files.count() as usize {
            known.with_rows.insert(file.key);
        }
    } else if given.is_some_and(|given| given.as_os_str() == name.as_os_str()) {
        known.plain_directory = (directory_of(name).to_owned(), file.device);
    }
}
