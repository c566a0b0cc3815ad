//! Decides windows and evaluates metrics in one place, for readers of what never went through the exchange.

use crate::calls::CallInfo;
use crate::cluster::{Bounds, Candidate, ClusterBox, Extents, membership};
use crate::decided::{DecidedWindow, MetricValue, NO_CLUSTER, RankProfile};
use crate::exchange::Config;
use crate::features::{Point, Smoother};
use crate::layout::Layout;
use crate::metrics::evaluation::{Dataflow, GroupValues, Identity};
use crate::metrics::results::{Results, Streaks};
use crate::metrics::{Grouping, MetricSet};
use crate::summary::{Progress, Summary};
use crate::units::{Rank, WindowNumber};
use crate::window::RankWindow;
use std::collections::BTreeMap;

/// What one window's decision passes on to the next. The default is that of a run's start.
#[derive(Debug, Default)]
pub struct History {
    representatives: Vec<Rank>,
    smoothers: BTreeMap<Rank, Smoother>,
    streaks: Streaks,
    /// The window after those that the smoothers and streaks have seen.
    next: WindowNumber,
}

impl History {
    /// For the windows after one that the exchange decided, of which only the representatives are known.
    pub fn after(last: &DecidedWindow) -> Self {
        Self { representatives: representatives(last), ..Self::default() }
    }
}

fn representatives(window: &DecidedWindow) -> Vec<Rank> {
    window.clusters.iter().map(|cluster| cluster.representative).collect()
}

/// Ranks that are missing get [`NO_CLUSTER`] and no part in the figures. Representatives stay while they fit.
///
/// After windows that `history` has not seen, smoothing starts afresh. After those, and after one
/// that lacks a rank, an alert may have fired already, so it waits until its condition has ceased to hold.
pub fn decide(
    config: &Config,
    layout: &Layout,
    window: WindowNumber,
    ranks: &[(Rank, &RankWindow)],
    history: &mut History,
) -> DecidedWindow {
    if std::mem::replace(&mut history.next, window.next()) != window {
        history.smoothers.clear();
        history.streaks.forget(&config.metrics);
    }
    let ranks: Vec<_> = ranks.iter().copied().filter(|(rank, _)| rank.index() < layout.node_of.len()).collect();
    let mut points = Vec::with_capacity(ranks.len());
    let summaries = ranks.iter().map(|&(rank, counters)| {
        let profile = RankProfile::of(counters, &config.calls);
        let mut point = Point::of(&profile, config.interval, 1, window.0 == 0);
        if config.smoothing > 1 {
            point = history.smoothers.entry(rank).or_default().smooth(point, config.smoothing);
        }
        let represented = history.representatives.contains(&rank);
        points.push(point);
        let candidate = Candidate { rank, point, since: represented.then_some(0), conduct: profile };
        Summary::of_rank(config.rule(), candidate, counters, Progress::of_rank(None, 0))
    });
    let summary = summaries.reduce(|mut all, one| {
        all.absorb(one);
        all
    });

    let start = window.start(config.interval);
    let mut decided = DecidedWindow { first: window, intervals: 1, start, ..DecidedWindow::default() };
    let mut identities = identities(layout, &ranks);
    let mut members = vec![NO_CLUSTER; layout.node_of.len()];
    if let Some(mut summary) = summary {
        summary.number_clusters();
        let outlines: Vec<_> = summary.boxes.iter().map(ClusterBox::outline).collect();
        let mut extents = Extents::default();
        for (identity, point) in identities.iter_mut().zip(points) {
            let cluster = membership(&outlines, identity.rank, point);
            members[identity.rank.index()] = cluster;
            extents.add(cluster, Bounds::of(point));
            identity.groups[Grouping::Cluster as usize] = cluster.into();
            identity.first[Grouping::Cluster as usize] = outlines.iter().any(|one| one.representative == identity.rank);
        }
        decided = summary.into_window(&(window..window.next()), config.interval);
        extents.narrow(&mut decided.clusters);
    }
    let results = evaluate(&config.metrics, &config.calls, layout, &identities, &ranks);
    if ranks.len() == members.len() {
        (decided.alerts, decided.conditions_met) = results.alerts(&mut history.streaks);
    } else {
        history.streaks.forget(&config.metrics);
    }
    history.representatives = representatives(&decided);
    let end = window.next().start(config.interval);
    DecidedWindow { end, membership: members, load: results.load(), metrics: results.metrics(true), ..decided }
}

/// Each metric over the whole run as one window. One that depends on clusters has no value.
pub fn whole_run(
    metrics: &MetricSet,
    calls: &[CallInfo],
    layout: &Layout,
    ranks: &[(Rank, &RankWindow)],
) -> Vec<(String, MetricValue)> {
    evaluate(metrics, calls, layout, &identities(layout, ranks), ranks).metrics(false)
}

/// The lowest rank that is present speaks for each node and program.
fn identities(layout: &Layout, ranks: &[(Rank, &RankWindow)]) -> Vec<Identity> {
    let mut identities: Vec<_> = ranks.iter().map(|&(rank, _)| Identity { rank, ..Identity::default() }).collect();
    for (grouping, group_of) in [(Grouping::Node, &layout.node_of), (Grouping::Program, &layout.program_of)] {
        let mut firsts: BTreeMap<u32, Rank> = BTreeMap::new();
        for Identity { rank, groups, .. } in &mut identities {
            groups[grouping as usize] = group_of.get(rank.index()).copied().unwrap_or_default();
            firsts.entry(groups[grouping as usize]).and_modify(|first| *first = (*first).min(*rank)).or_insert(*rank);
        }
        for Identity { rank, groups, first } in &mut identities {
            first[grouping as usize] = firsts[&groups[grouping as usize]] == *rank;
        }
    }
    identities
}

fn evaluate<'a>(
    metrics: &'a MetricSet,
    calls: &[CallInfo],
    layout: &'a Layout,
    identities: &[Identity],
    ranks: &[(Rank, &RankWindow)],
) -> Results<'a> {
    let dataflow = Dataflow::new(metrics.clone(), calls);
    let mut all: Vec<_> =
        identities.iter().zip(ranks).map(|(one, (_, window))| (one, dataflow.start(one, window))).collect();
    let mut groups = GroupValues::default();
    for round in 0..metrics.rounds() {
        all.iter().for_each(|(identity, values)| dataflow.offer(round, identity, values, &mut groups));
        for grouping in Grouping::ALL.into_iter().filter(|grouping| metrics.uses(*grouping)) {
            let mut present: Vec<_> = identities.iter().map(|identity| identity.groups[grouping as usize]).collect();
            present.sort_unstable();
            present.dedup();
            present.into_iter().for_each(|group| dataflow.finish(round, grouping, group, &mut groups));
        }
        all.iter_mut().for_each(|(identity, values)| dataflow.learn(round, identity, values, &groups));
    }
    Results::new(metrics, layout, dataflow.exports(&groups).collect())
}
