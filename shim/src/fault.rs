//! Keeps rankfold's own troubles away from the job: warnings, and panics that stop only the recording.

use crate::lifecycle::Phase;
use crate::wait::lock;
use rankfold_report::text::printable;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

const MAX_FAULTS: usize = 8;
const OUT_OF_MEMORY: &str =
    "rankfold: the process can get no more memory: this rank's recording stops, and the job goes on\n";

// Static, because the allocator and the panic hook report faults, and are given no context.
static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);
static FAULTS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static WARNED: AtomicBool = AtomicBool::new(false);
static SILENT: AtomicBool = AtomicBool::new(false);

/// Writes to standard error in one piece. A closed or full stream is not ours to report.
pub fn print(text: &str) {
    let _ = without_write_signals(|| std::io::stderr().write_all(text.as_bytes()));
}

/// For writes on a thread of the program's. One that fails raises a signal, which would end a job that would have
/// lived alone.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are a valid signal set and time, and every pointer is to a live value or may be null.
    unsafe {
        let [mut of_writes, mut before, mut pending]: [libc::sigset_t; 3] = std::mem::zeroed();
        libc::sigaddset(&mut of_writes, libc::SIGPIPE);
        libc::sigaddset(&mut of_writes, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &of_writes, &mut before);
        // One that waits already is the program's.
        libc::sigpending(&mut pending);
        for signal in
            [libc::SIGPIPE, libc::SIGXFSZ].into_iter().filter(|signal| libc::sigismember(&pending, *signal) == 1)
        {
            libc::sigdelset(&mut of_writes, signal);
        }
        let outcome = write();
        libc::sigtimedwait(&of_writes, std::ptr::null_mut(), &std::mem::zeroed());
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        outcome
    }
}

pub fn say(message: &str) {
    print(&format!("rankfold: {}\n", printable(message)));
}

/// Leaves this rank's notes for rank 0 to tell, so that a fault on all ranks is one warning.
pub fn leave_warnings_to_root() {
    SILENT.store(true, Relaxed);
}

/// Says `message` unless this rank has warned already.
pub fn warn(message: &str) {
    if !WARNED.swap(true, Relaxed) {
        say(message);
    }
}

/// Notes something that cost data. The report lists it.
pub fn note(message: String) {
    if !SILENT.load(Relaxed) {
        warn(&message);
    }
    note_quietly(message);
}

/// As [`note`], for a fault that rank 0 may never hear of.
pub fn note_aloud(message: String) {
    warn(&message);
    note_quietly(message);
}

/// As [`note`], without a warning.
pub fn note_quietly(message: String) {
    let mut faults = lock(&FAULTS);
    if faults.len() < MAX_FAULTS && !faults.contains(&message) {
        faults.push(message);
    }
}

/// For the allocator, so it allocates nothing and takes none of our locks.
pub fn run_out_of_memory() {
    let was_recording = Phase::current() == Phase::Recording;
    Phase::Failed.enter();
    HAS_RUN_OUT.store(true, Relaxed);
    if was_recording && !WARNED.swap(true, Relaxed) {
        print(OUT_OF_MEMORY);
    }
}

pub fn notes() -> Vec<String> {
    let mut notes = lock(&FAULTS).clone();
    notes.extend(HAS_RUN_OUT.load(Relaxed).then(|| OUT_OF_MEMORY.trim_start_matches("rankfold:").trim().to_owned()));
    notes
}

/// In a debug build, `RANKFOLD_TEST_PANIC=PLACE:RANK` makes that rank panic at its fifth visit to that place.
#[inline(always)]
pub fn panic_if_asked(place: &str) {
    static ASKED: LazyLock<Option<String>> = LazyLock::new(|| {
        let asked = std::env::var("RANKFOLD_TEST_PANIC").ok()?;
        Some(asked.strip_suffix(&format!(":{}", rankfold_settings::launcher_rank()?))?.to_owned())
    });
    static VISITS: AtomicU64 = AtomicU64::new(1);
    if cfg!(debug_assertions) && ASKED.as_deref() == Some(place) && VISITS.fetch_add(1, Relaxed) == 5 {
        panic!("as the test asked");
    }
}

/// Runs rankfold's own code. A panic in it has stopped the recording, through the hook.
///
/// `work` must not call the program's: a foreign exception cannot be caught.
#[inline(always)]
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Runs `work` and puts `errno` back, because the program may be about to read it.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the pointer is this thread's errno, valid for as long as the thread.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

/// Runs work that is off the hot path. It cannot be cancelled, change `errno` or let a panic out.
#[inline(never)]
pub fn without_side_effects<T>(work: impl FnOnce() -> T) -> Option<T> {
    // A thread must not be cancelled at one of our system calls, while it holds our locks.
    let mut before = 0;
    // SAFETY: it writes the thread's old state to `before`.
    unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut before) };
    let result = keeping_errno(|| catch_panic(work));
    // SAFETY: it restores a state that it reported.
    unsafe { pthread_setcancelstate(before, std::ptr::null_mut()) };
    result
}

const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

unsafe extern "C-unwind" {
    fn pthread_setcancelstate(state: libc::c_int, before: *mut libc::c_int) -> libc::c_int;
}
