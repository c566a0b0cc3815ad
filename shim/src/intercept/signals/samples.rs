//! The signal on which a thread walks its own stack, and what keeps the program from ever getting it.

use super::dispositions::{exchange, restore_default};
use crate::fault::{self, keeping_errno};
use crate::guard::{Guard, as_own_code, kernel_mask};
use crate::lifecycle::{self, Phase};
use crate::link::resolve::Next;
use crate::program_threads::{self, ProgramThread, WALK_STACK_BYTES};
use crate::runtime::Runtime;
use libc::{c_int, sighandler_t, siginfo_t, sigset_t, ucontext_t};
use rankfold_kernel::sampling::Trigger;
use rankfold_stacks::Registers;

// Static, because an exported function must find the definition that it hides.
static PTHREAD_SIGMASK: Next = Next::new(c"pthread_sigmask");
static SIGPROCMASK: Next = Next::new(c"sigprocmask");
static SIGALTSTACK: Next = Next::new(c"sigaltstack");

pub fn resolve() {
    PTHREAD_SIGMASK.address();
    SIGPROCMASK.address();
    SIGALTSTACK.address();
}

pub fn address() -> sighandler_t {
    on_signal as unsafe extern "C" fn(_, _, _) as sighandler_t
}

/// False if the program has a use for the signal.
pub fn take_signal() -> bool {
    exchange(Trigger::SIGNAL, None).filter(|action| action.sa_sigaction == libc::SIG_DFL).is_some_and(|mut action| {
        action.sa_sigaction = address();
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        *kernel_mask(&mut action.sa_mask) = u64::MAX;
        exchange(Trigger::SIGNAL, Some(&action)).is_some()
    })
}

/// Before the program sets the disposition of `signal`.
pub fn give_up_if_taken(signal: c_int) {
    if signal == Trigger::SIGNAL && program_threads::get_signals() && lifecycle::owns_recording() {
        as_own_code(|| {
            program_threads::stop_signals();
            // This also discards the signals that are pending.
            restore_default(signal);
            fault::note_quietly("the sampling of stacks stopped when the program took over SIGURG".to_owned());
        });
    }
}

/// # Safety
/// The kernel calls it.
unsafe extern "C" fn on_signal(_: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    // SAFETY: by this function's contract.
    let (info, context) = unsafe { (&*info, &mut *context) };
    let Some((periods, thread)) = Trigger::periods(info).zip(ProgramThread::current()) else { return };
    if Phase::current() != Phase::Recording || Guard::current().is_some_and(Guard::defers_signals) {
        return;
    }
    let stack = &mut context.uc_stack;
    if stack.ss_flags & libc::SS_DISABLE != 0 || stack.ss_size == 0 {
        // The return from this handler installs it.
        *stack = keeping_errno(|| thread.signal_stack()).unwrap_or(*stack);
    } else if (&raw const periods as usize).wrapping_sub(stack.ss_sp as usize) >= WALK_STACK_BYTES {
        sample(thread, context, periods);
    }
}

#[inline(never)]
fn sample(thread: &ProgramThread, context: &ucontext_t, periods: i64) {
    as_own_code(|| {
        Runtime::get().aggregation.sample_interrupted(thread, Registers::of_signal(&context.uc_mcontext), periods)
    });
}

/// A thread gets no signals while it blocks ours. The watcher starts them again later.
///
/// # Safety
/// `next` is a function like `sigprocmask`, and the rest are valid arguments for it.
unsafe fn set_mask(next: &Next, how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    type Function = unsafe extern "C-unwind" fn(c_int, *const sigset_t, *mut sigset_t) -> c_int;
    let Some(next) = next.address() else { return -1 };
    // SAFETY: by this function's contract.
    let blocks =
        || how != libc::SIG_UNBLOCK && !new.is_null() && unsafe { libc::sigismember(new, Trigger::SIGNAL) } == 1;
    // rankfold itself blocks signals only for a moment.
    let is_programs = || !Guard::current().is_some_and(Guard::defers_signals);
    let thread = (program_threads::get_signals() && blocks() && is_programs()).then(ProgramThread::current).flatten();
    let disarm = || {
        if let Some(thread) = thread.filter(|thread| thread.is_armed() && lifecycle::owns_recording()) {
            keeping_errno(|| thread.disarm());
        }
    };
    disarm();
    // SAFETY: by this function's contract.
    let status = unsafe { std::mem::transmute::<usize, Function>(next)(how, new, old) };
    // The watcher may have seen the old mask meanwhile.
    disarm();
    status
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_sigmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { set_mask(&PTHREAD_SIGMASK, how, new, old) }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the caller's arguments go to the function that it meant.
    unsafe { set_mask(&SIGPROCMASK, how, new, old) }
}

/// A thread gets no signals while its own signal stack has no room for them.
///
/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    type Function = unsafe extern "C" fn(*const libc::stack_t, *mut libc::stack_t) -> c_int;
    let Some(next) = SIGALTSTACK.address() else { return -1 };
    let thread = ProgramThread::current().filter(|_| !new.is_null() && lifecycle::owns_recording());
    // Only the kernel checks the pointer, so the thread is disarmed whatever it leads to.
    keeping_errno(|| thread.inspect(|thread| thread.distrust_signal_stack()));
    // SAFETY: the next definition has this type, and gets the caller's arguments.
    let status = unsafe { std::mem::transmute::<usize, Function>(next)(new, old) };
    keeping_errno(|| thread.inspect(|thread| thread.check_signal_stack()));
    status
}
