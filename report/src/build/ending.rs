//! Says how a job ended, and which figures that leaves partial.

use super::ranks::RankSums;
use crate::model::{Outcome, Report};
use crate::rank_set::RankSet;
use rankfold_archive::Run;
use rankfold_archive::records::Ending;
use std::collections::BTreeMap;

/// The report's keys that are summed from the ranks' totals.
const FROM_TOTALS: [&str; 11] =
    ["calls", "cost", "efficiency", "files", "groups", "imbalance", "metrics", "per_rank", "regions", "sites", "trace"];
/// Those of them that need more than the digest.
const BEYOND_DIGEST: [&str; 6] = ["files", "imbalance", "metrics", "per_rank", "regions", "sites"];
/// Only a run with samples has these.
const FROM_SAMPLES: [&str; 3] = ["call_paths", "functions", "sampling"];

pub(super) fn describe(run: &Run, ranks: &RankSums) -> Outcome {
    let RankSums { missing, cut_short, .. } = ranks;
    let mut caveats = Vec::new();
    if !missing.is_empty() {
        caveats.push(format!(
            "No totals from {}: calls and efficiencies are partial and come from the windows, and sites, files \
             and figures by rank lack {}.",
            missing.phrase(),
            if missing.len() == 1 { "that rank" } else { "those ranks" }
        ));
    }
    if !cut_short.is_empty() {
        caveats.push(format!("The totals of {} are partial: they end before MPI_Finalize.", cut_short.phrase()));
    }
    if !ranks.stopped.is_empty() {
        caveats.push(format!(
            "Recording stopped early on {}, so sums over the ranks are partial.",
            ranks.stopped.phrase()
        ));
    }
    let mut partial = if caveats.is_empty() { Vec::new() } else { FROM_TOTALS.to_vec() };
    if !run.is_complete() {
        partial.extend(["wall_seconds", "windows"]);
    }
    Outcome {
        text: if run.is_complete() { "The job reached MPI_Finalize.".to_owned() } else { how_it_stopped(run) },
        ranks_without_totals: missing.clone(),
        ranks_stopped_early: ranks.stopped.clone(),
        partial,
        caveats,
    }
}

/// For totals that are gone from a run whose digest has them.
pub(super) fn note_lost_totals(report: &mut Report, lost: RankSet) {
    if lost.is_empty() {
        return;
    }
    report.complete = false;
    let ending = &mut report.ending;
    ending.caveats.push(format!(
        "The totals of {} cannot be read, so files, regions, metrics, the sites' details and figures by rank are \
         partial. The rest was summed when the job ended.",
        lost.phrase()
    ));
    if ending.partial.is_empty() {
        ending.partial = BEYOND_DIGEST.to_vec();
    }
    ending.ranks_without_totals = lost;
}

/// Adds the keys that only some runs have.
pub(super) fn note_partial_extras(report: &mut Report) {
    let partial = &mut report.ending.partial;
    if report.sampling.is_some() && partial.contains(&"sites") {
        partial.extend(FROM_SAMPLES);
    }
    if report.file_systems.is_some() && partial.contains(&"files") {
        partial.push("file_systems");
    }
}

/// Spawned ranks get the launcher's environment, not that of the ranks that spawn them.
pub(super) fn unrecorded_spawn(report: &Report) -> Option<String> {
    let has_spawned = report.calls.keys().any(|call| call.starts_with("MPI_Comm_spawn"));
    // Under an output root, a spawned world's run lies beside this one.
    let is_under_root = report.job.settings.contains_key("output-root") && !report.job.settings.contains_key("output");
    (has_spawned && report.nested_runs.is_empty() && !is_under_root).then(|| {
        "No run was found for the ranks that this job spawned. To record them, put rankfold run before mpirun."
            .to_owned()
    })
}

fn how_it_stopped(run: &Run) -> String {
    let statuses = run.statuses();
    let mut endings: BTreeMap<Ending, RankSet> = BTreeMap::new();
    for status in &statuses {
        if let Some(ending) = status.ending {
            endings.entry(ending).or_default().insert(status.rank.0);
        }
    }
    if endings.is_empty() {
        return "No rank recorded an ending: the job was killed outright, as by SIGKILL, or is still running."
            .to_owned();
    }
    let mut endings: Vec<_> = endings.into_iter().collect();
    // A launcher answers one rank's failure with SIGTERM to the rest, so the cause comes first.
    endings.sort_by_key(|(ending, ranks)| {
        (matches!(ending, Ending::Signal(signal_hook::consts::SIGTERM) | Ending::Finalized), ranks.len())
    });
    let clauses: Vec<_> =
        endings.iter().map(|(ending, ranks)| format!("{} {}", ranks.phrase(), deed(*ending))).collect();
    format!("The job ended early: {}.", clauses.join("; "))
}

fn deed(ending: Ending) -> String {
    match ending {
        Ending::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
            Some(name) => format!("got {name}"),
            None => format!("got signal {signal}"),
        },
        Ending::Abort(code) => format!("called MPI_Abort with code {code}"),
        Ending::Exit(status) => format!("exited with status {status} without MPI_Finalize"),
        Ending::Finalized => "reached MPI_Finalize".to_owned(),
    }
}
