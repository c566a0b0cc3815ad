//! The hot path: guard, clock, real call, clock, record. No lock, allocation or system call.

use super::jumps;
use super::thread::{Binding, State, Thread, Work};
use crate::clock::Ticks;
use crate::record::{Facts, Head, Key, Record};
use rankfold_archive::chunk::Kind;

/// One intercepted call. From `enter` to `leave`, but for the real call, the thread is in
/// rankfold's own code: it may allocate and lock, and any call that it makes passes through.
#[must_use]
#[derive(Clone, Copy)]
pub struct Span {
    pub thread: &'static Thread,
    stack: usize,
    /// The thread's state before: idle, or inside an MPI call.
    outer: State,
    start: Ticks,
    end: Ticks,
}

impl Span {
    /// The usual case: a known thread that is in no call. `stack` is the stack pointer at the entry.
    #[inline(always)]
    pub fn enter_outermost(stack: usize) -> Option<Self> {
        let thread = Thread::known().filter(|thread| thread.state() == State::IDLE)?;
        Some(Self::new(thread, stack, State::IDLE))
    }

    /// `None` if the call is to pass through: the thread is ignored, in our own code, or in an I/O call.
    pub fn enter(stack: usize) -> Option<Self> {
        let thread = Thread::current()?;
        if thread.state().is_interrupted() {
            jumps::end_call_if_left(thread, stack);
        }
        match thread.state() {
            State::OWN => None,
            State::SAMPLING => Some(Self::new(thread, stack, State::IDLE)).inspect(|_| thread.begin_sampled_call()),
            state if !state.is_interrupted() && state.around(stack).is_none() => {
                Some(Self::new(thread, stack, State::IDLE))
            }
            // A handler's own I/O counts, even if it has interrupted I/O.
            state if !state.is_interrupted() && state.binding() == Binding::Io => None,
            state => Some(Self::new(thread, stack, state)),
        }
    }

    #[inline(always)]
    fn new(thread: &'static Thread, stack: usize, outer: State) -> Self {
        thread.guard.enter_own_code();
        Self { thread, stack, outer, start: Ticks(0), end: Ticks(0) }
    }

    /// For code that is not inlined, before the real call. A reference, or a plain copy, would force the
    /// span out of registers.
    #[inline(always)]
    pub fn apart_before(&self) -> Self {
        Self { start: Ticks(0), end: Ticks(0), ..*self }
    }

    /// The same after the real call.
    #[inline(always)]
    pub fn apart_after(&self) -> Self {
        Self { stack: 0, ..*self }
    }

    /// Whether this call is made inside an MPI call, or by a signal handler that has interrupted any call.
    #[inline(always)]
    pub fn is_nested(&self) -> bool {
        self.outer != State::IDLE
    }

    /// Names the world rank that the call waits for, or none if negative.
    #[inline(always)]
    pub fn await_peer(&self, peer: i32) {
        if !self.is_nested() {
            self.thread.slot().await_peer(peer);
        }
    }

    /// Makes the real call. If it unwinds, the call is recorded and the span left.
    #[inline(always)]
    pub fn time<T>(&mut self, head: Head, binding: Binding, real: impl FnOnce() -> T) -> T {
        self.time_by(false, head, binding, real)
    }

    /// As [`Span::time`]. `has_counter` says that the processor's counter is known to be the clock.
    #[inline(always)]
    pub fn time_by<T>(&mut self, has_counter: bool, head: Head, binding: Binding, real: impl FnOnce() -> T) -> T {
        self.start = Ticks::read(has_counter);
        if !self.is_nested() {
            self.thread.slot().begin_call(head, self.start);
        }
        let on_unwind = OnUnwind { thread: self.thread, outer: self.outer, head, start: self.start };
        self.thread.guard.change_to(State::in_call(self.stack, binding));
        let result = real();
        self.end = Ticks::read(has_counter);
        self.thread.guard.enter_own_code();
        std::mem::forget(on_unwind);
        result
    }

    /// Makes the call end now, so that it takes in what was done since [`Span::time`].
    pub fn extend(&mut self) {
        self.end = Ticks::now();
    }

    /// Makes it a call that began at `start` and ends now, without a real call.
    pub fn stretch_from(&mut self, start: Ticks) {
        (self.start, self.end) = (start, Ticks::now());
    }

    /// Makes it an event without a length, and so one that is never sampled.
    pub fn set_moment(&mut self, moment: Ticks) {
        (self.start, self.end) = (moment, moment);
    }

    #[inline(always)]
    pub fn started(&self) -> Ticks {
        self.start
    }

    #[inline(always)]
    pub fn ended(&self) -> Ticks {
        self.end
    }

    /// Records the call, at most once. A span that is left without this leaves no trace.
    #[inline(always)]
    pub fn record(&self, head: Head, facts: Facts) {
        let head = if self.is_nested() { head.with_kind(Kind::Nested) } else { head };
        let slot = self.thread.slot();
        slot.close_polls();
        slot.ring.push(Record { start: self.start, end: self.end, key: Key::new(head, facts) });
    }

    /// In place of [`Span::record`], for a poll that found nothing. `opening` is asked only if the
    /// poll starts a run, and may give the head its activity.
    #[inline(always)]
    pub fn record_failed_poll(&self, head: Head, opening: impl FnOnce() -> Head) {
        if self.is_nested() {
            self.record(head, Facts::NONE);
        } else {
            self.thread.add_failed_poll(opening, self.thread.slot().is_polling_at(head), self.start, self.end);
        }
    }

    /// Adds any number of details after [`Span::record`]. Their bytes count at the key's head.
    #[inline(always)]
    pub fn detail(&self, kind: Kind, key: Key) {
        let key = key.with_head(key.head().with_kind(kind));
        let pushed = self.thread.slot().ring.push(Record { start: Ticks(0), end: Ticks(0), key });
        if self.thread.is_ring_full_at(pushed) {
            self.thread.do_deferred_work_if_due(self.work(false, false));
        }
    }

    #[inline(always)]
    fn work(&self, is_after_mpi_call: bool, moves_exchange: bool) -> Work {
        let own_since = (!self.is_nested() && self.end != Ticks(0)).then_some(self.end);
        Work { own_since, is_after_mpi_call, moves_exchange }
    }

    #[inline(always)]
    pub fn leave(self) {
        self.leave_after(false, false);
    }

    /// After an MPI call the thread may call MPI, so it can move the exchange on.
    #[inline(always)]
    pub fn leave_mpi(self, moves_exchange: bool) {
        let is_outermost = !self.is_nested();
        self.leave_after(is_outermost, moves_exchange);
    }

    #[inline(always)]
    fn leave_after(self, is_mpi: bool, moves_exchange: bool) {
        if !self.is_nested() {
            self.thread.slot().end_call();
        }
        let is_sample_due = !self.is_nested() && self.thread.is_sample_due(self.end);
        if moves_exchange || is_sample_due || self.thread.is_ring_full_at(self.thread.slot().ring.pushed()) {
            if !self.is_nested() {
                return self
                    .thread
                    .guard
                    .change_to(self.thread.end_outermost_call(self.start, self.work(is_mpi, moves_exchange)));
            }
            self.thread.do_deferred_work_if_due(self.work(is_mpi, moves_exchange));
        }
        self.thread.guard.change_to(self.outer);
    }
}

/// A C++ exception or a thread's cancellation passes through the real call.
struct OnUnwind {
    thread: &'static Thread,
    outer: State,
    head: Head,
    start: Ticks,
}

impl Drop for OnUnwind {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        fn leave(thread: &'static Thread, outer: State, head: Head, start: Ticks) {
            let mut span = Span::new(thread, 0, outer);
            span.stretch_from(start);
            span.record(head, Facts::FAILED);
            span.leave();
        }
        leave(self.thread, self.outer, self.head, self.start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::ALLOCATIONS;
    use rankfold_reducer::calls::{Activity, CallId};

    #[test]
    fn a_call_allocates_nothing_unless_it_drains_the_ring() {
        crate::clock::start();
        let head = |step: usize| Head::new(0x1000 + step / 8 % 3, CallId(9), Activity::PointToPoint);
        let (mut undrained, mut drains_that_allocated) = (0, 0);
        for step in 0..20_000 {
            let ring = &Thread::current().expect("a thread is adopted at its first call").slot().ring;
            let (allocations, consumed) = (ALLOCATIONS.get(), ring.waiting().start);
            let mut span = Span::enter(!7).expect("the thread is in no call");
            span.time(head(step), Binding::C, || ());
            if step % 8 < 3 {
                span.record_failed_poll(head(step), || head(step));
            } else {
                span.record(head(step), Facts { bytes_out: step as u64, ..Facts::NONE });
                span.detail(Kind::SendDone, Key::new(head(step), Facts::NONE));
            }
            span.leave();
            if ring.waiting().start == consumed {
                assert_eq!(ALLOCATIONS.get(), allocations, "call {step} allocated");
                undrained += 1;
            } else {
                drains_that_allocated += usize::from(ALLOCATIONS.get() > allocations);
            }
        }
        assert!(undrained > 19_000, "only {undrained} calls left the ring alone");
        assert!(drains_that_allocated > 0, "the allocator counts nothing");
    }
}
