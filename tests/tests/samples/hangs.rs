//! The stacks of a job that hangs, and the samples of one that is killed.

use crate::{SOURCE, folded, list, samples_in, sources, with};
use rankfold_tests::{Mpi, marked_site};
use serde_json::Value;

const STUCK: &str = "samples/stuck.c";

/// The functions on the way to the first node with this site, and that node's ranks.
#[track_caller]
fn branch_to<'a>(report: &'a Value, mark: &str) -> (Vec<&'a str>, &'a str) {
    let (site, mut path) = (marked_site(STUCK, mark), Vec::new());
    for node in list(&report["stacks"]) {
        path.truncate(node["depth"].as_u64().unwrap() as usize);
        path.push(node["function"].as_str().unwrap());
        if node["site"] == site {
            return (path, node["ranks"].as_str().unwrap());
        }
    }
    panic!("no {site} in {:#}", report["stacks"]);
}

#[test]
fn stuck_ranks_whole_stacks_are_one_tree_whether_they_spin_sleep_or_wait_in_mpi() {
    for ((mpi, source), signal) in Mpi::with_each(sources()).zip([libc::SIGKILL, libc::SIGTERM].into_iter().cycle()) {
        let mut job = mpi.job(4, mpi.compile(STUCK)).envs(&[(SOURCE, source), ("RANKFOLD_INTERVAL", "100ms")]).start();
        job.wait_for_run("every rank's stack", |run| {
            run.statuses().iter().filter(|status| !status.stacks.is_empty()).count() == 4
        });
        job.signal_all(signal);
        let job = job.wait();
        let report = job.report();
        assert_eq!(branch_to(&report, "step"), (vec!["main"], "0-3"));
        assert_eq!(branch_to(&report, "spin"), (vec!["main", "step", "converge"], "0"));
        assert_eq!(branch_to(&report, "lock"), (vec!["main", "step", "lock_twice"], "1"));
        assert_eq!(branch_to(&report, "barrier"), (vec!["main", "step", "exchange"], "2-3"));
        assert_eq!(with(&report["stacks"], "function", "MPI_Barrier")["ranks"], "2-3");
        let text = job.rankfold(&["report", "run"]);
        assert!(text.contains("    ranks 2-3:\n      step at stuck.c:"), "{text}");
        assert!(samples_in(&folded(&job), |stack| stack.ends_with("main;step;converge")) >= 30);
    }
}

#[test]
fn a_job_that_is_killed_outright_keeps_its_representatives_samples() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(2, mpi.compile_with("samples/wrapped.f90", &["-fno-inline"])).env("RANKFOLD_INTERVAL", "100ms");
    let mut job = job.start();
    job.wait_for_run("samples", |run| {
        (0..2).all(|rank| run.samples(rankfold_reducer::units::Rank(rank)).samples.len() >= 60)
    });
    job.signal_all(libc::SIGKILL);
    let job = job.wait();
    let report = job.report();
    assert!(samples_in(&folded(&job), |stack| stack.ends_with(";work")) >= 100);
    assert_eq!(report["functions"][0]["function"], "work");
    assert_eq!(with(&report["findings"], "kind", "imbalance")["hot_functions"][0]["function"], "work");
}
