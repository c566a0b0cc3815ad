//! Stack samples, from both sources: what they show, and that the program never notices them.

mod functions;
mod hangs;
mod harmless;
mod python;
mod threads;

use rankfold_kernel::sampling::{check_perf, check_timers};
use rankfold_tests::{Finished, skip};
use serde_json::Value;

const SOURCE: &str = "RANKFOLD_SAMPLE_SOURCE";

/// Those that this machine allows.
fn sources() -> Vec<&'static str> {
    let usable =
        |(name, outcome): (_, Result<(), _>)| outcome.inspect_err(|why| skip(&format!("{why}"))).ok().map(|()| name);
    [("perf", check_perf()), ("timer", check_timers())].into_iter().filter_map(usable).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

fn texts<'a>(values: &'a Value, key: &str) -> Vec<&'a str> {
    list(values).iter().map(|value| value[key].as_str().unwrap_or_default()).collect()
}

#[track_caller]
fn with<'a>(values: &'a Value, key: &str, wanted: &str) -> &'a Value {
    list(values).iter().find(|value| value[key] == wanted).unwrap_or_else(|| panic!("no {wanted} in {values:#}"))
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64, share: f64) {
    assert!((figure.as_f64().unwrap() / expected - 1.0).abs() <= share, "{figure} is not near {expected}");
}

#[track_caller]
fn assert_says(finding: &Value, words: &str) {
    assert!(finding["text"].as_str().unwrap().contains(words), "{words:?} is not in {finding:#}");
}

/// Each stack, and its number of samples.
fn folded(job: &Finished) -> Vec<(String, u64)> {
    let text = job.rankfold(&["export", "run", "--format", "folded", "-o", "-"]);
    let parse = |line: &str| line.rsplit_once(' ').map(|(stack, count)| (stack.to_owned(), count.parse().unwrap()));
    text.lines().map(|line| parse(line).unwrap()).collect()
}

fn samples_in(stacks: &[(String, u64)], is_wanted: impl Fn(&str) -> bool) -> u64 {
    stacks.iter().filter(|(stack, _)| is_wanted(stack)).map(|(_, count)| count).sum()
}
