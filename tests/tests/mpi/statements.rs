//! Holds a run against what its program stated through `mpi-tests/expect.h`.

use rankfold_tests::{Event, Finished, Job, Mpi, events, report};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Debug;
use std::path::Path;

const NOBODY: i64 = -1;
const ANYBODY: i64 = -2;

/// Calls that a program need not state.
const IMPLIED: [&str; 3] = ["MPI_Init", "MPI_Finalize", "MPI_Pcontrol"];

#[derive(Deserialize)]
struct Statement {
    rank: u32,
    call: String,
    site: String,
    peer: i64,
    count: u64,
    bytes_out: u64,
    bytes_in: u64,
}

/// A job that keeps every event. Its windows are short, so that rankfold's exchange runs among the calls.
pub fn traced(mpi: &Mpi, ranks: u32, program: impl AsRef<OsStr>) -> Job {
    mpi.job(ranks, program).envs(&[("RANKFOLD_TRACE", "all"), ("RANKFOLD_INTERVAL", "10ms")])
}

/// Runs a program on every MPI, and checks the runs.
#[track_caller]
pub fn run_as_stated(ranks: u32, program: &str, flags: &[&str]) {
    for mpi in Mpi::all() {
        assert_as_stated(&traced(mpi, ranks, mpi.compile_with(program, flags)).run());
    }
}

/// Returns the report.
#[track_caller]
pub fn assert_as_stated(job: &Finished) -> Value {
    assert_run_as_stated(&job.run_directory(), &job.directory().join("expected"))
}

#[track_caller]
pub fn assert_run_as_stated(run: &Path, statements: &Path) -> Value {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(statements).unwrap();
    let statements: Vec<Statement> = reader.deserialize().map(Result::unwrap).collect();
    let report = report(run);
    let is_checked = |call: &str| {
        call.starts_with("MPI_") && (!IMPLIED.contains(&call) || statements.iter().any(|stated| stated.call == call))
    };
    let mut differences = compare(stated_totals(&statements), reported_totals(&report, is_checked));
    let mut events = events(run);
    events.retain(|event| is_checked(&event.call));
    differences.extend(compare_events(&statements, &events));
    assert!(differences.is_empty(), "the run differs from what was stated:\n{}", differences.join("\n"));
    assert_whole(&report);
    report
}

#[track_caller]
pub fn assert_whole(report: &Value) {
    assert_eq!(report["complete"], true, "{}", report["ending"]);
    assert_eq!(report["faults"].to_string(), "[]");
    assert_eq!(report["trace"]["events_lost"], 0);
}

const TOTALS: [&str; 5] = ["count", "bytes_sent", "bytes_received", "bytes_written", "bytes_read"];

fn stated_totals(statements: &[Statement]) -> BTreeMap<(&str, &str), u64> {
    let mut totals = BTreeMap::new();
    for stated in statements {
        let [count, sent, received, written, read] = TOTALS;
        let (out, into) = if stated.call.starts_with("MPI_File_") { (written, read) } else { (sent, received) };
        for (key, amount) in [(count, stated.count), (out, stated.bytes_out), (into, stated.bytes_in)] {
            *totals.entry((stated.call.as_str(), key)).or_default() += amount;
        }
    }
    totals
}

fn reported_totals(report: &Value, is_checked: impl Fn(&str) -> bool) -> BTreeMap<(&str, &str), u64> {
    let calls = report["calls"].as_object().unwrap().iter().filter(|(call, _)| is_checked(call));
    calls.flat_map(|(call, figures)| TOTALS.map(|key| ((call.as_str(), key), figures[key].as_u64().unwrap()))).collect()
}

/// Calls and bytes for each rank, call, line and peer.
fn compare_events(statements: &[Statement], events: &[Event]) -> Vec<String> {
    let mut stated = BTreeMap::<_, (u64, u64)>::new();
    for statement in statements {
        let key = (statement.rank, statement.call.as_str(), statement.site.as_str(), statement.peer);
        let (calls, bytes) = stated.entry(key).or_default();
        *calls += statement.count;
        *bytes += statement.bytes_out + statement.bytes_in;
    }
    let mut kept = BTreeMap::<_, (u64, u64)>::new();
    for event in events {
        let key = |peer| (event.rank, event.call.as_str(), event.line(), peer);
        let peer = if stated.contains_key(&key(ANYBODY)) { ANYBODY } else { event.peer.unwrap_or(NOBODY) };
        let (calls, bytes) = kept.entry(key(peer)).or_default();
        *calls += event.repeat;
        *bytes += event.bytes;
    }
    compare(stated, kept)
}

fn compare<K: Ord + Debug, V: Default + PartialEq + Debug>(
    stated: BTreeMap<K, V>,
    found: BTreeMap<K, V>,
) -> Vec<String> {
    let mut both = BTreeMap::<K, (V, V)>::new();
    stated.into_iter().for_each(|(key, value)| both.entry(key).or_default().0 = value);
    found.into_iter().for_each(|(key, value)| both.entry(key).or_default().1 = value);
    let different = both.iter().filter(|(_, (stated, found))| stated != found);
    different.map(|(key, (stated, found))| format!("{key:?}: stated {stated:?}, found {found:?}")).collect()
}
