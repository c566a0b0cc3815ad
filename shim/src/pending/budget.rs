//! Shares out `--memory`.
//!
//! Open chunks, the backlog and the timeline have an eighth each, and the table of files may take
//! up to a half. Pending events have a half, less what the threads and the samples take and the
//! files' excess over an eighth. The samples' rings may take a quarter.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// In bytes.
#[derive(Clone, Copy)]
pub struct Shares {
    pub open_chunks: usize,
    pub events: usize,
    pub backlog: usize,
    pub timeline: usize,
}

pub struct Budget {
    /// This process's setting, and then rank 0's.
    memory: AtomicUsize,
    /// The most threads that have been recorded at once.
    threads: AtomicUsize,
    file_bytes: AtomicUsize,
    path_bytes: AtomicUsize,
    ring_bytes: AtomicUsize,
}

impl Budget {
    const LEAST_SHARE: usize = 256 << 10;
    /// Enough for the default `--max-files` with usual names.
    const LEAST_FOR_FILES: usize = 512 << 10;

    pub fn new(memory: u64) -> Self {
        Self {
            memory: AtomicUsize::new(memory as usize),
            threads: AtomicUsize::new(0),
            file_bytes: AtomicUsize::new(0),
            path_bytes: AtomicUsize::new(0),
            ring_bytes: AtomicUsize::new(0),
        }
    }

    /// Events beyond their share wait in this much while the background thread spills. Like the least
    /// shares, up to 1 MiB of it is part of the 8 MiB that rankfold takes beside `--memory`.
    pub fn headroom(&self) -> usize {
        let memory = self.memory.load(Relaxed);
        (memory / 8).clamp((memory / 4).clamp(512 << 10, 1 << 20), 2 << 20)
    }

    /// With their samples.
    fn thread_bytes(&self) -> usize {
        /// A thread's ring, its least tables, and the stack that draining touches.
        const EACH: usize = 38 << 10;
        self.threads.load(Relaxed) * EACH + self.path_bytes.load(Relaxed) + self.ring_bytes.load(Relaxed)
    }

    pub fn shares(&self) -> Shares {
        let memory = self.memory.load(Relaxed);
        let eighth = (memory / 8).max(Self::LEAST_SHARE);
        let taken = self.thread_bytes() + self.file_bytes.load(Relaxed).saturating_sub(memory / 8);
        let events = (memory / 2).saturating_sub(taken).max(Self::LEAST_SHARE);
        Shares { open_chunks: eighth, events, backlog: eighth, timeline: eighth }
    }

    /// Takes one more thread's memory from the events' share.
    pub fn add_thread(&self) {
        self.threads.fetch_add(1, Relaxed);
    }

    /// Sets room aside for the table of call paths.
    pub fn add_samples(&self, bytes: usize) {
        self.path_bytes.fetch_add(bytes, Relaxed);
    }

    /// Takes `bytes` for a thread's ring of samples, if they fit. The first always does.
    pub fn admit_ring(&self, bytes: usize) -> bool {
        let add = |taken| Some(taken + bytes).filter(|all| taken == 0 || *all <= self.memory.load(Relaxed) / 4);
        self.ring_bytes.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    pub fn release_ring(&self, bytes: usize) {
        self.ring_bytes.fetch_sub(bytes, Relaxed);
    }

    /// Takes `bytes` for the table of files, unless its share or the pending events leave no room.
    pub fn admit_files(&self, bytes: usize, event_bytes: usize) -> bool {
        let memory = self.memory.load(Relaxed);
        let beside_others = (memory / 8 * 5 + self.headroom()).saturating_sub(self.thread_bytes() + event_bytes);
        let room = beside_others.clamp(memory / 8, memory / 2).max(Self::LEAST_FOR_FILES);
        let fits = self.file_bytes.load(Relaxed) + bytes <= room;
        if fits {
            self.add_to_files(bytes);
        }
        fits
    }

    /// For rows that grow, which cannot be refused.
    pub fn add_to_files(&self, bytes: usize) {
        self.file_bytes.fetch_add(bytes, Relaxed);
    }

    /// A `--memory` in MiB with room for so many events and so much more for files. It is a quarter
    /// more than that, since both are estimates and no two runs are alike.
    pub fn mebibytes_for(&self, event_bytes: usize, more_file_bytes: usize) -> u64 {
        let (events, files) = (event_bytes + self.thread_bytes(), self.file_bytes.load(Relaxed) + more_file_bytes);
        let least = (2 * events.max(files)).max((events + files) / 5 * 8).max(self.memory.load(Relaxed));
        let mebibytes = (least + least / 4).div_ceil(1 << 20) as u64;
        // Ranks and runs that differ a little then name the same value.
        mebibytes.next_multiple_of((mebibytes.next_power_of_two() / 8).max(1))
    }

    pub fn set(&self, memory: u64) {
        self.memory.store(memory as usize, Relaxed);
    }
}
