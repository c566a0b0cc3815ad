//! Every Wait and Test: whom it waits for, and which of its requests it completes.

use super::awaited::Awaited;
use super::call::{Call, FEW_REQUESTS};
use super::requests::Requests;
use super::{guarded, outcome, progress};
use crate::abi::descriptor::Family;
use crate::abi::status::StatusSpace;
use crate::abi::{Handle, SUCCESS};
use crate::calls::spec::Arg;
use crate::fault::catch_panic;
use crate::intercept::span::Span;
use crate::record::Facts;
use rankfold_archive::chunk::NO_PEER;
use std::ffi::c_int;
use std::mem::MaybeUninit;

#[inline(always)]
fn status_arg<const KNOWN: usize>(call: &Call<KNOWN>) -> Arg {
    if call.has(Arg::Status) { Arg::Status } else { Arg::Statuses }
}

#[inline(always)]
pub fn perform<const KNOWN: usize>(call: Call<KNOWN>, span: Span) -> usize {
    let count = call.request_count();
    if count > FEW_REQUESTS {
        return perform_on_many(call, span.apart_before(), count);
    }
    let (mut handles, mut statuses) = ([MaybeUninit::uninit(); FEW_REQUESTS], [MaybeUninit::uninit(); FEW_REQUESTS]);
    // The first poll of a run has told whom it waits for.
    let (is_repeated, requests, mut awaited) = (is_repeated(&call, &span), Requests::of(span.thread), Awaited::NOTHING);
    let handles = call.save_requests(
        &mut handles[..count],
        #[inline(always)]
        |place, handle| {
            if !is_repeated && place < Awaited::MOST {
                awaited.add(requests, handle);
            }
        },
    );
    perform_in(call, span, handles, (!is_repeated).then_some(awaited), &mut statuses)
}

#[inline(always)]
fn is_repeated<const KNOWN: usize>(call: &Call<KNOWN>, span: &Span) -> bool {
    call.is_poll() && span.thread.slot().is_polling_at(call.head)
}

#[inline(never)]
fn perform_on_many<const KNOWN: usize>(call: Call<KNOWN>, span: Span, count: usize) -> usize {
    let thread = span.thread;
    let mut room = thread.caches.room_for_requests.take().unwrap_or_default();
    let statuses = if call.has(Arg::Statuses) && call.ignores(Arg::Statuses) { count } else { 1 };
    let (handles, statuses) = room.fill(&call.general(), thread, count, statuses);
    let awaited = (!is_repeated(&call, &span)).then(|| Awaited::among(Requests::of(thread), handles));
    let returned = perform_in(call, span, handles, awaited, statuses);
    thread.guard.deferring_signals(|| thread.caches.room_for_requests.set(room.if_worth_keeping()));
    returned
}

/// `awaited` is `None` for a poll that repeats the last.
#[inline(always)]
fn perform_in<const KNOWN: usize>(
    mut call: Call<KNOWN>,
    mut span: Span,
    handles: &[Handle],
    awaited: Option<Awaited>,
    statuses: &mut [MaybeUninit<StatusSpace>],
) -> usize {
    let requests = Requests::of(span.thread);
    if let Some(awaited) = awaited {
        call.head = awaited.counted_as(call.head);
        span.await_peer(if handles.len() <= Awaited::MOST { awaited.peer() } else { NO_PEER });
    }
    if call.ignores(status_arg(&call)) {
        call.supply(status_arg(&call), statuses);
    }
    let (returned, code) = call.forward(&mut span);
    if code != SUCCESS {
        let (call, span) = (call.general(), span.apart_after());
        catch_panic(|| record_failure(&call, &span, handles, code));
    } else if call.is_failed_poll() {
        let head = call.head;
        span.record_failed_poll(head, move || Awaited::among(requests, handles).counted_as(head));
    } else {
        guarded!(KNOWN, record_success(&call, &span, handles));
    }
    progress::leave(&call, span);
    returned
}

/// The places among its requests of those that a call reports.
#[derive(Clone, Copy)]
struct Reported {
    indices: Option<Arg>,
    count: usize,
    base: c_int,
}

impl Reported {
    #[inline(always)]
    fn by<const KNOWN: usize>(call: &Call<KNOWN>, handles: &[Handle]) -> Self {
        let (indices, count) = if call.has(Arg::Index) {
            (Some(Arg::Index), 1)
        } else if call.has(Arg::Indices) {
            (Some(Arg::Indices), (call.int_at(Arg::OutCount, 0).max(0) as usize).min(handles.len()))
        } else {
            (None, handles.len())
        };
        let base = match indices {
            Some(_) if call.form().is_fortran() && call.mpi.abi.family == Family::OpenMpi => 1,
            Some(indices) if call.form().is_fortran() => fortran_base(&call.general(), handles, indices, count),
            _ => 0,
        };
        Self { indices, count, base }
    }

    /// `MPI_UNDEFINED`, for no active request, gives a place outside them.
    #[inline(always)]
    fn place<const KNOWN: usize>(self, call: &Call<KNOWN>, nth: usize) -> usize {
        match self.indices {
            Some(indices) => call.int_at(indices, nth).wrapping_sub(self.base) as usize,
            None => nth,
        }
    }
}

/// Fortran counts from 1, but the `mpi_f08` of some MPICH versions counts from 0, and a program may use
/// both. A request that completes shows which, unless it is persistent: its handle is overwritten.
#[inline(never)]
fn fortran_base(call: &Call, handles: &[Handle], indices: Arg, count: usize) -> c_int {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
    // Static, because it is a property of the process's Fortran bindings.
    static LATEST: AtomicI32 = AtomicI32::new(1);
    let reported = || (0..count).map(|nth| call.int_at(indices, nth));
    let is_within = |base: c_int| reported().all(|index| (index.wrapping_sub(base) as usize) < handles.len());
    let is_overwritten = |place: usize| handles[place] != call.request_at(place);
    let fits = |base: c_int| is_within(base) && reported().all(|index| is_overwritten((index - base) as usize));
    let base = match ([0, 1].map(is_within), [0, 1].map(fits)) {
        ([true, false], _) | (_, [true, false]) => 0,
        ([false, true], _) | (_, [false, true]) => 1,
        _ => return LATEST.load(Relaxed),
    };
    LATEST.store(base, Relaxed);
    base
}

#[inline(always)]
fn record_success<const KNOWN: usize>(call: &Call<KNOWN>, span: &Span, handles: &[Handle]) {
    let reported = Reported::by(call, handles);
    let mut head = call.head;
    if (call.is_poll() || reported.indices.is_some())
        && reported.count > 0
        && let Some(handle) = handles.get(reported.place(call, 0))
    {
        Requests::of(span.thread).visit(*handle, |first| head = head.with_activity_of(first.head()));
    }
    span.record(head, Facts::NONE);
    // Last first: the table then gives out the same numbers next time, and the trace repeats itself.
    for nth in (0..reported.count).rev() {
        if let Some(handle) = handles.get(reported.place(call, nth)) {
            outcome::complete(span, *handle, call.status(status_arg(call), nth));
        }
    }
}

/// With `MPI_ERR_IN_STATUS`, each status says how its request fared. After any other error, a request
/// has ended if its handle was overwritten.
fn record_failure(call: &Call, span: &Span, handles: &[Handle], code: c_int) {
    span.record(call.head, Facts::FAILED);
    let mpi = call.mpi;
    let is_overwritten = |place: usize| handles.get(place).is_some_and(|handle| *handle != call.request_at(place));
    if call.has(Arg::Statuses) && mpi.error_class(code) == mpi.abi.err_in_status {
        let reported = Reported::by(call, handles);
        for (nth, place) in (0..reported.count).map(|nth| (nth, reported.place(call, nth))) {
            // Open MPI's Fortran bindings copy nothing back after an error.
            let Some(handle) = handles.get(place).filter(|_| !call.form().is_fortran() || is_overwritten(place)) else {
                continue;
            };
            let status = call.status(Arg::Statuses, nth);
            match status.error() {
                SUCCESS => outcome::complete(span, *handle, status),
                error if error == mpi.abi.err_pending => {}
                _ => outcome::fail(span, *handle),
            }
        }
    } else {
        (0..handles.len()).filter(|place| is_overwritten(*place)).for_each(|place| outcome::fail(span, handles[place]));
    }
}
