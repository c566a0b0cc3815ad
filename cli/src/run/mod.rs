//! `rankfold run`: starts a job with the library in every rank, from around its launcher or from inside it.

pub mod agent;
pub mod directory;

mod abort;
mod around;
mod command_line;
mod environment;
mod forwarding;
mod inside;
mod messages;
mod options;
mod relay;
mod signals;
mod slurm;

pub use options::Options;

use anyhow::Result;
use rankfold_settings::launcher_rank;
use std::ffi::OsString;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    override_usage = "rankfold run [OPTIONS] [--] mpirun -n 64 ./app\n       mpirun -n 64 rankfold run [OPTIONS] [--] ./app"
)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Your mpirun or srun command, or a script that has one. If the launcher starts rankfold, your program
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(Args { options, command }: Args) -> Result<ExitCode> {
    // A shell that `srun` started looks like a rank too.
    let is_typed_in_a_step = || slurm::is_interactive_shell() || command_line::starts_with_launcher(&command);
    match launcher_rank().filter(|_| !is_typed_in_a_step()) {
        Some(rank) => Ok(inside::run(rank, &options, &command)),
        None => around::run(&options, &command),
    }
}
