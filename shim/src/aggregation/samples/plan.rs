//! Chooses how this rank is sampled.

use crate::clock::{Scale, Ticks};
use crate::fault;
use crate::link::{modules, resolve};
use rankfold_archive::totals::SampleSource;
use rankfold_kernel::sampling::{check_perf, check_timers};
use rankfold_reducer::units::Nanos;
use rankfold_settings::{Settings, SourceChoice};

/// A period that is slightly off a round number does not keep step with a program that is paced by a clock.
const OFF_BEAT: f64 = 0.9871;
/// The ranks of a job store about this many nodes together, unless each has only the least.
const STORED_NODES: usize = 1 << 25;
const LEAST_STORED_NODES: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// perf copies each stack, and the thread is never interrupted by a signal.
    Copies,
    /// Each thread walks its own stack in a signal handler, where it can read Python's frames too.
    Signals(SampleSource),
}

impl Source {
    pub fn stored(self) -> SampleSource {
        match self {
            Self::Copies => SampleSource::Perf,
            Self::Signals(source) => source,
        }
    }
}

pub struct Plan {
    pub source: Source,
    pub period: Nanos,
    pub period_ticks: u64,
    pub most_nodes: usize,
    pub most_stored_nodes: usize,
    /// Functions of the OpenMP runtime that a thread does not wait in.
    pub openmp_clocks: [Option<usize>; 2],
}

/// A node's first perf event takes the kernel some milliseconds, which are better spent before the ranks meet.
pub fn prepare_source(settings: &Settings) {
    if settings.sample_rate > 0 && settings.sample_source != SourceChoice::Timer {
        let _ = check_perf();
    }
}

impl Plan {
    /// `None` if sampling is off, or no source can be used.
    pub fn choose(
        settings: &Settings,
        ranks: u32,
        runs_python: bool,
        take_signal: impl FnOnce() -> bool,
    ) -> Option<Self> {
        let period =
            (settings.sample_rate > 0).then(|| Nanos::from_seconds(OFF_BEAT / f64::from(settings.sample_rate)))?;
        let source = source(settings.sample_source, runs_python, take_signal);
        let source = source.inspect_err(|why| fault::note_quietly(format!("no stacks were sampled: {why}"))).ok()?;
        let mut scale = Scale::default();
        scale.cover(Ticks::now());
        Some(Self {
            source,
            period,
            period_ticks: scale.ticks_in(period).max(1),
            most_nodes: (settings.memory as usize / 1024).clamp(1 << 11, 1 << 20),
            most_stored_nodes: (STORED_NODES / ranks as usize).max(LEAST_STORED_NODES),
            openmp_clocks: [c"omp_get_wtime", c"omp_get_wtime_"].map(resolve::global),
        })
    }
}

fn source(choice: SourceChoice, runs_python: bool, take_signal: impl FnOnce() -> bool) -> Result<Source, String> {
    if modules::all().iter().any(|module| module.path.to_string_lossy().contains("/vgpreload_")) {
        return Err("the program runs under Valgrind".to_owned());
    }
    let check = |is_wanted: bool, check: fn() -> Result<(), _>| is_wanted.then(check);
    let (perf, timers) =
        (check(choice != SourceChoice::Timer, check_perf), check(choice != SourceChoice::Perf, check_timers));
    let [has_perf, has_timers] = [&perf, &timers].map(|outcome| matches!(outcome, Some(Ok(()))));
    let mut reasons: Vec<_> =
        [perf, timers].into_iter().flatten().filter_map(Result::err).map(|why| why.to_string()).collect();
    if has_perf && runs_python || !has_perf && has_timers {
        if resolve::global(c"__tsan_init").is_some() {
            reasons.push("ThreadSanitizer holds signals back".to_owned());
        } else if take_signal() {
            return Ok(Source::Signals(if has_timers { SampleSource::Timer } else { SampleSource::Perf }));
        } else {
            reasons.push("the program uses SIGURG itself".to_owned());
        }
    }
    if has_perf && runs_python {
        fault::note_quietly(format!("the samples lack Python's frames: {}", reasons.join(", and ")));
    }
    has_perf.then_some(Source::Copies).ok_or_else(|| reasons.join(", and "))
}
