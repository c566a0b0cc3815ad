//! `rankfold events`: the kept events as CSV, and what the exports share with it.

pub mod batch_channel;
pub mod join;
pub mod members;
pub mod regions;
pub mod requests;
pub mod source;
pub mod table;

use anyhow::{Context, Result};
use source::{Selection, Source};
use std::io;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Add rows for probes, and the columns kind, tag, communicator, file, bytes_out, bytes_in and value
    #[arg(long)]
    detailed: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = args.selection.open()?;
    let mut source = Source::new(&run, &args.selection)?;
    table::write(&mut source, args.detailed, &mut io::stdout().lock()).context("cannot write to standard output")?;
    source.note_absent_events();
    source.finish();
    Ok(ExitCode::SUCCESS)
}
