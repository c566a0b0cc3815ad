//! The coarse level of the timeline: each thread's time by part, in bins that widen as they grow too many.

use crate::html::pack::{budget, packed_within};
use crate::html::parts::PARTS;
use rankfold_reducer::units::{Nanos, Rank};
use serde::Serialize;
use std::array;
use std::ops::Range;

const MAX_BINS: usize = 250_000;
/// The most bins that the run's length is cut into.
const FINEST: u64 = 1 << 17;
/// What a part that fills a bin is stored as.
const FULL: f64 = 200.0;

pub struct Bins {
    end: Nanos,
    /// A bin is two to this power nanoseconds wide.
    shift: u32,
    lanes: Vec<Lane>,
    count: usize,
}

struct Lane {
    rank: Rank,
    thread: u32,
    /// Only the bins that hold something, in order: their numbers, and nanoseconds by part.
    bins: Vec<(i64, [i64; PARTS])>,
    filled_until: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    bin_seconds: f64,
    ranks_left_out: usize,
    lanes: Vec<PackedLane>,
}

#[derive(Serialize)]
struct PackedLane {
    rank: Rank,
    thread: u32,
    /// Each bin's number less that of the bin before.
    steps: Vec<i64>,
    parts: [Vec<u8>; PARTS],
}

impl Bins {
    pub fn new(end: Nanos) -> Self {
        let shift = (end.0.unsigned_abs() / FINEST).next_power_of_two().ilog2();
        Self { end, shift, lanes: Vec::new(), count: 0 }
    }

    pub fn lanes(&self) -> usize {
        self.lanes.len()
    }

    pub fn add_lane(&mut self, rank: Rank, thread: u32) -> u32 {
        self.lanes.push(Lane { rank, thread, bins: Vec::new(), filled_until: 0 });
        self.lanes.len() as u32 - 1
    }

    /// A lane's spans come in order of time.
    #[inline]
    pub fn add(&mut self, lane: u32, span: Range<Nanos>, part: usize) {
        let lane = &mut self.lanes[lane as usize];
        let (mut time, end) = (span.start.0.max(lane.filled_until), span.end.min(self.end).0);
        while time < end {
            let number = time >> self.shift;
            let until = end.min((number << self.shift).saturating_add(1 << self.shift));
            if lane.bins.last().is_none_or(|(last, _)| *last != number) {
                lane.bins.push((number, [0; PARTS]));
                self.count += 1;
            }
            lane.bins.last_mut().expect("there is one now").1[part] += until - time;
            time = until;
        }
        lane.filled_until = end.max(lane.filled_until);
        self.coarsen_to(MAX_BINS);
    }

    #[inline]
    fn coarsen_to(&mut self, bins: usize) {
        while self.count > bins && self.end.0 >> self.shift > 1 {
            self.shift += 1;
            for lane in &mut self.lanes {
                lane.bins.iter_mut().for_each(|(number, _)| *number /= 2);
                lane.bins.dedup_by(|later, earlier| {
                    let same = later.0 == earlier.0;
                    if same {
                        earlier.1 = array::from_fn(|part| earlier.1[part] + later.1[part]);
                    }
                    same
                });
                lane.bins.shrink_to_fit();
            }
            self.count = self.lanes.iter().map(|lane| lane.bins.len()).sum();
        }
    }

    pub fn pack(mut self, ranks_left_out: usize) -> String {
        packed_within(budget::BINS, self.count, |most| {
            self.coarsen_to(most);
            let width = Nanos(1 << self.shift);
            let lanes = self.lanes.iter().map(|lane| lane.packed(width)).collect();
            Part { bin_seconds: width.seconds(), ranks_left_out, lanes }
        })
    }
}

impl Lane {
    fn packed(&self, width: Nanos) -> PackedLane {
        let steps = self.bins.iter().scan(0, |before, (number, _)| Some(number - std::mem::replace(before, *number)));
        let share = |nanos: i64| (nanos as f64 / width.0 as f64 * FULL).round() as u8;
        let parts = array::from_fn(|part| self.bins.iter().map(|(_, nanos)| share(nanos[part])).collect());
        PackedLane { rank: self.rank, thread: self.thread, steps: steps.collect(), parts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_the_bins_keeps_each_nanosecond_of_the_run_once() {
        let mut bins = Bins::new(Nanos(1_000_000));
        for rank in 0..5 {
            let lane = bins.add_lane(Rank(rank), 0);
            for step in (-1000..2_000_000).step_by(1000) {
                bins.add(lane, Nanos(step)..Nanos(step + 700), 0);
                bins.add(lane, Nanos(step + 700)..Nanos(step + 1000), 2);
            }
        }
        assert!(bins.count <= MAX_BINS && bins.count > MAX_BINS / 4, "{}", bins.count);
        for lane in &bins.lanes {
            let total = |part: usize| lane.bins.iter().map(|(_, nanos)| nanos[part]).sum::<i64>();
            assert_eq!([total(0), total(1), total(2)], [700_000, 0, 300_000]);
        }
    }
}
