//! Turns a run into figures, findings and text.
//!
//! One [`Report`] feeds every view. The way through: `build` streams the run's windows and totals,
//! `profile` sums the samples, `wait_states` splits MPI time,
//! `findings`, `stalls`, `stack_tree` and `waiting` draw conclusions, `model` holds the
//! result, and `text` and `json` show it.

mod build;
pub mod compare;
mod findings;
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

use rankfold_archive::{OpenError, Run};
use std::path::Path;

/// The screenful that ends a job. It reads no traces, resolves only the sites that it prints, and reads
/// the ranks' totals only if the run has no digest of them.
pub fn summary(run_directory: &Path) -> Result<String, OpenError> {
    Ok(Report::build_summary(&Run::open(run_directory)?, &mut symbols::Symbols::default(), &mut ()).summary())
}

/// As [`summary`], for a rank that the whole job waits for. A run that would take long gets one line.
pub fn summary_within_job(run_directory: &Path) -> Result<String, OpenError> {
    /// Ranks times windows: 100,000 ranks for an hour.
    const MOST_WORK: u64 = 400_000_000;
    /// A rank's row in the digest takes as long as this many of its windows.
    const ROW_WORK: u64 = 400;
    let run = Run::open(run_directory)?;
    if u64::from(run.manifest().ranks) * (run.decided_window_count() as u64 + ROW_WORK) > MOST_WORK {
        let directory = text::printable(&run_directory.to_string_lossy()).to_string();
        return Ok(format!(
            "rankfold: the summary would hold up so large a job; `rankfold report --summary` makes it from {directory}\n"
        ));
    }
    Ok(Report::build_summary(&run, &mut symbols::Symbols::default(), &mut ()).summary())
}

/// `None` where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
