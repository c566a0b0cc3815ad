//! What a record must keep to beyond its checksum, so that callers can index by what it holds.

use crate::call_tree::CallTree;
use crate::records::{Communicator, Manifest, Record};
use crate::totals::RankTotals;
use rankfold_reducer::calls::CallId;
use rankfold_reducer::decided::{DecidedWindow, NO_CLUSTER};
use rankfold_reducer::layout::Layout;
use rankfold_reducer::units::{Nanos, Rank};

/// Readers refuse a run of more ranks than this.
const MAX_RANKS: u32 = 1 << 24;

/// Clocks that part faster than this were not measured properly.
const MAX_DRIFT: f64 = 0.5;

pub(super) type Broken = &'static str;

pub(super) fn require(holds: bool, otherwise: Broken) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub(super) fn enforce(record: &Record, manifest: &Manifest) -> Result<(), Broken> {
    match record {
        Record::Manifest(manifest) => {
            require((1..=MAX_RANKS).contains(&manifest.ranks), "an absurd number of ranks")?;
            require(manifest.interval > Nanos::ZERO, "an interval that is not positive")
        }
        Record::Layout(layout) => check_layout(layout, manifest),
        Record::Definitions(definitions) => definitions.communicators.values().try_for_each(check_communicator),
        Record::Window(window) => check_window(window, manifest),
        Record::Totals(totals) => check_totals(totals, manifest),
        Record::Undecided(_, window) => check_calls(window.calls.keys().copied(), manifest),
        Record::Status(status) => {
            check_ranks(status.threads.iter().filter_map(|thread| thread.peer).chain([status.rank]), manifest)?;
            let frames = status.stacks.iter().flat_map(|stack| &stack.path);
            check_calls(frames.filter_map(|frame| frame.call()), manifest)?;
            require(status.stacks.iter().all(|stack| stack.path.len() <= CallTree::MAX_DEPTH), "an absurd stack")?;
            check_calls(status.threads.iter().map(|thread| thread.call), manifest)
        }
        Record::Digest(digest) => require(digest.fits(manifest), "a digest that does not fit the job"),
        Record::MetricChange(_) | Record::End | Record::LateFiles(_) | Record::Paths { .. } => Ok(()),
    }
}

fn check_ranks(mut ranks: impl Iterator<Item = Rank>, manifest: &Manifest) -> Result<(), Broken> {
    require(ranks.all(|rank| rank.0 < manifest.ranks), "a rank that the job does not have")
}

pub(super) fn check_calls(mut calls: impl Iterator<Item = CallId>, manifest: &Manifest) -> Result<(), Broken> {
    require(calls.all(|call| call.index() < manifest.calls.len()), "a call that the manifest does not list")
}

fn check_layout(layout: &Layout, manifest: &Manifest) -> Result<(), Broken> {
    let fits = |positions: &[u32], names: &[String]| {
        positions.len() == manifest.ranks as usize && positions.iter().all(|at| (*at as usize) < names.len())
    };
    require(
        fits(&layout.node_of, &layout.nodes) && fits(&layout.program_of, &layout.programs),
        "a layout that does not fit the job",
    )
}

fn check_communicator(communicator: &Communicator) -> Result<(), Broken> {
    let size: u64 = communicator.members.iter().chain(&communicator.remote).map(|run| u64::from(run.count)).sum();
    require(size <= MAX_RANKS.into(), "a communicator of an absurd size")
}

fn check_window(window: &DecidedWindow, manifest: &Manifest) -> Result<(), Broken> {
    let is_known = |cluster: &u8| (*cluster == NO_CLUSTER) | (usize::from(*cluster) < window.clusters.len());
    // Without an early exit this loop is vectorised, which matters at a byte for each rank and window.
    let all_known = window.membership.iter().fold(true, |known, cluster| known & is_known(cluster));
    require(all_known && window.membership.len() == manifest.ranks as usize, "a membership that does not fit the job")?;
    check_ranks(window.clusters.iter().map(|cluster| cluster.representative).chain([window.load.busiest]), manifest)?;
    let links = || window.waits.iter().flat_map(|waits| &waits.links);
    check_ranks(links().flat_map(|link| [link.waiter, link.late]), manifest)?;
    check_calls(window.calls.keys().copied().chain(links().flat_map(|link| [link.call, link.late_call])), manifest)
}

fn check_totals(totals: &RankTotals, manifest: &Manifest) -> Result<(), Broken> {
    check_ranks(totals.peers.iter().map(|peer| peer.peer).chain([totals.rank]), manifest)?;
    check_ranks(totals.waits.iter().flat_map(|waits| waits.partners.keys().copied()), manifest)?;
    check_calls(totals.run.calls.keys().copied(), manifest)?;
    check_calls(totals.sites.iter().map(|site| site.call), manifest)?;
    check_calls(totals.threads.iter().flat_map(|thread| thread.calls.keys().copied()), manifest)?;
    require(totals.samples.paths.is_sound(manifest.calls.len()), "call paths that are no tree")?;
    require(totals.clock.drift.abs() < MAX_DRIFT, "an absurd clock drift")
}
