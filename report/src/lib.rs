//! Turns a run into figures, findings and text.
//!
//! One [`Report`] feeds every view. The way through: `build` streams the run's windows and totals,
//! `profile` sums the samples, `wait_states` splits MPI time,
//! `findings`, `stalls`, `stack_tree` and `waiting` draw conclusions, `model` holds the
//! result, and `text` and `json` show it.

mod build;
pub mod compare;
mod findings;
pub mod gate;
pub mod headline;
pub mod json;
pub mod model;
pub mod profile;
pub mod rank_set;
mod site_rows;
mod site_sums;
mod stack_tree;
pub mod stalls;
pub mod symbols;
pub mod text;
mod unfinished;
mod wait_states;
mod waiting;

pub use build::{Follower, Observer};
pub use model::Report;

use headline::{Fingerprint, Headline};
use rankfold_archive::{OpenError, Run};
use std::path::Path;

/// The screenful that ends a job. It reads no traces, resolves only the sites that it prints, and reads
/// the ranks' totals only if the run has no digest of them.
pub fn summary(run_directory: &Path) -> Result<String, OpenError> {
    Ok(Report::build_summary(&Run::open(run_directory)?, &mut symbols::Symbols::default(), &mut ()).summary())
}

/// As [`summary`], for a job that is over. It also stores the run's headline.
pub fn summary_after_job(run_directory: &Path) -> Result<String, OpenError> {
    let timeline = Fingerprint::of(run_directory).ok();
    Ok(summarise_and_store(&Run::open(run_directory)?, timeline))
}

/// As [`summary_after_job`], for a rank that the whole job waits for. A run that would take long gets one line.
pub fn summary_within_job(run_directory: &Path) -> Result<String, OpenError> {
    /// Ranks times windows: 100,000 ranks for an hour.
    const MOST_WORK: u64 = 400_000_000;
    /// A rank's row in the digest takes as long as this many of its windows.
    const ROW_WORK: u64 = 400;
    let (timeline, run) = (Fingerprint::of(run_directory).ok(), Run::open(run_directory)?);
    if u64::from(run.manifest().ranks) * (run.decided_window_count() as u64 + ROW_WORK) > MOST_WORK {
        let directory = text::printable(&run_directory.to_string_lossy()).to_string();
        return Ok(format!(
            "rankfold: the summary would hold up so large a job; `rankfold report --summary` makes it from {directory}\n"
        ));
    }
    Ok(summarise_and_store(&run, timeline.filter(|_| run.is_complete())))
}

fn summarise_and_store(run: &Run, timeline: Option<Fingerprint>) -> String {
    let report = Report::build_summary(run, &mut symbols::Symbols::default(), &mut ());
    // Without a headline a run is only slower to list.
    timeline.and_then(|timeline| Headline::of(&report).store(run.directory(), timeline).ok());
    report.summary()
}

/// `None` where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
