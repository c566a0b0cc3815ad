//! An output directory that fails costs one warning and counted losses, and the job its own result.

use crate::{assert_one_warning, calls_in_traces, can_make_namespaces, count, touch, trace, with_mock};
use rankfold_tests::{Finished, Job, Mpi};
use std::fs;

const SETTINGS: [(&str, &str); 3] = [("RANKFOLD_TRACE", "all"), ("RANKFOLD_INTERVAL", "20ms"), ("RANKFOLD_QUIET", "1")];

fn steady(mpi: &Mpi) -> Job {
    mpi.job(3, mpi.compile("steady.c")).envs(&SETTINGS)
}

/// The ranks whose number matches `pattern` run `prepare` first, in a mount namespace of their own.
fn steady_where(mpi: &Mpi, pattern: &str, prepare: &str) -> Job {
    let script = format!(
        r#"case ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} in
           {pattern}) exec unshare --mount sh -c '{prepare} && exec "$@"' sh "$@";;
           *) exec "$@";; esac"#
    );
    let job = steady(mpi).launcher_args(["sh", "-c", &script, "sh"]);
    fs::create_dir(job.directory().join("run")).unwrap();
    job
}

#[track_caller]
fn assert_own_result(job: &Finished) {
    assert!(job.status.success());
    assert_eq!(job.printed("steps"), [90.0]);
}

#[track_caller]
fn assert_losses_counted(job: &Finished, ranks: &str) {
    let report = job.report();
    assert_eq!(
        (&report["complete"], count(&report, "MPI_Bcast")),
        (&true.into(), 1000 * job.printed("steps")[0] as u64)
    );
    let [seen, kept, lost] = ["events_seen", "events_kept", "events_lost"].map(|figure| trace(&report, figure));
    assert!(lost > 0 && kept + lost == seen, "{seen} {kept} {lost}");
    assert_eq!(report["faults"][0]["ranks"], ranks);
}

const BAD_MOUNTS: [(&str, &str); 2] =
    [("mount -t tmpfs -o size=32k none run", "No space left"), ("mount -t tmpfs -o ro none run", "Read-only")];

#[test]
fn a_full_or_read_only_disk_on_one_rank_loses_only_that_ranks_events() {
    if !can_make_namespaces() {
        return;
    }
    for (mpi, (mount, cause)) in Mpi::with_each(BAD_MOUNTS) {
        let job = steady_where(mpi, "1", mount).finish();
        assert_own_result(&job);
        assert_one_warning(&job, cause);
        assert_losses_counted(&job, "1");
        // Each rank makes 30 steps of 1,001 calls, and three calls more. Rank 1's disk has gone with it.
        assert_eq!(calls_in_traces(&job), 2 * 30_033);
    }
}

#[test]
fn a_full_or_read_only_disk_on_all_ranks_is_one_warning() {
    let Some(mpi) = Mpi::any().filter(|_| can_make_namespaces()) else { return };
    for (mount, cause) in BAD_MOUNTS {
        let job = steady_where(mpi, "*", mount).finish();
        assert_own_result(&job);
        assert_one_warning(&job, cause);
    }
}

#[test]
fn a_trace_that_does_not_fit_leaves_its_room_to_the_totals() {
    let Some(mpi) = Mpi::any().filter(|_| can_make_namespaces()) else { return };
    // The events wait for the only verdict, and then go into one write.
    let script = r#"mount -t tmpfs -o size=96k none run && "$@" && cp -r run copy"#;
    let job =
        mpi.job(1, mpi.compile("steady.c")).arg("100").launcher_args(["unshare", "--mount", "sh", "-c", script, "sh"]);
    fs::create_dir(job.directory().join("run")).unwrap();
    let job = job.envs(&[("RANKFOLD_INTERVAL", "1h"), ("RANKFOLD_QUIET", "1")]).run();
    assert_one_warning(&job, "No space left");
    let report = rankfold_tests::report(&job.directory().join("copy"));
    assert_eq!((&report["complete"], count(&report, "MPI_Bcast")), (&true.into(), 100_000));
    assert!(trace(&report, "events_lost") > 0 && report["damage"] == serde_json::json!([]));
}

#[test]
fn a_limit_on_file_size_does_not_kill_the_job() {
    let Some(mpi) = Mpi::any() else { return };
    let mut running = steady(mpi).args(["30", "finish"]).env("RANKFOLD_INTERVAL", "10s").start();
    running.wait_for_file("run/timeline.rkf");
    for rank in 0..3 {
        let limit = libc::rlimit { rlim_cur: 100_000, rlim_max: 100_000 };
        // SAFETY: `limit` is valid, and the old limit is not asked for.
        let status =
            unsafe { libc::prlimit(running.process_of(rank), libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut()) };
        assert_eq!(status, 0);
    }
    touch(&running, "finish");
    let job = running.wait();
    assert!(job.status.success());
    assert_one_warning(&job, "File too large");
    assert_losses_counted(&job, "0-2");
}

#[test]
fn an_error_that_shows_only_when_a_file_is_closed_is_a_loss() {
    let Some(mpi) = Mpi::any() else { return };
    let job = with_mock(steady(mpi), mpi, "full_quota.c").finish();
    assert_own_result(&job);
    assert_one_warning(&job, "uota exceeded");
    assert_losses_counted(&job, "0-2");
}

#[test]
fn an_output_that_cannot_be_a_directory_is_one_warning() {
    for mpi in Mpi::all() {
        let job = steady(mpi);
        fs::write(job.directory().join("run"), "not ours").unwrap();
        let job = job.finish();
        assert_own_result(&job);
        assert_one_warning(&job, "run");
        assert_eq!(fs::read_to_string(job.run_directory()).unwrap(), "not ours");
    }
}

#[test]
fn a_directory_that_is_deleted_mid_run_is_one_warning_and_stays_deleted() {
    let Some(mpi) = Mpi::any() else { return };
    let mut running = steady(mpi).args(["30", "finish"]).start();
    running.wait_for_run("every trace", |run| run.ranks_with_events().len() == 3);
    let run = running.run_directory();
    running.wait_until("the directory to go", |_| fs::remove_dir_all(&run).is_ok());
    touch(&running, "finish");
    let job = running.wait();
    assert!(job.status.success() && job.printed("steps")[0] >= 90.0);
    assert_one_warning(&job, "No such file");
    assert!(!run.exists());
}

#[test]
fn a_disk_that_stops_answering_holds_up_no_rank() {
    let Some(mpi) = Mpi::any() else { return };
    let job = with_mock(mpi.job(1, mpi.compile("steady.c")).envs(&SETTINGS), mpi, "slow_disk.c");
    let limits = [("RANKFOLD_MEMORY", "64K"), ("RANKFOLD_SPILL_LIMIT", "0"), ("SLOW_DISK_WHILE", "stalled")];
    let mut running = job.args(["600", "stalled"]).envs(&limits).env("RANKFOLD_INTERVAL", "200ms").start();
    running.wait_for_run("a trace", |run| !run.ranks_with_events().is_empty());
    touch(&running, "stalled");
    // The program prints this just before MPI_Finalize.
    running.wait_for_output("steps");
    fs::remove_file(running.directory().join("stalled")).unwrap();
    let job = running.wait();
    assert!(job.status.success());
    assert_one_warning(&job, "lost");
    assert_losses_counted(&job, "0");
}

#[test]
fn a_full_output_root_costs_one_warning() {
    let Some(mpi) = Mpi::any().filter(|_| can_make_namespaces()) else { return };
    for limit in ["size=4k", "size=1m,nr_inodes=1", "size=1m,nr_inodes=4"] {
        let fill =
            format!(r#"mkdir root && mount -t tmpfs -o {limit} none root; (yes >root/full) 2>/dev/null; exec "$@""#);
        let job =
            Job::command("unshare").args(["--mount", "sh", "-c", &fill, "sh"]).arg(rankfold_tests::rankfold_path());
        let job =
            job.args(["run", "--quiet", "--output-root", "root"]).args(mpi.launcher(3)).arg(mpi.compile("steady.c"));
        let job = job.envs(mpi.environment()).finish();
        assert_own_result(&job);
        assert_one_warning(&job, "No space left");
    }
}
