//! The records that a run's files hold, other than events.

pub use crate::definitions::{Communicator, Definitions, Module, RankRun, Sample};

use crate::call_tree::{Frame, Link};
use crate::digest::Digest;
use crate::totals::{FileTotals, RankTotals};
use rankfold_reducer::calls::{CallId, CallInfo, Site};
use rankfold_reducer::decided::{DecidedWindow, NO_CLUSTER};
use rankfold_reducer::exchange::Config;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::window::RankWindow;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// Opens every file, so that each can be read without the others.
    Manifest(Box<Manifest>),
    /// Timeline.
    Layout(Layout),
    /// Any file, before their first use. In the timeline these are the root's.
    Definitions(Definitions),
    /// Timeline, in window order.
    Window(Box<DecidedWindow>),
    /// Timeline.
    MetricChange(MetricChange),
    /// A node's totals, or else the timeline, at the end. In a status: that rank's totals so far.
    Totals(Box<RankTotals>),
    /// Timeline, last: every rank reached `MPI_Finalize` and its totals have been written.
    End,
    /// Status: a window that has no verdict yet. In a run without an exchange: a node's totals.
    Undecided(WindowNumber, Box<RankWindow>),
    /// Status.
    Status(Box<Status>),
    /// A node's totals: file I/O after `MPI_Finalize`, to be added to the rank's totals.
    LateFiles(Vec<FileTotals>),
    /// Timeline, before the end: what the summary needs from all ranks' totals.
    Digest(Box<Digest>),
    /// A trace or a status, before the samples that use them: the nodes of the rank's call paths after the `first`.
    Paths { first: u32, links: Vec<Link> },
}

/// Is stored as [`Record::Totals`] is, whatever holds the files.
#[derive(Serialize, Deserialize)]
pub(crate) enum TotalsRecord<Totals> {
    Totals(Totals),
}

/// Is stored as [`Record::Digest`] is.
#[derive(Serialize)]
pub(crate) enum DigestRecord<'a> {
    Digest(&'a Digest),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The same in all files of one run.
    pub run_id: u64,
    pub rankfold_version: String,
    pub ranks: u32,
    /// How many processors rank 0's host has online; 0 if that is unknown.
    #[serde(default)]
    pub processors: u32,
    /// Rank 0's command line.
    pub command: Vec<String>,
    /// The first line of the MPI library's version.
    pub mpi: String,
    /// What started rank 0, as `rankfold_settings::launcher` names it. Empty if that is unknown.
    #[serde(default)]
    pub launcher: String,
    /// Time 0, in nanoseconds since 1970.
    pub started_unix_nanos: i64,
    pub interval: Nanos,
    pub cluster_limit: u32,
    pub tolerance: f64,
    /// How many windows the features are smoothed over; 1 is none.
    pub smoothing: u32,
    /// The metric statements given at the start.
    pub metrics: String,
    /// Every setting by its option's name, as it would be typed.
    pub settings: BTreeMap<String, String>,
    /// False where the ranks had no common communicator: readers fold their `Undecided` windows.
    pub exchanged: bool,
    pub calls: Vec<CallInfo>,
    /// `None` in format 1.
    #[serde(default)]
    pub origin: Option<Origin>,
    #[serde(default)]
    pub traced: TracedStretch,
}

/// Whose job it was.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The login name, or the number of a user who has none.
    pub user: String,
    pub batch: Option<BatchJob>,
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BatchJob {
    pub scheduler: String,
    /// Without the step.
    pub id: String,
    pub step: Option<String>,
    /// The array's id and this job's index, as the scheduler writes them.
    pub array: Option<String>,
    pub cores_per_rank: Option<u32>,
}

/// `4711.0`, or the id alone for a job without a step.
pub fn id_with_step(id: &str, step: Option<&str>) -> String {
    step.map_or_else(|| id.to_owned(), |step| format!("{id}.{step}"))
}

/// The part of the run whose events may be kept. One that starts at 0 includes what came before MPI started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TracedStretch {
    pub start: Nanos,
    /// `None` for the end of the run.
    pub end: Option<Nanos>,
}

impl TracedStretch {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }
}

impl Manifest {
    /// Whether the job ran with `--trace all`.
    pub fn traces_all(&self) -> bool {
        self.settings.get("trace").is_some_and(|trace| trace == "all")
    }

    /// Whether the job ran with `--trace none`.
    pub fn traces_none(&self) -> bool {
        self.settings.get("trace").is_some_and(|trace| trace == "none")
    }

    /// What the job's windows are decided by, at its start.
    pub fn config(&self) -> Config {
        Config {
            interval: self.interval,
            cluster_limit: self.cluster_limit.clamp(1, u32::from(NO_CLUSTER) - 1),
            tolerance: self.tolerance,
            smoothing: self.smoothing,
            calls: self.calls.clone(),
            // Statements of a later version cost their own values, and nothing else.
            metrics: MetricSet::parse(&self.metrics).unwrap_or_default(),
        }
    }
}

/// The root's answer to `rankfold metric add`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricChange {
    pub request: String,
    pub statements: String,
    /// The first window in which they hold, or why they were refused.
    pub outcome: Result<WindowNumber, String>,
}

/// Where a rank was when it wrote its status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub rank: Rank,
    pub written: Nanos,
    pub threads: Vec<ThreadStatus>,
    /// `None` while the rank is alive and only a verdict is overdue.
    pub ending: Option<Ending>,
    /// The rank has completed no call for long. Verdicts do not supersede that: it replaces or withdraws the status.
    #[serde(default)]
    pub is_idle: bool,
    /// Undecided windows before the first in this status that did not fit in it.
    pub windows_left_out: u64,
    #[serde(default)]
    pub stacks: Vec<ThreadStack>,
}

/// Where a thread was blocked, or else its latest sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadStack {
    /// Its number in [`Status::threads`], if it is there.
    pub thread: Option<u32>,
    /// Outermost first.
    pub path: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadStatus {
    pub thread: u32,
    /// The call in progress, or else the last one that returned.
    pub call: CallId,
    pub site: Site,
    pub state: ThreadState,
    /// When the call, the run of polls or the computation began.
    pub since: Nanos,
    /// Whom it waits for, if that is one known rank.
    pub peer: Option<Rank>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ThreadState {
    InCall,
    /// Repeating a poll that finds nothing.
    Polling,
    #[default]
    Computing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Ending {
    Signal(i32),
    /// `MPI_Abort`, with its error code.
    Abort(i32),
    /// The process exited without finalizing MPI, with this status.
    Exit(i32),
    /// The rank finalized MPI, but could not hand its totals to the root.
    Finalized,
}
