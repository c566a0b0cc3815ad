//! Describes a job's network and dataflow: where each operator runs, and the bytes on each link.

mod operators;

pub use operators::{PlannedOperator, Station, Travel};

use crate::cluster::Rule;
use crate::exchange::messages::Link;
use crate::metrics::{Grouping, MAX_ROUNDS, MetricSet};
use crate::network::{Network, Team};
use crate::units::Rank;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// In a network of up to this many teams, each is listed on its own.
const FEW_TEAMS: usize = 24;

#[derive(Clone, Debug)]
pub struct Plan {
    pub ranks: u32,
    pub rounds: usize,
    /// From level 0 up.
    pub levels: Vec<Vec<Teams>>,
    /// Inputs come before the operators that use them.
    pub operators: Vec<PlannedOperator>,
}

/// Teams of one level that are alike.
#[derive(Clone, Debug)]
pub struct Teams {
    pub count: u32,
    /// Those of the first of them.
    pub members: Vec<Rank>,
    pub shape: Shape,
}

/// Bytes are for one window that has as many clusters as it may.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    /// The position on the next level of the teams that their leaders join.
    pub parent: Option<usize>,
    pub size: u32,
    /// How many ranks each stands for.
    pub ranks: u32,
    /// From each member, in all rounds together.
    pub up_bytes: usize,
    /// To each member, in all rounds together.
    pub down_bytes: usize,
    /// From the member that sends most.
    pub gathered_bytes: usize,
    /// How many operations each member starts.
    pub operations: u32,
    /// The groupings in use of which each holds a whole group for the first time.
    pub finishes: Vec<Grouping>,
}

impl Plan {
    pub fn new(network: &Network, metrics: &MetricSet, cluster_limit: u32) -> Self {
        let (rule, ranks) = (Rule::new(cluster_limit, 0.0), network.ranks());
        let each_alone = network.levels().iter().map(Vec::len).sum::<usize>() <= FEW_TEAMS;
        let mut levels = Vec::new();
        let mut kind_of_team_above: Vec<usize> = Vec::new();
        for (level, teams) in network.levels().iter().enumerate().rev() {
            let (mut kinds, mut known) = (Vec::<Teams>::new(), BTreeMap::new());
            let classify = |team: &Team| {
                let seat = &network.seat(level, team, 0);
                let clusters = rule.capacity(ranks) as u32;
                let link = Link { seat, placement: metrics.placement(), rule, job_ranks: ranks, clusters };
                let shape = Shape::of(link, metrics, kind_of_team_above.get(team.parent as usize).copied());
                let key = (each_alone.then_some(seat.leader), shape.clone());
                let kind = *known.entry(key).or_insert_with(|| {
                    kinds.push(Teams { count: 0, members: team.members.clone(), shape });
                    kinds.len() - 1
                });
                kinds[kind].count += 1;
                kind
            };
            kind_of_team_above = teams.iter().map(classify).collect();
            levels.insert(0, kinds);
        }
        Self { ranks, rounds: metrics.rounds(), levels, operators: operators::describe(metrics, ranks) }
    }

    /// The levels on which the groups of a grouping finish.
    pub fn finishing_levels(&self, grouping: Grouping) -> Option<RangeInclusive<usize>> {
        let finishes = |kinds: &Vec<Teams>| kinds.iter().any(|teams| teams.shape.finishes.contains(&grouping));
        Some(self.levels.iter().position(finishes)?..=self.levels.iter().rposition(finishes)?)
    }
}

impl Shape {
    fn of(link: Link, metrics: &MetricSet, parent: Option<usize>) -> Self {
        let seat = link.seat;
        let rounds = if seat.size > 1 { 0..MAX_ROUNDS } else { 0..0 };
        let (up, down) = (rounds.clone().map(|round| link.up_bytes(round)), rounds.map(|round| link.down_bytes(round)));
        let gathered = seat.branches[1..].iter().map(|branch| link.gather_bytes(branch) as usize).max();
        let finishes = |grouping: &Grouping| metrics.uses(*grouping) && link.groups(*grouping).any(|open| open.closes);
        Self {
            parent,
            size: seat.size,
            ranks: seat.ranks,
            up_bytes: up.clone().sum(),
            down_bytes: down.clone().sum(),
            gathered_bytes: gathered.unwrap_or(0),
            operations: up.chain(down).chain(gathered).filter(|bytes| *bytes > 0).count() as u32,
            finishes: Grouping::ALL.into_iter().filter(finishes).collect(),
        }
    }
}
