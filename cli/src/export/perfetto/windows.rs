//! The tracks made from the run's windows: load balance, the kernel's figures, metrics, alerts, and whom each rank stands for.

use super::trace::{Trace, TrackId};
use crate::events::batch_channel::Stopped;
use rankfold_archive::{Run, RunWindow};
use rankfold_reducer::decided::{DecidedWindow, MetricValue};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::usage::{Figure, UsageSum};
use rankfold_report::rank_set::RankSet;
use std::collections::BTreeMap;

pub fn write(run: &Run, processes: &BTreeMap<Rank, TrackId>, trace: &mut Trace<'_>) -> Result<(), Stopped> {
    let (mut counters, mut of_clusters) = (BTreeMap::new(), BTreeMap::new());
    let mut alerts = None;
    let mut slices = ClusterSlices { processes, tracks: BTreeMap::new(), open: BTreeMap::new(), until: Nanos::ZERO };
    for RunWindow { window, decided } in run.windows() {
        for (name, value) in figures(&window) {
            let track = *counters.entry(name.to_owned()).or_insert_with(|| trace.counter_track(None, name));
            trace.count(track, window.start, value);
        }
        for cluster in &window.clusters {
            let Some(process) = processes.get(&cluster.representative) else { continue };
            for (name, value) in kernel_figures(&cluster.usage) {
                let new_track = || trace.counter_track(Some(*process), &format!("cluster's {name}"));
                let track = *of_clusters.entry((cluster.representative, name)).or_insert_with(new_track);
                trace.count(track, window.start, value);
            }
        }
        for alert in &window.alerts {
            let track = *alerts.get_or_insert_with(|| trace.slice_track(None, "alerts"));
            trace.instant(track, window.start, alert);
        }
        if decided {
            slices.add(&window, trace);
        }
        trace.advance()?;
    }
    slices.end_unless(trace, |_, _| false);
    Ok(())
}

fn figures(window: &DecidedWindow) -> impl Iterator<Item = (&str, f64)> {
    let balance = window.load.mean_compute.seconds() / window.load.max_compute.seconds();
    let metrics = window.metrics.iter().filter_map(|(name, value)| match value {
        MetricValue::Job(value) => Some((name.as_str(), (*value)?)),
        MetricValue::Groups(_) => None,
    });
    // A metric's name has no space, so none can be taken for these.
    let built_in = [("load balance", balance), ("cluster count", window.clusters.len() as f64)];
    let kernel = kernel_figures(&window.usage()).map(|(name, value)| (name as &str, value));
    built_in.into_iter().chain(kernel).chain(metrics).filter(|(_, value)| value.is_finite())
}

/// Means over the ranks. A figure that the run lacks is left out.
fn kernel_figures(usage: &UsageSum) -> impl Iterator<Item = (&'static str, f64)> + use<> {
    let mean = usage.mean_usage();
    let figures = [
        ("running share", mean.rate(Figure::Cpu)),
        ("run queue share", mean.rate(Figure::Runqueue)),
        ("blocked share", mean.rate(Figure::Blocked)),
        ("page faults a second", mean.rate(Figure::PageFaults)),
        ("resident bytes", mean.number(Figure::Rss)),
    ];
    figures.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

/// For each representative, one slice for as long as its cluster stays the same.
struct ClusterSlices<'trace> {
    processes: &'trace BTreeMap<Rank, TrackId>,
    tracks: BTreeMap<Rank, TrackId>,
    open: BTreeMap<Rank, RankSet>,
    until: Nanos,
}

impl ClusterSlices<'_> {
    fn add(&mut self, window: &DecidedWindow, trace: &mut Trace<'_>) {
        let members = RankSet::of_clusters(&window.membership, window.clusters.len());
        let current: BTreeMap<_, _> =
            window.clusters.iter().map(|cluster| cluster.representative).zip(members).collect();
        let follows = window.start == self.until;
        self.end_unless(trace, |rank, members| follows && current.get(rank) == Some(members));
        for (rank, members) in current {
            if let Some(process) = self.processes.get(&rank).filter(|_| !self.open.contains_key(&rank)) {
                let track = *self.tracks.entry(rank).or_insert_with(|| trace.slice_track(Some(*process), "stands for"));
                trace.begin(track, window.start, &members.phrase());
                self.open.insert(rank, members);
            }
        }
        self.until = window.end;
    }

    fn end_unless(&mut self, trace: &mut Trace<'_>, goes_on: impl Fn(&Rank, &RankSet) -> bool) {
        self.open.retain(|rank, members| {
            let stays = goes_on(rank, members);
            if !stays {
                trace.end(self.tracks[rank], self.until);
            }
            stays
        });
    }
}
