//! Numbers a rank's messages and collectives as its partners do.
//!
//! Tags share a few lanes, so that a program with ever new ones needs no more memory. Where that puts two messages
//! out of order, their tags differ, and they are not taken for each other.

use crate::clock::Instant;
use rankfold_archive::communication::{LANES, Team};
use rankfold_reducer::calls::CallId;
use rustc_hash::FxHashMap;
use std::hash::{Hash, Hasher};

const MOST_LANES: usize = 4096;
/// Further requests are not followed.
const MOST_REQUESTS: usize = 4096;
/// 2^32 over the golden ratio. Its multiples fall evenly, whatever period the program has.
const STRIDE: u32 = 0x9E37_79B9;
/// The thread of a lane that several have used. Their order is not known.
const MIXED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneKey {
    To(u32, u32),
    From(u32, u32),
    Collective(Team, CallId),
}

/// As one word, since every shape of a message is looked up.
impl Hash for LaneKey {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let (partner, lane) = match *self {
            Self::To(peer, number) => (peer, number),
            Self::From(peer, number) => (peer, LANES + number),
            Self::Collective(team, call) => (team.id, call.0.into()),
        };
        hasher.write_u64(u64::from(partner) << 16 ^ u64::from(lane));
    }
}

impl LaneKey {
    pub fn number(team: Team, tag: i32) -> u32 {
        team.id.wrapping_add(tag as u32) % LANES
    }
}

#[derive(Clone, Copy)]
pub struct Lane {
    pub count: u64,
    /// The count once the messages that probes have taken are received.
    taken: u64,
    thread: u32,
    /// When it was last used, and the thread's time outside MPI by then.
    used: i64,
    outside: i64,
}

/// One use of a lane.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    /// The same at both ends.
    pub draw: u32,
    /// In nanoseconds. It is about the same at both ends, and large where a long wait or transfer may be.
    pub weight: f32,
    pub since: i64,
    pub work: i64,
}

impl Lane {
    #[inline(always)]
    pub fn take_turn(&mut self, now: i64, outside: i64, bytes: u64) -> Turn {
        let turn = self.turn(self.count, now, outside, bytes);
        self.pass(1, now, outside);
        turn
    }

    #[inline(always)]
    pub fn pass(&mut self, turns: u64, now: i64, outside: i64) {
        (self.count, self.used, self.outside) = (self.count + turns, now, outside);
    }

    /// The turn of the first message that no probe has taken.
    pub fn probe(&mut self, now: i64, outside: i64, takes_it: bool) -> Turn {
        let earlier = self.count.max(self.taken);
        self.taken = earlier + u64::from(takes_it);
        self.turn(earlier, now, outside, 0)
    }

    #[inline(always)]
    fn turn(&self, earlier: u64, now: i64, outside: i64, bytes: u64) -> Turn {
        Turn {
            draw: (earlier as u32).wrapping_add(1).wrapping_mul(STRIDE),
            weight: now.wrapping_sub(self.used).wrapping_add((bytes / 2) as i64) as f32,
            since: self.used,
            work: outside.wrapping_sub(self.outside),
        }
    }
}

/// What the end of a request must know of its start.
#[derive(Clone, Copy, Default)]
pub struct Posted {
    /// The thread's number plus one, or 0 if the request is not known.
    pub owner: u32,
    pub time: i64,
    pub bytes: u64,
    pub turn: Turn,
}

pub struct Lanes {
    start: Instant,
    positions: FxHashMap<LaneKey, u16>,
    pub lanes: Vec<Lane>,
    /// By the request's number.
    pub requests: Vec<Posted>,
}

impl Lanes {
    pub fn new(start: Instant) -> Self {
        Self { start, positions: FxHashMap::default(), lanes: Vec::new(), requests: Vec::new() }
    }

    /// `None` if its uses cannot be numbered.
    pub fn position(&mut self, key: LaneKey, thread: u32) -> Option<u16> {
        let position = match self.positions.get(&key) {
            Some(position) => *position,
            None if self.lanes.len() == MOST_LANES => return None,
            None => {
                self.lanes.push(Lane { count: 0, taken: 0, thread, used: self.start.0, outside: self.start.0 });
                *self.positions.entry(key).or_insert(self.lanes.len() as u16 - 1)
            }
        };
        let lane = &mut self.lanes[usize::from(position)];
        lane.thread = if lane.thread == thread { thread } else { MIXED };
        (lane.thread != MIXED).then_some(position)
    }

    pub fn make_room_for(&mut self, request: u32) {
        if (self.requests.len()..MOST_REQUESTS).contains(&(request as usize)) {
            self.requests.resize(request as usize + 1, Posted::default());
        }
    }

    fn counts(&self) -> impl Iterator<Item = (LaneKey, u64)> {
        self.positions.iter().map(|(key, position)| (*key, self.lanes[usize::from(*position)].count))
    }

    pub fn receives(&self) -> u64 {
        self.counts().filter(|(key, _)| matches!(key, LaneKey::From(..))).map(|(_, count)| count).sum()
    }

    /// The id and size of the communicator whose collective was made most often.
    pub fn busiest_team(&self) -> (u32, u32) {
        let of_teams = self.counts().filter_map(|(key, count)| match key {
            LaneKey::Collective(team, _) => Some((count, team.size, team.id)),
            _ => None,
        });
        of_teams.max().map_or((0, 0), |(_, size, id)| (id, size))
    }
}
