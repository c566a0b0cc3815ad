//! Builds a report in one pass over a run's windows and one over its ranks' totals.
//!
//! Whatever the summary shows comes from the windows and the digest of the totals alone, at every depth.

mod alerts;
mod details;
mod efficiency;
mod ending;
mod files;
mod follower;
mod groups;
mod imbalance;
mod metrics;
mod ranks;
mod windows;

pub use follower::Follower;

use crate::findings::{Context, Evidence, KnownPaths};
use crate::model::{FORMAT, Job, Report, Stall, TraceFigures};
use crate::ratio;
use crate::site_sums::SiteSums;
use crate::symbols::Symbols;
use crate::text::SUMMARY_CALLS;
use crate::unfinished::Unfinished;
use crate::waiting;
use crate::{stack_tree, stalls, wait_states};
use details::Details;
use rankfold_archive::totals::RankTotals;
use rankfold_archive::{Run, RunWindow};
use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::Figure;

/// Shares the report's pass over a run: all windows in order, then each rank's totals.
pub trait Observer {
    fn window(&mut self, _window: &DecidedWindow) {}
    fn totals(&mut self, _totals: &RankTotals) {}
}

impl Observer for () {}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// Only what the end-of-run summary prints.
    Summary,
    Brief,
    Full,
}

impl Report {
    /// Never fails: what cannot be read is listed in `damage`.
    pub fn build(run: &Run) -> Self {
        Self::build_with(run, &mut Symbols::default(), &mut ())
    }

    /// Afterwards `symbols` knows the run's modules.
    pub fn build_with(run: &Run, symbols: &mut Symbols, observer: &mut impl Observer) -> Self {
        build(run, symbols, observer, Depth::Full)
    }

    /// Reads no traces, and leaves out the files, the imbalance, the functions, the call paths and most sites.
    pub fn build_brief(run: &Run, symbols: &mut Symbols, observer: &mut impl Observer) -> Self {
        build(run, symbols, observer, Depth::Brief)
    }

    /// As [`Report::build_brief`] without `per_rank`, the regions and the sites' ranks, maxima and histograms.
    /// If the run has a digest, no totals are read, and `observer` sees none.
    pub fn build_summary(run: &Run, symbols: &mut Symbols, observer: &mut impl Observer) -> Self {
        build(run, symbols, observer, Depth::Summary)
    }
}

/// What the windows have given so far.
#[derive(Clone)]
struct WindowPass {
    windows: windows::WindowSums,
    evidence: Evidence,
}

impl WindowPass {
    fn new(stalls: &[Stall]) -> Self {
        Self { windows: Default::default(), evidence: Evidence::new(stalls) }
    }

    /// False if it cannot go on with other stalls, because they would have changed what it has gathered.
    fn follow(&mut self, stalls: &[Stall]) -> bool {
        self.evidence.follow(stalls, self.windows.timeline.last().map_or(0.0, |window| window.end_seconds))
    }

    fn add(&mut self, found: &RunWindow, observer: &mut dyn Observer) {
        self.windows.add(&found.window);
        self.evidence.add_window(found);
        observer.window(&found.window);
    }
}

fn build(run: &Run, symbols: &mut Symbols, observer: &mut dyn Observer, depth: Depth) -> Report {
    let stalls = stalls::find(run, symbols);
    let mut pass = WindowPass::new(&stalls);
    run.windows().for_each(|found| pass.add(&found, observer));
    conclude(run, symbols, observer, depth, stalls, pass)
}

fn conclude(
    run: &Run,
    symbols: &mut Symbols,
    observer: &mut dyn Observer,
    depth: Depth,
    stalls: Vec<Stall>,
    WindowPass { windows, evidence }: WindowPass,
) -> Report {
    let (manifest, layout) = (run.manifest(), run.layout());
    let (calls, stretch) = (&manifest.calls[..], manifest.traced);

    // Totals that are known to be damaged would make the full report partial, and the summary must agree.
    let stored = (depth == Depth::Summary && run.damage().is_empty()).then(|| run.stored_digest()).flatten();
    let unfinished = Unfinished::of(run);
    let (digest, mut details) = match stored {
        Some(digest) => (digest, Details::default()),
        None => Details::read(run, depth, &unfinished, symbols, observer),
    };
    let ranks = ranks::RankSums::of(&digest, manifest.ranks, &details.partial);
    let is_split = windows.waits.split.is_some();
    let mut sites = SiteSums { digest: &digest, details: &details.sites, calls, is_split, replayed: None };
    run.modules_by(&digest).for_each(|module| symbols.add_modules(std::slice::from_ref(module)));

    let complete = run.is_complete() && ranks.missing.is_empty();
    let mut report = Report {
        format: FORMAT,
        complete,
        ranks: manifest.ranks,
        wall_seconds: if complete {
            ranks.wall.seconds()
        } else {
            ranks.wall.seconds().max(last_sign_of_life(run, &windows))
        },
        job: job(run),
        ending: ending::describe(run, &ranks),
        efficiency: efficiency::of(&ranks, &windows.timeline, &evidence.mean_rank.usage),
        node_balance: efficiency::of_nodes(&ranks, layout),
        groups: groups::of(&digest, manifest, ranks.wall),
        calls: sites.by_call((!complete).then_some(&windows.calls)),
        io_outside_wall_seconds: digest.sums.io_outside_wall.seconds(),
        cost: ranks.cost(),
        clock_error_seconds: digest.sums.clock_errors.iter().map(|error| error.seconds()).sum(),
        faults: ranks.faults(),
        nested_runs: run.nested_runs().iter().map(|path| path.display().to_string()).collect(),
        waiting: (!stalls.is_empty()).then(|| waiting::judge(run)),
        stalls,
        stacks: stack_tree::of(run, symbols),
        sampling: ranks.sampling(),
        unfinished: unfinished.figures(calls, symbols),
        trace: TraceFigures {
            from_seconds: (stretch.start > Nanos::ZERO).then(|| stretch.start.seconds()),
            to_seconds: stretch.end.map(Nanos::seconds),
            ..ranks.trace()
        },
        alerts: windows.alerts.fired,
        timeline: windows.timeline,
        roles: wait_states::roles::of(&digest, layout),
        per_rank: std::mem::take(&mut details.per_rank),
        ..Report::default()
    };
    report.ending.caveats.extend(ending::unrecorded_spawn(&report));
    wait_states::estimate(&mut report, &digest, &windows.waits, std::mem::take(&mut details.wait_graph));
    let computes = &ranks.computes[..];
    let mean_rank = evidence.mean_rank;
    let mean_compute = report.timeline.iter().map(|window| window.mean_compute_seconds).sum();
    report.compute_threads = mean_rank.usage.number(Figure::ThreadTime).and_then(|time| ratio(time, mean_compute));
    // Ranks that only take turns to spin inside MPI lose nothing by it.
    let is_held_up = mean_rank.get(Figure::ComputeRunqueue) >= 0.1 * report.wall_seconds;
    report.ranks_short_of_processors = is_held_up.then(|| ranks::short_of_processors(&digest));
    // Ranks that were killed outright left their paths only in their traces.
    let profile = &details.profile;
    let paths = KnownPaths::new(if profile.partial.is_empty() { &digest.samples.paths } else { &profile.paths });
    let mut context =
        Context { report: &report, paths, layout, digest: &digest, computes, mean_rank, sites: &sites, symbols };
    report.findings = evidence.conclude(&mut context);
    if !complete {
        report.trace.events_seen =
            report.calls.values().map(|call| call.count).fold(0, u64::saturating_add).max(report.trace.events_seen);
        if depth == Depth::Full {
            count_kept_events(run, &mut report.trace);
        }
    }
    if depth == Depth::Full {
        sites.replayed = wait_states::replay(&mut report, run, symbols);
    }
    report.sites = if depth == Depth::Full {
        sites.figures(symbols)
    } else {
        sites.costliest_of(report.costliest_calls().into_iter().take(SUMMARY_CALLS).map(|(name, _)| name), symbols)
    };
    if !profile.ranks.is_empty() {
        report.functions = Some(profile.functions(symbols, calls));
        report.call_paths = Some(profile.call_paths(&digest, symbols, calls));
        profile
            .stacks(symbols, calls, false)
            .for_each(|(stack, weight)| report.flame.add(&stack, [weight.seconds(), 0.0]));
    }
    if report.sampling.is_some() || report.functions.is_some() {
        report.findings.iter_mut().for_each(|finding| _ = finding.hot_functions.get_or_insert_default());
    }
    details.add_to(&mut report);
    ending::note_partial_extras(&mut report);
    let missing_traces = run.missing_traces_by(&digest, |rank| ranks.has_whole_totals(rank));
    report.trace.missing = missing_traces.into_iter().map(|rank| rank.0).collect();
    report.symbol_notes = symbols.notes();
    report.damage = run.damage().iter().map(ToString::to_string).collect();
    report
}

fn job(run: &Run) -> Job {
    let (manifest, layout) = (run.manifest(), run.layout());
    let beside_root = layout.node_of.iter().filter(|node| **node == 0).count();
    let origin = manifest.origin.as_ref();
    let batch = origin.and_then(|origin| origin.batch.as_ref());
    Job {
        directory: run.directory().display().to_string(),
        id: batch.map(|batch| batch.id.clone()),
        step: batch.and_then(|batch| batch.step.clone()),
        array: batch.and_then(|batch| batch.array.clone()),
        scheduler: batch.map(|batch| batch.scheduler.clone()),
        cores_per_rank: batch.and_then(|batch| batch.cores_per_rank),
        user: origin.map(|origin| origin.user.clone()),
        tags: origin.map(|origin| origin.tags.clone()),
        command: manifest.command.clone(),
        programs: layout.programs.clone(),
        nodes: layout.nodes.clone(),
        ranks_per_processor: ratio(beside_root as f64, manifest.processors.into()),
        mpi: manifest.mpi.clone(),
        launcher: manifest.launcher.clone(),
        started_unix_seconds: manifest.started_unix_nanos as f64 / 1e9,
        interval_seconds: manifest.interval.seconds(),
        rankfold_version: manifest.rankfold_version.clone(),
        settings: manifest.settings.clone(),
    }
}

fn last_sign_of_life(run: &Run, windows: &windows::WindowSums) -> f64 {
    let written = run.statuses().into_iter().map(|status| status.written.seconds());
    written.chain(windows.timeline.last().map(|window| window.end_seconds)).fold(0.0, f64::max)
}

/// A job that was cut short may have written events that no rank's totals count.
fn count_kept_events(run: &Run, trace: &mut TraceFigures) {
    let (mut kept, mut bytes) = (0u64, 0);
    for rank in run.ranks_with_events() {
        kept = kept.saturating_add(run.events(rank).calls());
        bytes += run.stored_trace_bytes(rank);
    }
    trace.events_kept = trace.events_kept.max(kept);
    trace.events_seen = trace.events_seen.max(kept);
    trace.bytes = trace.bytes.max(bytes);
}
