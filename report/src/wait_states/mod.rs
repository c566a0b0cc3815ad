//! The report's figures on waiting: the job's own estimates, or a replay's where all events were kept.

mod blame;
mod replay;
pub(crate) mod roles;
mod sampled;

pub(crate) use blame::Graph;
pub(crate) use sampled::{Sampled, transfer_efficiency};

use crate::model::{Estimate, Method, Report, WaitedFor, Waits};
use crate::ratio;
use crate::symbols::Symbols;
use rankfold_archive::Run;
use rankfold_archive::digest::Digest;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::waits::Split;
use rustc_hash::FxHashMap;

const MOST_PAIRS: usize = 1 << 16;

/// Waiting and transfer by call and site.
pub(crate) type SiteSplits = FxHashMap<(CallId, Site), [Nanos; 2]>;

/// What the job has estimated. `graph` is empty for a summary.
pub(crate) fn estimate(report: &mut Report, digest: &Digest, sampled: &Sampled, graph: Graph) {
    let Some(windows) = sampled.split else { return };
    let mut all = Split::default();
    for row in digest.ranks.iter() {
        let Some(waits) = row.waits else { continue };
        let split = Split::of_rank(waits.waiting, waits.transfer, row.profile.time.mpi());
        all.absorb(split);
        report.per_rank.get_mut(row.rank.index()).into_iter().for_each(|figures| figures.set_split(split));
    }
    let has_all_totals = report.ending.ranks_without_totals.is_empty();
    let mut waits = Waits::of(if has_all_totals { all } else { windows });
    if !report.per_rank.is_empty() && has_all_totals {
        let (caused, pairs) = graph.blame(&report.per_rank, sampled);
        report.per_rank.iter_mut().zip(caused).for_each(|(rank, caused)| rank.caused_waiting_seconds = Some(caused));
        waits.waited_for = longest_first(pairs);
    }
    set_efficiency(report, sampled.transfer_efficiency());
    report.waits = Some(waits);
}

/// Replaces the estimates if all events were kept. Returns the sites' figures then.
pub(crate) fn replay(report: &mut Report, run: &Run, symbols: &mut Symbols) -> Option<SiteSplits> {
    let manifest = run.manifest();
    // Ranks without an exchange keep all their events, and estimate nothing.
    if manifest.exchanged && !(manifest.traces_all() && report.waits.is_some()) || report.trace.events_kept == 0 {
        return None;
    }
    let obstacle = if manifest.ranks > replay::MOST_RANKS {
        Some(format!("the job has more than {} ranks", replay::MOST_RANKS))
    } else if crate::text::traced_stretch(report).is_some() {
        Some("only a part of the run was traced".to_owned())
    } else {
        (run.ranks_with_events().len() < manifest.ranks as usize).then(|| "some ranks have no trace".to_owned())
    };
    if let Some(obstacle) = obstacle {
        let caveat = format!("There is no replay, because {obstacle}.");
        report.waits.iter_mut().for_each(|waits| waits.caveats.push(caveat.clone()));
        return None;
    }
    let replayed = replay::of(run, report, symbols);
    let estimate = report.waits.as_ref().map(|waits| Estimate {
        waiting_seconds: waits.waiting_seconds,
        most_causing_rank: report.most_causing().map(|(rank, _)| rank),
    });
    let mut all = Split::default();
    for (figures, rank) in report.per_rank.iter_mut().zip(&replayed.ranks) {
        let mpi = figures.mpi_seconds.map_or(rank.waiting + rank.transfer, Nanos::from_seconds);
        let split = Split::of_rank(rank.waiting, rank.transfer, mpi);
        all.absorb(split);
        figures.set_split(split);
        figures.caused_waiting_seconds = Some(rank.caused);
    }
    let path = replayed.critical_path.as_ref().filter(|_| report.efficiency.transfer.is_some() || !manifest.exchanged);
    set_efficiency(report, path.and_then(|path| Some(1.0 - ratio(path.transfer_seconds, path.seconds)?)));
    report.waits = Some(Waits {
        method: if replayed.caveats.is_empty() { Method::Exact } else { Method::Partial },
        reasons: Some(replayed.reasons),
        waited_for: longest_first(replayed.pairs),
        critical_path: replayed.critical_path,
        estimate,
        caveats: replayed.caveats,
        longest_calls: replayed.longest_calls,
        ..Waits::of(all)
    });
    Some(replayed.sites)
}

impl Waits {
    fn of(Split { waiting, transfer, unsplit }: Split) -> Self {
        Self { waiting_seconds: waiting, transfer_seconds: transfer, unsplit_seconds: unsplit, ..Self::default() }
    }
}

/// The two factors of the communication efficiency. Without transfer, the run is still as long as its longest computation.
pub(crate) fn factors(communication: Option<f64>, transfer: Option<f64>) -> (Option<f64>, Option<f64>) {
    let both = communication.zip(transfer).filter(|(_, transfer)| transfer.is_finite());
    let transfer = both.map(|(communication, transfer)| transfer.min(1.0).max(communication));
    (communication.zip(transfer).and_then(|(communication, transfer)| ratio(communication, transfer)), transfer)
}

fn set_efficiency(report: &mut Report, transfer: Option<f64>) {
    let efficiency = &mut report.efficiency;
    (efficiency.serialisation, efficiency.transfer) = factors(efficiency.communication, transfer);
}

fn longest_first(mut pairs: Vec<WaitedFor>) -> Vec<WaitedFor> {
    pairs.sort_by(|left, right| {
        right.seconds.total_cmp(&left.seconds).then((left.rank, left.partner).cmp(&(right.rank, right.partner)))
    });
    pairs.truncate(MOST_PAIRS);
    pairs
}
