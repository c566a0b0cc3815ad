//! The program cannot tell that it is sampled.

use crate::{SOURCE, list, sources, texts, with};
use rankfold_tests::{Job, Launch, Mpi, require_program};

const PHASES: &str = "samples/phases.c";

#[test]
fn sleeps_timers_masks_small_stacks_threads_and_children_behave_as_they_do_alone() {
    let Some(mpi) = Mpi::any() else { return };
    let program = mpi.compile("samples/undisturbed.c");
    mpi.job(1, &program).launch(Launch::Bare).run();
    for source in sources() {
        let report = mpi.job(1, &program).envs(&[(SOURCE, source), ("RANKFOLD_SAMPLE_RATE", "1000")]).run().report();
        for function in ["spin_at_the_end_of", "sleep_briefly", "profile_itself", "fork_and_exec"] {
            assert!(
                with(&report["functions"], "function", function)["total_samples"].as_u64() >= Some(3),
                "{function}"
            );
        }
        let has_stopped = texts(&report["faults"], "text").iter().any(|text| text.contains("took over SIGURG"));
        assert_eq!(has_stopped, source == "timer", "{}", report["faults"]);
    }
}

#[test]
fn where_perf_would_kill_the_rank_timers_sample_it() {
    let Some(mpi) = Mpi::any().filter(|_| sources().contains(&"timer")) else { return };
    let job = || mpi.job(2, mpi.compile("samples/without_perf.c")).arg(mpi.compile(PHASES)).args(["even", "2"]);
    let report = job().run().report();
    assert_eq!(report["sampling"]["sources"]["timer"], 2);
    assert_eq!(report["functions"][0]["function"], "even");

    let report = job().env(SOURCE, "perf").run().report();
    assert!(report["functions"].is_null() && report["faults"][0]["text"].as_str().unwrap().contains("seccomp"));
}

#[test]
fn gprof_gets_its_own_samples() {
    let Some((mpi, _)) = Mpi::any().zip(require_program("gprof")) else { return };
    for source in sources() {
        let program = mpi.compile_with(PHASES, &["-pg"]);
        let job = mpi.job(1, &program).args(["even", "1"]).env(SOURCE, source).run();
        let flat = Job::command("gprof").after(&job).args(["--brief", "--flat-profile"]).arg(program).run().stdout;
        let row: Vec<_> = flat.lines().find(|line| line.ends_with(" even")).unwrap().split_whitespace().collect();
        assert!((0.3..0.6).contains(&row[2].parse::<f64>().unwrap()) && row[3] == "60", "{flat}");
        assert_eq!(job.report()["functions"][0]["function"], "even");
    }
}

#[test]
fn a_debugger_stops_only_at_its_breakpoint() {
    let Some((mpi, gdb)) = Mpi::any().zip(require_program("gdb")) else { return };
    for source in sources() {
        let commands =
            ["break early", "ignore 1 40", "run", "delete", "finish", "continue"].map(|command| ["-ex", command]);
        let job = mpi
            .job(1, &gdb)
            .args(["-batch", "-nx"])
            .args(commands.as_flattened())
            .arg("--args")
            .arg(mpi.compile(PHASES));
        let job = job.args(["even", "1"]).env(SOURCE, source).run();
        assert!(job.stdout.contains("exited normally") && !job.stdout.contains("received signal"), "{}", job.stdout);
        assert_eq!(job.report()["functions"][0]["function"], "even");
    }
}

#[test]
fn sanitizers_find_nothing_to_report() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    for (sanitizer, source) in
        ["address", "thread"].into_iter().flat_map(|kind| sources().into_iter().map(move |source| (kind, source)))
    {
        let job = mpi.job(1, mpi.compile_with(PHASES, &[&format!("-fsanitize={sanitizer}")])).args(["even", "1"]);
        let options =
            [("ASAN_OPTIONS", "detect_leaks=0"), ("TSAN_OPTIONS", "atexit_sleep_ms=0"), ("UCX_MEM_EVENTS", "no")];
        let job = job.envs(&options).env(SOURCE, source).run();
        let report = job.report();
        assert!(!job.stderr.contains("Sanitizer:"), "{}", job.stderr);
        if (sanitizer, source) == ("thread", "timer") {
            assert!(list(&report["faults"])[0]["text"].as_str().unwrap().contains("ThreadSanitizer"));
        } else {
            assert!(with(&report["functions"], "function", "even")["total_samples"].as_u64() >= Some(25));
        }
    }
}
