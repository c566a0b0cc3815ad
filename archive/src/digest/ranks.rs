//! The digest's row for each rank.
//!
//! To add a number: give it a field, a place in both conversions below, and raise the digest's version.
//! A time costs about five bytes a rank.

use super::rows::Row;
use crate::totals::RankTotals;
use rankfold_reducer::calls::{CallInfo, Site};
use rankfold_reducer::decided::RankProfile;
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::window::TimeSplit;

const OTHER_NUMBERS: usize = 14;
const ACTIVITIES: usize = 6;

/// Groups are only known once every rank is, and show their members' exact means. So these cannot be summed.
#[derive(Clone, Debug, PartialEq)]
pub struct RankRow {
    pub rank: Rank,
    /// Of the whole run, without stretches.
    pub profile: RankProfile,
    /// The site before which the rank computed longest.
    pub longest_compute: Option<Site>,
    pub stopped_early: bool,
    pub has_kept_events: bool,
    pub waits: Option<WaitRow>,
}

/// A rank's waiting and transfer, and what tells its role.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WaitRow {
    /// In whole microseconds.
    pub waiting: Nanos,
    pub transfer: Nanos,
    /// How many ranks it sends to.
    pub partners: u32,
    /// It takes most messages in the order in which they come.
    pub takes_any: bool,
    /// It sends about as many as it receives.
    pub replies: bool,
    /// Identifies the communicator of most of its collectives.
    pub team: u32,
}

impl WaitRow {
    fn of(totals: &RankTotals, calls: &[CallInfo]) -> Option<Self> {
        /// Fewer messages show no habit.
        const LEAST: u64 = 8;
        let waits = totals.waits.as_ref()?;
        let is_open = |name: &str| name.ends_with("any") || name.ends_with("some");
        let open_waits = totals.sites.iter().filter(|site| is_open(&calls[site.call.index()].name));
        let open = open_waits.map(|site| site.counters.count.saturating_sub(site.failed_polls));
        let sent = totals.peers.iter().map(|peer| peer.messages).fold(0, u64::saturating_add);
        let [waiting, transfer] = <[_; 2]>::from(waits.sums()).map(|time| Nanos(time.0 / 1000 * 1000));
        let received = waits.receives.max(LEAST);
        Some(Self {
            waiting,
            transfer,
            partners: totals.peers.len() as u32,
            // A probe for any source may be followed by several receives from the one that it found.
            takes_any: waits.receives >= LEAST && open.fold(waits.open_receives, u64::saturating_add) >= received / 4,
            replies: waits.receives >= LEAST && (received / 3..=received.saturating_mul(3)).contains(&sent),
            team: waits.team.0,
        })
    }
}

impl RankRow {
    pub(super) fn of(totals: &RankTotals, calls: &[CallInfo]) -> Self {
        Self {
            rank: totals.rank,
            profile: RankProfile { stretches: Vec::new(), ..RankProfile::of(&totals.run, calls) },
            longest_compute: totals.sites.iter().max_by_key(|site| site.compute_before).map(|site| site.site),
            stopped_early: totals.stopped_early,
            has_kept_events: totals.trace.kept > 0,
            waits: WaitRow::of(totals, calls),
        }
    }
}

impl Row for RankRow {
    type Numbers = [u64; OTHER_NUMBERS + ACTIVITIES];

    fn to_numbers(&self) -> Self::Numbers {
        let RankProfile { time, calls, sent, received, read, written, .. } = self.profile;
        let waits = self.waits.unwrap_or_default();
        let flags = u64::from(self.longest_compute.is_some())
            | u64::from(self.stopped_early) << 1
            | u64::from(self.has_kept_events) << 2
            | u64::from(self.waits.is_some()) << 3
            | u64::from(waits.takes_any) << 4
            | u64::from(waits.replies) << 5;
        let [waiting, transfer] = [waits.waiting, waits.transfer].map(|time| (time.0 / 1000) as u64);
        let (partners, team) = (waits.partners.into(), waits.team.into());
        let (rank, site) = (self.rank.0.into(), self.longest_compute.unwrap_or_default().into());
        let (wall, own) = (time.wall.0 as u64, time.own.0 as u64);
        let others: [u64; OTHER_NUMBERS] =
            [rank, flags, site, wall, own, calls, sent, received, read, written, waiting, transfer, partners, team];
        let mut numbers = Self::Numbers::default();
        numbers[..OTHER_NUMBERS].copy_from_slice(&others);
        numbers[OTHER_NUMBERS..].copy_from_slice(&time.activities.map(|time| time.0 as u64));
        numbers
    }

    fn from_numbers(numbers: Self::Numbers) -> Self {
        let [rank, flags, site, wall, own, calls, sent, received, read, written, rest @ ..] = numbers;
        let [waiting, transfer, partners, team, activities @ ..] = rest;
        let nanos = |number: u64| Nanos(number as i64);
        let time = TimeSplit { wall: nanos(wall), activities: activities.map(nanos), own: nanos(own) };
        Self {
            rank: Rank(rank as u32),
            profile: RankProfile { time, calls, sent, received, read, written, stretches: Vec::new() },
            longest_compute: (flags & 1 != 0).then(|| site.into()),
            stopped_early: flags & 2 != 0,
            has_kept_events: flags & 4 != 0,
            waits: (flags & 8 != 0).then(|| WaitRow {
                waiting: nanos(waiting.wrapping_mul(1000)),
                transfer: nanos(transfer.wrapping_mul(1000)),
                partners: partners as u32,
                takes_any: flags & 16 != 0,
                replies: flags & 32 != 0,
                team: team as u32,
            }),
        }
    }
}
