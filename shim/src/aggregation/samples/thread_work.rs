//! Estimates how much of their time a rank's compute threads spend on useful work.
//!
//! The kernel says exactly how long each thread ran, waited for a processor and slept. Samples say how much of the
//! running was spinning in an OpenMP runtime, and looks at sleeping threads how much of the sleep was a wait for
//! another thread. All else is work, so a thread that lacks a processor, or waits for a device, is not idle.

use super::table::Seen;
use super::watcher::Watched;
use crate::clock::Instant;
use rankfold_archive::call_tree::Library;
use rankfold_kernel::threads::{MOST_THREADS, Task};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::Figure;
use rankfold_reducer::window::RankWindow;
use std::collections::BTreeMap;

/// A thread that is not OpenMP's computes if it has been busy for this share of its life.
const COMPUTES: f64 = 0.1;
/// What is left of the earlier looks and samples at each measurement.
const LOOKS_LAST: f64 = 0.9;
const SAMPLES_LAST: f64 = 0.05;

/// A thread's clocks at the last measurement.
#[derive(Clone, Copy, Default)]
pub struct Clocks {
    moment: Instant,
    /// Running, or ready to.
    awake: Nanos,
    computes: bool,
}

impl Clocks {
    pub fn since(moment: Instant) -> Self {
        Self { moment, ..Self::default() }
    }

    /// The seconds since the last reading, and those of them in which the thread was awake.
    fn read(&mut self, task: Task, now: Instant) -> Option<(f64, f64)> {
        let awake = task.cpu()? + task.schedstat().map_or(Nanos::ZERO, |(_, runqueue)| runqueue);
        let (moment, before) = (std::mem::replace(&mut self.moment, now), std::mem::replace(&mut self.awake, awake));
        Some((now.since(moment).seconds(), (awake - before).seconds()))
    }
}

/// Seconds over some measurements.
#[derive(Clone, Copy, Default)]
struct Sums {
    wall: f64,
    /// These three are summed over the compute threads other than the main one.
    workers: f64,
    workers_work: f64,
    openmp_workers: f64,
    main_spins: f64,
}

#[derive(Default)]
pub struct ThreadWork {
    measured: Instant,
    /// The pairs are of the main thread and of the others.
    seen: [Seen; 2],
    /// How often a thread was found asleep, and how often then waiting for another.
    looks: [(f64, f64); 2],
    turn: usize,
    /// Since the last window, and what that window was given.
    unclaimed: Sums,
    claimed: Sums,
}

fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

fn is_worker(watched: &Watched) -> bool {
    !watched.is_main() && (watched.library == Some(Library::OpenMp) || watched.has_been_busy())
}

impl ThreadWork {
    pub fn start<'a>(&mut self, threads: impl Iterator<Item = &'a mut Watched>) {
        self.measured = Instant::now();
        threads.take(MOST_THREADS).for_each(|watched| _ = watched.clocks.read(watched.thread.task, self.measured));
    }

    /// Looks at the main thread and at one of the others.
    pub fn look_at_waits(&mut self, threads: &BTreeMap<Task, Watched>) {
        let workers = || {
            threads.values().filter(|watched| {
                is_worker(watched) && (watched.clocks.computes || watched.library == Some(Library::OpenMp))
            })
        };
        self.turn += 1;
        let Some(worker) = self.turn.checked_rem(workers().count()).and_then(|nth| workers().nth(nth)) else { return };
        for (watched, (asleep, waiting)) in
            [threads.values().find(|watched| watched.is_main()), Some(worker)].iter().zip(&mut self.looks)
        {
            if let Some(blocked) = watched.and_then(|watched| watched.thread.task.blocked()) {
                *asleep += 1.0;
                *waiting += f64::from(blocked.call == libc::SYS_futex);
            }
        }
    }

    fn waiting_share(&self, is_main: bool) -> f64 {
        let (asleep, waiting) = self.looks[usize::from(!is_main)];
        share(waiting, asleep).unwrap_or(0.0)
    }

    pub fn measure<'a>(&mut self, threads: impl Iterator<Item = &'a mut Watched>, seen: [Seen; 2]) {
        let now = Instant::now();
        for (sum, new) in
            self.seen.iter_mut().zip(seen).filter(|(_, new)| new.computing + new.idle + new.in_calls > 0.0)
        {
            let add = |old: f64, new: f64| SAMPLES_LAST * old + new;
            *sum = Seen {
                computing: add(sum.computing, new.computing),
                idle: add(sum.idle, new.idle),
                in_calls: add(sum.in_calls, new.in_calls),
            };
        }
        let [main, others] = self.seen.map(|seen| (seen, seen.computing + seen.idle + seen.in_calls));
        let (main_spins, workers_work) =
            (share(main.0.idle, main.1).unwrap_or(0.0), share(others.0.computing, others.1).unwrap_or(1.0));
        let (sleep_works, sums) = (1.0 - self.waiting_share(false), &mut self.unclaimed);
        sums.wall += now.since(std::mem::replace(&mut self.measured, now)).seconds();
        for watched in threads.filter(|watched| watched.is_main() || is_worker(watched)).take(MOST_THREADS) {
            let Some((wall, awake)) = watched.clocks.read(watched.thread.task, now) else { continue };
            let is_openmp = watched.library == Some(Library::OpenMp);
            let lived = now.since(watched.thread.began).seconds();
            watched.clocks.computes = is_openmp || watched.clocks.awake.seconds() >= COMPUTES * lived;
            if watched.is_main() {
                sums.main_spins += awake * main_spins;
            } else if watched.clocks.computes {
                sums.workers += wall;
                sums.openmp_workers += if is_openmp { wall } else { 0.0 };
                sums.workers_work += awake * workers_work + (wall - awake) * sleep_works;
            }
        }
        self.looks = self.looks.map(|(asleep, waiting)| (LOOKS_LAST * asleep, LOOKS_LAST * waiting));
    }

    /// A window has the rates of the latest measurements. It must have the kernel's figures already.
    pub fn give_to(&mut self, window: &mut RankWindow, is_closed: bool) {
        let sums = if self.unclaimed.wall > 0.0 { self.unclaimed } else { self.claimed };
        if is_closed {
            (self.claimed, self.unclaimed) = (sums, Sums::default());
        }
        let (compute, per_second) =
            (window.time.compute().seconds(), |seconds| share(seconds, sums.wall).unwrap_or(0.0));
        let (mut threads, mut work) = (1.0, compute);
        if sums.workers > 0.0 {
            let (wall, asleep) =
                (window.time.wall.seconds(), window.usage.number(Figure::ComputeBlocked).unwrap_or(0.0));
            let main_work = (compute - wall * per_second(sums.main_spins) - asleep * self.waiting_share(true)).max(0.0);
            // A main thread that only waits for the others needs no processor.
            let main = f64::from(sums.openmp_workers > 0.0 || main_work >= COMPUTES * compute);
            (threads, work) =
                ((main + per_second(sums.workers)).max(1.0), main_work + wall * per_second(sums.workers_work));
        }
        if !window.usage.is_empty() {
            window.usage.set_time(Figure::ThreadTime, Some(Nanos::from_seconds(threads * compute)));
            window.usage.set_time(Figure::ThreadWork, Some(Nanos::from_seconds(work)));
        }
    }
}
