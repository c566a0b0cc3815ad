//! Turns records into exact totals, windows' counters and chunks of events.
//!
//! Locks are taken in this order: the rank's aggregator, a thread's or the samples', the waits', then any one of the
//! totals, the definitions, the usage and the pending events. The table of files comes last. None is held while the
//! dynamic linker is asked anything.

mod batch;
pub mod definitions;
pub mod files;
pub mod grid;
pub mod in_step;
mod overlap;
pub mod rank;
mod regions;
pub mod samples;
mod scripts;
mod sites;
pub mod thread;
pub mod threads;
mod totals;
pub mod usage;
pub mod waits;
mod window_counters;

use crate::pending::Pending;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

/// What the threads of a rank count into.
pub struct Aggregation {
    pub pending: &'static Pending,
    pub windows: grid::Windows,
    pub definitions: definitions::DefinitionTable,
    pub files: files::FileTable,
    pub threads: threads::Threads,
    pub usage: usage::UsageLog,
    pub samples: samples::SampleLog,
    pub waits: waits::WaitLog,
    scripts: scripts::Scripts,
    aliases: sites::Aliases,
    totals: Mutex<totals::Totals>,
    rank: Mutex<rank::RankState>,
    /// How many busy times all threads together have listed since the last sweep began.
    listed: AtomicUsize,
}

impl Aggregation {
    pub fn new(pending: &'static Pending, max_files: usize) -> Self {
        Self {
            pending,
            windows: Default::default(),
            definitions: Default::default(),
            files: files::FileTable::new(pending, max_files),
            threads: Default::default(),
            usage: Default::default(),
            samples: Default::default(),
            waits: Default::default(),
            scripts: Default::default(),
            aliases: Default::default(),
            totals: Default::default(),
            rank: Default::default(),
            listed: Default::default(),
        }
    }
}
