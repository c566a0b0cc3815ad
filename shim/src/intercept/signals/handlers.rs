//! The two signal handlers: one stands for the default disposition, the other for the program's handler.
//!
//! The program's call always reaches the kernel first and is covered afterwards, so in between its
//! own disposition is simply in force. Only [`cover_all`] is not safe in a signal handler.

use super::dispositions::{self, Cause, Choice, SIGNALS, exchange};
use super::{defer, overflow, samples};
use crate::clock::Instant;
use crate::fault::keeping_errno;
use crate::guard::kernel_mask;
use crate::intercept::jumps;
use crate::lifecycle::{self, Phase};
use crate::link::loaded;
use crate::runtime::{Runtime, shutdown};
use crate::wait::wait_until;
use libc::{
    SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, c_int, sigaction, sighandler_t, siginfo_t,
    ucontext_t,
};
use rankfold_reducer::units::Nanos;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// The program's handler may throw, as Ada's and those of `-fnon-call-exceptions` do.
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);

/// Launchers kill the remaining ranks as soon as the first has died, so a rank that is told to stop
/// stays this long for the others' crash flushes.
const GRACE: Nanos = Nanos::from_millis(500);

/// Their handlers print a backtrace and let the process die, without saying so by `SA_RESETHAND`.
const CRASH_REPORTERS: [&str; 2] = ["libucs", "libgfortran"];
// Static, because a signal handler is given no context.
/// For each signal, the handler that one of them had installed when MPI started.
static REPORTERS: [AtomicUsize; SIGNALS] = [const { AtomicUsize::new(SIG_DFL) }; _];

pub fn fatal_address() -> sighandler_t {
    fatal as Handler as sighandler_t
}

pub fn relay_address() -> sighandler_t {
    relay as Handler as sighandler_t
}

pub fn is_fatal(handler: sighandler_t) -> bool {
    handler == fatal_address()
}

pub fn is_ours(handler: sighandler_t) -> bool {
    is_fatal(handler) || handler == relay_address() || handler == samples::address()
}

/// # Safety
/// The kernel calls it, or a handler that passes on what the kernel gave.
unsafe extern "C-unwind" fn fatal(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    // SAFETY: by this function's contract.
    let overdue = unsafe { info.as_ref() }.and_then(defer::overdue);
    let (signal, info) = overdue.map_or((signal, info), |deferred| (deferred, std::ptr::null_mut()));
    keeping_errno(|| {
        if Runtime::of_this_rank().is_some() {
            let can_wait = Cause::is_asynchronous(signal) && overdue.is_none();
            // SAFETY: by this function's contract.
            if can_wait && unsafe { defer::if_in_own_code(signal, info, context, None) } {
                return defer::limit_deferral(signal);
            }
            let came = Instant::now();
            shutdown::on_fatal_signal(signal);
            // SAFETY: by this function's contract.
            if unsafe { is_for_the_whole_job(signal, info) } {
                wait_until(GRACE, || Instant::now().since(came) >= GRACE);
            }
        }
        // SAFETY: by this function's contract.
        unsafe { die_on_return(signal, info, context) };
    });
}

/// # Safety
/// `info` is null, or what the kernel gave to the running handler.
unsafe fn is_for_the_whole_job(signal: c_int, info: *const siginfo_t) -> bool {
    let identity = Runtime::once_begun().and_then(|runtime| runtime.writer.identity());
    let has_peers = identity.is_some_and(|identity| identity.manifest.ranks > 1);
    // SAFETY: by this function's contract.
    let is_from_outside = unsafe { info.as_ref().is_some_and(|info| info.si_pid() as u32 != std::process::id()) };
    Phase::current() == Phase::Recording && has_peers && Cause::of(signal) == Some(Cause::Warning) && is_from_outside
}

/// Leaves the signal pending, so that it strikes the interrupted instruction: a core dump then has
/// the registers and the fault address that it would have had alone.
///
/// # Safety
/// `info` and `context` are null, or what the kernel gave to the running handler.
unsafe fn die_on_return(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    dispositions::restore_default(signal);
    // SAFETY: by this function's contract.
    unsafe {
        dispositions::send_to_this_thread(signal, info);
        if !context.is_null() {
            // After `sigsuspend` or `ppoll`, the mask that comes back may block the signal.
            libc::sigdelset(&raw mut (*context).uc_sigmask, signal);
        }
    }
}

/// # Safety
/// As for [`fatal`]. The program's handler may jump out, so nothing here has a destructor.
unsafe extern "C-unwind" fn relay(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    let (choice, cause) = (Choice::of(signal), Cause::of(signal));
    // SAFETY: by this function's contract.
    if signal == libc::SIGSEGV && choice.flags & SA_ONSTACK == 0 && unsafe { overflow::is_cause(info, context) } {
        // Alone, there would have been no stack to run the program's handler on.
        // SAFETY: as above.
        return unsafe { fatal(signal, info, context) };
    }
    let is_one_shot = choice.flags & SA_RESETHAND != 0;
    let reinstall = is_one_shot.then(relay_address);
    // SAFETY: by this function's contract.
    let defer = || unsafe { defer::if_in_own_code(signal, info, context, reinstall) };
    if Cause::is_asynchronous(signal) && keeping_errno(defer) {
        return;
    }
    let is_rank = || cause.is_some() && Runtime::of_this_rank().is_some();
    if is_one_shot && lifecycle::owns_recording() {
        keeping_errno(|| cover_after_reset(signal, choice));
    }
    if cause == Some(Cause::Warning) {
        keeping_errno(shutdown::on_warning_signal);
    }
    // SAFETY: the program installed it for this signal. A handler of one argument ignores the rest.
    let handler = || unsafe { std::mem::transmute::<sighandler_t, Handler>(choice.handler)(signal, info, context) };
    if Cause::is_asynchronous(signal) {
        return jumps::around_handler(handler);
    }
    handler();
    if is_rank() {
        keeping_errno(|| match cause {
            // `abort` now restores the default and raises again, and neither comes through us.
            Some(Cause::Abort) => shutdown::on_likely_fatal_signal(signal),
            // UCX restores the default without coming through us, and leaves the signal pending.
            Some(Cause::Fault) => cover_new_choice(signal),
            _ => {}
        });
    }
}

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
fn cover_after_reset(signal: c_int, choice: Choice) {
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
