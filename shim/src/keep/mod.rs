//! The background thread, which does all of rankfold's file I/O while the job runs.
//!
//! Other threads leave it work and wake it. They wait for it only when the rank ends, and then for
//! a bounded time.

pub mod background;
pub mod identity;
mod keeper;
pub mod output;
pub mod packing;
mod spill;
mod status;

use crate::clock::Instant;
use crate::fault;
use crate::hold::{self, Budget};
use crate::wait::nap;
use crossbeam_queue::SegQueue;
use rankfold_archive::records::{Ending, Record};
use rankfold_reducer::units::Nanos;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

enum TimelineEntry {
    Record(Record),
    /// Another rank made the frame.
    Frame(Vec<u8>),
}

/// A request that the background thread answers, with counters that a signal handler may use.
struct Errand {
    asked: AtomicU64,
    done: AtomicU64,
}

impl Errand {
    const fn new() -> Self {
        Self { asked: AtomicU64::new(0), done: AtomicU64::new(0) }
    }

    fn ask(&self) -> u64 {
        // Pairs with the Acquire in `pending`: what was queued before is seen.
        let ticket = self.asked.fetch_add(1, Release) + 1;
        hold::wake();
        ticket
    }

    fn pending(&self) -> Option<u64> {
        // Pairs with the Release in `ask`.
        Some(self.asked.load(Acquire)).filter(|asked| *asked > self.done.load(Relaxed))
    }

    fn answer(&self, ticket: u64) {
        // Pairs with the Acquire in `wait`.
        self.done.store(ticket, Release);
    }

    fn wait(&self, ticket: u64, patience: Nanos) -> bool {
        let deadline = Instant::now().plus(patience);
        // Pairs with the Release in `answer`.
        while self.done.load(Acquire) < ticket {
            if !RUNNING.load(Relaxed) || Instant::now() > deadline {
                return false;
            }
            nap(Nanos(50_000));
        }
        true
    }
}

static RUNNING: AtomicBool = AtomicBool::new(false);
static HANDED_OVER: AtomicBool = AtomicBool::new(false);
static FLUSH: Errand = Errand::new();
static STATUS: Errand = Errand::new();
/// 0, or an [`Ending`] as its kind in the high half and its number in the low.
static ENDING: AtomicU64 = AtomicU64::new(0);
static TIMELINE: SegQueue<(TimelineEntry, usize)> = SegQueue::new();
static TIMELINE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// Each request's name and statements.
static METRIC_REQUESTS: SegQueue<(String, String)> = SegQueue::new();

/// Starts the thread. Until [`identity::Identity`] is published it only watches the start-up.
pub fn start() {
    RUNNING.store(true, Relaxed);
    match background::spawn("rankfold", keeper::run) {
        Ok(thread) => hold::attend(thread),
        Err(error) => {
            RUNNING.store(false, Relaxed);
            fault::note(format!("cannot start a thread ({error}): this rank writes no files"));
        }
    }
}

/// Notes that the rank's final totals are on their way, so that its status file can go.
pub fn mark_handed_over() {
    HANDED_OVER.store(true, Relaxed);
}

fn is_handed_over() -> bool {
    HANDED_OVER.load(Relaxed)
}

/// Lets the thread end once it has nothing left to do.
pub fn stop() {
    RUNNING.store(false, Relaxed);
    hold::wake();
}

pub fn append_record(record: Record) {
    const USUAL_BYTES: usize = 8 << 10;
    let membership = if let Record::Window(window) = &record { window.membership.len() } else { 0 };
    append(TimelineEntry::Record(record), USUAL_BYTES + membership);
}

/// Waits for room, so it is only for use inside `MPI_Finalize`.
pub fn append_frame(frame: Vec<u8>) {
    if TIMELINE_BYTES.load(Relaxed) > Budget::get().timeline / 2 {
        flush();
    }
    let bytes = frame.len();
    append(TimelineEntry::Frame(frame), bytes);
}

fn append(entry: TimelineEntry, bytes: usize) {
    if TIMELINE_BYTES.load(Relaxed) > Budget::get().timeline.max(16 * bytes) {
        identity::TIMELINE_HAS_GAPS.store(true, Relaxed);
        return fault::note("the output directory is too slow: part of the timeline is lost".to_owned());
    }
    TIMELINE_BYTES.fetch_add(bytes, Relaxed);
    TIMELINE.push((entry, bytes));
    hold::wake();
}

pub fn next_metric_request() -> Option<(String, String)> {
    METRIC_REQUESTS.pop()
}

/// Waits until all that was queued has been written, or has failed. False if the disk is too slow;
/// after that nothing waits for it again.
pub fn flush() -> bool {
    const PATIENCE: Nanos = Nanos::from_millis(10_000);
    static GAVE_UP: AtomicBool = AtomicBool::new(false);
    let ticket = FLUSH.ask();
    if !FLUSH.wait(ticket, if GAVE_UP.load(Relaxed) { Nanos::ZERO } else { PATIENCE }) {
        GAVE_UP.store(true, Relaxed);
        fault::note("the output directory is too slow: what was not yet written is lost".to_owned());
    }
    !GAVE_UP.load(Relaxed)
}

/// Asks for a status file without waiting for it. Safe in a signal handler.
pub fn request_status() {
    STATUS.ask();
}

/// Has the rank's totals and latest events written, and waits a bounded time for that. The first
/// ending that is named stands. Safe in a signal handler.
pub fn last_words(ending: Ending) {
    const PATIENCE: Nanos = Nanos::from_millis(2_000);
    let (kind, number) = match ending {
        Ending::Signal(signal) => (1, signal),
        Ending::Abort(code) => (2, code),
        Ending::Exit(status) => (3, status),
        Ending::Finalized => (4, 0),
    };
    if ENDING.compare_exchange(0, kind << 32 | u64::from(number as u32), Relaxed, Relaxed).is_ok() {
        STATUS.ask();
    }
    STATUS.wait(STATUS.asked.load(Relaxed), PATIENCE);
}

pub fn ending() -> Option<Ending> {
    let word = ENDING.load(Relaxed);
    let number = word as i32;
    [Ending::Signal(number), Ending::Abort(number), Ending::Exit(number), Ending::Finalized]
        .get(((word >> 32) as usize).wrapping_sub(1))
        .copied()
}
