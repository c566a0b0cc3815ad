//! Counts a moment once when several threads are busy in it.
//!
//! Threads add up their own times as if each were alone. Once there are several they also list
//! when they were busy, and a sweep over those lists gives the correction: the rank is in MPI while
//! any thread is, else in I/O while any is.

use super::part::{Occupation, Times};
use crate::clock::Instant;
use rankfold_reducer::units::Nanos;

#[derive(Clone, Copy, Debug)]
pub struct Busy {
    pub start: Instant,
    pub end: Instant,
    pub occupation: Occupation,
}

#[derive(Default)]
pub struct Sweep {
    /// In order of start.
    waiting: Vec<Busy>,
    spare: Vec<Busy>,
    /// Until when the time is taken by MPI, by MPI or I/O, and by anything.
    taken: [Instant; 3],
}

impl Sweep {
    /// Takes over a thread's list, which is in order.
    pub fn add(&mut self, list: &mut Vec<Busy>) {
        if self.waiting.last().zip(list.first()).is_some_and(|(last, first)| last.start > first.start) {
            let (mut old, mut new) = (0, 0);
            self.spare.reserve(self.waiting.len() + list.len());
            while let Some((a, b)) = self.waiting.get(old).zip(list.get(new)) {
                // Threads interleave at random, so this must compile without a branch.
                let is_old = a.start <= b.start;
                self.spare.push(*std::hint::select_unpredictable(is_old, a, b));
                old += usize::from(is_old);
                new += usize::from(!is_old);
            }
            self.spare.extend_from_slice(&self.waiting[old..]);
            self.spare.extend_from_slice(&list[new..]);
            std::mem::swap(&mut self.waiting, &mut self.spare);
            self.spare.clear();
        } else {
            self.waiting.extend_from_slice(list);
        }
        list.clear();
    }

    pub fn earliest(&self) -> Option<Instant> {
        self.waiting.first().map(|busy| busy.start)
    }

    /// The correction for all that starts before `limit`. No thread may add anything earlier afterwards.
    pub fn correct_until(&mut self, limit: Instant) -> Times {
        let due = self.waiting.partition_point(|busy| busy.start < limit);
        let (io, own) = (Occupation::FILE_IO.index(), Occupation::OWN.index());
        let mut correction = [0; size_of::<Times>() / size_of::<Nanos>()];
        let (mut io_gain, mut own_gain) = (0, 0);
        let mut taken = self.taken;
        for busy in self.waiting.drain(..due) {
            let index = busy.occupation.index();
            let claim = |taken: &mut Instant| {
                let gained = (busy.end.0 - busy.start.max(*taken).0).max(0);
                *taken = busy.end.max(*taken);
                gained
            };
            let mpi = if index < io { claim(&mut taken[0]) } else { 0 };
            let mpi_or_io = if index < own { claim(&mut taken[1]) } else { 0 };
            let any = claim(&mut taken[2]);
            correction[index] += mpi - (busy.end.0 - busy.start.0);
            io_gain += mpi_or_io - mpi;
            own_gain += any - mpi_or_io;
        }
        self.taken = taken;
        correction[io] += io_gain;
        correction[own] += own_gain;
        correction.map(Nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rankfold_reducer::calls::Activity;

    #[test]
    fn corrected_sums_equal_a_count_of_single_moments() {
        let occupations = [Occupation::of(Activity::Collective), Occupation::FILE_IO, Occupation::OWN];
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut sweep, mut sums, mut first_in_line) = (Sweep::default(), Times::default(), [usize::MAX; 400]);
            for _thread in 0..random.usize(1..5) {
                let (mut list, mut now) = (Vec::new(), 0);
                while now < 300 {
                    let (start, priority) = (now + random.usize(0..30), random.usize(0..3));
                    now = start + random.usize(0..30);
                    let occupation = occupations[priority];
                    list.push(Busy { start: Instant(start as i64), end: Instant(now as i64), occupation });
                    sums[occupation.index()] += Nanos((now - start) as i64);
                    first_in_line[start..now].iter_mut().for_each(|first| *first = priority.min(*first));
                }
                sweep.add(&mut list);
            }
            let corrections = [sweep.correct_until(Instant(150)), sweep.correct_until(Instant::NEVER)];
            for (priority, index) in occupations.map(Occupation::index).into_iter().enumerate() {
                let moments = first_in_line.iter().filter(|first| **first == priority).count();
                assert_eq!(sums[index] + corrections[0][index] + corrections[1][index], Nanos(moments as i64));
            }
        }
    }
}
