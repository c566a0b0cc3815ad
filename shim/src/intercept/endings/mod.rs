//! Gives a rank time for its last words, however it ends, without changing how it ends.

mod dispositions;
mod exits;
mod handlers;
mod overflow;
mod postpone;
mod setters;

use crate::lifecycle;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static WATCHING: AtomicBool = AtomicBool::new(false);

/// Called when the library is loaded. The first use of these functions may be in a signal handler or
/// in the child of a fork, where `dlsym` could hang.
pub fn resolve() {
    setters::resolve();
    exits::resolve();
}

/// Called once MPI has started. Until then nothing is installed, and every call here passes through.
pub fn watch() {
    if !WATCHING.swap(true, SeqCst) {
        overflow::prepare_this_thread();
        dispositions::cover_all();
    }
}

/// False also in a child of `vfork` or `clone`, which shares our memory and ran no fork handler.
fn is_watched_process() -> bool {
    WATCHING.load(SeqCst) && lifecycle::owns_recording()
}

fn this_thread() -> libc::pid_t {
    // SAFETY: it takes no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}
