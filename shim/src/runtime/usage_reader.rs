//! The thread that takes the kernel's readings and looks after the samples. It is not the writer, which a disk may hold up.

use crate::aggregation::Aggregation;
use crate::aggregation::grid::Grid;
use crate::background::{self, Meter, leave_shared_descriptors};
use crate::clock::Instant;
use crate::fault::{self, catch_panic};
use crate::lifecycle::Phase;
use rankfold_kernel::counters::Counters;
use rankfold_kernel::threads::USAGE_READER_NAME;
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::SHORTEST_READING;
use std::sync::atomic::Ordering::Relaxed;

/// Longer windows have several, so that growing memory and a new binding are seen in time.
const LONGEST_PERIOD: Nanos = Nanos::from_millis(1_000);
/// After the start, so that a short run has enough of them too.
const EARLY_MILLIS: [i64; 5] = [10, 330, 660, 1_330, 1_660];

pub fn start(aggregation: &'static Aggregation, wants_counters: bool) {
    let (log, Some(grid)) = (&aggregation.usage, aggregation.windows.grid()) else { return };
    log.next_reading.store(next_reading(grid, grid.start).0, Relaxed);
    let run = move || {
        leave_shared_descriptors();
        catch_panic(|| keep_reading(aggregation, grid, wants_counters));
        log.next_reading.store(0, Relaxed);
        catch_panic(|| aggregation.stop_sampling());
    };
    if let Err(error) = background::spawn(USAGE_READER_NAME, run) {
        log.stop();
        aggregation.stop_sampling();
        fault::note(format!("cannot start a thread ({error}): this rank lacks the kernel's figures"));
    }
}

fn keep_reading(aggregation: &'static Aggregation, grid: &Grid, wants_counters: bool) {
    let (log, mut meter) = (&aggregation.usage, Meter::default());
    // A descriptor that stays open must not be in the program's table.
    let main = log.main_thread().filter(|_| wants_counters && background::has_own_descriptors());
    let counters = main.and_then(|main| Counters::open(main).ok());
    log.has_counters.store(counters.is_some(), Relaxed);
    let mut next_round = Instant::default();
    while Phase::current() == Phase::Recording {
        let is_due = Instant::now().0 >= log.next_reading.load(Relaxed);
        if is_due || log.wants_counts.load(Relaxed) {
            log.set_counts(counters.as_ref().and_then(Counters::read));
        }
        if aggregation.windows.finish().is_some() && !log.wants_counts.load(Relaxed) && is_due {
            return;
        }
        if is_due || Instant::now() >= next_round {
            next_round = Instant::now().plus(aggregation.look_after_samples(is_due));
            meter.add_to(&aggregation.samples.cost);
        }
        if is_due {
            log.read(grid);
            log.next_reading.store(next_reading(grid, Instant::now()).0, Relaxed);
            meter.add_to(&log.cost);
        }
        let rest = log.next_reading.load(Relaxed).min(next_round.0) - Instant::now().0;
        log.reader.wait(Nanos(rest.max(0)));
    }
}

/// At the end of each window, or of every few, or of each equal part of one.
fn next_reading(grid: &Grid, now: Instant) -> Instant {
    let (interval, elapsed) = (grid.interval.0 as u64, now.since(grid.epoch).0.max(0) as u64);
    let span = interval * (SHORTEST_READING.0 as u64).div_ceil(interval);
    let part = span.div_ceil(span.div_ceil(LONGEST_PERIOD.0 as u64));
    let regular = elapsed / span * span + ((elapsed % span / part + 1) * part).min(span);
    let early = EARLY_MILLIS.map(|millis| grid.start.plus(Nanos::from_millis(millis)));
    early.into_iter().filter(|moment| *moment > now).fold(grid.epoch.plus(Nanos(regular as i64)), Instant::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In milliseconds.
    fn readings(interval: i64, from: i64) -> Vec<i64> {
        let grid = Grid {
            epoch: Instant(0),
            interval: Nanos::from_millis(interval),
            start: Instant(0),
            traced: Default::default(),
        };
        let moments = std::iter::successors(Some(Instant(from * 1_000_000)), |now| Some(next_reading(&grid, *now)));
        moments.skip(1).take(4).map(|moment| moment.0 / 1_000_000).collect()
    }

    #[test]
    fn readings_fall_on_the_ends_of_windows() {
        assert_eq!(readings(1000, 0), [10, 330, 660, 1000]);
        assert_eq!(readings(1000, 4500), [5000, 6000, 7000, 8000]);
        assert_eq!(readings(20, 6000), [6060, 6120, 6180, 6240]);
        assert_eq!(readings(2500, 5000), [5833, 6666, 7500, 8333]);
    }
}
