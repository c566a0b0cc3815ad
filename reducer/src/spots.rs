//! Where some ranks computed in one window, by their stack samples, in a size that does not depend on how many they are.

use crate::wire::{Reader, Wire, size, wire_fields, written};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Made from checksums, so it is the same on every rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathId(pub u32);

impl PathId {
    const PATH_BITS: u32 = 20;

    /// The checksums are of the whole path and of its last frame. The paths to one function then sort side by side.
    pub fn new(path: u32, function: u32) -> Self {
        Self((function << Self::PATH_BITS) | (path % (1 << Self::PATH_BITS)))
    }

    /// It is also true of a few other pairs.
    pub fn ends_like(self, other: Self) -> bool {
        (self.0 ^ other.0) >> Self::PATH_BITS == 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spot {
    /// It ends at a function.
    pub path: PathId,
    /// The offset of the sampled instruction's site, in that function's module.
    pub instruction: u32,
    /// Processor time, summed over threads and ranks.
    pub seconds: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "ByteBuf", into = "ByteBuf")]
pub struct Spots {
    /// How many ranks were being sampled, whether or not they computed.
    pub ranks: u32,
    /// The step to which light spots were rounded, or 0 if all fitted.
    pub grain: f32,
    list: Vec<Spot>,
}

wire_fields!(PathId { 0 });
wire_fields!(Spot { path, instruction, seconds });
wire_fields!(Spots { ranks, grain, list[Spots::MOST] });

impl Spots {
    pub const MOST: usize = 32;

    pub fn of_rank(list: Vec<Spot>) -> Self {
        let mut spots = Self { ranks: 1, grain: 0.0, list };
        spots.thin();
        spots.list.shrink_to_fit();
        spots
    }

    pub fn list(&self) -> &[Spot] {
        &self.list
    }

    /// Adds a later window of the same rank.
    pub fn absorb_later(&mut self, later: &Self) {
        self.absorb(later, self.ranks.max(later.ranks));
    }

    /// Adds other ranks in the same window.
    pub fn absorb_ranks(&mut self, others: &Self) {
        self.absorb(others, self.ranks.saturating_add(others.ranks));
    }

    fn absorb(&mut self, other: &Self, ranks: u32) {
        (self.ranks, self.grain) = (ranks, self.grain.max(other.grain));
        if !other.list.is_empty() {
            self.list.extend_from_slice(&other.list);
            self.thin();
        }
    }

    /// Keeps the heavy spots, and rounds the light ones up or down to a common step, so that the total stays
    /// and each keeps its expected time. The spots of one path or function lie side by side, so their sum is
    /// off by less than a step.
    fn thin(&mut self) {
        self.list.sort_by_key(|spot| (spot.path, spot.instruction));
        self.list.dedup_by(|later, kept| {
            let is_same = (later.path, later.instruction) == (kept.path, kept.instruction);
            kept.seconds += if is_same { later.seconds } else { 0.0 };
            is_same
        });
        if self.list.len() <= Self::MOST {
            return;
        }
        let (step, mut to_next) = (self.step(), self.random_fraction());
        self.list.retain_mut(|spot| {
            if spot.seconds >= step {
                return true;
            }
            to_next -= f64::from(spot.seconds / step);
            spot.seconds = step;
            let is_kept = to_next < 0.0;
            to_next += f64::from(u8::from(is_kept));
            is_kept
        });
        // Rounding errors may have let in one more.
        self.list.truncate(Self::MOST);
        self.grain = self.grain.max(step);
    }

    /// The step at which the light spots just fill the room that the heavy ones leave.
    fn step(&self) -> f32 {
        let mut times: Vec<f64> = self.list.iter().map(|spot| spot.seconds.into()).collect();
        times.sort_by(|left, right| right.total_cmp(left));
        let (mut light, mut room) = (times.iter().sum::<f64>(), Self::MOST as f64);
        for time in times {
            if time < light / room || room == 1.0 {
                break;
            }
            (light, room) = (light - time, room - 1.0);
        }
        (light / room) as f32
    }

    /// From the contents, so that folding needs no state.
    fn random_fraction(&self) -> f64 {
        let words = self.list.iter().flat_map(|spot| [spot.path.0, spot.instruction, spot.seconds.to_bits()]);
        let mix = |state: u64, word| (state.rotate_left(23) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((words.fold(0, mix) >> 48) as f64 + 0.5) / 65536.0
    }
}

/// As on the wire, without the unused room.
impl From<Spots> for ByteBuf {
    fn from(spots: Spots) -> Self {
        let unused = (Spots::MOST - spots.list.len()) * size::<Spot>();
        let length = if spots.ranks == 0 { 0 } else { size::<Spots>() - unused };
        written(length, |out| spots.write(0, out)).into()
    }
}

impl From<ByteBuf> for Spots {
    fn from(bytes: ByteBuf) -> Self {
        let mut spots: Self = Reader(&bytes).take();
        spots.list.retain(|spot| spot.seconds.is_finite() && spot.seconds > 0.0);
        spots
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channel::{decode, encode};

    /// Path 0 has half of the time in one spot, path 1 a quarter in many, and the rest has a path each.
    fn rank(number: u32) -> Spots {
        let spot = |path, instruction, seconds| Spot { path: PathId(path), instruction, seconds };
        let scattered = (0..25).flat_map(|nth| [spot(1, 100 * number + nth, 0.01), spot(2 + number + nth, 0, 0.01)]);
        Spots::of_rank(scattered.chain([spot(0, 7, 0.25), spot(0, 7, 0.25)]).collect())
    }

    fn time_of(spots: &Spots, is_wanted: impl Fn(u32) -> bool) -> f32 {
        spots.list.iter().filter(|spot| is_wanted(spot.path.0)).map(|spot| spot.seconds).sum()
    }

    #[test]
    fn a_fixed_number_of_spots_keeps_the_total_and_each_paths_share() {
        let mut all = Spots::default();
        for team in 0..32 {
            let mut of_team = Spots::default();
            (0..32).for_each(|member| of_team.absorb_ranks(&rank(32 * team + member)));
            all.absorb_ranks(&of_team);
        }
        assert_eq!((all.ranks, all.list.len()), (1024, Spots::MOST));
        assert!((time_of(&all, |_| true) - 1024.0).abs() < 0.1);
        assert_eq!(time_of(&all, |path| path == 0), 512.0);
        assert!((time_of(&all, |path| path == 1) - 256.0).abs() < 2.0 * all.grain, "{all:?}");
    }

    #[test]
    fn spots_are_stored_whole_and_take_no_room_without_samples() {
        let few = Spots::of_rank(rank(3).list[..5].to_vec());
        for spots in [rank(3), few, Spots::of_rank(Vec::new()), Spots::default()] {
            assert_eq!(decode(&encode(&spots)), Ok(spots));
        }
        assert_eq!(encode(&Spots::default()).len(), 2);
    }
}
