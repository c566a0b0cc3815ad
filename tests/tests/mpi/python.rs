//! mpi4py, which loads MPI late and calls it from an extension module.

use crate::statements::assert_whole;
use rankfold_tests::{Mpi, missing, source};
use std::path::Path;

fn counts_exactly(mpi: &Mpi, python: &Path) {
    let job = mpi.job(2, python).arg(source("python/calls.py")).run();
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
        counts_exactly(mpi, Path::new("/usr/bin/python3"));
    }
}
