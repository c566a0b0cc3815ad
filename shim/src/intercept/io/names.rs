//! Finds the row of a descriptor or a path. Each function may allocate and change `errno`.
//!
//! A file gets a row when the program opens it, under the kernel's name for it. A call that only
//! names a path finds that row by the names seen so far, and so adds no load to a file server.

use super::descriptors::{self, File, State};
use super::filter::Filter;
use super::kernel::{self, Kind};
use super::numbered::without_numbers;
use crate::lifecycle::local_settings;
use crate::link::loaded;
use crate::runtime::Runtime;
use crate::wait::lock;
use rankfold_archive::totals::FileTotals;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{ControlFlow, Range};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

/// The row for a directory's files that were opened with `O_TMPFILE`.
const UNNAMED: &str = "(unnamed)";

/// What may stand before a colon in an MPI file's name, to choose the file system's driver.
const DRIVERS: [&str; 11] =
    ["ufs", "nfs", "lustre", "gpfs", "panfs", "pvfs2", "xfs", "daos", "ime", "quobyte", "testfs"];

// Static, because wrappers name files for the whole process, also in the program's signal handlers.
static FILTER: LazyLock<Filter> = LazyLock::new(|| Filter::new(local_settings(), kernel::working_directory()));
static EXECUTABLE: LazyLock<Range<usize>> =
    LazyLock::new(|| loaded::each(|first| ControlFlow::Break(first.extent())).unwrap_or(0..0));

/// By the hash of each absolute path that a file was opened under, or is about to be by MPI.
static OPENED: Mutex<BTreeMap<u64, File>> = Mutex::new(BTreeMap::new());

pub fn start() {
    LazyLock::force(&FILTER);
    LazyLock::force(&EXECUTABLE);
}

pub fn is_in_executable(address: usize) -> bool {
    EXECUTABLE.contains(&address)
}

fn row_name(path: &Path) -> Cow<'_, Path> {
    match local_settings().merge_numbered_files {
        true => without_numbers(path, FILTER.first_directory.as_deref()).into(),
        false => path.into(),
    }
}

fn hash(path: &Path) -> u64 {
    // A whole path's own hash leaves out the slashes, so it can be the same for two that differ only in them.
    let mut hasher = DefaultHasher::new();
    row_name(path).components().for_each(|component| component.hash(&mut hasher));
    hasher.finish()
}

fn remember(path: &Path, file: File) {
    // Each row pays for two names: the kernel's, and the one that the program gave.
    let limit = 2 * Runtime::get().aggregation.files.count() as usize + 4096;
    let (mut opened, key) = (lock(&OPENED), hash(path));
    if opened.len() < limit || opened.contains_key(&key) {
        opened.insert(key, file);
    }
}

fn recall(path: &Path) -> Option<File> {
    lock(&OPENED).get(&hash(path)).copied()
}

fn add_row(path: &Path) -> File {
    let file = File(Runtime::get().aggregation.files.number(&row_name(path)));
    remember(path, file);
    file
}

/// For a file that is open, and is the user's only if it has a row or was announced.
fn row_if_known(path: &Path) -> Option<File> {
    recall(path).map(|file| if file == File::WITHOUT_ROW { handed_to_mpi(add_row(path)) } else { file })
}

fn handed_to_mpi(file: File) -> File {
    Runtime::get().aggregation.files.mark_mpi_file(file.0);
    file
}

fn is_users(path: &Path) -> bool {
    FILTER.admits(path, kernel::working_directory)
}

pub fn absolute(directory: c_int, text: &[u8]) -> Option<PathBuf> {
    let path = Path::new(OsStr::from_bytes(text));
    if path.is_absolute() {
        return Some(path.to_owned());
    }
    let base = if directory == libc::AT_FDCWD { kernel::working_directory() } else { kernel::name(directory) };
    Some(base?.join(path))
}

/// `None` if a call on this path is no event.
pub fn look_up(path: &Path, from_mpi: bool) -> Option<File> {
    recall(path).or_else(|| (!from_mpi && is_users(path)).then_some(File::WITHOUT_ROW))
}

/// Enters a descriptor that a call has just opened as `given`.
pub fn opened(descriptor: c_int, from_mpi: bool, given: impl FnOnce() -> Option<PathBuf>) -> State {
    let kind = kernel::kind(descriptor);
    let state = state_of(descriptor, kind, from_mpi);
    descriptors::set(descriptor, state, 0);
    // With `O_TMPFILE`, the path is that of a directory.
    if let Some(file) = state.file()
        && let Some(path) = given().filter(|_| kind != Some(Kind::Deleted))
    {
        remember(&path, file);
    }
    state
}

/// Enters a descriptor that was inherited, or opened unseen.
pub fn classify(descriptor: c_int, from_mpi: bool) -> State {
    let state = state_of(descriptor, kernel::kind(descriptor), from_mpi);
    descriptors::set(descriptor, state, state.file().map_or(0, |_| kernel::position(descriptor)));
    state
}

fn state_of(descriptor: c_int, kind: Option<Kind>, from_mpi: bool) -> State {
    let path = match kind {
        None => return State::Unknown,
        Some(Kind::Other) => return State::Ignored,
        Some(Kind::File) => kernel::name(descriptor),
        Some(Kind::Deleted) => kernel::name(descriptor).map(|path| name_before_deletion(&path)),
    };
    match path {
        _ if from_mpi => path.and_then(|path| row_if_known(&path)).map_or(State::MpiLibrary, State::Tracked),
        Some(path) if path.as_os_str().as_bytes().starts_with(b"/memfd:") => State::Ignored,
        Some(path) if is_users(&path) => State::Tracked(add_row(&path)),
        Some(path) => row_if_known(&path).map_or(State::Ignored, State::Tracked),
        // There is no /proc, or the path is too long for it.
        None => State::Tracked(File(Runtime::get().aggregation.files.number(Path::new(FileTotals::OTHER)))),
    }
}

fn name_before_deletion(path: &Path) -> PathBuf {
    let Some(name) = path.file_name().and_then(|name| name.as_bytes().strip_suffix(b" (deleted)")) else {
        return path.to_owned();
    };
    let never_had_one = name.strip_prefix(b"#").is_some_and(|inode| inode.iter().all(u8::is_ascii_digit));
    path.with_file_name(if never_had_one { OsStr::new(UNNAMED) } else { OsStr::from_bytes(name) })
}

/// The absolute path that an MPI file's name gives, and the kernel's name for it. It need not exist yet.
fn mpi_paths(name: &[u8]) -> Option<[PathBuf; 2]> {
    let mut parts = name.splitn(2, |byte| *byte == b':');
    let has_driver =
        parts.next().is_some_and(|first| DRIVERS.iter().any(|driver| first.eq_ignore_ascii_case(driver.as_bytes())));
    let given = absolute(libc::AT_FDCWD, parts.next().filter(|_| has_driver).unwrap_or(name))?;
    let to_be_created = || Some(kernel::resolve(given.parent()?)?.join(given.file_name()?));
    let resolved = kernel::resolve(&given).or_else(to_be_created).unwrap_or_else(|| given.clone());
    Some([given, resolved])
}

/// Before the program hands a name to MPI, so that the calls which MPI makes on it are recorded.
/// Returns the number of its row, or 0: only opening it makes one.
pub fn announce_mpi_file(name: &[u8]) -> u32 {
    let Some(paths) = mpi_paths(name) else { return 0 };
    let file = recall(&paths[1]).unwrap_or(File::WITHOUT_ROW);
    paths.iter().for_each(|path| remember(path, file));
    handed_to_mpi(file).0
}

/// The number of the row of a file that MPI has opened, perhaps by another rank's hand.
pub fn opened_mpi_file(name: &[u8]) -> u32 {
    let Some([given, resolved]) = mpi_paths(name) else { return 0 };
    let file = add_row(&resolved);
    remember(&given, file);
    handed_to_mpi(file).0
}
