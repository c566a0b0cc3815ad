//! The background thread, which does all of rankfold's file I/O while the job runs.
//!
//! Other threads leave it work and wake it. They wait for it only when the rank ends, and then for
//! a bounded time.

pub mod background;
mod errands;
mod files;
pub mod identity;
mod keeper;
pub mod late_files;
pub mod output;
pub mod packing;
mod spill;
mod status;
pub mod timeline;

pub use errands::{flush, last_words, likely_last_words, request_status};

use crate::clock::Instant;
use crate::{fault, hold};
use crossbeam_queue::SegQueue;
use rankfold_reducer::units::Nanos;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

/// A disk that takes longer over one round of work is not waited for.
pub const DISK_PATIENCE: Nanos = Nanos::from_millis(10_000);

static RUNNING: AtomicBool = AtomicBool::new(false);
/// When the thread last began a round of work.
static HEARTBEAT: AtomicI64 = AtomicI64::new(0);
static HANDED_OVER: AtomicBool = AtomicBool::new(false);
/// Each request's name and statements.
static METRIC_REQUESTS: SegQueue<(String, String)> = SegQueue::new();

/// Starts the thread. Until [`identity::Identity`] is published it only watches the start-up.
pub fn start() {
    RUNNING.store(true, Relaxed);
    beat();
    match background::spawn("rankfold", keeper::run) {
        Ok(thread) => hold::attend(thread),
        Err(error) => {
            RUNNING.store(false, Relaxed);
            fault::note(format!("cannot start a thread ({error}): this rank writes no files"));
        }
    }
}

fn beat() {
    HEARTBEAT.store(Instant::now().0, Relaxed);
}

fn is_responsive() -> bool {
    RUNNING.load(Relaxed) && Instant::now().since(Instant(HEARTBEAT.load(Relaxed))) < DISK_PATIENCE
}

/// Notes that the rank's final totals are on their way, so that its status file can go.
pub fn mark_handed_over() {
    HANDED_OVER.store(true, Relaxed);
}

/// Lets the thread end after its present round.
pub fn stop() {
    RUNNING.store(false, Relaxed);
    hold::wake();
}

pub fn next_metric_request() -> Option<(String, String)> {
    METRIC_REQUESTS.pop()
}
