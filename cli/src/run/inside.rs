//! `mpirun rankfold run ...`: becomes the program, so that its launcher sees it as it would alone.

use super::abort::abort_job;
use super::directory::{self, holds_run};
use super::environment::{set_preload, set_settings};
use super::messages::{ASK_THE_DOCTOR, NO_MPI_SEEN, cannot_start};
use super::options::Options;
use super::signals::{self, SignalSet};
use super::{command_line, forwarding};
use crate::installation::{self, Reach};
use crate::programs;
use crate::stderr::say;
use anyhow::{Context, Result};
use rankfold_archive::paths;
use rankfold_settings::SUPERVISOR_VARIABLE;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode};
use std::thread::sleep;
use std::time::Duration;
use std::{env, fs};

/// How long the other ranks give rank 0 to refuse for all, so that a fault is told once.
const ROOT_TIMEOUT: Duration = Duration::from_secs(3);

/// A run that was written to longer ago than this is not this job's.
const LATEST_START: Duration = Duration::from_secs(600);

pub fn run(rank: u32, options: &Options, command: &[OsString]) -> ExitCode {
    let (mut program, output) = match prepare(rank, options, command) {
        Ok(prepared) => prepared,
        Err(error) => {
            if rank != 0 {
                sleep(ROOT_TIMEOUT);
            }
            say(format_args!("{error:#}"));
            abort_job();
            return ExitCode::FAILURE;
        }
    };
    // A `rankfold run` around the launcher is watching already.
    if let Some(output) = output.filter(|_| rank == 0 && env::var_os(SUPERVISOR_VARIABLE).is_none()) {
        watch_for_mpi(&output);
    }
    let status = cannot_start(&command[0], &program.exec());
    abort_job();
    status
}

fn prepare(rank: u32, options: &Options, command: &[OsString]) -> Result<(Command, Option<PathBuf>)> {
    let mut settings = options.settings_for(command)?;
    if let Some(root) = settings.root_in_force() {
        // The library makes the run, and no fault of a root stops a job.
        settings.output_root = Some(directory::absolute(&root.path)?);
    } else if settings.output.as_deref().is_some_and(directory::is_supervised) {
        // The `rankfold run` around the launcher has checked it, and a script's later jobs go inside it.
    } else if rank == 0 {
        // Rank 0's settings hold for all, and its directory is the only one that a run cannot do without.
        let output = settings.output.get_or_insert_with(|| directory::fresh_name(command_line::program(command)));
        directory::check_unused(output)?;
        directory::check_writable(output)?;
    } else if let Some(output) = &settings.output {
        check_unused_unless_late(output)?;
    }
    settings.output = settings.output.as_deref().map(directory::absolute).transpose()?;

    let name = &command[0];
    let file = programs::find_as_launcher(name);
    let file = file.with_context(|| format!("cannot start {name:?}: there is no such executable file"))?;
    let library = installation::library(Reach::ThisNode)?;
    let mut prepared = Command::new(file);
    set_settings(&mut prepared, &settings);
    set_preload(&mut prepared, &library);
    // The warning's advice is this very form.
    let (mut program, _) = forwarding::command(command, &prepared, &library);
    signals::restore_in(&mut program);
    Ok((program, settings.output))
}

/// A rank that starts late may find its own job's run. If it is another's, rank 0 ends the job meanwhile.
fn check_unused_unless_late(output: &Path) -> Result<()> {
    let Ok(written) = fs::metadata(paths::timeline(output)).and_then(|timeline| timeline.modified()) else {
        return Ok(());
    };
    if written.elapsed().is_ok_and(|age| age > LATEST_START) {
        return directory::check_unused(output);
    }
    sleep(ROOT_TIMEOUT);
    Ok(())
}

/// Leaves a process that lives until the run appears, and speaks up if this one ends first.
/// It is a grandchild, so that the program never finds a child that it did not start.
fn watch_for_mpi(output: &Path) {
    let program = process::id();
    // SAFETY: this process has one thread, so its children may go on running Rust. They leave by `_exit`.
    unsafe {
        match libc::fork() {
            0 if libc::fork() == 0 => watch(program, output),
            0 => {}
            -1 => return,
            child => {
                libc::waitpid(child, std::ptr::null_mut(), 0);
                return;
            }
        }
        libc::_exit(0);
    }
}

fn watch(program: u32, output: &Path) {
    SignalSet::of(1..=libc::SIGRTMAX()).mask(libc::SIG_BLOCK);
    close_all_but_standard_error();
    loop {
        let ended = has_ended(program);
        if holds_run(output) {
            return;
        } else if ended {
            return say(format_args!("{NO_MPI_SEEN}; {ASK_THE_DOCTOR}"));
        }
        sleep(Duration::from_millis(20));
    }
}

/// A launcher learns of a rank's end from its pipes and sockets closing.
fn close_all_but_standard_error() {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor != libc::STDERR_FILENO) {
        // SAFETY: nothing in the watcher uses these again.
        unsafe { libc::close(descriptor) };
    }
}

/// A zombie counts: Hydra collects a rank's status only after the watcher's standard error has closed.
fn has_ended(process: u32) -> bool {
    let status = fs::read(format!("/proc/{process}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix("State:")).is_none_or(|state| state.trim().starts_with(['Z', 'X']))
}
