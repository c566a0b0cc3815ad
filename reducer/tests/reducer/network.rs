//! The generated tree.

use crate::jobs::{any_simulation, cases};
use proptest::prelude::*;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::network::Network;
use rankfold_reducer::units::Rank;

fn teams(layout: &Layout, fan_in: u32, metrics: &str) -> Vec<Vec<Vec<u32>>> {
    let network = Network::generate(layout, fan_in, &MetricSet::parse(metrics).unwrap());
    let level = |teams: &Vec<rankfold_reducer::network::Team>| {
        teams.iter().map(|team| team.members.iter().map(|rank| rank.0).collect()).collect()
    };
    network.levels().iter().map(level).collect()
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn the_seats_of_all_ranks_form_one_tree_within_the_fan_in(job in any_simulation(), by_program in any::<bool>()) {
        let metrics = MetricSet::parse(if by_program { "x = sum(1) by program" } else { "" }).unwrap();
        let network = Network::generate(&job.layout, job.fan_in, &metrics);
        let places: Vec<_> = (0..network.ranks()).map(|rank| network.place(Rank(rank))).collect();
        prop_assert_eq!(places[0].seats.len(), places[0].depth);
        for place in &places {
            for (level, seat) in place.seats.iter().enumerate() {
                let team = places.iter().filter_map(|other| other.seats.get(level)).filter(|other| other.leader == seat.leader);
                prop_assert!(team.map(|other| other.position).eq(0..seat.size));
                prop_assert!(seat.size <= job.fan_in);
                prop_assert_eq!(seat.position == 0, seat.leader == place.rank);
                prop_assert_eq!(seat.position == 0, level + 1 < place.seats.len() || place.rank == Rank::ROOT);
            }
        }
    }
}

#[test]
fn ranks_meet_within_their_node_even_when_they_are_dealt_round_robin() {
    let layout = Layout { node_of: vec![0, 1, 0, 1, 0, 1], ..Layout::in_blocks(3, &[("app", 6)]) };
    assert_eq!(teams(&layout, 32, ""), [vec![vec![0, 2, 4], vec![1, 3, 5]], vec![vec![0, 1]]]);
}

#[test]
fn a_metric_by_program_gives_each_program_a_team_of_its_own() {
    let layout = Layout::in_blocks(1, &[("ocean", 2), ("ice", 3)]);
    assert_eq!(teams(&layout, 32, ""), [[[0, 1, 2, 3, 4]]]);
    assert_eq!(teams(&layout, 32, "x = sum(1) by program"), [vec![vec![0, 1], vec![2, 3, 4]], vec![vec![0, 2]]]);
}

#[test]
fn depth_grows_as_the_logarithm() {
    for (ranks, depth) in [(1, 1), (8, 1), (9, 2), (64, 2), (65, 3), (4096, 4)] {
        assert_eq!(teams(&Layout::in_blocks(8, &[("app", ranks)]), 8, "").len(), depth, "{ranks} ranks");
    }
}
