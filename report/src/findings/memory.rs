//! Says which ranks' memory grows steadily, and when it would reach its limit.

use super::context::Context;
use crate::model::{Finding, FindingKind, MemoryGrowth};
use crate::rank_set::RankSet;
use crate::text::{bytes, rough_duration};
use rankfold_reducer::decided::Growing;
use rankfold_reducer::units::Rank;
use rankfold_reducer::usage::Growth;
use std::collections::BTreeMap;

/// `latest` is from the last window that had all ranks. It speaks for those that were killed.
pub(super) fn finding(context: &Context, latest: &Growing) -> Option<Finding> {
    let unheard = &context.report.ending.ranks_without_totals;
    let killed = latest.fastest.iter().filter(|(rank, _)| unheard.contains(rank.0)).copied();
    let all = || context.digest.placements.growths.iter().chain(killed.clone());
    let (fastest_rank, fastest) =
        all().max_by_key(|(rank, growth)| (growth.trend.bytes_a_second, std::cmp::Reverse(*rank)))?;
    let ranks = RankSet::from_iter(all().map(|(rank, _)| rank.0));
    let since = all().map(|(_, growth)| growth.trend.since).min()?.seconds();
    let span = (since, all().map(|(_, growth)| growth.trend.until).max()?.seconds().min(context.duration()));

    let (rate, size) = (bytes(fastest.trend.bytes_a_second), bytes(fastest.rss));
    let mut sentences = vec![format!("The memory of {} grows steadily {}", ranks.phrase(), context.when(span))];
    sentences[0] += &match ranks.len() {
        1 => format!(", by {rate} a second, and has reached {size}."),
        _ => format!(". Rank {fastest_rank} grows fastest, by {rate} a second, and has reached {size}."),
    };
    let unnamed = (u64::from(latest.ranks)).saturating_sub(ranks.len()).min(unheard.len());
    sentences.extend((unnamed > 0).then(|| format!("So does that of {unnamed} more, which left no totals.")));
    let full = first_full(context, all());
    sentences.extend(full.map(|Full { node, growth, seconds, rate }| {
        let limit = bytes(growth.limit);
        let what =
            if growth.cgroup == 0 { format!("the node's {limit}") } else { format!("a cgroup's limit of {limit}") };
        let nodes = &context.layout.nodes;
        let place = if nodes.len() > 1 { format!(" on {}", nodes[node as usize]) } else { String::new() };
        let (left, moment) = (rough_duration(seconds), rough_duration(growth.trend.until.seconds() + seconds));
        let sooner = if unnamed > 0 { ", or sooner" } else { "" };
        let who = match rate == fastest.trend.bytes_a_second {
            true => "At that rate it".to_owned(),
            false => format!("At {} a second in all, they", bytes(rate)),
        };
        let moment = if moment == left { String::new() } else { format!(", {moment} into the run") };
        format!("{who} would fill {what}{place} in another {left}{moment}{sooner}.")
    }));
    Some(Finding {
        kind: FindingKind::MemoryGrowth,
        ranks,
        start_seconds: span.0,
        end_seconds: span.1,
        text: sentences.join(" "),
        advice: Some(
            "Look for memory that each step takes and does not free, MPI requests, communicators and datatypes included."
                .to_owned(),
        ),
        growth: Some(MemoryGrowth {
            bytes_per_second: fastest.trend.bytes_a_second,
            limit_bytes: full.map(|full| full.growth.limit),
            seconds_to_limit: full.map(|full| full.seconds),
        }),
        ..Finding::default()
    })
}

#[derive(Clone, Copy)]
struct Full {
    node: u32,
    growth: Growth,
    /// From the last reading.
    seconds: f64,
    /// Bytes a second, of all ranks under that limit.
    rate: u64,
}

/// Ranks under one limit fill it together.
fn first_full(context: &Context, all: impl Iterator<Item = (Rank, Growth)>) -> Option<Full> {
    let mut limits: BTreeMap<(u32, u64), (Growth, f64)> = BTreeMap::new();
    for (rank, growth) in all.filter(|(_, growth)| growth.limit > 0) {
        let Some(node) = context.layout.node_of.get(rank.index()) else { continue };
        let (tightest, rate) = limits.entry((*node, growth.cgroup)).or_insert((growth, 0.0));
        *tightest = std::cmp::min_by_key(*tightest, growth, |growth| growth.room);
        *rate += growth.trend.bytes_a_second as f64;
    }
    let full = |((node, _), (growth, rate)): (_, (Growth, f64))| Full {
        node,
        growth,
        seconds: growth.room as f64 / rate.max(1.0),
        rate: rate as u64,
    };
    limits.into_iter().map(full).min_by(|left, right| left.seconds.total_cmp(&right.seconds))
}
