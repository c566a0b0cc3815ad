//! The list of the threads that have made calls. One that ends leaves its place to the next.

use super::thread::ThreadLedger;
use crate::clock::Instant;
use crate::hold::Budget;
use crate::lifecycle::process;
use crate::record::slot::Slot;
use crate::wait::{lock, lock_within};
use rankfold_reducer::units::Nanos;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// A thread's slot and the ledger that consumes it.
#[repr(C)]
pub struct Account {
    pub slot: Slot,
    pub(super) number: u32,
    pub(super) ledger: Mutex<ThreadLedger>,
    life: Mutex<Life>,
}

#[derive(Default)]
struct Life {
    /// When the present owner came.
    since: Option<Instant>,
    of_earlier_owners: Nanos,
}

static ACCOUNTS: Mutex<Vec<&'static Account>> = Mutex::new(Vec::new());
static NUMBERS: AtomicUsize = AtomicUsize::new(0);
static ALIVE: AtomicUsize = AtomicUsize::new(0);
static PAUSED: AtomicBool = AtomicBool::new(false);

impl Account {
    pub fn new() -> Self {
        // Small rings for a crowd of threads keep the memory bounded.
        let number = NUMBERS.fetch_add(1, Relaxed) as u32;
        Budget::add_thread();
        let capacity = if number < 16 { 256 } else { 32 };
        Self {
            slot: Slot::new(capacity),
            number,
            ledger: Mutex::new(ThreadLedger::new(number)),
            life: Mutex::default(),
        }
    }

    pub fn register(&'static self) {
        lock(&ACCOUNTS).push(self);
    }

    /// For the owner, which cannot go on recording without it.
    pub fn ledger(&self) -> MutexGuard<'_, ThreadLedger> {
        lock_within(&self.ledger, 30_000).expect("another thread is stuck draining this one's ring")
    }

    pub fn open(&self) {
        // First, so that the other threads list what they do from here on.
        ALIVE.fetch_add(1, Relaxed);
        let mut ledger = self.ledger();
        let mut life = lock(&self.life);
        let now = Instant::now();
        let is_first = self.number == 0 && life.of_earlier_owners == Nanos::ZERO;
        life.since = Some(if is_first { process().loaded } else { now });
        ledger.begin(now, PAUSED.load(Relaxed));
    }

    pub fn close(&self) {
        let mut ledger = self.ledger();
        let now = Instant::now();
        ledger.end(&self.slot, now);
        let lived = self.lifetime(now);
        *lock(&self.life) = Life { since: None, of_earlier_owners: lived };
        ALIVE.fetch_sub(1, Relaxed);
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.life).since.is_some()
    }

    pub(super) fn lifetime(&self, now: Instant) -> Nanos {
        let life = lock(&self.life);
        life.of_earlier_owners + life.since.map_or(Nanos::ZERO, |since| now.since(since))
    }
}

pub(super) fn all() -> Vec<&'static Account> {
    lock(&ACCOUNTS).clone()
}

/// It stays true once it is: a ring may still hold calls that overlap those of a thread that ended.
#[inline]
pub(super) fn are_several() -> bool {
    NUMBERS.load(Relaxed) > 1
}

pub fn alive() -> usize {
    ALIVE.load(Relaxed)
}

pub(super) fn set_paused(is_paused: bool) {
    PAUSED.store(is_paused, Relaxed);
}

/// Each thread's share of the memory for chunks that are being filled.
pub(super) fn rows_for_each() -> usize {
    // With the tables of a chunk whose every sixteenth row has a new shape and site.
    const BYTES_A_ROW: usize = 48;
    (Budget::get().open_chunks / BYTES_A_ROW / alive().max(1)).max(64)
}
