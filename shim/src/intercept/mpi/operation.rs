//! Every call but those on requests and on the life of the job: what it did, and what it made.

use super::call::{Call, GENERAL};
use super::handles::Object;
use super::peers::{Peers, Wildcard};
use super::requests::{Direction, Life, Request, Requests, message_key};
use super::sides::Sides;
use super::{access, collective, guarded, objects, progress};
use crate::abi::descriptor::Family;
use crate::abi::status::StatusSpace;
use crate::abi::{Handle, SUCCESS};
use crate::calls::mpi::MpiCall;
use crate::calls::spec::{Arg, Effect};
use crate::intercept::groups::Group;
use crate::intercept::span::Span;
use crate::record::{Facts, Key};
use rankfold_archive::chunk::{Kind, NO_PEER};
use std::mem::MaybeUninit;

/// What must be read before the call, which may overwrite it.
#[derive(Clone, Copy, Default)]
struct Before {
    group: Option<&'static Group>,
    peers: Peers,
    /// A window, file or message that the call uses up.
    consumed: Option<(Object, Handle)>,
    file: u32,
}

#[inline(always)]
pub fn perform<const KNOWN: usize>(mut call: Call<KNOWN>, mut span: Span) -> usize {
    // The first poll of a run has told whom it waits for, and `record` finds the communicator again.
    let is_repeated =
        call.spec().effect == Effect::Probe && call.is_poll() && span.thread.slot().is_polling_at(call.head);
    let before = if is_repeated { Before::default() } else { guarded!(KNOWN, look_ahead(&call, &span)) };
    let mut status = [if call.spec().effect == Effect::Read {
        MaybeUninit::new(StatusSpace::default())
    } else {
        MaybeUninit::uninit()
    }];
    if call.has(Arg::Status) && call.ignores(Arg::Status) {
        call.supply(Arg::Status, &mut status);
    }
    let (returned, code) = call.forward(&mut span);
    let wildcard = if code != SUCCESS {
        span.record(call.head, Facts { object: before.file, ..Facts::FAILED });
        before.peers.wildcard
    } else if call.is_failed_poll() {
        span.record_failed_poll(call.head, || call.head);
        before.peers.wildcard
    } else {
        guarded!(KNOWN, record(&call, &span, before))
    };
    // SAFETY: no request has taken it over.
    unsafe { Wildcard::release(wildcard) };
    let is_meeting = matches!(call.spec().effect, Effect::Collective(_)) && !call.has(Arg::NewRequest);
    if is_meeting && !span.is_nested() && before.group.is_some_and(objects::joins_all_ranks) {
        span.thread.count_collective();
    }
    progress::leave(&call, span);
    returned
}

#[inline(always)]
fn look_ahead<const KNOWN: usize>(call: &Call<KNOWN>, span: &Span) -> Before {
    let mut before = Before::default();
    if call.has(Arg::Comm) {
        before.group = objects::known(span.thread, call.mpi, Object::Comm, call.handle(Arg::Comm));
    } else if call.has(Arg::Win) {
        before.group = objects::known(span.thread, call.mpi, Object::Win, call.handle(Arg::Win));
    }
    if KNOWN == GENERAL {
        let consumable = [(Arg::OldWin, Object::Win), (Arg::OldFile, Object::File), (Arg::Message, Object::Message)];
        let consumed = consumable.into_iter().find(|(arg, _)| call.has(*arg));
        before.consumed = consumed.map(|(arg, object)| (object, call.c_handle_at(arg, 0, object)));
    }
    if call.spec().activity.is_io() {
        before.file = access::file_of(call, before.consumed.map(|(_, file)| file));
    }
    // SAFETY: the program is about to use the communicator or window.
    before.peers = unsafe { Peers::of(call, before.group) };
    span.await_peer(match before.peers {
        Peers { source, .. } if call.has(Arg::Source) => source,
        Peers { target, .. } if call.has(Arg::Dest) => target,
        _ => NO_PEER,
    });
    before
}

/// Returns the call's wildcard, unless a request has taken it over.
#[inline(always)]
fn record<const KNOWN: usize>(call: &Call<KNOWN>, span: &Span, before: Before) -> Option<Wildcard> {
    let Before { mut group, mut peers, consumed, mut file } = before;
    if call.has(Arg::NewFile) && file == 0 {
        file = access::newly_opened(call);
    }
    let (mut message, mut borrowed) = (None, None);
    match consumed {
        Some((Object::Message, handle)) => {
            let matched = Requests::of(span.thread).update(message_key(handle), span.started(), |_| false);
            message = matched.map(|matched| matched.key.facts());
            peers.source = message.map_or(NO_PEER, |message| message.peer);
        }
        Some((object, handle)) => objects::forget_freed(object, handle, span.started()),
        None if group.is_none() && call.has(Arg::Comm) => {
            let comm = call.handle(Arg::Comm);
            group = match objects::known(span.thread, call.mpi, Object::Comm, comm) {
                None if span.is_nested() => {
                    borrowed = objects::describe_comm_once(call.mpi, comm);
                    borrowed
                }
                None => objects::register_comm(call.mpi, comm, None),
                known => known,
            };
            // SAFETY: the communicator is a user, or else this call is.
            peers = unsafe { Peers::of(call, group) };
        }
        None => {}
    }
    let object = match (message, group) {
        _ if call.spec().activity.is_io() => file,
        (Some(message), _) => message.object,
        (None, group) => group.map_or(0, |group| group.number),
    };
    let sides =
        Sides { call, span, group, peers, is_matched: message.is_some(), plain: Facts { object, ..Facts::NONE } };
    if call.has(Arg::NewRequest) {
        record_posting(&sides);
    } else {
        span.record(call.head, moved(&sides));
        if call.spec().effect == Effect::SendReceive {
            span.detail(Kind::Received, Key::new(call.head, sides.received()));
        }
    }
    if KNOWN == GENERAL {
        follow_handles(&sides, file);
    }
    if let Some(group) = borrowed {
        // SAFETY: this call became a user above.
        unsafe { group.release() };
    }
    peers.wildcard.filter(|_| !call.has(Arg::NewRequest))
}

/// What a call has moved by the time that it returns, or has handed to MPI to move.
#[inline(always)]
fn moved<const KNOWN: usize>(sides: &Sides<'_, KNOWN>) -> Facts {
    match sides.call.spec().effect {
        Effect::Send | Effect::SendReceive => sides.sent(),
        Effect::Receive => sides.received(),
        Effect::Probe => Facts { bytes_in: 0, ..sides.received() },
        Effect::Collective(pattern) => collective::facts(sides, pattern),
        _ => access::facts(sides),
    }
}

/// Records a call that makes a request, and leaves with the request what its completion must know.
#[inline(always)]
fn record_posting<const KNOWN: usize>(sides: &Sides<'_, KNOWN>) {
    let Sides { call, span, peers, .. } = *sides;
    let direction = match call.spec().effect {
        Effect::Send => Direction::Send,
        Effect::Receive if call.has(Arg::Partitions) => Direction::ReceiveAsPosted,
        // MPICH and its relatives leave stale words in the status of `MPI_Isendrecv`.
        Effect::SendReceive if call.mpi.abi.family != Family::OpenMpi => Direction::ReceiveAsPosted,
        Effect::Receive | Effect::SendReceive => Direction::Receive,
        Effect::Read => Direction::Read,
        _ => Direction::Other,
    };
    let (facts, pending) = if matches!(direction, Direction::Send | Direction::Other) {
        let facts = moved(sides);
        (facts, facts)
    } else {
        // A message's status is exact, so its buffer need not be measured.
        let posted = sides.posted(direction != Direction::Receive);
        let is_both = call.spec().effect == Effect::SendReceive;
        (if is_both { sides.sent() } else { Facts { bytes_in: 0, ..posted } }, posted)
    };
    let direction = if direction == Direction::Receive && sides.receives_nothing() {
        Direction::ReceiveAsPosted
    } else {
        direction
    };
    let is_persistent = call.spec().is_persistent;
    let request = Request::new(
        call.head,
        pending,
        peers.wildcard,
        direction,
        if is_persistent { Life::Inactive } else { Life::Once },
    );
    let handle = call.c_handle_at(Arg::NewRequest, 0, Object::Request);
    let key = Key::new(call.head, facts).with_request(Requests::of(span.thread).add(handle, span.ended(), request));
    span.record(call.head, if is_persistent { key.without_bytes() } else { key }.facts());
}

#[inline(always)]
fn follow_handles<const KNOWN: usize>(sides: &Sides<'_, KNOWN>, file: u32) {
    let Sides { call, span, group, .. } = *sides;
    let made = |arg, object| call.c_handle_at(arg, 0, object);
    if call.has(Arg::NewComm) {
        let duplicates = [MpiCall::Comm_dup, MpiCall::Comm_dup_with_info].map(|call| call as usize);
        let original = group.filter(|_| duplicates.contains(&call.head.call().index()));
        objects::register_comm(call.mpi, call.handle_at(Arg::NewComm, 0), original);
    } else if call.has(Arg::NewFile) {
        objects::add_file(made(Arg::NewFile, Object::File), span.ended(), file);
    } else if let Some(group) = group.filter(|_| call.has(Arg::NewWin)) {
        objects::add_window(made(Arg::NewWin, Object::Win), span.ended(), group);
    } else if call.has(Arg::NewMessage) && !sides.is_null(Arg::Source) {
        let message = Request::new(call.head, sides.received(), None, Direction::Other, Life::Once);
        Requests::of(span.thread).add(message_key(made(Arg::NewMessage, Object::Message)), span.ended(), message);
    }
}
