//! Merges the stacks of the ranks that are stuck into one tree, with the ranks on its branches.

use crate::model::{PathStep, StackNode};
use crate::rank_set::RankSet;
use crate::stalls::stuck_threads;
use crate::symbols::Symbols;
use rankfold_archive::Run;
use rankfold_archive::records::{Ending, ThreadState};
use std::collections::BTreeMap;

#[derive(Default)]
struct Branch {
    ranks: RankSet,
    children: BTreeMap<PathStep, Branch>,
}

/// Depth first. Of two branches the one with fewer ranks comes first, as that is most often the cause.
pub(crate) fn of(run: &Run, symbols: &mut Symbols) -> Vec<StackNode> {
    let mut root = Branch::default();
    for status in run.statuses().iter().filter(|status| status.ending != Some(Ending::Finalized)) {
        let stuck = stuck_threads(status);
        // A rank that computes may be held up by any of its threads.
        let computes = stuck.iter().any(|thread| thread.state == ThreadState::Computing);
        for stack in status
            .stacks
            .iter()
            .filter(|stack| computes || stuck.iter().any(|thread| Some(thread.thread) == stack.thread))
        {
            let named = symbols.stack(symbols.without_start(&stack.path), &run.manifest().calls);
            let mut branch = &mut root;
            for step in named.with_inlined() {
                // Without lines, an offset would split the ranks that are in one loop.
                let site = step.site.clone().filter(|_| step.line.is_some());
                branch = branch.children.entry(PathStep { site, ..PathStep::of(step) }).or_default();
                branch.ranks.insert(status.rank.0);
            }
        }
    }
    let (mut nodes, mut waiting) = (Vec::new(), vec![(None, root, 0)]);
    while let Some((step, Branch { ranks, children }, depth)) = waiting.pop() {
        nodes.extend(step.map(|step| StackNode { depth: depth - 1, step, ranks }));
        let mut children: Vec<_> = children.into_iter().map(|(step, child)| (Some(step), child, depth + 1)).collect();
        children.sort_by(|left, right| (right.1.ranks.len(), &right.1.ranks).cmp(&(left.1.ranks.len(), &left.1.ranks)));
        waiting.extend(children);
    }
    nodes
}
