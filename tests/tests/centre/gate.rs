//! `rankfold compare --fail-if-slower`.

use crate::outcome;
use rankfold_tests::{Mpi, repository};
use serde_json::Value;

#[test]
fn a_slower_run_fails_and_is_explained_and_an_equal_one_passes() {
    let Some(mpi) = Mpi::any() else { return };
    let job = |name| mpi.job(2, mpi.compile("centre/regression.c")).env("RANKFOLD_OUTPUT", name);
    let base = job("base").run();
    let _slow = job("slow").arg("0.15").after(&base).env("RANKFOLD_OUTPUT", "slow").run();
    let gate =
        |line: &str| outcome(&base.directory(), &[&["compare"], &line.split(' ').collect::<Vec<_>>()[..]].concat());

    let (status, text, _) = gate("base slow --fail-if-slower 10%");
    let verdict = text.split_once("FAILED slow took").unwrap().1;
    assert_eq!(status, 3);
    assert!(verdict.contains("The function rebuild_mesh grew") && verdict.contains("MPI_Barrier grew"), "{verdict}");

    let (status, json, _) = gate("base base slow --fail-if-slower 0.1 --json");
    let json: Value = serde_json::from_str(&json).unwrap();
    let outcomes = [&json["gate"]["runs"][0]["outcome"], &json["gate"]["runs"][1]["outcome"], &json["gate"]["outcome"]];
    assert_eq!((status, outcomes.map(|outcome| outcome.as_str().unwrap())), (3, ["passed", "slower", "slower"]));

    // The limit is on the wall time, as a share of the baseline's.
    let [before, after] = [0, 2].map(|run| json["runs"][run]["wall_seconds"].as_f64().unwrap());
    let percent = 100.0 * (after / before - 1.0);
    for (limit, expected) in [(percent - 0.1, 3), (percent + 0.1, 0)] {
        assert_eq!(gate(&format!("base slow --fail-if-slower {limit}%")).0, expected);
    }
    for (line, expected, words) in [
        ("base base --fail-if-slower 0%", 0, "PASSED"),
        ("slow base --fail-if-slower 10%", 0, "faster"),
        ("base slow", 0, "What moved most"),
        ("base absent --fail-if-slower 10%", 1, "no such directory"),
        ("base slow --fail-if-slower 10", 2, "write it with %"),
        ("base slow --fail-if-slower -5%", 2, "a percentage"),
        ("base slow --fail-if-slower NaN%", 2, "a percentage"),
    ] {
        let (status, stdout, stderr) = gate(line);
        assert!(status == expected && (stdout + &stderr).contains(words), "{line}: {status} {stderr}");
    }
}

#[test]
fn an_incomplete_run_passes_on_neither_side() {
    for runs in [["complete", "aborted"], ["killed", "complete"]] {
        let line = [&["compare"], &runs[..], &["--fail-if-slower", "100000%"]].concat();
        let (status, text, _) = outcome(&repository().join("tests/fixtures/format-1"), &line);
        assert!(status == 4 && text.contains("is incomplete, so its time says nothing"), "{text}");
    }
}
