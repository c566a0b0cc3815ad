//! Sends a thread a signal each time that it has run for a period, so that it can walk its own stack.

use super::event;
use crate::threads::Task;
use libc::c_int;
use rankfold_reducer::units::Nanos;
use std::io;
use std::os::fd::AsRawFd;

/// One word, so that a signal handler can take it from an atomic and stop it: a timer's id with the two
/// lowest bits set, or the address of a perf event's mapping.
#[derive(Debug, PartialEq, Eq)]
pub struct Trigger(usize);

const TIMER: usize = 3;
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;
const POLL_IN: c_int = 1;

fn checked(outcome: libc::c_long) -> io::Result<()> {
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl Trigger {
    /// Programs seldom use it, debuggers pass it on without stopping, and one that outlives `exec` is ignored.
    pub const SIGNAL: c_int = libc::SIGURG;

    pub fn timer(task: Task, period: Nanos) -> io::Result<Self> {
        // SAFETY: zeros are valid for both structures, and the system calls get pointers to live values.
        unsafe {
            let (mut event, mut when, mut timer): (libc::sigevent, libc::itimerspec, c_int) = std::mem::zeroed();
            (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, task.0);
            event.sigev_signo = Self::SIGNAL;
            (when.it_value.tv_sec, when.it_value.tv_nsec) = (period.0 / 1_000_000_000, period.0 % 1_000_000_000);
            when.it_interval = when.it_value;
            checked(libc::syscall(libc::SYS_timer_create, task.clock(), &raw const event, &raw mut timer))?;
            let trigger = Self((timer as usize) << 2 | TIMER);
            checked(libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const when, 0usize)).map(|()| trigger)
        }
    }

    /// It opens a descriptor for a moment.
    pub fn perf(task: Task, period: Nanos) -> io::Result<Self> {
        let event = event::open(task, &mut event::attributes(period.0 as u64))?;
        let (descriptor, owner) = (event.as_raw_fd(), [F_OWNER_TID, task.0]);
        // SAFETY: the descriptor is open, and `owner` has the layout of `struct f_owner_ex`.
        unsafe {
            checked(libc::syscall(libc::SYS_fcntl, descriptor, F_SETOWN_EX, &raw const owner))?;
            checked(libc::syscall(libc::SYS_fcntl, descriptor, F_SETSIG, Self::SIGNAL))?;
            checked(libc::syscall(libc::SYS_fcntl, descriptor, libc::F_SETFL, libc::O_ASYNC))?;
        }
        event::map(event, 0).map(Self)
    }

    /// How many periods a signal stands for, unless no trigger sent it.
    pub fn periods(info: &libc::siginfo_t) -> Option<i64> {
        match info.si_code {
            // SAFETY: a timer's signal has its count of overruns where others have the sender's user id.
            libc::SI_TIMER => Some(1 + i64::from(unsafe { info.si_uid() })),
            POLL_IN => Some(1),
            _ => None,
        }
    }

    /// Never 0 or 1.
    pub fn into_word(self) -> usize {
        std::mem::ManuallyDrop::new(self).0
    }

    /// # Safety
    /// [`Trigger::into_word`] gave it in this process, and it is taken back only once.
    pub unsafe fn from_word(word: usize) -> Self {
        Self(word)
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        // SAFETY: the timer or the mapping is this trigger's.
        unsafe {
            if self.0 & TIMER == TIMER {
                libc::syscall(libc::SYS_timer_delete, self.0 >> 2);
            } else {
                event::unmap(self.0, 0);
            }
        }
    }
}
