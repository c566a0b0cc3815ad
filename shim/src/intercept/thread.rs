//! A thread of the program: where it is, and when it next has work to do for rankfold.

use super::cache::Cache;
use super::cpu_sampler::CpuSampler;
use super::groups::Group;
use super::mpi::progress::Search;
use super::mpi::request_room::Room;
use crate::aggregation::in_step::Mark;
use crate::aggregation::threads::ThreadEntry;
use crate::clock::Ticks;
use crate::fault::{catch_panic, keeping_errno, without_side_effects};
use crate::guard::{self, Guard};
pub use crate::guard::{Binding, State};
use crate::lifecycle::{self, Phase};
use crate::link::walks;
use crate::program_threads;
use crate::record::slot::Slot;
use crate::record::{Facts, Head, Key, Record, local};
use crate::runtime::{Runtime, shutdown};
use crate::wait::lock;
use rankfold_reducer::units::Nanos;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

/// Polls this close together are one wait: the time between them is the loop's and our own.
const POLL_LOOP: Nanos = Nanos(200);
/// This much work between two polls deserves to be seen in the trace.
const POLL_BREAK: Nanos = Nanos(100_000);

/// The records that one call may push before the ring is checked: polls, the call, our own time.
const RING_RESERVE: u64 = 4;

#[derive(Default)]
pub(super) struct Caches {
    pub sizes_of_datatypes: Cache<u64, 32>,
    /// Of communicators and windows, with the generation in which each was looked up.
    pub groups: Cache<(u32, Option<&'static Group>), 16>,
    pub is_programs_code: Cache<(u32, bool), 32>,
    pub search_for_progress: Cell<Search>,
    /// Taken out while a call uses it.
    pub room_for_requests: Cell<Option<Box<Room>>>,
}

#[repr(C, align(64))]
pub struct Thread {
    /// First, so that [`Guard::current`] finds it.
    pub guard: Guard,
    /// The count of pushed records at which a call leaves the hot path: `full_at`, or 0 for a sampled call.
    drain_at: Cell<u64>,
    /// The first MPI call to end after this moves the job on.
    deadline: Cell<Ticks>,
    /// The next tick of the clock by which calls are sampled.
    next_sample: Cell<Ticks>,
    last_poll_end: Cell<Ticks>,
    poll_loop_ticks: Cell<u64>,
    poll_break_ticks: Cell<u64>,
    /// From a call of `vfork` until the thread is known to be the parent's again.
    pub(super) may_be_vfork_child: Cell<bool>,
    entry: ThreadEntry,
    pub(super) caches: Caches,
    /// The count of pushed records at which the ring must be drained.
    full_at: Cell<u64>,
    /// How many blocking collectives of all ranks it has made, and that count at the last drain.
    collectives: Cell<Mark>,
    drained: Cell<Mark>,
    /// Whether the next drain is one that the other ranks make too.
    is_in_step: Cell<bool>,
    /// Only the main thread has one.
    sampler: Cell<Option<CpuSampler>>,
    /// During a sampled call: the count of pushed records when it began.
    sampled_from: Cell<Option<u64>>,
}

// Static, because a thread's destructor is given only its own record.
/// The addresses of threads whose owners have ended. None is ever freed.
static VACANT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

impl Thread {
    /// `None` if this thread is ignored or has made no call yet.
    #[inline(always)]
    pub fn known() -> Option<&'static Self> {
        let word = local::get();
        // SAFETY: any other word is the address that `adopt` stored, of a thread that only this one uses.
        local::is_thread(word).then(|| unsafe { &*(word as *const Self) })
    }

    /// `None` if this thread is ignored.
    pub fn current() -> Option<&'static Self> {
        if local::get() == local::UNSEEN {
            guard::without_recording_then(|_| ((), without_side_effects(Self::adopt).unwrap_or(local::IGNORED)));
        }
        Self::known()
    }

    fn adopt() -> usize {
        let vacant = lock(&VACANT).pop();
        let address = vacant.unwrap_or_else(|| {
            let thread: &'static Self = Box::leak(Box::new(Self {
                guard: Guard::default(),
                drain_at: Cell::new(0),
                deadline: Cell::default(),
                next_sample: Cell::new(Ticks(1)),
                last_poll_end: Cell::default(),
                poll_loop_ticks: Cell::new(0),
                poll_break_ticks: Cell::new(0),
                may_be_vfork_child: Cell::new(false),
                entry: ThreadEntry::new(Runtime::get().aggregation),
                caches: Caches::default(),
                full_at: Cell::new(0),
                collectives: Cell::default(),
                drained: Cell::default(),
                is_in_step: Cell::new(false),
                sampler: Cell::new(None),
                sampled_from: Cell::new(None),
            }));
            thread.entry.register();
            std::ptr::from_ref(thread) as usize
        });
        // SAFETY: the thread was just made, or its owner has ended.
        let thread = unsafe { &*(address as *const Self) };
        thread.entry.open();
        thread.sampler.set(None);
        thread.guard.change_to(State::IDLE);
        if let Some(key) = EXIT_KEY.get() {
            // SAFETY: the key is valid, and the value is only handed to `on_exit`.
            unsafe { libc::pthread_setspecific(*key, address as *const c_void) };
        }
        address
    }

    #[inline(always)]
    pub fn slot(&self) -> &Slot {
        &self.entry.slot
    }

    #[inline(always)]
    pub fn state(&self) -> State {
        self.guard.state()
    }

    /// Counts a poll that found nothing, in the open run if there is one.
    #[inline(always)]
    pub(super) fn add_failed_poll(&self, head: impl FnOnce() -> Head, same_site: bool, start: Ticks, end: Ticks) {
        let slot = self.slot();
        let before = self.last_poll_end.replace(end);
        let gap = start.0.wrapping_sub(before.0);
        let start = if gap < self.poll_loop_ticks.get() && slot.is_polling() { before } else { start };
        let ticks = end.0.saturating_sub(start.0);
        if same_site && gap < self.poll_break_ticks.get() {
            slot.add_poll(ticks);
        } else {
            slot.close_polls();
            slot.open_polls(head(), start, ticks);
        }
    }

    #[inline(always)]
    pub(super) fn is_ring_full_at(&self, pushed: u64) -> bool {
        pushed >= self.drain_at.get()
    }

    /// After a blocking collective of all ranks. It makes the ring count as full if this is the moment to drain it.
    #[inline(always)]
    pub(super) fn count_collective(&self) {
        let (ring, now) = (&self.slot().ring, Mark(self.collectives.get().0.wrapping_add(1)));
        self.collectives.set(now);
        let capacity = ring.capacity() - RING_RESERVE;
        if self.drained.get().is_due(
            now,
            capacity.saturating_sub(self.full_at.get().saturating_sub(ring.pushed())),
            capacity,
        ) {
            self.is_in_step.set(true);
            self.set_full_at(0);
        }
    }

    #[inline(always)]
    pub(super) fn is_due(&self, now: Ticks) -> bool {
        now >= self.deadline.get()
    }

    #[inline(always)]
    pub(super) fn is_sample_due(&self, now: Ticks) -> bool {
        now >= self.next_sample.get()
    }

    /// Walks the stack if the sampling clock has ticked during the call. So a long call is always
    /// walked, and a short one as often as its length deserves.
    fn sample_call(&self, start: Ticks, end: Ticks) {
        /// Until sampling may have begun.
        const TICKS_TO_WAIT: u64 = 1 << 20;
        let aggregation = Runtime::get().aggregation;
        let Some(period) = aggregation.samples.period_of_calls().filter(|_| Phase::current() == Phase::Recording)
        else {
            let may_begin = Phase::current() < Phase::Recording;
            return self.next_sample.set(Ticks(if may_begin { end.0 + TICKS_TO_WAIT } else { u64::MAX }));
        };
        let due = self.next_sample.get().0;
        let [before, by_end] = [start, end].map(|moment| (moment.0 + 1).saturating_sub(due).div_ceil(period));
        self.next_sample.set(Ticks(due + by_end * period));
        if by_end > before {
            without_side_effects(|| {
                aggregation.sample_call(self.slot().latest_head().call(), (by_end - before) as i64)
            });
        }
    }

    /// Has the aggregator consume this thread's records now. The state must be [`State::OWN`].
    pub(super) fn drain(&self) {
        self.do_deferred_work(Work { own_since: None, is_after_mpi_call: false, moves_exchange: false });
    }

    pub(super) fn sample_processor_time(&self) {
        self.sampler.set(Some(CpuSampler::new(&Runtime::get().aggregation.usage)));
        // The call that has started MPI is in no window.
        self.next_sample.set(Ticks(
            Ticks::now().0.saturating_add(Runtime::get().aggregation.samples.period_of_calls().unwrap_or(0)),
        ));
    }

    /// For a call that has found the thread in [`State::SAMPLING`]. The state must be [`State::OWN`].
    #[cold]
    pub(super) fn begin_sampled_call(&self) {
        self.with_sampler(CpuSampler::begin_call);
        self.sampled_from.set(Some(self.slot().ring.pushed()));
        self.drain_at.set(0);
    }

    fn with_sampler<T>(&self, work: impl FnOnce(&mut CpuSampler) -> T) -> Option<T> {
        let mut sampler = self.sampler.get().filter(|_| Phase::current() == Phase::Recording)?;
        let result = keeping_errno(|| catch_panic(|| work(&mut sampler)));
        self.sampler.set(Some(sampler));
        result
    }

    /// For an outermost call that ends off the hot path. Returns the state that the thread is to have.
    #[cold]
    pub(super) fn end_outermost_call(&self, start: Ticks, work: Work) -> State {
        let from = self.sampled_from.take();
        let is_recorded = from != Some(self.slot().ring.pushed()) || self.slot().is_polling();
        self.drain_at.set(self.full_at.get());
        work.own_since.filter(|end| self.is_sample_due(*end)).inspect(|end| self.sample_call(start, *end));
        self.do_deferred_work_if_due(work);
        let goes_on = self.with_sampler(|sampler| sampler.end_call(is_recorded));
        if goes_on == Some(true) { State::SAMPLING } else { State::IDLE }
    }

    #[cold]
    pub(super) fn do_deferred_work_if_due(&self, work: Work) {
        if work.moves_exchange || self.slot().ring.pushed() >= self.full_at.get() {
            self.do_deferred_work(work);
        }
    }

    fn set_full_at(&self, pushed: u64) {
        self.full_at.set(pushed);
        self.drain_at.set(if self.sampled_from.get().is_some() { 0 } else { pushed });
    }

    /// Does the work that is off the hot path. The state must be [`State::OWN`].
    fn do_deferred_work(&self, work: Work) {
        let served = without_side_effects(|| {
            let (slot, runtime) = (self.slot(), Runtime::get());
            slot.close_polls();
            let mut aggregator = self.entry.aggregator();
            let listed_before = aggregator.busy_times();
            aggregator.drain(slot);
            self.drained.set(self.collectives.get());
            aggregator.keep_step(self.collectives.get(), self.is_in_step.take());
            let (scale, newly_listed) = (aggregator.scale, aggregator.busy_times() - listed_before);
            drop(aggregator);
            self.set_full_at(slot.ring.full_at() - RING_RESERVE);

            runtime.aggregation.sweep_if_due(newly_listed);
            if work.is_after_mpi_call {
                super::linker::catch_up_if_behind();
                runtime.writer.help_compress_if_behind();
            }
            if work.moves_exchange {
                let now = Ticks::now();
                self.deadline.set(Ticks(now.0.saturating_add(scale.ticks_in(runtime.job.advance()))));
                self.poll_loop_ticks.set(scale.ticks_in(POLL_LOOP));
                self.poll_break_ticks.set(scale.ticks_in(POLL_BREAK));
            }
            if let Some(start) = work.own_since {
                slot.ring.push(Record { start, end: Ticks::now(), key: Key::new(Head::OWN, Facts::NONE) });
            }
        });
        if served.is_none() {
            // The phase is now `Failed`, so this is the last call that is recorded.
            self.set_full_at(u64::MAX);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Work {
    /// When the program's call ended. `None` inside another call, whose time it is.
    pub own_since: Option<Ticks>,
    /// Then the thread may call MPI and `malloc`. After I/O it may be in a signal handler.
    pub is_after_mpi_call: bool,
    pub moves_exchange: bool,
}

pub(super) fn watch_exits_and_forks() {
    let mut key = 0;
    // SAFETY: the callbacks are functions of this library, which is never unloaded.
    unsafe {
        if libc::pthread_key_create(&mut key, Some(on_exit)) == 0 {
            let _ = EXIT_KEY.set(key);
        }
        libc::pthread_atfork(Some(walks::before_fork), Some(walks::after_fork_in_parent), Some(in_forked_child));
    }
}

extern "C" fn on_exit(address: *mut c_void) {
    let Some(thread) = Thread::known().filter(|_| lifecycle::records_io()) else { return local::ignore_thread() };
    guard::without_recording_then(|_| {
        without_side_effects(|| {
            thread.slot().close_polls();
            thread.slot().end_call();
            thread.entry.close();
            lock(&VACANT).push(address as usize);
        });
        // Another destructor may still make calls.
        ((), local::UNSEEN)
    });
}

extern "C" fn in_forked_child() {
    walks::after_fork_in_child();
    shutdown::on_fork(|| {
        let own = Thread::known();
        Runtime::get().aggregation.threads.alive() == usize::from(own.is_some())
            && own.is_none_or(|own| matches!(own.state(), State::IDLE | State::SAMPLING))
            && !super::linker::is_busy()
            && !program_threads::is_busy()
    });
}
