//! `rankfold report`: a run's findings and figures, as text, JSON or an HTML page.

use crate::binaries::Binaries;
use crate::stdout::print_with;
use anyhow::Result;
use rankfold_archive::Run;
use rankfold_report::{Report, json, text};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// The run's directory; its job may still be running
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Print everything as JSON
    #[arg(long, group = "view")]
    json: bool,
    /// Write one HTML file with charts, timelines and flame graphs, which works offline
    #[arg(long, group = "view", value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the end-of-run summary again
    #[arg(long, group = "view", conflicts_with = "binaries")]
    summary: bool,
    #[command(flatten)]
    rows: Rows,
    #[command(flatten)]
    binaries: Binaries,
}

/// How long the tables of a text are.
#[derive(clap::Args)]
pub struct Rows {
    /// Show up to this many rows of each table
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..))]
    rows: u32,
    /// Show every row
    #[arg(long, conflicts_with = "rows")]
    all: bool,
}

impl Rows {
    pub fn limit(&self) -> usize {
        if self.all { usize::MAX } else { self.rows as usize }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.summary {
        let summary = rankfold_report::summary(&args.directory)?;
        return print_with(|out| out.write_all(summary.as_bytes()));
    }
    let mut symbols = args.binaries.symbols()?;
    let run = Run::open(&args.directory)?;
    run.check_traces();
    if let Some(path) = args.html {
        return crate::html::write(&run, &mut symbols, &path).map(|()| ExitCode::SUCCESS);
    }
    let report = Report::build_with(&run, &mut symbols, &mut ());
    if args.json {
        print_with(|out| json::write(&report, &run, out))
    } else {
        print_with(|out| out.write_all(text::full(&report, args.rows.limit()).as_bytes()))
    }
}
