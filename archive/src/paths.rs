//! The names of the files in a run directory.

use crate::read::listing::entries;
use rankfold_reducer::units::Rank;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub const EXTENSION: &str = "rkf";

/// The root's file. Its presence marks a directory as holding a run.
pub fn timeline(run: &Path) -> PathBuf {
    run.join("timeline.rkf")
}

/// What `rankfold list` shows of the run, worked out when its job ended. A run is whole without it.
pub fn headline(run: &Path) -> PathBuf {
    run.join("headline.json")
}

pub fn traces(run: &Path) -> PathBuf {
    run.join("traces")
}

/// In format 1: a rank's kept events. It exists only if the rank kept some.
pub fn trace(run: &Path, rank: Rank) -> PathBuf {
    traces(run).join(format!("{rank}.{EXTENSION}"))
}

pub fn statuses(run: &Path) -> PathBuf {
    run.join("status")
}

/// In format 1: what a rank knows that the root has not heard. Replaced whole, and removed once superseded.
pub fn status(run: &Path, rank: Rank) -> PathBuf {
    statuses(run).join(format!("{rank}.{EXTENSION}"))
}

/// The files that the ranks of a node share. Each is made when one of them first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeFile {
    /// Final totals and late files; without an exchange, also windows.
    Totals,
    /// What ranks know that the root has not heard, in [slots](crate::status_slots).
    Status,
    /// Definitions and kept events.
    Trace,
}

impl NodeFile {
    pub const ALL: [Self; 3] = [Self::Totals, Self::Status, Self::Trace];

    pub fn folder(self, run: &Path) -> PathBuf {
        match self {
            Self::Totals => run.join("totals"),
            Self::Status => statuses(run),
            Self::Trace => traces(run),
        }
    }

    /// Creating files in one directory is serial on a parallel file system, so a large job has several.
    pub fn subfolders(self, run: &Path, ranks: u32) -> impl Iterator<Item = PathBuf> {
        (0..subfolder_count(ranks)).map(move |number| self.folder(run).join(number.to_string()))
    }

    /// `node` is from [`node_name`].
    pub fn of(self, run: &Path, node: &Path) -> PathBuf {
        self.folder(run).join(node)
    }
}

fn subfolder_count(ranks: u32) -> u64 {
    const RANKS_IN_EACH: u32 = 1 << 15;
    ranks.div_ceil(RANKS_IN_EACH).max(1).into()
}

/// A node's file within each kind's folder. `key` tells it from other nodes, even of the same `host` name.
pub fn node_name(host: &str, key: u64, ranks: u32) -> PathBuf {
    let (host, key) = (short_host(host), key & 0xFFFF_FFFF_FFFF);
    format!("{}/{host}-{key:012x}.{EXTENSION}", key % subfolder_count(ranks)).into()
}

/// What a node's files are named after.
pub(crate) fn short_host(host: &str) -> &str {
    let plain = host.bytes().take(64).take_while(|letter| letter.is_ascii_alphanumeric() || b"-_".contains(letter));
    &host[..plain.count()]
}

/// The [`short_host`] in the name of a node's file.
pub(crate) fn host_of(file: &Path) -> Option<&str> {
    Some(file.file_stem()?.to_str()?.rsplit_once('-')?.0)
}

/// The nodes' files of one kind that exist, in order of name.
pub fn node_files(run: &Path, kind: NodeFile) -> Vec<PathBuf> {
    let inner = entries(&kind.folder(run)).flat_map(|subfolder| entries(&subfolder));
    let mut files: Vec<_> = inner.filter(|file| file.extension().is_some_and(|end| end == EXTENSION)).collect();
    files.sort_by(|one, other| (one.file_name(), one).cmp(&(other.file_name(), other)));
    files
}

/// In the run of a job without `MPI_Init`: a byte for each rank, which is 1 once that rank has joined.
pub fn members(run: &Path) -> PathBuf {
    run.join("members")
}

/// Where `rankfold metric add` leaves `NAME.metric`. The root removes it and answers with a
/// `MetricChange` record that carries `NAME`.
pub fn requests(run: &Path) -> PathBuf {
    run.join("requests")
}

pub const REQUEST_EXTENSION: &str = "metric";

/// The run of the `ordinal`th job that was given the same directory, from 2.
pub fn later_run(run: &Path, ordinal: u32) -> PathBuf {
    run.join(format!("run-{ordinal}"))
}

/// The run of a world made by `MPI_Comm_spawn`, from 1.
pub fn spawned_run(run: &Path, ordinal: u32) -> PathBuf {
    run.join(format!("spawn-{ordinal}"))
}

/// Beside the marker file of a `rankfold run`: holds the path of the `ordinal`th run that its command began, from 1.
pub fn announcement(marker: &Path, ordinal: usize) -> PathBuf {
    marker.with_extension(ordinal.to_string())
}

/// What the [`announcement`] files hold, in order.
pub fn announced_runs(marker: &Path) -> Vec<PathBuf> {
    let contents = (1..).map_while(|ordinal| std::fs::read(announcement(marker, ordinal)).ok());
    contents.filter(|path| !path.is_empty()).map(|path| OsString::from_vec(path).into()).collect()
}

/// While a job without `MPI_Init` runs: a link to the marker file of the `rankfold run` whose ranks may join the run.
pub fn reservation(run: &Path) -> PathBuf {
    run.join("supervisor")
}
