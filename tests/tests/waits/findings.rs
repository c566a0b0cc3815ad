//! Each way to wait gets the finding that leads to its cure.

use crate::{PATTERNS, assert_near, by_rank, number, pattern};
use rankfold_tests::{Mpi, marked_site};
use serde_json::{Value, json};

/// The findings that do not come from this machine having few processors.
fn findings(report: &Value) -> Vec<&Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] != "oversubscribed").collect()
}

#[track_caller]
fn first_finding(mpi: &Mpi, ranks: u32, arguments: &str, kind: &str) -> (Value, Value) {
    let job = pattern(mpi, ranks, arguments, "representatives");
    let report = job.report();
    let first = findings(&report).first().map_or(Value::Null, |first| (*first).clone());
    assert_eq!(first["kind"], kind, "{:#}", report["findings"]);
    let saved: f64 = findings(&report).iter().map(|finding| number(&finding["recoverable_seconds"])).sum();
    let computes = by_rank(&report, "compute_seconds");
    let mean = computes.iter().sum::<f64>() / computes.len() as f64;
    assert!(saved <= number(&report["wall_seconds"]) - 0.9 * mean || kind == "dispatcher", "a second is claimed twice");
    (first, report)
}

#[test]
fn ranks_that_work_one_after_the_other_are_a_serialisation() {
    for mpi in Mpi::all() {
        let (finding, report) = first_finding(mpi, 2, "chain 80", "serialisation");
        assert_eq!([&finding["ranks"], &finding["hot_functions"][0]["function"]], ["0-1", "solve"]);
        assert_near(number(&finding["recoverable_seconds"]) / number(&report["wall_seconds"]), 0.5, 0.12);
    }
}

#[test]
fn a_chain_that_shares_processors_is_not_told_to_get_more() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let (_, report) = first_finding(mpi, 4, "chain 40 sleep", "serialisation");
    assert_eq!(report["findings"][0]["kind"], "serialisation", "{:#}", report["findings"]);
}

#[test]
fn senders_that_wait_for_their_receivers_are_no_chain() {
    let Some(mpi) = Mpi::any() else { return };
    let (finding, _) = first_finding(mpi, 2, "unready 120", "late_sender");
    assert!(finding["text"].as_str().unwrap().contains("receive late, in MPI_Recv"), "{finding:#}");
}

#[test]
fn large_messages_are_limited_by_the_bandwidth_that_they_reached() {
    for mpi in Mpi::all() {
        let (finding, report) = first_finding(mpi, 2, "halo 60", "transfer");
        let (figures, transfer) = (&finding["transfer"], number(&report["per_rank"][0]["transfer_seconds"]));
        assert_eq!([&figures["limit"], &figures["between_nodes"]], [&json!("bandwidth"), &Value::Null]);
        assert_eq!(
            [&finding["site"], &figures["within_nodes"]["mean_bytes"]],
            [&json!(marked_site(PATTERNS, "waits")), &json!(48 << 20)]
        );
        assert_near(
            number(&figures["within_nodes"]["bytes_per_second"]) * transfer / (60 * (48u64 << 20)) as f64,
            1.0,
            0.3,
        );
    }
}

#[test]
fn turns_are_named_with_the_call_that_is_late_and_the_function_before_it() {
    for (mpi, (mode, kind, waits, late)) in Mpi::with_each([
        ("turns 200", "late_sender", "waits", "late"),
        ("meeting 200", "wait_at_collective", "meets", "meets"),
    ]) {
        let (finding, report) = first_finding(mpi, 2, mode, kind);
        assert_eq!([&finding["ranks"], &finding["site"]], ["0-1", &marked_site(PATTERNS, waits)]);
        assert!(finding["text"].as_str().unwrap().contains(&marked_site(PATTERNS, late)), "{finding:#}");
        assert_eq!(finding["hot_functions"][0]["function"], "refine", "{finding:#}");
        assert_near(number(&finding["recoverable_seconds"]) / number(&report["wall_seconds"]), 0.3, 0.1);
    }
}

#[test]
fn a_dispatcher_is_a_finding_only_if_it_starves_its_workers() {
    for mpi in Mpi::all() {
        let report = pattern(mpi, 3, "farm 160 sleep", "representatives").report();
        assert_eq!(report["roles"], json!([{ "role": "dispatcher", "ranks": "2" }]));
        assert!(findings(&report).is_empty(), "{:#}", report["findings"]);

        let (finding, report) = first_finding(mpi, 3, "starved 160", "dispatcher");
        assert_eq!([&finding["ranks"], &finding["site"]], ["2", &marked_site(PATTERNS, "asks")]);
        assert_eq!(finding["hot_functions"][0]["function"], "refine");
        assert_eq!(findings(&report).len(), 1, "{:#}", report["findings"]);
    }
}

#[test]
fn an_io_server_may_idle_and_a_coupled_jobs_slow_part_needs_more_ranks() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let report = pattern(mpi, 3, "served 80 sleep", "representatives").report();
    assert_eq!(report["roles"], json!([{ "role": "io_server", "ranks": "1" }]));
    assert!(findings(&report).is_empty(), "{:#}", report["findings"]);

    let (finding, report) = first_finding(mpi, 4, "coupled 70 sleep", "imbalance");
    assert_eq!(report["roles"], json!([{ "role": "part", "ranks": "0-1" }, { "role": "part", "ranks": "2-3" }]));
    assert!(finding["text"].as_str().unwrap().contains("one whole part of a coupled job"), "{finding:#}");
}
