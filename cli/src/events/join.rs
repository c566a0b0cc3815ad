//! Gives each non-blocking receive the peer and size that only its completion knows.
//!
//! Most completions are a few events ahead, and are awaited in a queue. The first time that the
//! queue fills, one more pass over the rank's events finds all completions that are further off.

use super::requests::{Requests, Sighting};
use rankfold_archive::chunk::Kind;
use rankfold_archive::{Detail, Event, Events, Run};
use rankfold_reducer::calls::{CallInfo, Role};
use rankfold_reducer::units::Rank;
use std::cmp::Reverse;
use std::mem;
use std::ops::Range;

const LOOK_AHEAD: u64 = 1 << 14;
/// The most completions beyond the look-ahead that are remembered for a rank.
const MAX_FAR: usize = 1 << 20;

/// An event whose peer, tag and bytes cover its details and its completions. It has the details too only on request.
#[derive(Default)]
pub struct Joined {
    pub event: Event,
    /// The peer that the call itself names: for a send-and-receive, its destination.
    pub named_peer: Option<Rank>,
    /// The sender of the last of its receives to complete.
    pub source: Option<Rank>,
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

    #[inline]
    fn take_in(&mut self, details: &[Detail], role: Role) {
        let event = &mut self.event;
        (self.named_peer, self.source) = (event.peer, None);
        let mut is_single = role == Role::Receive;
        if let [only] = details
            && matches!(role, Role::Start | Role::Complete)
        {
            (event.peer, event.tag, is_single) = (only.peer, only.tag, true);
        }
        for detail in details.iter().filter(|detail| !ends_request(detail)) {
            event.bytes_out = event.bytes_out.saturating_add(detail.bytes_out);
            event.bytes_in = event.bytes_in.saturating_add(detail.bytes_in);
        }
        // A send-and-receive shows its destination, unless that is `MPI_PROC_NULL`.
        if role == Role::SendReceive && event.peer.is_none() {
            is_single = true;
            if let Some(received) = details.first() {
                (event.peer, event.tag) = (received.peer, received.tag);
            }
        }
        self.is_single = is_single;
    }

    fn complete(&mut self, completion: &Detail) {
        self.unfinished = self.unfinished.saturating_sub(1);
        self.event.bytes_in = self.event.bytes_in.saturating_add(completion.bytes_in);
        if completion.kind == Kind::ReceiveDone {
            self.source = completion.peer;
            if self.is_single {
                (self.event.peer, self.event.tag) = (completion.peer, completion.tag);
            }
        }
    }
}

fn ends_request(detail: &Detail) -> bool {
    matches!(detail.kind, Kind::SendDone | Kind::ReceiveDone | Kind::OtherDone | Kind::Abandoned)
}

fn role_of(event: &Event, calls: &[CallInfo]) -> Role {
    if event.kind.is_call() { calls[event.call.index()].role } else { Role::Other }
}

/// The call's own request, if its bytes are known only when that completes.
#[inline]
fn unsized_request(event: &Event, role: Role) -> Option<u32> {
    (event.request != 0 && matches!(role, Role::Receive | Role::SendReceive | Role::Read)).then_some(event.request)
}

#[inline]
fn awaited_requests(own: Option<u32>, details: &[Detail]) -> impl Iterator<Item = u32> {
    details.iter().filter(|detail| detail.kind == Kind::ReceiveStarted).map(|detail| detail.request).chain(own)
}

/// Follows the requests of the event with that number. For each that is over, `settle` gets the
/// number of the event that started it, and its completion if that was kept.
#[inline]
fn follow(
    requests: &mut Requests<u64>,
    (number, sighting): (u64, Sighting),
    own: Option<u32>,
    details: &[Detail],
    mut settle: impl FnMut(u64, Option<&Detail>),
) {
    requests.see(sighting, |origin| settle(origin, None));
    for detail in details.iter().filter(|detail| matches!(detail.kind, Kind::ReceiveDone | Kind::Abandoned)) {
        if let Some(origin) = requests.complete(detail.request) {
            settle(origin, Some(detail));
        }
    }
    awaited_requests(own, details)
        .filter_map(|request| requests.start(request, number))
        .for_each(|origin| settle(origin, None));
}

/// A queue whose places are filled and read where they are: moving events takes as long as decoding them.
#[derive(Default)]
struct Queue {
    places: Vec<Joined>,
    /// The numbers of the events that it holds.
    held: Range<u64>,
    /// The number of an event that had the first place.
    origin: u64,
}

impl Queue {
    fn is_full(&self) -> bool {
        self.held.end - self.held.start == LOOK_AHEAD
    }

    #[inline]
    fn get(&mut self, number: u64) -> Option<&mut Joined> {
        self.held.contains(&number).then(|| &mut self.places[((number - self.origin) % LOOK_AHEAD) as usize])
    }

    /// The place of the next event.
    #[inline]
    fn vacant(&mut self) -> &mut Joined {
        if self.held.is_empty() {
            self.origin = self.held.end;
        }
        let position = ((self.held.end - self.origin) % LOOK_AHEAD) as usize;
        if position == self.places.len() {
            self.places.push(Joined::default());
        }
        &mut self.places[position]
    }
}

pub struct Join<'run> {
    run: &'run Run,
    rank: Rank,
    events: Events<'run>,
    requests: Requests<u64>,
    queue: Queue,
    has_lent: bool,
    keeps_details: bool,
    /// Serves each event in turn.
    details: Vec<Detail>,
    /// Completions beyond the look-ahead, by the number of the event that started them, last first.
    far: Option<Vec<(u64, Detail)>>,
}

impl<'run> Join<'run> {
    pub fn new(run: &'run Run, rank: Rank, events: Events<'run>) -> Self {
        let (requests, queue) = Default::default();
        Self {
            run,
            rank,
            events,
            requests,
            queue,
            has_lent: false,
            keeps_details: false,
            details: Vec::new(),
            far: None,
        }
    }

    pub fn with_details(self) -> Self {
        Self { keeps_details: true, ..self }
    }

    #[inline]
    pub fn next(&mut self) -> Option<&Joined> {
        self.queue.held.start += u64::from(self.has_lent);
        let first = self.queue.held.start;
        while self.queue.get(first).is_none_or(|joined| joined.awaited > 0) {
            if self.queue.is_full() {
                self.complete_from_afar(first);
                break;
            }
            if !self.read_one() {
                break;
            }
        }
        let joined = self.queue.get(first);
        self.has_lent = joined.is_some();
        joined.map(|joined| &*joined)
    }

    #[inline]
    fn read_one(&mut self) -> bool {
        let number = self.queue.held.end;
        let joined = self.queue.vacant();
        mem::swap(&mut joined.event.details, &mut self.details);
        let is_read = self.events.read_into(&mut joined.event);
        mem::swap(&mut joined.event.details, &mut self.details);
        if !is_read {
            return false;
        }
        if self.keeps_details {
            joined.event.details.clone_from(&self.details);
        }
        let role = role_of(&joined.event, &self.run.manifest().calls);
        joined.take_in(&self.details, role);
        let (sighting, own) = (Sighting::of(&joined.event), unsized_request(&joined.event, role));
        joined.awaited = awaited_requests(own, &self.details).count() as u32;
        joined.unfinished = joined.awaited;
        self.queue.held.end += 1;
        follow(&mut self.requests, (number, sighting), own, &self.details, |origin, completion| {
            if let Some(waiting) = self.queue.get(origin) {
                waiting.awaited -= 1;
                completion.into_iter().for_each(|completion| waiting.complete(completion));
            }
        });
        true
    }

    #[cold]
    fn complete_from_afar(&mut self, first: u64) {
        let far = self.far.get_or_insert_with(|| find_far(self.run, self.rank));
        while let Some((origin, completion)) = far.pop_if(|(origin, _)| *origin <= first) {
            if let Some(waiting) = self.queue.get(origin) {
                waiting.complete(&completion);
            }
        }
    }
}

fn find_far(run: &Run, rank: Rank) -> Vec<(u64, Detail)> {
    let (mut events, mut event, mut number) = (run.events(rank), Event::default(), 0);
    let mut requests = Requests::default();
    let mut far = Vec::new();
    while events.read_into(&mut event) {
        let own = unsized_request(&event, role_of(&event, &run.manifest().calls));
        follow(&mut requests, (number, Sighting::of(&event)), own, &event.details, |origin, completion| {
            if number - origin >= LOOK_AHEAD && far.len() < MAX_FAR {
                far.extend(completion.map(|completion| (origin, *completion)));
            }
        });
        number += 1;
    }
    far.sort_by_key(|(origin, _)| Reverse(*origin));
    far
}
