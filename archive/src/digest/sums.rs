//! Sums over ranks. They are whole numbers, so the order of merging makes no difference.

use crate::totals::{RankTotals, TraceTotals};
use rankfold_reducer::calls::{Activity, CallId, CallInfo, Counters};
use rankfold_reducer::units::Nanos;
use serde::{Deserialize, Serialize};
use std::iter::Sum;
use std::ops::AddAssign;

const NANOS_IN_A_SECOND: i128 = 1_000_000_000;

/// A time summed over ranks. A million of them overflow [`Nanos`] within three hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(i64, i32)", into = "(i64, i32)")]
pub struct TimeSum(i128);

impl TimeSum {
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl From<Nanos> for TimeSum {
    fn from(time: Nanos) -> Self {
        Self(time.0.into())
    }
}

/// Seconds and nanoseconds, since MessagePack has no wider integer than 64 bits.
impl From<(i64, i32)> for TimeSum {
    fn from((seconds, nanos): (i64, i32)) -> Self {
        Self(i128::from(seconds) * NANOS_IN_A_SECOND + i128::from(nanos))
    }
}

impl From<TimeSum> for (i64, i32) {
    fn from(TimeSum(nanos): TimeSum) -> Self {
        ((nanos / NANOS_IN_A_SECOND) as i64, (nanos % NANOS_IN_A_SECOND) as i32)
    }
}

impl<Time: Into<Self>> AddAssign<Time> for TimeSum {
    fn add_assign(&mut self, other: Time) {
        self.0 = self.0.saturating_add(other.into().0);
    }
}

impl Sum<Nanos> for TimeSum {
    fn sum<I: Iterator<Item = Nanos>>(times: I) -> Self {
        Self(times.map(|time| i128::from(time.0)).sum())
    }
}

/// [`Counters`] summed over ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallSum {
    pub count: u64,
    pub time: TimeSum,
    pub bytes_out: u64,
    pub bytes_in: u64,
}

impl From<Counters> for CallSum {
    fn from(Counters { count, time, bytes_out, bytes_in }: Counters) -> Self {
        Self { count, time: time.into(), bytes_out, bytes_in }
    }
}

impl CallSum {
    pub fn absorb(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.time += other.time;
        self.bytes_out = self.bytes_out.saturating_add(other.bytes_out);
        self.bytes_in = self.bytes_in.saturating_add(other.bytes_in);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sums {
    pub trace: TraceTotals,
    /// File I/O before `MPI_Init`.
    pub io_outside_wall: TimeSum,
    /// The two largest, since any two ranks' clocks may err in opposite directions.
    pub clock_errors: [Nanos; 2],
    /// This and the rest are what rankfold took, as in [`Cost`](crate::totals::Cost).
    pub own: TimeSum,
    pub clock_reads: TimeSum,
    pub folding: TimeSum,
    pub start_up: TimeSum,
    pub background: TimeSum,
    pub readings: TimeSum,
    pub sampling: TimeSum,
    /// The most on any rank.
    pub peak_memory: u64,
    pub operations: u64,
    pub operation_bytes: u64,
}

impl Sums {
    pub(super) fn of(totals: &RankTotals, calls: &[CallInfo]) -> Self {
        let cost = &totals.cost;
        Self {
            trace: totals.trace,
            io_outside_wall: io_outside_wall(totals, calls).into(),
            clock_errors: [Nanos::ZERO, totals.clock.error],
            own: totals.run.time.own.into(),
            clock_reads: cost.clock_reads.into(),
            folding: cost.folding.into(),
            start_up: cost.start_up.into(),
            background: cost.background.into(),
            readings: cost.readings.into(),
            sampling: cost.sampling.into(),
            peak_memory: cost.peak_memory,
            operations: cost.operations,
            operation_bytes: cost.operation_bytes,
        }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        for (mine, theirs) in [
            (&mut self.trace.seen, other.trace.seen),
            (&mut self.trace.kept, other.trace.kept),
            (&mut self.trace.lost, other.trace.lost),
            (&mut self.trace.bytes, other.trace.bytes),
            (&mut self.operations, other.operations),
            (&mut self.operation_bytes, other.operation_bytes),
        ] {
            *mine = mine.saturating_add(theirs);
        }
        self.io_outside_wall += other.io_outside_wall;
        for error in other.clock_errors {
            self.clock_errors[0] = self.clock_errors[0].max(error);
            self.clock_errors.sort();
        }
        self.own += other.own;
        self.clock_reads += other.clock_reads;
        self.folding += other.folding;
        self.start_up += other.start_up;
        self.background += other.background;
        self.readings += other.readings;
        self.sampling += other.sampling;
        self.peak_memory = self.peak_memory.max(other.peak_memory);
    }
}

fn io_outside_wall(totals: &RankTotals, calls: &[CallInfo]) -> Nanos {
    let file_time =
        |call: CallId, time| if calls[call.index()].activity == Activity::FileIo { time } else { Nanos::ZERO };
    let all: Nanos = totals.sites.iter().map(|site| file_time(site.call, site.counters.time)).sum();
    let inside: Nanos = totals.run.calls.iter().map(|(call, counters)| file_time(*call, counters.time)).sum();
    (all - inside).max(Nanos::ZERO)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rankfold_reducer::channel::{decode, encode};

    #[test]
    fn a_day_of_a_million_ranks_is_summed_and_stored_exactly() {
        let sum: TimeSum = std::iter::repeat_n(Nanos(86_400_000_000_001), 1_000_000).sum();
        assert_eq!(<(i64, i32)>::from(sum), (86_400_000_000, 1_000_000));
        assert_eq!(decode::<TimeSum>(&encode(&sum)).unwrap(), sum);
    }
}
