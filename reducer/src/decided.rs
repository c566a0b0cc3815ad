//! What the root knows of a window once every rank has been heard: one entry of the timeline.

use crate::calls::{CallId, Counters};
use crate::spots::Spots;
use crate::units::{Nanos, Rank, WindowNumber};
use crate::usage::{Growth, UsageSum};
use crate::waits::WindowWaits;
use crate::window::{Stretch, TimeSplit};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The features, in the order of every feature array. The first five are shares of time; the rest
/// are on a damped log scale.
pub const FEATURE_NAMES: [&str; 10] =
    ["compute", "point_to_point", "collective", "one_sided", "io", "calls", "sent", "received", "read", "written"];

pub type Features = [f32; FEATURE_NAMES.len()];

/// The cluster number of a rank that left no record of a window, in a run that was cut short.
pub const NO_CLUSTER: u8 = u8::MAX;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DecidedWindow {
    pub first: WindowNumber,
    /// How many intervals it covers: more than one where the job entered MPI too rarely to keep up.
    pub intervals: u32,
    pub start: Nanos,
    /// The last window ends when the last rank enters `MPI_Finalize`.
    pub end: Nanos,
    pub clusters: Vec<Cluster>,
    /// For each rank, its position in `clusters`, or [`NO_CLUSTER`].
    #[serde(with = "serde_bytes")]
    pub membership: Vec<u8>,
    pub load: Load,
    /// Exact sums over all ranks, which outlive a job that is killed.
    pub calls: BTreeMap<CallId, Counters>,
    /// Whether more kinds of call were made than a summary holds. Those in `calls` are still exact.
    pub calls_truncated: bool,
    /// The users' metrics in force in this window, in order of definition.
    pub metrics: Vec<(String, MetricValue)>,
    /// The text of each `alert` statement that fired in this window.
    pub alerts: Vec<String>,
    /// The alerts whose condition held in this window. `None` where that is not known.
    #[serde(default)]
    pub conditions_met: Option<Vec<MetCondition>>,
    /// Of [`Load::busiest`], which may share its cluster with quicker ranks.
    #[serde(default)]
    pub busiest_usage: UsageSum,
    #[serde(default)]
    pub growing: Growing,
    /// `None` unless the exchange decided the window.
    #[serde(default)]
    pub waits: Option<WindowWaits>,
}

impl DecidedWindow {
    /// Over all ranks.
    pub fn usage(&self) -> UsageSum {
        let mut sum = UsageSum::default();
        self.clusters.iter().for_each(|cluster| sum.absorb(&cluster.usage));
        sum
    }

    /// `None` if the rank is in no cluster.
    pub fn representative_of(&self, rank: Rank) -> Option<Rank> {
        Some(self.clusters.get(usize::from(*self.membership.get(rank.index())?))?.representative)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MetCondition {
    /// The position among the run's `alert` statements.
    pub alert: u32,
    /// Those that fired have their texts in [`DecidedWindow::alerts`], in the same order.
    pub has_fired: bool,
}

/// The ranks whose memory grows. A rank that is killed for it leaves no totals, so the windows name it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Growing {
    pub ranks: u32,
    /// The fastest first.
    pub fastest: Vec<(Rank, Growth)>,
}

impl Growing {
    pub const MAX_NAMED: usize = 4;

    pub(crate) fn of_rank(rank: Rank, growth: Option<Growth>) -> Self {
        Self { ranks: growth.is_some().into(), fastest: Vec::from_iter(growth.map(|growth| (rank, growth))) }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.fastest.extend(other.fastest);
        self.fastest.sort_by_key(|(rank, growth)| (Reverse(growth.trend.bytes_a_second), *rank));
        self.fastest.truncate(Self::MAX_NAMED);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    pub representative: Rank,
    /// Every member's features lie between `low` and `high`.
    pub low: Features,
    pub high: Features,
    /// What the representative did, exactly.
    pub conduct: RankProfile,
    /// Over the ranks that formed the cluster. Where clusters overlap, some of those may have joined another.
    #[serde(default)]
    pub usage: UsageSum,
    /// Over the same ranks.
    #[serde(default)]
    pub spots: Spots,
}

impl Cluster {
    /// The most by which two members differ in any feature.
    pub fn spread(&self) -> f32 {
        self.low.iter().zip(&self.high).map(|(low, high)| high - low).fold(0.0, f32::max)
    }
}

/// One rank's window in brief, in natural units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankProfile {
    pub time: TimeSplit,
    /// Without the polls that found nothing.
    pub calls: u64,
    pub sent: u64,
    pub received: u64,
    pub read: u64,
    pub written: u64,
    /// The longest few, longest first.
    pub stretches: Vec<Stretch>,
}

/// The name under which [`RankProfile`] was released.
pub use RankProfile as Conduct;

/// Exact figures over all ranks, from the built-in metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub mean_compute: Nanos,
    pub max_compute: Nanos,
    pub busiest: Rank,
    pub mean_mpi: Nanos,
    pub mean_io: Nanos,
    pub max_wall: Nanos,
}

impl Load {
    /// What an even division of the work would save.
    pub fn imbalance(&self) -> Nanos {
        self.max_compute - self.mean_compute
    }
}

/// `None` stands for no value, as after a division by zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MetricValue {
    Job(Option<f64>),
    /// By host name, program name or cluster number.
    Groups(Vec<(String, Option<f64>)>),
}
