//! `rankfold events` and `rankfold export` on real jobs, read back by each format's own readers.

mod events;
mod otf2;
mod output;
mod perfetto;
mod stacks;
mod tau;

use rankfold_tests::{Finished, Mpi};
use serde_json::Value;
use std::collections::BTreeMap;

const MESSAGES: &str = "exports/messages.c";

/// A job with every rank's events kept.
fn whole(mpi: &Mpi, ranks: u32, program: &str, arguments: &[&str]) -> Finished {
    mpi.job(ranks, mpi.compile(program)).args(arguments).env("RANKFOLD_TRACE", "all").run()
}

/// A job of which most events are not kept.
fn reduced(mpi: &Mpi) -> Finished {
    let settings = [("RANKFOLD_INTERVAL", "100ms"), ("RANKFOLD_TOLERANCE", "0.4"), ("RANKFOLD_CLUSTERS", "2")];
    let job = mpi.job(4, mpi.compile("exports/turns.c")).envs(&settings).run();
    let trace = &job.report()["trace"];
    assert!(trace["events_kept"].as_u64().unwrap() * 2 < trace["events_seen"].as_u64().unwrap(), "{trace}");
    job
}

/// For each call in a report, the sum of some of its figures.
fn reported(report: &Value, figures: &[&str]) -> BTreeMap<String, u64> {
    let sum = |call: &Value| figures.iter().map(|figure| call[figure].as_u64().unwrap_or(0)).sum();
    report["calls"].as_object().unwrap().iter().map(|(name, call)| (name.clone(), sum(call))).collect()
}

fn add_up(amounts: impl IntoIterator<Item = (String, u64)>) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for (name, amount) in amounts {
        *sums.entry(name).or_default() += amount;
    }
    sums
}
