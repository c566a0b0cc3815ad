//! Threads, signals, cancellation, and programs that are hard on descriptors.

use crate::Usage;
use rankfold_tests::Mpi;
use std::fs;

#[test]
fn threads_keep_exact_bytes_and_no_more_time_than_the_rank_has() {
    let Some(mpi) = Mpi::any() else { return };
    let usage = Usage::of(mpi.job(1, mpi.compile("io/threads.c")).run());
    assert_eq!(usage.names().len(), 9);
    usage.names().into_iter().for_each(|name| usage.assert_written_once(name));
    assert_eq!(usage.file("shared")["sequential_share"], 1.0);
    let seconds = |name: &str| usage.report["per_rank"][0][name].as_f64().unwrap();
    assert!(seconds("io_seconds") > 0.0 && seconds("io_seconds") + seconds("mpi_seconds") <= seconds("wall_seconds"));
}

#[test]
fn signal_handlers_and_cancelled_threads_work_as_they_do_alone() {
    for mpi in Mpi::all() {
        let usage = Usage::of(mpi.job(1, mpi.compile("io/interrupted.c")).run());
        assert_eq!(usage.bytes("main"), (usage.size("main"), 0));
        usage.assert_written_once("cleanup");
        // A handler that interrupts a recorded I/O call is that call's time.
        assert!((1..=usage.size("handler")).contains(&usage.bytes("handler").0));
    }
}

#[test]
fn files_past_the_limit_share_a_row_and_take_no_memory() {
    const FILES: u64 = 60_000;
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(1, mpi.compile("io/many_files.c")).arg(FILES.to_string());
    let usage = Usage::of(job.env("RANKFOLD_MAX_FILES", "100").env("RANKFOLD_TRACE", "none").run());
    assert_eq!(usage.names().len(), 101);
    assert_eq!(usage.bytes("other"), (FILES - 100, 0));
    usage.assert_counts(&[("open", FILES), ("creat", FILES), ("unlink", FILES)]);
    // Their names alone would take 12 MiB.
    assert!(usage.job.printed("growth")[0] < 4096.0);
}

#[test]
fn the_run_survives_closed_descriptors_and_a_new_working_directory() {
    for mpi in Mpi::all() {
        let job = mpi.job(1, mpi.compile("io/close_all.c")).env("RANKFOLD_OUTPUT", "run");
        let usage = Usage::of(job.env("RANKFOLD_INTERVAL", "2ms").run());
        assert_eq!(fs::read(usage.directory.join("elsewhere/kept")).unwrap(), [b'k'; 1600]);
        assert_eq!(usage.bytes("elsewhere/kept"), (1600, 0));
        assert_eq!(usage.report["complete"], true);
        assert_eq!(usage.job.events().iter().filter(|event| event.call == "MPI_Barrier").count(), 200);
    }
}
