//! `rankfold manual` and `rankfold completions`: man pages and shell completions, made from the declared options.

use crate::Cli;
use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

#[derive(clap::Args)]
pub struct PagesArgs {
    /// Where to write rankfold.1 and a page for each subcommand
    directory: PathBuf,
}

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: Shell,
}

pub fn write_pages(args: PagesArgs) -> Result<ExitCode> {
    fs::create_dir_all(&args.directory)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.directory))
        .with_context(|| format!("cannot write man pages to {:?}", args.directory))?;
    Ok(ExitCode::SUCCESS)
}

pub fn print_completions(args: CompletionsArgs) -> Result<ExitCode> {
    clap_complete::generate(args.shell, &mut Cli::command(), "rankfold", &mut io::stdout());
    Ok(ExitCode::SUCCESS)
}
