//! `rankfold list`: one row for each run under some directories.

mod cache;
mod choice;
mod reading;
mod search;
mod views;

use crate::stdout::print_with;
use anyhow::Result;
use choice::{Filters, SortKey};
use rankfold_report::headline::Headline;
use rankfold_report::text::{counted, printable};
use serde::Serialize;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// Directories to search for runs [default: RANKFOLD_OUTPUT_ROOT, or the working directory]
    #[arg(value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// Print everything as JSON
    #[arg(long, group = "view")]
    json: bool,
    /// Print everything as CSV
    #[arg(long, group = "view")]
    csv: bool,
    /// What to sort by. The largest figure comes first, but the lowest efficiency; names go from A to Z
    #[arg(long, value_name = "KEY", default_value = "saving", ignore_case = true)]
    sort: SortKey,
    /// Sort the other way round
    #[arg(long)]
    reverse: bool,
    /// Show only the first N runs
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct Row {
    directory: String,
    #[serde(flatten)]
    headline: Headline,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if args.directories.is_empty() {
        args.directories.push(rankfold_settings::Settings::from_env().0.output_root.unwrap_or_else(|| ".".into()));
    }
    let found = search::runs_under(&args.directories)?;
    let mut rows = reading::rows(&found.runs);
    rows.retain(|row| args.filters.admit(&row.headline));
    args.sort.sort(&mut rows, args.reverse);
    let shown = &rows[..rows.len().min(args.rows.unwrap_or(usize::MAX))];
    print_with(|out| match (args.json, args.csv) {
        (true, _) => views::json(shown, &found.closed, out),
        (_, true) => views::csv(shown, out),
        _ => views::text(shown, &rows, found.runs.len(), out),
    })?;
    if let Some(first) = found.closed.first() {
        let (folders, first) = (counted(found.closed.len() as u64, "folder"), first.to_string_lossy());
        crate::stderr::say(format_args!("left out {folders} that you cannot read, such as {}", printable(&first)));
    }
    Ok(ExitCode::SUCCESS)
}
