//! A window's sums by class and its picked instances, while its chunks come in.

use crate::clock::Instant;
use rankfold_reducer::spots::Spot;
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::waits::{ClassSum, Instance, Partner, Place, RankWaits, Reason, mix};
use rustc_hash::FxHashMap;

/// Past this many sums, new ones lose their partners, and past twice as many their sites too.
const MOST_SUMS: usize = 512;
/// Of messages, and of collectives.
const MOST_PICKED: usize = 128;

pub struct Picked {
    pub instance: Instance,
    /// When the work before it began.
    pub since: Instant,
    /// Spreads the instances that go up the tree over the ranks. Unlike the priority, it differs for a message's two waiters.
    pub scatter: f32,
}

pub struct OpenWindow {
    pub rank: Rank,
    pub epoch: Instant,
    pub start: Instant,
    sums: FxHashMap<Place, ClassSum>,
    picked: [Vec<Picked>; 2],
    /// A higher priority has no chance of being kept.
    pub limits: [f32; 2],
}

impl OpenWindow {
    pub fn new(rank: Rank, epoch: Instant, start: Instant) -> Self {
        Self { rank, epoch, start, sums: FxHashMap::default(), picked: Default::default(), limits: [f32::MAX; 2] }
    }

    pub fn add(&mut self, mut place: Place, sum: ClassSum) {
        if self.sums.len() >= MOST_SUMS && !self.sums.contains_key(&place) {
            place.partner = Partner::Several;
            if self.sums.len() >= 2 * MOST_SUMS && !self.sums.contains_key(&place) {
                place.site = Default::default();
            }
        }
        self.sums.entry(place).or_default().absorb(sum);
    }

    pub fn pick(&mut self, picked: Picked) {
        let side = usize::from(picked.instance.reason == Reason::Collective);
        self.picked[side].push(picked);
        if self.picked[side].len() == 2 * MOST_PICKED {
            self.thin(side);
        }
    }

    fn thin(&mut self, side: usize) {
        let picked = &mut self.picked[side];
        if picked.len() > MOST_PICKED {
            let (_, first_out, _) =
                picked.select_nth_unstable_by_key(MOST_PICKED, |one| one.instance.priority.to_bits());
            self.limits[side] = first_out.instance.priority;
            picked.truncate(MOST_PICKED);
        }
    }

    /// Takes the calls of an earlier window that there was no room for.
    pub fn take_over(&mut self, earlier: Self) {
        earlier.sums.into_iter().for_each(|(place, sum)| self.add(place, ClassSum { in_window: Nanos::ZERO, ..sum }));
    }

    /// `spots` are the latest stack samples, in order of time.
    pub fn close(mut self, spots: &[(Instant, Spot)]) -> RankWaits {
        (0..2).for_each(|side| self.thin(side));
        let with_spot = |Picked { mut instance, since, scatter }| {
            let (key, after) = (instance.key, spots.partition_point(|(moment, _)| *moment < since));
            for stamp in instance.stamps() {
                let before = spots.partition_point(|(moment, _)| *moment <= self.epoch.plus(stamp.time));
                if let Some(choice) = (mix([key]) as usize).checked_rem(before.saturating_sub(after)) {
                    let (_, spot) = spots[after + choice];
                    stamp.spot = Spot { seconds: spot.seconds * (before - after) as f32, ..spot };
                }
            }
            Instance { priority: instance.priority * scatter, ..instance }
        };
        let mut instances: Vec<_> = self.picked.into_iter().flatten().map(with_spot).collect();
        instances.shrink_to_fit();
        RankWaits { sums: self.sums.into_iter().collect(), instances, ..RankWaits::default() }
    }
}
