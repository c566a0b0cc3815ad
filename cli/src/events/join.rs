//! Gives each non-blocking receive the peer and size that only its completion knows.
//!
//! Most completions are a few events ahead, and are awaited in a queue. The first time that the
//! queue fills, one more pass over the rank's events finds all completions that are further off.

use super::requests::Requests;
use rankfold_archive::chunk::Kind;
use rankfold_archive::{Detail, Event, Events, Run};
use rankfold_reducer::calls::{CallInfo, Role};
use rankfold_reducer::units::Rank;
use std::collections::VecDeque;

const LOOK_AHEAD: usize = 1 << 14;
/// The most completions beyond the look-ahead that are remembered for a rank.
const MAX_FAR: usize = 1 << 20;

/// An event whose `peer`, `tag`, `object` and bytes cover its details and its completions.
pub struct Joined {
    pub event: Event,
    /// How many of its receives have no completion among the kept events.
    unfinished: u32,
    /// How many of those may yet find one.
    awaited: u32,
    /// Whether it has one peer at most, which its completion should set.
    is_single: bool,
}

impl Joined {
    /// Out and in together, unless what arrived is not known.
    pub fn bytes(&self) -> Option<u64> {
        self.bytes_in().map(|bytes_in| bytes_in.saturating_add(self.event.bytes_out))
    }

    pub fn bytes_in(&self) -> Option<u64> {
        (self.unfinished == 0).then_some(self.event.bytes_in)
    }

    fn new(mut event: Event, role: Role) -> Self {
        let mut is_single = role == Role::Receive;
        if let [only] = event.details[..]
            && matches!(role, Role::Start | Role::Complete)
        {
            (event.peer, event.tag, is_single) = (only.peer, only.tag, true);
        }
        for detail in event.details.iter().filter(|detail| !ends_request(detail)) {
            event.bytes_out = event.bytes_out.saturating_add(detail.bytes_out);
            event.bytes_in = event.bytes_in.saturating_add(detail.bytes_in);
        }
        // A send-and-receive shows its destination, unless that is `MPI_PROC_NULL`.
        if role == Role::SendReceive && event.peer.is_none() {
            is_single = true;
            if let Some(received) = event.details.first() {
                (event.peer, event.tag) = (received.peer, received.tag);
            }
        }
        Self { event, unfinished: 0, awaited: 0, is_single }
    }

    fn complete(&mut self, completion: &Detail) {
        self.unfinished = self.unfinished.saturating_sub(1);
        self.event.bytes_out = self.event.bytes_out.saturating_add(completion.bytes_out);
        self.event.bytes_in = self.event.bytes_in.saturating_add(completion.bytes_in);
        if self.is_single && completion.kind == Kind::ReceiveDone {
            (self.event.peer, self.event.tag) = (completion.peer, completion.tag);
        }
    }
}

fn ends_request(detail: &Detail) -> bool {
    matches!(detail.kind, Kind::SendDone | Kind::ReceiveDone | Kind::OtherDone | Kind::Abandoned)
}

fn role_of(event: &Event, calls: &[CallInfo]) -> Role {
    if event.kind.is_call() { calls[event.call.index()].role } else { Role::Other }
}

/// Follows the requests of event number `index`, and returns how many it starts whose bytes come
/// later. `settle` gets the number of the event that started a request, and its completion if kept.
#[inline]
fn follow(
    requests: &mut Requests<u64>,
    (index, event, role): (u64, &Event, Role),
    mut settle: impl FnMut(u64, Option<&Detail>),
) -> u32 {
    requests.see(event, |origin| settle(origin, None));
    for detail in event.details.iter().filter(|detail| ends_request(detail)) {
        if let Some(origin) = requests.complete(detail) {
            settle(origin, Some(detail));
        }
    }
    let is_unsized = match role {
        Role::Receive | Role::SendReceive => true,
        Role::Read | Role::Write => event.bytes_in == 0 && event.bytes_out == 0,
        _ => false,
    };
    let own = (is_unsized && event.request != 0).then_some(event.request);
    let persistent = event.details.iter().filter(|detail| detail.kind == Kind::ReceiveStarted);
    let mut started = 0;
    for request in own.into_iter().chain(persistent.map(|detail| detail.request)) {
        started += 1;
        if let Some(origin) = requests.start(event, request, index) {
            settle(origin, None);
        }
    }
    started
}

pub struct Join<'run> {
    run: &'run Run,
    rank: Rank,
    events: Events<'run>,
    requests: Requests<u64>,
    queue: VecDeque<Joined>,
    /// The number of the queue's first event.
    first: u64,
    /// Completions beyond the look-ahead, by the number of the event that started them, last first.
    far: Option<Vec<(u64, Detail)>>,
}

impl<'run> Join<'run> {
    pub fn new(run: &'run Run, rank: Rank, events: Events<'run>) -> Self {
        Self { run, rank, events, requests: Requests::default(), queue: VecDeque::new(), first: 0, far: None }
    }

    #[inline]
    fn read_one(&mut self) -> Option<()> {
        let event = self.events.next()?;
        let role = role_of(&event, &self.run.manifest().calls);
        let (index, first) = (self.first + self.queue.len() as u64, self.first);
        let mut joined = Joined::new(event, role);
        let queue = &mut self.queue;
        let started = follow(&mut self.requests, (index, &joined.event, role), |origin, completion| {
            if let Some(waiting) = origin.checked_sub(first).and_then(|position| queue.get_mut(position as usize)) {
                waiting.awaited -= 1;
                completion.into_iter().for_each(|completion| waiting.complete(completion));
            }
        });
        (joined.unfinished, joined.awaited) = (started, started);
        self.queue.push_back(joined);
        Some(())
    }

    #[cold]
    fn complete_from_afar(&mut self) {
        let far = self.far.get_or_insert_with(|| find_far(self.run, self.rank));
        while let Some((origin, completion)) = far.pop_if(|(origin, _)| *origin <= self.first) {
            if let Some(waiting) = self.queue.front_mut().filter(|_| origin == self.first) {
                waiting.complete(&completion);
            }
        }
    }
}

fn find_far(run: &Run, rank: Rank) -> Vec<(u64, Detail)> {
    let mut requests = Requests::default();
    let mut far = Vec::new();
    for (event, index) in run.events(rank).zip(0..) {
        follow(&mut requests, (index, &event, role_of(&event, &run.manifest().calls)), |origin, completion| {
            if index - origin >= LOOK_AHEAD as u64 && far.len() < MAX_FAR {
                far.extend(completion.map(|completion| (origin, *completion)));
            }
        });
    }
    far.sort_by_key(|(origin, _)| std::cmp::Reverse(*origin));
    far
}

impl Iterator for Join<'_> {
    type Item = Joined;

    #[inline]
    fn next(&mut self) -> Option<Joined> {
        while self.queue.front().is_none_or(|first| first.awaited > 0) {
            if self.queue.len() == LOOK_AHEAD {
                self.complete_from_afar();
                break;
            }
            if self.read_one().is_none() {
                break;
            }
        }
        let joined = self.queue.pop_front()?;
        self.first += 1;
        Some(joined)
    }
}
