//! The spots of the slow ranks beside those of the others, over some windows.

use super::{Difference, MOST, Seconds};
use crate::findings::context::Context;
use rankfold_archive::call_tree::Frame;
use rankfold_reducer::calls::Site;
use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::spots::{PathId, Spots};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// With twice as many spots, it is thinned to this many.
const MOST_SPOTS: usize = 1 << 13;

#[derive(Clone, Default)]
pub struct SpotContrast {
    /// By path and instruction. Instruction 0 is any.
    spots: FxHashMap<(PathId, u32), Seconds>,
    /// These have also the spots that were dropped.
    all: Seconds,
    /// How long samples could have been taken, on each side.
    room: [f64; 2],
    /// By how much the slow ranks' computation was longer.
    excess: f64,
}

impl SpotContrast {
    /// Empty unless both sides were sampled.
    pub fn of(window: &DecidedWindow, is_slow: &[bool]) -> Self {
        let side =
            |side: usize| window.clusters.iter().zip(is_slow).filter(move |(_, is_slow)| **is_slow == (side == 0));
        let ranks = [0, 1].map(|which| side(which).map(|(cluster, _)| f64::from(cluster.spots.ranks)).sum::<f64>());
        let mut contrast = Self::default();
        for which in (0..2).filter(|_| !ranks.contains(&0.0)) {
            for (cluster, _) in side(which) {
                let (spots, time) = (&cluster.spots, &cluster.conduct.time);
                let (share, grain) = (f64::from(spots.ranks) / ranks[which], f64::from(spots.grain) / ranks[which]);
                contrast.excess += share * time.compute().seconds() * if which == 0 { 1.0 } else { -1.0 };
                for of_function in spots.list().chunk_by(|left, right| left.path.ends_like(right.path)) {
                    // Rounding moves a function's sum by less than a step, but one lone spot may be all chance.
                    let rounded = of_function.iter().filter(|spot| spot.seconds <= spots.grain).count() as f64;
                    for spot in of_function {
                        let mut seconds = Seconds::of_side(which, spot.seconds.into(), ranks[which]);
                        seconds.rounding = if spot.seconds <= spots.grain { (grain / rounded).powi(2) } else { 0.0 };
                        contrast.spots.entry((spot.path, spot.instruction)).or_default().absorb(&seconds);
                        contrast.all.absorb(&seconds);
                    }
                }
            }
            contrast.room[which] = contrast.all.means[which].max(window.load.max_wall.seconds());
        }
        contrast
    }

    /// Of two sides that each have the samples of some calls' ranks.
    pub fn between(sides: &[Spots; 2]) -> Self {
        let mut contrast = Self { room: [f64::MAX; 2], ..Self::default() };
        for (side, spots) in sides.iter().enumerate() {
            for spot in spots.list() {
                let seconds = Seconds::of_side(side, spot.seconds.into(), 1.0);
                contrast.spots.entry((spot.path, spot.instruction)).or_default().absorb(&seconds);
                contrast.all.absorb(&seconds);
            }
        }
        contrast
    }

    pub fn absorb(&mut self, other: &Self) {
        other.spots.iter().for_each(|(spot, seconds)| self.spots.entry(*spot).or_default().absorb(seconds));
        self.all.absorb(&other.all);
        self.room = [0, 1].map(|side| self.room[side] + other.room[side]);
        self.excess += other.excess;
        if self.spots.len() > 2 * MOST_SPOTS {
            self.thin(MOST_SPOTS);
        }
    }

    /// Light spots lose their instructions, and the lightest paths are dropped.
    pub fn thin(&mut self, most: usize) {
        if self.spots.len() <= most {
            return;
        }
        let heaviest_first = |spots: &mut FxHashMap<_, Seconds>| {
            let mut all = Vec::from_iter(std::mem::take(spots));
            all.sort_by(|left, right| right.1.both().total_cmp(&left.1.both()));
            all.into_iter()
        };
        for (position, ((path, instruction), seconds)) in heaviest_first(&mut self.spots).enumerate() {
            self.spots.entry((path, if position < most / 2 { instruction } else { 0 })).or_default().absorb(&seconds);
        }
        self.spots = heaviest_first(&mut self.spots).take(most).collect();
    }

    pub fn excess(&self) -> f64 {
        self.excess
    }

    /// Those at which the slow side has at least twice the time, with the most excess first.
    fn uneven_spots(&self) -> Vec<(&(PathId, u32), &Seconds)> {
        let mut spots = Vec::from_iter(self.spots.iter().filter(|(_, seconds)| seconds.excess() > seconds.means[1]));
        spots.sort_by(|left, right| right.1.excess().total_cmp(&left.1.excess()).then(left.0.cmp(right.0)));
        spots
    }

    /// The call path with the most excess.
    pub fn hottest_path(&self) -> Option<PathId> {
        let mut paths = BTreeMap::<PathId, f64>::new();
        self.spots.iter().for_each(|((path, _), seconds)| *paths.entry(*path).or_default() += seconds.excess());
        paths.into_iter().max_by(|left, right| left.1.total_cmp(&right.1)).map(|(path, _)| path)
    }

    /// Whether the others too spend `share` of the slow side's time where most of its excess is.
    /// `period` is the time of one sample, which alone may be chance.
    pub fn is_shared(&self, share: f64, period: f64) -> bool {
        let mut sum = Seconds::default();
        for (_, seconds) in self.uneven_spots() {
            if sum.excess() < MOST * self.all.excess() {
                sum.absorb(seconds);
            }
        }
        let over_all_others = sum.means[1].powi(2) / sum.variances[1];
        sum.means[1] > share * sum.means[0] && over_all_others > 1.5 * period
    }

    pub fn named(&self, context: &mut Context) -> Difference {
        let mut spots: Vec<_> = self.spots.iter().collect();
        spots.sort_by_key(|(spot, _)| **spot);
        let stack_of = |(&(id, offset), seconds): (&(PathId, u32), &Seconds)| {
            let mut path = context.paths.path(id)?;
            if let (Some(&Frame::Function(function)), 1..) = (path.last(), offset) {
                path.push(Frame::Instruction(Site { offset, ..function }));
            }
            Some((context.symbols.stack(context.symbols.without_start(&path), context.sites.calls), *seconds))
        };
        let stacks = spots.into_iter().filter_map(stack_of).collect();
        Difference { stacks, all: self.all, room: self.room, period: context.paths.period }
    }
}
