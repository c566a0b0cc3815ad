//! The protocol: it ends, loses no window, keeps up, and costs what it says.

use crate::jobs::{EVEN, Erratic, SECOND, Scripted, any_simulation, cases, config, simulation};
use proptest::prelude::*;
use rankfold_reducer::calls::{CallId, Counters};
use rankfold_reducer::decided::MetricValue;
use rankfold_reducer::exchange::{Exchange, MAX_LEAD, MIN_LEAD, fold};
use rankfold_reducer::network::Network;
use rankfold_reducer::simulation::{Simulation, Workload};
use rankfold_reducer::summary::CALL_SLOTS;
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::window::RankWindow;
use std::collections::BTreeMap;

const THREE_ROUNDS: &str = "high = sum(compute > mean(compute)) by node; keep when high > mean(high)";
const BY_CLUSTER: &str = "over = compute > mean(compute) by cluster; keep when sum(over) by cluster > 1";

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn the_exchange_ends_under_any_delays_and_counts_each_window_once(
        job in any_simulation(),
        intervals in prop_oneof![4 => 1..12_i64, 1 => 12..150_i64],
        metrics in prop::sample::select(vec!["", THREE_ROUNDS, BY_CLUSTER]),
    ) {
        let workload = Erratic { seed: job.seed, intervals };
        let addition = |number: i64| {
            (Nanos((intervals + 2 * number) * SECOND.0 / 3), format!("late{number} = max(mean(mpi) by program)"))
        };
        let additions = (0..4).map(addition).collect();
        let job = Simulation { config: config(metrics), additions, ..job };
        let outcome = job.run(&workload).unwrap();

        let ranks = || (0..job.layout.node_of.len() as u32).map(Rank);
        let mut next = 0;
        for window in &outcome.windows {
            prop_assert_eq!(window.first.0, next);
            next += u64::from(window.intervals);
            let mut all = RankWindow::default();
            ranks().for_each(|rank| all.absorb(&workload.during(rank, window.first.0..next)));
            prop_assert_eq!(&window.calls, &all.calls);
        }
        let last = outcome.windows.last().unwrap();
        prop_assert_eq!(Some(last.end), ranks().map(|rank| workload.finish(rank)).max());
        prop_assert!(last.start <= last.end && last.end < WindowNumber(next).start(SECOND));
    }

    #[test]
    fn folding_damaged_buffers_never_panics(damage in prop::collection::vec((any::<usize>(), any::<u8>()), 0..60), cut in 0..4000_usize) {
        let job = simulation(4, "q = quantile(compute, 0.5); s = stddev(compute)");
        let place = Network::generate(&job.layout, 4, &job.config.metrics).place(Rank(1));
        let mut exchange = Exchange::new(job.config, place, None);
        exchange.contribute(RankWindow::default(), None, 0);
        let mut sound = exchange.next_operation().unwrap().data;
        let mut damaged = sound.clone();
        for (position, byte) in damage {
            // Half of the damage falls on the header, where the lengths are.
            damaged[position % if byte % 2 == 0 { 40 } else { sound.len() }] = byte;
        }
        damaged.truncate(cut);
        fold(&damaged, &mut sound);
        fold(&sound, &mut damaged);
    }
}

#[test]
fn ranks_that_end_together_need_three_operations_a_window_and_no_empty_window() {
    let outcome = simulation(16, "").run(&EVEN).unwrap();
    assert_eq!(outcome.windows.len(), 10);
    for (rank, traffic) in outcome.traffic.iter().enumerate() {
        let teams = if rank % 4 == 0 { 2 } else { 1 };
        assert_eq!((traffic.steps, traffic.operations), (10, 10 * 3 * teams), "rank {rank}");
    }
}

#[test]
fn a_round_that_stays_within_nodes_does_not_reach_the_level_above() {
    let outcome =
        simulation(16, "keep when compute > 2 * (mean(compute > mean(compute) by node) by node)").run(&EVEN).unwrap();
    assert_eq!(outcome.traffic[1].operations, 10 * 5);
    assert_eq!(outcome.traffic[4].operations, 10 * (5 + 3));
}

#[test]
fn one_long_absence_is_caught_up_without_longer_windows() {
    let next_entry = &|rank, now| if rank == 5 && (3.0..400.0).contains(&now) { 400.0 } else { now };
    let outcome = simulation(8, "").run(&Scripted { finish: &|_| 449.5, next_entry, ..EVEN }).unwrap();
    assert_eq!(outcome.windows.len(), 450);
}

#[test]
fn windows_lengthen_while_a_program_seldom_enters_mpi_and_shorten_afterwards() {
    let next_entry = &|_, now: f64| if now < 4000.0 { (now / 100.0).ceil() * 100.0 } else { now };
    let outcome = simulation(4, "").run(&Scripted { finish: &|_| 7999.5, next_entry, ..EVEN }).unwrap();
    let spans: Vec<_> = outcome.windows.iter().map(|window| window.intervals).collect();
    assert!(spans.iter().any(|span| *span >= 8), "{spans:?}");
    assert_eq!(spans.last(), Some(&1));
    assert_eq!(spans.iter().sum::<u32>(), 8000);
}

#[test]
fn a_rank_that_ends_early_does_not_make_the_others_fall_behind() {
    let finish = &|rank| if rank == 0 { 0.5 } else { 599.5 };
    let next_entry = &|_, now: f64| (now / 3.0).ceil() * 3.0;
    let outcome = simulation(8, "").run(&Scripted { finish, next_entry, ..EVEN }).unwrap();
    assert_eq!(outcome.windows.len(), 600);
    assert!(u64::from(outcome.traffic[0].steps) <= 600 + MAX_LEAD);
}

#[test]
fn an_added_metric_holds_on_all_ranks_from_the_window_announced() {
    let additions = [(2500, "more = ranks + sum(rank)"), (2600, "ranks = 1"), (2700, "keep when rank == more - 121")];
    let additions = additions.map(|(millis, text)| (Nanos::from_millis(millis), text.to_owned())).into();
    let job = Simulation { additions, ..simulation(16, "ranks = sum(1)") };
    let outcome = job.run(&Scripted { finish: &|_| 11.5, ..EVEN }).unwrap();

    let first = outcome.additions[0].clone().unwrap();
    assert!((3..=3 + MIN_LEAD).contains(&first.0));
    assert!(outcome.additions[1].as_ref().unwrap_err().contains("`ranks` is already defined"));
    assert_eq!(outcome.additions[2], Ok(first));
    for window in &outcome.windows {
        let added = window.first >= first;
        let expected = added.then(|| ("more".to_owned(), MetricValue::Job(Some(136.0))));
        assert_eq!(window.metrics.get(1), expected.as_ref());
        assert_eq!(crate::jobs::kept_ranks(&outcome, window.first).contains(&15), added);
    }
}

/// Their text shares a communicator with values by cluster, whose size a rank learns only from the verdict.
#[test]
fn metrics_added_in_quick_succession_do_not_overtake_the_values_of_clusters() {
    for seed in 0..8 {
        let addition = |number: i64| (Nanos::from_millis(400 * number), format!("m{number} = {number}"));
        let job = simulation(8, "keep when compute > mean(compute) by cluster");
        let job = Simulation { additions: (0..20).map(addition).collect(), max_delay: 200, seed, ..job };
        let outcome = job.run(&Scripted { finish: &|_| 15.5, ..EVEN }).unwrap();
        assert_eq!(outcome.windows.len(), 16);
    }
}

#[test]
fn calls_beyond_the_slots_are_left_out_and_the_rest_stay_exact() {
    let once = Counters { count: 1, ..Counters::default() };
    let window = &|rank: u32, _| {
        let calls = (0..30).map(|call| (CallId(2 * call + rank as u16 % 2), once)).collect();
        RankWindow { calls, ..RankWindow::default() }
    };
    let outcome = simulation(16, "").run(&Scripted { window, ..EVEN }).unwrap();
    let expected: BTreeMap<_, _> =
        (0..CALL_SLOTS as u16).map(|call| (CallId(call), Counters { count: 8, ..once })).collect();
    assert_eq!(outcome.windows[0].calls, expected);
    assert!(outcome.windows[0].calls_truncated);
}

#[test]
fn an_alert_fires_once_when_its_condition_has_held_long_enough() {
    let slow = |rank, window| rank == 6 && [1, 2, 4, 5, 6, 7, 9].contains(&window);
    let window = &|rank, window| crate::jobs::computing(if slow(rank, window) { 0.9 } else { 0.2 }, 1.0);
    let metrics = "alert when load_balance < 0.7 for 3 windows\nalert when compute > 0.5\n\
                   alert when sum(compute) by node > 1 for 4 windows";
    let outcome = simulation(8, metrics).run(&Scripted { window, ..EVEN }).unwrap();
    let fired = outcome.windows.iter().flat_map(|one| one.alerts.iter().map(|text| (one.first.0, text.as_str())));
    assert_eq!(
        fired.collect::<Vec<_>>(),
        [
            (1, "alert when compute > 0.5 (rank 6)"),
            (4, "alert when compute > 0.5 (rank 6)"),
            (6, "alert when load_balance < 0.7 for 3 windows"),
            (7, "alert when sum(compute) by node > 1 for 4 windows (node node1)"),
            (9, "alert when compute > 0.5 (rank 6)"),
        ]
    );
}

#[test]
fn a_root_whose_gathers_lag_takes_only_so_many_more_windows() {
    use rankfold_reducer::exchange::{Exchange, MAX_LEAD, OperationKind};
    let Simulation { config, layout, .. } = simulation(2, "");
    let place = rankfold_reducer::network::Network::generate(&layout, 4, &config.metrics).place(Rank::ROOT);
    let (mut root, mut windows) = (Exchange::new(config, place, Some(layout)), 0);
    while root.wanted().is_some() {
        root.contribute(crate::jobs::computing(0.5, 1.0), None, 20);
        windows += 1;
        assert!(windows <= 2 * MAX_LEAD, "they would all be written at once");
        while let Some(operation) = root.next_operation() {
            if !matches!(operation.kind, OperationKind::Gather { .. }) {
                root.complete(operation.id, operation.data);
            }
        }
    }
    assert!(windows > MAX_LEAD);
}
