//! What sets the clusters apart: over the whole run by contrast, and exactly for single windows.

use super::pack::{budget, packed_within, rounded, shown};
use super::parts::{PARTS, ProfileSum};
use super::sorted::Sorted;
use crate::contrast::{CLEAR, Contrast};
use rankfold_reducer::calls::Site;
use rankfold_report::model::{WindowFigures, WindowLoad};
use rankfold_report::rank_set::RankSet;
use rankfold_report::symbols::Symbols;
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Ordering;
use std::collections::BTreeMap;

const RANK_LIST_WIDTH: usize = 36;

pub struct Clusters {
    ranks: u32,
    contrasts: BTreeMap<Contrast, ContrastTotals>,
    /// The least balanced window of each column.
    windows: Vec<WindowClusters>,
}

/// All clusters that had one contrast. Each member counts as its representative.
#[derive(Default)]
struct ContrastTotals {
    rank_seconds: f64,
    profile: ProfileSum,
    /// The typical cluster's profile in the same windows.
    beside: ProfileSum,
    stretch_seconds: BTreeMap<(Site, Site), f64>,
    /// For each rank, how many more windows it had this contrast in than the rank before it.
    steps: Vec<i64>,
}

#[derive(Serialize)]
struct WindowClusters {
    start: f64,
    end: f64,
    /// `None` if no rank computed.
    balance: Option<f64>,
    alerts: Vec<String>,
    /// Contrast, size, members, representative, spread and the representative's rates.
    clusters: Vec<(usize, u64, String, u32, f64, [f64; PARTS + 5])>,
}

impl Clusters {
    pub fn new(ranks: u32) -> Self {
        Self { ranks, contrasts: BTreeMap::new(), windows: Vec::new() }
    }

    pub fn add(&mut self, column: usize, sorted: &Sorted<'_>) {
        let window = sorted.window;
        let seconds = (window.end - window.start).seconds();
        for (ranks, cluster) in &sorted.blocks {
            let totals = self.contrasts.entry(sorted.contrast(*cluster)).or_default();
            totals.rank_seconds += seconds * ranks.len() as f64;
            totals.steps.resize(self.ranks as usize + 1, 0);
            totals.steps[ranks.start as usize] += 1;
            totals.steps[ranks.end as usize] -= 1;
        }
        let typical = sorted.contrasts.iter().position(|contrast| *contrast == Contrast::TYPICAL);
        for ((cluster, contrast), size) in window.clusters.iter().zip(&sorted.contrasts).zip(&sorted.sizes) {
            let totals = self.contrasts.entry(*contrast).or_default();
            totals.profile.add(&cluster.conduct, *size);
            typical.inspect(|typical| totals.beside.add(&window.clusters[*typical].conduct, *size));
            for stretch in cluster.conduct.stretches.iter().filter(|stretch| stretch.to != Site::UNKNOWN) {
                let total = totals.stretch_seconds.entry((stretch.from, stretch.to)).or_default();
                *total += stretch.time.seconds() * *size as f64;
            }
        }

        let balance = WindowLoad::of(window).load_balance.map(rounded);
        if self.windows.get(column).is_none_or(|worst| by_balance(balance, worst.balance).is_lt()) {
            self.windows.truncate(column);
            self.windows.push(WindowClusters::of(sorted, balance));
        }
    }

    pub fn pack(&self, symbols: &mut Symbols) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Part<'a> {
            contrasts: &'a [Value],
            clear_share: f32,
            columns_per_window: usize,
            windows: Vec<&'a WindowClusters>,
        }

        let describe = |contrast: Contrast| {
            json!({
                "name": contrast.name(),
                "trait": contrast.parts().map(|(main, _)| format!("{main:?}")),
                "strength": contrast.parts().map_or(0, |(_, strength)| strength),
                "totals": self.contrasts.get(&contrast).map(|totals| totals.describe(symbols)),
            })
        };
        let contrasts: Vec<_> = Contrast::all().map(describe).collect();
        packed_within(budget::CLUSTERS, self.windows.len(), |most| {
            let columns_per_window = self.windows.len().div_ceil(most).max(1);
            let groups = self.windows.chunks(columns_per_window);
            let windows = groups.filter_map(|group| group.iter().min_by(|a, b| by_balance(a.balance, b.balance)));
            Part { contrasts: &contrasts, clear_share: CLEAR, columns_per_window, windows: windows.collect() }
        })
    }
}

/// A window without computation has no imbalance.
fn by_balance(one: Option<f64>, other: Option<f64>) -> Ordering {
    one.unwrap_or(1.0).total_cmp(&other.unwrap_or(1.0))
}

impl ContrastTotals {
    fn describe(&self, symbols: &mut Symbols) -> Value {
        let windows = self.steps.iter().scan(0, |windows, step| {
            *windows += step;
            Some(*windows)
        });
        let most = windows.clone().max().unwrap_or(0);
        let regulars: RankSet = (0..).zip(windows).filter(|(_, windows)| 2 * windows > most).map(|it| it.0).collect();
        let longest = self.stretch_seconds.iter().max_by(|a, b| a.1.total_cmp(b.1));
        json!({
            "rankSeconds": self.rank_seconds,
            "ranks": regulars.brief(RANK_LIST_WIDTH),
            "rates": self.profile.rates(),
            "typicalRates": self.beside.rates(),
            "stretch": longest.map(|(&(from, to), _)| [from, to].map(|site| shown(&symbols.resolve(site).label))),
        })
    }
}

impl WindowClusters {
    fn of(sorted: &Sorted<'_>, balance: Option<f64>) -> Self {
        let WindowFigures { load, clusters, alerts, .. } = WindowFigures::of(sorted.window, []);
        let clusters = clusters.iter().zip(&sorted.window.clusters).zip(&sorted.contrasts);
        let clusters = clusters.map(|((figures, cluster), contrast)| {
            let mut profile = ProfileSum::default();
            profile.add(&cluster.conduct, 1);
            let members = figures.members.brief(RANK_LIST_WIDTH);
            let spread = (f64::from(figures.spread) * 1000.0).ceil() / 1000.0;
            (contrast.index(), figures.size, members, figures.representative, spread, profile.rates())
        });
        let alerts = alerts.iter().map(|alert| shown(alert)).collect();
        Self { start: load.start_seconds, end: load.end_seconds, balance, alerts, clusters: clusters.collect() }
    }
}
