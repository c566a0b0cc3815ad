//! What is kept of the waiting: for each window over all ranks, and for each rank over the run.

use super::classes::Place;
use super::instances::Reason;
use crate::calls::{CallId, Site};
use crate::spots::Spots;
use crate::units::{Nanos, Rank};
use crate::window::TimeSplit;
use crate::wire::{Reader, Wire, size, wire_fields, written};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;

/// From this size on, a call's transfer time is mostly its bytes over the bandwidth. Below it, it is mostly latency.
pub const LARGE_BYTES: u64 = 16 << 10;

/// MPI time, in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub waiting: f64,
    pub transfer: f64,
    pub unsplit: f64,
}

impl Split {
    pub fn total(&self) -> f64 {
        self.waiting + self.transfer + self.unsplit
    }

    pub fn times(self, factor: f64) -> Self {
        Self { waiting: self.waiting * factor, transfer: self.transfer * factor, unsplit: self.unsplit * factor }
    }

    pub fn absorb(&mut self, other: Self) {
        self.waiting += other.waiting;
        self.transfer += other.transfer;
        self.unsplit += other.unsplit;
    }

    /// A rank's totals. Its threads may have been in MPI side by side, and its MPI time has each moment once.
    pub fn of_rank(waiting: Nanos, transfer: Nanos, mpi: Nanos) -> Self {
        let known = Self { waiting: waiting.seconds().max(0.0), transfer: transfer.seconds().max(0.0), unsplit: 0.0 };
        match mpi.seconds().max(0.0) {
            mpi if known.total() > mpi => known.times(mpi / known.total()),
            mpi => Self { unsplit: mpi - known.total(), ..known },
        }
    }
}

/// Over some ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WaitSum {
    pub all: Split,
    /// The rank that waited least stands for the critical path: its seconds without waiting, and its split.
    pub busiest: (f64, Split),
}

impl WaitSum {
    pub fn of_rank(split: Split, time: &TimeSplit) -> Self {
        Self { all: split, busiest: (time.wall.seconds() - split.waiting, split) }
    }

    pub fn absorb(&mut self, other: Self) {
        self.all.absorb(other.all);
        if other.busiest.0 > self.busiest.0 {
            self.busiest = other.busiest;
        }
    }
}

/// One rank's sampled waits for another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub waiter: Rank,
    pub call: CallId,
    pub site: Site,
    pub late: Rank,
    /// The call that came late.
    pub late_call: CallId,
    pub late_site: Site,
    pub reason: Reason,
    /// In seconds, and how many of those the late rank caused by [working longer](super::own_delay).
    pub waited: f32,
    pub delay: f32,
}

/// Sampled calls, without their waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transfers {
    pub calls: f32,
    pub bytes: f32,
    pub seconds: f32,
}

impl Transfers {
    pub(super) fn add(&mut self, bytes: f32, seconds: f32) {
        self.absorb(Self { calls: 1.0, bytes, seconds });
    }

    pub fn absorb(&mut self, other: Self) {
        *self = Self {
            calls: self.calls + other.calls,
            bytes: self.bytes + other.bytes,
            seconds: self.seconds + other.seconds,
        };
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(ByteBuf, [Spots; 2])", into = "(ByteBuf, [Spots; 2])")]
pub struct WindowWaits {
    pub sum: WaitSum,
    /// Within nodes and between them; small and [large](LARGE_BYTES).
    pub transfers: [[Transfers; 2]; 2],
    /// The longest first.
    pub links: Vec<Link>,
    /// What the late ranks did before they came, and what those that waited for a delay did meanwhile.
    pub spots: [Spots; 2],
}

wire_fields!(Split { waiting, transfer, unsplit });
wire_fields!(WaitSum { all, busiest });
wire_fields!(Transfers { calls, bytes, seconds });
wire_fields!(Link { waiter, call, site, late, late_call, late_site, reason, waited, delay });

type Stored = ((WaitSum, [[Transfers; 2]; 2]), Vec<Link>);

impl WindowWaits {
    pub const MOST_LINKS: usize = 24;

    /// A window in which hardly anyone waits takes little room.
    pub(crate) fn complete(&mut self, sum: WaitSum) {
        self.sum = sum;
        if sum.all.waiting < 0.002 * sum.busiest.0 {
            (self.links, self.spots) = Default::default();
        }
    }
}

/// As on the wire, without the unused room.
impl From<WindowWaits> for (ByteBuf, [Spots; 2]) {
    fn from(WindowWaits { sum, transfers, links, spots }: WindowWaits) -> Self {
        let (count, stored): (_, Stored) = (links.len(), ((sum, transfers), links));
        (written(Stored::bytes(count), |out| stored.write(count, out)).into(), spots)
    }
}

impl From<(ByteBuf, [Spots; 2])> for WindowWaits {
    fn from((bytes, spots): (ByteBuf, [Spots; 2])) -> Self {
        let ((sum, transfers), mut links) = Stored::read(bytes.len() / size::<Link>(), &mut Reader(&bytes));
        links.retain(|link| {
            link.waited.is_finite() && link.waited > 0.0 && (0.0..=1.01 * link.waited).contains(&link.delay)
        });
        Self { sum, transfers, links, spots }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteSplit {
    pub waiting: Nanos,
    pub transfer: Nanos,
    /// The part of `transfer` that is in [large](LARGE_BYTES) calls.
    pub large_transfer: Nanos,
}

/// One rank's estimates. Times are summed over threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WaitTotals {
    pub sites: BTreeMap<(CallId, Site), SiteSplit>,
    /// The waiting in calls that had one partner. What is in neither this nor `collectives` had several.
    pub partners: BTreeMap<Rank, Nanos>,
    pub collectives: Nanos,
    /// How many messages it received, and how many of its receives and waits took whichever came first.
    pub receives: u64,
    pub open_receives: u64,
    /// What identifies the communicator of most of its collectives, and that communicator's size.
    pub team: (u32, u32),
}

impl WaitTotals {
    const MOST_PARTNERS: usize = 1024;

    pub(super) fn add(
        &mut self,
        place: &Place,
        partner: Option<Rank>,
        waiting: Nanos,
        transfer: Nanos,
        is_large: bool,
    ) {
        let large_transfer = if is_large { transfer } else { Nanos::ZERO };
        self.add_site((place.call, place.site), SiteSplit { waiting, transfer, large_transfer });
        self.collectives += if place.class.is_collective { waiting } else { Nanos::ZERO };
        partner.filter(|_| waiting > Nanos::ZERO).inspect(|partner| self.add_partner(*partner, waiting));
    }

    fn add_site(&mut self, key: (CallId, Site), split: SiteSplit) {
        let site = self.sites.entry(key).or_default();
        site.waiting += split.waiting;
        site.transfer += split.transfer;
        site.large_transfer += split.large_transfer;
    }

    fn add_partner(&mut self, partner: Rank, waiting: Nanos) {
        if self.partners.len() < Self::MOST_PARTNERS || self.partners.contains_key(&partner) {
            *self.partners.entry(partner).or_default() += waiting;
        }
    }

    /// Adds the times of later windows.
    pub fn absorb(&mut self, later: Self) {
        later.sites.into_iter().for_each(|(key, split)| self.add_site(key, split));
        later.partners.into_iter().for_each(|(partner, waiting)| self.add_partner(partner, waiting));
        self.collectives += later.collectives;
    }

    /// Waiting and transfer.
    pub fn sums(&self) -> (Nanos, Nanos) {
        (self.sites.values().map(|site| site.waiting).sum(), self.sites.values().map(|site| site.transfer).sum())
    }
}
