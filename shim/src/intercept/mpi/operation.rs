//! Every call but those on requests and on the life of the job: what it did, and what it made.

use super::call::{Call, Object};
use super::groups::Group;
use super::requests::{self, Direction, Life, Request};
use super::{access, collective, datatypes, objects};
use crate::abi::descriptor::Family;
use crate::abi::status::{Status, StatusSpace};
use crate::abi::{CommRank, Handle};
use crate::calls::spec::{Arg, Effect};
use crate::fault::contain;
use crate::intercept::span::Span;
use crate::record::Facts;
use rankfold_archive::chunk::{Kind, NO_PEER};
use std::mem::MaybeUninit;

/// What must be read before the call, which may overwrite it.
#[derive(Clone, Copy, Default)]
struct Before {
    group: Option<&'static Group>,
    /// A window, file or message that the call uses up.
    consumed: Option<(Object, Handle)>,
    file: u32,
}

#[inline(always)]
pub fn perform(mut call: Call, mut span: Span) -> usize {
    let before = contain(
        #[inline(always)]
        || look_ahead(&call, &span),
    )
    .unwrap_or_default();
    let is_poll = call.has(Arg::Flag) || call.has(Arg::OutCount);
    let mut status = [if call.spec.effect == Effect::Read {
        MaybeUninit::new(StatusSpace::default())
    } else {
        MaybeUninit::uninit()
    }];
    if call.has(Arg::Status) && call.ignores(Arg::Status) {
        call.supply(Arg::Status, &mut status);
    }
    let (returned, has_succeeded) = call.forward(&mut span);
    if !has_succeeded {
        span.record(call.head, Facts { object: before.file, ..Facts::FAILED });
    } else if is_poll && call.int_at(if call.has(Arg::Flag) { Arg::Flag } else { Arg::OutCount }, 0) == 0 {
        span.record_failed_poll(call.head, || call.head);
    } else {
        contain(
            #[inline(always)]
            || record(&call, &span, before),
        );
    }
    span.leave_mpi();
    returned
}

#[inline(always)]
fn look_ahead(call: &Call, span: &Span) -> Before {
    let mut before = Before::default();
    if call.has(Arg::Comm) {
        before.group = objects::known(span.thread, call.mpi, Object::Comm, call.handle(Arg::Comm));
    } else if call.has(Arg::Win) {
        before.group = objects::known(span.thread, call.mpi, Object::Win, call.handle(Arg::Win));
    }
    for (arg, object) in [(Arg::OldWin, Object::Win), (Arg::OldFile, Object::File), (Arg::Message, Object::Message)] {
        if call.has(arg) {
            before.consumed = Some((object, call.handle_at(arg, 0).to_c(call.mpi, object)));
        }
    }
    if call.spec.activity.is_io() {
        before.file = access::file_of(call, before.consumed.map(|(_, file)| file));
    }
    let awaited = call.rank(Arg::Source).or(call.rank(Arg::Dest));
    span.await_peer(before.group.zip(awaited).map_or(NO_PEER, |(group, rank)| group.world_rank(rank)));
    before
}

#[inline(always)]
fn record(call: &Call, span: &Span, before: Before) {
    let group = match before.consumed {
        Some((Object::Message, message)) => requests::update(requests::message_key(message), span.started(), |_| false)
            .and_then(|message| message.group),
        Some((object, handle)) => {
            objects::forget(object, handle);
            None
        }
        None if before.group.is_none() && call.has(Arg::Comm) => objects::meet_comm(call.mpi, call.handle(Arg::Comm)),
        None => before.group,
    };
    let object = if call.spec.activity.is_io() { before.file } else { group.map_or(0, |group| group.number) };
    let sides = Sides { call, span, group, plain: Facts { object, ..Facts::NONE } };
    let has_request = call.has(Arg::NewRequest);
    // What the call's own record says, and what its request must remember if that is more.
    let (facts, pending) = match call.spec.effect {
        Effect::Send => (sides.sent(), None),
        Effect::Receive | Effect::Read if has_request => {
            let posted = sides.posted();
            (Facts { bytes_in: 0, ..posted }, Some(posted))
        }
        Effect::Receive => (sides.received(), None),
        Effect::SendReceive => (sides.sent(), has_request.then(|| sides.posted())),
        Effect::Probe => (Facts { bytes_in: 0, ..sides.received() }, None),
        Effect::Collective(pattern) => (collective::facts(&sides, pattern), None),
        _ => (access::facts(&sides), None),
    };
    if has_request {
        let request = follow_request(&sides, facts, pending);
        let moved = if call.spec.is_persistent { Facts { bytes_out: 0, bytes_in: 0, ..facts } } else { facts };
        span.record(call.head, Facts { request, ..moved });
    } else {
        span.record(call.head, facts);
    }
    if call.spec.effect == Effect::SendReceive && !has_request {
        span.detail(Kind::Received, call.head, sides.received());
    }
    follow_handles(&sides, before.file);
}

/// A call that has succeeded, seen as what goes out and what comes in.
pub struct Sides<'a> {
    pub call: &'a Call,
    pub span: &'a Span,
    pub group: Option<&'static Group>,
    /// With the communicator or file alone.
    pub plain: Facts,
}

impl Sides<'_> {
    /// Of `count` and `datatype`. A call without a count moves one element.
    #[inline(always)]
    pub fn bytes(&self, count: Arg, datatype: Arg) -> u64 {
        let call = self.call;
        let partitions = if call.has(Arg::Partitions) { call.int(Arg::Partitions) as u64 } else { 1 };
        let count = if call.has(count) { call.count(count) } else { 1 };
        datatypes::bytes(self.span.thread, call.mpi, count.wrapping_mul(partitions), call.handle(datatype))
    }

    /// The size of the receive buffer, which some calls share with the send buffer.
    #[inline(always)]
    pub fn room(&self) -> u64 {
        if self.call.has(Arg::RecvType) {
            self.bytes(Arg::RecvCount, Arg::RecvType)
        } else {
            self.bytes(Arg::Count, Arg::Type)
        }
    }

    #[inline(always)]
    pub fn world_rank(&self, rank: Option<CommRank>) -> i32 {
        self.group.zip(rank).map_or(NO_PEER, |(group, rank)| group.world_rank(rank))
    }

    #[inline(always)]
    pub fn is_null(&self, peer: Arg) -> bool {
        self.call.rank(peer) == Some(CommRank(self.call.mpi.abi.proc_null))
    }

    #[inline(always)]
    pub fn nothing(&self) -> Facts {
        Facts { tag: Facts::MOVES_NOTHING, ..self.plain }
    }

    #[inline(always)]
    fn sent(&self) -> Facts {
        if self.is_null(Arg::Dest) {
            return self.nothing();
        }
        let (peer, tag) = (self.world_rank(self.call.rank(Arg::Dest)), self.call.int(Arg::Tag));
        Facts { peer, tag, bytes_out: self.bytes(Arg::Count, Arg::Type), ..self.plain }
    }

    /// `MPI_MESSAGE_NO_PROC` has no group.
    #[inline(always)]
    fn receives_nothing(&self) -> bool {
        self.is_null(Arg::Source) || self.call.has(Arg::Message) && self.group.is_none()
    }

    #[inline(always)]
    fn posted(&self) -> Facts {
        if self.receives_nothing() {
            return self.nothing();
        }
        let call = self.call;
        let tag = if call.has(Arg::RecvTag) { call.int(Arg::RecvTag).max(self.plain.tag) } else { self.plain.tag };
        // A message's status is exact, so its buffer need not be measured.
        let bytes_in = if direction(call) == Direction::Receive && call.spec.effect == Effect::Receive {
            u64::MAX
        } else {
            self.room()
        };
        Facts { peer: self.world_rank(call.rank(Arg::Source)), tag, bytes_in, ..self.plain }
    }

    #[inline(always)]
    fn received(&self) -> Facts {
        if self.receives_nothing() {
            self.nothing()
        } else {
            arrived(self.call.status(Arg::Status, 0), self.group, self.plain)
        }
    }
}

/// `facts` with the sender, tag and size in a message's status.
#[inline(always)]
pub fn arrived(status: Status, group: Option<&Group>, facts: Facts) -> Facts {
    let peer = group.map_or(NO_PEER, |group| group.world_rank(status.source()));
    Facts { peer, tag: status.tag(), bytes_out: 0, bytes_in: status.bytes(), ..facts }
}

#[inline(always)]
fn direction(call: &Call) -> Direction {
    match call.spec.effect {
        Effect::Send => Direction::Send,
        Effect::Receive if call.has(Arg::Partitions) => Direction::ReceiveAsPosted,
        // MPICH and its relatives leave stale words in the status of `MPI_Isendrecv`.
        Effect::SendReceive if call.mpi.abi.family != Family::OpenMpi => Direction::ReceiveAsPosted,
        Effect::Receive | Effect::SendReceive | Effect::Read => Direction::Receive,
        _ => Direction::Other,
    }
}

#[inline(always)]
fn follow_request(sides: &Sides<'_>, facts: Facts, pending: Option<Facts>) -> u32 {
    let Sides { call, span, group, .. } = *sides;
    let life = if call.spec.is_persistent { Life::Inactive } else { Life::Once };
    let request = Request {
        head: call.head,
        facts: pending.unwrap_or(facts),
        group,
        direction: direction(call),
        life,
        may_be_cancelled: false,
    };
    requests::add(
        span.thread,
        call.handle_at(Arg::NewRequest, 0).to_c(call.mpi, Object::Request),
        span.ended(),
        request,
    )
}

#[inline(always)]
fn follow_handles(sides: &Sides<'_>, file: u32) {
    let Sides { call, span, group, plain } = *sides;
    let made = |arg, object| call.handle_at(arg, 0).to_c(call.mpi, object);
    if call.has(Arg::NewComm) {
        objects::meet_comm(call.mpi, call.handle_at(Arg::NewComm, 0));
    } else if call.has(Arg::NewFile) {
        objects::add_file(made(Arg::NewFile, Object::File), file);
    } else if let Some(group) = group.filter(|_| call.has(Arg::NewWin)) {
        objects::add_window(made(Arg::NewWin, Object::Win), group);
    } else if call.has(Arg::NewMessage) && !sides.is_null(Arg::Source) {
        let message = Request {
            head: call.head,
            facts: plain,
            group,
            direction: Direction::Other,
            life: Life::Once,
            may_be_cancelled: false,
        };
        requests::add(
            span.thread,
            requests::message_key(made(Arg::NewMessage, Object::Message)),
            span.ended(),
            message,
        );
    }
}
