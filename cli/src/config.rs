//! `rankfold config`: what a script or a build needs in order to use the library.

use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Args {
    /// The path of librankfold.so, for LD_PRELOAD
    #[arg(long)]
    lib: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.lib {
        println!("{}", std::env::current_exe()?.with_file_name("librankfold.so").display());
    }
    Ok(ExitCode::SUCCESS)
}
