//! Stack samples: walks them, sums them by call path, and gives each window its share.
//!
//! A thread's processor time is sampled by the kernel, and stands for its computation. Its calls are sampled
//! by the wall clock, when they return. Locks are taken in this order: the watcher, the table, any other.

mod code;
mod path;
mod plan;
mod stuck;
mod table;
mod thread_work;
mod watcher;

pub use plan::prepare_source;

use super::Aggregation;
use crate::clock::Instant;
use crate::link::modules::Closing;
use crate::program_threads::{self, ProgramThread};
use crate::wait::{lock, lock_within};
use path::{Doing, PathFinder};
use plan::{Plan, Source};
use rankfold_archive::call_tree::Link;
use rankfold_archive::totals::SampleTotals;
use rankfold_reducer::calls::CallId;
use rankfold_reducer::spots::Spot;
use rankfold_reducer::units::{Nanos, WindowNumber};
use rankfold_reducer::window::RankWindow;
use rankfold_settings::Settings;
use rankfold_stacks::Registers;
use rankfold_stacks::memory::Probed;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};
use table::{Sample, Table};
use watcher::Watcher;

/// A thread that holds the watcher for longer is not being run.
const TIMEOUT_MILLIS: u32 = 250;
/// Each takes about 30 KiB. More threads than this seldom walk at the same moment.
const MOST_FINDERS: usize = 32;

#[derive(Default)]
pub struct SampleLog {
    plan: OnceLock<Plan>,
    watcher: Mutex<Watcher>,
    table: Mutex<Table>,
    /// Those that are free, and how many there are in all.
    finders: Mutex<(Vec<PathFinder>, usize)>,
    /// The processor time that sampling has taken outside the kernel, in nanoseconds.
    pub cost: AtomicI64,
}

impl SampleLog {
    /// In ticks. `None` unless this rank is sampled.
    pub fn period_of_calls(&self) -> Option<u64> {
        self.plan.get().map(|plan| plan.period_ticks)
    }

    /// The nodes of the call paths after the `first`.
    pub fn links_since(&self, first: usize) -> Vec<Link> {
        lock_within(&self.table, TIMEOUT_MILLIS).map_or_else(Vec::new, |table| table.paths.links()[first..].to_vec())
    }

    /// Where the main thread has computed lately, in order of time.
    pub(super) fn recent_spots(&self) -> Vec<(Instant, Spot)> {
        lock_within(&self.table, TIMEOUT_MILLIS).map_or_else(Vec::new, |table| table.recent.iter().copied().collect())
    }

    fn with_finder<T>(&self, work: impl FnOnce(&mut PathFinder) -> T) -> Option<T> {
        let free = match &mut *lock(&self.finders) {
            (free, count) if free.is_empty() && *count < MOST_FINDERS => {
                *count += 1;
                None
            }
            (free, _) => Some(free.pop()?),
        };
        let mut finder = free.unwrap_or_default();
        let result = work(&mut finder);
        lock(&self.finders).0.push(finder);
        Some(result)
    }
}

impl Aggregation {
    /// For the main thread, just before the first window. `take_signal` installs the handler, if it can.
    pub fn start_sampling(&'static self, settings: &Settings, ranks: u32, take_signal: impl FnOnce() -> bool) {
        let Some(plan) = Plan::choose(settings, ranks, self.interpreter().is_some(), take_signal) else { return };
        let Some(main) = ProgramThread::register(0, false) else { return };
        self.pending.budget.add_samples(plan.most_nodes * table::BYTES_A_NODE);
        if matches!(plan.source, Source::Signals(_)) {
            main.check_signal_stack();
            program_threads::allow_signals();
        }
        lock(&self.samples.watcher).start(main, self.samples.plan.get_or_init(|| plan), self);
    }

    fn watcher(&self) -> Option<(MutexGuard<'_, Watcher>, &Plan)> {
        let plan = self.samples.plan.get()?;
        Some((lock_within(&self.samples.watcher, TIMEOUT_MILLIS)?, plan))
    }

    /// For the thread that takes the kernel's readings. Returns how soon it is to come again.
    pub fn look_after_samples(&'static self, ends_reading: bool) -> Nanos {
        self.watcher().map_or(Nanos::from_millis(3_600_000), |(mut watcher, plan)| {
            let rest = watcher.round(plan, self);
            if ends_reading {
                watcher.measure_threads(self);
            }
            rest
        })
    }

    /// Takes in what the kernel has copied so far.
    pub(super) fn collect_samples(&'static self, ends_reading: bool) {
        if let Some((mut watcher, plan)) = self.watcher() {
            watcher.drain(plan, self);
            if ends_reading {
                watcher.measure_threads(self);
            }
        }
    }

    pub fn stop_sampling(&self) {
        program_threads::stop_signals();
        self.watcher().into_iter().for_each(|(mut watcher, _)| watcher.stop());
    }

    /// Copied stacks are walked before their modules may go, and none is walked meanwhile.
    pub fn begin_closing(&'static self) -> Closing {
        let mut watcher =
            self.samples.plan.get().and_then(|plan| Some((lock_within(&self.samples.watcher, 30_000)?, plan)));
        watcher.iter_mut().for_each(|(watcher, plan)| watcher.drain(plan, self));
        Closing::begin()
    }

    /// For a thread that a trigger's signal has interrupted outside own code, after so many periods.
    pub fn sample_interrupted(&'static self, thread: &ProgramThread, registers: Registers, periods: i64) {
        self.sample_this_thread(Some(thread), registers, None, periods);
    }

    /// For a thread whose call is about to return, and has lasted through so many ticks of the sampling clock.
    #[inline(never)]
    pub fn sample_call(&'static self, call: CallId, periods: i64) {
        self.sample_this_thread(ProgramThread::current(), Registers::here(), Some(call), periods);
    }

    #[inline(never)]
    fn sample_this_thread(
        &'static self,
        thread: Option<&ProgramThread>,
        registers: Registers,
        call: Option<CallId>,
        periods: i64,
    ) {
        let (Some(plan), moment) = (self.samples.plan.get(), Instant::now()) else { return };
        let python_state = self.interpreter().map_or(0, |interpreter| interpreter.thread_state());
        thread.inspect(|thread| thread.python_state.store(python_state, Relaxed));
        self.samples.with_finder(|finder| {
            // SAFETY: it reads this thread's own frames.
            let is_whole = finder.walk(registers, &mut unsafe { Probed::new() }, python_state, plan, self);
            let doing = finder.make_path(call, is_whole);
            let time = Nanos(plan.period.0.saturating_mul(periods));
            self.add_sample(plan, thread, Sample { moment, time, doing, path: &finder.path, is_too_deep: false });
        });
        // Longer means that the thread lost its processor.
        self.samples.cost.fetch_add(Instant::now().since(moment).0.min(500_000), Relaxed);
    }

    fn add_sample(&self, plan: &Plan, thread: Option<&ProgramThread>, sample: Sample<'_>) {
        if let Some(mut latest) = thread.and_then(|thread| thread.latest.try_lock().ok()) {
            let (moment, path) = &mut latest[usize::from(matches!(sample.doing, Doing::InCall | Doing::EndingCall))];
            *moment = sample.moment;
            sample.path.clone_into(path);
        }
        let period = self.windows.period_at(sample.moment);
        if period.is_counted
            && !self.threads.is_paused()
            && let Some(mut table) = lock_within(&self.samples.table, TIMEOUT_MILLIS)
        {
            let number = thread.map_or(u32::MAX, |thread| thread.number.load(Relaxed));
            table.add(sample, number, period.window, plan.most_nodes, self.pending);
        }
    }

    /// Gives a window its spots and its threads' figures, and offers its samples as events.
    pub(super) fn close_sampled_window(&self, number: WindowNumber, window: &mut RankWindow) {
        if let Some((mut watcher, _)) = self.watcher() {
            watcher.work.give_to(window, true);
        }
        if let Some(mut table) = self.samples.plan.get().and_then(|_| lock_within(&self.samples.table, TIMEOUT_MILLIS))
        {
            window.spots = table.close(number, self.pending);
        }
    }

    /// The same for the window that is still open.
    pub(super) fn show_sampled_window(&self, window: &mut RankWindow) {
        if let Some((mut watcher, _)) = self.watcher() {
            watcher.work.give_to(window, false);
        }
        if let Some(mut table) = self.samples.plan.get().and_then(|_| lock_within(&self.samples.table, TIMEOUT_MILLIS))
        {
            window.spots = table.show_open(self.pending);
        }
    }

    pub(super) fn sample_totals(&self) -> SampleTotals {
        let found =
            self.samples.plan.get().and_then(|plan| Some((plan, lock_within(&self.samples.table, TIMEOUT_MILLIS)?)));
        found.map_or_else(SampleTotals::default, |(plan, table)| SampleTotals {
            source: Some(plan.source.stored()),
            counts: table.counts,
            paths: table.paths.pruned(plan.most_stored_nodes),
        })
    }
}
