//! Ends the job of a rank that refuses to start.
//!
//! Open MPI does so by itself. Hydra and `srun` would let the other ranks wait in `MPI_Init` until the time limit.

use std::env;
use std::os::unix::process::parent_id;
use std::process::{self, Command};
use std::thread::sleep;
use std::time::Duration;

pub fn abort_job() {
    // The abort could overtake the message that explains it.
    sleep(Duration::from_millis(100));
    if let Some(step) = own_slurm_step() {
        let _ = Command::new("scancel").arg(step).status();
    } else if let Some(launcher) = number("PMI_FD") {
        let request = b"cmd=abort exitcode=1\n";
        // SAFETY: the buffer is valid for its length, and `send` refuses a descriptor that is no socket.
        unsafe { libc::send(launcher as i32, request.as_ptr().cast(), request.len(), libc::MSG_NOSIGNAL) };
    }
}

fn number(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.parse().ok()
}

/// `JOB.STEP`, if this is one of several tasks that `srun` started, directly or through a script.
/// The user's interactive shell is a step too, and must be left alone.
fn own_slurm_step() -> Option<String> {
    let is_task = [process::id(), parent_id()].contains(&number("SLURM_TASK_PID")?);
    let is_job = is_task && number("SLURM_STEP_NUM_TASKS")? > 1 && env::var_os("SLURM_PTY_PORT").is_none();
    is_job.then_some(format!("{}.{}", number("SLURM_JOB_ID")?, number("SLURM_STEP_ID")?))
}
