//! The harness itself: other tests trust it to launch jobs and to end them.

use rankfold_tests::{Launch, Mpi};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

#[test]
fn a_job_runs_on_more_ranks_than_cores() {
    for mpi in Mpi::all() {
        let job = mpi.job(3, mpi.compile("ring.c")).arg("7").launch(Launch::Bare).run();
        assert_eq!(job.printed("laps"), [7.0]);
    }
}

#[test]
fn no_rank_outlives_the_timeout() {
    for mpi in Mpi::all() {
        let job = mpi.job(2, mpi.compile("ring.c")).args(["1", "600"]).launch(Launch::Bare);
        let mut job = job.timeout(Duration::from_secs(4)).start();
        job.wait_for_output("started");
        let (rank, directory) = (job.process_of(1), job.directory());
        assert!(catch_unwind(AssertUnwindSafe(|| job.wait())).is_err());
        assert!(std::fs::read(format!("/proc/{rank}/environ")).unwrap_or_default().is_empty());
        std::fs::remove_dir_all(directory.parent().unwrap()).unwrap();
    }
}
