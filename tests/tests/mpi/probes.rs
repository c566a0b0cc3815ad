//! Regions and values from `include/`, and `MPI_Pcontrol`.

use crate::fortran;
use crate::statements::{assert_as_stated, traced};
use rankfold_tests::{Launch, Mpi, repository};

const METRICS: &str = r#"residual = max(value("residual")); solving = sum(region("solve"))"#;

#[test]
fn c_probes_are_recorded_and_a_pause_leaves_out_calls_and_time() {
    for mpi in Mpi::all() {
        let job = traced(mpi, 2, mpi.compile("loading/probes.c")).env("RANKFOLD_METRICS", METRICS).run();
        let report = assert_as_stated(&job);
        assert_eq!([&report["regions"]["solve"]["count"], &report["regions"]["halo"]["count"]], [6, 6]);
        assert_eq!(report["metrics"]["residual"], 3.0 * 2.5);

        // The program's own clock is read outside the probes.
        let measured: f64 = job.printed("solving").iter().sum();
        for reported in [&report["regions"]["solve"]["seconds"], &report["metrics"]["solving"]] {
            assert!((0.299..measured + 0.001).contains(&reported.as_f64().unwrap()), "{reported}, not {measured}");
        }
        for rank in report["per_rank"].as_array().unwrap() {
            let counted = rank["compute_seconds"].as_f64().unwrap() + rank["mpi_seconds"].as_f64().unwrap();
            assert!(counted < measured / 2.0 + 0.3, "the pause of 0.5 s is counted: {rank}");
        }
    }
}

#[test]
fn fortran_probes_are_recorded() {
    let module = repository().join("include/rankfold.f90");
    for mpi in fortran::with_fortran() {
        for binding in [90, 2008] {
            let program = fortran::compile(mpi, &[module.to_str().unwrap(), "fortran/probes.F90"], binding, &[]);
            let report = assert_as_stated(&traced(mpi, 2, &program).env("RANKFOLD_METRICS", METRICS).run());
            assert_eq!(report["regions"]["solve"]["count"], 6, "{}", report["regions"]);
            assert_eq!(report["metrics"]["residual"], 3.0 * 2.5);
        }
    }
}

#[test]
fn probes_need_no_library() {
    let Some(mpi) = fortran::with_fortran().next() else { return };
    let module = repository().join("include/rankfold.f90");
    let fortran = fortran::compile(mpi, &[module.to_str().unwrap(), "fortran/probes.F90"], 90, &[]);
    for program in [mpi.compile("loading/probes.c"), fortran] {
        let job = mpi.job(1, program).launch(Launch::Bare).run();
        assert!(job.stderr.is_empty() && !job.run_directory().exists(), "{}", job.stderr);
    }
}

#[test]
fn probes_reach_a_preloaded_library_from_a_program_at_a_fixed_address() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(1, mpi.compile_with("loading/probes.c", &["-fno-pie", "-no-pie", "-O2"])).run();
    assert_eq!(job.report()["regions"]["solve"]["count"], 3);
}
