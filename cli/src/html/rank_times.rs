//! Each rank's time by part. The ranks' bars and the groups' table both come from it, so a colour means the same in both.

use super::pack::rounded;
use super::parts::{COMPUTATION, PARTS, seconds_by_part};
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::window::TimeSplit;
use rankfold_report::model::{Group, RankFigures};
use serde_json::{Value, json};
use std::array;

/// By rank, for those that left totals.
pub struct RankTimes(Vec<Option<TimeSplit>>);

impl RankTimes {
    pub fn new(ranks: u32) -> Self {
        Self(vec![None; ranks as usize])
    }

    pub fn add(&mut self, totals: &RankTotals) {
        self.0[totals.rank.index()] = Some(totals.run.time);
    }

    /// The mean wall time of some ranks, and its parts.
    fn mean(&self, ranks: impl Iterator<Item = u32>) -> (f64, [f64; PARTS]) {
        let (mut known, mut wall, mut parts) = (0.0, 0.0, [0.0; PARTS]);
        for time in ranks.filter_map(|rank| self.0[rank as usize].as_ref()) {
            let seconds = seconds_by_part(time);
            (known, wall) = (known + 1.0, wall + time.wall.seconds());
            parts = array::from_fn(|part| parts[part] + seconds[part]);
        }
        (wall / known, parts.map(|seconds| seconds / known))
    }

    /// The mean times of some neighbouring ranks, and the extremes of their computation.
    pub fn bar(&self, ranks: &[RankFigures], nodes: &[String]) -> Option<Value> {
        let compute = |rank: &RankFigures| Some(seconds_by_part(self.0[rank.rank as usize].as_ref()?)[COMPUTATION]);
        let known: Vec<_> = ranks.iter().filter_map(|rank| Some((compute(rank)?, rank))).collect();
        let (most, busiest) = known.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let (wall, parts) = self.mean(ranks.iter().map(|rank| rank.rank));
        Some(json!({
            "wall": rounded(wall),
            "parts": parts.map(rounded),
            "least": rounded(known.iter().map(|(compute, _)| *compute).fold(f64::INFINITY, f64::min)),
            "most": rounded(*most),
            "busiest": busiest.rank,
            "node": busiest.node.and_then(|node| nodes.get(node as usize)),
        }))
    }

    pub fn group_row(&self, group: &Group) -> Value {
        let (wall, parts) = self.mean(group.ranks.iter());
        // A group also has the ranks whose totals were lost after the job, and the others may differ from those.
        let is_known = wall > 0.0 && group.ranks.iter().all(|rank| self.0[rank as usize].is_some());
        let mut row = json!(group);
        row["shares"] = json!(is_known.then(|| parts.map(|seconds| rounded(seconds / wall))));
        row
    }
}
