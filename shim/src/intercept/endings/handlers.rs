//! The two signal handlers: one stands for the default disposition, the other for the program's handler.

use super::dispositions::{self, Cause, Choice};
use super::{is_watched_process, overflow, postpone, this_thread};
use crate::clock::Instant;
use crate::fault::keeping_errno;
use crate::keep::{self, identity::Identity};
use crate::lifecycle::Phase;
use crate::wait::wait_until;
use libc::{SA_ONSTACK, SA_RESETHAND, c_int, sighandler_t, siginfo_t, ucontext_t};
use rankfold_archive::records::Ending;
use rankfold_reducer::units::Nanos;

/// The program's handler may throw, as Ada's and those of `-fnon-call-exceptions` do.
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);

/// Launchers kill the remaining ranks as soon as the first has died, so a rank that is told to stop
/// stays this long for the others' last words.
const GRACE: Nanos = Nanos::from_millis(500);

pub fn fatal_address() -> sighandler_t {
    fatal as Handler as sighandler_t
}

pub fn relay_address() -> sighandler_t {
    relay as Handler as sighandler_t
}

pub fn is_ours(handler: sighandler_t) -> bool {
    handler == fatal_address() || handler == relay_address()
}

/// # Safety
/// The kernel calls it, or a handler that passes on what the kernel gave.
unsafe extern "C-unwind" fn fatal(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    keeping_errno(|| {
        if is_watched_process() {
            let can_wait = matches!(Cause::of(signal), Some(Cause::Warning | Cause::Routine));
            // SAFETY: by this function's contract.
            if can_wait && unsafe { postpone::if_in_own_code(signal, info) } {
                return;
            }
            let came = Instant::now();
            keep::last_words(Ending::Signal(signal));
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
    let has_peers = Identity::get().is_some_and(|identity| identity.manifest.ranks > 1);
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
    let (process, thread) = (std::process::id(), this_thread());
    // SAFETY: by this function's contract. The kernel checks `info` itself.
    unsafe {
        if libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, signal, info) != 0 {
            libc::syscall(libc::SYS_tgkill, process, thread, signal);
        }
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
    if is_watched_process() && is_one_shot {
        keeping_errno(|| dispositions::cover_after_reset(signal, choice));
    }
    if is_watched_process() && cause == Some(Cause::Warning) {
        // SAFETY: by this function's contract.
        if keeping_errno(|| !is_one_shot && unsafe { postpone::if_in_own_code(signal, info) }) {
            return;
        }
        keeping_errno(keep::request_status);
    }
    // SAFETY: the program installed it for this signal. A handler of one argument ignores the rest.
    unsafe { std::mem::transmute::<sighandler_t, Handler>(choice.handler)(signal, info, context) };
    if is_watched_process() {
        keeping_errno(|| match cause {
            // `abort` now restores the default and raises again, and neither comes through us.
            Some(Cause::Abort) => keep::likely_last_words(Ending::Signal(signal)),
            // UCX restores the default without coming through us, and leaves the signal pending.
            Some(Cause::Fault) => dispositions::cover_new_choice(signal),
            _ => {}
        });
    }
}
