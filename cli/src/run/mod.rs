//! `rankfold run`: starts a job with the library in every rank, from around its launcher or from inside it.

pub mod agent;
pub mod directory;

mod abort;
mod around;
mod command_line;
mod environment;
mod forwarding;
mod inside;
mod options;
mod relay;
mod signals;

pub use options::Options;

use anyhow::Result;
use rankfold_settings::launcher_rank;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    override_usage = "rankfold run [OPTIONS] [--] mpirun -n 64 ./app\n       mpirun -n 64 rankfold run [OPTIONS] [--] ./app"
)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// A launcher's command line, a script that calls a launcher, or under a launcher the program itself
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // A shell that `srun` started looks like a rank too, but what is typed there names a launcher.
    match launcher_rank().filter(|_| !command_line::starts_with_launcher(&args.command)) {
        Some(rank) => Ok(inside::run(rank, &args)),
        None => around::run(&args),
    }
}

/// In one write, so that ranks' lines do not mix. A closed standard error must not change the job's status.
fn say(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("rankfold: {message}\n").as_bytes());
}

/// Gives the status that a shell gives.
fn cannot_start(program: &OsStr, error: &io::Error) -> ExitCode {
    let not_found = error.kind() == ErrorKind::NotFound;
    let here = Path::new(".").join(program);
    let hint =
        if not_found && here.is_file() && here.parent() == Some(".".as_ref()) { "; put ./ before it" } else { "" };
    say(format_args!("cannot start {program:?}: {error}{hint}"));
    ExitCode::from(if not_found { 127 } else { 126 })
}

const NO_MPI_SEEN: &str = "the job ended without the library having seen MPI start, so nothing was recorded";
const ASK_THE_DOCTOR: &str = "`rankfold doctor PROGRAM` tells whether a program can be profiled";
