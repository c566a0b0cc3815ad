//! The stack samples of some ranks, summed by call path and by function.

mod call_paths;
mod flame;
mod functions;
pub(crate) mod noise;

pub use flame::{Flame, FlameRow};

use crate::rank_set::RankSet;
use crate::ratio;
use crate::symbols::{Stack, Symbols};
use rankfold_archive::Run;
use rankfold_archive::call_tree::{CallTree, Weight};
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::calls::CallInfo;
use rankfold_reducer::units::{Nanos, Rank};
use std::borrow::Cow;

/// The tree is pruned to this many nodes whenever it has twice as many.
const MOST_NODES: usize = 1 << 17;

#[derive(Default)]
pub struct Profile {
    pub paths: CallTree,
    /// The ranks whose samples it has.
    pub ranks: RankSet,
    /// Those of them that left no totals, so that it has only the samples that they kept as events.
    pub partial: RankSet,
    maxima: functions::Maxima,
}

impl Profile {
    /// Afterwards `symbols` knows the modules of its paths.
    pub fn read(run: &Run, symbols: &mut Symbols, is_chosen: impl Fn(Rank) -> bool) -> Self {
        let mut profile = Self::default();
        for found in run.totals_without_files().filter(|found| is_chosen(found.totals.rank)) {
            profile.add(&found.totals, symbols, &run.manifest().calls);
        }
        profile.add_kept_samples(run, symbols, is_chosen);
        profile
    }

    pub fn add(&mut self, totals: &RankTotals, symbols: &mut Symbols, calls: &[CallInfo]) {
        if totals.samples.source.is_some() {
            symbols.add_modules(&totals.modules);
            self.add_tree(totals.rank, &tree_of(totals), symbols, calls);
        }
    }

    /// For a job that was killed outright or is still running. All totals must have been added.
    pub fn add_kept_samples(&mut self, run: &Run, symbols: &mut Symbols, is_chosen: impl Fn(Rank) -> bool) {
        let ranks = if run.is_complete() { Vec::new() } else { run.ranks_with_events() };
        for rank in ranks {
            let Some(mut kept) = (is_chosen(rank) && !self.ranks.contains(rank.0)).then(|| run.samples(rank)) else {
                continue;
            };
            kept.weigh_paths(|_| true);
            if !kept.paths.is_empty() {
                symbols.add_modules(&kept.modules);
                self.add_tree(rank, &kept.paths, symbols, &run.manifest().calls);
                self.partial.insert(rank.0);
            }
        }
    }

    fn add_tree(&mut self, rank: Rank, tree: &CallTree, symbols: &mut Symbols, calls: &[CallInfo]) {
        self.ranks.insert(rank.0);
        let numbers = self.paths.absorb(tree);
        self.maxima.add(rank, tree, &numbers, &self.paths, symbols, calls);
        if self.paths.len() > 2 * MOST_NODES {
            self.paths = self.paths.pruned(MOST_NODES);
            self.maxima.forget_nodes();
        }
    }

    /// Each path at which samples ended. `from_start` keeps the C library's frames that start a thread.
    pub fn stacks<'a>(
        &'a self,
        symbols: &'a mut Symbols,
        calls: &'a [CallInfo],
        from_start: bool,
    ) -> impl Iterator<Item = (Stack, Weight)> + 'a {
        stacks_of(&self.paths, symbols, calls, from_start)
    }
}

/// A rank's samples, as they are to be shown.
pub fn tree_of(totals: &RankTotals) -> Cow<'_, CallTree> {
    // Where other threads make calls too, the rank's computation is less than its main thread's.
    within_computation(&totals.samples.paths, Some(totals.run.time.compute()).filter(|_| totals.threads.len() == 1))
}

/// Scales the main thread's samples outside calls down to its exact time there, if they came to more.
/// They can, by much, when a program's steps beat with the sampling clock.
fn within_computation(tree: &CallTree, compute: Option<Nanos>) -> Cow<'_, CallTree> {
    let of_main = |weight: Weight| weight.micros.saturating_sub(weight.other_threads_micros);
    let sampled: f64 = tree.sampled_outside_calls().map(|(_, weight)| of_main(weight) as f64 / 1e6).sum();
    let Some(scale) = compute.and_then(|compute| ratio(compute.seconds(), sampled)).filter(|scale| *scale < 1.0) else {
        return Cow::Borrowed(tree);
    };
    let mut scaled = tree.clone();
    for (node, weight) in tree.sampled_outside_calls() {
        scaled.weight_mut(node).micros = weight.micros - (of_main(weight) as f64 * (1.0 - scale.max(0.0))) as u64;
    }
    Cow::Owned(scaled)
}

/// As [`Profile::stacks`].
pub fn stacks_of<'a>(
    tree: &'a CallTree,
    symbols: &'a mut Symbols,
    calls: &'a [CallInfo],
    from_start: bool,
) -> impl Iterator<Item = (Stack, Weight)> + 'a {
    tree.sampled().map(move |(node, weight)| {
        let path = tree.path(node);
        let path = if from_start { &path } else { symbols.without_start(&path) };
        (symbols.stack(path, calls), weight)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use rankfold_archive::call_tree::Frame;
    use rankfold_reducer::calls::{CallId, Site};

    #[test]
    fn functions_never_have_more_time_than_their_thread_computed() {
        let (mut tree, function) = (CallTree::default(), |offset| Frame::Function(Site { module: 1, offset }));
        for (frame, millis, is_main) in [
            (function(1), 600, true),
            (function(2), 200, true),
            (function(2), 900, false),
            (Frame::Call(CallId(0)), 70, true),
        ] {
            tree.add([frame], Weight::of_sample(Nanos::from_millis(millis), is_main));
        }
        let millis = |compute| {
            let tree = within_computation(&tree, Some(Nanos::from_millis(compute)));
            tree.sampled().map(|(_, weight)| weight.micros / 1000).collect::<Vec<_>>()
        };
        assert_eq!([millis(400), millis(5000)], [[300, 1000, 70], [600, 1100, 70]]);
    }
}
