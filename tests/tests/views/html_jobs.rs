//! The page of real jobs.

use crate::page::visit;
use crate::{HOSTILE, HOSTILE_SHOWN};
use rankfold_tests::{Launch, Mpi, marked_site, report};
use std::collections::BTreeSet;
use std::fs;

#[test]
fn a_real_job_shows_its_slow_rank_and_line_and_its_names_stay_text() {
    let Some(mpi) = Mpi::any() else { return };
    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join(HOSTILE);
    fs::copy(mpi.compile("watched.c"), &program).unwrap();
    let closer = "</script></title></noscript><script>alert(2)</script>";
    let job =
        mpi.job(4, &program).launch(Launch::Inside).args([HOSTILE, "20", closer]).env("RANKFOLD_INTERVAL", "250ms");
    let metrics = "sends = sum(count(\"MPI_Send\")) by program; alert when sum(count(\"<b>*\")) < 1";
    let job = job.env("RANKFOLD_METRICS", metrics).env("RANKFOLD_TAGS", "case=<b>").run();
    visit(&job.run_directory(), |page| {
        page.assert_says("#findings li", "Rank 1 ");
        page.assert_says("#findings li", &marked_site("watched.c", "reduce"));
        assert!(page.key_at("#map", (0.4, 1.5 / 4.0)).starts_with("Computes much more"));
        assert_eq!(page.column("#peers-table", "Messages"), ["20"]);
        // The run is the time between these two, so they have no share of it.
        let shares = page.column("#calls", "Call").into_iter().zip(page.column("#calls", "Of the run"));
        let unshared: BTreeSet<_> = shares.filter(|(_, share)| share == "–").map(|(call, _)| call).collect();
        assert_eq!(unshared, ["MPI_Finalize", "MPI_Init"].map(String::from).into());
        page.assert_says("#sites", &marked_site("watched.c", "send"));

        page.assert_says("h1", closer);
        assert_eq!(page.browser.evaluate("document.title"), format!("{HOSTILE_SHOWN} · rankfold"));
        assert!(page.column("#files", "File").iter().any(|file| file.ends_with(HOSTILE_SHOWN)));
        assert_eq!(page.column("#regions", "Region"), [HOSTILE_SHOWN]);
        assert_eq!(page.column("#file-systems-table", "Written"), ["5 B"]);
        page.assert_says("#job", "case=<b>");
        assert_eq!(page.column("#metric-table", "Group"), [HOSTILE_SHOWN]);
        page.assert_says("#alert-table", "<b>*");
        page.type_into("#timeline-ranks", "1");
        let mut tooltips = (1..10).map(|step| page.hover("#timeline", (f64::from(step) / 10.3, 0.5)));
        assert!(tooltips.any(|tooltip| tooltip.contains(&format!("In region {HOSTILE_SHOWN}"))));
        let elements =
            "[...document.querySelectorAll('img, b, script:not([id^=data-])')].map(it => it.localName).join()";
        assert_eq!(page.browser.evaluate(elements), "script");
    });
}

#[test]
fn a_rank_that_sleeps_gets_its_cause_its_advice_and_the_kernels_figures() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(2, mpi.compile("findings/causes.c")).args(["sleep", "1", "2", "50"]).run();
    visit(&job.run_directory(), |page| {
        page.assert_says("#findings", "slept or waited in the kernel");
        page.assert_says("#findings", "What to do: ");
        let mut ranks = page.column("#kernel-table", "Rank");
        ranks.sort();
        assert_eq!(ranks, ["0", "1"]);
    });
}

#[test]
fn a_thread_is_not_drawn_as_computing_before_it_began() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(1, mpi.compile_with("late_thread.c", &["-pthread"])).env("RANKFOLD_TRACE", "all").run();
    visit(&job.run_directory(), |page| {
        let [first, late] = [0.25, 0.75].map(|lane| page.hover("#timeline", (0.1, lane)));
        assert!(first.to_lowercase().contains("comput") && !late.to_lowercase().contains("comput"), "{first}\n{late}");
        assert!(page.hover("#timeline", (0.9, 0.75)).to_lowercase().contains("comput"));
    });
}

#[test]
fn a_job_killed_in_a_hang_shows_where_each_rank_was_stuck() {
    let Some(mpi) = Mpi::any() else { return };
    let mut job = mpi.job(4, mpi.compile("hang.c")).env("RANKFOLD_INTERVAL", "200ms").start();
    job.wait_for_file("run/status");
    job.wait_until("three stalls", |job| report(&job.run_directory())["stalls"].as_array().unwrap().len() == 3);
    job.signal_all(libc::SIGKILL);
    let job = job.wait();
    visit(&job.run_directory(), |page| {
        page.assert_says("header", "This run is incomplete.");
        page.assert_says("header", "Last seen stalled: no rank can go on.");
        page.assert_says("#findings", &format!("2 in MPI_Recv from 0 at {}", marked_site("hang.c", "receive")));
        page.assert_says("#findings", &format!("0-1 in MPI_Barrier at {}", marked_site("hang.c", "barrier")));
        // Whether or not they ever represented, all four have a row.
        let tooltips = [0.1, 0.35, 0.6, 0.85].map(|row| page.hover("#timeline", (0.99, row)));
        let calls = ["MPI_Barrier at", "MPI_Barrier at", "MPI_Recv from 0 at", "MPI_Iprobe from 1 at"];
        for (tooltip, call) in tooltips.iter().zip(calls) {
            assert!(tooltip.starts_with(call) && tooltip.contains("Unfinished: "), "{tooltip}");
        }
    });
}

#[test]
fn all_views_call_a_job_running_while_one_rank_computes_and_after_it_is_killed() {
    const STATE: &str = "unning, with rank 0 computing while the others wait";
    let Some(mpi) = Mpi::any() else { return };
    let group = format!("1-2 in MPI_Bcast at {}", marked_site("slow_root.c", "wait"));
    let assert_running = |run: &std::path::Path| {
        let run = run.to_str().unwrap();
        for view in [["top", run], ["report", run]].map(rankfold_tests::rankfold) {
            assert!(view.contains(STATE) && view.contains(&group) && !view.contains("Stall"), "{view}");
        }
        let report = report(run.as_ref());
        assert_eq!((&report["waiting"]["stalled"], &report["waiting"]["working_ranks"]), (&false.into(), &"0".into()));
        assert_eq!(report["stalls"].as_array().unwrap().len(), 2);
    };
    let mut job = mpi.job(3, mpi.compile("slow_root.c")).env("RANKFOLD_INTERVAL", "200ms").start();
    job.wait_for_run("every status", |run| run.statuses().len() == 3);
    assert_running(&job.run_directory());
    job.signal(libc::SIGTERM);
    let job = job.wait();
    assert_running(&job.run_directory());
    visit(&job.run_directory(), |page| {
        page.assert_says("header", STATE);
        page.assert_says("#findings", "Long wait");
        page.assert_says("#findings", &group);
        let tooltip = page.hover("#timeline", (0.9, 0.15));
        assert!(
            tooltip.starts_with("Computation since ") && tooltip.contains("rank 0\nUnfinished: computing"),
            "{tooltip}"
        );
    });
}

#[test]
fn the_page_tells_apart_names_that_are_not_utf_8_or_very_long() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(1, mpi.compile("io/odd_names.c")).run();
    visit(&job.run_directory(), |page| {
        for name in [r"r\xe9sultat", r"r\xe8sultat", r"r\x5cxe9sultat", "0/deep"] {
            page.assert_says("#files", name);
        }
    });
}
