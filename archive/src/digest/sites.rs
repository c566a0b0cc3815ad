//! One call at one site, summed over ranks.

use super::rows::Rows;
use super::sums::{CallSum, TimeSum};
use crate::totals::{RankTotals, SiteTotals};
use rankfold_reducer::calls::{Activity, CallInfo, Counters};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::waits::SiteSplit;
use serde::{Deserialize, Serialize};

/// A call is prompt if it takes less than this share of the mean.
const PROMPT: f64 = 0.25;
/// Larger collectives may take long for their data's sake.
const MOST_BYTES_A_CALL: u64 = 1 << 16;
/// [`Wait::late`] is whole only where every rank spent this share of its wall time. That keeps it to a few sites.
pub const LEAST_WAIT_SHARE: f64 = 0.035;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteSum {
    pub counters: CallSum,
    /// The computation that this call ended, and the most of it on one rank.
    pub compute_before: TimeSum,
    pub most_compute_before: Nanos,
    /// Over the ranks on which the call is a small collective.
    pub wait: Option<Box<Wait>>,
    /// These three are as in [`SiteSplit`].
    #[serde(default)]
    pub waiting: TimeSum,
    #[serde(default)]
    pub transfer: TimeSum,
    #[serde(default)]
    pub large_transfer: TimeSum,
}

impl SiteSum {
    pub(super) fn add(&mut self, site: &SiteTotals, call: &CallInfo, totals: &RankTotals) {
        let counters = site.counters;
        self.counters.absorb(counters.into());
        self.compute_before += site.compute_before;
        self.most_compute_before = self.most_compute_before.max(site.compute_before);
        let split = totals.waits.as_ref().and_then(|waits| waits.sites.get(&(site.call, site.site)));
        let SiteSplit { waiting, transfer, large_transfer } = split.copied().unwrap_or_default();
        self.waiting += waiting;
        self.transfer += transfer;
        self.large_transfer += large_transfer;
        let is_small = counters.bytes_in.max(counters.bytes_out) < counters.count.saturating_mul(MOST_BYTES_A_CALL);
        if call.activity == Activity::Collective && is_small {
            self.wait.get_or_insert_default().add(site, totals);
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.counters.absorb(other.counters);
        self.compute_before += other.compute_before;
        self.most_compute_before = self.most_compute_before.max(other.most_compute_before);
        self.waiting += other.waiting;
        self.transfer += other.transfer;
        self.large_transfer += other.large_transfer;
        if let Some(wait) = other.wait {
            self.wait.get_or_insert_default().absorb(*wait);
        }
    }
}

/// In a collective, the rank that comes last returns at once and the others wait.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub ranks: u64,
    pub calls: u64,
    pub time: TimeSum,
    pub prompt_calls: u64,
    pub prompt_time: TimeSum,
    /// The ranks that came last at times.
    pub late: Rows<Rank>,
    /// The least that a rank spent here.
    pub least: Option<Nanos>,
}

impl Wait {
    fn add(&mut self, site: &SiteTotals, totals: &RankTotals) {
        let Counters { count, time, .. } = site.counters;
        self.absorb(Self { ranks: 1, calls: count, time: time.into(), least: Some(time), ..Self::default() });
        let limit = PROMPT * time.0 as f64 / count as f64;
        let mut was_late = false;
        for (values, count) in site.durations.buckets().filter(|(values, _)| *values.end() as f64 <= limit) {
            self.prompt_calls = self.prompt_calls.saturating_add(count);
            self.prompt_time +=
                Nanos::from_seconds(count as f64 * (*values.start() as f64 + *values.end() as f64) / 2e9);
            was_late = true;
        }
        if was_late && time.seconds() >= LEAST_WAIT_SHARE * totals.run.time.wall.seconds() {
            self.late.push(&totals.rank);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.calls = self.calls.saturating_add(other.calls);
        self.time += other.time;
        self.prompt_calls = self.prompt_calls.saturating_add(other.prompt_calls);
        self.prompt_time += other.prompt_time;
        self.late.append(other.late);
        self.least = self.least.into_iter().chain(other.least).min();
    }
}
