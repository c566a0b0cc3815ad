//! What one rank did in one window.

use crate::calls::{Activity, CallId, Counters, Site};
use crate::spots::Spots;
use crate::units::Nanos;
use crate::usage::{Growth, Usage};
use crate::waits::Split;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A rank's time by activity. A moment counts once, however many threads are busy in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeSplit {
    /// The time between `MPI_Init` and `MPI_Finalize` in which recording was not paused.
    pub wall: Nanos,
    /// In the order of [`Activity::ALL`]. A wait counts with the kind of call that made its request.
    pub activities: [Nanos; 6],
    /// Taken by rankfold itself between calls.
    pub own: Nanos,
}

impl TimeSplit {
    pub fn of(&self, activity: Activity) -> Nanos {
        self.activities[activity as usize]
    }

    pub fn mpi(&self) -> Nanos {
        Activity::ALL.into_iter().filter(|activity| activity.is_mpi()).map(|activity| self.of(activity)).sum()
    }

    /// File I/O outside MPI calls.
    pub fn io(&self) -> Nanos {
        self.of(Activity::FileIo)
    }

    pub fn compute(&self) -> Nanos {
        (self.wall - self.mpi() - self.io() - self.own).max(Nanos::ZERO)
    }

    pub fn absorb(&mut self, other: &Self) {
        self.wall += other.wall;
        self.own += other.own;
        for (mine, theirs) in self.activities.iter_mut().zip(other.activities) {
            *mine += theirs;
        }
    }
}

/// Computation between the return of one call and the start of the next on the same thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub from: Site,
    /// [`Site::UNKNOWN`] if the window was closed while the stretch was still going on.
    pub to: Site,
    pub time: Nanos,
}

/// A rank's exact counters for one window, or for several in a row.
///
/// Calls made inside another call, such as `pwrite` beneath MPI-IO, add to `count` alone, so sums
/// over calls take each byte and moment once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankWindow {
    pub time: TimeSplit,
    /// A call's time is split between the windows that it spans; the rest counts where it ends.
    pub calls: BTreeMap<CallId, Counters>,
    /// How many of the counted calls were polls that found nothing.
    pub failed_polls: u64,
    /// The longest few, longest first.
    pub stretches: Vec<Stretch>,
    /// Time inside each named region, summed over threads.
    pub regions: BTreeMap<String, Nanos>,
    /// The sum of what the program reported under each name.
    pub values: BTreeMap<String, f64>,
    #[serde(default)]
    pub usage: Usage,
    /// As of the end.
    #[serde(default)]
    pub growth: Option<Growth>,
    #[serde(default)]
    pub spots: Spots,
    /// Known once the root has answered, so only a reader sets it, for the whole run.
    #[serde(skip)]
    pub split: Option<Split>,
}

impl RankWindow {
    pub const MAX_STRETCHES: usize = 8;

    /// Adds a later window of the same rank.
    pub fn absorb(&mut self, other: &Self) {
        self.time.absorb(&other.time);
        self.usage.absorb(&other.usage);
        if !other.usage.is_empty() {
            self.growth = other.growth;
        }
        self.spots.absorb_later(&other.spots);
        self.failed_polls = self.failed_polls.saturating_add(other.failed_polls);
        for (call, counters) in &other.calls {
            self.calls.entry(*call).or_default().absorb(counters);
        }
        for (name, time) in &other.regions {
            *self.regions.entry(name.clone()).or_default() += *time;
        }
        for (name, value) in &other.values {
            *self.values.entry(name.clone()).or_default() += value;
        }
        for stretch in &other.stretches {
            match self.stretches.iter_mut().find(|mine| (mine.from, mine.to) == (stretch.from, stretch.to)) {
                Some(mine) => mine.time += stretch.time,
                None => self.stretches.push(*stretch),
            }
        }
        self.keep_longest_stretches();
    }

    pub fn keep_longest_stretches(&mut self) {
        self.stretches.sort_by_key(|stretch| (Reverse(stretch.time), stretch.from, stretch.to));
        self.stretches.truncate(Self::MAX_STRETCHES);
    }
}
