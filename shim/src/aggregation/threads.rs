//! The list of the threads that have made calls. One that ends leaves its place to the next.

use super::Aggregation;
use super::thread::ThreadAggregator;
use crate::clock::Instant;
use crate::lifecycle::process;
use crate::record::slot::Slot;
use crate::wait::{lock, lock_within};
use rankfold_kernel::threads::Task;
use rankfold_reducer::units::Nanos;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// A thread's slot and the aggregator that consumes it.
#[repr(C)]
pub struct ThreadEntry {
    pub slot: Slot,
    pub(super) number: u32,
    pub(super) aggregator: Mutex<ThreadAggregator>,
    life: Mutex<Life>,
    threads: &'static Threads,
}

#[derive(Default)]
struct Life {
    /// When the present owner came.
    since: Option<Instant>,
    owner: Option<Task>,
    of_earlier_owners: Nanos,
}

#[derive(Default)]
pub struct Threads {
    entries: Mutex<Vec<&'static ThreadEntry>>,
    numbers: AtomicUsize,
    alive: AtomicUsize,
    is_paused: AtomicBool,
}

impl Threads {
    pub(super) fn all(&self) -> Vec<&'static ThreadEntry> {
        lock(&self.entries).clone()
    }

    pub fn alive(&self) -> usize {
        self.alive.load(Relaxed)
    }

    /// It stays true once it is: a ring may still hold calls that overlap those of a thread that ended.
    #[inline]
    pub(super) fn are_several(&self) -> bool {
        self.numbers.load(Relaxed) > 1
    }

    pub(super) fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    pub(super) fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Relaxed);
    }
}

impl ThreadEntry {
    /// For a thread that takes no ended one's place.
    pub fn new(shared: &'static Aggregation) -> Self {
        shared.pending.budget.add_thread();
        let number = shared.threads.numbers.fetch_add(1, Relaxed) as u32;
        // Small rings for a crowd of threads keep the memory bounded.
        let capacity = if number < 16 { 256 } else { 32 };
        Self {
            slot: Slot::new(capacity),
            number,
            aggregator: Mutex::new(ThreadAggregator::new(shared, number)),
            life: Mutex::default(),
            threads: &shared.threads,
        }
    }

    pub fn register(&'static self) {
        lock(&self.threads.entries).push(self);
    }

    /// For the owner, which cannot go on recording without it.
    pub fn aggregator(&self) -> MutexGuard<'_, ThreadAggregator> {
        lock_within(&self.aggregator, 30_000).expect("another thread is stuck draining this one's ring")
    }

    pub fn open(&self) {
        // First, so that the other threads list what they do from here on.
        self.threads.alive.fetch_add(1, Relaxed);
        let mut aggregator = self.aggregator();
        let mut life = lock(&self.life);
        let now = Instant::now();
        let is_first = self.number == 0 && life.of_earlier_owners == Nanos::ZERO;
        life.since = Some(if is_first { process().loaded } else { now });
        life.owner = Some(Task::current());
        aggregator.begin(now, self.threads.is_paused.load(Relaxed));
    }

    pub fn close(&self) {
        let mut aggregator = self.aggregator();
        let now = Instant::now();
        aggregator.end(&self.slot, now);
        let lived = self.lifetime(now);
        *lock(&self.life) = Life { since: None, owner: None, of_earlier_owners: lived };
        self.threads.alive.fetch_sub(1, Relaxed);
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.life).since.is_some()
    }

    pub(super) fn owner(&self) -> Option<Task> {
        lock(&self.life).owner
    }

    pub(super) fn lifetime(&self, now: Instant) -> Nanos {
        let life = lock(&self.life);
        life.of_earlier_owners + life.since.map_or(Nanos::ZERO, |since| now.since(since))
    }
}

impl Aggregation {
    /// Consumes what every thread has recorded so far.
    pub(super) fn drain_all_threads(&'static self) {
        /// A thread that holds its aggregator longer has crashed or is stopped.
        const TIMEOUT_MILLIS: u32 = 2_000;
        let mut newly_listed = 0;
        for entry in self.threads.all() {
            if let Some(mut aggregator) = lock_within(&entry.aggregator, TIMEOUT_MILLIS).filter(|_| entry.is_open()) {
                let listed_before = aggregator.busy_times();
                aggregator.drain_with_polls(&entry.slot);
                newly_listed += aggregator.busy_times() - listed_before;
            }
        }
        self.sweep_if_due(newly_listed);
    }

    /// Each thread's share of the memory for chunks that are being filled.
    pub(super) fn rows_for_each_thread(&self) -> usize {
        // With the tables of a chunk whose every sixteenth row has a new shape and site.
        const BYTES_A_ROW: usize = 48;
        (self.pending.budget.shares().open_chunks / BYTES_A_ROW / self.threads.alive().max(1)).max(64)
    }
}
