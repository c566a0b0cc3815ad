//! Threads that idle, and threads that must not be taken for idle.

use crate::{SOURCE, assert_near, assert_says, list, sources, texts, with};
use rankfold_tests::{Family, Job, Mpi, marked_site, require_program, skip};
use serde_json::Value;

const THREADS: &str = "samples/threads.c";
/// It runs what gcc has compiled too.
const LLVM_RUNTIME: &str = "/usr/lib/llvm-14/lib/libomp.so.5";

fn mpi() -> Option<&'static Mpi> {
    let has_two = std::thread::available_parallelism().is_ok_and(|processors| processors.get() >= 2);
    if !has_two {
        skip("two threads need a processor each");
    }
    Mpi::any().filter(|_| has_two)
}

fn job(mpi: &Mpi, mode: &str, runtime: Option<&str>) -> Job {
    let flags: Vec<_> = runtime.into_iter().chain(["-fopenmp", "-Wl,-rpath,/usr/lib/llvm-14/lib"]).collect();
    let unbound = if mpi.family == Family::OpenMpi { ["--bind-to", "none"] } else { ["-bind-to", "none"] };
    mpi.job(1, mpi.compile_with(THREADS, &flags)).arg(mode).launcher_args(unbound)
}

#[track_caller]
fn assert_not_blamed(report: &Value) {
    assert!(report["efficiency"]["threads"].as_f64() > Some(0.75), "{}", report["efficiency"]);
    assert!(!texts(&report["findings"], "kind").contains(&"idle_threads"), "{:#}", report["findings"]);
}

#[test]
fn serial_code_is_named_whether_the_idle_thread_spins_or_sleeps_in_either_runtime() {
    let Some(mpi) = mpi() else { return };
    let runtimes = [None].into_iter().chain(require_program(LLVM_RUNTIME).map(|_| Some(LLVM_RUNTIME)));
    for (runtime, source) in runtimes.flat_map(|runtime| sources().into_iter().map(move |source| (runtime, source))) {
        for policy in ["active", "passive"] {
            let report =
                job(mpi, "serial", runtime).envs(&[(SOURCE, source), ("OMP_WAIT_POLICY", policy)]).run().report();
            let finding = with(&report["findings"], "kind", "idle_threads");
            assert_says(finding, "in serial code");
            assert_says(finding, "in `prepare`, called from `step`");
            assert_eq!(
                [&finding["ranks"], &finding["hot_functions"][0]["site"]],
                ["0", &marked_site(THREADS, "serial")]
            );
            assert_near(&report["efficiency"]["threads"], 0.6, 0.2);
            assert_near(&finding["recoverable_seconds"], 0.4 * report["wall_seconds"].as_f64().unwrap(), 0.3);
        }
    }
}

#[test]
fn uneven_work_inside_a_parallel_region_is_not_called_serial() {
    let Some(mpi) = mpi() else { return };
    let report = job(mpi, "uneven", None).run().report();
    let finding = with(&report["findings"], "kind", "idle_threads");
    assert_says(finding, "inside parallel regions");
    assert_eq!(finding["hot_functions"][0]["function"], "solve");
}

#[test]
fn busy_threads_are_not_blamed() {
    let Some(mpi) = mpi() else { return };
    for mode in ["busy", "clock", "device", "joined"] {
        assert_not_blamed(&job(mpi, mode, None).run().report());
    }
    // They lack a processor, which is another finding.
    assert_not_blamed(&job(mpi, "busy", None).launcher_args(["taskset", "-c", "0"]).run().report());
}

#[test]
fn the_threads_of_mpi_and_of_rankfold_do_not_count() {
    let Some(mpi) = mpi() else { return };
    let job = job(mpi, "alone", None).envs(&[("RANKFOLD_PROGRESS_THREAD", "yes"), ("MPIR_CVAR_ASYNC_PROGRESS", "1")]);
    let report = job.run().report();
    assert_eq!(report["efficiency"]["threads"], 1.0);
    assert!(list(&report["findings"]).iter().all(|finding| finding["kind"] != "idle_threads"));
}
