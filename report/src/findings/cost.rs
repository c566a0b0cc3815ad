//! Time that ranks spend in calls of one wasteful kind, and how much of it a fix could give back.

use super::context::Context;
use super::spans::Spans;
use crate::model::Finding;
use crate::rank_set::RankSet;
use rankfold_archive::digest::{CallCost, Rows, TimeSum};
use rankfold_reducer::calls::{CallId, Site};
use std::collections::BTreeMap;

/// Less than this is not worth a reader's attention, whatever share of the run it is.
const MIN_SECONDS: f64 = 0.05;

/// Wall time in which not even the busiest rank computes, and that no finding has claimed yet.
pub(super) struct Slack {
    whole: f64,
    claimed: f64,
}

impl Slack {
    pub fn new(seconds: f64) -> Self {
        Self { whole: seconds.max(0.0), claimed: 0.0 }
    }

    pub fn limit(&self, seconds: f64) -> f64 {
        seconds.min(self.whole - self.claimed)
    }

    pub fn claim(&mut self, seconds: f64) {
        self.claimed += self.limit(seconds).max(0.0);
    }

    pub fn claimed(&self) -> f64 {
        self.claimed
    }
}

pub(super) fn is_worth_saying(seconds: f64, least_share: f64, wall_seconds: f64) -> bool {
    seconds >= MIN_SECONDS.max(least_share * wall_seconds)
}

/// The ranks that bear at least half as much as the worst. Figures are their means.
pub(super) struct CostliestRanks {
    pub ranks: RankSet,
    pub seconds: f64,
    pub operations: f64,
    pub bytes: f64,
    pub call: CallId,
    pub site: Site,
}

impl CostliestRanks {
    pub fn among(costs: &Rows<CallCost>) -> Option<Self> {
        let most = costs.iter().map(|cost| cost.time.0).max()?;
        let heavy = || costs.iter().filter(move |cost| cost.time.0 >= most / 2);
        let mut weights: BTreeMap<(CallId, Site), u128> = BTreeMap::new();
        let (mut time, mut operations, mut bytes) = (TimeSum::default(), 0, 0);
        for cost in heavy() {
            *weights.entry((cost.call, cost.site)).or_default() += u128::from(cost.weight);
            time += cost.time;
            operations += u128::from(cost.operations);
            bytes += u128::from(cost.bytes);
        }
        let ((call, site), _) = weights.into_iter().max_by_key(|(_, weight)| *weight)?;
        let ranks: RankSet = heavy().map(|cost| cost.rank.0).collect();
        let [seconds, operations, bytes] =
            [time.seconds(), operations as f64, bytes as f64].map(|sum| sum / ranks.len() as f64);
        Some(Self { ranks, seconds, operations, bytes, call, site })
    }

    pub fn mean_size(&self) -> u64 {
        (self.bytes / self.operations).round() as u64
    }

    /// ` each`, if there are several.
    pub fn each(&self) -> &'static str {
        if self.ranks.len() == 1 { "" } else { " each" }
    }

    /// A finding without its kind, saving and text, and the words for where and when.
    pub fn outline(&self, context: &mut Context, spans: &Spans) -> (Finding, String) {
        // If their time does not fit into that call's span, other calls have much of it.
        let span = spans.of(self.call).filter(|(start, end)| end - start >= self.seconds);
        let span = span.unwrap_or((0.0, context.duration()));
        let finding = Finding { ranks: self.ranks.clone(), ..context.finding_at(self.site, span) };
        (finding, format!("{}, mostly by {}", context.when(span), context.call_in_function(self.site)))
    }
}
