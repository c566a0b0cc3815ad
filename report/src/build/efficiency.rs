//! The POP efficiencies, the windowed load balance, and the balance of nodes.

use super::ranks::RankSums;
use crate::model::{Efficiency, NodeBalance, WindowLoad};
use crate::ratio;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::usage::{Figure, Usage};

/// Without every rank's totals, the windows are the more complete source.
pub(super) fn of(ranks: &RankSums, timeline: &[WindowLoad], mean_rank: &Usage) -> Efficiency {
    let sum = |figure: fn(&WindowLoad) -> f64| timeline.iter().map(figure).sum::<f64>();
    let (windowed_mean, windowed_max) =
        (sum(|window| window.mean_compute_seconds), sum(|window| window.max_compute_seconds));
    let (mean, max, wall) = if ranks.missing.is_empty() {
        let (mean, max) = mean_and_max(computes(ranks).map(|(_, compute)| compute));
        (mean, max, ranks.wall.seconds())
    } else {
        (windowed_mean, windowed_max, sum(|window| window.wall_seconds))
    };
    let thread_work = mean_rank.number(Figure::ThreadWork).zip(mean_rank.number(Figure::ThreadTime));
    Efficiency {
        load_balance: ratio(mean, max),
        load_balance_windowed: ratio(windowed_mean, windowed_max),
        communication: ratio(max, wall),
        parallel: ratio(mean, wall),
        threads: thread_work.and_then(|(work, time)| ratio(work.min(time), time)),
        ..Efficiency::default()
    }
}

pub(super) fn of_nodes(ranks: &RankSums, layout: &Layout) -> Option<NodeBalance> {
    if layout.nodes.len() < 2 || !ranks.missing.is_empty() {
        return None;
    }
    let mut sums = vec![(0.0, 0.0); layout.nodes.len()];
    for (rank, compute) in computes(ranks) {
        let (sum, count) = &mut sums[layout.node_of[rank] as usize];
        *sum += compute;
        *count += 1.0;
    }
    let means = layout.nodes.iter().zip(sums).filter_map(|(name, (sum, count))| Some((name, ratio(sum, count)?)));
    let (name, busiest) = means.max_by(|left, right| left.1.total_cmp(&right.1))?;
    let (mean, max) = mean_and_max(computes(ranks).map(|(_, compute)| compute));
    Some(NodeBalance {
        between_nodes: ratio(mean, busiest)?,
        within_nodes: ratio(busiest, max)?,
        busiest_node: name.clone(),
    })
}

/// A rank whose recording stopped would look idle, so it is left out.
fn computes(ranks: &RankSums) -> impl Iterator<Item = (usize, f64)> {
    let recorded = ranks.computes.iter().enumerate().filter(|(rank, _)| !ranks.stopped.contains(*rank as u32));
    recorded.filter_map(|(rank, compute)| Some((rank, (*compute)?.seconds())))
}

fn mean_and_max(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let (sum, max, count) =
        values.fold((0.0, 0.0f64, 0.0f64), |(sum, max, count), value| (sum + value, max.max(value), count + 1.0));
    (sum / count.max(1.0), max)
}
