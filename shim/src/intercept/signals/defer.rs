//! Puts off a signal that has interrupted rankfold's own code, until the thread leaves that code.

use super::dispositions::{self, exchange};
use crate::guard::{self, Guard, kernel_mask};
use libc::{c_int, siginfo_t, ucontext_t};
use rankfold_kernel::threads::Task;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// True if the signal will come again. `reinstall` is the handler that a one-shot disposition had.
///
/// # Safety
/// `info` and `context` are null, or what the kernel gave to the running handler.
pub unsafe fn if_in_own_code(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut ucontext_t,
    reinstall: Option<libc::sighandler_t>,
) -> bool {
    let Some(guard) = Guard::current().filter(|guard| guard.defers_signals() && !context.is_null()) else {
        return false;
    };
    // The return from this handler restores the mask, and until then the signal must stay pending.
    let before = guard::block_all_signals();
    // SAFETY: by this function's contract.
    if !unsafe { dispositions::send_to_this_thread(signal, info) } {
        guard::set_signal_mask(&before);
        return false;
    }
    // SAFETY: by this function's contract.
    *kernel_mask(unsafe { &mut (*context).uc_sigmask }) |= 1 << (signal - 1);
    guard.note_deferred(signal);
    if let Some((handler, mut action)) = reinstall.zip(exchange(signal, None)) {
        action.sa_sigaction = handler;
        exchange(signal, Some(&action));
    }
    true
}

/// Makes sure that a deferred signal which is to end the process does so, even if own code is stuck.
///
/// The signal is blocked on this thread, so a timer sends `SIGSYS`, which is never deferred, a little later.
pub fn limit_deferral(signal: c_int) {
    // Static, because a signal handler is given no context.
    static IS_ARMED: AtomicBool = AtomicBool::new(false);
    if IS_ARMED.swap(true, Relaxed)
        || !exchange(libc::SIGSYS, None).is_some_and(|now| super::handlers::is_fatal(now.sa_sigaction))
    {
        return;
    }
    // SAFETY: zeros are valid for both structures, and the system calls get pointers to live values.
    unsafe {
        let (mut event, mut when, mut timer): (libc::sigevent, libc::itimerspec, c_int) = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = Task::current().0;
        event.sigev_signo = libc::SIGSYS;
        event.sigev_value.sival_ptr = (MARK | signal as usize) as *mut _;
        when.it_value.tv_nsec = 500_000_000;
        if libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &raw const event, &raw mut timer) == 0 {
            libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const when, 0usize);
        }
    }
}

/// Tells our timer from the program's. The low byte is the signal that was deferred.
const MARK: usize = 0x72_616e_6b66_6f00;

/// The signal that [`limit_deferral`] stands for, if it sent this one.
pub fn overdue(info: &siginfo_t) -> Option<c_int> {
    // SAFETY: a timer's signal has a value.
    let value = (info.si_code == libc::SI_TIMER).then(|| unsafe { info.si_value() }.sival_ptr as usize)?;
    (value & !0xff == MARK).then_some((value & 0xff) as c_int)
}
