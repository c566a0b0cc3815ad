//! Times `rankfold list` on many copies of one simulated run, beside `find` on the same tree.
//!
//! `cargo bench -p rankfold --bench listing`. The copies are hard links in `TMPDIR`, so they are in the page cache.

mod cost;

use rankfold_archive::paths;
use rankfold_simulated::Simulation;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

const RUNS: u32 = 10_000;
const USERS: u32 = 100;
const MOST_SECONDS: f64 = 5.0;

fn link_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).expect("a directory can be made");
    for entry in fs::read_dir(from).expect("the run can be listed").flatten() {
        match entry.path().is_dir() {
            true => link_tree(&entry.path(), &to.join(entry.file_name())),
            false => fs::hard_link(entry.path(), to.join(entry.file_name())).expect("a link can be made"),
        }
    }
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, without the flag and without optimisation.
    if !env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let scratch = tempfile::tempdir().expect("a scratch directory");
    let [model, root, cache] = ["model", "root", "cache"].map(|name| scratch.path().join(name));
    Simulation::realistic(64, 600).write(&model).expect("the run can be written");
    rankfold_report::summary_after_job(&model).expect("the run opens");
    let run = |number: u32| root.join(format!("user{}/run{number}", number % USERS));
    (0..RUNS).for_each(|number| link_tree(&model, &run(number)));

    let mut list = Command::new(env!("CARGO_BIN_EXE_rankfold"));
    list.args(["list", "--json"]).arg(&root).env("RANKFOLD_CACHE", cache);
    let find = cost::median_of(3, Command::new("find").arg(&root), || ()).seconds;
    println!(
        "{RUNS} simulated runs of 64 ranks and 600 windows\n\n| runs | seconds | over `find` | peak MiB |\n|---|--:|--:|--:|"
    );
    let mut row = |name: &str, repeats| {
        let cost = cost::median_of(repeats, &mut list, || ());
        println!("| {name} | {:.2} | {:.1} | {:.0} |", cost.seconds, cost.seconds / find, cost.peak_mib);
        cost.seconds
    };
    let stored = row("all stored their rows", 3);
    (0..RUNS / 10).for_each(|number| fs::remove_file(paths::headline(&run(number))).expect("it has a headline"));
    row("a tenth stored none: the first listing", 1);
    let cached = row("a tenth stored none: later listings", 3);
    if stored.max(cached) <= MOST_SECONDS { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
