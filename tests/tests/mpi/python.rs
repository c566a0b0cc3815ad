//! mpi4py, which loads MPI late and calls it from an extension module.

use crate::statements::assert_whole;
use rankfold_tests::{Job, Mpi, missing, source};
use std::env::{self, consts::ARCH};
use std::os::unix::fs::symlink;
use std::path::Path;

fn counts_exactly(python: Job) {
    let job = python.arg(source("python/calls.py")).run();
    let report = job.report();
    assert_whole(&report);
    let pickled = job.printed("pickled")[0] as u64;
    for (call, count, sent, received) in [
        ("MPI_Ssend", 10, 400, 0),
        ("MPI_Irecv", 10, 0, 400),
        ("MPI_Allreduce", 2, 80, 80),
        ("MPI_Alltoallv", 2, 32, 32),
        ("MPI_Isend", 2, 2 * pickled, 0),
        ("MPI_Mrecv", 2, 0, 2 * pickled),
    ] {
        let figures = &report["calls"][call];
        let found = [&figures["count"], &figures["bytes_sent"], &figures["bytes_received"]];
        assert_eq!(found, [count, sent, received], "{call}");
    }
}

#[test]
fn debians_mpi4py_counts_exactly() {
    if !Path::new("/usr/lib/python3/dist-packages/mpi4py").exists() {
        return missing("python3-mpi4py");
    }
    for mpi in Mpi::all().filter(|mpi| mpi.debian_name() == Some("openmpi")) {
        counts_exactly(mpi.job(2, "/usr/bin/python3"));
    }
}

#[test]
#[ignore = "needs a download: scripts/test-other-mpis wheel"]
fn the_wheel_that_probes_weak_symbols_counts_exactly() {
    for mpi in Mpi::all() {
        let job = mpi.job(2, env::var_os("RANKFOLD_TEST_PYTHON").unwrap());
        // The wheel asks for MPICH by its usual name, which Debian changed.
        let directory = job.directory();
        symlink(format!("/usr/lib/{ARCH}-linux-gnu/libmpich.so.12"), directory.join("libmpi.so.12")).unwrap();
        counts_exactly(job.env("LD_LIBRARY_PATH", directory).env("MPI4PY_MPIABI", mpi.debian_name().unwrap()));
    }
}
