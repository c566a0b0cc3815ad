//! Traces a wait back to the ranks where it began.
//!
//! The late rank is blamed for having worked longer than the one that waited. The rest goes to whoever began the late
//! rank's own waits in that time. So each wait carries its origins forward, and no pass backwards is needed.

use super::matching::Arrival;
use rankfold_reducer::waits::own_delay;
use std::collections::VecDeque;

/// A wait remembers this many origins, and a rank this many waits.
const MOST_ORIGINS: usize = 4;
const MOST_WAITS: usize = 16;

#[derive(Clone, Copy)]
struct PastWait {
    end: i64,
    /// Ranks and their nanoseconds.
    origins: [(u32, f32); MOST_ORIGINS],
}

pub struct Origins {
    /// By rank, the oldest first.
    past: Vec<VecDeque<PastWait>>,
    /// In nanoseconds.
    pub caused: Vec<f64>,
    shares: Vec<(u32, f64)>,
}

impl Origins {
    pub fn new(ranks: u32) -> Self {
        Self { past: vec![VecDeque::new(); ranks as usize], caused: vec![0.0; ranks as usize], shares: Vec::new() }
    }

    pub fn add(&mut self, waiter: u32, end: i64, waited: f64, work: i64, late: &Arrival) {
        let (shares, culprit) = (&mut self.shares, late.at.rank);
        let mut passed = waited - own_delay(waited, late.work as f64, work as f64);
        shares.clear();
        let its_waits =
            self.past[culprit as usize].iter().rev().take_while(|past| passed > 0.0 && past.end > late.since);
        for &(rank, time) in its_waits.filter(|past| past.end <= late.at.time).flat_map(|past| &past.origins) {
            // Nobody is blamed for their own waiting.
            let rank = if rank == waiter { culprit } else { rank };
            match shares.iter_mut().find(|(other, _)| *other == rank) {
                Some((_, sum)) => *sum += f64::from(time),
                None if time > 0.0 => shares.push((rank, time.into())),
                None => {}
            }
        }
        let inherited: f64 = shares.iter().map(|(_, time)| time).sum();
        passed = passed.min(inherited);
        shares.iter_mut().for_each(|(_, time)| *time *= passed / inherited);
        match shares.iter_mut().find(|(rank, _)| *rank == culprit) {
            Some((_, sum)) => *sum += waited - passed,
            None => shares.push((culprit, waited - passed)),
        }
        shares.iter().for_each(|(rank, time)| self.caused[*rank as usize] += time);

        if shares.len() > MOST_ORIGINS {
            shares.sort_by(|left, right| right.1.total_cmp(&left.1));
            shares.truncate(MOST_ORIGINS);
        }
        let scale = waited / shares.iter().map(|(_, time)| time).sum::<f64>();
        let origins = std::array::from_fn(|nth| {
            shares.get(nth).map_or((culprit, 0.0), |(rank, time)| (*rank, (time * scale) as f32))
        });
        let past = &mut self.past[waiter as usize];
        if past.len() == MOST_WAITS {
            past.pop_front();
        }
        past.push_back(PastWait { end, origins });
    }
}
