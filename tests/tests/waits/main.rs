//! Waiting and transfer, as the job estimates them and as the replay finds them.

mod findings;
mod known;

use rankfold_tests::{Finished, Mpi};
use serde_json::Value;

const PATTERNS: &str = "waits/patterns.c";

fn pattern(mpi: &Mpi, ranks: u32, arguments: &str, trace: &str) -> Finished {
    let job = mpi.job(ranks, mpi.compile(PATTERNS)).args(arguments.split(' '));
    // A rank that spins while it waits would keep the others from the few processors.
    job.envs(&[("RANKFOLD_TRACE", trace), ("OMPI_MCA_mpi_yield_when_idle", "1")]).run()
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn by_rank(report: &Value, key: &str) -> Vec<f64> {
    report["per_rank"].as_array().unwrap().iter().map(|rank| number(&rank[key])).collect()
}

#[track_caller]
fn assert_near(figure: f64, expected: f64, margin: f64) {
    assert!((figure - expected).abs() <= margin, "{figure} is not within {margin} of {expected}");
}
