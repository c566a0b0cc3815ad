//! Measures the HTML report of simulated runs: its size, and the time to write it and to open it.
//!
//! `cargo build --release && cargo bench -p rankfold-tests --bench html`

use rankfold_simulated::Simulation;
use rankfold_tests::{Browser, Engine, rankfold};
use std::process::ExitCode;
use std::time::Instant;

const MOST_BYTES: u64 = 10_000_000;
const MOST_MILLISECONDS: u64 = 2000;
const OPENINGS: usize = 5;

fn main() -> ExitCode {
    let mut is_within_targets = true;
    println!("simulated run                      write    page  opening: median (least, most)");
    for (ranks, windows, steps, noise) in [(256, 60, 20, 0.02), (100_000, 3600, 100, 0.02)] {
        let scratch = tempfile::tempdir().unwrap();
        let (run, page) = (scratch.path().join("run"), scratch.path().join("report.html"));
        Simulation { ranks, windows, steps, noise, ..Simulation::default() }.write(&run).unwrap();
        let started = Instant::now();
        rankfold(["report".as_ref(), &*run, "--html".as_ref(), &page]);
        let (writing, bytes) = (started.elapsed().as_secs_f64(), page.metadata().unwrap().len());

        print!("{ranks:7} ranks, {windows:4} windows  {writing:8.1} s  {:3.1} MB", bytes as f64 / 1e6);
        is_within_targets &= bytes < MOST_BYTES;
        for engine in Engine::ALL {
            let mut openings = [(); OPENINGS].map(|()| {
                let mut browser = Browser::shared(engine).expect("both browsers are needed");
                let milliseconds = browser.open(&page, "");
                browser.quit();
                milliseconds
            });
            openings.sort_unstable();
            let [least, median, most] = [0, OPENINGS / 2, OPENINGS - 1].map(|position| openings[position]);
            print!("  {engine:?} {median} ms ({least}, {most})");
            is_within_targets &= median < MOST_MILLISECONDS;
        }
        println!();
    }
    if is_within_targets { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
