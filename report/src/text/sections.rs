//! The sentences that both the summary and the full report have.

use super::page::Page;
use super::words::{bytes, capitalised, count, counted, percent, seconds, shell_quoted, shortened};
use crate::model::{Cause, Finding, FindingKind, Report};

/// `lmp: 8 ranks on 2 nodes, 4.12 s`.
pub(super) fn title(report: &Report) -> String {
    let job = &report.job;
    let nodes =
        if job.nodes.len() > 1 { format!(" on {}", counted(job.nodes.len() as u64, "node")) } else { String::new() };
    let ranks = counted(report.ranks.into(), "rank");
    let incomplete = if report.complete { "" } else { " (incomplete)" };
    format!(
        "{}: {ranks}{nodes}, {}{incomplete}",
        shortened(&job.programs.join(" + "), 40),
        seconds(report.wall_seconds)
    )
}

pub fn efficiency(report: &Report) -> String {
    let efficiency = &report.efficiency;
    if efficiency.parallel.is_none() {
        return "unknown: the run holds no times yet".to_owned();
    }
    let threads = efficiency.notable_threads().map(|share| format!("; threads {}", percent(share)));
    format!(
        "parallel {} = load balance {} x communication {}; windowed load balance {}{}",
        percent(efficiency.parallel),
        percent(efficiency.load_balance),
        percent(efficiency.communication),
        percent(efficiency.load_balance_windowed),
        threads.unwrap_or_default()
    )
}

/// For a job with more ranks than processors.
pub fn crowded(report: &Report) -> Option<String> {
    let ranks = report.job.ranks_per_processor.filter(|ranks| *ranks > 1.0)?;
    Some(format!("{ranks:.1} ranks for each processor, so all times include waiting for one"))
}

/// For ranks that all wait for their processors alike, which the efficiency does not show and no finding names.
pub fn crowding(report: &Report) -> Option<String> {
    let names_it =
        |finding: &Finding| finding.kind == FindingKind::Oversubscribed || finding.cause == Some(Cause::Contention);
    let waited: f64 = report.timeline.iter().filter_map(|window| window.mean_runqueue_seconds).sum();
    let share = crate::ratio(waited, report.wall_seconds).filter(|share| *share >= 0.2 && waited >= 0.2)?;
    let ranks = report.ranks_short_of_processors.as_ref()?;
    let is_part = (1..u64::from(report.ranks)).contains(&ranks.len());
    let mostly = if is_part { format!(", mostly {}", ranks.phrase()) } else { String::new() };
    (!report.findings.iter().any(names_it)).then(|| {
        format!(
            "The ranks waited for a processor {} of their time{mostly}. Stop what else runs there \
             (`ps -eLo psr,pcpu,comm`), and give each rank a core of its own.",
            percent(share)
        )
    })
}

pub fn no_findings(report: &Report) -> &'static str {
    match report.efficiency.parallel {
        None if !report.complete => "none yet; a job that hangs shows where after five windows",
        _ if !report.complete => "none in what was recorded",
        Some(..0.7) => "none: no one cause stands out; the calls below show where the time goes",
        _ => "none: no imbalance, I/O or messaging pattern costs this job much",
    }
}

/// For the first group of ranks that the others wait for, and that is in no call itself.
pub(super) fn own_code_stall(report: &Report) -> Option<String> {
    let stall = report.stalls.iter().find(|stall| stall.state == "computing")?;
    Some(format!(
        "{} returned from {} at {}, and {} made no call since. Look at the innermost function of the stack: \
         it loops without end, waits for a lock or a device, or is only slow.",
        capitalised(&stall.ranks.phrase()),
        stall.call,
        seconds(stall.since_seconds),
        if stall.ranks.len() == 1 { "has" } else { "have" }
    ))
}

/// A stall stays on one line, so that it can be searched for.
pub(super) fn stalls(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let indent = " ".repeat(lead.len());
    for (position, stall) in report.stalls.iter().take(limit).enumerate() {
        page.line(format!("{}{}", if position == 0 { lead } else { &indent }, stall.text));
    }
    if report.stalls.len() > limit {
        page.line(format!("{indent}and {}", counted((report.stalls.len() - limit) as u64, "more group")));
    }
}

pub fn trace(report: &Report) -> String {
    let trace = &report.trace;
    let stretch = traced_stretch(report).map(|stretch| format!(", {stretch}")).unwrap_or_default();
    let kept = match trace.events_seen as f64 / trace.events_kept as f64 {
        _ if trace.events_kept == 0 => return format!("kept none of {}{stretch}", counted(trace.events_seen, "event")),
        _ if trace.events_kept == trace.events_seen => format!("all {}", counted(trace.events_seen, "event")),
        ..1.05 => format!("{} of {} events", count(trace.events_kept), count(trace.events_seen)),
        factor => {
            format!("{} of {} events ({factor:.1} times fewer)", count(trace.events_kept), count(trace.events_seen))
        }
    };
    // A job that was cut short may have all its events in its statuses.
    let size = if trace.bytes == 0 { String::new() } else { format!(" in {}", bytes(trace.bytes)) };
    format!("kept {kept}{size}{stretch}")
}

/// `traced only from 600 s to 630 s`. `None` if events were kept for the whole run.
pub fn traced_stretch(report: &Report) -> Option<String> {
    let (from, to) = (report.trace.from_seconds, report.trace.to_seconds.filter(|to| *to < report.wall_seconds));
    let stretch = match (from, to) {
        _ if report.job.settings.get("trace").is_some_and(|trace| trace == "none") => return None,
        (None, None) => return None,
        (Some(from), _) if from > report.wall_seconds => {
            return Some(format!("since tracing was to begin at {}", seconds(from)));
        }
        (Some(from), None) => format!("from {} on", seconds(from)),
        (from, Some(to)) => format!("from {} to {}", seconds(from.unwrap_or(0.0)), seconds(to)),
    };
    Some(format!("traced only {stretch}"))
}

/// `None` if no rank left totals.
pub fn cost(report: &Report) -> Option<String> {
    let cost = &report.cost;
    let share = cost.share_with_background?;
    let taken = if share < 0.001 { "under 0.1%".to_owned() } else { percent(share) };
    let caveat = match share {
        ..0.01 => "",
        ..0.2 => {
            " The job may have lost more: this leaves out the caches that rankfold disturbed, and the time in which \
             ranks waited for each other's share."
        }
        // The clock is read inside the times that it measures.
        _ => " Part of that is in the other times shown. It leaves out the caches that rankfold disturbed.",
    };
    Some(format!("rankfold took {taken} of the ranks' time, and {} to start.{caveat}", seconds(cost.start_up_seconds)))
}

pub fn parts_of_cost(report: &Report) -> String {
    let cost = &report.cost;
    format!(
        "a rank's mean: {} between calls, {} reading clocks, {} sampling, {} in the background",
        seconds(cost.own_seconds + cost.folding_seconds),
        seconds(cost.clock_read_seconds),
        seconds(cost.sampling_seconds),
        seconds(cost.background_seconds + cost.reading_seconds)
    )
}

/// Everything that the run lacks, one sentence each. Empty for a healthy run.
pub fn shortcomings(report: &Report) -> Vec<String> {
    let trace = &report.trace;
    let mut sentences = Vec::new();
    if trace.events_lost > 0 {
        sentences.push(format!("The trace lost {} that it should have kept.", counted(trace.events_lost, "event")));
    }
    sentences.extend(report.faults.iter().map(|fault| format!("On {}: {}", fault.ranks.phrase(), fault.text)));
    if !trace.missing.is_empty() {
        sentences.push(format!(
            "The traces of {} are missing. If each node wrote to its own disk, copy the directories together.",
            trace.missing.phrase()
        ));
    }
    sentences.extend(report.damage.iter().map(|damage| format!("{damage}.")));
    sentences.extend(report.symbol_notes.iter().cloned());
    sentences
}

pub(super) fn report_command(directory: &str) -> String {
    let prefix = if directory.starts_with('-') { "./" } else { "" };
    format!("rankfold report {prefix}{}", shell_quoted(directory))
}
