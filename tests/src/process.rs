//! Finds and signals the processes of one job. Launchers give ranks their own process groups and may
//! orphan them, so a job's processes are told by a variable that they all inherit.

use std::fs;
use std::path::Path;

/// Its value is the job's scratch directory, which no other job has.
pub const MARK: &str = "END_TO_END_JOB";

pub fn variable_of(process: i32, name: &str) -> Option<String> {
    let environment = fs::read(format!("/proc/{process}/environ")).ok()?;
    let environment = String::from_utf8_lossy(&environment);
    environment.split('\0').find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

/// In order of process id.
pub fn of_job(directory: &Path) -> Vec<i32> {
    let all = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    all.filter(|&process| variable_of(process, MARK).as_deref() == directory.to_str()).collect()
}

pub fn signal(process: i32, signal: i32) {
    // SAFETY: `kill` touches no memory. It fails harmlessly for a process that has just ended.
    unsafe { libc::kill(process, signal) };
}
