//! Puts the operators that a job evaluates into words.

use crate::metrics::graph::{Id, Operator, PartialKind, Statistic, Unary};
use crate::metrics::partial::Partial;
use crate::metrics::{Grouping, MetricSet};
use std::collections::BTreeMap;

/// An input whose text is longer is referred to by its number.
const LONGEST_INLINE: usize = 28;

#[derive(Clone, Debug)]
pub struct PlannedOperator {
    /// It may refer to the operator at position `n` as `#n`.
    pub text: String,
    /// The statements whose value it is.
    pub names: Vec<String>,
    pub inputs: Vec<usize>,
    /// From 1: the round in which it is computed, or before which, if that is on ranks.
    pub round: usize,
    pub stations: Vec<Station>,
    pub travel: Vec<Travel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Station {
    EveryRank,
    /// Merged by every team up to the one that holds the whole group.
    Teams(Grouping),
    /// The leader of that team.
    Leader(Grouping),
    Root,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Travel {
    /// At most this many bytes for each group, on each link.
    Up(usize),
    Multicast,
    Gathered,
}

pub(super) fn describe(metrics: &MetricSet, ranks: u32) -> Vec<PlannedOperator> {
    let mut operators: Vec<PlannedOperator> = Vec::new();
    let mut position_of: BTreeMap<Id, usize> = BTreeMap::new();
    // How each operator is written where it is an input.
    let mut mentions: Vec<String> = Vec::new();
    for (id, vertex) in metrics.graph().vertices.iter().enumerate() {
        let (text, names) = (text(metrics, &vertex.operator, &mentions), names(metrics, id));
        let (stations, travel) = whereabouts(metrics, id, ranks);
        mentions.push(match vertex.operator {
            _ if text.len() > LONGEST_INLINE && !stations.is_empty() => format!("#{}", operators.len()),
            Operator::Binary(..) | Operator::Unary(Unary::Not, _) => format!("({text})"),
            Operator::Finish(..) if text.contains(" by ") => format!("({text})"),
            _ => text.clone(),
        });
        if !stations.is_empty() {
            let finished = matches!(stations[0], Station::Leader(_) | Station::Root);
            let inputs = vertex.operator.inputs().filter_map(|input| position_of.get(&input).copied()).collect();
            position_of.insert(id, operators.len());
            let round = vertex.rounds + usize::from(!finished);
            operators.push(PlannedOperator { text, names, inputs, round, stations, travel });
        }
    }
    operators
}

fn names(metrics: &MetricSet, id: Id) -> Vec<String> {
    let all = metrics.definitions();
    let named = all.built_in.iter().chain(&all.named).map(|(name, value)| (name.as_str(), *value));
    let keeps = all.keeps.iter().map(|value| ("keep", *value));
    let alerts = all.alerts.iter().map(|alert| ("alert", alert.condition));
    named.chain(keeps).chain(alerts).filter(|(_, value)| *value == id).map(|(name, _)| name.to_owned()).collect()
}

fn whereabouts(metrics: &MetricSet, id: Id, ranks: u32) -> (Vec<Station>, Vec<Travel>) {
    let placement = metrics.placement();
    let (mut stations, mut travel) = (Vec::new(), Vec::new());
    if placement.on_ranks.iter().flatten().any(|one| *one == id) {
        stations.push(Station::EveryRank);
    }
    if let Some(ascent) = placement.ascents.iter().flatten().find(|ascent| ascent.id == id) {
        stations.push(Station::Teams(ascent.grouping));
        travel.push(Travel::Up(Partial::bytes(ascent.kind, ranks)));
    }
    if placement.multicasts.iter().flatten().any(|(one, _)| *one == id) {
        travel.push(Travel::Multicast);
    }
    for grouping in Grouping::ALL {
        let has = |lists: &[Vec<Id>; 4]| lists[grouping as usize].contains(&id);
        let below_root = matches!(grouping, Grouping::Node | Grouping::Program);
        if has(&placement.on_leaders) && below_root {
            stations.push(Station::Leader(grouping));
            travel.extend(has(&placement.exports).then_some(Travel::Gathered));
        } else if has(&placement.on_leaders) || has(&placement.on_root) {
            stations.push(Station::Root);
        }
    }
    (stations, travel)
}

fn text(metrics: &MetricSet, operator: &Operator, mentions: &[String]) -> String {
    let call = |name: &str, input: Id, more: &str, by: Grouping| {
        let mention = &mentions[input];
        let bare = mention.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(mention);
        let by = if by == Grouping::Job { String::new() } else { format!(" by {}", by.name()) };
        format!("{name}({bare}{more}){by}")
    };
    match *operator {
        Operator::Constant(number) if number.get().is_nan() => "null".to_owned(),
        Operator::Constant(number) => format!("{:?}", number.get()).trim_end_matches(".0").to_owned(),
        Operator::Variable(variable) => variable.spelling().to_owned(),
        Operator::MpiPart(part) => part.spelling().to_owned(),
        Operator::Usage(figure) => figure.name().to_owned(),
        Operator::Calls(counter, ref pattern) => format!("{}({pattern:?})", counter.spelling()),
        Operator::Probe(probe, ref name) => format!("{}({name:?})", probe.spelling()),
        Operator::FirstOf(grouping) => format!("one rank a {}", grouping.name()),
        Operator::Unary(Unary::Negate, input) => format!("-{}", mentions[input]),
        Operator::Unary(Unary::Not, input) => format!("not {}", mentions[input]),
        Operator::Unary(function, input) => call(function.spelling(), input, "", Grouping::Job),
        Operator::Binary(binary, left, right) => {
            format!("{} {} {}", mentions[left], binary.spelling(), mentions[right])
        }
        Operator::Partial(kind, input, by) => {
            let name = match kind {
                PartialKind::Total => "total",
                PartialKind::Moments => "moments",
                PartialKind::Least => "least",
                PartialKind::Greatest => "greatest",
                PartialKind::Sketch => "sketch",
            };
            call(name, input, "", by)
        }
        Operator::Finish(statistic, partial, fraction) => {
            let more = if statistic == Statistic::Quantile { format!(", {}", fraction.get()) } else { String::new() };
            match metrics.graph().vertices[partial].operator {
                Operator::Partial(_, input, by) => call(statistic.spelling(), input, &more, by),
                _ => call(statistic.spelling(), partial, &more, Grouping::Job),
            }
        }
    }
}
