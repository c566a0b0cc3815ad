//! Programs whose waiting is known by construction.

use crate::{PATTERNS, assert_near, by_rank, number, pattern};
use rankfold_tests::{Mpi, marked_site};
use std::fs;

const KNOWN: &str = "waits/known.c";
const TRACES: [(&str, &str); 2] = [("representatives", "estimated"), ("all", "exact")];

#[test]
fn every_way_to_wait_has_the_time_that_the_program_measures() {
    for (mpi, (trace, method)) in Mpi::with_each(TRACES) {
        let metrics = "waited = sum(waiting); moved = max(transfer); long = sum(waiting > mean(waiting))";
        let variables = [("RANKFOLD_TRACE", trace), ("RANKFOLD_INTERVAL", "100ms"), ("RANKFOLD_METRICS", metrics)];
        let job = mpi.job(2, mpi.compile(KNOWN)).envs(&variables).run();
        let report = job.report();
        assert_eq!(report["waits"]["method"], method, "{}", report["waits"]);
        let site = |name| {
            let label = marked_site(KNOWN, name);
            report["sites"].as_array().unwrap().iter().find(|site| site["site"] == label).unwrap().clone()
        };
        let messages = "blocking nonblocking restarted wildcard probed reordered cancelled heavy synchronous unmatched";
        for name in messages.split(' ').chain([
            "tested_once",
            "taken_twice",
            "after_burst",
            "all",
            "to_root",
            "from_root",
            "deferred",
        ]) {
            println!("{name}, {method}");
            let (waited, site) = (job.printed(name)[0], site(name));
            // An estimate takes a rare stall of the machine for waiting.
            let margin = if method == "exact" { 0.03 * waited } else { 0.1 * waited + number(&site["seconds"]) / 20.0 };
            assert_near(number(&site["waiting_seconds"]), waited, margin);
            assert_near(
                number(&site["waiting_seconds"]) + number(&site["transfer_seconds"]),
                number(&site["seconds"]),
                1e-3,
            );
        }
        // The time between two polls is the program's.
        assert!(number(&site("polled")["waiting_seconds"]) > 0.9 * number(&site("polled")["seconds"]));
        assert!(number(&site("heavy")["transfer_seconds"]) > 0.01);
        for name in ["buffered", "early_root"] {
            assert!(number(&site(name)["waiting_seconds"]) < 0.2 * job.printed(name)[0], "{name}");
        }
        assert_eq!([&site("fenced")["waiting_seconds"], &site("fenced")["transfer_seconds"]], [0.0; 2]);

        let [waiting, transfer, unsplit, mpi_time, caused] =
            ["waiting", "transfer", "unsplit", "mpi", "caused_waiting"]
                .map(|key| by_rank(&report, &format!("{key}_seconds")));
        assert_near(waiting[0] + transfer[0] + unsplit[0], mpi_time[0], 1e-6);
        assert!(unsplit[0] > 0.8 * job.printed("fenced")[0]);
        assert_near(caused[1], waiting[0], 0.02 * waiting[0]);
        assert!(caused[0] < 0.1 * caused[1] && waiting[1] < 0.1 * waiting[0]);
        assert_eq!([&report["waits"]["waited_for"][0]["rank"], &report["waits"]["waited_for"][0]["partner"]], [0, 1]);

        let windows = report["windows"].as_array().unwrap();
        for window in windows {
            assert_near(number(&window["metrics"]["waited"]), 2.0 * number(&window["mean_waiting_seconds"]), 1e-9);
        }
        let over_time: f64 = windows.iter().map(|window| number(&window["metrics"]["waited"])).sum();
        assert_near(over_time, waiting[0] + waiting[1], 0.1 * waiting[0]);
        assert_near(number(&report["metrics"]["waited"]), waiting[0] + waiting[1], 0.1 * waiting[0]);
        assert_eq!(report["metrics"]["long"], 1.0);
        if method == "exact" {
            let late_receivers = job.printed("synchronous")[0] + job.printed("unmatched")[0];
            assert!(number(&report["waits"]["reasons"]["late_receiver"]) > 0.9 * late_receivers);
            assert_near(
                number(&report["waits"]["estimate"]["waiting_seconds"]),
                waiting[0] + waiting[1],
                0.1 * waiting[0],
            );
        }
    }
}

#[test]
fn in_a_ring_the_slow_rank_is_blamed_and_not_those_that_pass_its_delay_on() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    for (trace, _) in TRACES {
        let report = pattern(mpi, 5, "ring 80 sleep", trace).report();
        let (caused, waiting) = (by_rank(&report, "caused_waiting_seconds"), by_rank(&report, "waiting_seconds"));
        assert_near(caused.iter().sum(), waiting.iter().sum(), 0.02 * waiting.iter().sum::<f64>());
        assert!(caused[2] > 0.75 * caused.iter().sum::<f64>(), "{caused:?}");
        let kinds: Vec<_> = report["findings"].as_array().unwrap().iter().map(|finding| &finding["kind"]).collect();
        assert_eq!(kinds, ["imbalance"], "the imbalance explains the waiting");
        if trace == "all" {
            let path = &report["waits"]["critical_path"];
            assert_eq!(path["ranks"][0]["rank"], 2);
            assert!(number(&path["ranks"][0]["seconds"]) > 0.9 * number(&report["wall_seconds"]), "{path}");
        }
    }
}

#[test]
fn a_chain_of_four_ranks_has_a_serialisation_of_a_quarter() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    for (trace, _) in TRACES {
        let report = pattern(mpi, 4, "chain 50 sleep", trace).report();
        for efficiency in [&report["efficiency"], &report["windows"][0]] {
            let [serialisation, transfer, communication] =
                ["serialisation", "transfer", "communication"].map(|key| number(&efficiency[key]));
            assert_near(serialisation, 0.25, 0.05);
            assert_near(serialisation * transfer, communication, 1e-9);
        }
        let caused = by_rank(&report, "caused_waiting_seconds");
        caused.iter().for_each(|own| assert_near(own / caused.iter().sum::<f64>(), 0.25, 0.12));
        for rank in report["waits"]["critical_path"]["ranks"].as_array().into_iter().flatten() {
            assert_near(number(&rank["seconds"]) / number(&report["wall_seconds"]), 0.25, 0.05);
        }
    }
}

#[test]
fn the_critical_path_has_the_work_of_whoever_is_late() {
    let Some(mpi) = Mpi::any() else { return };
    let report = pattern(mpi, 2, "meeting 150", "all").report();
    let functions = report["waits"]["critical_path"]["functions"].as_array().unwrap();
    let seconds = |name| number(&functions.iter().find(|row| row["function"] == name).unwrap()["seconds"]);
    // Both ranks solve, but only once is that on the path.
    assert_near(seconds("refine"), 0.9, 0.3);
    assert_near(seconds("solve"), 0.6, 0.3);
}

#[test]
fn a_killed_job_or_a_lost_trace_gives_a_partial_answer_that_says_so() {
    let Some(mpi) = Mpi::any() else { return };
    let variables = [("RANKFOLD_TRACE", "all"), ("RANKFOLD_INTERVAL", "100ms")];
    let mut job = mpi.job(2, mpi.compile(PATTERNS)).args(["chain", "100000"]).envs(&variables).start();
    job.wait_for_run("events of both ranks", |run| {
        run.decided_window_count() > 8 && run.ranks_with_events().len() == 2
    });
    job.signal_all(libc::SIGKILL);
    let job = job.wait();
    let waits = &job.report()["waits"];
    assert!(waits["method"] == "partial" && number(&waits["waiting_seconds"]) > 0.0, "{waits}");
    assert!(job.rankfold(&["report", "run"]).contains("the replay ends where its events do"));

    let job = pattern(mpi, 2, "chain 20", "all");
    fs::remove_dir_all(job.run_directory().join("traces")).unwrap();
    let waits = &job.report()["waits"];
    assert!(waits["method"] == "estimated" && number(&waits["waiting_seconds"]) > 0.2, "{waits}");
    assert!(waits["caveats"][0].as_str().unwrap().contains("no replay"), "{waits}");
}
