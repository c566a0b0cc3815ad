//! `rankfold doctor`: says whether a job can be profiled here, and what to do about each fault.

mod check;
mod elf;
mod glibc;
mod kernel;
mod machine;
mod mpi;
mod program;

use crate::installation::{self, Reach};
use crate::run::Options;
use crate::stdout::print_with;
use anyhow::Result;
use check::Check;
use rankfold_settings::{SettingError, Settings};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Args {
    /// Check this directory as the place for the run [default: RANKFOLD_OUTPUT, or the working directory]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also check that this program can be profiled
    #[arg(value_hint = clap::ValueHint::CommandName)]
    program: Option<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (settings, errors) = Settings::from_env();
    let mut topics = vec![
        ("library", library()),
        ("settings", settings_in_environment(errors)),
        ("clock", vec![machine::clock()]),
        ("kernel", kernel::sources()),
        ("output", machine::output(&Settings { output: args.output.or(settings.output.clone()), ..settings })),
        ("spill", vec![machine::spill()]),
        ("MPI", mpi::on_path()),
    ];
    topics.extend(args.program.map(|name| ("program", program::check(&name))));

    let mut checks = topics.iter().flat_map(|(topic, checks)| checks.iter().map(move |check| (topic, check)));
    print_with(|out| checks.clone().try_for_each(|(topic, check)| check.write(topic, out)))?;
    Ok(if checks.any(|(_, check)| matches!(check, Check::Fault(..))) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Preloads it into this command, which is the test that the loader will make in every rank.
fn library() -> Vec<Check> {
    let trial = || -> Result<_> {
        let library = installation::library(Reach::AllNodes)?;
        let output = Command::new(env::current_exe()?).arg("--version").env("LD_PRELOAD", &library).output()?;
        Ok((library, output))
    };
    let trial = trial();
    let glibc = trial.as_ref().ok().and_then(|(library, _)| glibc::check(library));
    let loading = match trial {
        Ok((library, output)) if output.status.success() && output.stderr.is_empty() => {
            Check::Fine(format!("{} loads; every node must see it at this path", library.display()))
        }
        Ok((library, output)) => Check::Fault(
            format!("{} does not load: {}", library.display(), String::from_utf8_lossy(&output.stderr).trim()),
            "Build rankfold on this machine, or install the archive, which needs only glibc 2.28.",
        ),
        Err(error) => Check::Fault(format!("{error:#}"), "See docs/install.md for where the library is looked for."),
    };
    [loading].into_iter().chain(glibc).collect()
}

fn settings_in_environment(errors: Vec<SettingError>) -> Vec<Check> {
    const REMEDY: &str = "Correct or unset it; `rankfold run --help` lists the settings.";
    let mut checks: Vec<Check> = errors
        .iter()
        .map(|error| match error {
            SettingError::UnknownVariable { .. } => Check::Note(error.to_string(), REMEDY),
            _ => Check::Fault(error.to_string(), REMEDY),
        })
        .collect();
    match Options::default().settings() {
        Ok(settings) => {
            let defaults = Settings::default().as_typed();
            let changed = settings.as_typed().into_iter().filter(|(flag, value)| defaults.get(flag) != Some(value));
            let changed: Vec<String> = changed.map(|(flag, value)| format!("--{flag}={value}")).collect();
            checks.push(Check::Fine(if changed.is_empty() { "the defaults".to_owned() } else { changed.join(" ") }));
        }
        Err(error) if error.downcast_ref().is_some_and(|error| errors.contains(error)) => {}
        Err(error) => {
            checks.push(Check::Fault(error.to_string().lines().next().unwrap_or_default().to_owned(), REMEDY))
        }
    }
    checks
}
