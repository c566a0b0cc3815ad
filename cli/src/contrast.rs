//! What sets a cluster apart from the typical one of its window.
//!
//! Cluster numbers mean nothing from one window to the next, so the views name and colour a cluster by this.

use rankfold_reducer::decided::{Cluster, Features};
use std::array;

/// Differences in a share of time at which a contrast becomes clear, and strong.
const TIME_STEPS: [f32; 2] = [0.12, 0.25];
/// The same for counts and bytes, where a factor of 2 is about 0.1.
const AMOUNT_STEPS: [f32; 2] = [0.2, 0.5];
/// A difference in computation or I/O of more than this share is a cluster's main one.
pub const CLEAR: f32 = 0.05;
/// Clusters whose compute shares are this close could each be the typical one.
const ALIKE: f32 = 0.03;

/// From the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    LessTraffic,
    MoreTraffic,
    OtherWaits,
    ComputesLess,
    MoreIo,
    ComputesMore,
}

impl Trait {
    const ALL: [Self; 6] =
        [Self::LessTraffic, Self::MoreTraffic, Self::OtherWaits, Self::ComputesLess, Self::MoreIo, Self::ComputesMore];

    fn names(self) -> [&'static str; 3] {
        match self {
            Self::LessTraffic => ["A little less traffic", "Less traffic", "Much less traffic"],
            Self::MoreTraffic => ["A little more traffic", "More traffic", "Much more traffic"],
            Self::OtherWaits => ["Waits a little differently", "Waits differently", "Waits very differently"],
            Self::ComputesLess => ["Computes a little less", "Computes less", "Computes much less"],
            Self::MoreIo => ["A little more I/O", "More I/O", "Much more I/O"],
            Self::ComputesMore => ["Computes a little more", "Computes more", "Computes much more"],
        }
    }
}

/// A trait and its strength. The greater of two contrasts is the more unusual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contrast(u8);

impl Contrast {
    pub const TYPICAL: Self = Self(0);
    /// Of a rank that left no record of the window.
    pub const NO_RECORD: Self = Self(1 + 3 * Trait::ALL.len() as u8);
    pub const COUNT: usize = Self::NO_RECORD.index() + 1;

    pub fn all() -> impl Iterator<Item = Self> {
        (0..=Self::NO_RECORD.0).map(Self)
    }

    /// Each cluster's contrast, given how many ranks each has.
    pub fn of_clusters(clusters: &[Cluster], sizes: &[u64]) -> Vec<Self> {
        let centres: Vec<Features> = clusters
            .iter()
            .map(|cluster| array::from_fn(|feature| (cluster.low[feature] + cluster.high[feature]) / 2.0))
            .collect();
        let Some(typical) = typical(&centres, sizes) else { return Vec::new() };
        let contrast = |(position, centre): (usize, &Features)| match position == typical {
            true => Self::TYPICAL,
            false => Self::of_difference(array::from_fn(|feature| centre[feature] - centres[typical][feature])),
        };
        centres.iter().enumerate().map(contrast).collect()
    }

    fn of_difference(difference: Features) -> Self {
        let [compute, point_to_point, collective, one_sided, io, calls, sent, received, read, written] = difference;
        let largest = |values: &[f32]| values.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
        // Whoever computes or writes longer waits less, which is no trait of its own.
        let waits = largest(&[point_to_point, collective, one_sided, io]).abs() - compute.abs() - io.max(0.0);
        let traffic = largest(&[calls, sent, received, read.min(0.0), written.min(0.0)]);
        // Work is what a user can move, so nothing else outweighs a clear difference in it.
        let weight = |amount: f32| (amount / 4.0).min(CLEAR);
        let candidates = [
            (Trait::LessTraffic, weight(-traffic), -traffic, AMOUNT_STEPS),
            (Trait::MoreTraffic, weight(traffic), traffic, AMOUNT_STEPS),
            (Trait::OtherWaits, waits.min(CLEAR), waits, TIME_STEPS),
            (Trait::ComputesLess, -compute - io.max(0.0), -compute, TIME_STEPS),
            (Trait::MoreIo, io.max(weight(read.max(written))), io, TIME_STEPS),
            (Trait::ComputesMore, compute, compute, TIME_STEPS),
        ];
        let (main, _, size, steps) = candidates.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are six");
        let strength = steps.iter().filter(|step| size >= **step).count();
        Self(1 + (strength * Trait::ALL.len()) as u8 + main as u8)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The trait, and its strength from 0 to 2.
    pub fn parts(self) -> Option<(Trait, usize)> {
        let position = self.index().checked_sub(1).filter(|_| self != Self::NO_RECORD)?;
        Some((Trait::ALL[position % Trait::ALL.len()], position / Trait::ALL.len()))
    }

    pub fn name(self) -> &'static str {
        match self.parts() {
            Some((main, strength)) => main.names()[strength],
            None if self == Self::TYPICAL => "Typical",
            None => "No record",
        }
    }
}

/// The largest of the clusters that compute about as long as the median rank.
fn typical(centres: &[Features], sizes: &[u64]) -> Option<usize> {
    let compute = |cluster: usize| centres[cluster][0];
    let mut order: Vec<usize> = (0..centres.len()).collect();
    order.sort_by(|a, b| compute(*a).total_cmp(&compute(*b)));
    let (ranks, mut below) = (sizes.iter().sum::<u64>(), 0);
    let median = *order.iter().find(|cluster| {
        below += sizes[**cluster];
        2 * below >= ranks
    })?;
    let alike = order.into_iter().rev().filter(|cluster| (compute(*cluster) - compute(median)).abs() <= ALIKE);
    Some(alike.max_by_key(|cluster| sizes[*cluster]).unwrap_or(median))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each cluster as its size, its shares of computation, point-to-point and I/O, and its bytes sent.
    fn names(clusters: &[(u64, [f32; 4])]) -> Vec<&'static str> {
        let cluster = |[compute, point_to_point, io, sent]: [f32; 4]| {
            let collective = 1.0 - compute - point_to_point - io;
            let features = [compute, point_to_point, collective, 0.0, io, 0.5, sent, 0.5, 0.0, 0.0];
            Cluster { low: features, high: features, ..Cluster::default() }
        };
        let (sizes, clusters): (Vec<_>, Vec<_>) = clusters.iter().map(|(size, some)| (*size, cluster(*some))).unzip();
        Contrast::of_clusters(&clusters, &sizes).into_iter().map(Contrast::name).collect()
    }

    #[test]
    fn each_cluster_is_named_for_its_main_difference() {
        let found = names(&[
            (1, [0.9, 0.0, 0.0, 2.0]),
            (50, [0.5, 0.1, 0.0, 1.0]),
            (4, [0.35, 0.1, 0.0, 1.0]),
            (1, [0.2, 0.1, 0.3, 1.0]),
            (2, [0.5, 0.4, 0.0, 1.0]),
            (2, [0.51, 0.1, 0.0, 1.3]),
        ]);
        let expected = [
            "Computes much more",
            "Typical",
            "Computes less",
            "Much more I/O",
            "Waits very differently",
            "More traffic",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_busy_rank_is_named_for_its_work_wherever_it_waits() {
        assert_eq!(names(&[(1, [0.2, 0.8, 0.0, 2.0]), (7, [0.0, 0.1, 0.0, 1.0])]), ["Computes more", "Typical"]);
    }

    #[test]
    fn of_two_equal_halves_the_slower_stands_out() {
        assert_eq!(names(&[(4, [0.9, 0.0, 0.0, 1.0]), (4, [0.7, 0.0, 0.0, 1.0])]), ["Computes more", "Typical"]);
    }

    #[test]
    fn a_lone_rank_at_the_median_is_not_typical_beside_many_like_it() {
        let found = names(&[(31, [0.2, 0.0, 0.0, 1.0]), (1, [0.59, 0.0, 0.3, 1.0]), (31, [0.6, 0.0, 0.0, 1.0])]);
        assert_eq!(found, ["Computes much less", "Much more I/O", "Typical"]);
    }
}
