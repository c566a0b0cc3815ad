//! What each rank spends in calls of a wasteful kind: tiny file accesses, small messages and polls.

use super::floods::small_operations;
use super::rows::{Row, Rows};
use super::sums::TimeSum;
use crate::totals::{RankTotals, SiteTotals};
use rankfold_reducer::calls::{Activity, CallId, CallInfo, Role, Site};
use rankfold_reducer::units::{Nanos, Rank};
use serde::{Deserialize, Serialize};

/// An access below a page is tiny.
const TINY_BYTES: u64 = 4096;
/// A rank must make this many of them.
const MANY: u64 = 200;
/// Small messages a second, over a rank's whole run, that make a flood.
const FLOOD_RATE: f64 = 5000.0;
/// Polls a second that find nothing, over a rank's whole run, that make polling heavy.
const POLL_RATE: f64 = 1000.0;

/// The shares of the run that file I/O, and messages or polls, must cost to be a finding.
pub const LEAST_FILE_SHARE: f64 = 0.05;
pub const LEAST_MESSAGE_SHARE: f64 = 0.1;

pub const FLOOD_ACTIVITIES: [Activity; 3] = [Activity::PointToPoint, Activity::Collective, Activity::OneSided];

/// What such calls cost one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallCost {
    pub rank: Rank,
    pub time: Nanos,
    pub operations: u64,
    pub bytes: u64,
    /// The call that is most to blame, and its nanoseconds or, in a flood, its operations.
    pub call: CallId,
    pub site: Site,
    pub weight: u64,
}

impl CallCost {
    pub(super) fn add(&mut self, site: &SiteTotals, operations: u64, bytes: u64, weight: u64) {
        self.operations = self.operations.saturating_add(operations);
        self.bytes = self.bytes.saturating_add(bytes);
        if weight > self.weight {
            (self.call, self.site, self.weight) = (site.call, site.site, weight);
        }
    }
}

impl Row for CallCost {
    type Numbers = [u64; 7];

    fn to_numbers(&self) -> Self::Numbers {
        let Self { rank, time, operations, bytes, call, site, weight } = *self;
        [rank.0.into(), time.0 as u64, operations, bytes, call.0.into(), site.into(), weight]
    }

    fn from_numbers([rank, time, operations, bytes, call, site, weight]: Self::Numbers) -> Self {
        let (rank, call) = (Rank(rank as u32), CallId(call as u16));
        Self { rank, time: Nanos(time as i64), operations, bytes, call, site: site.into(), weight }
    }
}

/// A finding names the ranks that bear at least half as much as the worst. So a rank has a row only if it
/// bears half of what a finding needs, and a healthy job has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    pub tiny_accesses: Rows<CallCost>,
    /// In the order of [`FLOOD_ACTIVITIES`].
    pub floods: [Rows<CallCost>; 3],
    pub polls: Rows<CallCost>,
    pub files: FileSums,
}

/// All file I/O.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileSums {
    pub time: TimeSum,
    pub bytes: u64,
    /// The most on one rank.
    pub most_time: Nanos,
    /// The rank that moved most bytes.
    pub busiest: Option<CallCost>,
}

impl FileSums {
    fn absorb(&mut self, other: &Self) {
        self.time += other.time;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.most_time = self.most_time.max(other.most_time);
        self.busiest = self.busiest.into_iter().chain(other.busiest).max_by_key(|cost| (cost.bytes, cost.rank));
    }
}

impl Costs {
    pub(super) fn add(&mut self, totals: &RankTotals, calls: &[CallInfo]) {
        let wall = totals.run.time.wall.seconds();
        let keep = |rows: &mut Rows<CallCost>, cost: CallCost, is_frequent: bool, least_share: f64| {
            if is_frequent && cost.time.seconds() >= least_share * wall / 2.0 {
                rows.push(&cost);
            }
        };
        let (tiny, all) = file_accesses(totals, calls);
        keep(&mut self.tiny_accesses, tiny, tiny.operations >= MANY, LEAST_FILE_SHARE);
        if all.operations > 0 {
            let CallCost { time, bytes, .. } = all;
            self.files.absorb(&FileSums { time: time.into(), bytes, most_time: time, busiest: Some(all) });
        }
        for (activity, rows) in FLOOD_ACTIVITIES.into_iter().zip(&mut self.floods) {
            let flood = small_operations(totals, calls, activity);
            keep(rows, flood, flood.operations as f64 > FLOOD_RATE * wall, LEAST_MESSAGE_SHARE);
        }
        let polls = failed_polls(totals);
        keep(&mut self.polls, polls, polls.operations as f64 > POLL_RATE * wall, LEAST_MESSAGE_SHARE);
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.tiny_accesses.append(other.tiny_accesses);
        self.floods.iter_mut().zip(other.floods).for_each(|(mine, theirs)| mine.append(theirs));
        self.polls.append(other.polls);
        self.files.absorb(&other.files);
    }

    pub(super) fn all(&self) -> impl Iterator<Item = CallCost> {
        self.floods.iter().chain([&self.tiny_accesses, &self.polls]).flat_map(Rows::iter).chain(self.files.busiest)
    }
}

/// The tiny ones, and all.
fn file_accesses(totals: &RankTotals, calls: &[CallInfo]) -> (CallCost, CallCost) {
    let [mut tiny, mut all] = [CallCost { rank: totals.rank, ..CallCost::default() }; 2];
    for site in totals.sites.iter().filter(|site| calls[site.call.index()].activity.is_io()) {
        let counters = &site.counters;
        let moved = counters.bytes_in.saturating_add(counters.bytes_out);
        let is_access = matches!(calls[site.call.index()].role, Role::Read | Role::Write);
        let is_tiny = is_access && moved > 0 && moved < counters.count.saturating_mul(TINY_BYTES);
        for cost in [Some(&mut all), is_tiny.then_some(&mut tiny)].into_iter().flatten() {
            cost.time += counters.time;
            cost.add(site, counters.count, moved, counters.time.0.max(0) as u64);
        }
    }
    // Sites also count the time before `MPI_Init`, and that of threads at once.
    all.time = totals.run.time.io() + totals.run.time.of(Activity::MpiIo);
    tiny.time = tiny.time.min(all.time);
    (tiny, all)
}

fn failed_polls(totals: &RankTotals) -> CallCost {
    let mut cost = CallCost { rank: totals.rank, ..CallCost::default() };
    for site in &totals.sites {
        cost.time += site.failed_poll_time;
        cost.add(site, site.failed_polls, 0, site.failed_poll_time.0.max(0) as u64);
    }
    CallCost { time: cost.time.min(totals.run.time.mpi()), ..cost }
}
