//! Intercepts the functions that set a disposition, so that the program only ever sees its own.

use super::dispositions::{Choice, SIGACTION};
use super::{handlers, samples};
use crate::fault::keeping_errno;
use crate::guard::kernel_mask;
use crate::lifecycle;
use crate::link::resolve::Next;
use libc::{SA_RESTART, SIG_DFL, SIG_ERR, c_int, sighandler_t};

/// The handler that the program believes is installed, where the kernel has `installed`.
fn shown_handler(choice: Choice, installed: sighandler_t) -> sighandler_t {
    match installed {
        ours if ours == handlers::fatal_address() || ours == samples::address() => SIG_DFL,
        ours if ours == handlers::relay_address() => choice.handler,
        theirs => theirs,
    }
}

fn show(choice: Choice, installed: &mut libc::sigaction) {
    if handlers::is_ours(installed.sa_sigaction) {
        // `siginterrupt` changes this flag without coming through us.
        let restart = installed.sa_flags & SA_RESTART;
        let is_relayed = installed.sa_sigaction == handlers::relay_address();
        installed.sa_flags = if is_relayed { choice.flags & !SA_RESTART | restart } else { choice.flags };
        installed.sa_sigaction = shown_handler(choice, installed.sa_sigaction);
        *kernel_mask(&mut installed.sa_mask) = choice.mask;
    }
}

fn cover(signal: c_int) {
    if lifecycle::owns_recording() {
        keeping_errno(|| super::cover::cover_new_choice(signal));
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    type Function = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    let Some(next) = SIGACTION.address() else { return -1 };
    if !new.is_null() {
        samples::give_up_if_taken(signal);
    }
    let choice = Choice::of(signal);
    // SAFETY: the next definition has this type, and gets the caller's arguments.
    let status = unsafe { std::mem::transmute::<usize, Function>(next)(signal, new, old) };
    if status == 0 {
        // SAFETY: the call has just filled it in.
        if let Some(old) = unsafe { old.as_mut() } {
            show(choice, old);
        }
        if !new.is_null() {
            cover(signal);
        }
    }
    status
}

/// # Safety
/// `next` is a function like `signal`, and `handler` is valid for it.
unsafe fn set_handler(next: &Next, signal: c_int, handler: sighandler_t) -> sighandler_t {
    type Function = unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t;
    let Some(next) = next.address() else { return SIG_ERR };
    samples::give_up_if_taken(signal);
    let choice = Choice::of(signal);
    // SAFETY: by this function's contract.
    let old = unsafe { std::mem::transmute::<usize, Function>(next)(signal, handler) };
    if old != SIG_ERR {
        cover(signal);
    }
    shown_handler(choice, old)
}

macro_rules! like_signal {
    ($($name:ident $symbol:literal),*) => {
        pub fn resolve() {
            SIGACTION.address();
            $($name::NEXT.address();)*
        }
        $(
            mod $name {
                // Static, because an exported function must find the definition that it hides.
                pub static NEXT: super::Next = super::Next::new($symbol);
            }

            /// # Safety
            /// As for the C library's function.
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name(number: c_int, handler: sighandler_t) -> sighandler_t {
                // SAFETY: the caller's arguments go to the function that it meant.
                unsafe { set_handler(&$name::NEXT, number, handler) }
            }
        )*
    };
}

like_signal!(
    signal c"signal",
    bsd_signal c"bsd_signal",
    ssignal c"ssignal",
    sysv_signal c"sysv_signal",
    __sysv_signal c"__sysv_signal",
    sigset c"sigset"
);
