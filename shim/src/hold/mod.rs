//! What waits for a verdict: chunks of events here, and windows' counters in the [`backlog`].
//!
//! Only memory is touched under these locks. The background thread compresses, spills and writes.

pub mod backlog;
mod events;

pub use events::{Body, Events};

use crate::lifecycle::local_settings;
use crate::wait::lock;
use rankfold_archive::chunk::Chunk;
use rankfold_reducer::units::WindowNumber;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread::Thread;

/// How `--memory` is shared out. The rest is for the tables and the compressor.
#[derive(Clone, Copy)]
pub struct Budget {
    pub open_chunks: usize,
    pub events: usize,
    pub backlog: usize,
    pub timeline: usize,
}

/// Rank 0's setting, once it is known.
static MEMORY: AtomicUsize = AtomicUsize::new(0);
/// The most threads that have been recorded at once.
static THREADS: AtomicUsize = AtomicUsize::new(0);

impl Budget {
    /// Events beyond their share wait in this much while the background thread spills. Like the
    /// least shares, it is part of the 8 MiB that rankfold takes beside `--memory`.
    pub const HEADROOM: usize = 2 << 20;
    const LEAST_SHARE: usize = 256 << 10;
    /// A thread's ring, its least tables, and the stack that draining touches.
    const THREAD_BYTES: usize = 24 << 10;

    pub fn get() -> Self {
        let memory = match MEMORY.load(Relaxed) {
            0 => local_settings().memory as usize,
            memory => memory,
        };
        let eighth = (memory / 8).max(Self::LEAST_SHARE);
        let events = (memory / 2).saturating_sub(THREADS.load(Relaxed) * Self::THREAD_BYTES).max(Self::LEAST_SHARE);
        Self { open_chunks: eighth, events, backlog: eighth, timeline: eighth }
    }

    /// Takes one more thread's memory from the events' share.
    pub fn add_thread() {
        THREADS.fetch_add(1, Relaxed);
    }

    pub fn set(memory: u64) {
        MEMORY.store(memory as usize, Relaxed);
    }
}

/// Bytes in the spill file.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub offset: u64,
    pub length: usize,
}

static EVENTS: Mutex<Events> = Mutex::new(Events::new());
static ATTENDANT: OnceLock<Thread> = OnceLock::new();

pub fn events() -> MutexGuard<'static, Events> {
    lock(&EVENTS)
}

/// Takes a chunk whose times are on the local clock. It is kept if any of `windows` is.
pub fn offer(chunk: Chunk, windows: RangeInclusive<WindowNumber>) {
    let mut events = events();
    events.offer(chunk, windows);
    let is_worth_waking = events.wants_packing();
    drop(events);
    if is_worth_waking {
        wake();
    }
}

/// Names the thread that [`wake`] wakes.
pub fn attend(thread: Thread) {
    let _ = ATTENDANT.set(thread);
}

/// Safe in a signal handler.
pub fn wake() {
    if let Some(thread) = ATTENDANT.get() {
        thread.unpark();
    }
}
