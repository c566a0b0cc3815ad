//! The representatives of each finding's ranks, whose events the timeline shows if those ranks kept none.

use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::units::Rank;
use rankfold_report::model::Finding;
use rankfold_report::rank_set::RankSet;
use std::collections::BTreeSet;

/// Every window is searched for each of these, so there must not be many.
const MOST_FINDINGS: usize = 50;
const MOST_RANKS: usize = 256;

pub struct StandIns<'report>(Vec<Search<'report>>);

struct Search<'report> {
    finding: &'report Finding,
    /// Evenly chosen among the finding's.
    ranks: Vec<u32>,
    found: BTreeSet<u32>,
}

impl<'report> StandIns<'report> {
    pub fn new(findings: &'report [Finding]) -> Self {
        let search = |finding: &'report Finding| {
            let step = (finding.ranks.len() as usize).div_ceil(MOST_RANKS).max(1);
            Search { finding, ranks: finding.ranks.iter().step_by(step).collect(), found: BTreeSet::new() }
        };
        Self(findings.iter().take(MOST_FINDINGS).map(search).collect())
    }

    pub fn add(&mut self, window: &DecidedWindow) {
        for Search { finding, ranks, found } in &mut self.0 {
            if window.end.seconds() > finding.start_seconds && window.start.seconds() < finding.end_seconds {
                found.extend(ranks.iter().filter_map(|rank| window.representative_of(Rank(*rank))).map(|rank| rank.0));
            }
        }
    }

    /// Of the finding at that position.
    pub fn of(&self, finding: usize) -> RankSet {
        self.0.get(finding).into_iter().flat_map(|search| search.found.iter().copied()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rankfold_reducer::decided::Cluster;
    use rankfold_reducer::units::Nanos;

    #[test]
    fn only_the_clusters_of_a_findings_ranks_during_the_finding_count() {
        let finding =
            Finding { ranks: [1, 2].into_iter().collect(), start_seconds: 1.0, end_seconds: 3.0, ..Finding::default() };
        let findings = [finding];
        let mut stand_ins = StandIns::new(&findings);
        for (second, representatives) in (0..).zip([[0, 1], [0, 3], [5, 4], [5, 2]]) {
            stand_ins.add(&DecidedWindow {
                start: Nanos::from_millis(1000 * second),
                end: Nanos::from_millis(1000 * (second + 1)),
                clusters: representatives
                    .map(|rank| Cluster { representative: Rank(rank), ..Cluster::default() })
                    .into(),
                membership: vec![0, 1, 1, 1, 1, 0],
                ..DecidedWindow::default()
            });
        }
        assert_eq!(stand_ins.of(0).to_string(), "3-4");
    }
}
