//! What the kernel does with each signal, and what the program chose where ours stands in front.
//!
//! All of it is safe in a signal handler.

use crate::guard::kernel_mask;
use crate::link::resolve::Next;
use libc::{SA_NODEFER, SIG_DFL, c_int, sigaction, sighandler_t};
use rankfold_kernel::threads::Task;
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

    /// Whether a signal may come at any instruction, and not from the one that it interrupts.
    pub fn is_asynchronous(number: c_int) -> bool {
        !matches!(Self::of(number), Some(Self::Fault | Self::Abort))
    }
}

/// One more than the highest signal.
pub const SIGNALS: usize = 65;

struct Remembered {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

// Static, because dispositions belong to the process, and a signal handler is given no context.
static REMEMBERED: [Remembered; SIGNALS] =
    [const { Remembered { handler: AtomicUsize::new(SIG_DFL), flags: AtomicI32::new(0), mask: AtomicU64::new(0) } };
        SIGNALS];

fn remembered(signal: c_int) -> &'static Remembered {
    &REMEMBERED[signal as usize % SIGNALS]
}

/// What the program chose for a signal that is covered.
#[derive(Clone, Copy)]
pub struct Choice {
    pub handler: sighandler_t,
    pub flags: c_int,
    pub mask: u64,
}

impl Choice {
    pub fn of(signal: c_int) -> Self {
        let Remembered { handler, flags, mask } = remembered(signal);
        Self { handler: handler.load(SeqCst), flags: flags.load(SeqCst), mask: mask.load(SeqCst) }
    }

    pub fn remember(signal: c_int, action: &mut sigaction) {
        let Remembered { handler, flags, mask } = remembered(signal);
        flags.store(action.sa_flags, SeqCst);
        mask.store(*kernel_mask(&mut action.sa_mask), SeqCst);
        // A relay that is already under way must still find a function.
        if action.sa_sigaction != SIG_DFL {
            handler.store(action.sa_sigaction, SeqCst);
        }
    }
}

pub static SIGACTION: Next = Next::new(c"sigaction");

fn default_action() -> sigaction {
    // SAFETY: all zeros is the default disposition, with no flags and an empty mask.
    unsafe { std::mem::zeroed() }
}

/// Installs `new`, if there is one, and returns what the kernel had.
pub fn exchange(signal: c_int, new: Option<&sigaction>) -> Option<sigaction> {
    type Function = unsafe extern "C" fn(c_int, Option<&sigaction>, &mut sigaction) -> c_int;
    let mut old = default_action();
    // SAFETY: that is the type of `sigaction`.
    let status = unsafe { std::mem::transmute::<usize, Function>(SIGACTION.address()?)(signal, new, &mut old) };
    (status == 0).then_some(old)
}

pub fn restore_default(signal: c_int) {
    exchange(signal, Some(&default_action()));
}

/// Makes a signal pending on this thread, with what it first came with. False if the kernel refuses.
///
/// # Safety
/// `info` is null, or what the kernel gave to the running handler.
pub unsafe fn send_to_this_thread(signal: c_int, info: *const libc::siginfo_t) -> bool {
    let (process, thread) = (std::process::id(), Task::current().0);
    // SAFETY: by this function's contract. The kernel checks `info` itself.
    unsafe {
        libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, signal, info) == 0
            || libc::syscall(libc::SYS_tgkill, process, thread, signal) == 0
    }
}

/// False only if this thread is in no signal handler, since one runs with its signal blocked unless
/// it asked otherwise.
pub fn may_be_in_handler() -> bool {
    let mut blocked = default_action();
    // SAFETY: it only writes the thread's mask to a signal set.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut blocked.sa_mask) };
    let mut actions = (1..=libc::SIGRTMAX()).filter_map(|signal| exchange(signal, None));
    *kernel_mask(&mut blocked.sa_mask) != 0 || actions.any(|action| action.sa_flags & SA_NODEFER != 0)
}
