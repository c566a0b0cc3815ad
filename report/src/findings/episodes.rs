//! Gathers the imbalanced windows into episodes: much the same ranks, slow in much the same code.

use super::hot_functions::SpotContrast;
use super::imbalance::Contrast;
use super::slow_ranks::{Sides, Slow};
use super::stretches::Excess;
use crate::rank_set::RankSet;
use crate::ratio;
use rankfold_archive::digest::Digest;
use rankfold_reducer::calls::Site;
use rankfold_reducer::decided::DecidedWindow;
use rustc_hash::FxHashMap;

/// A window is looked at if its imbalance has this intensity.
const LEAST_INTENSITY: f64 = 0.04;
/// Two sets of ranks are alike if their intersection is this share of their union.
const ALIKE: f64 = 0.5;
/// A rank belongs to an episode if it is slow in this share of it.
const MEMBER: f32 = 0.4;
/// A window is compared with this many of the latest episodes, by this many of their first slow ranks.
const COMPARED: usize = 64;
/// Once the episodes list this many ranks in all, a window with many new slow ranks joins a pool.
const MAX_LISTED_RANKS: usize = 1 << 21;
const SPOTS_A_WINDOW: usize = 48;
/// The intensities in a pool are at least this share of each other, so that jitter stays apart from a hot spot.
const ALIKE_INTENSITY: f64 = 0.7;

/// How far a loss stands out, from 0 to 1. Against the wall time alone, a job that mostly communicates would
/// hide any imbalance; against the compute time alone, it would show one in every hiccup.
pub(super) fn intensity(loss: f64, max_compute: f64, wall: f64) -> f64 {
    ratio(loss, (max_compute * wall).sqrt()).unwrap_or(0.0)
}

#[derive(Clone, Default)]
pub(super) struct Episode {
    /// Positions in the timeline.
    pub windows: Vec<usize>,
    pub excess: Excess,
    pub contrast: Contrast,
    pub spots: SpotContrast,
    /// Of the imbalance, the seconds owed to ranks that recorded less than the whole window.
    pub unrecorded: f64,
    /// Whether it is a pool of windows with different slow ranks.
    pub is_mixed: bool,
    /// How many ranks were slow in its first window, and an even sample of them.
    founders: usize,
    sample: Vec<u32>,
    /// Each rank that was slow, ascending, and the imbalance of the windows in which it was.
    weights: Vec<(u32, f32)>,
    weight: f32,
}

impl Episode {
    pub fn ranks(&self) -> RankSet {
        let least = if self.is_mixed { 0.0 } else { MEMBER * self.weight };
        self.weights.iter().filter(|(_, weight)| *weight >= least).map(|(rank, _)| *rank).collect()
    }

    fn founded_by(Slow { ranks, .. }: &Slow) -> Self {
        let sample = ranks.iter().step_by(ranks.len().div_ceil(COMPARED)).copied().collect();
        Self { founders: ranks.len(), sample, ..Self::default() }
    }

    /// An estimate of intersection over union, exact for small sets.
    fn likeness(&self, slow: &Slow) -> f64 {
        let found = self.sample.iter().filter(|rank| slow.flags.get(**rank as usize) == Some(&true)).count();
        let (earlier, now) = (self.founders as f64, slow.ranks.len() as f64);
        let shared = (earlier * found as f64 / self.sample.len() as f64).min(now);
        shared / (earlier + now - shared)
    }

    /// Takes time by the slow ranks rather than by those listed, unless some are new. A pool may list every rank.
    fn add_ranks(&mut self, slow: &[u32], weight: f32) {
        let (mut new, mut next) = (Vec::new(), 0);
        for &rank in slow {
            // The ranks are distinct, so this one is no further on than it is greater.
            let rest = &self.weights[next..];
            let furthest = rest.first().map_or(0, |(first, _)| rank.saturating_sub(*first) as usize).min(rest.len());
            let is_there = rest.get(furthest).is_some_and(|(other, _)| *other == rank);
            next += if is_there { furthest } else { rest[..furthest].partition_point(|(other, _)| *other < rank) };
            match self.weights.get_mut(next) {
                Some((other, sum)) if *other == rank => *sum += weight,
                _ => new.push((next, rank)),
            }
        }
        let mut end = self.weights.len();
        self.weights.reserve_exact(new.len());
        self.weights.resize(end + new.len(), (0, 0.0));
        for (earlier, (position, rank)) in new.into_iter().enumerate().rev() {
            self.weights.copy_within(position..end, position + earlier + 1);
            (self.weights[position + earlier], end) = ((rank, weight), position);
        }
        self.weight += weight;
    }
}

#[derive(Clone, Default)]
pub(super) struct Episodes {
    /// The one that grew last is last.
    episodes: Vec<Episode>,
    /// Episodes that take any ranks, each with the intensity of its first window.
    pools: Vec<(f64, Episode)>,
    listed_ranks: usize,
    /// Where the longest stretch from each site ended, and its seconds.
    ends: FxHashMap<Site, (Site, f64)>,
}

impl Episodes {
    pub fn add_window(&mut self, position: usize, window: &DecidedWindow) {
        self.learn_ends(window);
        let imbalance = window.load.imbalance().seconds();
        let intensity = intensity(imbalance, window.load.max_compute.seconds(), window.load.max_wall.seconds());
        if intensity < LEAST_INTENSITY {
            return;
        }
        let Sides { slow, excess, contrast, spots, unrecorded } = Sides::of(window);
        let episode = self.episode_for(&slow, &excess, intensity, (position, &spots));
        let listed_before = episode.weights.len();
        episode.windows.push(position);
        episode.excess.absorb(&excess);
        episode.contrast.absorb(&contrast);
        episode.spots.absorb(&spots);
        episode.unrecorded += unrecorded.min(imbalance);
        episode.add_ranks(&slow.ranks, imbalance as f32);
        self.listed_ranks += episode.weights.len() - listed_before;
    }

    fn learn_ends(&mut self, window: &DecidedWindow) {
        let stretches = window.clusters.iter().flat_map(|cluster| &cluster.conduct.stretches);
        for stretch in stretches.filter(|stretch| stretch.to != Site::UNKNOWN) {
            let end = self.ends.entry(stretch.from).or_default();
            if stretch.time.seconds() >= end.1 {
                *end = (stretch.to, stretch.time.seconds());
            }
        }
    }

    fn episode_for(
        &mut self,
        slow: &Slow,
        excess: &Excess,
        intensity: f64,
        (window, spots): (usize, &SpotContrast),
    ) -> &mut Episode {
        // A code that skips empty messages may end the same work at another call from one window to the next.
        let goes_on = |episode: &Episode| {
            episode.windows.last().is_some_and(|last| last + 1 == window)
                && excess.begins_like(&episode.excess)
                && spots.hottest_path().is_some_and(|path| episode.spots.hottest_path() == Some(path))
        };
        let latest = self.episodes.iter().enumerate().skip(self.episodes.len().saturating_sub(COMPARED));
        let likest = latest
            .map(|(position, episode)| (position, episode, episode.likeness(slow)))
            .filter(|(_, episode, likeness)| {
                *likeness >= ALIKE && (excess.resembles(&episode.excess) || goes_on(episode))
            })
            .max_by(|left, right| left.2.total_cmp(&right.2));
        let episode = match likest {
            Some((position, _, _)) => self.episodes.remove(position),
            None if self.listed_ranks > MAX_LISTED_RANKS && slow.ranks.len() > COMPARED => {
                return self.pool_for(slow, excess, intensity);
            }
            None => Episode::founded_by(slow),
        };
        let last = self.episodes.len();
        // This one will grow no more. A short one is named only as a turn, so it needs few spots.
        if let Some(ended) = last.checked_sub(COMPARED).map(|position| &mut self.episodes[position]) {
            ended.spots.thin(SPOTS_A_WINDOW * ended.windows.len());
        }
        self.episodes.push(episode);
        &mut self.episodes[last]
    }

    fn pool_for(&mut self, slow: &Slow, excess: &Excess, intensity: f64) -> &mut Episode {
        let has_room = self.pools.len() < COMPARED;
        let pools = self.pools.iter().enumerate().filter(|(_, (_, pool))| !has_room || excess.resembles(&pool.excess));
        let nearest = pools
            .map(|(position, (first, _))| (position, first.min(intensity) / first.max(intensity)))
            .filter(|(_, nearness)| !has_room || *nearness >= ALIKE_INTENSITY)
            .max_by(|left, right| left.1.total_cmp(&right.1));
        let position = nearest.map_or(self.pools.len(), |(position, _)| position);
        if nearest.is_none() {
            self.pools.push((intensity, Episode::founded_by(slow)));
        }
        let pool = &mut self.pools[position].1;
        pool.is_mixed |= pool.likeness(slow) < ALIKE;
        pool
    }

    /// The episodes, with an end for every stretch whose end is known.
    pub fn finish(mut self, digest: &Digest) -> Vec<Episode> {
        self.episodes.extend(self.pools.into_iter().map(|(_, pool)| pool));
        // For the first founder of each episode, the site before which it computed longest.
        let mut longest_computes: FxHashMap<_, _> =
            self.episodes.iter().map(|episode| (episode.sample[0], None)).collect();
        for row in digest.ranks.iter() {
            longest_computes.entry(row.rank.0).and_modify(|site| *site = row.longest_compute);
        }
        for episode in &mut self.episodes {
            let longest_compute = longest_computes[&episode.sample[0]];
            episode.excess.close(|from| self.ends.get(&from).map(|(to, _)| *to).or(longest_compute));
        }
        self.episodes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[test]
    fn each_rank_weighs_as_much_as_the_windows_in_which_it_was_slow() {
        let (mut episode, mut expected) = (Episode::default(), BTreeMap::new());
        for (first, step, weight) in [(40, 7, 1.0), (3, 5, 2.0), (90, 1, 4.0), (0, 1, 8.0), (1, 3, 16.0)] {
            let slow: Vec<u32> = (first..first + 60).step_by(step).collect();
            episode.add_ranks(&slow, weight);
            slow.into_iter().for_each(|rank| *expected.entry(rank).or_insert(0.0) += weight);
            assert_eq!(episode.weights, Vec::from_iter(expected.clone()));
        }
    }
}
