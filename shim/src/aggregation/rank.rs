//! Closes the rank's windows, over all its threads.

use super::Aggregation;
use super::grid::Grid;
use super::overlap::Sweep;
use super::regions::RegionSums;
use super::thread::ThreadAggregator;
use super::threads::ThreadEntry;
use super::window_counters::WindowCounters;
use crate::clock::Instant;
use crate::wait::{lock_within, wait_until};
use rankfold_archive::records::ThreadStatus;
use rankfold_archive::totals::{RankTotals, RegionTotals, ThreadTotals};
use rankfold_kernel::threads::Task;
use rankfold_reducer::units::{Nanos, WindowNumber};
use rankfold_reducer::window::RankWindow;
use std::collections::BTreeMap;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

/// A thread that holds its aggregator longer has crashed or is not being run. What it has then goes
/// into a later window.
const TIMEOUT_MILLIS: u32 = 250;

#[derive(Default)]
pub(super) struct RankState {
    /// The first window that is not closed.
    next: WindowNumber,
    open: BTreeMap<WindowNumber, WindowCounters>,
    /// The sum of the closed windows.
    run: RankWindow,
    sweep: Sweep,
    /// While paused: up to when the windows know it.
    paused_until: Option<Instant>,
}

/// The rank's windows, locked.
pub struct RankAggregator {
    shared: &'static Aggregation,
    state: MutexGuard<'static, RankState>,
}

/// All that the rank knows at one moment.
pub struct Snapshot {
    /// With what the aggregator knows: counts, times and tables. The writer adds the files.
    pub totals: RankTotals,
    pub threads: Vec<(Task, ThreadStatus)>,
    /// The window that is not closed yet, so far.
    pub open_window: Option<(WindowNumber, RankWindow)>,
}

impl Aggregation {
    /// `None` if another thread is using it, and so is doing the same work.
    pub fn rank_if_free(&'static self) -> Option<RankAggregator> {
        Some(RankAggregator { shared: self, state: self.rank.try_lock().ok()? })
    }

    pub fn rank_within(&'static self, millis: u32) -> Option<RankAggregator> {
        Some(RankAggregator { shared: self, state: lock_within(&self.rank, millis)? })
    }

    pub fn rank(&'static self) -> RankAggregator {
        self.rank_within(30_000).expect("another thread is stuck closing a window")
    }

    /// How many listed busy times make a sweep due. It visits every thread, so it is rarer the more there are.
    fn worth_a_sweep(&self) -> usize {
        2048 + 32 * self.threads.alive()
    }

    /// Sweeps the threads' lists of busy times, to free them, if `newly_listed` more make them long
    /// enough. A thread that outruns another's sweep waits for it, which bounds the memory.
    pub fn sweep_if_due(&'static self, newly_listed: usize) {
        /// What a thread lists while the sweeping one is off its processor for a moment.
        const GRACE: usize = 8192;
        let due = self.worth_a_sweep();
        if newly_listed == 0 || self.listed.fetch_add(newly_listed, Relaxed) < due {
            return;
        }
        wait_until(Nanos::from_millis(5_000), || {
            if let Some(mut aggregator) = self.rank_if_free().filter(|_| self.listed.load(Relaxed) >= due) {
                aggregator.catch_up(Instant::now(), |_, _| {});
            }
            self.listed.load(Relaxed) < due + GRACE
        });
    }
}

impl RankAggregator {
    /// Starts counting windows.
    pub fn start(&mut self, grid: Grid) {
        self.shared.windows.start(grid);
        self.catch_up(grid.start, |_, _| {});
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        if is_paused != self.state.paused_until.is_some() {
            let now = Instant::now();
            self.shared.collect_samples(false);
            self.shared.threads.set_paused(is_paused);
            self.catch_up(now, |_, aggregator| aggregator.set_paused(is_paused, now));
            self.state.paused_until = is_paused.then_some(now);
        }
    }

    /// Closes the windows that have ended by `now` and have the kernel's figures. False if one still waits for them.
    pub fn close_measured_windows(&mut self, now: Instant) -> bool {
        let Some(grid) = self.shared.windows.grid().filter(|grid| grid.window_at(now) > self.state.next) else {
            return true;
        };
        let known_until = self.shared.usage.known_until().unwrap_or(now).min(now);
        self.close_windows(known_until);
        self.state.next >= grid.window_at(now)
    }

    /// Closes every window that has ended by `now`, and puts it in the backlog.
    pub fn close_windows(&mut self, now: Instant) {
        let Some(grid) = self.shared.windows.grid() else { return };
        let finish = self.shared.windows.finish();
        let (end, until) = match finish {
            Some(finish) => (grid.window_at(finish).next(), finish),
            None => (grid.window_at(now), grid.start_of(grid.window_at(now))),
        };
        if self.state.next >= end {
            return;
        }
        if finish.is_some() {
            self.shared.usage.read_out_of_turn(grid);
        }
        self.shared.collect_samples(finish.is_some());
        self.catch_up(until, |_, _| {});
        while self.state.next < end {
            crate::fault::panic_if_asked("aggregator");
            let mut part = WindowCounters::default();
            let next = self.state.next;
            while let Some(due) = self.state.open.first_entry().filter(|first| *first.key() <= next) {
                part.absorb(due.remove());
            }
            let lived = self.shared.windows.wall(next, until);
            let mut window = part.into_window(&self.shared.definitions, lived);
            self.shared.usage.close_window(&mut window, grid.start_of(next.next()).min(until), lived);
            self.shared.close_sampled_window(next, &mut window);
            self.shared.close_waits(next, finish.is_some() && next.next() == end);
            self.state.run.absorb(&window);
            self.shared.pending.backlog().push(&window);
            self.state.next = self.state.next.next();
        }
    }

    /// Brings every thread up to `until`, lets `visit` see it, and collects its counters.
    fn catch_up(&mut self, until: Instant, mut visit: impl FnMut(&ThreadEntry, &mut ThreadAggregator)) {
        self.shared.listed.store(0, Relaxed);
        let entries = self.shared.threads.all();
        for entry in &entries {
            let Some(mut aggregator) = lock_within(&entry.aggregator, TIMEOUT_MILLIS) else { continue };
            if entry.is_open() {
                aggregator.catch_up(&entry.slot, until);
            }
            visit(entry, &mut aggregator);
            for (window, part) in aggregator.take_parts() {
                self.state.open.entry(window).or_default().absorb(part);
            }
            self.state.sweep.add(&mut aggregator.busy, until);
            aggregator.busy.shrink_to(2 * self.shared.worth_a_sweep() / entries.len());
        }
        while let Some(earliest) = self.state.sweep.earliest() {
            let period = self.shared.windows.period_at(earliest);
            let correction = self.state.sweep.correct_until(period.end.min(until));
            self.state.open.entry(period.window).or_default().add_times(&correction);
        }
        if let Some(paused_until) = self.state.paused_until {
            for (window, time) in self.shared.windows.split(paused_until, until) {
                self.state.open.entry(window).or_default().paused += time;
            }
            self.state.paused_until = Some(until.max(paused_until));
        }
    }

    /// Also seals every thread's chunk, so that the pending events hold all events up to now.
    pub fn snapshot(&mut self) -> Snapshot {
        let (now, grid) = (Instant::now(), self.shared.windows.grid());
        if let Some(grid) = grid.filter(|_| self.shared.windows.finish().is_none()) {
            self.shared.usage.read_out_of_turn(grid);
            self.shared.collect_samples(true);
        }
        self.close_windows(now);
        let (mut totals, mut threads, mut regions) = (RankTotals::default(), Vec::new(), RegionSums::new());
        self.catch_up(now, |entry, aggregator| {
            aggregator.end_part();
            let lifetime = entry.lifetime(now);
            totals.threads.push(ThreadTotals {
                thread: entry.number,
                lifetime,
                own: aggregator.own(),
                calls: BTreeMap::new(),
            });
            let status = |grid: &Grid| Some((entry.owner()?, aggregator.status(&entry.slot, grid.epoch, now)?));
            threads.extend(grid.and_then(status));
            for (name, (count, time)) in &aggregator.regions.sums {
                let sum = regions.entry(*name).or_default();
                *sum = (sum.0 + count, sum.1 + *time);
            }
        });
        let open_window = grid.filter(|_| self.shared.windows.finish().is_none()).map(|_| {
            let mut part = WindowCounters::default();
            self.state.open.values().for_each(|open| part.absorb(open.clone()));
            let lived = self.shared.windows.wall(self.state.next, now);
            let mut window = part.into_window(&self.shared.definitions, lived);
            self.shared.usage.show_window(&mut window, now, lived);
            self.shared.show_sampled_window(&mut window);
            (self.state.next, window)
        });
        totals.run = self.state.run.clone();
        if let Some((_, window)) = &open_window {
            totals.run.absorb(window);
        }
        let named = |(name, (count, time))| RegionTotals { name: self.shared.definitions.name(name), count, time };
        totals.regions = regions.into_iter().map(named).collect();
        // The call paths have all that the spots have, and must come before the modules that they refer to.
        (totals.run.spots, totals.samples) = (Default::default(), self.shared.sample_totals());
        totals.waits = self.shared.waits.totals();
        self.shared.copy_totals_into(&mut totals);
        self.shared.usage.add_placement(&mut totals);
        Snapshot { totals, threads, open_window }
    }
}
