//! One rank's share of evaluating the graph for one window.

use super::graph::{Counter, Graph, Grouping, Id, MpiPart, Operator, Probe, Variable, finite, is_true};
use super::partial::Partial;
use super::set::{MetricSet, matcher};
use crate::calls::{CallInfo, Counters};
use crate::units::Rank;
use crate::waits::Split;
use crate::window::RankWindow;
use std::collections::BTreeMap;

/// Metrics whose call patterns have been matched against one run's calls.
#[derive(Debug)]
pub(crate) struct Dataflow {
    pub metrics: MetricSet,
    /// For each operator that has a pattern, whether each call counts in it.
    matches: Vec<Vec<bool>>,
}

/// A rank's group under each grouping, and whether it speaks for that group.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Identity {
    pub rank: Rank,
    pub groups: [u32; 4],
    pub first: [bool; 4],
}

/// The values that one rank computes for itself.
#[derive(Debug, Default)]
pub(crate) struct RankValues(Vec<f64>);

/// What a rank holds for the ranks below it.
#[derive(Debug, Default)]
pub(crate) struct GroupValues {
    /// States on their way up, by operator and group.
    pub partials: BTreeMap<(Id, u32), Partial>,
    /// Values on their way down, by operator and group.
    pub received: BTreeMap<(Id, u32), f64>,
    /// Every value of the groups that finish on this rank.
    pub finished: BTreeMap<(Grouping, u32), Vec<f64>>,
}

/// Computes an arithmetic or logical operator from its inputs; any other keeps its value.
pub(super) fn compute(graph: &Graph, id: Id, values: &mut [f64]) {
    match graph.vertices[id].operator {
        Operator::Unary(unary, input) => values[id] = unary.apply(values[input]),
        Operator::Binary(binary, left, right) => values[id] = binary.apply(values[left], values[right]),
        _ => {}
    }
}

impl Dataflow {
    pub fn new(metrics: MetricSet, calls: &[CallInfo]) -> Self {
        let counted = |operator: &Operator| {
            let Operator::Calls(counter, pattern) = operator else { return Vec::new() };
            let matches = matcher(pattern);
            let applies = |call: &CallInfo| match counter {
                Counter::Time | Counter::Count => true,
                Counter::Sent | Counter::Received => !call.activity.is_io(),
                Counter::Read | Counter::Written => call.activity.is_io(),
            };
            calls.iter().map(|call| applies(call) && matches(call)).collect()
        };
        Self { matches: metrics.graph().vertices.iter().map(|vertex| counted(&vertex.operator)).collect(), metrics }
    }

    /// Computes all that a rank can before it has heard from any other.
    pub fn start(&self, identity: &Identity, window: &RankWindow) -> RankValues {
        let (graph, placement) = (self.metrics.graph(), self.metrics.placement());
        let mut values = placement.initial.clone();
        for &id in &placement.on_ranks[0] {
            values[id] = match &graph.vertices[id].operator {
                Operator::Variable(Variable::Wall) => window.time.wall.seconds(),
                Operator::Variable(Variable::Compute) => window.time.compute().seconds(),
                Operator::Variable(Variable::Mpi) => window.time.mpi().seconds(),
                Operator::Variable(Variable::Io) => window.time.io().seconds(),
                Operator::Variable(Variable::Rank) => identity.rank.0.into(),
                Operator::Usage(figure) => window.usage.number(*figure).unwrap_or(f64::NAN),
                Operator::Calls(counter, _) => sum_over_calls(*counter, &self.matches[id], window),
                Operator::Probe(Probe::Region, name) => window.regions.get(name).map_or(0.0, |time| time.seconds()),
                Operator::Probe(Probe::Value, name) => window.values.get(name).map_or(0.0, |value| finite(*value)),
                _ => continue,
            };
        }
        let mut values = RankValues(values);
        self.learn_split(window.split, &mut values);
        self.advance(0, identity, &mut values);
        values
    }

    /// Before the first round ends.
    pub fn learn_split(&self, split: Option<Split>, RankValues(values): &mut RankValues) {
        for &id in &self.metrics.placement().on_ranks[1] {
            match (&self.metrics.graph().vertices[id].operator, split) {
                (Operator::MpiPart(MpiPart::Waiting), Some(split)) => values[id] = split.waiting,
                (Operator::MpiPart(MpiPart::Transfer), Some(split)) => values[id] = split.transfer,
                _ => {}
            }
        }
    }

    fn advance(&self, rounds_ended: usize, identity: &Identity, RankValues(values): &mut RankValues) {
        let graph = self.metrics.graph();
        for &id in &self.metrics.placement().on_ranks[rounds_ended] {
            match graph.vertices[id].operator {
                Operator::FirstOf(grouping) => values[id] = identity.first[grouping as usize].into(),
                _ => compute(graph, id, values),
            }
        }
    }

    /// Adds a rank's values to the states that go up in `round`.
    pub fn offer(&self, round: usize, identity: &Identity, values: &RankValues, groups: &mut GroupValues) {
        for ascent in &self.metrics.placement().ascents[round] {
            let partial = Partial::of(ascent.kind, values.0[ascent.input], identity.rank);
            let key = (ascent.id, identity.groups[ascent.grouping as usize]);
            groups.partials.entry(key).and_modify(|held| held.absorb(&partial)).or_insert(partial);
        }
    }

    /// Turns the states of a group that has been heard in full into its values.
    pub fn finish(&self, round: usize, grouping: Grouping, group: u32, groups: &mut GroupValues) {
        let (graph, placement) = (self.metrics.graph(), self.metrics.placement());
        for &id in placement.on_leaders[grouping as usize].iter().filter(|id| graph.vertices[**id].rounds == round + 1)
        {
            let values = groups.finished.entry((grouping, group)).or_insert_with(|| placement.initial.clone());
            match graph.vertices[id].operator {
                Operator::Finish(statistic, partial, fraction) => {
                    let state = groups.partials.get(&(partial, group));
                    values[id] = state.map_or(f64::NAN, |state| state.finish(statistic, fraction.get()));
                }
                _ => compute(graph, id, values),
            }
        }
    }

    /// Takes in what was multicast in `round`, and computes what waited for it.
    pub fn learn(&self, round: usize, identity: &Identity, values: &mut RankValues, groups: &GroupValues) {
        for &(id, grouping) in &self.metrics.placement().multicasts[round] {
            values.0[id] = groups.value(id, grouping, identity.groups[grouping as usize]);
        }
        self.advance(round + 1, identity, values);
    }

    /// Whether a `keep when` holds, once every round has ended.
    pub fn keeps(&self, values: &RankValues) -> bool {
        self.metrics.definitions().keeps.iter().any(|id| is_true(values.0[*id]))
    }

    /// What the root needs of each group that finished here, in order of grouping and group.
    pub fn exports<'a>(&'a self, groups: &'a GroupValues) -> impl Iterator<Item = Export> + 'a {
        groups.finished.iter().map(|(&(grouping, group), values)| {
            let wanted = &self.metrics.placement().exports[grouping as usize];
            Export { grouping, group, values: wanted.iter().map(|id| values[*id]).collect() }
        })
    }
}

#[derive(Debug)]
pub(crate) struct Export {
    pub grouping: Grouping,
    pub group: u32,
    pub values: Vec<f64>,
}

impl GroupValues {
    pub fn value(&self, id: Id, grouping: Grouping, group: u32) -> f64 {
        let finished_here = self.finished.get(&(grouping, group)).map(|values| values[id]);
        finished_here.or_else(|| self.received.get(&(id, group)).copied()).unwrap_or(f64::NAN)
    }
}

fn sum_over_calls(counter: Counter, matches: &[bool], window: &RankWindow) -> f64 {
    let mut total = Counters::default();
    let matching = window.calls.iter().filter(|(call, _)| matches.get(call.index()) == Some(&true));
    matching.for_each(|(_, counters)| total.absorb(counters));
    match counter {
        Counter::Time => total.time.seconds(),
        Counter::Count => total.count as f64,
        Counter::Sent | Counter::Written => total.bytes_out as f64,
        Counter::Received | Counter::Read => total.bytes_in as f64,
    }
}
