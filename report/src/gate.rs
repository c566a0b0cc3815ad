//! Decides whether runs are slower than their baseline by more than a limit, and says what changed.

use crate::compare::{Change, Compared, Comparison, Spent};
use crate::text::{counted, seconds, shortened};
use serde::Serialize;

/// A change is named if it is at least this share of the slowdown.
const WORTH_NAMING: f64 = 0.1;
const MOST_OF_A_KIND: usize = 2;

type Figure = fn(&Compared) -> Option<f64>;

#[derive(Clone, Debug, Serialize)]
pub struct Gate {
    /// As a share of the baseline's wall time.
    pub limit: f64,
    /// The worst of the runs'.
    pub outcome: Outcome,
    /// One for each run after the baseline.
    pub runs: Vec<Judged>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Slower,
    /// It or the baseline did not reach its end, so their times say nothing.
    Incomplete,
}

#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    pub directory: String,
    pub outcome: Outcome,
    /// Its extra wall time as a share of the baseline's. Negative if it is faster.
    pub slowdown: Option<f64>,
    pub text: String,
    /// What changed in a slower run, one sentence each.
    pub reasons: Vec<String>,
}

impl Gate {
    pub fn of(comparison: &Comparison, limit: f64) -> Self {
        let runs: Vec<_> = (1..comparison.runs.len()).map(|position| judge(comparison, position, limit)).collect();
        Self { limit, outcome: runs.iter().map(|run| run.outcome).max().unwrap_or(Outcome::Passed), runs }
    }
}

fn judge(comparison: &Comparison, position: usize, limit: f64) -> Judged {
    let (baseline, run) = (&comparison.runs[0], &comparison.runs[position]);
    let directory = run.directory.clone();
    if let Some(cut_short) = [run, baseline].into_iter().find(|run| !run.complete) {
        let text = format!("{} is incomplete, so its time says nothing.", cut_short.directory);
        return Judged { directory, outcome: Outcome::Incomplete, slowdown: None, text, reasons: Vec::new() };
    }
    let extra = run.wall_seconds - baseline.wall_seconds;
    let slowdown = crate::ratio(extra, baseline.wall_seconds);
    let is_slower = extra > limit * baseline.wall_seconds;
    let share = slowdown.map_or_else(String::new, |share| {
        format!(", {:.1}% {}", 100.0 * share.abs(), if share < 0.0 { "faster" } else { "slower" })
    });
    let sizes = match run.ranks == baseline.ranks {
        true => String::new(),
        false => format!(" It ran on {}, and the baseline on {}.", counted(run.ranks.into(), "rank"), baseline.ranks),
    };
    let text = format!(
        "{directory} took {} against {}{share}. The limit is {}% slower.{sizes}",
        seconds(run.wall_seconds),
        seconds(baseline.wall_seconds),
        (limit * 1e6).round() / 1e4
    );
    match is_slower {
        true => Judged { directory, outcome: Outcome::Slower, slowdown, text, reasons: reasons(comparison, position) },
        false => Judged { directory, outcome: Outcome::Passed, slowdown, text, reasons: Vec::new() },
    }
}

fn reasons(comparison: &Comparison, position: usize) -> Vec<String> {
    let (baseline, run) = (&comparison.runs[0], &comparison.runs[position]);
    let least = WORTH_NAMING * (run.wall_seconds - baseline.wall_seconds);
    let mut reasons = Vec::new();
    // One slow rank holds up the job, and is a small part of a mean over many.
    let functions = grown(comparison.functions.iter().flatten(), position, least / f64::from(run.ranks));
    reasons.extend(functions.map(|(name, growth)| format!("The function {name} {growth} (estimated from samples).")));
    for kind in [Spent::Compute, Spent::Region, Spent::Call] {
        let changes = comparison.changes.iter().filter(|change| change.kind == kind);
        reasons.extend(grown(changes, position, least).map(|(name, growth)| match kind {
            Spent::Compute => format!("Computation {growth}."),
            Spent::Region => format!("The region {name} {growth}."),
            _ => format!("{name} {growth}."),
        }));
    }
    let causes: [(&str, Figure); 3] = [
        ("Waiting for a processor", |run| run.runqueue_seconds),
        ("Time asleep or blocked in the kernel", |run| run.blocked_seconds),
        ("Waiting for other ranks", |run| run.waiting_seconds),
    ];
    for (cause, figure) in causes {
        let times = figure(baseline).zip(figure(run)).filter(|(before, after)| after - before >= least);
        reasons.extend(times.map(|(before, after)| format!("{cause} {}.", growth(before, after))));
    }
    let cost_before = |kind| {
        let alike = baseline.findings.iter().filter(|finding| finding.kind == kind);
        alike.map(|finding| finding.recoverable_seconds).fold(0.0, f64::max)
    };
    let worse = run.findings.iter().find(|finding| finding.recoverable_seconds - cost_before(finding.kind) >= least);
    reasons.extend(worse.map(|finding| finding.text.clone()));
    reasons
}

fn growth(before: f64, after: f64) -> String {
    format!("grew from {} to {} on the mean rank", seconds(before), seconds(after))
}

/// The names of the changes that grew most in one run, and by how much.
fn grown<'a>(
    changes: impl Iterator<Item = &'a Change>,
    position: usize,
    least: f64,
) -> impl Iterator<Item = (String, String)> {
    let times = changes.filter_map(|change| Some((&change.name, change.seconds[0]?, change.seconds[position]?)));
    let mut grown: Vec<_> = times.filter(|(_, before, after)| after - before >= least).collect();
    grown.sort_by(|left, right| (right.2 - right.1).total_cmp(&(left.2 - left.1)));
    grown.into_iter().take(MOST_OF_A_KIND).map(|(name, before, after)| (shortened(name, 80), growth(before, after)))
}
