//! Programs built with a sanitizer behave as they do alone.

use crate::write_script;
use rankfold_tests::{Family, Finished, Job, Launch, Mpi};

/// UCX's hooks on `mmap` crash ThreadSanitizer, with or without rankfold.
fn sanitized(mpi: &Mpi, flags: &[&str], launch: Launch, before: &[&str]) -> Job {
    let program = mpi.compile_with("sanitized.c", flags);
    let words = [before, &[program.to_str().unwrap()]].concat();
    let job = mpi.job(2, words[0]).args(&words[1..]).launch(launch).env_remove("ASAN_OPTIONS");
    job.envs(&[("UCX_MEM_EVENTS", "no"), ("RANKFOLD_INTERVAL", "20ms"), ("TSAN_OPTIONS", "atexit_sleep_ms=0")])
}

#[track_caller]
fn assert_recorded(job: &Finished) {
    assert_eq!(job.report()["calls"]["MPI_Allreduce"]["count"], 100);
}

#[test]
fn address_sanitizer_starts_wherever_its_options_come_from() {
    const OPTIONS: &str = "ASAN_OPTIONS=detect_leaks=0";
    const ADDRESS: &str = "-fsanitize=address";
    for (mpi, launch) in Mpi::with_each([Launch::Around, Launch::Inside, Launch::Preloaded]) {
        let option = if mpi.family == Family::OpenMpi { "-x" } else { "-genv" };
        assert_recorded(&sanitized(mpi, &[ADDRESS], launch, &[]).launcher_args([option, OPTIONS]).run());
        let job = sanitized(mpi, &[ADDRESS, "-DOWN_OPTIONS"], launch, &["./wrapper"]);
        write_script(&job.directory().join("wrapper"), r#"ASAN_OPTIONS=verbosity=0 exec "$@""#);
        assert_recorded(&job.run());
    }
}

#[test]
fn address_sanitizer_reports_the_programs_faults_with_the_programs_options() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    for (fault, report) in
        [("overflow", "heap-buffer-overflow"), ("overflow-in-read", "heap-buffer-overflow"), ("null", "SEGV")]
    {
        let job = sanitized(mpi, &["-fsanitize=address", "-DOWN_OPTIONS"], Launch::Around, &[]).arg(fault).finish();
        assert!(job.stderr.contains(&format!("ERROR: AddressSanitizer: {report}")), "{fault}");
        assert_eq!(job.status.code(), Some(42), "{fault}");
    }
}

#[test]
fn the_leak_checker_finds_the_programs_leak_and_none_of_rankfolds() {
    for mpi in Mpi::all() {
        let leaks = |launch| {
            let job = sanitized(mpi, &["-fsanitize=address"], launch, &[]).arg("leak");
            let job = job.env("ASAN_OPTIONS", "exitcode=0:log_path=leaks").run();
            let logs = crate::entries(&job.directory()).into_iter().filter(|name| name.starts_with("leaks."));
            logs.map(|name| std::fs::read_to_string(job.directory().join(name)).unwrap()).collect::<String>()
        };
        let found = leaks(Launch::Inside);
        assert!(found.contains("leak of 12345 byte"), "{found}");
        // MPI has leaks of its own, also below our `MPI_Init`. The second frame is the one that allocated.
        // A frame with no name is in a module that MPI has unloaded, whatever file is mapped there now.
        let named = found.lines().filter(|line| line.contains(" #1 ")).filter_map(|line| line.split_once(" in "));
        for (_, frame) in named {
            // A directory in the frame's path may be called rankfold too.
            let function = frame.split('/').next().unwrap();
            let is_ours =
                function.contains("rankfold") || function.contains("ZSTD") || frame.contains("librankfold.so");
            assert!(!is_ours, "{found}");
        }
    }
}

#[test]
fn thread_sanitizer_has_no_warning_for_a_program_without_races() {
    for (mpi, level) in Mpi::with_each(["funneled", "multiple"]) {
        let job = sanitized(mpi, &["-fsanitize=thread"], Launch::Around, &[]).arg(level).run();
        assert!(!job.stderr.contains("ThreadSanitizer"));
        assert_recorded(&job);
    }
}

#[test]
fn thread_sanitizer_reports_the_programs_races_also_in_calls_that_rankfold_passes_on() {
    for (mpi, (fault, variable)) in Mpi::with_each([("race", "'counter'"), ("race-in-read", "'contested'")]) {
        let job = sanitized(mpi, &["-fsanitize=thread"], Launch::Preloaded, &[]).arg(fault).finish();
        let warnings = job.stderr.matches("WARNING: ThreadSanitizer").count();
        assert!(warnings > 0 && job.stderr.matches(&format!("Location is global {variable}")).count() == warnings);
    }
}
