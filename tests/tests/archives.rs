//! The commands on runs that an earlier version wrote, whole and damaged.
//!
//! `tests/fixtures/format-1` must never be written again: it stands for the runs that users have kept.
//! `complete` is `exports/messages.c` on three ranks with `--trace all`. `aborted` is `exports/aborted.c` on two.

use rankfold_tests::{events, rankfold_command, report, repository};
use serde_json::json;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures/format-1").join(name)
}

/// A directory that holds a copy of a fixture as `run`.
fn copy_of(name: &str) -> TempDir {
    let place = TempDir::new().unwrap();
    assert!(Command::new("cp").arg("-r").arg(fixture(name)).arg(place.path().join("run")).status().unwrap().success());
    place
}

/// Whether the command succeeded, and all that it printed.
fn outcome(place: &Path, line: &str) -> (bool, String) {
    let output = rankfold_command().args(line.split(' ')).current_dir(place).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(matches!(output.status.code(), Some(0 | 1)), "rankfold {line}: {}\n{printed}", output.status);
    (output.status.success(), printed)
}

#[test]
fn a_complete_run_of_format_1_is_still_read() {
    let report = report(&fixture("complete"));
    assert_eq!((&report["complete"], &report["ranks"]), (&json!(true), &json!(3)));
    let figures = |call: &str| ["count", "bytes_sent", "bytes_received"].map(|key| report["calls"][call][key].clone());
    assert_eq!(figures("MPI_Sendrecv"), [3, 40 + 41 + 42, 40 + 41 + 42]);
    assert_eq!(figures("MPI_Irecv"), [2, 0, 11]);
    assert_eq!(figures("MPI_Iprobe"), [100, 0, 0]);
    assert_eq!(report["files"]["/tmp/job/a,\"b\"\n.txt"]["bytes_written"], 123);

    let events = events(&fixture("complete"));
    assert_eq!(events.iter().map(|event| event.repeat).sum::<u64>(), report["trace"]["events_seen"]);
    let first = events.iter().find(|event| event.call == "MPI_Irecv").unwrap();
    assert_eq!((first.rank, first.peer, first.bytes), (0, Some(2), 11));
}

#[test]
fn an_aborted_run_of_format_1_is_still_read() {
    let report = report(&fixture("aborted"));
    assert_eq!((&report["complete"], &report["calls"]["MPI_Send"]["bytes_sent"]), (&json!(false), &json!(5 * 8)));
    let sends = events(&fixture("aborted")).into_iter().filter(|event| event.call == "MPI_Send");
    assert_eq!(sends.map(|send| (send.rank, send.peer, send.bytes)).collect::<Vec<_>>(), [(1, Some(0), 8); 5]);
    assert!(outcome(&fixture("."), "report aborted").1.contains("MPI_Abort"));
}

#[test]
fn every_command_gives_what_is_intact_and_names_what_is_not() {
    let mut random = fastrand::Rng::with_seed(4);
    let victims = [("complete", "timeline.rkf"), ("complete", "traces/2.rkf"), ("aborted", "status/1.rkf")];
    for (round, (name, file)) in victims.into_iter().cycle().take(24).enumerate() {
        let place = copy_of(name);
        let run = place.path().join("run");
        let mut bytes = fs::read(run.join(file)).unwrap();
        let at = random.usize(..bytes.len());
        if round % 2 == 0 {
            bytes.truncate(at);
        } else {
            bytes[at] ^= 1 << random.u8(..8);
        }
        fs::write(run.join(file), bytes).unwrap();

        for line in ["report run", "events run", "export run --format perfetto -o out"] {
            let (has_succeeded, printed) = outcome(place.path(), line);
            assert!(has_succeeded && printed.contains(file), "rankfold {line}, with {file} harmed at {at}:\n{printed}");
        }
        let of_rank_0 = |run: &Path| events(run).into_iter().filter(|event| event.rank == 0).map(|event| event.call);
        assert!(of_rank_0(&run).eq(of_rank_0(&fixture(name))), "{file} harmed at {at}");
    }
}

#[test]
fn a_newer_format_gets_one_line() {
    let place = copy_of("complete");
    fs::write(place.path().join("run/timeline.rkf"), b"RANKFOLD\x02\0\0\0and whatever that format has").unwrap();
    for line in ["report run", "events run", "export run --format tau -o out", "top run --once"] {
        let refusal = "rankfold: run is in format 2, and this rankfold reads up to format 1; use a newer rankfold\n";
        assert_eq!(outcome(place.path(), line), (false, refusal.into()));
    }
}
