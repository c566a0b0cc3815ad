//! The calls on requests: every Wait and Test, and starting, cancelling and freeing.

use super::call::{Call, GENERAL, Object};
use super::guarded;
use super::operation::arrived;
use super::requests::{self, Direction, Life, Request};
use crate::abi::status::{Status, StatusSpace};
use crate::abi::{Handle, SUCCESS};
use crate::calls::mpi::MpiCall;
use crate::calls::spec::{Arg, Effect};
use crate::clock::Ticks;
use crate::fault::contain;
use crate::intercept::span::Span;
use crate::record::{Facts, Head};
use rankfold_archive::chunk::{Kind, NO_PEER};
use rankfold_reducer::calls::Activity;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// Calls with more requests than this use the heap.
const FEW: usize = 32;
/// How many requests are looked at to tell whom a call waits for.
const AWAITED: usize = 8;

#[inline(always)]
fn request_arg<const KNOWN: usize>(call: &Call<KNOWN>) -> Arg {
    if call.has(Arg::Request) { Arg::Request } else { Arg::Requests }
}

#[inline(always)]
fn status_arg<const KNOWN: usize>(call: &Call<KNOWN>) -> Arg {
    if call.has(Arg::Status) { Arg::Status } else { Arg::Statuses }
}

#[inline(always)]
fn request_count<const KNOWN: usize>(call: &Call<KNOWN>) -> usize {
    if call.has(Arg::Request) { 1 } else { call.int(Arg::Length).max(0) as usize }
}

#[inline(always)]
fn request_at<const KNOWN: usize>(call: &Call<KNOWN>, index: usize) -> Handle {
    call.handle_at(request_arg(call), index).to_c(call.mpi, Object::Request)
}

#[inline(always)]
pub fn complete<const KNOWN: usize>(call: Call<KNOWN>, span: Span) -> usize {
    let count = request_count(&call);
    if count > FEW {
        return complete_many(call.general(), span, count);
    }
    let (mut handles, mut statuses) = ([MaybeUninit::uninit(); FEW], [MaybeUninit::uninit(); FEW]);
    complete_in(call, span, &mut handles[..count], &mut statuses)
}

#[inline(never)]
fn complete_many(call: Call, span: Span, count: usize) -> usize {
    let statuses = if call.has(Arg::Statuses) && call.ignores(Arg::Statuses) { count } else { 1 };
    let (mut handles, mut statuses) = (Box::new_uninit_slice(count), Box::new_uninit_slice(statuses));
    let thread = span.thread;
    let returned = complete_in(call, span, &mut handles, &mut statuses);
    thread.shielded(|| drop((handles, statuses)));
    returned
}

#[inline(always)]
fn complete_in<const KNOWN: usize>(
    mut call: Call<KNOWN>,
    mut span: Span,
    handles: &mut [MaybeUninit<Handle>],
    statuses: &mut [MaybeUninit<StatusSpace>],
) -> usize {
    // Completion overwrites the handles.
    for (index, handle) in handles.iter_mut().enumerate() {
        handle.write(request_at(&call, index));
    }
    // SAFETY: all were just written.
    let handles = unsafe { &*(std::ptr::from_ref(handles) as *const [Handle]) };
    let is_test = call.has(Arg::Flag) || KNOWN == GENERAL && call.head.call().index() == MpiCall::Testsome as usize;
    if !(is_test && span.thread.slot().is_polling_at(call.head)) {
        let (activity, peer) = awaited(handles);
        call.head = call.head.with_activity(activity);
        span.await_peer(peer);
    }
    if call.ignores(status_arg(&call)) {
        call.supply(status_arg(&call), statuses);
    }
    let (returned, has_succeeded) = call.forward(&mut span);
    if !has_succeeded {
        let (call, span) = (call.general(), span);
        contain(|| record_failure(&call, &span, handles));
    } else if is_test && call.int_at(if call.has(Arg::Flag) { Arg::Flag } else { Arg::OutCount }, 0) == 0 {
        let head = call.head;
        span.record_failed_poll(head, move || head.with_activity(awaited(handles).0));
    } else {
        guarded!(KNOWN, record_success(&call, &span, handles, is_test));
    }
    span.leave_mpi();
    returned
}

/// What waiting counts as: the kind of call that made the first request. And whom it waits for, if
/// that is one rank; receives go before sends, which seldom hold a rank up.
#[inline(always)]
fn awaited(handles: &[Handle]) -> (Activity, i32) {
    let (mut activity, mut peers) = (None, (None, None));
    for handle in &handles[..handles.len().min(AWAITED)] {
        if let Some(request) = requests::peek(*handle).filter(|request| request.life != Life::Inactive) {
            activity.get_or_insert(request.head.activity());
            let peer = if request.direction == Direction::Other { NO_PEER } else { request.facts.peer };
            let agree =
                |so_far: Option<i32>| Some(if so_far.is_none_or(|so_far| so_far == peer) { peer } else { NO_PEER });
            peers = if request.direction == Direction::Send {
                (peers.0, agree(peers.1))
            } else {
                (agree(peers.0), peers.1)
            };
        }
    }
    let peer = peers.0.or(peers.1).filter(|_| handles.len() <= AWAITED);
    (activity.unwrap_or(Activity::PointToPoint), peer.unwrap_or(NO_PEER))
}

#[inline(always)]
fn record_success<const KNOWN: usize>(call: &Call<KNOWN>, span: &Span, handles: &[Handle], is_test: bool) {
    let (indices, completed) = if call.has(Arg::Index) {
        (Some(Arg::Index), 1)
    } else if call.has(Arg::Indices) {
        (Some(Arg::Indices), (call.int_at(Arg::OutCount, 0).max(0) as usize).min(handles.len()))
    } else {
        (None, handles.len())
    };
    let base = match indices {
        Some(indices) if call.form().is_fortran() => fortran_base(&call.general(), handles, indices, completed),
        _ => 0,
    };
    let mut head = call.head;
    if (is_test || indices.is_some())
        && completed > 0
        && let Some(first) =
            handles.get(nth_completed(call, indices, base, 0)).and_then(|handle| requests::peek(*handle))
    {
        head = head.with_activity(first.head.activity());
    }
    span.record(head, Facts::NONE);
    // Last first: the table then gives out the same numbers next time, and the trace repeats itself.
    for nth in (0..completed).rev() {
        if let Some(handle) = handles.get(nth_completed(call, indices, base, nth))
            && let Some(request) = retire(*handle, span)
        {
            record_done(span, request, call.status(status_arg(call), nth));
        }
    }
}

/// Its place among the requests. `MPI_UNDEFINED`, for no active request, gives one outside them.
#[inline(always)]
fn nth_completed<const KNOWN: usize>(call: &Call<KNOWN>, indices: Option<Arg>, base: c_int, nth: usize) -> usize {
    match indices {
        Some(indices) => call.int_at(indices, nth).wrapping_sub(base) as usize,
        None => nth,
    }
}

/// Fortran counts from 1, but the `mpi_f08` of some MPICH versions counts from 0. A request that
/// completes shows which, unless it is persistent: its handle is overwritten.
#[cold]
fn fortran_base(call: &Call, handles: &[Handle], indices: Arg, completed: usize) -> c_int {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
    static BASES: [AtomicI32; 16] = [const { AtomicI32::new(1) }; 16];
    let base = &BASES[call.form() as usize];
    let reported = || (0..completed).map(|nth| call.int_at(indices, nth));
    let fits = |base: c_int| {
        let is_overwritten = |index| handles.get(index).is_some_and(|handle| *handle != request_at(call, index));
        reported().all(|index| is_overwritten(index.wrapping_sub(base) as usize))
    };
    if reported().any(|index| index == 0) || completed > 0 && fits(0) && !fits(1) {
        base.store(0, Relaxed);
    }
    base.load(Relaxed)
}

/// Takes a request that has completed out of the table, or makes a persistent one inactive.
#[inline(always)]
fn retire(handle: Handle, span: &Span) -> Option<Request> {
    let request = requests::update(
        handle,
        span.started(),
        #[inline(always)]
        |request| {
            let is_persistent = request.life != Life::Once;
            if is_persistent {
                (request.life, request.may_be_cancelled) = (Life::Inactive, false);
            }
            is_persistent
        },
    );
    request.filter(|request| request.life != Life::Inactive)
}

/// The facts that say which request it is.
#[inline(always)]
fn without_bytes(request: &Request) -> Facts {
    Facts { bytes_out: 0, bytes_in: 0, ..request.facts }
}

#[inline(always)]
fn record_done(span: &Span, request: Request, status: Status) {
    let posted = request.facts;
    let (kind, facts) = match request.direction {
        _ if request.may_be_cancelled && status.was_cancelled() => (Kind::Abandoned, without_bytes(&request)),
        Direction::Send => (Kind::SendDone, without_bytes(&request)),
        Direction::Other => (Kind::OtherDone, without_bytes(&request)),
        Direction::ReceiveAsPosted => (Kind::ReceiveDone, posted),
        Direction::Receive if posted.tag == Facts::MOVES_NOTHING => (Kind::ReceiveDone, posted),
        Direction::Receive if request.head.activity().is_io() => {
            (Kind::ReceiveDone, Facts { bytes_in: status.bytes().min(posted.bytes_in), ..posted })
        }
        Direction::Receive => (Kind::ReceiveDone, arrived(status, request.group, posted)),
    };
    span.detail(kind, request.head, facts);
}

/// After an error, a request has completed if its handle was overwritten. Where all were waited
/// for, each status says whether that one went well.
fn record_failure(call: &Call, span: &Span, handles: &[Handle]) {
    span.record(call.head, Facts::FAILED);
    let has_status_for_each = call.has(Arg::Statuses) && !call.has(Arg::Indices);
    for (index, handle) in handles.iter().enumerate().filter(|(index, handle)| **handle != request_at(call, *index)) {
        let Some(request) = retire(*handle, span) else { continue };
        match has_status_for_each.then(|| call.status(Arg::Statuses, index)).filter(|status| status.error() == SUCCESS)
        {
            Some(status) => record_done(span, request, status),
            None => span.detail(Kind::Abandoned, request.head, without_bytes(&request)),
        }
    }
}

/// `MPI_Start`, `MPI_Startall`, `MPI_Cancel` and `MPI_Request_free`.
pub fn change(mut call: Call, mut span: Span) -> usize {
    let effect = call.spec().effect;
    let first = if request_count(&call) > 0 { request_at(&call, 0) } else { Handle(0) };
    let known = requests::peek(first);
    let arrival =
        known.filter(|_| effect == Effect::FreeRequest).and_then(|request| status_if_arrived(&call, first, &request));
    if effect == Effect::Cancel {
        // Before the call, since another thread may be waiting for the request.
        requests::update(first, Ticks::now(), |request| {
            request.may_be_cancelled = true;
            true
        });
    }
    call.head = known.map_or(call.head, |request| call.head.with_activity(request.head.activity()));
    span.await_peer(NO_PEER);
    let (returned, has_succeeded) = call.forward(&mut span);
    span.record(call.head, if has_succeeded { Facts::NONE } else { Facts::FAILED });
    if has_succeeded {
        contain(|| match effect {
            Effect::Start => {
                (0..request_count(&call)).for_each(|index| record_start(&span, call.head, request_at(&call, index)))
            }
            Effect::FreeRequest => record_free(&call, &span, first, arrival),
            _ => {}
        });
    }
    span.leave_mpi();
    returned
}

fn record_start(span: &Span, start: Head, handle: Handle) {
    let activate = |request: &mut Request| {
        (request.life, request.head) = (Life::Active, start.with_activity(request.head.activity()));
        true
    };
    let Some(request) = requests::update(handle, span.started(), activate) else { return };
    let (kind, facts) = match request.direction {
        Direction::Send => (Kind::SendStarted, request.facts),
        Direction::Receive | Direction::ReceiveAsPosted => (Kind::ReceiveStarted, without_bytes(&request)),
        Direction::Other => (Kind::OtherStarted, request.facts),
    };
    span.detail(kind, start.with_activity(request.head.activity()), facts);
}

/// A receive that is freed will never show its status, so it is asked for now.
fn status_if_arrived(call: &Call, handle: Handle, request: &Request) -> Option<StatusSpace> {
    if request.direction != Direction::Receive || request.life == Life::Inactive {
        return None;
    }
    let (mut flag, mut space) = (0 as c_int, StatusSpace::default());
    // SAFETY: the table says that the request exists; the flag and the status are writable.
    unsafe { call.mpi.pmpi.request_get_status.call([handle.0, &raw mut flag as usize, &raw mut space as usize]) }
        .ok()?;
    (flag != 0).then_some(space)
}

fn record_free(call: &Call, span: &Span, handle: Handle, arrival: Option<StatusSpace>) {
    let Some(request) =
        requests::update(handle, span.started(), |_| false).filter(|request| request.life != Life::Inactive)
    else {
        return;
    };
    match &arrival {
        Some(space) => {
            // SAFETY: the space holds a status.
            record_done(span, request, unsafe { Status::at(call.mpi, std::ptr::from_ref(space) as usize, 0) })
        }
        None => span.detail(Kind::Abandoned, request.head, without_bytes(&request)),
    }
}
