//! Many runs under one root, the gate on a slower run, and the parts of a run that scripts ask for.

mod gate;
mod listing;
mod parts;
mod roots;

use rankfold_tests::{Job, Mpi, rankfold_command};
use serde_json::Value;
use std::path::Path;

/// A quiet job of two ranks that makes its run under `root` in its directory.
fn under_root(mpi: &Mpi, program: &str) -> Job {
    let job = mpi.job(2, mpi.compile(program)).env_remove("RANKFOLD_OUTPUT");
    job.env("RANKFOLD_OUTPUT_ROOT", "root").env("RANKFOLD_QUIET", "yes")
}

/// The status, standard output and standard error of a `rankfold` command in `place`.
fn outcome(place: &Path, arguments: &[&str]) -> (i32, String, String) {
    let mut command = rankfold_command();
    let output =
        command.args(arguments).current_dir(place).env("RANKFOLD_CACHE", place.join("cache")).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[track_caller]
fn listed(place: &Path, arguments: &[&str]) -> Vec<Value> {
    let (status, stdout, stderr) = outcome(place, &[&["list", "--json"], arguments].concat());
    assert_eq!(status, 0, "{stderr}");
    serde_json::from_str::<Value>(&stdout).unwrap()["runs"].as_array().unwrap().clone()
}

fn column<'a>(runs: &'a [Value], key: &str) -> Vec<&'a str> {
    runs.iter().map(|run| run[key].as_str().unwrap_or("-")).collect()
}
