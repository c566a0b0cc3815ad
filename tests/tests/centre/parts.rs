//! A stretch of the trace, a choice of the files, and the tables that scripts read.

use rankfold_tests::{Finished, Mpi, marked_site};
use serde_json::{Value, json};

#[test]
fn only_the_chosen_stretch_is_traced_and_the_totals_stay_whole() {
    // The ends lie inside a window, and then on the edges of some.
    for (mpi, interval) in Mpi::with_each(["1s", "100ms"]) {
        let options = ["--trace", "all", "--trace-from", "300ms", "--trace-for", "0.2", "--interval", interval];
        let job = mpi.job(2, mpi.compile("ring.c")).args(["400", "0.002"]).options(options).run();
        let (report, events) = (job.report(), job.events());
        let trace = &report["trace"];
        assert_eq!([&report["calls"]["MPI_Send"]["count"], &trace["events_lost"]], [800, 0]);
        assert_eq!([&trace["from_seconds"], &trace["to_seconds"]], [0.3, 0.5]);
        assert!(!events.is_empty() && trace["events_kept"] == events.len());
        assert!(
            events
                .iter()
                .all(|event| event.start_ns + event.duration_ns >= 299_999_000 && event.start_ns < 500_001_000)
        );
        // No call inside the stretch is missing, so each rank's calls follow the program's order.
        for pair in events.windows(2).filter(|pair| pair[0].rank == pair[1].rank) {
            let next = [("MPI_Irecv", "MPI_Send"), ("MPI_Send", "MPI_Wait"), ("MPI_Wait", "MPI_Irecv")];
            assert!(next.contains(&(&pair[0].call, &pair[1].call)), "{pair:?}");
        }
        assert_eq!(report["waits"]["method"], "estimated", "a part of the trace gives no exact replay");
        assert!(job.stderr.contains("traced only from 300 ms to 500 ms"));
    }
}

#[test]
fn a_call_that_spans_the_whole_stretch_is_kept() {
    let Some(mpi) = Mpi::any() else { return };
    let options = ["--trace", "all", "--trace-from", "200ms", "--trace-for", "1ms"];
    let job = mpi.job(2, mpi.compile("centre/one_wait.c")).options(options).run();
    assert_eq!(job.events().iter().map(|event| (event.rank, &*event.call)).collect::<Vec<_>>(), [(0, "MPI_Barrier")]);
}

#[test]
fn a_stretch_that_never_came_is_named() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(2, mpi.compile("ring.c")).options(["--trace-from", "10m"]).run();
    assert!(job.events().is_empty() && job.report()["trace"]["missing"] == "");
    assert!(job.stderr.contains("kept none of 604 events, since tracing was to begin at 600 s"), "{}", job.stderr);
}

fn written(job: &Finished, table: &str) -> Value {
    let prefix = format!("{}/", job.directory().canonicalize().unwrap().display());
    let rows = job.report()[table].as_object().unwrap().clone().into_iter();
    rows.map(|(path, row)| (path.replace(&prefix, ""), row["bytes_written"].clone())).collect()
}

#[test]
fn files_are_chosen_by_pattern_and_numbered_ones_share_a_row() {
    let Some(mpi) = Mpi::any() else { return };
    for (options, expected) in [
        (&["--merge-numbered-files", "--max-files", "2"][..], json!({ "ckpt.*.*.h5": 800, "run.log": 20 })),
        (&["--io-exclude", "ckpt.?.0001*:*.log", "--merge-numbered-files"], json!({ "ckpt.*.*.h5": 600 })),
        (&["--io-exclude", "ckpt.*"], json!({ "run.log": 20 })),
        (
            &["--io-exclude", "*", "--io-include", "ckpt.1.0003?.h5", "--merge-numbered-files"],
            json!({ "ckpt.*.*.h5": 100 }),
        ),
    ] {
        let job = mpi.job(2, mpi.compile("centre/numbered.c")).options(options).run();
        assert_eq!(written(&job, "files"), expected, "{options:?}");
    }
}

#[test]
fn each_file_system_has_the_sum_of_its_files_even_past_the_last_row() {
    let Some(mpi) = Mpi::any() else { return };
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let job = mpi.job(2, mpi.compile("centre/numbered.c")).arg(memory.path());
    let job = job.options(["--max-files", "5", "--io-include"]).options([memory.path()]).run();
    let (report, sums) = (job.report(), written(&job, "file_systems"));
    assert_eq!([&sums["/dev/shm"], &report["file_systems"]["/dev/shm"]["type"]], [&json!(14), &json!("tmpfs")]);
    assert_eq!(sums.as_object().unwrap().values().filter(|bytes| **bytes == 820).count(), 1, "{sums}");
    assert_eq!(report["files"]["other"]["bytes_written"], 820 + 14 - 100);
    assert!(job.rankfold(&["report", "run"]).contains("/dev/shm (tmpfs)"));
}

#[test]
fn the_json_has_the_messages_and_each_offset_and_the_text_a_row_for_a_line() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(3, mpi.compile("centre/two_calls.c")).run();
    let (report, line) = (job.report(), marked_site("centre/two_calls.c", "twice"));
    assert_eq!(report["messages"], json!([{ "from": 1, "to": 0, "count": 5, "bytes": 40 }]));
    let sites = report["sites"].as_array().unwrap().iter().filter(|site| site["site"] == line);
    assert_eq!(sites.map(|site| site["count"].clone()).collect::<Vec<_>>(), [9, 9]);
    let text = job.rankfold(&["report", "run"]);
    let table = text.split("\n\n").find(|table| table.starts_with("Sites")).unwrap();
    let rows: Vec<_> = table.lines().filter(|row| row.contains(&line)).collect();
    assert!(rows.len() == 1 && rows[0].contains(" 18 "), "{table}");
}

#[test]
fn the_calls_in_which_a_job_was_killed_are_listed_as_unfinished() {
    let run = rankfold_tests::repository().join("tests/fixtures/format-2/killed");
    let report = rankfold_tests::report(&run);
    let stuck = report["stalls"].as_array().unwrap().iter().filter(|stall| stall["state"] == "in_call");
    let text = rankfold_tests::rankfold(["report".as_ref(), run.as_os_str()]);
    let table = text.split("\n\n").find(|table| table.starts_with("Sites")).unwrap();
    assert!(table.contains("unfinished") && stuck.clone().count() == 2);
    for stall in stuck {
        let listed =
            report["unfinished"].as_array().unwrap().iter().find(|call| call["site"] == stall["site"]).unwrap();
        assert_eq!([&listed["ranks"], &listed["waits_for"]], [&stall["ranks"], &stall["waits_for"]]);
        assert!(
            listed["seconds"].as_f64() >= stall["seconds"].as_f64() && table.contains(stall["site"].as_str().unwrap())
        );
    }
}

#[test]
fn an_alert_says_how_long_it_held() {
    let Some(mpi) = Mpi::any() else { return };
    let options = ["--interval", "50ms", "--metric", "alert when max(wall) >= 0 for 3 windows"];
    let report = mpi.job(2, mpi.compile("ring.c")).args(["50", "0.01"]).options(options).run().report();
    let end = &report["windows"].as_array().unwrap().last().unwrap()["end_seconds"];
    assert_eq!([&report["alerts"][0]["held"], &report["alerts"][0]["windows"]], [&json!([[0.0, end]]), &json!(1)]);
}

#[test]
fn a_pattern_takes_the_row_from_a_file_of_mpi_io_too() {
    for mpi in Mpi::all() {
        let job = mpi.job(2, mpi.compile("io/layers.c")).arg("shared.dat").options(["--io-exclude", "*"]).run();
        let report = job.report();
        let written = |(name, call): (&String, &Value)| name.starts_with("MPI_File") && call["bytes_written"] != 0;
        assert!(report["calls"].as_object().unwrap().iter().any(written));
        assert_eq!(report["files"], json!({}));
    }
}
