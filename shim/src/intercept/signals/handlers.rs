//! The two signal handlers: one stands for the default disposition, the other for the program's handler.

use super::cover::{cover_after_reset, cover_new_choice};
use super::dispositions::{self, Cause, Choice};
use super::{defer, overflow, samples};
use crate::clock::Instant;
use crate::fault::keeping_errno;
use crate::intercept::jumps;
use crate::lifecycle::{self, Phase};
use crate::runtime::{Runtime, shutdown};
use crate::wait::wait_until;
use libc::{SA_ONSTACK, SA_RESETHAND, c_int, sighandler_t, siginfo_t, ucontext_t};
use rankfold_reducer::units::Nanos;

/// The program's handler may throw, as Ada's and those of `-fnon-call-exceptions` do.
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);

/// Launchers kill the remaining ranks as soon as the first has died, so a rank that is told to stop
/// stays this long for the others' crash flushes.
const GRACE: Nanos = Nanos::from_millis(500);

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
