//! Whether slow ranks fill whole nodes, or sit beside quick ones.

use crate::model::Report;
use crate::rank_set::RankSet;

/// A node is slow if this share of its ranks are, and no less of the slow ranks are on such nodes.
const NEARLY_ALL: f64 = 0.9;

pub(super) struct Placement {
    pub slow_nodes: Vec<String>,
    /// The share of the imbalance that evening out each node by itself would leave.
    pub between_nodes_share: f64,
}

/// `None` for a job on one node.
pub(super) fn placement(slow: &RankSet, report: &Report) -> Option<Placement> {
    let nodes = &report.job.nodes;
    let overall = slow.len() as f64 / f64::from(report.ranks);
    if nodes.len() < 2 || overall >= 1.0 {
        return None;
    }
    let mut counts = vec![(0.0, 0.0); nodes.len()];
    for rank in &report.per_rank {
        let (slow_ranks, ranks) = &mut counts[rank.node? as usize];
        *slow_ranks += f64::from(slow.contains(rank.rank));
        *ranks += 1.0;
    }
    let worst = counts.iter().map(|(slow_ranks, ranks)| slow_ranks / ranks).fold(0.0, f64::max);
    let filled = nodes.iter().zip(&counts).filter(|(_, (slow_ranks, ranks))| slow_ranks / ranks >= NEARLY_ALL);
    let on_filled: f64 = filled.clone().map(|(_, (slow_ranks, _))| slow_ranks).sum();
    let are_whole_nodes = on_filled >= NEARLY_ALL * slow.len() as f64;
    Some(Placement {
        slow_nodes: filled.filter(|_| are_whole_nodes).map(|(name, _)| name.clone()).collect(),
        between_nodes_share: ((worst - overall) / (1.0 - overall)).max(0.0),
    })
}
