//! The ranks' totals summed by call site, and by call.

use crate::model::{Bucket, CallFigures, SiteFigures};
use crate::rank_set::RankSet;
use crate::symbols::Symbols;
use crate::wait_states::SiteSplits;
use rankfold_archive::digest::{CallSum, Digest, SiteSum, TimeSum};
use rankfold_archive::totals::{Histogram, RankTotals};
use rankfold_reducer::calls::{CallId, CallInfo, Role, Site};
use rankfold_reducer::units::Nanos;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

type Key = (CallId, Site);

/// What a digest does not say of a site.
#[derive(Default)]
struct SiteDetail {
    ranks: RankSet,
    /// The most that one rank spent in the call, and that rank.
    most_time: (Nanos, Reverse<u32>),
    nested_time: TimeSum,
    failed_polls: u64,
    durations: Histogram,
    sizes: Histogram,
}

#[derive(Default)]
pub(crate) struct SiteDetails(FxHashMap<Key, SiteDetail>);

impl SiteDetails {
    pub fn add(&mut self, rank: &RankTotals) {
        for site in &rank.sites {
            let sum = self.0.entry((site.call, site.site)).or_default();
            let time = (site.counters.time, Reverse(rank.rank.0));
            sum.most_time = if sum.ranks.is_empty() { time } else { sum.most_time.max(time) };
            sum.ranks.insert(rank.rank.0);
            sum.nested_time += site.nested_time;
            sum.failed_polls = sum.failed_polls.saturating_add(site.failed_polls);
            sum.durations.absorb(&site.durations);
            sum.sizes.absorb(&site.sizes);
        }
    }
}

pub(crate) struct SiteSums<'a> {
    pub digest: &'a Digest,
    pub details: &'a SiteDetails,
    pub calls: &'a [CallInfo],
    /// Whether the digest has waiting and transfer, and a replay's that replace them.
    pub is_split: bool,
    pub replayed: Option<SiteSplits>,
}

impl SiteSums<'_> {
    /// The call that is most often made at a site.
    pub fn at(&self, site: Site) -> Option<(&CallInfo, &SiteSum)> {
        let here = self.digest.sites.iter().filter(|(key, _)| key.1 == site);
        here.max_by_key(|(_, sum)| sum.counters.count).map(|((call, _), sum)| (&self.calls[call.index()], sum))
    }

    /// Each call's figures come from the `windows`' sums instead where those count more calls.
    pub fn by_call(&self, windows: Option<&BTreeMap<CallId, CallSum>>) -> BTreeMap<String, CallFigures> {
        let mut sums: BTreeMap<CallId, CallSum> = BTreeMap::new();
        for ((call, _), sum) in &self.digest.sites {
            sums.entry(*call).or_default().absorb(sum.counters);
        }
        for (call, counters) in windows.into_iter().flatten() {
            let sum = sums.entry(*call).or_default();
            if (counters.count, counters.time) > (sum.count, sum.time) {
                *sum = *counters;
            }
        }
        let mut by_name: BTreeMap<&str, (&CallInfo, CallSum)> = BTreeMap::new();
        for (call, counters) in sums {
            let info = &self.calls[call.index()];
            by_name.entry(&info.name).or_insert((info, CallSum::default())).1.absorb(counters);
        }
        by_name.into_values().map(|(info, counters)| (info.name.clone(), call_figures(info, &counters))).collect()
    }

    fn costliest_first(&self) -> Vec<(&Key, &SiteSum)> {
        let mut sums: Vec<_> = self.digest.sites.iter().collect();
        sums.sort_by_key(|(_, sum)| Reverse(sum.counters.time));
        sums
    }

    pub fn figures(&self, symbols: &mut Symbols) -> Vec<SiteFigures> {
        self.costliest_first().into_iter().map(|(key, sum)| self.figures_of(*key, sum, symbols)).collect()
    }

    /// Only the costliest site of each call in `names`.
    pub fn costliest_of<'a>(&self, names: impl Iterator<Item = &'a str>, symbols: &mut Symbols) -> Vec<SiteFigures> {
        let sums = self.costliest_first();
        let costliest = names.filter_map(|name| sums.iter().find(|(key, _)| self.calls[key.0.index()].name == name));
        costliest.map(|(key, sum)| self.figures_of(**key, sum, symbols)).collect()
    }

    fn figures_of(&self, (call, site): Key, sum: &SiteSum, symbols: &mut Symbols) -> SiteFigures {
        let info = &self.calls[call.index()];
        let split = match &self.replayed {
            Some(sites) => Some(sites.get(&(call, site)).copied().unwrap_or_default().map(Nanos::seconds)),
            None => self.is_split.then(|| [sum.waiting, sum.transfer].map(TimeSum::seconds)),
        };
        let split = split.filter(|_| info.activity.is_mpi());
        let figures = SiteFigures {
            waiting_seconds: split.map(|[waiting, _]| waiting),
            transfer_seconds: split.map(|[_, transfer]| transfer),
            call: info.name.clone(),
            location: symbols.resolve(site).clone(),
            figures: call_figures(info, &sum.counters),
            compute_before_seconds: sum.compute_before.seconds(),
            ..SiteFigures::default()
        };
        let Some(detail) = self.details.0.get(&(call, site)) else { return figures };
        let (most_time, Reverse(max_rank)) = detail.most_time;
        SiteFigures {
            ranks: detail.ranks.clone(),
            max_rank_seconds: most_time.seconds(),
            max_rank,
            nested_seconds: detail.nested_time.seconds(),
            failed_polls: detail.failed_polls,
            durations_ns: Bucket::list(&detail.durations),
            sizes: Bucket::list(&detail.sizes),
            ..figures
        }
    }
}

fn call_figures(info: &CallInfo, counters: &CallSum) -> CallFigures {
    let figures = CallFigures {
        count: counters.count,
        seconds: counters.time.seconds(),
        outside_wall: matches!(info.role, Role::Init | Role::Finalize),
        ..CallFigures::default()
    };
    if info.activity.is_io() {
        CallFigures { bytes_written: counters.bytes_out, bytes_read: counters.bytes_in, ..figures }
    } else {
        CallFigures { bytes_sent: counters.bytes_out, bytes_received: counters.bytes_in, ..figures }
    }
}
