//! What waits for a verdict: chunks of events, and windows' counters in the backlog.
//!
//! Only memory is touched under these locks. The writer compresses, spills and writes.

mod backlog;
mod budget;
mod chunk_store;
mod events;

pub use budget::Budget;
pub use chunk_store::{Extent, StoredChunk};

use crate::clock::Instant;
use crate::wait::{Wakeup, lock};
use backlog::Backlog;
use events::Events;
use rankfold_archive::chunk::Chunk;
use rankfold_reducer::units::{Nanos, WindowNumber};
use rankfold_reducer::window::RankWindow;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard};

pub struct Pending {
    pub budget: &'static Budget,
    events: Mutex<Events>,
    backlog: Mutex<Backlog>,
    writer: Wakeup,
}

impl Pending {
    pub fn new(budget: &'static Budget) -> Self {
        Self { budget, events: Mutex::new(Events::new(budget)), backlog: Mutex::default(), writer: Wakeup::default() }
    }

    pub fn events(&self) -> MutexGuard<'_, Events> {
        lock(&self.events)
    }

    pub fn backlog(&self) -> MutexGuard<'_, Backlog> {
        lock(&self.backlog)
    }

    /// Takes a chunk whose times are on the local clock. It is kept if any of `windows` is.
    pub fn offer(&self, chunk: Chunk, windows: RangeInclusive<WindowNumber>) {
        let mut events = self.events();
        events.offer(chunk, windows);
        let is_worth_waking = events.wants_compression();
        drop(events);
        if is_worth_waking {
            self.wake_writer();
        }
    }

    /// A closed window for the exchange. One that was spilled is fetched for a later call.
    pub fn read_window(&self, number: WindowNumber) -> Option<RankWindow> {
        let mut backlog = self.backlog();
        backlog.set_reading(number);
        if backlog.next_to_recall().is_some() {
            self.wake_writer();
        }
        backlog.window(number)
    }

    /// For the writer, when it has nothing to do.
    pub fn await_work(&self) {
        const PERIOD: i64 = 250_000_000;
        // The ranks of a node share the clock, so their writers take their cores at the same moment.
        self.writer.wait(Nanos(PERIOD - Instant::now().0.rem_euclid(PERIOD)));
    }

    /// Safe in a signal handler.
    pub fn wake_writer(&self) {
        self.writer.wake();
    }
}
