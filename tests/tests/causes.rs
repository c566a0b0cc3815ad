//! Each cause that a test machine can produce, at default settings. The rules for the rest are tested in `report/`.

use rankfold_tests::{Finished, Job, Mpi, marked_site, skip};
use serde_json::Value;

const PROGRAM: &str = "findings/causes.c";

fn mpis() -> impl Iterator<Item = &'static Mpi> {
    let has_two = std::thread::available_parallelism().is_ok_and(|processors| processors.get() >= 2);
    if !has_two {
        skip("two ranks need a processor each");
    }
    Mpi::all().filter(move |_| has_two)
}

fn job(mpi: &Mpi, ranks: u32, arguments: &[&str]) -> Job {
    mpi.job(ranks, mpi.compile(PROGRAM)).args(arguments)
}

fn findings(job: &Finished) -> Vec<Value> {
    serde_json::from_value(job.report()["findings"].take()).unwrap()
}

#[track_caller]
fn finding_of(job: &Finished, kind: &str) -> Value {
    let found = findings(job).into_iter().find(|finding| finding["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in\n{}", job.stderr))
}

#[track_caller]
fn assert_says(finding: &Value, key: &str, words: &str) {
    assert!(finding[key].as_str().unwrap().contains(words), "{words:?} is not in {finding:#}");
}

#[track_caller]
fn assert_lacks(job: &Finished, kinds: &[&str]) {
    assert!(!findings(job).iter().any(|finding| kinds.iter().any(|kind| finding["kind"] == *kind)), "{}", job.stderr);
}

#[test]
fn each_planted_cause_is_named_with_its_evidence_and_advice() {
    let cases = [
        ("more", "work", "time on a processor", "more evenly"),
        ("sleep", "blocked", "slept or waited in the kernel", "a sleep"),
        ("pipe", "blocked", "slept or waited in the kernel", "a pipe"),
        ("faults", "paging", "page faults against", "fresh memory"),
        ("neighbour", "contention", "No other rank of this job may use processor", "what else runs there"),
        ("mixed", "unknown", "asleep", "its own cure"),
    ];
    for mpi in mpis() {
        for (mode, cause, evidence, advice) in cases {
            let job = job(mpi, 2, &[mode, "1", "1", "50"]).run();
            let finding = finding_of(&job, "imbalance");
            let site = marked_site(PROGRAM, "after");
            assert_eq!([&finding["cause"], &finding["ranks"], &finding["site"]], [cause, "1", &site], "{finding:#}");
            assert_says(&finding, "text", evidence);
            assert_says(&finding, "advice", advice);
            assert_lacks(&job, &["oversubscribed", "memory_growth"]);

            // Spreading the excess over two ranks saves half of it, and removing it saves all.
            let computes = [0, 1].map(|rank| job.report()["per_rank"][rank]["compute_seconds"].as_f64().unwrap());
            let share = finding["recoverable_seconds"].as_f64().unwrap() / (computes[1] - computes[0]);
            let expected = if matches!(cause, "work" | "unknown") { 0.4..0.6 } else { 0.7..1.1 };
            assert!(expected.contains(&share), "{mode} saves {share} of the excess");
        }
    }
}

#[test]
fn ranks_on_one_processor_are_told_their_launchers_option() {
    for mpi in mpis() {
        let job = job(mpi, 2, &["shared", "1", "0", "40"]).run();
        let finding = finding_of(&job, "oversubscribed");
        assert_eq!(finding["ranks"], "0-1");
        assert_says(&finding, "text", &format!("Ranks 0-1 share processor {}", job.printed("processor0")[0]));
        assert_says(&finding, "advice", if mpi.is_intel() { "I_MPI_PIN" } else { "-bind-to core" });
        assert!(job.stderr.contains("Ranks 0-1 share processor"), "{}", job.stderr);
    }
}

#[test]
fn threads_on_one_processor_are_oversubscribed() {
    let Some(mpi) = mpis().next() else { return };
    let finding = finding_of(&job(mpi, 1, &["threads", "0", "0", "100"]).run(), "oversubscribed");
    assert_says(&finding, "text", "The threads of rank 0 share processor");
    assert_says(&finding, "advice", "2 cores");
}

#[test]
fn a_programs_own_imbalance_is_reported_beside_the_crowding() {
    let Some(mpi) = mpis().next() else { return };
    let ranks = 2 * std::thread::available_parallelism().unwrap().get() as u32;
    let job = job(mpi, ranks.min(16), &["more", "1", "2", "30"]).run();
    let imbalance = finding_of(&job, "imbalance");
    assert_eq!([&imbalance["ranks"], &imbalance["cause"]], ["1", "work"], "{}", job.stderr);
    if ranks <= 16 {
        finding_of(&job, "oversubscribed");
    }
}

#[test]
fn healthy_and_sleeping_ranks_get_none_of_these_findings() {
    let cases = [["none", "1", "0", "100"], ["once", "1", "0", "100"], ["dozing", "1", "0", "10"]];
    for (mpi, arguments) in Vec::from_iter(mpis()).into_iter().cycle().zip(cases) {
        assert_lacks(&job(mpi, 2, &arguments).run(), &["oversubscribed", "memory_growth"]);
    }
}

#[test]
fn a_leak_is_found_with_its_rate_and_can_raise_an_alert() {
    for mpi in mpis() {
        let metrics = "biggest = max(rss); alert when biggest > 150e6";
        let job = job(mpi, 2, &["leak", "1", "0.25", "150"]).env("RANKFOLD_METRICS", metrics).run();
        let finding = finding_of(&job, "memory_growth");
        let rate =
            finding["growth"]["bytes_per_second"].as_f64().unwrap() * job.printed("wall1")[0] / (300 << 20) as f64;
        assert!(finding["ranks"] == "1" && (0.7..1.4).contains(&rate), "{finding:#}");
        assert_says(&finding, "text", "At that rate it would fill");
        assert!(job.stderr.contains("alert at"), "{}", job.stderr);
    }
}

#[test]
fn a_leak_is_still_named_when_its_rank_is_killed() {
    let Some(mpi) = mpis().next() else { return };
    let metrics = "alert when max(rss) > 400e6";
    let mut running = job(mpi, 2, &["leak", "1", "0.25", "1000"]).env("RANKFOLD_METRICS", metrics).start();
    running.wait_until("the memory has grown", |running| running.stderr().contains("alert at"));
    running.wait_until("that window is stored", |running| {
        !rankfold_tests::report(&running.run_directory())["alerts"].as_array().unwrap().is_empty()
    });
    running.signal_all(libc::SIGKILL);
    assert_eq!(finding_of(&running.wait(), "memory_growth")["ranks"], "1");
}

#[test]
fn totals_cover_the_wall_time_and_agree_with_the_program_and_the_windows() {
    for (mpi, interval) in mpis().flat_map(|mpi| ["1s", "20ms"].map(|interval| (mpi, interval))) {
        let job = job(mpi, 2, &["sleep", "1", "1", "40"]).env("RANKFOLD_INTERVAL", interval).run();
        let report = job.report();
        let number = |value: &Value| value.as_f64().unwrap();
        let ranks = report["per_rank"].as_array().unwrap();
        for (rank, figures) in ranks.iter().enumerate() {
            let [cpu, peak, processor] = ["cpu", "peak", "processor"].map(|it| job.printed(&format!("{it}{rank}"))[0]);
            let sum = |keys: [&str; 3]| keys.iter().map(|key| number(&figures[format!("{key}_seconds")])).sum::<f64>();
            assert!(
                (sum(["cpu", "runqueue", "blocked"]) - number(&figures["wall_seconds"])).abs() < 1e-6,
                "{figures:#}"
            );
            let computing = sum(["compute_cpu", "compute_runqueue", "compute_blocked"]);
            assert!((computing - number(&figures["compute_seconds"])).abs() < 1e-3, "{figures:#}");
            assert!((number(&figures["cpu_seconds"]) - cpu).abs() < 0.02, "{cpu} s by itself: {figures:#}");
            assert!((0.9..1.1).contains(&(number(&figures["peak_rss_bytes"]) / peak)), "{peak}: {figures:#}");
            assert_eq!(figures["cpus"], processor.to_string());
        }
        assert!(
            number(&ranks[1]["compute_blocked_seconds"]) > 0.7 && number(&ranks[0]["compute_blocked_seconds"]) < 0.1
        );
        let windows: f64 = report["windows"].as_array().unwrap().iter().map(|it| number(&it["mean_cpu_seconds"])).sum();
        let totals = ranks.iter().map(|figures| number(&figures["cpu_seconds"])).sum::<f64>() / 2.0;
        assert!((windows - totals).abs() < 0.03, "{windows} s in the windows, {totals} s in the totals");
    }
}

#[test]
fn a_change_of_processors_is_recorded() {
    let Some(mpi) = mpis().next() else { return };
    let job = job(mpi, 2, &["moving", "1", "0", "120"]).run();
    let figures = &job.report()["per_rank"][0];
    let (last, bindings) = (job.printed("processor0")[0].to_string(), figures["bindings"].as_array().unwrap());
    assert!(
        bindings.len() >= 2 && bindings[bindings.len() - 1]["cpus"] == last && figures["cpus"] == last,
        "{figures:#}"
    );
    assert_lacks(&job, &["oversubscribed"]);
}

#[test]
fn the_views_show_the_kernels_figures() {
    let Some(mpi) = mpis().next() else { return };
    let job = job(mpi, 2, &["sleep", "1", "1", "30"]).run();
    let run = job.run_directory().display().to_string();
    let views: [(&[&str], &str); 3] = [
        (&["report", &run], "peak RSS"),
        (&["top", "--once", &run], "run queue"),
        (&["compare", &run, &run], "blocked (mean)"),
    ];
    for (command, words) in views {
        let text = rankfold_tests::rankfold(command);
        assert!(text.contains(words) && text.contains("blocking"), "{text}");
    }
    let export = job.directory().join("trace.perfetto");
    rankfold_tests::rankfold(["export", &run, "--format", "perfetto", "-o", export.to_str().unwrap()]);
    assert!(String::from_utf8_lossy(&std::fs::read(export).unwrap()).contains("blocked share"));
}
