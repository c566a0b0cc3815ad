//! Finds the row of a descriptor or a path. Each function may allocate and change `errno`.
//!
//! A file gets a row when the program opens it, under the kernel's name for it. A call that only
//! names a path finds that row by the names seen so far, and so adds no load to a file server.

use super::descriptors::{self, File, State};
use super::filter::Filter;
use super::kernel::{self, Kind};
use super::numbered::without_numbers;
use super::shortcuts;
use crate::lifecycle::local_settings;
use crate::link::loaded;
use crate::runtime::Runtime;
use crate::wait::lock;
use rankfold_archive::totals::FileTotals;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;
use std::ffi::{OsStr, c_int};
use std::hash::{DefaultHasher, Hasher};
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
static OPENED: Mutex<FxHashMap<u64, File>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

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
    let mut hasher = DefaultHasher::new();
    hasher.write(row_name(path).as_os_str().as_bytes());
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
    lock(&OPENED).get(&hash(path)).copied().filter(|_| !FILTER.is_excluded_by_pattern(path))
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
    FILTER.admits(path, shortcuts::working_directory)
}

/// It has no `.` and no needless slash, so that paths can be compared as bytes.
pub fn absolute(directory: c_int, text: &[u8]) -> Option<PathBuf> {
    let path = match (Path::new(OsStr::from_bytes(text)), directory) {
        (path, _) if path.is_absolute() => path.to_owned(),
        (path, libc::AT_FDCWD) => {
            let mut directory = shortcuts::working_directory()?;
            directory.push(path);
            directory
        }
        (path, _) => kernel::name(directory)?.join(path),
    };
    let mut parts = text.strip_prefix(b"/").unwrap_or(text).split(|byte| *byte == b'/');
    Some(if parts.any(|part| matches!(part, b"" | b".")) { path.components().collect() } else { path })
}

/// `None` if a call on this path is no event.
pub fn look_up(path: &Path, from_mpi: bool) -> Option<File> {
    recall(path).or_else(|| (!from_mpi && is_users(path)).then_some(File::WITHOUT_ROW))
}

/// Enters a descriptor that a call has just opened as `given`.
pub fn opened(descriptor: c_int, from_mpi: bool, given: impl FnOnce() -> Option<PathBuf>) -> State {
    let (kind, identity) = kernel::kind(descriptor).unzip();
    // With `O_TMPFILE`, the path is that of a directory.
    let (given, identity) = ((kind == Some(Kind::File)).then(given).flatten(), identity.flatten());
    let is_enough =
        |given: &&Path| identity.is_some_and(|file| shortcuts::is_name_enough(given, file)) && recall(given).is_none();
    let state = match given.as_deref().filter(|_| !from_mpi).filter(is_enough) {
        Some(path) if is_users(path) => State::Tracked(File(Runtime::get().aggregation.files.number(&row_name(path)))),
        _ => {
            let name = name_of(descriptor, kind);
            let state = state_of(name.as_deref(), kind, from_mpi);
            if let Some(file) = state.file() {
                given.iter().for_each(|path| remember(path, file));
                if let Some((name, identity)) = name.zip(identity) {
                    let has_own_row = !Runtime::get().aggregation.files.is_shared(file.0);
                    shortcuts::learn(given.as_deref(), &name, identity, has_own_row);
                }
            }
            state
        }
    };
    descriptors::set(descriptor, state, 0);
    state
}

/// Enters a descriptor that was inherited, or opened unseen.
pub fn classify(descriptor: c_int, from_mpi: bool) -> State {
    let kind = kernel::kind(descriptor).map(|(kind, _)| kind);
    let state = state_of(name_of(descriptor, kind).as_deref(), kind, from_mpi);
    descriptors::set(descriptor, state, state.file().map_or(0, |_| kernel::position(descriptor)));
    state
}

fn name_of(descriptor: c_int, kind: Option<Kind>) -> Option<PathBuf> {
    match kind? {
        Kind::Other => None,
        Kind::File => kernel::name(descriptor),
        Kind::Deleted => kernel::name(descriptor).map(|path| name_before_deletion(&path)),
    }
}

fn state_of(path: Option<&Path>, kind: Option<Kind>, from_mpi: bool) -> State {
    match path {
        _ if kind.is_none() => State::Unknown,
        _ if kind == Some(Kind::Other) => State::Ignored,
        _ if from_mpi => path.and_then(row_if_known).map_or(State::MpiLibrary, State::Tracked),
        Some(path) if path.as_os_str().as_bytes().starts_with(b"/memfd:") => State::Ignored,
        Some(path) if is_users(path) => State::Tracked(add_row(path)),
        Some(path) => row_if_known(path).map_or(State::Ignored, State::Tracked),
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
/// `None` for a file that is to have no row.
fn mpi_paths(name: &[u8]) -> Option<[PathBuf; 2]> {
    let mut parts = name.splitn(2, |byte| *byte == b':');
    let has_driver =
        parts.next().is_some_and(|first| DRIVERS.iter().any(|driver| first.eq_ignore_ascii_case(driver.as_bytes())));
    let given = absolute(libc::AT_FDCWD, parts.next().filter(|_| has_driver).unwrap_or(name))?;
    let to_be_created = || Some(kernel::resolve(given.parent()?)?.join(given.file_name()?));
    let resolved = kernel::resolve(&given).or_else(to_be_created).unwrap_or_else(|| given.clone());
    (!FILTER.is_excluded_by_pattern(&resolved)).then_some([given, resolved])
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
