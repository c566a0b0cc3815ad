//! Where the job's windows lie on this process's clock.

use crate::clock::Instant;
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
}

static GRID: OnceLock<Grid> = OnceLock::new();
static FINISH: AtomicI64 = AtomicI64::new(Instant::NEVER.0);

impl Grid {
    pub fn get() -> Option<&'static Self> {
        GRID.get()
    }

    pub(super) fn install(self) {
        let _ = GRID.set(self);
    }

    pub fn window_at(&self, moment: Instant) -> WindowNumber {
        WindowNumber((moment.since(self.epoch).0.max(0) / self.interval.0) as u64)
    }

    pub fn start_of(&self, window: WindowNumber) -> Instant {
        self.epoch.plus(window.start(self.interval))
    }

    /// How much of `window` this rank has lived by `now`.
    pub(super) fn wall(&self, window: WindowNumber, now: Instant) -> Nanos {
        let end = self.start_of(window.next()).min(now).min(finish().unwrap_or(Instant::NEVER));
        end.since(self.start_of(window).max(self.start)).max(Nanos::ZERO)
    }
}

/// When this rank entered `MPI_Finalize`.
pub fn finish() -> Option<Instant> {
    Some(Instant(FINISH.load(Relaxed))).filter(|finish| *finish != Instant::NEVER)
}

/// The first moment given stands.
pub fn set_finish(moment: Instant) {
    FINISH.fetch_min(moment.0, Relaxed);
}

/// A stretch of the rank's life that lies in one window, or wholly before or after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// The window whose verdict decides on its events: the first before `MPI_Init`, the last after.
    pub window: WindowNumber,
    /// Whether it adds to that window's counters.
    pub is_counted: bool,
    pub end: Instant,
}

impl Period {
    pub fn at(moment: Instant) -> Self {
        let outside = |window, end| Self { window, is_counted: false, end };
        let finish = finish().unwrap_or(Instant::NEVER);
        match Grid::get() {
            None => outside(WindowNumber(0), Instant::NEVER),
            Some(grid) if moment < grid.start => outside(WindowNumber(0), grid.start),
            Some(grid) if moment >= finish => outside(grid.window_at(finish), Instant::NEVER),
            Some(grid) => {
                let window = grid.window_at(moment);
                Self { window, is_counted: true, end: grid.start_of(window.next()).min(finish) }
            }
        }
    }
}

/// The counted parts of the time from `from` to `to`, by window.
pub(super) fn split(mut from: Instant, to: Instant) -> impl Iterator<Item = (WindowNumber, Nanos)> {
    let pieces = std::iter::from_fn(move || {
        (from < to).then(|| {
            let (period, start) = (Period::at(from), from);
            from = period.end.min(to);
            period.is_counted.then(|| (period.window, from.since(start)))
        })
    });
    pieces.flatten()
}
