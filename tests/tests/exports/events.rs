//! The rows of `rankfold events`.

use crate::{MESSAGES, add_up, reduced, reported, whole};
use rankfold_tests::{Finished, Mpi, marked_site};
use std::collections::BTreeMap;
use std::fs;

fn rows(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_rows_add_up_to_the_report(job: &Finished) {
    let (events, report) = (job.events(), job.report());
    assert_eq!(add_up(events.iter().map(|event| (event.call.clone(), event.repeat))), reported(&report, &["count"]));
    let is_mpi = |(name, _): &(String, u64)| name.starts_with("MPI_");
    let bytes = reported(&report, &["bytes_sent", "bytes_received", "bytes_read", "bytes_written"]);
    assert_eq!(
        add_up(events.iter().map(|event| (event.call.clone(), event.bytes)).filter(is_mpi)),
        add_up(bytes.into_iter().filter(is_mpi))
    );
    assert!(events.is_sorted_by_key(|event| (event.rank, event.start_ns)));
}

#[test]
fn a_receive_shows_its_true_peer_and_size_however_late_it_completes() {
    let Some(mpi) = Mpi::any() else { return };
    // The second is more calls than the command looks ahead.
    for calls_between in ["0", "20000"] {
        let job = whole(mpi, 3, MESSAGES, &[calls_between]);
        let events = job.events();
        let at = |mark| {
            let event = events.iter().find(|event| event.is_at(&marked_site(MESSAGES, mark))).unwrap();
            (event.call.as_str(), event.peer, event.bytes)
        };
        assert_eq!(at("any"), ("MPI_Irecv", Some(2), 11));
        assert_eq!(at("wait"), ("MPI_Wait", Some(2), 0));
        assert_eq!(at("both"), ("MPI_Startall", None, 20 + 22));
        assert_eq!(at("one"), ("MPI_Start", Some(0), 20));
        assert_eq!(at("cancelled"), ("MPI_Irecv", Some(0), 0));
        assert_rows_add_up_to_the_report(&job);
    }
}

#[test]
fn a_receive_whose_completion_was_not_kept_has_no_size() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = reduced(mpi);
    let rows = rows(&job.rankfold(&["events", "run"]));
    let number = |row: &BTreeMap<String, String>, column: &str| row[column].parse::<u64>().ok();
    assert_eq!(
        rows.iter().map(|row| number(row, "repeat").unwrap()).sum::<u64>(),
        job.report()["trace"]["events_kept"]
    );

    let mut unknown = 0;
    for row in rows.iter().filter(|row| row["call"] == "MPI_Irecv") {
        let sender = (number(row, "rank").unwrap() + 3) % 4;
        match number(row, "bytes") {
            Some(bytes) => assert_eq!((number(row, "peer"), bytes % 10), (Some(sender), 1 + sender)),
            None => unknown += 1,
        }
    }
    assert!(unknown > 0);
}

#[test]
fn the_columns_are_fixed_and_users_text_stays_text() {
    let Some(mpi) = Mpi::any() else { return };
    let job = whole(mpi, 3, MESSAGES, &[]);
    let plain = job.rankfold(&["events", "run"]);
    assert_eq!(plain.lines().next(), Some("rank,thread,start_ns,duration_ns,call,peer,bytes,repeat,site"));
    job.rankfold(&["export", "run", "--format", "csv", "-o", "events.csv"]);
    assert_eq!(fs::read_to_string(job.directory().join("events.csv")).unwrap(), plain);

    let detailed = rows(&job.rankfold(&["events", "run", "--rank", "0", "--detailed"]));
    assert!(detailed.iter().all(|row| row["rank"] == "0"));
    let write = detailed.iter().find(|row| row["site"] == marked_site(MESSAGES, "write")).unwrap();
    assert!(write["file"].ends_with("/a,\"b\"\\n.txt") && write["bytes_out"] == "123", "{write:?}");
    let probes = detailed.iter().filter(|row| row["repeat"].is_empty());
    let probes: Vec<_> = probes.map(|row| format!("{} {} {}", row["kind"], row["call"], row["value"])).collect();
    let expected =
        ["region_begin '=1+1 ", "region_begin inner ", "region_end '=1+1 ", "region_end inner ", "value residual 2.5"];
    assert_eq!(probes, expected);
}
