//! Starts sampling each thread that is busy, and walks the stacks that the kernel has copied.

use super::path::Doing;
use super::plan::{Plan, Source};
use super::table::Sample;
use super::thread_work::{Clocks, ThreadWork};
use crate::aggregation::Aggregation;
use crate::clock::Instant;
use crate::fault;
use crate::link::modules;
use crate::program_threads::{self, ProgramThread};
use crate::wait::lock;
use rankfold_archive::call_tree::Library;
use rankfold_archive::totals::SampleSource;
use rankfold_kernel::sampling::{Ring, RingSample, RingSize, Trigger};
use rankfold_kernel::threads::Task;
use rankfold_reducer::units::Nanos;
use rankfold_stacks::Registers;
use rankfold_stacks::memory::Memory;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const LONGEST_REST: Nanos = Nanos::from_millis(100);
/// At first threads are looked for more often, so that a short run has their samples.
const FIRST_REST: Nanos = Nanos::from_millis(10);
/// A thread is sampled once it has run for this long between two looks.
const BUSY: Nanos = Nanos(500_000);
/// A round asks about this many of the threads that are not being sampled.
const LOOKS_A_ROUND: usize = 64;

pub struct Watched {
    pub thread: Arc<ProgramThread>,
    /// Whose function it was started with.
    pub library: Option<Library>,
    pub clocks: Clocks,
    cpu_at_last_look: Nanos,
    ring: Option<Ring>,
    /// Rises with each stack that was deeper than its copy, and falls slowly with the others.
    too_deep: u32,
}

#[derive(Default)]
pub struct Watcher {
    pub work: ThreadWork,
    pub threads: BTreeMap<Task, Watched>,
    numbered: u32,
    looks: usize,
    rest: Nanos,
}

impl Watched {
    fn new(thread: Arc<ProgramThread>) -> Self {
        let module = Some(thread.routine).filter(|routine| *routine != 0).and_then(modules::containing);
        let library = module.and_then(|module| Library::of(&module.path.to_string_lossy()));
        let clocks = Clocks::since(thread.began);
        Self { thread, library, clocks, cpu_at_last_look: Nanos::ZERO, ring: None, too_deep: 0 }
    }

    pub fn is_main(&self) -> bool {
        self.thread.number.load(Relaxed) == 0
    }

    pub fn has_been_busy(&self) -> bool {
        self.thread.number.load(Relaxed) != u32::MAX
    }

    pub fn is_sampled(&self) -> bool {
        self.ring.is_some() || self.thread.is_armed()
    }

    fn start(&mut self, plan: &Plan, shared: &Aggregation) {
        let task = self.thread.task;
        match plan.source {
            Source::Copies => {
                self.open_ring(if self.is_main() { RingSize::USUAL } else { RingSize::SMALL }, plan, shared)
            }
            Source::Signals(SampleSource::Perf) => self.thread.arm(|| Trigger::perf(task, plan.period).ok()),
            Source::Signals(SampleSource::Timer) => self.thread.arm(|| Trigger::timer(task, plan.period).ok()),
        }
    }

    /// It keeps the ring that it has if it can get no other.
    fn open_ring(&mut self, size: RingSize, plan: &Plan, shared: &Aggregation) {
        let (budget, is_first) = (shared.pending.budget, self.ring.is_none());
        let more = size.memory() - self.ring.as_ref().map_or(0, |ring| ring.size.memory());
        if !budget.admit_ring(more) {
            if is_first {
                fault::note_quietly("some threads were not sampled, for lack of room; raise --memory".to_owned());
            }
            return;
        }
        match Ring::open(self.thread.task, plan.period, Registers::PERF_MASK, size) {
            Ok(ring) => self.ring = Some(ring),
            Err(error) => {
                budget.release_ring(more);
                if is_first && error.raw_os_error() != Some(libc::ESRCH) {
                    fault::note_quietly(format!(
                        "perf gave some threads no buffer, so they were not sampled ({error}); \
                         raise `ulimit -l`, or use --sample-source timer"
                    ));
                }
            }
        }
    }

    fn drain(&mut self, plan: &Plan, shared: &'static Aggregation) {
        let Some(ring) = &mut self.ring else { return };
        ring.drain(|sample| {
            shared.samples.with_finder(|finder| {
                let registers = Registers::of_perf(|position| sample.register(position));
                let mut stack =
                    CopiedStack { sample, start: registers.stack(), bytes: sample.stack_bytes(), is_short: false };
                let is_whole = finder.walk(registers, &mut stack, 0, plan, shared);
                let doing = finder.make_path(None, is_whole);
                let is_too_deep = !is_whole && stack.is_short;
                let weighs = if doing == Doing::InCall { 5 } else { 50 };
                // The kernel also stops at a page that was never used, and then a larger copy would not help.
                self.too_deep = match is_too_deep && sample.is_stack_full() {
                    true => self.too_deep.saturating_add(weighs),
                    false => self.too_deep.saturating_sub(1),
                };
                let (moment, time) = (Instant(sample.moment().0), plan.period);
                shared.add_sample(
                    plan,
                    Some(&self.thread),
                    Sample { moment, time, doing, path: &finder.path, is_too_deep },
                );
            });
        });
    }
}

impl Watcher {
    pub fn start(&mut self, main: Arc<ProgramThread>, plan: &Plan, shared: &Aggregation) {
        main.number.store(0, Relaxed);
        (self.numbered, self.rest) = (1, FIRST_REST);
        self.threads.insert(main.task, Watched::new(main));
        self.threads.values_mut().for_each(|main| main.start(plan, shared));
        self.follow_threads(plan, shared);
        self.work.start(self.threads.values_mut());
    }

    pub fn stop(&mut self) {
        self.threads.clear();
    }

    /// Returns how soon the next is due.
    pub fn round(&mut self, plan: &Plan, shared: &'static Aggregation) -> Nanos {
        self.drain(plan, shared);
        self.follow_threads(plan, shared);
        self.work.look_at_waits(&self.threads);
        let mut rest = self.rest;
        self.rest = (rest + rest).min(LONGEST_REST);
        for watched in self.threads.values_mut() {
            let larger = watched.ring.as_ref().and_then(|ring| ring.size.larger());
            if let Some(size) = larger.filter(|_| watched.too_deep > 50) {
                watched.too_deep = 0;
                watched.open_ring(size, plan, shared);
            }
            // The rest of a ring is for a round that comes late.
            watched
                .ring
                .iter()
                .for_each(|ring| rest = rest.min(Nanos(plan.period.0 * ring.size.samples() as i64 * 5 / 8)));
        }
        rest
    }

    pub fn drain(&mut self, plan: &Plan, shared: &'static Aggregation) {
        if !modules::are_closing() {
            self.threads.values_mut().for_each(|watched| watched.drain(plan, shared));
        }
    }

    pub fn measure_threads(&mut self, shared: &Aggregation) {
        let seen = std::mem::take(&mut lock(&shared.samples.table).seen);
        self.work.measure(self.threads.values_mut(), seen);
    }

    fn follow_threads(&mut self, plan: &Plan, shared: &Aggregation) {
        self.threads.retain(|_, watched| {
            let has_ended = watched.thread.has_ended();
            watched
                .ring
                .iter()
                .filter(|_| has_ended)
                .for_each(|ring| shared.pending.budget.release_ring(ring.size.memory()));
            !has_ended
        });
        for thread in program_threads::all() {
            self.threads.entry(thread.task).or_insert_with(|| Watched::new(thread));
        }
        let is_candidate = |watched: &&mut Watched| !watched.is_sampled() && watched.library != Some(Library::Mpi);
        let mut candidates: Vec<_> = self.threads.values_mut().filter(is_candidate).collect();
        let first = self.looks.checked_rem(candidates.len()).unwrap_or(0);
        self.looks = first + LOOKS_A_ROUND;
        candidates.rotate_left(first);
        for watched in candidates.into_iter().take(LOOKS_A_ROUND) {
            let cpu = watched.thread.task.cpu().unwrap_or_default();
            if cpu - std::mem::replace(&mut watched.cpu_at_last_look, cpu) >= BUSY {
                if !watched.has_been_busy() {
                    watched.thread.number.store(self.numbered, Relaxed);
                    self.numbered += 1;
                }
                watched.start(plan, shared);
            }
        }
    }
}

struct CopiedStack<'a> {
    sample: &'a RingSample<'a>,
    start: u64,
    bytes: u64,
    /// Whether the walk has asked for something beyond the copy.
    is_short: bool,
}

impl Memory for CopiedStack<'_> {
    #[inline]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let offset = address.checked_sub(self.start).filter(|offset| offset % 8 == 0 && bytes.len() == 8)?;
        self.is_short |= offset / 8 >= self.bytes / 8;
        (offset / 8 < self.bytes / 8)
            .then(|| bytes.copy_from_slice(&self.sample.stack_word(offset as usize / 8).to_ne_bytes()))
    }
}
