//! The `rankfold` command: picks the subcommand and turns its errors into one line.
//!
//! A subcommand is a module with a clap `Args` struct and `pub fn run(args: Args) -> anyhow::Result<ExitCode>`.

mod binaries;
mod compare;
mod config;
mod contrast;
mod doctor;
mod events;
mod export;
mod html;
mod installation;
mod list;
mod manual;
mod metric;
mod output;
mod plan;
mod programs;
mod progress;
mod report;
mod run;
mod stamp;
mod stdout;
mod top;
mod usage;

use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;

/// The MPI profiler that you leave on
#[derive(Parser)]
#[command(name = "rankfold", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Profile a job, from around its launcher or from inside it
    Run(run::Args),
    /// Show a run's findings and figures
    Report(report::Args),
    /// Watch a running job
    Top(top::Args),
    /// List the runs under some directories, the most wasteful first
    List(list::Args),
    /// Set two or more runs side by side, or fail if one got slower
    Compare(compare::Args),
    /// Print the kept events as CSV
    Events(events::Args),
    /// Write a run as OTF2, a Perfetto trace, TAU profiles or CSV
    Export(export::Args),
    /// Add metrics to a running job
    Metric(metric::Args),
    /// Show the reduction network and each operator's place in it, for a run or a job's shape
    Plan(plan::Args),
    /// Print the library's path, or the flags to compile and link with it
    Config(config::Args),
    /// Check that a job can be profiled here, and say what to do about each fault
    Doctor(doctor::Args),
    /// Print completions for a shell
    Completions(manual::CompletionsArgs),
    /// Write the man pages
    Manual(manual::PagesArgs),
    /// What Open MPI calls to start each rank of a `rankfold run`
    #[command(name = run::agent::SUBCOMMAND, hide = true)]
    StartRank(run::agent::Args),
}

fn main() -> ExitCode {
    // SAFETY: restoring a signal's default action has no preconditions. A closed pipe then ends us quietly.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return usage::explain(&error),
    };
    let outcome = match command {
        Command::Report(args) => report::run(args),
        Command::Top(args) => top::run(args),
        Command::List(args) => list::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Run(args) => run::run(args),
        Command::Events(args) => events::run(args),
        Command::Export(args) => export::run(args),
        Command::Metric(args) => metric::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Config(args) => config::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => manual::print_completions(args, Cli::command()),
        Command::Manual(args) => manual::write_pages(args, Cli::command()),
        Command::StartRank(args) => run::agent::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("rankfold: {error:#}");
        ExitCode::FAILURE
    })
}
