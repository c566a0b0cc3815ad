//! `rankfold compare`: runs side by side, with the first as the baseline.

use crate::report::Rows;
use crate::stdout::print_with;
use anyhow::{Result, ensure};
use rankfold_archive::Run;
use rankfold_report::compare::Comparison;
use rankfold_report::gate::{Gate, Outcome};
use rankfold_report::{Report, text};
use serde::Serialize;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// The directories of two or more runs; the first is the baseline
    #[arg(value_name = "DIR", required = true)]
    directories: Vec<PathBuf>,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    /// Exit with status 3 if a run's wall time exceeds the baseline's by more than this, such as 10%,
    /// and with status 4 if a run is incomplete
    #[arg(long, value_name = "PERCENT", value_parser = share, allow_hyphen_values = true)]
    fail_if_slower: Option<f64>,
    #[command(flatten)]
    rows: Rows,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    comparison: &'a Comparison,
    gate: &'a Option<Gate>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| (0.0..1e6).contains(number));
    match (text.trim().strip_suffix('%').and_then(number), number(text)) {
        (Some(percent), _) => Ok(percent / 100.0),
        (_, Some(share @ ..1.0)) => Ok(share),
        (_, Some(_)) => Err("it could be a percentage or a factor; write it with %, as in 10%"),
        _ => Err("it must be a percentage such as 10% or 2.5%"),
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.directories.len() >= 2, "compare needs the directories of at least two runs");
    let runs: Vec<Run> = args.directories.iter().map(Run::open).collect::<Result<_, _>>()?;
    let comparison = Comparison::of(runs.into_iter().map(|run| Report::build(&run)));
    let gate = args.fail_if_slower.map(|limit| Gate::of(&comparison, limit));
    print_with(|out| {
        if args.json {
            serde_json::to_writer_pretty(&mut *out, &Document { comparison: &comparison, gate: &gate })?;
            writeln!(out)
        } else {
            out.write_all(text::comparison(&comparison, args.rows.limit()).as_bytes())?;
            out.write_all(gate.as_ref().map(text::gate).unwrap_or_default().as_bytes())
        }
    })?;
    // An error is 1, and a wrong command line 2.
    Ok(ExitCode::from(match gate.map(|gate| gate.outcome) {
        None | Some(Outcome::Passed) => 0,
        Some(Outcome::Slower) => 3,
        Some(Outcome::Incomplete) => 4,
    }))
}
