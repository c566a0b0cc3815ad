//! A rank's point-to-point and collective calls of one window, summed by what their transfer time depends on.

use super::{Instance, mix};
use crate::calls::{CallId, Site};
use crate::units::{Nanos, Rank};
use crate::wire::wire_fields;

/// Calls that are expected to take about equally long if nobody is late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub is_collective: bool,
    /// With the polls that came before it, the call that found something.
    pub is_polled: bool,
    pub call: CallId,
    /// Bytes and time, in steps of a factor of 4. Both are 0 for a short call.
    pub size: u8,
    pub length: u8,
    /// A checksum. Calls of one size differ in how warm their caches are, so each site is fitted by itself.
    pub site: u16,
}

wire_fields!(Class { is_collective, is_polled, call, size, length, site });

impl Class {
    /// Calls shorter than this are summed without a look at their partners or sizes.
    pub const SHORT: Nanos = Nanos(4096);
    /// Calls that have nobody to wait for, such as `MPI_Isend`.
    pub const UNHINDERED: Self =
        Self { is_collective: false, is_polled: false, call: CallId(u16::MAX), size: 0, length: 0, site: 0 };
    /// Calls whose partners are not known.
    pub const UNKNOWN: Self = Self { length: u8::MAX, ..Self::UNHINDERED };

    pub fn of((call, site): (CallId, Site), is_collective: bool, is_polled: bool, bytes: u64, time: Nanos) -> Self {
        let steps = |value: u64, first: u64| (value / first).checked_ilog(4).map_or(0, |steps| steps as u8 + 1);
        let length = steps(time.0.max(0) as u64, Self::SHORT.0 as u64);
        let size = if length == 0 { 0 } else { steps(bytes, 1024) };
        Self { is_collective, is_polled, call, size, length, site: mix([site.module, site.offset]) as u16 }
    }
}

/// Whom a call exchanged data with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Partner {
    One(Rank),
    /// Or one that was not looked up.
    Several,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub call: CallId,
    pub site: Site,
    pub class: Class,
    pub partner: Partner,
}

/// A call counts in the window in which it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClassSum {
    pub count: u64,
    pub bytes: u64,
    pub time: Nanos,
    /// The part of `time` that lies in this window.
    pub in_window: Nanos,
}

impl ClassSum {
    pub fn absorb(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.time += other.time;
        self.in_window += other.in_window;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RankWaits {
    pub sums: Vec<(Place, ClassSum)>,
    /// Times are on the root's clock, as the offset from the start gives it.
    pub instances: Vec<Instance>,
    /// Of that offset. Zero if the rank reads the root's own clock.
    pub clock_error: Nanos,
    /// Some of the window's sums were dropped, because the exchange was far behind.
    pub is_partial: bool,
}

impl RankWaits {
    /// Adds a later window of the same rank.
    pub fn absorb(&mut self, later: Self) {
        self.sums.extend(later.sums);
        self.instances.extend(later.instances);
        self.is_partial |= later.is_partial;
    }

    pub fn bytes_in_memory(&self) -> usize {
        self.sums.capacity() * size_of::<(Place, ClassSum)>() + self.instances.capacity() * size_of::<Instance>()
    }
}
