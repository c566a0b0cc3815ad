//! Follows one thread's calls: numbers its messages, picks some, and sums its calls by class.

use super::lanes::{Lanes, Posted, Turn};
use super::open_window::{OpenWindow, Picked};
use super::seconds;
use super::steps::Step;
use crate::clock::Instant;
use crate::peer_set::PeerSet;
use rankfold_archive::communication::Effect;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::waits::{Arrival, Class, ClassSum, Instance, Partner, Place, Reason, Stamp, Waiter, mix};

/// Polls at further sites count at the last of these.
const MOST_POLL_SITES: usize = 8;
const TESTS: usize = 0;
const PROBES: usize = 1;

/// The latest call, whose details may still come.
#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    pub start: i64,
    pub time: i64,
    /// The thread's time outside point-to-point and collective calls, when it began.
    pub outside: i64,
    /// Whether it must be looked at by itself.
    pub is_notable: bool,
    /// Whether it may have waited for a partner that cannot be matched.
    pub is_unknown: bool,
    pub parts: u32,
    pub bytes_out: u64,
    pub bytes_in: u64,
    pub partners: PeerSet,
}

/// Polls in vain at one site, since the last that found something.
struct Polls {
    call: CallId,
    site: Site,
    time: i64,
    in_window: i64,
}

#[derive(Default)]
pub struct ThreadWaits {
    pub(super) number: u32,
    /// The time in point-to-point and collective calls so far.
    pub(super) inside: i64,
    /// Whether most rows of the last chunk were skipped, and the nanoseconds of those that the present row stands for.
    pub(super) is_dense: bool,
    pub(super) stands_for: f32,
    /// The last call of the last chunk.
    pub(super) carried: Option<(Call, Step)>,
    /// Instances that the latest call completes. Their waiters have only their work and their draw yet.
    completed: Vec<Picked>,
    /// Tests and probes, each with the start of the first.
    polls: [(i64, Vec<Polls>); 2],
}

impl ThreadWaits {
    pub fn new(number: u32) -> Self {
        Self { number, ..Self::default() }
    }

    pub(super) fn end_part(&mut self, open: &mut OpenWindow) {
        self.carried.take().inspect(|(call, step)| self.end_call(*call, step, open));
        // A test waits for a request, which will complete. A probe may look for a message that nobody sends.
        for Polls { call, site, in_window, .. } in &self.polls[PROBES].1 {
            let place = Place { call: *call, site: *site, class: Class::UNKNOWN, partner: Partner::Several };
            open.add(place, ClassSum { in_window: Nanos(*in_window), ..ClassSum::default() });
        }
        self.polls.iter_mut().flat_map(|(_, polls)| polls).for_each(|polls| polls.in_window = 0);
    }

    /// `now` is the end of the call.
    #[inline(always)]
    pub(super) fn follow(&mut self, step: &Step, call: &mut Call, now: i64, lanes: &mut Lanes, open: &mut OpenWindow) {
        let Lanes { lanes, requests, .. } = lanes;
        let (lane, owner) = (lanes.get_mut(usize::from(step.lane)), self.number + 1);
        let (request, bytes) = (requests.get_mut(step.request as usize), step.bytes_out.max(step.bytes_in));
        let stands_for = self.stands_for;
        let is_picked = |turn: &Turn, limit: f32| turn.draw as f32 <= (turn.weight + stands_for) * limit;
        let [of_messages, of_collectives] = open.limits;
        match (step.effect, lane) {
            (Effect::Send | Effect::PostSend | Effect::PostBoth, Some(lane)) => {
                let turn = lane.take_turn(now, call.outside, step.bytes_out);
                if is_picked(&turn, of_messages) {
                    self.arrive(step, Reason::LateSender, turn, call.start, open);
                }
                if step.effect == Effect::Send {
                    self.complete(step, Reason::LateReceiver, turn, is_picked(&turn, of_messages), call, open);
                } else if let Some(request) = request {
                    *request = Posted { owner, time: call.start, bytes, turn };
                }
            }
            (Effect::PostReceive, _) => {
                request.into_iter().for_each(|posted| (posted.owner, posted.time) = (owner, call.start))
            }
            (Effect::Receive | Effect::ReceiveDone, Some(lane)) => {
                let turn = lane.take_turn(now, call.outside, step.bytes_in);
                let is_picked = is_picked(&turn, of_messages);
                let posted = request.filter(|posted| posted.owner == owner).map(|posted| posted.time);
                if let Some(time) = posted.or((step.request == 0).then_some(call.start)).filter(|_| is_picked) {
                    self.arrive(step, Reason::LateReceiver, turn, time, open);
                }
                self.complete(step, Reason::LateSender, turn, is_picked, call, open);
            }
            (Effect::Probe, Some(lane)) => {
                let turn = lane.probe(now, call.outside, step.takes_message);
                self.complete(step, Reason::LateSender, turn, is_picked(&turn, of_messages), call, open);
                call.is_notable |= !self.polls[PROBES].1.is_empty();
            }
            (Effect::Collective | Effect::PostCollective, Some(lane)) => {
                let turn = lane.take_turn(now, call.outside, 0);
                if is_picked(&turn, of_collectives) {
                    self.arrive(step, Reason::Collective, turn, call.start, open);
                }
                if step.effect == Effect::Collective {
                    self.complete(step, Reason::Collective, turn, is_picked(&turn, of_collectives), call, open);
                } else if let Some(request) = request {
                    *request = Posted { owner, time: call.start, bytes, turn };
                }
            }
            (Effect::SendDone | Effect::OtherDone, Some(_)) => match request.filter(|posted| posted.owner == owner) {
                Some(posted) => {
                    let is_send = step.effect == Effect::SendDone;
                    let (reason, limit) = if is_send {
                        (Reason::LateReceiver, of_messages)
                    } else {
                        (Reason::Collective, of_collectives)
                    };
                    // The time until it was done is a better weight than the time until it was posted.
                    let turn = Turn { weight: posted.turn.weight.max(call.time as f32), ..posted.turn };
                    call.bytes_out = call.bytes_out.wrapping_add(posted.bytes);
                    posted.owner = 0;
                    self.complete(step, reason, turn, is_picked(&turn, limit), call, open);
                }
                None => call.parts += 1,
            },
            (Effect::Complete, _) => call.is_notable |= !self.polls[TESTS].1.is_empty(),
            (Effect::PostSend | Effect::PostBoth | Effect::PostCollective | Effect::Abandoned, _) => {
                request.into_iter().for_each(|posted| posted.owner = 0);
            }
            (Effect::FailedPolls | Effect::Nothing, _) => {}
            _ => call.is_unknown = true,
        }
    }

    #[inline(always)]
    fn complete(
        &mut self,
        step: &Step,
        reason: Reason,
        turn: Turn,
        is_picked: bool,
        call: &mut Call,
        open: &OpenWindow,
    ) {
        call.parts += 1 + u32::from(step.is_from_root);
        call.bytes_out = call.bytes_out.wrapping_add(step.bytes_out);
        call.bytes_in = call.bytes_in.wrapping_add(step.bytes_in);
        call.partners = call.partners.union(step.partners);
        // The short calls beside a long one are not like those that were skipped.
        if is_picked && (!self.is_dense || self.stands_for > 0.0 || call.time >= Class::SHORT.0) {
            call.is_notable = true;
            self.await_end(step, reason, turn, open);
        }
    }

    #[cold]
    fn await_end(&mut self, step: &Step, reason: Reason, turn: Turn, open: &OpenWindow) {
        /// A call with more parts than this is known only in part.
        const MOST_PARTS: usize = 64;
        let draw = mix([turn.draw, open.rank.0, step.call.0.into()]);
        for of_root in [false, true].into_iter().filter(|of_root| !of_root || step.is_from_root) {
            let mut picked =
                picked(step, reason, Turn { weight: turn.weight + self.stands_for, ..turn }, (true, of_root), open);
            let stamp = Stamp { work: seconds(turn.work), ..Stamp::default() };
            picked.instance.waiter = Some(Waiter { stamp, draw, ..Waiter::default() });
            self.completed.extend((self.completed.len() < MOST_PARTS).then_some(picked));
        }
    }

    #[cold]
    fn arrive(&mut self, step: &Step, reason: Reason, turn: Turn, time: i64, open: &mut OpenWindow) {
        let is_root = step.is_from_root && step.peer as u32 == open.rank.0;
        for of_root in [false, true].into_iter().filter(|of_root| !of_root || is_root) {
            let mut picked =
                picked(step, reason, Turn { weight: turn.weight + self.stands_for, ..turn }, (false, of_root), open);
            picked.instance.arrival = Some(Arrival { stamp: stamp(step, time, seconds(turn.work), open), ranks: 1 });
            open.pick(picked);
        }
    }

    #[inline(never)]
    pub(super) fn end_call(&mut self, call: Call, step: &Step, open: &mut OpenWindow) {
        if !step.is_communication {
            return self.completed.clear();
        }
        let end = call.start + call.time;
        let in_window = (end - call.start.max(open.start.0)).max(0);
        if step.effect == Effect::FailedPolls {
            return self.add_polls(call, step, in_window);
        }
        let (polling_since, polls) = &mut self.polls[if step.is_probe { PROBES } else { TESTS }];
        let is_polled = matches!(step.effect, Effect::Complete | Effect::Probe) && call.parts > 0 && !polls.is_empty();
        let (start, polled) = match is_polled {
            true => (*polling_since, polls.iter().map(|polls| polls.time).sum()),
            false => (call.start, 0),
        };
        let (bytes, time) = (call.bytes_out.max(call.bytes_in), Nanos(polled + call.time));
        let class = match step.effect {
            _ if call.is_unknown && time >= Class::SHORT => Class::UNKNOWN,
            _ if call.parts > 0 => Class::of((step.call, step.site), step.is_collective, is_polled, bytes, time),
            Effect::Complete if time >= Class::SHORT => Class::UNKNOWN,
            _ => step.class(),
        };
        let partner = u32::try_from(call.partners.only()).map_or(Partner::Several, |peer| Partner::One(Rank(peer)));
        let place = Place { call: step.call, site: step.site, class, partner };
        open.add(place, ClassSum { count: 1, bytes, time: Nanos(call.time), in_window: Nanos(in_window) });
        if is_polled {
            for Polls { call, site, time, in_window } in polls.drain(..) {
                let sum = ClassSum { count: 1, bytes, time: Nanos(time), in_window: Nanos(in_window) };
                open.add(Place { call, site, ..place }, sum);
            }
        }
        for mut picked in self.completed.drain(..).filter(|_| class != Class::UNKNOWN) {
            picked.instance.shortest = seconds(time.0);
            picked.instance.waiter = picked.instance.waiter.map(|waiter| Waiter {
                stamp: stamp(step, start, waiter.stamp.work, open),
                span: seconds(end - start),
                time: seconds(time.0),
                polled: seconds(polled),
                class,
                bytes: bytes as f32,
                parts: call.parts,
                ..waiter
            });
            open.pick(picked);
        }
    }

    fn add_polls(&mut self, call: Call, step: &Step, in_window: i64) {
        let (since, polls) = &mut self.polls[if step.is_probe { PROBES } else { TESTS }];
        if polls.is_empty() {
            *since = call.start;
        }
        let known = polls.iter().position(|polls| (polls.call, polls.site) == (step.call, step.site));
        let position = known.unwrap_or(polls.len().min(MOST_POLL_SITES - 1));
        if position == polls.len() {
            polls.push(Polls { call: step.call, site: step.site, time: 0, in_window: 0 });
        }
        polls[position].time += call.time;
        polls[position].in_window += in_window;
    }
}

fn stamp(step: &Step, time: i64, work: f32, open: &OpenWindow) -> Stamp {
    let (time, origin) = (Instant(time).since(open.epoch), open.epoch.0 as u32);
    Stamp { rank: open.rank, call: step.call, site: step.site, time, origin, work, ..Stamp::default() }
}

/// An instance without its sides. A collective from a root has a second one, in which only the root arrives.
fn picked(step: &Step, reason: Reason, turn: Turn, (is_waiter, of_root): (bool, bool), open: &OpenWindow) -> Picked {
    let ends = match reason {
        Reason::Collective => [of_root.into(), 0],
        _ if is_waiter => [open.rank.0, step.peer as u32],
        _ => [step.peer as u32, open.rank.0],
    };
    let is_of_all = reason == Reason::Collective && !of_root;
    let instance = Instance {
        key: mix([reason as u32, ends[0], ends[1], step.team.id, step.tag, turn.draw]),
        priority: turn.draw as f32 / turn.weight.max(1.0),
        reason,
        expected: if is_of_all { step.team.size } else { 1 },
        synchronises: step.synchronises,
        shortest: f32::MAX,
        ..Instance::default()
    };
    // All instances of one waiter and number get the same, so that a call's parts stay together.
    let owner = if reason == Reason::Collective { step.team.id } else { ends[0] };
    Picked { instance, since: Instant(turn.since), scatter: (mix([owner, turn.draw]) as f32 + 1.0) / u32::MAX as f32 }
}
