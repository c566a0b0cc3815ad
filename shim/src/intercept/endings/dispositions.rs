//! Puts our handlers in front of the program's dispositions, and remembers what the program chose.
//!
//! The program's call always reaches the kernel first and is covered afterwards, so in between its
//! own disposition is simply in force. Only [`cover_all`] is not safe in a signal handler.

use super::handlers;
use crate::link::loaded;
use crate::link::resolve::Next;
use libc::{SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, c_int, sigaction, sighandler_t};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

/// Why a signal that ends a process by default is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A person or a batch system says that the end is near.
    Warning,
    /// Routine, in a program that handles it.
    Routine,
    /// An instruction failed. Virtual machines handle these routinely too.
    Fault,
    Abort,
}

impl Cause {
    pub fn of(number: c_int) -> Option<Self> {
        use libc::*;
        Some(match number {
            SIGTERM | SIGINT | SIGHUP | SIGQUIT | SIGXCPU | SIGUSR1 | SIGUSR2 => Self::Warning,
            SIGALRM | SIGPIPE | SIGXFSZ => Self::Routine,
            SIGSEGV | SIGBUS | SIGFPE | SIGILL | SIGTRAP | SIGSYS => Self::Fault,
            SIGABRT => Self::Abort,
            _ => return None,
        })
    }
}

pub const STANDARD_SIGNALS: usize = 32;

/// Their handlers print a backtrace and let the process die, without saying so by `SA_RESETHAND`.
const CRASH_REPORTERS: [&str; 2] = ["libucs", "libgfortran"];

struct Remembered {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
    /// The handler that one of the [`CRASH_REPORTERS`] had installed when MPI started.
    crash_reporter: AtomicUsize,
}

static REMEMBERED: [Remembered; STANDARD_SIGNALS] = [const {
    Remembered {
        handler: AtomicUsize::new(SIG_DFL),
        flags: AtomicI32::new(0),
        mask: AtomicU64::new(0),
        crash_reporter: AtomicUsize::new(SIG_DFL),
    }
}; STANDARD_SIGNALS];

fn remembered(signal: c_int) -> &'static Remembered {
    &REMEMBERED[signal as usize % STANDARD_SIGNALS]
}

/// What the program chose for a signal that is covered.
#[derive(Clone, Copy)]
pub struct Choice {
    pub handler: sighandler_t,
    pub flags: c_int,
    mask: u64,
}

impl Choice {
    pub fn of(signal: c_int) -> Self {
        let Remembered { handler, flags, mask, .. } = remembered(signal);
        Self { handler: handler.load(SeqCst), flags: flags.load(SeqCst), mask: mask.load(SeqCst) }
    }

    fn remember(signal: c_int, action: &mut sigaction) {
        let Remembered { handler, flags, mask, .. } = remembered(signal);
        flags.store(action.sa_flags, SeqCst);
        mask.store(*kernel_mask(action), SeqCst);
        // A relay that is already under way must still find a function.
        if action.sa_sigaction != SIG_DFL {
            handler.store(action.sa_sigaction, SeqCst);
        }
    }

    /// The handler that the program believes is installed, where the kernel has `installed`.
    pub fn shown_handler(self, installed: sighandler_t) -> sighandler_t {
        match installed {
            ours if ours == handlers::fatal_address() => SIG_DFL,
            ours if ours == handlers::relay_address() => self.handler,
            theirs => theirs,
        }
    }

    pub fn show(self, installed: &mut sigaction) {
        if handlers::is_ours(installed.sa_sigaction) {
            // `siginterrupt` changes this flag without coming through us.
            let restart = installed.sa_flags & SA_RESTART;
            let is_relayed = installed.sa_sigaction == handlers::relay_address();
            installed.sa_flags = if is_relayed { self.flags & !SA_RESTART | restart } else { self.flags };
            installed.sa_sigaction = self.shown_handler(installed.sa_sigaction);
            *kernel_mask(installed) = self.mask;
        }
    }
}

/// The part of the mask that the kernel uses.
fn kernel_mask(action: &mut sigaction) -> &mut u64 {
    // SAFETY: a signal set is an array of such words.
    unsafe { &mut *(&raw mut action.sa_mask).cast() }
}

pub static SIGACTION: Next = Next::new(c"sigaction");

fn default_action() -> sigaction {
    // SAFETY: all zeros is the default disposition, with no flags and an empty mask.
    unsafe { std::mem::zeroed() }
}

/// Installs `new`, if there is one, and returns what the kernel had.
fn exchange(signal: c_int, new: Option<&sigaction>) -> Option<sigaction> {
    type Function = unsafe extern "C" fn(c_int, Option<&sigaction>, &mut sigaction) -> c_int;
    let mut old = default_action();
    // SAFETY: that is the type of `sigaction`.
    let status = unsafe { std::mem::transmute::<usize, Function>(SIGACTION.address()?)(signal, new, &mut old) };
    (status == 0).then_some(old)
}

pub fn restore_default(signal: c_int) {
    exchange(signal, Some(&default_action()));
}

pub fn cover_all() {
    for signal in (1..STANDARD_SIGNALS as c_int).filter(|signal| Cause::of(*signal).is_some()) {
        let handler = exchange(signal, None).map_or(SIG_DFL, |action| action.sa_sigaction);
        let is_reporter = |module: &loaded::Loaded<'_>| {
            CRASH_REPORTERS.iter().any(|name| module.name.to_str().is_ok_and(|path| path.contains(name)))
        };
        if loaded::containing(handler, is_reporter) == Some(true) {
            remembered(signal).crash_reporter.store(handler, SeqCst);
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
    let Some((cause, mut theirs)) = Cause::of(signal).zip(exchange(signal, None)) else { return };
    correct(&mut theirs);
    let Some(ours) = covering(signal, cause, theirs) else { return };
    Choice::remember(signal, &mut theirs);
    if let Some(replaced) = exchange(signal, Some(&ours))
        && replaced.sa_sigaction != theirs.sa_sigaction
    {
        // Another thread or a handler chose anew in between, and its choice stands.
        exchange(signal, Some(&replaced));
    }
}

/// What to install in place of `theirs`, if anything.
fn covering(signal: c_int, cause: Cause, theirs: sigaction) -> Option<sigaction> {
    let mut ours = theirs;
    match theirs.sa_sigaction {
        SIG_IGN => return None,
        handler if handlers::is_ours(handler) => return None,
        // The first process of a container does not get signals for which it has no handler.
        SIG_DFL if std::process::id() == 1 => return None,
        SIG_DFL => {
            ours.sa_sigaction = handlers::fatal_address();
            ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
            *kernel_mask(&mut ours) = u64::MAX;
        }
        handler => {
            let is_last_resort =
                theirs.sa_flags & SA_RESETHAND != 0 || handler == remembered(signal).crash_reporter.load(SeqCst);
            if matches!(cause, Cause::Routine | Cause::Fault) && !is_last_resort {
                return None;
            }
            ours.sa_sigaction = handlers::relay_address();
            ours.sa_flags |= SA_SIGINFO | if signal == libc::SIGSEGV { SA_ONSTACK } else { 0 };
        }
    }
    Some(ours)
}
