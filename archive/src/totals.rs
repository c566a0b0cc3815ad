//! A rank's exact statistics for the whole run.

use crate::call_tree::CallTree;
use crate::definitions::Module;
use crate::memory_shortage::Shortage;
use rankfold_reducer::calls::{CallId, Counters, Site};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::usage::Placement;
use rankfold_reducer::waits::WaitTotals;
use rankfold_reducer::window::RankWindow;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub type RankTotals = TotalsWith<Vec<FileTotals>>;

/// A rank may have very many files, so a writer can stream that list and a reader can skip it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TotalsWith<Files> {
    pub rank: Rank,
    pub host: String,
    pub program: String,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`, as one window.
    pub run: RankWindow,
    /// From the start of the process to the start of `MPI_Init`.
    pub before_init: Nanos,
    pub init: Nanos,
    /// Up to the end of rankfold's last exchange. Zero if the rank did not get there.
    pub finalize: Nanos,
    /// Every call of the process, also those before `MPI_Init`, and that and `MPI_Finalize` themselves.
    pub sites: Vec<SiteTotals>,
    pub threads: Vec<ThreadTotals>,
    pub files: Files,
    /// Point-to-point messages that this rank sent.
    pub peers: Vec<PeerTotals>,
    pub regions: Vec<RegionTotals>,
    pub modules: Vec<Module>,
    pub trace: TraceTotals,
    pub cost: Cost,
    pub clock: ClockFit,
    /// What went wrong inside rankfold on this rank, one sentence each.
    pub faults: Vec<String>,
    /// Whether a fault stopped the recording, so that these totals end early.
    pub stopped_early: bool,
    #[serde(default)]
    pub shortage: Shortage,
    #[serde(default)]
    pub placement: Placement,
    #[serde(default)]
    pub samples: SampleTotals,
    /// `None` if the rank had no exchange to match its calls in.
    #[serde(default)]
    pub waits: Option<WaitTotals>,
}

impl<Files> TotalsWith<Files> {
    pub fn with_files<Other>(self, files: Other) -> TotalsWith<Other> {
        TotalsWith {
            rank: self.rank,
            host: self.host,
            program: self.program,
            run: self.run,
            before_init: self.before_init,
            init: self.init,
            finalize: self.finalize,
            sites: self.sites,
            threads: self.threads,
            files,
            peers: self.peers,
            regions: self.regions,
            modules: self.modules,
            trace: self.trace,
            cost: self.cost,
            clock: self.clock,
            faults: self.faults,
            stopped_early: self.stopped_early,
            shortage: self.shortage,
            placement: self.placement,
            samples: self.samples,
            waits: self.waits,
        }
    }
}

/// Counts by power of two: bucket 0 holds 0, and bucket `b` holds `2^(b-1)` to `2^b - 1`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Histogram(pub BTreeMap<u8, u64>);

impl Histogram {
    #[inline]
    pub fn bucket(value: u64) -> u8 {
        (u64::BITS - value.leading_zeros()) as u8
    }

    /// The values and the count of each bucket that holds something, smallest values first.
    pub fn buckets(&self) -> impl Iterator<Item = (RangeInclusive<u64>, u64)> {
        self.0.iter().filter(|(_, count)| **count > 0).map(|(&bucket, &count)| {
            let highest = u64::MAX.checked_shr(u64::BITS.saturating_sub(bucket.into())).unwrap_or(0);
            (highest - highest / 2..=highest, count)
        })
    }

    pub fn add_to_bucket(&mut self, bucket: u8, count: u64) {
        let total = self.0.entry(bucket).or_default();
        *total = total.saturating_add(count);
    }

    pub fn add(&mut self, value: u64, count: u64) {
        self.add_to_bucket(Self::bucket(value), count);
    }

    pub fn absorb(&mut self, other: &Self) {
        for (bucket, count) in &other.0 {
            self.add_to_bucket(*bucket, *count);
        }
    }
}

/// One call at one site. What a request moves counts at the call that started it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteTotals {
    pub call: CallId,
    pub site: Site,
    /// `time` leaves out `nested_time`.
    pub counters: Counters,
    /// Spent inside another recorded call, whose time it is.
    pub nested_time: Nanos,
    pub failed_polls: u64,
    pub failed_poll_time: Nanos,
    /// The computation that this call ended.
    pub compute_before: Nanos,
    /// In nanoseconds. The polls of a run each count with the run's mean.
    pub durations: Histogram,
    /// In bytes, of each message, collective or file access.
    pub sizes: Histogram,
}

/// Thread 0 is the first that made a call. A later thread may take over the number of one that ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadTotals {
    pub thread: u32,
    /// From its first call (thread 0: the start of the process) to its end or that of the rank.
    pub lifetime: Nanos,
    pub own: Nanos,
    /// Without calls made inside other calls.
    pub calls: BTreeMap<CallId, Counters>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileTotals {
    /// Absolute and [escaped](rankfold_reducer::names::escaped), or [`FileTotals::OTHER`].
    pub path: String,
    /// The program's own POSIX and stdio calls.
    pub direct: LayerTotals,
    pub mpi_io: LayerTotals,
    /// POSIX calls made inside MPI calls: the same bytes and time as `mpi_io`, one layer down.
    pub beneath_mpi: LayerTotals,
    /// A rank has a row [`FileTotals::OTHER`] for each.
    #[serde(default)]
    pub file_system: Option<FileSystem>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileSystem {
    pub mount_point: String,
    /// As Linux names it, such as `lustre`.
    pub kind: String,
}

impl FileTotals {
    /// The row for all files past the limit.
    pub const OTHER: &str = "other";

    pub fn absorb(&mut self, other: &Self) {
        self.direct.absorb(&other.direct);
        self.mpi_io.absorb(&other.mpi_io);
        self.beneath_mpi.absorb(&other.beneath_mpi);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LayerTotals {
    pub reads: u64,
    pub writes: u64,
    /// Opens, closes, seeks, syncs and metadata calls.
    pub others: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub time: Nanos,
    /// Reads and writes that began where the one before ended.
    pub sequential: u64,
    /// In bytes, of reads and writes.
    pub sizes: Histogram,
}

impl LayerTotals {
    pub fn absorb(&mut self, other: &Self) {
        for (mine, theirs) in [
            (&mut self.reads, other.reads),
            (&mut self.writes, other.writes),
            (&mut self.others, other.others),
            (&mut self.bytes_read, other.bytes_read),
            (&mut self.bytes_written, other.bytes_written),
            (&mut self.sequential, other.sequential),
        ] {
            *mine = mine.saturating_add(theirs);
        }
        self.time += other.time;
        self.sizes.absorb(&other.sizes);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PeerTotals {
    pub peer: Rank,
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegionTotals {
    pub name: String,
    pub count: u64,
    pub time: Nanos,
}

/// Of the time between `MPI_Init` and `MPI_Finalize`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SampleTotals {
    /// `None` if the rank was not sampled.
    pub source: Option<SampleSource>,
    pub counts: SampleCounts,
    pub paths: CallTree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleSource {
    Perf,
    Timer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SampleCounts {
    /// Those in the call paths.
    pub samples: u64,
    /// Those of them whose walk did not reach the start of the thread.
    pub cut: u64,
    /// Those that were cut because the stack was deeper than the kernel's copy of it.
    pub too_deep: u64,
    /// The processor time that samples stood for, inside calls too.
    pub covered_micros: u64,
}

impl SampleCounts {
    pub fn absorb(&mut self, other: Self) {
        self.samples = self.samples.saturating_add(other.samples);
        self.cut = self.cut.saturating_add(other.cut);
        self.too_deep = self.too_deep.saturating_add(other.too_deep);
        self.covered_micros = self.covered_micros.saturating_add(other.covered_micros);
    }
}

/// In calls; each poll of a run counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceTotals {
    pub seen: u64,
    /// Written to the rank's trace file.
    pub kept: u64,
    /// Should have been kept, and were not.
    pub lost: u64,
    /// The size of the trace file.
    pub bytes: u64,
}

/// What rankfold took, besides the time between calls that [`RankTotals::run`] has as `own`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Its part of `MPI_Init`.
    pub start_up: Nanos,
    /// Folding summaries inside the program's MPI calls.
    pub folding: Nanos,
    /// Processor time of its background threads.
    pub background: Nanos,
    /// The two clock reads of each call, as timed on this rank.
    pub clock_reads: Nanos,
    pub peak_memory: u64,
    /// Reductions, broadcasts and gathers that this rank started for the exchange.
    pub operations: u64,
    pub operation_bytes: u64,
    /// Processor time for the kernel's figures, besides `background`.
    #[serde(default)]
    pub readings: Nanos,
    /// Walking stacks and summing them, besides `background`.
    #[serde(default)]
    pub sampling: Nanos,
}

/// Stored times use the offset from the root's clock that was measured at the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClockFit {
    /// Measured at the end: a stored time `t` is `t * (1 + drift)` on the root's clock.
    pub drift: f64,
    /// How far a corrected time may be from the root's clock.
    pub error: Nanos,
}
