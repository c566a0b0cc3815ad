//! `rankfold run mpirun ...`: stays beside the launcher, and prints the summary however the job ends.

use super::directory::{self, Supervised, holds_run};
use super::environment::{added_to, set_preload, set_settings};
use super::messages::{ASK_THE_DOCTOR, NO_MPI_SEEN, cannot_start};
use super::options::Options;
use super::relay::Relay;
use super::signals::{self, SignalSet};
use super::{agent, command_line, forwarding};
use crate::installation::{self, Reach};
use crate::stderr::say;
use anyhow::Result;
use rankfold_settings::{SUPERVISOR_VARIABLE, Settings};
use std::ffi::OsString;
use std::io::{self, Write};
use std::panic;
use std::path::Path;
use std::process::{Command, ExitCode};

pub fn run(options: &Options, command: &[OsString]) -> Result<ExitCode> {
    let mut settings = options.settings_for(command)?;
    let library = installation::library(Reach::AllNodes)?;
    let relay = Relay::begin();
    let (output, supervised) = match (settings.root_in_force(), &settings.output) {
        (Some(root), _) => {
            let typed = settings.output_root.replace(directory::absolute(&root.path)?).unwrap_or_default();
            // The library says what is wrong with a root, and the job goes on.
            (typed, Supervised::under(&root).ok())
        }
        (None, named) => {
            let (output, supervised) = match named {
                Some(named) => (named.clone(), Supervised::named(named)?),
                None => Supervised::fresh(command_line::program(command))?,
            };
            settings.output = Some(directory::absolute(&output)?);
            (output, Some(supervised))
        }
    };

    let mut launcher = launcher(command, &settings, &library, supervised.as_ref().map(Supervised::marker))?;
    let status = match relay.run(&mut launcher) {
        Ok(status) => status,
        Err(error) => return Ok(cannot_start(&command[0], &error)),
    };
    let Some(supervised) = supervised else {
        relay.end();
        return Ok(signals::end_like(status));
    };
    let was_removed = !supervised.marker().exists();
    // A script may have started several jobs, each with a run of its own.
    let runs = supervised.runs(&output);
    drop(supervised);
    relay.end();

    if !runs.is_empty() {
        runs.iter().for_each(|run| summarise(run, settings.quiet));
    } else if holds_run(&output) {
        say(format_args!("no rank of this job announced a run, so the one in {output:?} may be another job's"));
    } else if was_removed {
        say(format_args!("{output:?} was removed while the job ran, and the run with it"));
    } else if settings.output.is_none() {
        // The library has said so if it could not make its run, and a centre's wrapper sees jobs without MPI too.
        (!settings.quiet).then(|| say(format_args!("no run was made in {output:?}; {ASK_THE_DOCTOR}")));
    } else {
        let failure = if status.success() { String::new() } else { format!("the command failed ({status}), and ") };
        say(format_args!("{failure}{NO_MPI_SEEN} (unless rank 0's node does not share {output:?}); {ASK_THE_DOCTOR}"));
    }
    Ok(signals::end_like(status))
}

fn launcher(typed: &[OsString], settings: &Settings, library: &Path, marker: Option<&Path>) -> Result<Command> {
    let mut prepared = Command::new(&typed[0]);
    prepared.envs(marker.map(|marker| (SUPERVISOR_VARIABLE, marker)));
    set_settings(&mut prepared, settings);
    set_preload(&mut prepared, library);
    let variables = added_to(&prepared);
    agent::appoint(&mut prepared, &variables)?;
    let (command, warning) = forwarding::command(typed, &prepared, library);
    warning.into_iter().for_each(say);
    Ok(command)
}

/// A quiet job only gets its headline stored.
fn summarise(run: &Path, is_quiet: bool) {
    // Neither a limit on files' sizes nor a fault in the report may change the job's status.
    SignalSet::of([libc::SIGXFSZ]).mask(libc::SIG_BLOCK);
    let summary = if is_quiet { rankfold_report::summary_within_job } else { rankfold_report::summary_after_job };
    match panic::catch_unwind(|| summary(run)) {
        _ if is_quiet => {}
        Ok(Ok(summary)) => drop(io::stderr().write_all(summary.as_bytes())),
        Ok(Err(error)) => say(error),
        Err(_) => say(format_args!("cannot summarise {run:?}")),
    }
}
