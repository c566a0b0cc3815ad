//! A few messages and collectives, which all who take part in them pick without asking each other.

use super::Class;
use crate::calls::{CallId, Site};
use crate::spots::Spot;
use crate::units::{Nanos, Rank};
use crate::wire::{Reader, Wire, Writer, size, wire_fields};
use serde::Serialize;

/// What a call can wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[default]
    LateSender,
    LateReceiver,
    Collective,
}

impl Reason {
    pub const ALL: [Self; 3] = [Self::LateSender, Self::LateReceiver, Self::Collective];
}

impl Wire for Reason {
    fn bytes(_: usize) -> usize {
        size::<u8>()
    }

    fn write(&self, _: usize, out: &mut Writer) {
        out.put(*self as u8);
    }

    fn read(_: usize, input: &mut Reader) -> Self {
        Self::ALL.get(usize::from(input.take::<u8>())).copied().unwrap_or_default()
    }
}

/// The start of a call on one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp {
    pub rank: Rank,
    pub call: CallId,
    pub site: Site,
    pub time: Nanos,
    /// The low bits of the rank's own clock less `time`. Ranks that read one clock can compare exactly with it.
    pub origin: u32,
    /// In seconds: how far `time` may be off.
    pub error: f32,
    /// The seconds outside MPI since the rank's last such message or collective.
    pub work: f32,
    /// One of the stack samples of that work, standing for all of them.
    pub spot: Spot,
}

/// When the partner was ready, or the last of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Arrival {
    pub stamp: Stamp,
    pub ranks: u32,
}

/// The call that completed an instance on one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Waiter {
    /// Of its first poll, if there were any.
    pub stamp: Stamp,
    /// The seconds from then to its end, those of them that it spent in MPI, and those of them in its polls.
    pub span: f32,
    pub time: f32,
    pub polled: f32,
    pub class: Class,
    pub bytes: f32,
    /// How many instances the call completed.
    pub parts: u32,
    /// Of the calls that completed one instance, the lowest stands for all.
    pub draw: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Instance {
    pub key: u32,
    /// The lowest are kept.
    pub priority: f32,
    pub reason: Reason,
    /// How many ranks arrive.
    pub expected: u32,
    /// No member of this collective can leave before the last has come.
    pub synchronises: bool,
    /// The least `time` of its calls.
    pub shortest: f32,
    pub arrival: Option<Arrival>,
    pub waiter: Option<Waiter>,
}

wire_fields!(Stamp { rank, call, site, time, origin, error, work, spot });
wire_fields!(Arrival { stamp, ranks });
wire_fields!(Waiter { stamp, span, time, polled, class, bytes, parts, draw });
wire_fields!(Instance { key, priority, reason, expected, synchronises, shortest, arrival, waiter });

macro_rules! optional {
    ($($type:ty),*) => {$(
        impl Wire for Option<$type> {
            fn bytes(_: usize) -> usize {
                size::<(bool, $type)>()
            }

            fn write(&self, _: usize, out: &mut Writer) {
                out.put((self.is_some(), self.unwrap_or_default()));
            }

            fn read(_: usize, input: &mut Reader) -> Self {
                let (is_there, value) = input.take::<(bool, $type)>();
                is_there.then_some(value)
            }
        }
    )*};
}

optional!(Arrival, Waiter);

impl Instance {
    pub fn stamps(&mut self) -> impl Iterator<Item = &mut Stamp> {
        let arrival = self.arrival.iter_mut().map(|arrival| &mut arrival.stamp);
        arrival.chain(self.waiter.iter_mut().map(|waiter| &mut waiter.stamp))
    }

    fn absorb(&mut self, other: &Self) {
        (self.priority, self.shortest) = (self.priority.min(other.priority), self.shortest.min(other.shortest));
        self.synchronises |= other.synchronises;
        self.waiter = self.waiter.into_iter().chain(other.waiter).min_by_key(|waiter| waiter.draw);
        self.arrival = self.arrival.into_iter().chain(other.arrival).reduce(|mine, theirs| Arrival {
            stamp: std::cmp::max_by_key(mine.stamp, theirs.stamp, |stamp| (stamp.time, stamp.rank)),
            ranks: mine.ranks.saturating_add(theirs.ranks),
        });
    }
}

/// In order of key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Instances {
    pub list: Vec<Instance>,
}

wire_fields!(Instances { list[Instances::MOST] });

impl Instances {
    const MOST: usize = 96;
    /// A job has far more messages than collectives, which would otherwise crowd them out.
    const RESERVED: usize = 32;

    pub fn of(list: Vec<Instance>) -> Self {
        let mut all = Self::default();
        all.absorb(Self { list });
        all.list.shrink_to_fit();
        all
    }

    pub fn absorb(&mut self, other: Self) {
        let list = &mut self.list;
        list.extend(other.list);
        list.sort_by_key(|instance| instance.key);
        list.dedup_by(|later, kept| {
            let is_same = later.key == kept.key;
            if is_same {
                kept.absorb(later);
            }
            is_same
        });
        if list.len() <= Self::MOST {
            return;
        }
        let side = |instance: &Instance| usize::from(instance.reason == Reason::Collective);
        let order = |instance: &Instance| (instance.priority.to_bits(), instance.key);
        let mut sides = [Vec::new(), Vec::new()];
        list.iter().for_each(|instance| sides[side(instance)].push(order(instance)));
        let collectives = sides[1].len().min(Self::RESERVED.max(Self::MOST.saturating_sub(sides[0].len())));
        let limits = [(0, Self::MOST - collectives), (1, collectives)]
            .map(|(side, room)| (room < sides[side].len()).then(|| *sides[side].select_nth_unstable(room).1));
        list.retain(|instance| limits[side(instance)].is_none_or(|limit| order(instance) < limit));
    }
}
