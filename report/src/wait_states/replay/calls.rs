//! Follows each call from its start to its end, and finds the partner that it waited for.

use super::matching::{Arrival, Collectives, Envelope, Messages, Moment, Side, Ticket};
use super::sums::{Replayed, Sums, Wait};
use crate::symbols::Symbols;
use rankfold_archive::chunk::Kind;
use rankfold_archive::communication::{Effect, Manner, Team};
use rankfold_archive::records::Definitions;
use rankfold_archive::{Detail, Event, Run};
use rankfold_reducer::calls::{CallId, Role, Site};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::waits::Reason;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Messages and collectives that some rank has yet to complete. Each takes about 100 bytes.
const MOST_HELD: usize = 1 << 21;

#[derive(Clone, Copy)]
enum Request {
    Send(Ticket),
    Receive(Ticket),
    /// A wildcard's message is known only at its completion.
    AnyReceive(Moment),
    Collective(Ticket, i64),
}

#[derive(Clone, Copy)]
enum Part {
    Message(Ticket, Side),
    Probed(Ticket),
    Collective { ticket: Ticket, synchronises: bool },
}

type Times = Vec<((CallId, Site), i64)>;

#[derive(Default)]
struct ThreadState {
    inside: i64,
    synchronised: Moment,
    /// Tests and probes in vain since the last that found something: when the first began, and the time at each site.
    polls: [(i64, Times); 2],
}

#[derive(Default)]
struct RankState {
    /// By the communicator's number.
    teams: FxHashMap<u32, Team>,
    requests: FxHashMap<u32, Request>,
    /// When it last posted a receive for any source or tag.
    wildcard: Option<Moment>,
    /// In order of their first events.
    threads: Vec<(u32, ThreadState)>,
}

/// A call between its start and its end.
#[derive(Default)]
struct OpenCall {
    at: Moment,
    /// The position of its thread.
    thread: usize,
    /// Of its first poll, if it had any.
    start: i64,
    end: i64,
    /// Its own time, then that of its polls.
    times: Times,
    /// Each with the thread's work before it.
    parts: Vec<(Part, i64)>,
    is_unknown: bool,
}

pub struct Replay<'a> {
    manners: Vec<(Manner, Role)>,
    node_of: &'a [u32],
    clock_error: i64,
    ranks: Vec<RankState>,
    messages: Messages,
    collectives: Collectives,
    calls: Vec<OpenCall>,
    free: Vec<usize>,
    ends: BinaryHeap<Reverse<(i64, usize)>>,
    sums: Sums,
}

impl<'a> Replay<'a> {
    pub fn new<'b>(run: &'a Run, definitions: impl Iterator<Item = &'b Definitions>, clock_error: Nanos) -> Self {
        let rank = |definitions: &Definitions| RankState {
            teams: definitions
                .communicators
                .iter()
                .map(|(number, communicator)| (*number, Team::of(communicator)))
                .collect(),
            ..RankState::default()
        };
        let (messages, collectives, calls, free, ends) = Default::default();
        Self {
            manners: run.manifest().calls.iter().map(|call| (Manner::of(call), call.role)).collect(),
            node_of: &run.layout().node_of,
            clock_error: clock_error.0.max(0),
            ranks: definitions.map(rank).collect(),
            sums: Sums::new(run.manifest().ranks),
            messages,
            collectives,
            calls,
            free,
            ends,
        }
    }

    pub fn is_full(&self) -> bool {
        self.messages.held + self.collectives.held > MOST_HELD
    }

    pub fn start(&mut self, rank: u32, event: &Event) {
        let Some(&(manner, role)) = self.manners.get(event.call.index()).filter(|_| event.kind.is_call()) else {
            return;
        };
        if !manner.is_communication() && role != Role::Finalize {
            return;
        }
        let threads = &mut self.ranks[rank as usize].threads;
        let thread = threads.iter().position(|(number, _)| *number == event.thread).unwrap_or_else(|| {
            threads.push((event.thread, ThreadState::default()));
            threads.len() - 1
        });
        let state = &mut threads[thread].1;
        let at = Moment { rank, thread: event.thread, time: event.start.0, inside: state.inside };
        if role == Role::Finalize {
            return self.sums.path.finalize(at);
        }
        let (place, time) = ((event.call, event.site), if event.kind == Kind::Nested { 0 } else { event.duration.0 });
        state.inside = state.inside.wrapping_add(time);
        self.sums.path.see(at);
        let effect = manner.effect(event.kind, event.request);
        if effect == Effect::FailedPolls {
            let (since, polls) = &mut state.polls[usize::from(manner.is_probe())];
            *since = if polls.is_empty() { at.time } else { *since };
            match polls.iter_mut().find(|(other, _)| *other == place) {
                Some((_, sum)) => *sum = sum.saturating_add(time),
                None => polls.push((place, time)),
            }
            return;
        }

        let position = self.free.pop().unwrap_or_else(|| {
            self.calls.push(OpenCall::default());
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        (call.at, call.thread, call.start, call.end, call.is_unknown) = (at, thread, at.time, event.end().0, false);
        call.parts.clear();
        self.follow(position, effect, &event.own_detail());
        // A wait lists its requests last first.
        for nth in 0..event.details.len() {
            let detail = &event.details[if role == Role::Complete { event.details.len() - 1 - nth } else { nth }];
            self.follow(position, self.manners[detail.call.index()].0.effect(detail.kind, detail.request), detail);
        }

        let call = &mut self.calls[position];
        if call.parts.is_empty() {
            if !call.is_unknown {
                self.sums.add_transfer(rank, place, time);
            }
            return self.free.push(position);
        }
        call.times.clear();
        call.times.push((place, time));
        let (since, polls) = &mut self.ranks[rank as usize].threads[thread].1.polls[usize::from(manner.is_probe())];
        if matches!(effect, Effect::Complete | Effect::Probe) && !polls.is_empty() {
            call.start = *since;
            call.times.append(polls);
        }
        self.ends.push(Reverse((call.end.saturating_add(self.clock_error), position)));
    }

    #[inline]
    fn follow(&mut self, position: usize, effect: Effect, facts: &Detail) {
        if matches!(effect, Effect::Nothing | Effect::Complete) {
            return;
        }
        let Self { messages, collectives, .. } = self;
        let call = &mut self.calls[position];
        let (at, rank) = (call.at, &mut self.ranks[call.at.rank as usize]);
        let (synchronised, team) = (rank.threads[call.thread].1.synchronised, rank.teams.get(&facts.object).copied());
        let envelope = |side| {
            let (peer, team, tag) = (facts.peer?.0, team?.id, facts.tag?);
            let (sender, receiver) = if side == Side::Sender { (at.rank, peer) } else { (peer, at.rank) };
            Some(Envelope { sender, receiver, team, tag })
        };
        let mut post = |side, at| Some(messages.post(envelope(side)?, side, at, synchronised));
        let mut begin = |request: Option<Request>| match request {
            Some(request) => _ = rank.requests.insert(facts.request, request),
            None => _ = rank.requests.remove(&facts.request),
        };
        let (manner, _) = self.manners[facts.call.index()];
        let kind = if manner.starts_requests() { u16::MAX } else { facts.call.0 };
        let message = |side| move |ticket| Part::Message(ticket, side);
        let part = match effect {
            Effect::Send => post(Side::Sender, at).map(message(Side::Sender)),
            Effect::Receive => post(Side::Receiver, at).map(message(Side::Receiver)),
            Effect::Probe => {
                envelope(Side::Receiver).map(|envelope| Part::Probed(messages.probe(envelope, manner.takes_message)))
            }
            Effect::PostSend => return begin(post(Side::Sender, at).map(Request::Send)),
            Effect::PostReceive => {
                let ticket = post(Side::Receiver, at);
                rank.wildcard = if ticket.is_none() { Some(at) } else { rank.wildcard };
                return begin(Some(ticket.map_or(Request::AnyReceive(at), Request::Receive)));
            }
            Effect::PostBoth => {
                post(Side::Sender, at).map(|ticket| messages.partner(ticket, Side::Sender, true));
                return begin(Some(Request::AnyReceive(at)));
            }
            Effect::Collective | Effect::PostCollective => {
                let joined = team.map(|team| collectives.join(team, kind, at, synchronised));
                if effect == Effect::PostCollective {
                    return begin(joined.map(|(ticket, work)| Request::Collective(ticket, work)));
                }
                let synchronises = manner.synchronises(facts.bytes_in);
                call.is_unknown |= joined.is_none();
                return call
                    .parts
                    .extend(joined.map(|(ticket, work)| (Part::Collective { ticket, synchronises }, work)));
            }
            Effect::SendDone | Effect::ReceiveDone | Effect::OtherDone => match rank.requests.remove(&facts.request) {
                Some(Request::Send(ticket)) => Some(Part::Message(ticket, Side::Sender)),
                Some(Request::Receive(ticket)) => Some(Part::Message(ticket, Side::Receiver)),
                Some(Request::AnyReceive(posted)) => post(Side::Receiver, posted).map(message(Side::Receiver)),
                Some(Request::Collective(ticket, work)) => {
                    return call.parts.push((Part::Collective { ticket, synchronises: false }, work));
                }
                None if effect == Effect::ReceiveDone => post(Side::Receiver, at).map(message(Side::Receiver)),
                None => None,
            },
            Effect::Abandoned => {
                return match rank.requests.remove(&facts.request) {
                    Some(Request::Send(ticket)) => _ = messages.partner(ticket, Side::Sender, true),
                    Some(Request::Receive(ticket)) => messages.cancel_receive(ticket),
                    _ => {}
                };
            }
            _ => None,
        };
        let mut work = |ticket, side| messages.work_before_wait(ticket, side, at, synchronised);
        match part {
            Some(part @ Part::Message(ticket, side)) => call.parts.push((part, work(ticket, side))),
            Some(part @ Part::Probed(ticket)) => call.parts.push((part, work(ticket, Side::Receiver))),
            // Without a peer and a tag, it has failed or its peer is `MPI_PROC_NULL`.
            _ => call.is_unknown |= facts.tag.is_some() || matches!(effect, Effect::Unknown | Effect::OtherDone),
        }
    }

    #[inline]
    pub fn end_calls_before(&mut self, moment: Nanos) {
        while let Some(&Reverse((_, position))) = self.ends.peek().filter(|Reverse((end, _))| *end < moment.0) {
            self.ends.pop();
            self.end(position);
            self.free.push(position);
        }
    }

    fn end(&mut self, position: usize) {
        let call = &self.calls[position];
        let ended = Moment { time: call.end, inside: call.at.inside.wrapping_add(call.times[0].1), ..call.at };
        let (mut latest, mut is_unknown) = (None::<(Arrival, Reason, i64)>, call.is_unknown);
        for &(part, work) in &call.parts {
            let (arrival, reason) = match part {
                Part::Message(ticket, Side::Sender) => {
                    // A wildcard that was posted meanwhile is matched only when its own wait begins.
                    let wildcard =
                        self.ranks.get(self.messages.receiver(ticket) as usize).and_then(|rank| rank.wildcard);
                    let wildcard = wildcard.map(|at| Arrival { at, since: call.start, work: 0 });
                    let arrival = self.messages.partner(ticket, Side::Sender, true).or(wildcard);
                    (arrival.filter(|arrival| arrival.at.time <= call.end), Reason::LateReceiver)
                }
                Part::Message(ticket, _) => (self.messages.partner(ticket, Side::Receiver, true), Reason::LateSender),
                Part::Probed(ticket) => (self.messages.partner(ticket, Side::Receiver, false), Reason::LateSender),
                Part::Collective { ticket, synchronises } => {
                    let left = self.collectives.leave(ticket);
                    is_unknown |= left.is_none_or(|(collective, size)| synchronises && collective.arrived < size);
                    if synchronises && left.is_some_and(|(_, size)| size as usize == self.ranks.len()) {
                        self.ranks[call.at.rank as usize].threads[call.thread].1.synchronised = ended;
                    }
                    (left.map(|(collective, _)| collective.latest), Reason::Collective)
                }
            };
            is_unknown |= arrival.is_none() && reason == Reason::LateSender;
            // A partner that both sends and receives late is a late sender.
            let replaces = |new: &Arrival| {
                latest.is_none_or(|(old, its_reason, _)| match (its_reason, reason) {
                    (Reason::LateReceiver, Reason::LateSender) if old.at.rank == new.at.rank => {
                        old.at.time.saturating_sub(new.at.time) < call.end.saturating_sub(call.start) / 20
                    }
                    (Reason::LateSender, Reason::LateReceiver) if old.at.rank == new.at.rank => {
                        new.at.time.saturating_sub(old.at.time) >= call.end.saturating_sub(call.start) / 20
                    }
                    _ => new.at.time > old.at.time,
                })
            };
            latest = arrival
                .filter(|arrival| arrival.at.rank != call.at.rank)
                .filter(replaces)
                .map(|arrival| (arrival, reason, work))
                .or(latest);
        }
        let span = call.end.saturating_sub(call.start);
        let is_too_short = |arrival: &Arrival| {
            span < self.clock_error
                && arrival.at.time > call.start.saturating_sub(self.clock_error)
                && self.node_of[arrival.at.rank as usize] != self.node_of[call.at.rank as usize]
        };
        match latest {
            _ if is_unknown => {}
            Some((arrival, ..)) if is_too_short(&arrival) => {}
            Some((arrival, reason, work)) => {
                self.sums.add_wait(&Wait { start: call.start, ended, work, arrival, reason }, &call.times);
            }
            None => call.times.iter().for_each(|(place, time)| self.sums.add_transfer(call.at.rank, *place, *time)),
        }
    }

    pub fn finish(mut self, run: &Run, symbols: &mut Symbols) -> Replayed {
        self.end_calls_before(Nanos(i64::MAX));
        self.sums.finish(run, symbols)
    }
}
