//! Each kind of finding, on a program that has it planted and measures it itself.

use rankfold_archive::Run;
use rankfold_report::Report;
use rankfold_simulated::Simulation;
use rankfold_tests::{Finished, Job, Mpi, Turn, marked_site};
use serde_json::Value;
use std::path::Path;

const INTERVAL: f64 = 0.25;
const IMBALANCE: &str = "findings/imbalance.c";

fn job(mpi: &Mpi, ranks: u32, program: &str) -> Job {
    mpi.job(ranks, mpi.compile(program)).env("RANKFOLD_INTERVAL", INTERVAL.to_string())
}

/// The first finding must have this kind, ranks and line, and the program's own interval and saving.
#[track_caller]
fn first_finding(job: &Finished, kind: &str, ranks: &str, (program, mark): (&str, &str)) -> Value {
    let findings = job.report()["findings"].take();
    let first = &findings[0];
    let context = format!("the program measured\n{}and the findings are {findings:#}", job.stdout);
    assert_eq!(
        [&first["kind"], &first["ranks"], &first["site"]],
        [kind, ranks, &marked_site(program, mark)],
        "{context}"
    );
    for (key, label) in [("start_seconds", "start"), ("end_seconds", "end")] {
        assert!((first[key].as_f64().unwrap() - job.printed(label)[0]).abs() <= INTERVAL, "{key}: {context}");
    }
    let saving = first["recoverable_seconds"].as_f64().unwrap() / job.printed("saving")[0];
    assert!((0.85..=1.15).contains(&saving), "saving: {context}");
    assert!(first["text"].as_str().unwrap().contains("upper estimate"));
    assert!(job.stderr.contains(&marked_site(program, mark)), "the summary lacks the finding:\n{}", job.stderr);
    assert_summary_agrees(&job.run_directory());
    first.clone()
}

/// The summary comes from the stored digest, and the report from every rank's totals.
#[track_caller]
fn assert_summary_agrees(directory: &Path) {
    let run = Run::open(directory).unwrap();
    assert!(run.stored_digest().is_some(), "the run has no digest");
    let (brief, full) = (Report::build_summary(&run, &mut Default::default(), &mut ()), Report::build(&run));
    let [brief, full] = [brief, full].map(|report| {
        let mut json = serde_json::to_value(&report).unwrap();
        let keys = ["wall_seconds", "findings", "efficiency", "node_balance", "groups", "calls", "trace", "cost"];
        (report.summary(), keys.map(|key| json[key].take()))
    });
    assert_eq!(brief, full);
}

#[test]
fn the_summary_of_a_simulated_run_has_the_figures_of_its_report() {
    for wasteful in [false, true] {
        let directory = tempfile::tempdir().unwrap();
        Simulation { wasteful, ..Simulation::realistic(300, 30) }.write(directory.path()).unwrap();
        assert_summary_agrees(directory.path());
    }
}

#[test]
fn a_rank_that_is_always_slow_is_found_with_its_stretch_of_code() {
    for mpi in Mpi::all() {
        let job = job(mpi, 2, IMBALANCE).args(["30", "0", "29", "1", "1", "0"]).run();
        let finding = first_finding(&job, "imbalance", "1", (IMBALANCE, "after"));
        assert_eq!([&finding["pattern"], &finding["function"]], ["always", "main"]);
        assert_eq!(finding["from_site"], marked_site(IMBALANCE, "before"));
    }
}

#[test]
fn a_rank_that_is_slow_for_a_while_is_found_with_its_interval() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = job(mpi, 8, IMBALANCE).args(["110", "40", "69", "5", "1", "0"]).run();
    assert_eq!(first_finding(&job, "imbalance", "5", (IMBALANCE, "after"))["pattern"], "for_a_while");
}

#[test]
fn ranks_that_are_slow_in_turns_are_one_finding() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = job(mpi, 4, IMBALANCE).args(["60", "0", "59", "0", "1", "15"]).run();
    assert_eq!(first_finding(&job, "imbalance", "0-3", (IMBALANCE, "after"))["pattern"], "in_turns");
    let efficiency = &job.report()["efficiency"];
    // Each rank works 20 ms a step, and 30 ms more in a quarter of them.
    assert!(efficiency["load_balance"].as_f64().unwrap() > 0.9, "{efficiency}");
    assert!((efficiency["load_balance_windowed"].as_f64().unwrap() - 27.5 / 50.0).abs() < 0.1, "{efficiency}");
}

#[test]
fn turns_that_are_shorter_than_a_window_are_found_from_the_waiting() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = job(mpi, 4, IMBALANCE).args(["40", "0", "39", "0", "1", "1"]).run();
    assert_eq!(first_finding(&job, "imbalance", "0-3", (IMBALANCE, "after"))["pattern"], "in_turns");
}

#[test]
fn a_slow_node_is_named() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = job(mpi, 9, IMBALANCE).args(["30", "0", "29", "3", "3", "0"]).env("RANKFOLD_NODE_SIZE", "3").run();
    let finding = first_finding(&job, "imbalance", "3-5", (IMBALANCE, "after"));
    assert_eq!(finding["slow_nodes"], serde_json::json!([job.report()["job"]["nodes"][1]]));
    assert_eq!(finding["between_nodes_share"], 1.0);
}

#[test]
fn a_serial_section_is_found() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    first_finding(&job(mpi, 4, "findings/serial.c").run(), "serial", "0", ("findings/serial.c", "after"));
}

#[test]
fn file_output_through_one_rank_is_found() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    first_finding(&job(mpi, 4, "findings/one_writer.c").run(), "serial_io", "0", ("findings/one_writer.c", "write"));
}

#[test]
fn uneven_work_that_ends_at_changing_calls_is_one_imbalance_and_no_serial_section() {
    let Some(mpi) = Mpi::any() else { return };
    let findings = job(mpi, 2, "findings/skips.c").run().report()["findings"].take();
    let first = &findings[0];
    assert!(first["kind"] == "imbalance" && first["ranks"] == "0" && first["pattern"] == "always", "{findings:#}");
    assert!(!first["text"].as_str().unwrap().contains("no work there"), "{first:#}");
}

#[test]
fn file_output_in_tiny_pieces_is_found() {
    let Some(mpi) = Mpi::any() else { return };
    first_finding(&job(mpi, 2, "findings/tiny_writes.c").run(), "small_io", "0-1", ("findings/tiny_writes.c", "write"));
}

#[test]
fn a_flood_of_small_messages_is_found() {
    let Some(mpi) = Mpi::any() else { return };
    first_finding(&job(mpi, 2, "findings/flood.c").run(), "small_messages", "0-1", ("findings/flood.c", "send"));
}

#[test]
fn heavy_polling_is_found() {
    let Some(mpi) = Mpi::any() else { return };
    first_finding(&job(mpi, 2, "findings/polling.c").run(), "polling", "0-1", ("findings/polling.c", "poll"));
}

#[test]
fn a_balanced_job_has_no_finding_even_with_more_ranks_than_cores() {
    for (mpi, ranks) in [(Mpi::open_mpi(), 16), (Mpi::mpich(), 4)] {
        let Some(mpi) = mpi else { continue };
        let job = job(mpi, ranks, IMBALANCE).args(["80", "0", "79", "0", "0", "0"]).run();
        assert_eq!(job.report()["findings"], serde_json::json!([]));
    }
}

#[test]
fn the_ranks_of_a_hanging_job_are_grouped_by_line_smallest_group_first() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let site = |mark| marked_site("findings/deadlock.c", mark);
    let mut job = job(mpi, 6, "findings/deadlock.c").start();
    job.wait_for_run("a status", |run| !run.statuses().is_empty());
    let stalls = |run: &std::path::Path| -> Vec<Value> {
        let findings = rankfold_tests::report(run)["findings"].take();
        findings.as_array().unwrap().iter().filter(|finding| finding["kind"] == "stall").cloned().collect()
    };
    job.wait_until("all ranks' statuses", |job| {
        let groups = stalls(&job.run_directory());
        groups.iter().map(|group| rankfold_tests::expand_ranks(group["ranks"].as_str().unwrap()).len()).sum::<usize>()
            == 6
    });
    let groups: Vec<_> = stalls(&job.run_directory())
        .iter()
        .map(|group| group["text"].as_str().unwrap().split(" for ").next().unwrap().to_owned())
        .collect();
    assert_eq!(
        groups,
        [
            format!("Rank 2 in MPI_Recv from 0 at {}", site("receive")),
            format!("Rank 4 computing since MPI_Bcast at {}", site("last")),
            format!("Ranks 0-1,3,5 in MPI_Barrier at {}", site("barrier")),
        ]
    );
}

/// Before the hot spot starts, jitter has made more ranks slow than the findings list one by one.
#[test]
fn a_moving_hot_spot_among_100_000_simulated_ranks_is_told_from_their_jitter() {
    let (_turn, directory) = (Turn::take(), tempfile::tempdir().unwrap());
    let job = Simulation { ranks: 100_000, windows: 270, steps: 1, noise: 0.3, killed: true, ..Simulation::default() };
    job.write(directory.path()).unwrap();
    let report = Report::build(&Run::open(directory.path()).unwrap());

    let (found, hot) = (&report.findings[0], job.hot_windows());
    let ranks = format!("{}-{}", job.hot_ranks(hot.start).start, job.hot_ranks(hot.end - 1).end - 1);
    assert_eq!(
        (found.ranks.brief(40), found.start_seconds, found.end_seconds),
        (ranks, hot.start.into(), hot.end.into())
    );
    let lost = report.timeline[hot.start as usize..hot.end as usize].iter();
    let lost: f64 = lost.map(|window| window.max_compute_seconds - window.mean_compute_seconds).sum();
    assert!((found.recoverable_seconds - lost).abs() < 1e-6, "{} of {lost}", found.recoverable_seconds);
}
