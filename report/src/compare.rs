//! Sets runs side by side: before and after a change, or across job sizes.

use crate::model::{Efficiency, FORMAT, Finding, Method, Report};
use crate::profile::noise::{BEYOND_NOISE, left_to_chance};
use crate::ratio;
use rankfold_reducer::usage::Figure;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub format: u32,
    /// The first is the baseline.
    pub runs: Vec<Compared>,
    /// Largest change first.
    pub changes: Vec<Change>,
    /// The functions whose self time changed by more than sampling noise, largest change first. These are
    /// estimates. `None` unless the baseline and another run have samples.
    pub functions: Option<Vec<Change>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    pub directory: String,
    pub complete: bool,
    pub ranks: u32,
    pub wall_seconds: f64,
    /// The baseline's wall time over this run's. `None` unless both ran to their end.
    pub speedup: Option<f64>,
    /// The baseline's wall time less this run's.
    pub saved_seconds: Option<f64>,
    /// The speed-up over the growth in ranks, which is 1 for perfect strong scaling.
    pub scaling_efficiency: Option<f64>,
    pub efficiency: Efficiency,
    pub findings: Vec<Finding>,
    /// These three are means for a rank. `None` unless every rank has the figure.
    pub cpu_seconds: Option<f64>,
    pub runqueue_seconds: Option<f64>,
    pub blocked_seconds: Option<f64>,
    /// These two are means for a rank, and parts of its MPI time.
    pub waiting_seconds: Option<f64>,
    pub transfer_seconds: Option<f64>,
    pub waits_method: Option<Method>,
    /// The most on any rank.
    pub peak_rss_bytes: Option<u64>,
}

/// Where a rank's time goes in each run.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: Spent,
    pub name: String,
    /// The mean for a rank, in each run. `None` if the run does not tell.
    pub seconds: Vec<Option<f64>>,
    /// From the baseline to the run that differs most from it.
    pub change_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Spent {
    Compute,
    Call,
    Region,
    Function,
}

/// What is kept of one report, so that large runs can be read one at a time.
struct Times {
    seconds: BTreeMap<(Spent, String), f64>,
    has_all_totals: bool,
    /// By name, a rank's mean self time and the variance of that.
    functions: Option<BTreeMap<String, (f64, f64)>>,
}

/// `None` unless each sampled rank has left its totals.
fn self_times(report: &Report) -> Option<BTreeMap<String, (f64, f64)>> {
    let sampling = report.sampling.as_ref().filter(|_| report.ending.ranks_without_totals.is_empty())?;
    let (ranks, mut times) = (f64::from(sampling.sources.values().sum::<u32>()), BTreeMap::<String, (f64, f64)>::new());
    let whole: f64 = report.functions.as_ref()?.iter().map(|function| function.self_seconds).sum();
    for function in report.running_functions() {
        let (seconds, (sum, variance)) =
            (function.self_seconds / ranks, times.entry(function.function.clone()).or_default());
        *sum += seconds;
        *variance += seconds.powi(2) / function.self_samples as f64 * left_to_chance(function.self_seconds / whole);
    }
    Some(times)
}

fn changed_functions(times: &[Times]) -> Option<Vec<Change>> {
    let (baseline, later) =
        (times.first()?.functions.as_ref()?, || times[1..].iter().filter_map(|times| times.functions.as_ref()));
    later().next()?;
    let names: BTreeSet<_> = later().chain([baseline]).flat_map(BTreeMap::keys).collect();
    let change = |name: &String| {
        let time = |functions: &BTreeMap<String, (f64, f64)>| functions.get(name).copied().unwrap_or_default();
        let (before, variance) = time(baseline);
        let real =
            later().map(time).filter(|(after, more)| (after - before).abs() > BEYOND_NOISE * (variance + more).sqrt());
        let change_seconds =
            real.map(|(after, _)| after - before).max_by(|left, right| left.abs().total_cmp(&right.abs()))?;
        let seconds = times.iter().map(|times| Some(time(times.functions.as_ref()?).0)).collect();
        Some(Change { kind: Spent::Function, name: name.clone(), seconds, change_seconds })
    };
    Some(largest_first(names.into_iter().filter_map(change).collect()))
}

fn largest_first(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|left, right| right.change_seconds.abs().total_cmp(&left.change_seconds.abs()));
    changes
}

impl Times {
    fn of(report: &Report) -> Self {
        let has_all_totals = report.ending.ranks_without_totals.is_empty();
        let ranks = f64::from(report.ranks);
        let compute = if has_all_totals {
            report.per_rank.iter().filter_map(|rank| rank.compute_seconds).sum::<f64>() / ranks
        } else {
            report.timeline.iter().map(|window| window.mean_compute_seconds).sum()
        };
        let mut seconds = BTreeMap::from([((Spent::Compute, "compute".to_owned()), compute)]);
        seconds.extend(
            report
                .costliest_calls()
                .into_iter()
                .map(|(name, call)| ((Spent::Call, name.to_owned()), call.seconds / ranks)),
        );
        seconds.extend(
            report.regions.iter().map(|(name, region)| ((Spent::Region, name.clone()), region.seconds / ranks)),
        );
        Self { seconds, has_all_totals, functions: self_times(report) }
    }

    fn get(&self, key: &(Spent, String)) -> Option<f64> {
        (self.has_all_totals || key.0 != Spent::Region).then(|| self.seconds.get(key).copied().unwrap_or(0.0))
    }
}

impl Comparison {
    pub fn of(reports: impl IntoIterator<Item = Report>) -> Self {
        let (mut runs, mut times) = (Vec::<Compared>::new(), Vec::new());
        for report in reports {
            times.push(Times::of(&report));
            runs.push(Compared::of(report, runs.first()));
        }
        let keys: BTreeSet<_> = times.iter().flat_map(|times| times.seconds.keys()).collect();
        let changes = largest_first(keys.into_iter().map(|key| Change::of(key, &times)).collect());
        Self { format: FORMAT, runs, changes, functions: changed_functions(&times) }
    }
}

impl Compared {
    fn of(report: Report, baseline: Option<&Self>) -> Self {
        let (was_complete, first_ranks, first_wall) = baseline
            .map_or((true, report.ranks, report.wall_seconds), |first| {
                (first.complete, first.ranks, first.wall_seconds)
            });
        let both_ended = was_complete && report.complete;
        let speedup = ratio(first_wall, report.wall_seconds).filter(|_| both_ended);
        let all = |figure| report.per_rank.iter().map(move |rank| rank.kernel.0.number(figure));
        let mean = |figure| ratio(all(figure).sum::<Option<f64>>()?, report.per_rank.len() as f64);
        Self {
            waiting_seconds: report.waits.as_ref().map(|waits| waits.waiting_seconds / f64::from(report.ranks)),
            transfer_seconds: report.waits.as_ref().map(|waits| waits.transfer_seconds / f64::from(report.ranks)),
            waits_method: report.waits.as_ref().map(|waits| waits.method),
            cpu_seconds: mean(Figure::Cpu),
            runqueue_seconds: mean(Figure::Runqueue),
            blocked_seconds: mean(Figure::Blocked),
            peak_rss_bytes: report.per_rank.iter().filter_map(|rank| rank.kernel.0.get(Figure::PeakRss)).max(),
            directory: report.job.directory,
            complete: report.complete,
            ranks: report.ranks,
            wall_seconds: report.wall_seconds,
            speedup,
            saved_seconds: both_ended.then_some(first_wall - report.wall_seconds),
            scaling_efficiency: speedup.map(|speedup| speedup * f64::from(first_ranks) / f64::from(report.ranks)),
            efficiency: report.efficiency,
            findings: report.findings,
        }
    }
}

impl Change {
    fn of(key: &(Spent, String), times: &[Times]) -> Self {
        let seconds: Vec<_> = times.iter().map(|times| times.get(key)).collect();
        let changes = seconds.iter().filter_map(|later| Some((*later)? - seconds[0]?));
        let change_seconds = changes.max_by(|left, right| left.abs().total_cmp(&right.abs())).unwrap_or(0.0);
        Self { kind: key.0, name: key.1.clone(), seconds, change_seconds }
    }
}
