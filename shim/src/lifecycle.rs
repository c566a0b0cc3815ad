//! The state of the library in this process.

use crate::clock::{Instant, uses_counter};
use rankfold_settings::{SettingError, Settings};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Phase {
    /// The library's constructor has not run. Every call passes through.
    NotStarted,
    /// File I/O is recorded in memory. A process that never starts MPI stays here, with no thread,
    /// file or message.
    BeforeMpi,
    Recording,
    /// MPI is finalized. File I/O is still counted.
    Finished,
    /// A fault stopped the recording. Calls pass through, and the rank still ends the exchange.
    Failed,
    /// The run is the parent's, and a lock may be held by a thread that no longer exists.
    ForkedChild,
}

// Static, because wrappers, signal handlers and the allocator ask before there is a runtime, and after a fork.
static PHASE: AtomicU8 = AtomicU8::new(Phase::NotStarted as u8);

impl Phase {
    const ALL: [Self; 6] =
        [Self::NotStarted, Self::BeforeMpi, Self::Recording, Self::Finished, Self::Failed, Self::ForkedChild];

    pub fn current() -> Self {
        Self::ALL[usize::from(PHASE.load(Relaxed))]
    }

    /// Phases only move forward, so a failure is never undone.
    pub fn enter(self) {
        PHASE.fetch_max(self as u8, Relaxed);
        let gate = if self == Self::Recording && uses_counter() {
            OPEN
        } else if self < Self::Recording {
            0
        } else {
            SHUT
        };
        GATE.fetch_max(gate, Relaxed);
    }
}

/// 0, then perhaps [`OPEN`], then [`SHUT`] for good.
static GATE: AtomicU8 = AtomicU8::new(0);
const OPEN: u8 = 1;
const SHUT: u8 = 2;

/// For a process in which every MPI call needs what only the general handler does.
pub fn use_general_handlers() {
    GATE.store(SHUT, Relaxed);
}

/// One test for all that the frequent calls' handlers assume: MPI is recorded, by the counter.
#[inline(always)]
pub fn records_mpi_by_counter() -> bool {
    GATE.load(Relaxed) == OPEN
}

#[inline(always)]
pub fn records_mpi() -> bool {
    PHASE.load(Relaxed) == Phase::Recording as u8
}

#[inline(always)]
pub fn records_io() -> bool {
    (Phase::BeforeMpi as u8..=Phase::Finished as u8).contains(&PHASE.load(Relaxed))
}

/// What was true of the process when the library was loaded.
pub struct Process {
    pub loaded: Instant,
    /// From this process's own environment. Rank 0's replace them for all that ranks must agree on.
    pub settings: Settings,
    pub setting_errors: Vec<SettingError>,
}

static PROCESS: OnceLock<Process> = OnceLock::new();

pub fn process() -> &'static Process {
    PROCESS.get_or_init(|| {
        let (settings, setting_errors) = Settings::from_env();
        Process { loaded: Instant::now(), settings, setting_errors }
    })
}

pub fn local_settings() -> &'static Settings {
    &process().settings
}

static OWNER: AtomicU32 = AtomicU32::new(0);

/// Makes the recording this process's.
pub fn claim_recording() {
    OWNER.store(std::process::id(), Relaxed);
}

/// False in a child, even one that shares our memory after `vfork`. It makes a system call.
pub fn owns_recording() -> bool {
    OWNER.load(Relaxed) == std::process::id()
}
