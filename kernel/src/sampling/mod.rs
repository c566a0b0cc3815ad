//! The two ways in which the kernel can say where a thread is, each time that it has run for a period.

pub(crate) mod event;
mod ring;
mod trigger;

pub use ring::{Ring, RingSample, RingSize};
pub use trigger::Trigger;

use crate::threads::Task;
use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("a seccomp filter is in force, and might kill a process that calls perf_event_open")]
    Seccomp,
    #[error("perf_event_open is refused: {0}")]
    Refused(io::Error),
    #[error("the timers of Linux {0} could interrupt the program's system calls")]
    OldKernel(String),
}

/// Whether this thread may sample others with `perf_event_open`. It opens a descriptor for a moment.
pub fn check_perf() -> Result<(), Unusable> {
    let task = Task::current();
    if task.status().has_seccomp_filter {
        return Err(Unusable::Seccomp);
    }
    event::open(task, &mut event::attributes(i64::MAX as u64)).map(drop).map_err(Unusable::Refused)
}

/// Whether a timer on a thread's processor time raises its signal only on the way back to the program.
pub fn check_timers() -> Result<(), Unusable> {
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    if defers_timers(&release) { Ok(()) } else { Err(Unusable::OldKernel(release)) }
}

/// From these releases on, `CONFIG_POSIX_CPU_TIMERS_TASK_WORK` is always set.
fn defers_timers(release: &str) -> bool {
    let least = if cfg!(target_arch = "x86_64") { [5, 10] } else { [5, 16] };
    let numbers =
        release.split(|character: char| !character.is_ascii_digit()).map_while(|part| part.parse::<u32>().ok());
    numbers.take(2).ge(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_are_used_only_on_kernels_that_defer_them() {
        assert!(["5.16.0", "6.1.0-18-amd64", "10.0-rc1"].into_iter().all(defers_timers));
        assert!(!["4.18.0-553.el8_10.x86_64", "5.4.0-150-generic", "3.10", "unknown"].into_iter().any(defers_timers));
    }
}
