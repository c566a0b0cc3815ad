//! The users' metrics, with the whole run as one window.

use crate::model::{Metrics, metric_json};
use rankfold_archive::Run;
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::offline;
use rankfold_reducer::units::Rank;
use rankfold_reducer::waits::{Split, WaitTotals};
use rankfold_reducer::window::RankWindow;
use serde_json::Value;

pub(super) struct WholeRun<'a> {
    run: &'a Run,
    /// `None` if the job had no metrics. Then no rank's counters are held.
    statements: Option<MetricSet>,
    ranks: Vec<(Rank, RankWindow)>,
}

impl<'a> WholeRun<'a> {
    pub fn new(run: &'a Run) -> Self {
        // Statements that this build cannot parse get no whole-run value; their windows still show theirs.
        let statements = run.metric_texts().fold(MetricSet::default(), |set, text| set.extended(text).unwrap_or(set));
        Self { run, statements: Some(statements).filter(|set| set.names().next().is_some()), ranks: Vec::new() }
    }

    pub fn add(&mut self, totals: &RankTotals) {
        if self.statements.is_some() {
            let sums = totals.waits.as_ref().map(WaitTotals::sums);
            let split = sums.map(|(waiting, transfer)| Split::of_rank(waiting, transfer, totals.run.time.mpi()));
            self.ranks.push((totals.rank, RankWindow { stretches: Vec::new(), split, ..totals.run.clone() }));
        }
    }

    pub fn finish(self) -> Metrics {
        let Some(statements) = &self.statements else { return Metrics::new() };
        if self.ranks.is_empty() {
            return statements.names().map(|name| (name.to_owned(), Value::Null)).collect();
        }
        let ranks: Vec<_> = self.ranks.iter().map(|(rank, window)| (*rank, window)).collect();
        let values = offline::whole_run(statements, &self.run.manifest().calls, self.run.layout(), &ranks);
        values.into_iter().map(|(name, value)| (name, metric_json(&value))).collect()
    }
}
