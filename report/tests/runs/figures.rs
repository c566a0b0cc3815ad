//! Efficiencies, imbalance, groups, files, metrics and comparisons.

use crate::script::{ALLREDUCE, INIT, Script, WRITE, assert_near};
use rankfold_archive::totals::{FileTotals, LayerTotals, SiteTotals, ThreadTotals};
use rankfold_reducer::calls::{Activity, Counters};
use rankfold_reducer::decided::MetricValue;
use rankfold_reducer::units::Nanos;
use rankfold_report::compare::Comparison;
use serde_json::{Value, json};

const COLUMNS: [&str; 4] = ["computation", "mpi", "kernel_computation", "kernel_mpi"];

#[track_caller]
fn assert_split(split: &Value, expected: [f64; 4]) {
    for (column, expected) in COLUMNS.into_iter().zip(expected) {
        let found = split[column].as_f64().unwrap();
        assert!((found - expected).abs() < 1e-9, "{column} is {found}, not {expected}");
    }
}

/// The expected figures are the output of PerfExplorer's `LoadImbalanceOperation` on the same input.
#[test]
fn imbalance_agrees_with_tau_perfexplorer() {
    let input = [
        [10.0, 0.50, 0.10, 1.00, 0.40],
        [10.2, 0.70, 0.10, 4.00, 0.40],
        [10.1, 0.55, 0.15, 3.50, 1.40],
        [10.4, 0.80, 0.20, 0.20, 0.20],
    ];
    let mut script = Script::of_seconds(4, 0, |_, _| 0.0);
    for (totals, seconds) in script.totals.iter_mut().zip(input) {
        let [total, init, finalize, allreduce, receive] = seconds.map(Nanos::from_seconds);
        (totals.before_init, totals.init, totals.finalize) = (Nanos::from_millis(300), init, finalize);
        let time = &mut totals.run.time;
        time.own = Nanos::from_millis(70);
        time.wall = total - totals.before_init - init - finalize + time.own;
        time.activities[Activity::Collective as usize] = allreduce;
        time.activities[Activity::PointToPoint as usize] = receive;
        time.activities[Activity::FileIo as usize] = Nanos::from_millis(200);
    }
    let imbalance = &script.json()["imbalance"];
    for (table, row, expected) in [
        ("share", "mean", [0.650281312, 0.349718688, 0.704787234, 0.295212766]),
        ("share", "max", [0.865384615, 0.554455446, 0.957446809, 0.521276596]),
        ("share", "min", [0.445544554, 0.134615385, 0.478723404, 0.042553191]),
        ("share", "stddev", [0.213095861, 0.213095861, 0.235388618, 0.235388618]),
        ("share", "load_balance", [0.751436183, 0.630742634, 0.736111111, 0.566326531]),
        ("seconds", "mean", [6.625, 3.55, 6.625, 2.775]),
        ("seconds", "max", [9.0, 5.6, 9.0, 4.9]),
        ("seconds", "min", [4.5, 1.4, 4.5, 0.4]),
        ("seconds", "stddev", [2.212653008, 2.156385865, 2.212653008, 2.212653008]),
        ("seconds", "load_balance", [0.736111111, 0.633928571, 0.736111111, 0.566326531]),
    ] {
        assert_split(&imbalance[table][row], expected);
    }
    assert_split(&imbalance["seconds"]["per_rank"][0], [8.0, 2.0, 8.0, 1.4]);
    assert_split(&imbalance["share"]["per_rank"][0], [0.8, 0.2, 8.0 / 9.4, 1.4 / 9.4]);
}

#[test]
fn each_thread_is_split_by_its_own_life() {
    let taking = |seconds| Counters { count: 1, time: Nanos::from_seconds(seconds), ..Counters::default() };
    let mut script = Script::of_seconds(1, 1, |_, _| 0.5);
    script.totals[0].threads = vec![
        ThreadTotals {
            thread: 1,
            lifetime: Nanos::from_seconds(4.0),
            own: Nanos::ZERO,
            calls: [(ALLREDUCE, taking(3.0))].into(),
        },
        ThreadTotals {
            thread: 0,
            lifetime: Nanos::from_seconds(10.5),
            own: Nanos::from_seconds(0.5),
            calls: [(INIT, taking(2.0)), (ALLREDUCE, taking(1.0)), (WRITE, taking(1.0))].into(),
        },
    ];
    let imbalance = &script.json()["imbalance"];
    assert_split(&imbalance["seconds"]["per_thread"][0], [7.0, 3.0, 7.0, 1.0]);
    assert_split(&imbalance["share"]["per_thread"][1], [0.25, 0.75, 0.25, 0.75]);
    assert_split(&imbalance["seconds"]["over_threads"]["mean"], [4.0, 3.0, 4.0, 2.0]);
}

#[test]
fn the_windowed_load_balance_sees_a_straggler_that_whole_run_totals_hide() {
    let efficiency =
        Script::of_seconds(4, 4, |rank, window| if u64::from(rank) == window { 0.8 } else { 0.4 }).report().efficiency;
    assert_near(efficiency.load_balance, 1.0);
    assert_near(efficiency.load_balance_windowed, 0.5 / 0.8);
    assert_near(efficiency.communication, 0.5);
    assert_near(efficiency.parallel, 0.5);
}

#[test]
fn the_load_balance_is_split_between_nodes_and_within_them() {
    let mut script = Script::of_seconds(4, 2, |rank, _| [0.2, 0.2, 0.4, 0.8][rank as usize]);
    (script.layout.nodes, script.layout.node_of) = (vec!["n0".into(), "n1".into()], vec![0, 0, 1, 1]);
    let nodes = script.report().node_balance.unwrap();
    assert_near(nodes.between_nodes, 0.4 / 0.6);
    assert_near(nodes.within_nodes, 0.6 / 0.8);
    assert_eq!(nodes.busiest_node, "n1");
}

#[test]
fn planted_groups_are_listed_with_the_busiest_first() {
    let seconds = |rank: u32, _| [0.3, 0.9, 0.6][rank as usize / 40] + f64::from(rank % 7) * 0.005;
    let groups = Script::of_seconds(100, 2, seconds).report().groups;
    assert_eq!(groups.iter().map(|group| group.ranks.to_string()).collect::<Vec<_>>(), ["40-79", "80-99", "0-39"]);
    assert!((groups[0].compute_share - 0.915).abs() < 0.002 && (groups[0].collective_share - 0.085).abs() < 0.002);
}

#[test]
fn a_file_counts_each_byte_once_and_shows_both_layers() {
    let writing =
        |writes, bytes_written, sequential| LayerTotals { writes, bytes_written, sequential, ..LayerTotals::default() };
    let mut script = Script::of_seconds(3, 1, |_, _| 0.5);
    for totals in &mut script.totals[1..] {
        totals.files = vec![FileTotals {
            file_system: None,
            path: "/out".into(),
            direct: writing(3, 30, 3),
            mpi_io: writing(1, 1000, 0),
            beneath_mpi: writing(4, 1000, 4),
        }];
        totals.sites.push(SiteTotals {
            call: WRITE,
            counters: Counters { count: 3, bytes_out: 30, ..Counters::default() },
            ..SiteTotals::default()
        });
    }
    let report = script.json();
    let (file, write) = (&report["files"]["/out"], &report["calls"]["write"]);
    assert_eq!([&file["bytes_written"], &file["writes"], &file["beneath_mpi"]["bytes_written"]], [2060, 8, 2000]);
    assert_eq!((&file["ranks"], &file["sequential_share"]), (&json!("1-2"), &json!(0.75)));
    assert_eq!([&write["count"], &write["bytes_written"], &write["bytes_sent"]], [6, 60, 0]);
}

#[test]
fn a_metric_has_a_whole_run_value_and_is_null_in_windows_before_it_was_added() {
    let mut script = Script::of_seconds(2, 2, |rank, _| 0.25 * f64::from(rank + 1));
    script.manifest.metrics = "work = sum(compute); most = max(compute) by node".into();
    script.windows[1].metrics = vec![("work".into(), MetricValue::Job(Some(0.75)))];
    let report = script.json();
    assert_eq!(report["metrics"], json!({"work": 1.5, "most": {"n0": 1.0}}));
    assert_eq!(report["windows"][0]["metrics"], json!({"work": null, "most": null}));
    assert_eq!(report["windows"][1]["metrics"]["work"], 0.75);
    assert_eq!(report["windows"][1]["clusters"][0]["members"].as_str().unwrap().len(), 1);
}

#[test]
fn a_comparison_gives_the_speedup_and_what_moved_most() {
    let before = Script::of_seconds(2, 6, |rank, _| if rank == 0 { 1.0 } else { 0.2 });
    let after = Script::of_seconds(4, 2, |_, _| 0.9);
    let killed = Script::of_seconds(4, 1, |_, _| 0.9).killed();
    let comparison = Comparison::of([before.report(), after.report()]);
    let second = &comparison.runs[1];
    assert_eq!([second.speedup, second.saved_seconds, second.scaling_efficiency], [Some(3.0), Some(4.0), Some(1.5)]);
    assert_eq!([&comparison.changes[0].name, &comparison.changes[1].name], ["MPI_Allreduce", "compute"]);
    assert_near(comparison.changes[0].change_seconds, 0.2 - 2.4);
    assert_eq!(Comparison::of([before.report(), killed.report()]).runs[1].speedup, None);
}
