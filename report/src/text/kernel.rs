//! The table of what the kernel knows of each rank.

use super::page::Page;
use super::words::{bytes, count, known, seconds, shortened};
use crate::model::{RankFigures, Report};
use rankfold_reducer::usage::Figure;

pub(super) const HEADING: &str = "Kernel: the main thread's time, and the process's memory";

pub(super) fn has_figures(report: &Report) -> bool {
    report.per_rank.iter().any(|rank| !rank.kernel.0.is_empty())
}

/// If not all ranks fit, it shows those that compute longest, as the table of ranks does.
pub(super) fn table(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let ranks = super::tables::shown_ranks(report, limit);
    // A column of zeros says nothing, and an empty one vanishes.
    let is_used = |figure| ranks.iter().take(limit).any(|rank| rank.kernel.0.number(figure) >= Some(0.01));
    let (has_threads, is_throttled) = (is_used(Figure::ThreadsCpu), is_used(Figure::Throttled));
    let row = |rank: &&RankFigures| {
        let usage = &rank.kernel.0;
        let time = |figure| known(usage.number(figure), seconds);
        let time_if = |is_shown, figure| if is_shown { time(figure) } else { String::new() };
        let whole = |figure, words: fn(u64) -> String| known(usage.get(figure), words);
        let per_cycle = usage.number(Figure::Instructions).zip(usage.number(Figure::Cycles));
        let changed = if rank.bindings.len() > 1 { " (changed)" } else { "" };
        vec![
            rank.rank.to_string(),
            time(Figure::Cpu),
            time(Figure::Runqueue),
            time(Figure::Blocked),
            time_if(has_threads, Figure::ThreadsCpu),
            time_if(is_throttled, Figure::Throttled),
            whole(Figure::PageFaults, count),
            whole(Figure::PeakRss, bytes),
            per_cycle
                .map_or_else(String::new, |(instructions, cycles)| format!("{:.2}", instructions / cycles.max(1.0))),
            known(rank.cpus.as_ref(), |cpus| shortened(cpus, 20) + changed),
        ]
    };
    let headings = [
        "rank",
        "running",
        "run queue",
        "blocked",
        "other threads",
        "throttled",
        "faults",
        "peak RSS",
        "IPC",
        "<processors",
    ];
    page.table(lead, &headings, ranks.iter().map(row), limit);
}
