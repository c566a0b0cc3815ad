//! The runs whose pages the tests look at. Those that several tests share are made once.
//!
//! Making one needs the turn, so a test must ask for it before it takes the turn or opens a browser.

use rankfold_simulated::Simulation;
use rankfold_tests::{Mpi, Turn, report};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use tempfile::TempDir;

pub const TOUR: &str = "views/tour.c";
pub const LATE_HANG: &str = "views/late_hang.c";

/// A static is never dropped, so the next run of the tests clears this place.
fn shared_place(name: &str) -> PathBuf {
    let place = Path::new(env!("CARGO_TARGET_TMPDIR")).join("views").join(name);
    let _ = fs::remove_dir_all(&place);
    fs::create_dir_all(&place).unwrap();
    place.join("run")
}

pub fn write(simulation: &Simulation) -> (TempDir, PathBuf) {
    let (_turn, scratch) = (Turn::take(), TempDir::new().unwrap());
    let run = scratch.path().join("run");
    simulation.write(&run).unwrap();
    (scratch, run)
}

pub fn small() -> Simulation {
    Simulation { ranks: 64, windows: 30, steps: 10, noise: 0.0, ranks_per_node: 16, ..Simulation::default() }
}

/// The run of [`small`].
pub fn small_run() -> &'static Path {
    static RUN: LazyLock<PathBuf> = LazyLock::new(|| {
        let (_turn, run) = (Turn::take(), shared_place("small"));
        small().write(&run).unwrap();
        run
    });
    &RUN
}

/// Threads, regions, MPI-IO, a grouped metric and an alert that always holds, with every event kept.
pub fn tour() -> Option<&'static Path> {
    static RUN: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let (mpi, run) = (Mpi::any()?, shared_place("tour"));
        let metrics = "sends = sum(count(\"MPI_Send\")) by program; alert when sum(1) > 0";
        let settings = [("RANKFOLD_TRACE", "all"), ("RANKFOLD_INTERVAL", "100ms"), ("RANKFOLD_METRICS", metrics)];
        mpi.job(3, mpi.compile(TOUR)).envs(&settings).env("RANKFOLD_OUTPUT", &run).run();
        Some(run)
    });
    RUN.as_deref()
}

/// Killed outright once it is known to be stalled, with every event kept.
pub fn late_hang() -> Option<&'static Path> {
    static RUN: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let (mpi, run) = (Mpi::any()?, shared_place("late-hang"));
        let settings = [("RANKFOLD_TRACE", "all"), ("RANKFOLD_INTERVAL", "200ms")];
        let mut job = mpi.job(2, mpi.compile(LATE_HANG)).envs(&settings).env("RANKFOLD_OUTPUT", &run).start();
        // A status from early in a hang does not yet call its rank idle, so it says nothing of later times.
        let is_long = |calls: &[Value]| calls.len() == 2 && calls.iter().all(|it| it["seconds"].as_f64() > Some(3.0));
        job.wait_until("a long stall", |_| {
            run.join("status").exists() && is_long(report(&run)["unfinished"].as_array().unwrap())
        });
        job.signal_all(libc::SIGKILL);
        job.wait();
        Some(run)
    });
    RUN.as_deref()
}

/// Two ranks that sleep in turns for 1.6 s, with events from 0.6 s to 1 s only.
pub fn turns() -> Option<&'static Path> {
    static RUN: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let (mpi, run) = (Mpi::any()?, shared_place("turns"));
        let settings =
            [("RANKFOLD_INTERVAL", "200ms"), ("RANKFOLD_TRACE_FROM", "600ms"), ("RANKFOLD_TRACE_FOR", "400ms")];
        mpi.job(2, mpi.compile("views/turns.c")).envs(&settings).env("RANKFOLD_OUTPUT", &run).run();
        Some(run)
    });
    RUN.as_deref()
}

/// Where a run's time axis ends, in seconds.
pub fn end_of(run: &Path) -> f64 {
    let report = report(run);
    let last_window = report["windows"].as_array().unwrap().last().unwrap();
    last_window["end_seconds"].as_f64().unwrap().max(report["wall_seconds"].as_f64().unwrap())
}
