//! Decides for which signals rankfold's handlers stand in, and installs them.
//!
//! The program's call always reaches the kernel first and is covered afterwards, so in between its
//! own disposition is simply in force. Only [`cover_all`] is not safe in a signal handler.

use super::dispositions::{Cause, Choice, SIGNALS, exchange};
use super::handlers::{fatal_address, is_ours, relay_address};
use crate::guard::kernel_mask;
use crate::link::loaded;
use crate::runtime::Runtime;
use libc::{SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, c_int, sigaction};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Their handlers print a backtrace and let the process die, without saying so by `SA_RESETHAND`.
const CRASH_REPORTERS: [&str; 2] = ["libucs", "libgfortran"];
// Static, because a signal handler is given no context.
/// For each signal, the handler that one of them had installed when MPI started.
static REPORTERS: [AtomicUsize; SIGNALS] = [const { AtomicUsize::new(SIG_DFL) }; _];

pub fn cover_all() {
    for signal in 1..SIGNALS as c_int {
        let handler = exchange(signal, None).map_or(SIG_DFL, |action| action.sa_sigaction);
        let is_reporter = |module: &loaded::Loaded<'_>| {
            CRASH_REPORTERS.iter().any(|name| module.name.to_str().is_ok_and(|path| path.contains(name)))
        };
        if !Cause::is_asynchronous(signal) && loaded::containing(handler, is_reporter) == Some(true) {
            REPORTERS[signal as usize].store(handler, SeqCst);
        }
        cover(signal, |_| ());
    }
}

/// Covers the default that the kernel put back when it delivered a signal to a one-shot handler.
pub fn cover_after_reset(signal: c_int, choice: Choice) {
    cover(signal, |action| {
        if action.sa_sigaction == SIG_DFL {
            action.sa_flags = choice.flags;
        }
    });
}

pub fn cover_new_choice(signal: c_int) {
    cover(signal, |_| ());
}

fn cover(signal: c_int, correct: impl FnOnce(&mut sigaction)) {
    let Some(mut theirs) = exchange(signal, None) else { return };
    correct(&mut theirs);
    let Some(ours) = covering(signal, theirs) else { return };
    Choice::remember(signal, &mut theirs);
    if let Some(replaced) = exchange(signal, Some(&ours))
        && replaced.sa_sigaction != theirs.sa_sigaction
    {
        // Another thread or a handler chose anew in between, and its choice stands.
        exchange(signal, Some(&replaced));
    }
}

/// What to install in place of `theirs`, if anything.
fn covering(signal: c_int, theirs: sigaction) -> Option<sigaction> {
    let (cause, is_rank) = (Cause::of(signal), Runtime::once_begun().is_some());
    let mut ours = theirs;
    match theirs.sa_sigaction {
        SIG_IGN => return None,
        handler if is_ours(handler) => return None,
        SIG_DFL if cause.is_none() || !is_rank => return None,
        // The first process of a container does not get signals for which it has no handler.
        SIG_DFL if std::process::id() == 1 => return None,
        SIG_DFL => {
            ours.sa_sigaction = fatal_address();
            ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
            *kernel_mask(&mut ours.sa_mask) = u64::MAX;
        }
        handler => {
            let is_last_resort =
                theirs.sa_flags & SA_RESETHAND != 0 || handler == REPORTERS[signal as usize].load(SeqCst);
            // Any handler that can interrupt own code is relayed. Others only where the rank is about to die.
            if !Cause::is_asynchronous(signal) && (!is_rank || cause == Some(Cause::Fault) && !is_last_resort) {
                return None;
            }
            ours.sa_sigaction = relay_address();
            ours.sa_flags |= SA_SIGINFO | if signal == libc::SIGSEGV { SA_ONSTACK } else { 0 };
        }
    }
    Some(ours)
}
