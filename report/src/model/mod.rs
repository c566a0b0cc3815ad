//! The report model: plain data that the text, JSON, HTML and live views all show.
//!
//! Field names are the JSON keys. Times are in seconds from the end of `MPI_Init`, and `None` is a
//! figure that the run does not hold. Strings are as the user wrote them: each view escapes its own.

mod balance;
mod finding;
mod kernel;
mod samples;
mod usage;
mod waits;
mod window;

pub use balance::{Efficiency, Group, Imbalance, ImbalanceTable, NodeBalance, Split, Statistics, ThreadSplit};
pub use finding::{
    Cause, Finding, FindingKind, Limit, MemoryGrowth, Pattern, Stall, TransferFigures, TransferRate, Waiting,
};
pub use kernel::{BindingFigures, KernelFigures};
pub use samples::{CallPath, FunctionFigures, HotFunction, PathStep, Sampling, StackNode};
pub use usage::{
    Bucket, CallFigures, FileFigures, FileSystemFigures, LayerFigures, Messages, RankFigures, RegionFigures,
    SiteFigures, SiteRow, UnfinishedCall,
};
pub use waits::{
    CriticalPath, Estimate, MatchedCall, Method, PathFunction, PathRank, Role, RoleKind, WaitedFor, Waits,
};
pub use window::{ClusterFigures, Metrics, WindowFigures, WindowLoad, metric_json};

use crate::profile::Flame;
use crate::rank_set::RankSet;
use rankfold_archive::records::id_with_step;
use serde::Serialize;
use std::collections::BTreeMap;

/// The version of the JSON's layout.
pub const FORMAT: u32 = 1;

/// Everything but the windows' clusters and metrics, which are streamed as [`WindowFigures`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub format: u32,
    /// Whether every rank reached `MPI_Finalize` and its totals were read.
    pub complete: bool,
    pub ranks: u32,
    /// The longest rank's time from `MPI_Init` to `MPI_Finalize`, or to the last thing known of it.
    pub wall_seconds: f64,
    pub job: Job,
    pub ending: Outcome,
    /// Most recoverable time first.
    pub findings: Vec<Finding>,
    /// Where ranks are stuck, smallest group first.
    pub stalls: Vec<Stall>,
    /// Whether the job as a whole can go on. `None` if `stalls` is empty.
    pub waiting: Option<Waiting>,
    /// The stacks of the ranks that had been in one call or computation for long, as one tree.
    pub stacks: Vec<StackNode>,
    pub efficiency: Efficiency,
    /// `None` for a run whose MPI time was not split.
    pub waits: Option<Waits>,
    pub roles: Vec<Role>,
    /// Ranks that behaved alike over the whole run, most computation first.
    pub groups: Vec<Group>,
    pub calls: BTreeMap<String, CallFigures>,
    /// The file I/O in `calls` that came before `MPI_Init`, and so is no part of the wall time.
    pub io_outside_wall_seconds: f64,
    /// Costliest first.
    pub sites: Vec<SiteFigures>,
    /// The calls that had not returned when their ranks were last seen, longest first. `sites` lacks them,
    /// and `calls` has their time only.
    pub unfinished: Vec<UnfinishedCall>,
    /// Most self time first. These three are `None` for a run without samples.
    pub functions: Option<Vec<FunctionFigures>>,
    /// Costliest first.
    pub call_paths: Option<Vec<CallPath>>,
    pub sampling: Option<Sampling>,
    pub files: BTreeMap<String, FileFigures>,
    /// By mount point. `None` for a run that did not record them.
    pub file_systems: Option<BTreeMap<String, FileSystemFigures>>,
    pub regions: BTreeMap<String, RegionFigures>,
    pub per_rank: Vec<RankFigures>,
    pub imbalance: Imbalance,
    /// `None` for a job on one node.
    pub node_balance: Option<NodeBalance>,
    /// Whole-run values.
    pub metrics: Metrics,
    pub alerts: Vec<Alert>,
    pub trace: TraceFigures,
    pub cost: CostFigures,
    /// How far apart any two ranks' corrected clocks may be.
    pub clock_error_seconds: f64,
    /// What went wrong inside rankfold.
    pub faults: Vec<Fault>,
    /// What could not be read, one sentence each.
    pub damage: Vec<String>,
    /// Why some sites have no source line, one sentence for each binary.
    pub symbol_notes: Vec<String>,
    /// The directories of spawned worlds and of later jobs, inside this one.
    pub nested_runs: Vec<String>,
    /// Those that waited for a processor for a fifth of the time. `None` unless that held up their computation.
    #[serde(skip)]
    pub ranks_short_of_processors: Option<RankSet>,
    /// How many threads of a rank compute, on average. `None` for a run without samples.
    #[serde(skip)]
    pub compute_threads: Option<f64>,
    /// `sites` and `unfinished` as people read them, costliest first. Empty unless the report is a full one.
    #[serde(skip)]
    pub site_rows: Vec<SiteRow>,
    /// All ranks' stacks. Empty unless the report is a full one.
    #[serde(skip)]
    pub flame: Flame,
    /// Each window's load. The JSON has it in `windows`.
    #[serde(skip)]
    pub timeline: Vec<WindowLoad>,
}

impl Report {
    /// The screenful that ends a job.
    pub fn summary(&self) -> String {
        crate::text::summary(self)
    }

    /// Those in which samples ended. Calls are left out, since they have exact figures.
    pub(crate) fn running_functions(&self) -> impl Iterator<Item = &FunctionFigures> {
        let sampled = self.functions.iter().flatten().filter(|function| function.self_samples > 0);
        sampled.filter(|function| function.kind != crate::symbols::FunctionKind::Call)
    }

    /// The ranks whose waiting is known. Those that made others wait longest come first.
    pub fn ranks_by_blame(&self) -> Vec<&RankFigures> {
        let caused = |rank: &RankFigures| rank.caused_waiting_seconds.unwrap_or(0.0);
        let mut ranks: Vec<_> = self.per_rank.iter().filter(|rank| rank.waiting_seconds.is_some()).collect();
        ranks.sort_by(|left, right| caused(right).total_cmp(&caused(left)));
        ranks
    }

    pub fn is_stalled(&self) -> bool {
        self.waiting.as_ref().is_some_and(|waiting| waiting.stalled)
    }

    /// A heading for a finding. Ranks that wait are a stall only if the job cannot go on.
    pub fn title_of(&self, finding: &Finding) -> &'static str {
        match (finding.kind, finding.cause) {
            (FindingKind::Stall, _) if !self.is_stalled() => "Long wait",
            (FindingKind::Imbalance, Some(Cause::Contention)) => "Busy processor",
            (FindingKind::Imbalance, Some(Cause::Blocked)) => "Blocked rank",
            (FindingKind::Imbalance, Some(Cause::Paging)) => "Paging",
            (FindingKind::Imbalance, Some(Cause::SlowProcessor)) => "Slow processor",
            (kind, _) => kind.title(),
        }
    }

    /// The longest that its job stays silent while it lives. A job writes its statuses once a verdict is five
    /// intervals overdue, and then again after a sixteenth of the wait so far, or a minute.
    pub fn longest_silence_seconds(&self) -> f64 {
        let waited = self.stalls.iter().map(|stall| stall.seconds).fold(0.0, f64::max);
        (10.0 * self.job.interval_seconds).max(10.0).max((waited / 8.0).min(120.0))
    }

    /// The rank with which most waiting began, and those seconds.
    pub fn most_causing(&self) -> Option<(u32, f64)> {
        let caused = self.per_rank.iter().filter_map(|rank| Some((rank.rank, rank.caused_waiting_seconds?)));
        caused.max_by(|left, right| left.1.total_cmp(&right.1))
    }

    /// The calls made between `MPI_Init` and `MPI_Finalize`, most time first.
    pub fn costliest_calls(&self) -> Vec<(&str, &CallFigures)> {
        let inside = self.calls.iter().filter(|(_, call)| !call.outside_wall);
        let mut calls: Vec<_> = inside.map(|(name, call)| (name.as_str(), call)).collect();
        calls.sort_by(|(_, left), (_, right)| right.seconds.total_cmp(&left.seconds));
        calls
    }

    /// How many calls of this name had not returned.
    pub fn unfinished_count(&self, call: &str) -> u64 {
        self.unfinished.iter().filter(|unfinished| unfinished.call == call).map(|unfinished| unfinished.count).sum()
    }

    /// The time of this call inside other calls, whose time it is. POSIX calls beneath MPI-IO have only this.
    pub fn nested_seconds(&self, call: &str) -> f64 {
        self.sites.iter().filter(|site| site.call == call).map(|site| site.nested_seconds).sum()
    }

    /// Seconds summed over the ranks, as a share of all ranks' wall time and of their I/O outside it.
    pub fn share_of_job(&self, seconds: f64) -> Option<f64> {
        crate::ratio(seconds, self.wall_seconds * f64::from(self.ranks) + self.io_outside_wall_seconds)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Job {
    pub directory: String,
    /// The batch system's id, without the step.
    pub id: Option<String>,
    pub step: Option<String>,
    /// The job array's id and this job's index, as the batch system writes them.
    pub array: Option<String>,
    /// `slurm`, `pbs`, `lsf` or `flux`.
    pub scheduler: Option<String>,
    pub user: Option<String>,
    /// `None` for a run of format 1.
    pub tags: Option<BTreeMap<String, String>>,
    /// How many the batch system gave each rank, if it said.
    pub cores_per_rank: Option<u32>,
    pub command: Vec<String>,
    pub programs: Vec<String>,
    pub nodes: Vec<String>,
    /// On rank 0's node. Above 1, ranks wait for a processor, and that counts as what they were doing.
    pub ranks_per_processor: Option<f64>,
    pub mpi: String,
    /// The kind of launcher, such as `srun`. Empty if that is unknown.
    pub launcher: String,
    pub started_unix_seconds: f64,
    pub interval_seconds: f64,
    pub rankfold_version: String,
    pub settings: BTreeMap<String, String>,
}

impl Job {
    /// `4711.0`, with the step if there is one.
    pub fn id_and_step(&self) -> Option<String> {
        Some(id_with_step(self.id.as_ref()?, self.step.as_deref()))
    }

    /// `4711.0 (slurm), user ada, case=large`, as far as those are known.
    pub fn owner(&self) -> Option<String> {
        let id = self.id_and_step().zip(self.scheduler.as_ref()).map(|(id, scheduler)| format!("{id} ({scheduler})"));
        let array = self.array.iter().map(|array| format!("array {array}"));
        let tags = self.tags.iter().flatten().map(|(key, value)| format!("{key}={value}"));
        let user = format!("user {}", self.user.as_ref()?);
        Some(id.into_iter().chain(array).chain([user]).chain(tags).collect::<Vec<_>>().join(", "))
    }
}

/// How the job ended, and what that means for the figures.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// One sentence.
    pub text: String,
    pub ranks_without_totals: RankSet,
    /// Ranks on which a fault in rankfold stopped the recording.
    pub ranks_stopped_early: RankSet,
    /// The report's keys whose figures do not cover the whole job.
    pub partial: Vec<&'static str>,
    /// Which figures are partial and why, one sentence each.
    pub caveats: Vec<String>,
}

/// An `alert` statement that fired.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Alert {
    pub text: String,
    /// How many windows it fired in. It fires when its condition begins to hold.
    pub windows: u64,
    /// Of the first window that it fired in, and of the last.
    pub start_seconds: f64,
    pub end_seconds: f64,
    /// From when to when its condition held, each time that it fired. Both are `None` in a run of format 1.
    pub held: Option<Vec<[f64; 2]>>,
    pub held_seconds: Option<f64>,
}

impl Alert {
    /// From when to when its condition held, or else the windows in which it fired.
    pub fn extent(&self) -> (f64, f64) {
        let ends = self.held.as_ref().and_then(|spans| Some((spans.first()?[0], spans.last()?[1])));
        ends.unwrap_or((self.start_seconds, self.end_seconds))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TraceFigures {
    pub events_seen: u64,
    pub events_kept: u64,
    pub events_lost: u64,
    pub bytes: u64,
    /// Ranks that kept events, but whose trace file is not in the directory.
    pub missing: RankSet,
    /// The stretch of time that events were kept for. Each is `None` where that end is the run's own.
    pub from_seconds: Option<f64>,
    pub to_seconds: Option<f64>,
}

/// What rankfold itself took. Times are means over the ranks.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CostFigures {
    /// Between calls. It counts as neither computation nor MPI.
    pub own_seconds: f64,
    pub clock_read_seconds: f64,
    pub folding_seconds: f64,
    /// For the kernel's figures.
    pub reading_seconds: f64,
    /// Walking stacks. What the kernel takes to interrupt a thread is not known.
    pub sampling_seconds: f64,
    /// The five above, as a share of the ranks' wall time.
    pub share: Option<f64>,
    pub start_up_seconds: f64,
    /// Processor time of its background threads.
    pub background_seconds: f64,
    /// `share` with that time too, which is the rank's own where ranks fill the cores.
    pub share_with_background: Option<f64>,
    /// The most on any rank.
    pub peak_memory_bytes: u64,
    /// Of the exchange, summed over the ranks.
    pub operations: u64,
    pub operation_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Fault {
    pub ranks: RankSet,
    pub text: String,
}
