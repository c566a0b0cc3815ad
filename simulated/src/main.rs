//! Writes a simulated run from the command line.

use clap::Parser;
use rankfold_simulated::Simulation;
use std::path::PathBuf;
use std::process::ExitCode;

/// Writes the run of a made-up stencil code
#[derive(Parser)]
struct Args {
    directory: PathBuf,
    #[command(flatten)]
    simulation: Simulation,
}

fn main() -> ExitCode {
    let args = Args::parse();
    match args.simulation.write(&args.directory) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("simulate-run: {}: {error}", args.directory.display());
            ExitCode::FAILURE
        }
    }
}
