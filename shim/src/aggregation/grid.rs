//! Where the job's windows lie on this process's clock.

use crate::clock::Instant;
use rankfold_archive::records::TracedStretch;
use rankfold_reducer::units::{Nanos, WindowNumber};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub struct Grid {
    /// The job's time 0.
    pub epoch: Instant,
    pub interval: Nanos,
    /// When this rank returned from `MPI_Init`. Not before `epoch`.
    pub start: Instant,
    pub traced: TracedStretch,
}

/// Where a moment lies, seen from the stretch whose events may be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tracing {
    NotYet,
    On,
    Over,
}

impl Grid {
    /// Also gives the moment at which that changes.
    pub fn tracing_at(&self, moment: Instant) -> (Tracing, Instant) {
        let (start, end) = (self.traced.start, self.traced.end.map_or(Instant::NEVER, |end| self.epoch.plus(end)));
        if start > Nanos::ZERO && moment < self.epoch.plus(start) {
            (Tracing::NotYet, self.epoch.plus(start))
        } else if moment < end {
            (Tracing::On, end)
        } else {
            (Tracing::Over, Instant::NEVER)
        }
    }

    pub fn window_at(&self, moment: Instant) -> WindowNumber {
        WindowNumber((moment.since(self.epoch).0.max(0) / self.interval.0) as u64)
    }

    pub fn start_of(&self, window: WindowNumber) -> Instant {
        self.epoch.plus(window.start(self.interval))
    }
}

/// The grid, once the rank has one, and the moment at which its windows end.
pub struct Windows {
    grid: OnceLock<Grid>,
    finish: AtomicI64,
}

impl Default for Windows {
    fn default() -> Self {
        Self { grid: OnceLock::new(), finish: AtomicI64::new(Instant::NEVER.0) }
    }
}

/// A stretch of the rank's life that lies in one window, or wholly before or after them, and on one side of
/// each end of the traced stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// The window whose verdict decides on its events: the first before `MPI_Init`, the last after.
    pub window: WindowNumber,
    /// Whether it adds to that window's counters.
    pub is_counted: bool,
    pub tracing: Tracing,
    pub end: Instant,
}

impl Windows {
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.get()
    }

    pub(super) fn start(&self, grid: Grid) {
        let _ = self.grid.set(grid);
    }

    /// When this rank entered `MPI_Finalize`.
    pub fn finish(&self) -> Option<Instant> {
        Some(Instant(self.finish.load(Relaxed))).filter(|finish| *finish != Instant::NEVER)
    }

    /// The first moment given stands.
    pub fn set_finish(&self, moment: Instant) {
        self.finish.fetch_min(moment.0, Relaxed);
    }

    /// How much of `window` this rank has lived by `now`.
    pub(super) fn wall(&self, window: WindowNumber, now: Instant) -> Nanos {
        let Some(grid) = self.grid() else { return Nanos::ZERO };
        let end = grid.start_of(window.next()).min(now).min(self.finish().unwrap_or(Instant::NEVER));
        end.since(grid.start_of(window).max(grid.start)).max(Nanos::ZERO)
    }

    pub(super) fn period_at(&self, moment: Instant) -> Period {
        let Some(grid) = self.grid() else {
            return Period { window: WindowNumber(0), is_counted: false, tracing: Tracing::On, end: Instant::NEVER };
        };
        let finish = self.finish().unwrap_or(Instant::NEVER);
        let (window, is_counted, end) = if moment < grid.start {
            (WindowNumber(0), false, grid.start)
        } else if moment >= finish {
            (grid.window_at(finish), false, Instant::NEVER)
        } else {
            let window = grid.window_at(moment);
            (window, true, grid.start_of(window.next()).min(finish))
        };
        let (tracing, until) = grid.tracing_at(moment);
        Period { window, is_counted, tracing, end: end.min(until) }
    }

    /// The counted parts of the time from `from` to `to`, by window.
    pub(super) fn split(&self, mut from: Instant, to: Instant) -> impl Iterator<Item = (WindowNumber, Nanos)> {
        let pieces = std::iter::from_fn(move || {
            (from < to).then(|| {
                let (period, start) = (self.period_at(from), from);
                from = period.end.min(to);
                period.is_counted.then(|| (period.window, from.since(start)))
            })
        });
        pieces.flatten()
    }
}
