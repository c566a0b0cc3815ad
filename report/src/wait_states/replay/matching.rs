//! Pairs each send with its receive, and gathers the members of each collective.

use rankfold_archive::communication::{LANES, Team};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Further pairs of ranks share the first lane, which blurs only who is blamed.
const MOST_LANES: usize = 1 << 19;
/// Channels that hold no message are forgotten once there are so many.
const MANY_CHANNELS: usize = 1 << 14;

/// A moment on one thread.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub rank: u32,
    pub thread: u32,
    pub time: i64,
    /// The thread's time in point-to-point and collective calls by then.
    pub inside: i64,
}

/// A rank is ready for a message or collective.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub at: Moment,
    /// When it was ready for the one before, and its time outside MPI since.
    pub since: i64,
    pub work: i64,
}

impl Arrival {
    /// `last` is the lane's latest use, and `synchronised` the end of the latest collective of all ranks.
    pub fn new(at: Moment, last: &mut Moment, synchronised: Moment) -> Self {
        let before = std::mem::replace(last, at);
        let since = if synchronised.time > before.time && synchronised.time <= at.time { synchronised } else { before };
        let outside = |moment: Moment| moment.time.wrapping_sub(moment.inside);
        Self { at, since: since.time, work: outside(at).wrapping_sub(outside(since)) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub sender: u32,
    pub receiver: u32,
    pub team: u32,
    pub tag: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Sender,
    Receiver,
}

/// A message on a channel, or a collective of a series.
#[derive(Clone, Copy)]
pub struct Ticket {
    queue: u32,
    number: u64,
}

/// Items by number, which leave at the front.
#[derive(Default)]
struct Queue<T> {
    items: VecDeque<T>,
    first: u64,
}

impl<T: Default> Queue<T> {
    fn get(&mut self, number: u64) -> Option<&mut T> {
        self.items.get_mut(number.checked_sub(self.first)? as usize)
    }

    fn get_or_add(&mut self, number: u64, held: &mut usize) -> Option<&mut T> {
        if number == self.first + self.items.len() as u64 {
            self.items.push_back(T::default());
            *held += 1;
        }
        self.get(number)
    }

    fn drop_while(&mut self, held: &mut usize, is_over: impl Fn(&T) -> bool) {
        while self.items.front().is_some_and(&is_over) {
            self.items.pop_front();
            (self.first, *held) = (self.first + 1, *held - 1);
        }
    }
}

#[derive(Default)]
struct Message {
    /// By side.
    arrivals: [Option<Arrival>; 2],
    done: [bool; 2],
}

#[derive(Default)]
struct Channel {
    messages: Queue<Message>,
    /// By side.
    posted: [u64; 2],
    /// How many messages probes have taken, with those that were received before.
    taken: u64,
    receiver: u32,
    lane: usize,
}

/// The latest uses, by side.
#[derive(Clone, Default)]
struct Lane {
    posted: [Moment; 2],
    awaited: [Moment; 2],
}

#[derive(Default)]
pub struct Messages {
    positions: FxHashMap<Envelope, u32>,
    channels: Vec<Channel>,
    free: Vec<u32>,
    next_sweep: usize,
    lane_positions: FxHashMap<(u32, u32, u32), usize>,
    lanes: Vec<Lane>,
    pub held: usize,
}

impl Messages {
    fn channel(&mut self, envelope: Envelope) -> u32 {
        if let Some(position) = self.positions.get(&envelope) {
            return *position;
        }
        if self.positions.len() >= self.next_sweep.max(MANY_CHANNELS) {
            let unused =
                self.positions.extract_if(|_, position| self.channels[*position as usize].messages.items.is_empty());
            self.free.extend(unused.map(|(_, position)| position));
            self.next_sweep = 2 * self.positions.len();
        }
        let key = (envelope.sender, envelope.receiver, envelope.team.wrapping_add(envelope.tag as u32) % LANES);
        let lane = match self.lanes.len() {
            MOST_LANES => self.lane_positions.get(&key).copied().unwrap_or(0),
            next => *self.lane_positions.entry(key).or_insert(next),
        };
        self.lanes.resize(self.lane_positions.len(), Default::default());
        let position = self.free.pop().unwrap_or_else(|| {
            self.channels.push(Channel::default());
            self.channels.len() as u32 - 1
        });
        self.channels[position as usize] = Channel { lane, receiver: envelope.receiver, ..Channel::default() };
        self.positions.insert(envelope, position);
        position
    }

    pub fn post(&mut self, envelope: Envelope, side: Side, at: Moment, synchronised: Moment) -> Ticket {
        let queue = self.channel(envelope);
        let channel = &mut self.channels[queue as usize];
        let arrival = Arrival::new(at, &mut self.lanes[channel.lane].posted[side as usize], synchronised);
        let number = channel.posted[side as usize];
        channel.posted[side as usize] += 1;
        if let Some(message) = channel.messages.get_or_add(number, &mut self.held) {
            message.arrivals[side as usize] = Some(arrival);
        }
        Ticket { queue, number }
    }

    /// The message that the next receive will get, unless a probe has taken that.
    pub fn probe(&mut self, envelope: Envelope, takes_it: bool) -> Ticket {
        let queue = self.channel(envelope);
        let channel = &mut self.channels[queue as usize];
        let number = channel.posted[Side::Receiver as usize].max(channel.taken);
        channel.taken = number + u64::from(takes_it);
        channel.messages.get_or_add(number, &mut self.held);
        Ticket { queue, number }
    }

    pub fn receiver(&self, ticket: Ticket) -> u32 {
        self.channels[ticket.queue as usize].receiver
    }

    /// A receive that is cancelled has matched nothing, nor has any that was posted after it.
    pub fn cancel_receive(&mut self, ticket: Ticket) {
        let channel = &mut self.channels[ticket.queue as usize];
        let posted = &mut channel.posted[Side::Receiver as usize];
        *posted = posted.saturating_sub(1).max(channel.messages.first);
        if let Some(message) = channel.messages.get(*posted) {
            message.arrivals[Side::Receiver as usize] = None;
        }
    }

    /// The partner's arrival, if it has come. With `is_done`, this side needs the message no more.
    pub fn partner(&mut self, ticket: Ticket, side: Side, is_done: bool) -> Option<Arrival> {
        let messages = &mut self.channels[ticket.queue as usize].messages;
        let message = messages.get(ticket.number)?;
        message.done[side as usize] |= is_done;
        let arrival = message.arrivals[1 - side as usize];
        messages.drop_while(&mut self.held, |message| message.done == [true; 2]);
        arrival
    }

    /// The work of a thread that begins to wait for a message, since it last did so on that side of the lane.
    pub fn work_before_wait(&mut self, ticket: Ticket, side: Side, at: Moment, synchronised: Moment) -> i64 {
        let lane = &mut self.lanes[self.channels[ticket.queue as usize].lane];
        Arrival::new(at, &mut lane.awaited[side as usize], synchronised).work
    }
}

#[derive(Clone, Copy, Default)]
pub struct Collective {
    pub latest: Arrival,
    pub arrived: u32,
    done: u32,
}

#[derive(Default)]
pub struct Collectives {
    positions: FxHashMap<(Team, u16), u32>,
    series: Vec<(Team, Queue<Collective>)>,
    /// By series and rank: how many it has joined, and when it joined the last.
    members: FxHashMap<(u32, u32), (u64, Moment)>,
    pub held: usize,
}

impl Collectives {
    /// Also returns the rank's work since the one before.
    pub fn join(&mut self, team: Team, kind: u16, at: Moment, synchronised: Moment) -> (Ticket, i64) {
        let queue = *self.positions.entry((team, kind)).or_insert_with(|| {
            self.series.push((team, Queue::default()));
            self.series.len() as u32 - 1
        });
        let (count, last) = self.members.entry((queue, at.rank)).or_default();
        let (number, arrival) = (*count, Arrival::new(at, last, synchronised));
        *count += 1;
        if let Some(collective) = self.series[queue as usize].1.get_or_add(number, &mut self.held) {
            (collective.latest, collective.arrived) = (arrival, collective.arrived + 1);
        }
        (Ticket { queue, number }, arrival.work)
    }

    /// The collective as it is when one member leaves it, and its size.
    pub fn leave(&mut self, ticket: Ticket) -> Option<(Collective, u32)> {
        let (team, series) = &mut self.series[ticket.queue as usize];
        let collective = series.get(ticket.number)?;
        collective.done += 1;
        let left = *collective;
        series.drop_while(&mut self.held, |collective| collective.done >= team.size);
        Some((left, team.size))
    }
}
