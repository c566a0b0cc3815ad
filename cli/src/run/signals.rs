//! Keeps signals as they would be without rankfold: what the job inherits, and how its end is passed on.

use libc::{SIG_DFL, SIG_IGN, SIGCHLD, SIGPIPE, c_int, sigset_t};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::OnceLock;
use std::time::Duration;
use std::{mem, ptr};

#[derive(Clone, Copy)]
pub struct SignalSet(sigset_t);

impl SignalSet {
    pub fn of(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: all zeros is the empty set, and `sigaddset` rejects a number that it does not know.
        unsafe {
            let mut set = mem::zeroed();
            for signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            Self(set)
        }
    }

    /// `how` is `SIG_BLOCK`, `SIG_UNBLOCK` or `SIG_SETMASK`. Returns the mask as it was.
    pub fn mask(&self, how: c_int) -> Self {
        let mut before = Self::of([]);
        // SAFETY: both sets are valid for the call.
        unsafe { libc::sigprocmask(how, &self.0, &mut before.0) };
        before
    }

    /// Takes one of these signals, which must be blocked, if one comes in time.
    pub fn take(&self, patience: Duration) -> Option<c_int> {
        let patience = libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos().into() };
        // SAFETY: the set and the time are valid for the call, and the details may be null.
        Some(unsafe { libc::sigtimedwait(&self.0, ptr::null_mut(), &patience) }).filter(|&signal| signal > 0)
    }
}

/// Returns whether the signal was ignored before.
pub fn set_ignored(signal: c_int, ignored: bool) -> bool {
    // SAFETY: neither action runs any code of ours.
    unsafe { libc::signal(signal, if ignored { SIG_IGN } else { SIG_DFL }) == SIG_IGN }
}

pub fn send(process: u32, signal: c_int) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process as libc::pid_t, signal) };
}

/// Acts on this process as the signal would if it were not blocked.
pub fn suffer(signal: c_int) {
    // Sent first, so that it merges with one that is pending.
    send(std::process::id(), signal);
    SignalSet::of([signal]).mask(libc::SIG_UNBLOCK).mask(libc::SIG_SETMASK);
}

struct Inherited {
    mask: SignalSet,
    ignored: [(c_int, bool); 2],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

/// Runs before Rust's runtime, which ignores `SIGPIPE` and forgets how it was.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_INHERITED: extern "C" fn() = {
    extern "C" fn note() {
        // With `SIGCHLD` ignored, the kernel would discard the job's status.
        let ignored = [SIGPIPE, SIGCHLD].map(|signal| (signal, set_ignored(signal, false)));
        let _ = INHERITED.set(Inherited { mask: SignalSet::of([]).mask(libc::SIG_BLOCK), ignored });
    }
    note
};

/// Makes `command` start with the mask and the ignored signals that this process started with.
pub fn restore_in(command: &mut Command) {
    let Some(inherited) = INHERITED.get() else { return };
    // SAFETY: the closure makes only calls that are safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            for (signal, ignored) in inherited.ignored {
                set_ignored(signal, ignored);
            }
            inherited.mask.mask(libc::SIG_SETMASK);
            Ok(())
        })
    };
}

/// Dies of the same signal, or returns the same status.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // SAFETY: it only changes a flag of this process, whose core dump would overwrite the job's.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong) };
    set_ignored(signal, false);
    suffer(signal);
    ExitCode::from(128 + signal as u8)
}
