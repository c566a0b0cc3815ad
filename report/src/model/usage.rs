//! Where time and bytes went: by rank, call, site, file and region.

use super::kernel::{BindingFigures, KernelFigures};
use crate::rank_set::RankSet;
use crate::symbols::Location;
use rankfold_archive::totals::Histogram;
use rankfold_reducer::waits::Split;
use serde::Serialize;

/// From the end of `MPI_Init` to the start of `MPI_Finalize`. All `None` for a rank that left no totals.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RankFigures {
    pub rank: u32,
    pub wall_seconds: Option<f64>,
    pub compute_seconds: Option<f64>,
    pub mpi_seconds: Option<f64>,
    pub io_seconds: Option<f64>,
    /// These three split `mpi_seconds`.
    pub waiting_seconds: Option<f64>,
    pub transfer_seconds: Option<f64>,
    pub unsplit_seconds: Option<f64>,
    /// Other ranks' waiting that began with this one.
    pub caused_waiting_seconds: Option<f64>,
    /// Taken by rankfold between calls.
    pub own_seconds: Option<f64>,
    /// A position in the job's `nodes`.
    pub node: Option<u32>,
    pub threads: Option<u32>,
    #[serde(flatten)]
    pub kernel: KernelFigures,
    /// The processors that it might use for longest, as in `0-3,8`.
    pub cpus: Option<String>,
    pub bindings: Vec<BindingFigures>,
}

impl RankFigures {
    pub(crate) fn set_split(&mut self, Split { waiting, transfer, unsplit }: Split) {
        [self.waiting_seconds, self.transfer_seconds, self.unsplit_seconds] = [waiting, transfer, unsplit].map(Some);
    }
}

/// Sums over ranks and threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct CallFigures {
    pub count: u64,
    pub seconds: f64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    /// Whether the call starts or ends MPI, so that its time is no part of the wall time.
    #[serde(skip)]
    pub outside_wall: bool,
}

impl CallFigures {
    /// Everything moved, in either direction.
    pub fn bytes(&self) -> u64 {
        [self.bytes_sent, self.bytes_received, self.bytes_read, self.bytes_written]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}

/// One call at one place in the code.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SiteFigures {
    pub call: String,
    #[serde(flatten)]
    pub location: Location,
    pub ranks: RankSet,
    #[serde(flatten)]
    pub figures: CallFigures,
    /// What is in neither of these two could not be split. `None` for I/O, and for a run whose MPI time was not split.
    pub waiting_seconds: Option<f64>,
    pub transfer_seconds: Option<f64>,
    /// The most that one rank spent here.
    pub max_rank_seconds: f64,
    pub max_rank: u32,
    /// Spent inside another recorded call, and so not in `seconds`.
    pub nested_seconds: f64,
    pub failed_polls: u64,
    /// The computation that this call ended.
    pub compute_before_seconds: f64,
    pub durations_ns: Vec<Bucket>,
    pub sizes: Vec<Bucket>,
}

/// One call on one line of the source, however many calls the compiler made of it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SiteRow {
    /// Its times include those of the unfinished calls. Its offset is the costliest site's.
    #[serde(flatten)]
    pub site: SiteFigures,
    pub unfinished: u64,
}

/// The threads that were in one call at one site when they were last seen.
#[derive(Clone, Debug, Default, Serialize)]
pub struct UnfinishedCall {
    pub call: String,
    #[serde(flatten)]
    pub location: Location,
    pub ranks: RankSet,
    pub count: u64,
    /// When the first of them entered it.
    pub since_seconds: f64,
    /// Summed over the threads.
    pub seconds: f64,
    /// Each rank and its peer, where that is one known rank.
    pub waits_for: Vec<(u32, u32)>,
}

/// The point-to-point messages of one rank to another, as the sender counted them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Messages {
    pub from: u32,
    pub to: u32,
    pub count: u64,
    pub bytes: u64,
}

/// How many values lay between `from` and `to`, both included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Bucket {
    pub from: u64,
    pub to: u64,
    pub count: u64,
}

impl Bucket {
    /// The buckets of a histogram that hold something, smallest values first.
    pub fn list(histogram: &Histogram) -> Vec<Self> {
        histogram.buckets().map(|(values, count)| Self { from: *values.start(), to: *values.end(), count }).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct FileFigures {
    /// `direct` plus `mpi_io`: each byte and moment once.
    #[serde(flatten)]
    pub total: LayerFigures,
    pub ranks: RankSet,
    /// The program's own POSIX and stdio calls.
    pub direct: Option<LayerFigures>,
    pub mpi_io: Option<LayerFigures>,
    /// The POSIX calls that MPI made to serve `mpi_io`.
    pub beneath_mpi: Option<LayerFigures>,
}

/// The sum of the files below one mount point.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FileSystemFigures {
    /// As Linux names it, such as `lustre`.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    pub files: FileFigures,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LayerFigures {
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub reads: u64,
    pub writes: u64,
    /// Opens, closes, seeks, syncs and metadata calls.
    pub other_operations: u64,
    pub seconds: f64,
    /// Of the reads and writes, those that began where the one before ended.
    pub sequential_share: Option<f64>,
    pub sizes: Vec<Bucket>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RegionFigures {
    pub count: u64,
    /// Summed over ranks and threads.
    pub seconds: f64,
    pub ranks: RankSet,
    pub max_rank_seconds: f64,
    pub max_rank: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_lies_within_the_bounds_of_its_bucket() {
        for (value, from, to) in [(0, 0, 0), (1, 1, 1), (3, 2, 3), (1024, 1024, 2047), (u64::MAX, 1 << 63, u64::MAX)] {
            let mut histogram = Histogram::default();
            histogram.add(value, 7);
            assert_eq!(Bucket::list(&histogram), [Bucket { from, to, count: 7 }]);
        }
    }
}
