//! Waiting and transfer in words and tables.

use super::page::Page;
use super::words::{percent, seconds, shortened};
use crate::model::{Report, RoleKind};
use crate::ratio;
use rustc_hash::FxHashMap;

/// Less MPI time than this share of the run is not worth a line in the summary.
const WORTH_A_LINE: f64 = 0.05;

/// `waiting 48%, transfer 1% of the run; serialisation 50% x transfer 99% (estimated)`.
pub fn mpi_time(report: &Report) -> Option<String> {
    let (waits, efficiency) = (report.waits.as_ref()?, &report.efficiency);
    let share = |seconds| ratio(seconds, report.wall_seconds * f64::from(report.ranks)).unwrap_or(0.0);
    let is_mostly_unfinished =
        report.unfinished.iter().map(|call| call.seconds).sum::<f64>() > 0.9 * waits.unsplit_seconds;
    let unsplit = Some(share(waits.unsplit_seconds)).filter(|share| *share >= 0.005).map(|share| {
        format!(", {} {}", if is_mostly_unfinished { "unfinished calls" } else { "not split" }, percent(share))
    });
    // The factors take whatever is not split for waiting, as the call in which a job hung.
    let factors = efficiency
        .serialisation
        .filter(|_| waits.unsplit_seconds <= waits.waiting_seconds + waits.transfer_seconds)
        .map(|share| format!("; serialisation {} x transfer {}", percent(share), percent(efficiency.transfer)));
    Some(format!(
        "waiting {}, transfer {}{} of the run{} ({})",
        percent(share(waits.waiting_seconds)),
        percent(share(waits.transfer_seconds)),
        unsplit.unwrap_or_default(),
        factors.unwrap_or_default(),
        waits.method.words()
    ))
}

pub(super) fn matters(report: &Report) -> bool {
    let seconds = report.waits.as_ref().map(|waits| waits.waiting_seconds + waits.transfer_seconds);
    seconds.and_then(|seconds| report.share_of_job(seconds)) >= Some(WORTH_A_LINE)
}

/// One sentence for each kind of role.
pub fn roles(report: &Report) -> Vec<String> {
    let of_kind = |kind| report.roles.iter().filter(move |role| role.role == kind).map(|role| role.ranks.phrase());
    let mut sentences: Vec<_> = of_kind(RoleKind::Dispatcher).map(|ranks| format!("Dispatcher: {ranks}.")).collect();
    sentences.extend(of_kind(RoleKind::IoServer).map(|ranks| format!("I/O server: {ranks}.")));
    if !sentences.is_empty() {
        sentences
            .push("A server is meant to wait, so its idle time lowers the efficiency but is no finding.".to_owned());
    }
    let parts: Vec<_> = of_kind(RoleKind::Part).collect();
    sentences.extend((!parts.is_empty()).then(|| format!("A coupled job, with these parts: {}.", parts.join("; "))));
    sentences
}

pub(super) fn section(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let Some(waits) = report.waits.as_ref().filter(|waits| waits.waiting_seconds + waits.transfer_seconds > 0.0) else {
        return;
    };
    let ranks = report.ranks_by_blame();
    if ranks.is_empty() {
        return;
    }
    page.heading(&format!("Who waits for whom ({})", waits.method.words()));
    waits.caveats.iter().for_each(|sentence| page.paragraph(lead, sentence));
    if !report.unfinished.is_empty() {
        page.paragraph(lead, "The calls that have not returned are not split, so nobody is blamed for them here.");
    }
    let known = |time: Option<f64>| time.map_or_else(String::new, seconds);
    // The longest come first, and the last that is collected stays.
    let longest: FxHashMap<_, _> = waits.waited_for.iter().rev().map(|pair| (pair.rank, pair)).collect();
    let rows = ranks.into_iter().map(|rank| {
        let mut row = vec![rank.rank.to_string()];
        row.extend([rank.caused_waiting_seconds, rank.waiting_seconds, rank.transfer_seconds].map(known));
        row.push(known(rank.unsplit_seconds.filter(|time| Some(200.0 * time) > rank.mpi_seconds)));
        row.push(
            longest
                .get(&rank.rank)
                .map(|pair| format!("rank {}, {}", pair.partner, seconds(pair.seconds)))
                .unwrap_or_default(),
        );
        row
    });
    let headings = ["rank", "made others wait", "waiting", "transfer", "not split", "<waited longest for"];
    page.table(lead, &headings, rows, limit);

    let Some(path) = &waits.critical_path else { return };
    page.heading(&format!("Critical path ({}; functions are estimated from samples)", waits.method.words()));
    page.line(format!("{lead}{} long, of which {} is transfer", seconds(path.seconds), seconds(path.transfer_seconds)));
    let row = |time: f64, name: String| vec![percent(ratio(time, path.seconds)), seconds(time), name];
    page.table(
        lead,
        &["share", "time", "<rank"],
        path.ranks.iter().map(|rank| row(rank.seconds, rank.rank.to_string())),
        limit,
    );
    if !path.functions.is_empty() {
        let functions = path.functions.iter().map(|function| row(function.seconds, shortened(&function.function, 70)));
        page.table(lead, &["share", "time", "<function"], functions, limit);
    }
}
