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
mod stderr;
mod stdout;
mod top;
mod usage;

use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;

/// The MPI profiler that you leave on
///
/// Start with `rankfold run mpirun -n 4 ./app`. It prints a summary when the job ends, and saves what it recorded
/// in a directory, called a run. `rankfold report DIR` shows that run in full.
#[derive(Parser)]
#[command(name = "rankfold", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Profile an MPI job, and save the result in a directory (a run)
    Run(run::Args),
    /// Show what slowed a job down, with tables by rank, function, call and file
    Report(report::Args),
    /// Watch a job while it runs, or see where it hangs
    Top(top::Args),
    /// List the runs under some directories, the most wasteful first
    List(list::Args),
    /// Show what changed between runs, or fail if one got slower
    Compare(compare::Args),
    /// Print the MPI and I/O calls in a run's trace as CSV
    Events(events::Args),
    /// Convert a run for other tools: OTF2, Perfetto, TAU, pprof, folded stacks or CSV
    Export(export::Args),
    /// Add your own metrics or alerts to a running job
    Metric(metric::Args),
    /// Show the messages that rankfold itself sends in a job, and where it computes each metric
    Plan(plan::Args),
    /// Print the library's path, or the flags to compile and link with it
    Config(config::Args),
    /// Check that a job can be profiled on this machine, and say how to fix each problem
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
        stderr::say(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
