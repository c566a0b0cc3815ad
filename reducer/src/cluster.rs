//! Clusters as boxes in feature space, which merge in any order and keep their exact width.

use crate::decided::{Cluster, NO_CLUSTER, RankProfile};
use crate::features::{FEATURES, Point, to_steps};
use crate::spots::Spots;
use crate::units::Rank;
use crate::usage::UsageSum;
use crate::wire::wire_fields;
use std::array;

/// When two boxes merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub(crate) limit: u8,
    /// In the steps of a [`Point`].
    pub(crate) tolerance: u16,
}

impl Rule {
    pub fn new(cluster_limit: u32, tolerance: f64) -> Self {
        Self { limit: cluster_limit.clamp(1, u32::from(NO_CLUSTER) - 1) as u8, tolerance: to_steps(tolerance) }
    }

    /// The most clusters that so many ranks can form.
    pub(crate) fn capacity(self, ranks: u32) -> usize {
        ranks.min(self.limit.into()) as usize
    }

    /// Merges the pair with the narrowest union, while that is within the tolerance or there are
    /// more boxes than the limit.
    pub fn reduce(self, boxes: &mut Vec<ClusterBox>) {
        // A union only widens as boxes grow, so a box's best partner holds until either one merges.
        let mut partners: Vec<_> = (0..boxes.len()).map(|index| best_earlier_partner(boxes, index)).collect();
        while boxes.len() > 1 {
            let Some((later, &(width, earlier))) = partners.iter().enumerate().skip(1).min_by_key(|(_, best)| best.0)
            else {
                return;
            };
            if width > self.tolerance && boxes.len() <= self.limit.into() {
                return;
            }
            let absorbed = boxes.remove(later);
            boxes[earlier].absorb(absorbed);
            partners.remove(later);
            for (index, best) in partners.iter_mut().enumerate().skip(earlier) {
                if index == earlier || best.1 == earlier || best.1 == later {
                    *best = best_earlier_partner(boxes, index);
                } else if best.1 > later {
                    best.1 -= 1;
                }
            }
        }
    }
}

/// The width of the narrowest union with a box before `index`, and that box's position.
fn best_earlier_partner(boxes: &[ClusterBox], index: usize) -> (u16, usize) {
    let bounds = boxes[index].bounds;
    let widths = boxes[..index].iter().map(|other| bounds.union(other.bounds).width());
    widths.zip(0..).min().unwrap_or((u16::MAX, 0))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub low: Point,
    pub high: Point,
}

wire_fields!(Bounds { low, high });

impl Bounds {
    pub fn of(point: Point) -> Self {
        Self { low: point, high: point }
    }

    #[inline]
    fn union(self, other: Self) -> Self {
        Self {
            low: Point(array::from_fn(|feature| self.low.0[feature].min(other.low.0[feature]))),
            high: Point(array::from_fn(|feature| self.high.0[feature].max(other.high.0[feature]))),
        }
    }

    #[inline]
    pub fn width(self) -> u16 {
        self.low.distance(self.high)
    }

    pub fn contains(self, point: Point) -> bool {
        self.union(Self::of(point)) == self
    }
}

/// The bounds of the ranks that joined each cluster. Where boxes overlap, these are the narrower.
#[derive(Debug, Default)]
pub(crate) struct Extents(pub Vec<(u8, Bounds)>);

impl Extents {
    pub fn add(&mut self, cluster: u8, bounds: Bounds) {
        match self.0.iter_mut().find(|(number, _)| *number == cluster) {
            Some((_, extent)) => *extent = extent.union(bounds),
            None => self.0.push((cluster, bounds)),
        }
    }

    pub fn narrow(&self, clusters: &mut [Cluster]) {
        for (number, bounds) in &self.0 {
            if let Some(cluster) = clusters.get_mut(usize::from(*number)) {
                (cluster.low, cluster.high) = (bounds.low.features(), bounds.high.features());
            }
        }
    }
}

/// The rank that will represent a box unless a merge brings a better one.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub rank: Rank,
    pub point: Point,
    /// If it is a representative already: since which step of the exchange. The earliest stays.
    pub since: Option<u32>,
    pub conduct: RankProfile,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterBox {
    pub bounds: Bounds,
    /// Of the points folded in. It only guides the choice of candidate, so it may round.
    pub sum: [f32; FEATURES],
    pub count: u32,
    pub candidate: Candidate,
    /// These two are no features, so their noise cannot split a cluster.
    pub usage: UsageSum,
    pub spots: Spots,
}

impl ClusterBox {
    pub fn of(candidate: Candidate) -> Self {
        let (point, usage, spots) = (candidate.point, UsageSum::default(), Spots::default());
        Self { bounds: Bounds::of(point), sum: point.0.map(f32::from), count: 1, candidate, usage, spots }
    }

    fn absorb(&mut self, other: Self) {
        self.bounds = self.bounds.union(other.bounds);
        self.count = self.count.saturating_add(other.count);
        self.usage.absorb(&other.usage);
        self.spots.absorb_ranks(&other.spots);
        self.sum = array::from_fn(|feature| self.sum[feature] + other.sum[feature]);
        let centre = Point(self.sum.map(|sum| (sum / self.count as f32 + 0.5) as u16));
        let order = |candidate: &Candidate| match candidate.since {
            Some(since) => (since, 0, candidate.rank),
            None => (u32::MAX, candidate.point.distance(centre), candidate.rank),
        };
        if order(&other.candidate) < order(&self.candidate) {
            self.candidate = other.candidate;
        }
    }

    pub fn outline(&self) -> Outline {
        Outline { bounds: self.bounds, representative: self.candidate.rank, point: self.candidate.point }
    }

    pub(crate) fn into_cluster(self) -> Cluster {
        Cluster {
            representative: self.candidate.rank,
            low: self.bounds.low.features(),
            high: self.bounds.high.features(),
            conduct: self.candidate.conduct,
            usage: self.usage,
            spots: self.spots,
        }
    }
}

/// What every rank is told of a cluster: enough to find its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outline {
    pub bounds: Bounds,
    pub representative: Rank,
    /// The representative's.
    pub point: Point,
}

/// A representative belongs to its own cluster. Any other rank joins the containing box with the
/// nearest representative, ties to the lowest.
pub fn membership(outlines: &[Outline], rank: Rank, point: Point) -> u8 {
    let numbered = outlines.iter().zip(0..NO_CLUSTER);
    let containing = numbered.filter(|(outline, _)| outline.bounds.contains(point));
    let nearest = containing.min_by_key(|(outline, _)| (outline.representative != rank, outline.point.distance(point)));
    nearest.map_or(NO_CLUSTER, |(_, number)| number)
}
