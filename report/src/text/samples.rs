//! What the stack samples say, as text.

use super::page::Page;
use super::words::{count, counted, percent, seconds, shortened};
use crate::model::{PathStep, Report};
use rankfold_archive::totals::SampleSource;

const NAME_WIDTH: usize = 48;
/// A path's row shows this many of its innermost callers.
const CALLERS: usize = 4;

pub fn with_line(step: &PathStep) -> String {
    let line = step.site.as_ref().filter(|site| !site.contains("+0x")).map(|site| format!(" at {site}"));
    shortened(&step.function, NAME_WIDTH) + &line.unwrap_or_default()
}

pub(super) fn functions(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let functions = report.functions.as_deref().unwrap_or_default();
    let whole: f64 = functions.iter().map(|function| function.self_seconds).sum();
    let rows: Vec<_> = report
        .running_functions()
        .map(|function| {
            vec![
                percent(function.self_seconds / whole),
                seconds(function.self_seconds),
                seconds(function.total_seconds),
                count(function.self_samples),
                format!("{} on {}", seconds(function.max_rank_seconds), function.max_rank),
                with_line(&PathStep { function: function.function.clone(), site: function.site.clone() }),
            ]
        })
        .collect();
    page.table(
        lead,
        &["share", "self", "total", "samples", "most on a rank", "<function and hottest line"],
        rows.into_iter(),
        limit,
    );
}

pub(super) fn call_paths(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let paths = report.call_paths.iter().flatten().filter(|path| path.samples > 0);
    let rows: Vec<_> = paths
        .map(|path| {
            let mut callers: Vec<_> =
                path.path.iter().rev().take(CALLERS).map(|step| shortened(&step.function, 32)).collect();
            // Where a wrapper makes the call, the line that tells two paths apart is its caller's.
            let lines = path.path.iter().rev().take(2).map(with_line);
            callers.iter_mut().zip(lines).for_each(|(caller, line)| *caller = line);
            callers.extend((path.path.len() > CALLERS).then(|| "...".to_owned()));
            vec![
                path.call.clone(),
                percent(report.share_of_job(path.seconds)),
                count(path.samples),
                callers.join(" < "),
            ]
        })
        .collect();
    page.table(lead, &["<call", "share", "samples", "<callers, innermost first"], rows.into_iter(), limit);
}

/// One frame to a line. Only a frame that its ranks do not all share begins a branch, and names them.
pub fn stack_lines(report: &Report) -> Vec<String> {
    let nodes = &report.stacks;
    // For the frames above the present one: their positions, and the indents of their text.
    let (mut above, mut lines) = (Vec::<(usize, usize)>::new(), Vec::new());
    for (position, node) in nodes.iter().enumerate() {
        above.truncate(node.depth);
        let mut later = nodes[position + 1..].iter().take_while(|later| later.depth >= node.depth);
        let goes_on =
            above.last().is_some_and(|(parent, _)| *parent + 1 == position && nodes[*parent].ranks == node.ranks)
                && later.all(|later| later.depth > node.depth);
        let indent = above.last().map_or(0, |(_, indent)| *indent) + if goes_on { 0 } else { 2 };
        if !goes_on {
            lines.push(format!("{:1$}{2}:", "", indent - 2, node.ranks.phrase()));
        }
        lines.push(format!("{:indent$}{}", "", with_line(&node.step)));
        above.push((position, indent));
    }
    lines
}

/// `None` for a run without samples.
pub fn sampling(report: &Report) -> Option<String> {
    let sampling = report.sampling.as_ref()?;
    let sources: Vec<_> =
        sampling.sources.keys().map(|source| if *source == SampleSource::Perf { "perf" } else { "timers" }).collect();
    let ranks: u32 = sampling.sources.values().sum();
    let of_ranks = if ranks < report.ranks { format!(" of {}", counted(ranks.into(), "rank")) } else { String::new() };
    let covered = sampling.covered_share.map(|share| format!(", covering {} of the processor time", percent(share)));
    Some(format!(
        "{}{of_ranks} by {}{}; {} of the stacks are cut",
        counted(sampling.samples, "sample"),
        sources.join(" and "),
        covered.unwrap_or_default(),
        percent(sampling.cut_share)
    ))
}

/// What limits the functions and paths, one sentence each.
pub fn sampling_caveats(report: &Report) -> Vec<String> {
    const ENOUGH_SAMPLES: u64 = 50;
    let mut caveats = Vec::new();
    let Some(sampling) = report.sampling.as_ref().filter(|sampling| sampling.samples >= ENOUGH_SAMPLES) else {
        return caveats;
    };
    if !report.unfinished.is_empty() {
        caveats.push(
            "The calls that have not returned are in neither the functions' totals nor the call paths.".to_owned(),
        );
    }
    if sampling.too_deep_share >= 0.1 {
        caveats.push(format!(
            "{} of the stacks are deeper than perf can copy, so they lack their outer callers. --sample-source timer walks them whole.",
            percent(sampling.too_deep_share)
        ));
    }
    if let Some(share) = sampling.covered_share.filter(|share| *share < 0.7) {
        let (kernel, remedy) = match sampling.sources.contains_key(&SampleSource::Perf) {
            true => ("in the kernel, ", " --sample-source timer sees time in the kernel."),
            false => ("in threads that block signals, ", ""),
        };
        caveats.push(format!(
            "The samples miss {} of the processor time, which was {kernel}in MPI's own threads or in threads that lived for under 0.1 s.{remedy}",
            percent(1.0 - share)
        ));
    }
    caveats
}
