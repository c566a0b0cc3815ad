//! Decides who drives the exchange: the program's threads, a thread of our own, and last `MPI_Finalize`.

use super::Job;
use super::driver::Driver;
use crate::background;
use crate::clock::Instant;
use crate::fault::{self, catch_panic};
use crate::lifecycle::Phase;
use crate::wait::{lock_within, sleep};
use rankfold_kernel::threads::PROGRESS_NAME;
use rankfold_reducer::units::Nanos;
use std::sync::atomic::Ordering::Relaxed;

impl Job {
    /// Closes the windows that have ended and moves the exchange on, without waiting for anyone. The
    /// calling thread must be allowed to call MPI. Returns how soon this is worth doing again.
    pub fn advance(&'static self) -> Nanos {
        const SOON: Nanos = Nanos::from_millis(1);
        let Some(grid) = self.aggregation.windows.grid() else { return SOON };
        let now = Instant::now();
        let aggregator = self.aggregation.rank_if_free().filter(|_| Phase::current() == Phase::Recording);
        let until_next_window = if aggregator.is_none_or(|mut aggregator| aggregator.close_measured_windows(now)) {
            grid.start_of(grid.window_at(now).next()).since(now)
        } else {
            Instant(self.aggregation.usage.next_reading.load(Relaxed)).since(now).max(Nanos::ZERO) + SOON
        };
        let Ok(mut driver) = self.driver.try_lock() else { return SOON.min(until_next_window) };
        let _ignored = crate::sanitizer::thread::Ignored::begin();
        let again = driver.as_mut().filter(|_| !self.is_halted.load(Relaxed)).and_then(Driver::advance);
        again.map_or(until_next_window, |again| again.min(until_next_window))
    }

    /// Returns once no other thread is inside MPI for rankfold, and none will enter it again.
    pub fn halt(&self) {
        self.is_halted.store(true, Relaxed);
        drop(lock_within(&self.driver, 1_000));
    }

    /// For `MPI_Finalize`. `None` also if another thread is stuck with it.
    pub(super) fn take_driver(&self) -> Option<Driver> {
        self.halt();
        lock_within(&self.driver, 10_000)?.take()
    }

    /// Drives the exchange from a thread of its own, so that this rank is never absent. MPI must run at
    /// `MPI_THREAD_MULTIPLE`. It is not the thread that writes files: MPI needs the shared descriptors.
    pub fn start_progress_thread(&'static self) {
        let run = || {
            /// The program's threads get the first chance, and so close windows with more knowledge.
            const GRACE: Nanos = Nanos::from_millis(5);
            let mut meter = background::Meter::default();
            while !self.is_halted.load(Relaxed) {
                let Some(again) = catch_panic(|| self.advance()) else { return };
                meter.add_to(&self.writer.costs.background_nanos);
                sleep((again + GRACE).min(Nanos::from_millis(250)));
            }
        };
        if let Err(error) = background::spawn(PROGRESS_NAME, run) {
            fault::note(format!("cannot start the progress thread: {error}"));
        }
    }
}
