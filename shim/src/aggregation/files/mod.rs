//! The rank's table of files: their numbers, names and exact totals, within its share of `--memory`.
//!
//! The table is never copied. It is written a few rows at a time, and locked for one row at a time.

mod paths;
mod refused;
mod usage;

pub(super) use usage::Layer;

use crate::pending::{Budget, Pending};
use crate::{fault, wait::lock};
use paths::{Paths, split};
use rankfold_archive::totals::{FileSystem, FileTotals, LayerTotals};
use rankfold_kernel::mounts::Mounts;
use rankfold_reducer::names;
use refused::Refused;
use serde::{Serialize, Serializer};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use usage::Usage;

/// A row's part of the tables here and in `intercept::io`, and of the compressed totals.
const ROW_BYTES: usize = 288;
/// Of which this much is for the encoded totals. A file that is used in many ways takes more.
const USUAL_TOTALS_BYTES: usize = 24;
const DIRECTORY_BYTES: usize = 96;
/// A name may not compress, and at the finish rank 0 holds its own frame and others' on their way to the disk.
const COPIES: usize = 6;
/// A rank's totals are one frame, which readers refuse past 256 MiB.
const MAX_STORED_BYTES: usize = 224 << 20;
const STORED_ROW_BYTES: usize = 440;

#[derive(Default)]
struct Row {
    usage: Usage,
    is_mpi_file: bool,
}

struct Table {
    max_files: usize,
    paths: Paths,
    /// A row's number is its position plus 1.
    rows: Vec<Row>,
    stored_bytes: usize,
    /// Once a file is refused all later ones are, so that no row has only a part of its file's use.
    is_full: bool,
    refused: Refused,
    /// The files that find no room share a row for each file system, named `other` and the mount point.
    shared_rows: usize,
    /// As they were when the first file found no room.
    mounts: Option<Mounts>,
}

pub struct FileTable {
    pending: &'static Pending,
    table: Mutex<Table>,
    has_refused: AtomicBool,
}

/// The memory for a file's row and for its directory. Each frame of rows repeats the directory once.
fn costs(path: &str) -> (usize, usize) {
    let (directory, name) = split(path);
    (ROW_BYTES + COPIES * (name.len() + directory.len() / 32), DIRECTORY_BYTES + COPIES * directory.len())
}

impl Table {
    fn row(&mut self, number: u32) -> Option<&mut Row> {
        self.rows.get_mut((number as usize).wrapping_sub(1))
    }

    fn add(&mut self, path: &str) -> u32 {
        self.rows.push(Row::default());
        self.stored_bytes += STORED_ROW_BYTES + path.len();
        self.paths.add(path)
    }

    fn shared_row(&mut self, path: &str) -> u32 {
        let (point, _) = self.mounts.get_or_insert_with(Mounts::read).holding(path).unwrap_or_default();
        let name = [FileTotals::OTHER, point].concat();
        self.paths.number(&name).unwrap_or_else(|| {
            self.shared_rows += 1;
            self.add(&name)
        })
    }

    /// A row's name, and a path on its file system.
    fn name_and_place(&self, number: u32) -> (String, String) {
        let path = self.paths.path(number);
        match path.strip_prefix(FileTotals::OTHER) {
            Some(point) => (FileTotals::OTHER.to_owned(), point.to_owned()),
            None => (path.clone(), path),
        }
    }

    /// Takes the memory for a new row, or notes that it was missing.
    fn admits(&mut self, path: &str, budget: &Budget, event_bytes: usize) -> bool {
        let rows_left = self.max_files.saturating_sub(self.rows.len() - self.shared_rows);
        if rows_left == 0 {
            return false;
        }
        if self.stored_bytes > MAX_STORED_BYTES {
            if !std::mem::replace(&mut self.is_full, true) {
                fault::note("a rank has more files than a run can store: the rest share the row \"other\"".to_owned());
            }
            return false;
        }
        let (directory, (row_cost, directory_cost)) = (split(path).0, costs(path));
        let directory_cost = if self.paths.has_directory(directory) { 0 } else { directory_cost };
        self.is_full = self.is_full || !budget.admit_files(row_cost + directory_cost, event_bytes);
        if self.is_full {
            self.refused.add_file(path, row_cost, directory, directory_cost, rows_left);
        }
        !self.is_full
    }
}

impl FileTable {
    pub(super) fn new(pending: &'static Pending, max_files: usize) -> Self {
        let table = Table {
            max_files,
            paths: Paths::new(),
            rows: Vec::new(),
            stored_bytes: 0,
            is_full: false,
            refused: Refused::new(),
            shared_rows: 0,
            mounts: None,
        };
        Self { pending, table: Mutex::new(table), has_refused: false.into() }
    }

    /// The number of the file with this absolute path, or of the row for all that find no room.
    pub fn number(&self, path: &Path) -> u32 {
        let path = names::escaped(path.as_os_str().as_bytes());
        let event_bytes = self.pending.events().bytes();
        let mut table = lock(&self.table);
        match table.paths.number(&path) {
            Some(number) => number,
            None if path != FileTotals::OTHER && table.admits(&path, self.pending.budget, event_bytes) => {
                table.add(&path)
            }
            None => {
                self.has_refused.fetch_or(path != FileTotals::OTHER, Relaxed);
                table.shared_row(&path)
            }
        }
    }

    /// Whether every further file will share a row.
    pub fn is_full(&self) -> bool {
        self.has_refused.load(Relaxed)
    }

    pub fn is_shared(&self, number: u32) -> bool {
        self.is_full() && self.path(number) == FileTotals::OTHER
    }

    pub fn count(&self) -> u32 {
        lock(&self.table).rows.len() as u32
    }

    pub fn path(&self, number: u32) -> String {
        lock(&self.table).name_and_place(number).0
    }

    /// Notes that the program opened this file with `MPI_File_open`.
    pub fn mark_mpi_file(&self, number: u32) {
        if let Some(row) = lock(&self.table).row(number) {
            row.is_mpi_file = true;
        }
    }

    pub(super) fn is_mpi_file(&self, number: u32) -> bool {
        lock(&self.table).row(number).is_some_and(|row| row.is_mpi_file)
    }

    pub(super) fn add_usage(&self, number: u32, layer: Layer, more: &LayerTotals) {
        if let Some(Row { usage, .. }) = lock(&self.table).row(number) {
            let paid_for = usage.bytes().max(USUAL_TOTALS_BYTES);
            usage.add(layer, more);
            self.pending.budget.add_to_files(COPIES * usage.bytes().saturating_sub(paid_for));
        }
    }

    /// Lets the totals start again from nothing.
    pub fn clear_usage(&self) {
        lock(&self.table).rows.iter_mut().for_each(|row| row.usage = Usage::default());
    }

    /// About how much more memory the files within `--max-files` needed. Zero if all got a row.
    pub fn missing_bytes(&self) -> usize {
        let table = lock(&self.table);
        // The refused files are taken to be used in as many ways as the others.
        let growth: usize = table.rows.iter().map(|row| row.usage.bytes().saturating_sub(USUAL_TOTALS_BYTES)).sum();
        table.refused.bytes() + table.refused.files() * COPIES * growth / table.rows.len().max(1)
    }

    /// Puts each directory's files together, so that the compressor finds its name again.
    pub fn by_directory(&self, numbers: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut keyed: Vec<_> = numbers.map(|number| (lock(&self.table).paths.directory_of(number), number)).collect();
        keyed.sort_unstable();
        keyed.into_iter().map(|(_, number)| number).collect()
    }

    pub fn used_rows(&self) -> UsedRows<'_> {
        let is_used = |number: &u32| lock(&self.table).row(*number).is_some_and(|row| row.usage.bytes() > 0);
        let numbers = self.by_directory((1..=self.count()).filter(is_used));
        // Read anew, since an automounter may have added a file system.
        UsedRows { files: self, mounts: if numbers.is_empty() { Mounts::default() } else { Mounts::read() }, numbers }
    }
}

/// The rows that have been used. It is stored as a list of [`FileTotals`].
pub struct UsedRows<'a> {
    files: &'a FileTable,
    numbers: Vec<u32>,
    mounts: Mounts,
}

impl UsedRows<'_> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = FileTotals> {
        self.numbers.iter().map(|number| {
            let table = lock(&self.files.table);
            let (name, place) = table.name_and_place(*number);
            let held = self.mounts.holding(&place);
            let file_system = held.map(|(point, kind)| FileSystem { mount_point: point.into(), kind: kind.into() });
            FileTotals { file_system, ..table.rows[*number as usize - 1].usage.totals(name) }
        })
    }
}

impl Serialize for UsedRows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
