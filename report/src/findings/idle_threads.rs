//! Finds ranks whose threads wait for each other, and the code that keeps them waiting.

use super::context::Context;
use super::hot_functions::{Difference, Seconds};
use super::processors::rows_by_node;
use crate::model::{Finding, FindingKind};
use crate::rank_set::RankSet;
use crate::ratio;
use crate::text::percent;
use rankfold_archive::call_tree::{Frame, Library};
use rankfold_archive::digest::ThreadRow;
use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::usage::{Figure, UsageSum};
use std::collections::BTreeMap;

/// A rank's threads are idle if less than this share of their time is work.
const BUSY: f64 = 0.8;
/// The loss must reach both, as a share of the run and in seconds.
const LEAST_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 0.15;
/// A rank has use for a second thread if it has this many processors to itself.
const SECOND_PROCESSOR: f64 = 1.5;

/// What the windows say of idle threads.
#[derive(Clone, Default)]
pub(super) struct IdleTime {
    /// By how much the job would be shorter if each rank's work were spread evenly over its threads.
    loss: f64,
    span: Option<(f64, f64)>,
}

/// A rank's computation if its threads were all busy. Noise may make that the longer one, so that it cancels out.
fn if_all_busy(usage: &UsageSum) -> f64 {
    let share = usage.sums.number(Figure::ThreadWork).zip(usage.sums.number(Figure::ThreadTime));
    usage.mean_compute() * share.and_then(|(work, time)| ratio(work, time)).unwrap_or(1.0)
}

impl IdleTime {
    pub fn add(&mut self, window: &DecidedWindow) {
        let usages = || window.clusters.iter().map(|cluster| &cluster.usage);
        let most = |time: fn(&UsageSum) -> f64| usages().map(time).fold(0.0, f64::max);
        let in_sum: f64 =
            usages().map(|usage| f64::from(usage.ranks) * (usage.mean_compute() - if_all_busy(usage))).sum();
        // An imbalance has the part by which the busiest rank is above the mean.
        let loss = (most(UsageSum::mean_compute) - most(if_all_busy)).min(in_sum / window.membership.len() as f64);
        self.loss += loss;
        if loss >= LEAST_SHARE * window.load.max_wall.seconds() {
            self.span = Some((self.span.map_or(window.start.seconds(), |(start, _)| start), window.end.seconds()));
        }
    }
}

pub(super) fn finding(context: &mut Context, idle: &IdleTime) -> Option<Finding> {
    let is_idle = |row: &ThreadRow| row.work.seconds() < BUSY * row.time.seconds();
    let rows: Vec<_> = context.digest.samples.threads.iter().filter(is_idle).collect();
    let span = idle
        .span
        .filter(|_| !rows.is_empty() && idle.loss >= LEAST_SECONDS.max(LEAST_SHARE * context.report.wall_seconds))?;
    let ranks = RankSet::from_iter(rows.iter().map(|row| row.rank.0));
    let [compute, time, work] =
        [0, 1, 2].map(|column| rows.iter().map(|row| [row.compute, row.time, row.work][column].seconds()).sum::<f64>());
    let (threads, processors) = (time / compute, processors_of_a_rank(&ranks, context).unwrap_or(f64::INFINITY));
    // A library's pool that is hardly used, on a node that the ranks fill, is how such a job should run.
    if processors < SECOND_PROCESSOR && work < 1.05 * compute {
        return None;
    }
    let usable = ((compute - work / threads.min(processors)) / (compute - work / threads)).max(0.0);
    let saving = idle.loss * usable;

    let (difference, outside_regions) = main_against_others(context, rows.len() as f64, threads - 1.0);
    let lead = difference.all.excess().max((time - work) / (threads - 1.0) / rows.len() as f64);
    let hot_functions = difference.hot_functions(lead);
    let whose = if ranks.len() == 1 { "its" } else { "their" };
    let mut sentences = vec![format!(
        "{} {:.0} threads, but they are idle for {} of {whose} computation, {}.",
        context.who(&ranks, "run"),
        (threads - 0.1).ceil().max(2.0),
        percent(1.0 - work / time),
        context.when(span)
    )];
    let is_serial = outside_regions.is_some_and(|share| share * (threads - 1.0) >= 0.5 * (time - work) / compute);
    sentences.push(match outside_regions {
        Some(share) if is_serial => {
            format!("The main thread does {} of its work in serial code, outside parallel regions.", percent(share))
        }
        Some(_) => "They wait for each other inside parallel regions.".to_owned(),
        None => "They wait for each other.".to_owned(),
    });
    sentences.extend(difference.sentences(&hot_functions, lead, "the main thread's extra work"));
    sentences.push(match processors {
        ..SECOND_PROCESSOR => {
            "A rank has no second processor to itself, so busier threads would save nothing here.".to_owned()
        }
        _ => context.saving("Keeping them busy", saving),
    });
    let advice = match (processors < SECOND_PROCESSOR, is_serial) {
        (true, _) => "Run one thread in each rank, or give each rank a core for each thread.",
        (_, true) => "Make that code parallel, or run more ranks with fewer threads each.",
        _ => {
            "Divide the work more evenly among the threads, look for locks and `single` sections, or run more ranks with fewer threads each."
        }
    };
    let hottest = hot_functions.first();
    Some(Finding {
        kind: FindingKind::IdleThreads,
        ranks,
        start_seconds: span.0,
        end_seconds: span.1,
        recoverable_seconds: if processors < SECOND_PROCESSOR { 0.0 } else { saving },
        text: sentences.join(" "),
        advice: Some(advice.to_owned()),
        site: hottest.and_then(|hottest| hottest.site.clone()),
        function: hottest.map(|hottest| hottest.function.clone()),
        flame: difference.flame(),
        hot_functions: Some(hot_functions),
        ..Finding::default()
    })
}

/// In the mean: a rank's processors, shared among the ranks of its node that are bound to the same ones.
fn processors_of_a_rank(ranks: &RankSet, context: &Context) -> Option<f64> {
    let (mut processors, mut count) = (0.0, 0.0);
    for mut rows in rows_by_node(context, |row| ranks.contains(row.rank.0)).into_values() {
        rows.sort_by_key(|row| (row.rank, row.since - row.until));
        rows.dedup_by_key(|row| row.rank);
        let mut sharing = BTreeMap::<u64, f64>::new();
        rows.iter().for_each(|row| *sharing.entry(row.cpus).or_default() += 1.0);
        for row in rows.iter().filter(|row| ranks.contains(row.rank.0)) {
            processors += f64::from(context.digest.placements.sets[&row.cpus].count()) / sharing[&row.cpus];
            count += 1.0;
        }
    }
    ratio(processors, count)
}

/// The main thread against the mean of the `others` of each of so many `ranks`. If the job uses OpenMP, also the
/// share of the main thread's work that is outside parallel regions.
fn main_against_others(context: &mut Context, ranks: f64, others: f64) -> (Difference, Option<f64>) {
    let (tree, symbols) = (context.paths.tree, &mut *context.symbols);
    // The paths are those of all ranks, whose main threads may be busy where the others' are idle.
    let main_threads = f64::from(context.digest.samples.ranks()).max(ranks);
    let (mut stacks, mut all, mut inside, mut outside, mut uses_openmp) =
        (Vec::new(), Seconds::default(), 0.0, 0.0, false);
    for (node, weight) in tree.sampled() {
        let path = tree.path(node);
        let is_in_region = path
            .iter()
            .any(|frame| matches!(frame, Frame::Caller(site) if symbols.library(*site) == Some(Library::OpenMp)));
        uses_openmp |= is_in_region || path.last() == Some(&Frame::Idle);
        if matches!(path.last(), Some(Frame::Function(_) | Frame::Instruction(_))) {
            let on_others = weight.other_threads_micros as f64 / 1e6;
            let mut seconds = Seconds::of_side(0, weight.seconds() - on_others, main_threads);
            if !matches!(path[0], Frame::Cut | Frame::Shortened) {
                *(if is_in_region { &mut inside } else { &mut outside }) += seconds.means[0];
            }
            seconds.absorb(&Seconds::of_side(1, on_others, ranks * others));
            all.absorb(&seconds);
            stacks.push((symbols.stack(symbols.without_start(&path), context.sites.calls), seconds));
        }
    }
    let room = all.means.map(|seconds| seconds.max(context.report.wall_seconds));
    (
        Difference { stacks, all, room, period: context.paths.period },
        ratio(outside, inside + outside).filter(|_| uses_openmp),
    )
}
