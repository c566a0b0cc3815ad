//! Each function's self and total time, and the rank that has most of it.

use super::Profile;
use crate::model::FunctionFigures;
use crate::symbols::{Step, Symbols};
use rankfold_archive::call_tree::{CallTree, Frame, NodeNumber, Weight};
use rankfold_reducer::calls::CallInfo;
use rankfold_reducer::units::Rank;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Maxima {
    /// By node of the merged tree, less one: the functions that its path enters there for the first time.
    entered: Vec<Vec<usize>>,
    /// By function: the most microseconds on one rank, and that rank.
    most: FxHashMap<usize, (u64, Reverse<u32>)>,
}

impl Maxima {
    pub fn forget_nodes(&mut self) {
        self.entered.clear();
    }

    /// `numbers` has the node in `merged` for each of the rank's `tree`.
    pub fn add(
        &mut self,
        rank: Rank,
        tree: &CallTree,
        numbers: &[NodeNumber],
        merged: &CallTree,
        symbols: &mut Symbols,
        calls: &[CallInfo],
    ) {
        for &(parent, frame) in &merged.links()[self.entered.len()..] {
            let above = std::iter::successors(Some(parent), |node| {
                Some(merged.links().get((*node as usize).wrapping_sub(1))?.0)
            });
            let is_new = |function: &usize| {
                !above.clone().any(|node| node > 0 && self.entered[node as usize - 1].contains(function))
            };
            let steps = if matches!(frame, Frame::Instruction(_)) { &[] } else { symbols.steps(frame, calls) };
            let mut new: Vec<_> = steps.iter().map(|step| step.function.id).filter(is_new).collect();
            new.sort_unstable();
            new.dedup();
            self.entered.push(new);
        }
        let (mut beneath, mut by_function) = (vec![0u64; tree.len() + 1], FxHashMap::<usize, u64>::default());
        tree.sampled().for_each(|(node, weight)| beneath[node as usize] = weight.micros);
        for (position, (parent, frame)) in tree.links().iter().enumerate().rev() {
            let micros = beneath[position + 1];
            for function in &self.entered[numbers[position + 1] as usize - 1] {
                by_function.entry(*function).and_modify(|sum| *sum = sum.saturating_add(micros)).or_insert(micros);
            }
            // A rank that waits in a function is not the one that has most of its work.
            if !matches!(frame, Frame::Call(_) | Frame::Idle) {
                beneath[*parent as usize] = beneath[*parent as usize].saturating_add(micros);
            }
        }
        for (function, micros) in by_function {
            let this = (micros, Reverse(rank.0));
            self.most.entry(function).and_modify(|most| *most = this.max(*most)).or_insert(this);
        }
    }
}

struct Sums {
    first: Arc<Step>,
    own: Weight,
    total: Weight,
    /// The latest stack that was added, so that a recursive function counts once in it.
    counted: usize,
    /// The microseconds at each line: of self time, and of the calls that are made there.
    lines: FxHashMap<Option<String>, (u64, u64)>,
}

impl Profile {
    /// Most self time first.
    pub fn functions(&self, symbols: &mut Symbols, calls: &[CallInfo]) -> Vec<FunctionFigures> {
        let mut all = FxHashMap::<usize, Sums>::default();
        for (number, (stack, weight)) in (1..).zip(self.stacks(symbols, calls, false)) {
            for (depth, step) in (1..).zip(&stack.steps) {
                let sums = all.entry(step.function.id).or_insert_with(|| {
                    let (own, total, lines) = Default::default();
                    Sums { first: step.clone(), own, total, counted: 0, lines }
                });
                if std::mem::replace(&mut sums.counted, number) != number {
                    sums.total.absorb(weight);
                }
                let is_running = depth == stack.steps.len();
                let site = &stack.line().filter(|_| is_running).unwrap_or(step).site;
                if !sums.lines.contains_key(site) {
                    sums.lines.insert(site.clone(), (0, 0));
                }
                let (own, calling) = sums.lines.get_mut(site).expect("it was just ensured");
                let line = if is_running { own } else { calling };
                *line = line.saturating_add(weight.micros);
                if is_running {
                    sums.own.absorb(weight);
                }
            }
        }
        let mut all: Vec<_> = all.into_values().collect();
        all.sort_by_key(|sums| (Reverse((sums.own.micros, sums.total.micros)), sums.first.function.id));
        let figures = |Sums { first, own, total, lines, .. }| {
            let (micros, Reverse(max_rank)) = self.maxima.most.get(&first.function.id).copied().unwrap_or_default();
            let hottest = lines.into_iter().map(|(site, micros)| (micros, site)).max();
            FunctionFigures {
                function: first.function.name.clone(),
                site: hottest.and_then(|(_, site)| site),
                module: first.function.module.clone(),
                kind: first.function.kind,
                self_seconds: Weight::seconds(own),
                total_seconds: Weight::seconds(total),
                max_rank,
                max_rank_seconds: micros as f64 / 1e6,
                self_samples: own.samples,
                total_samples: total.samples,
            }
        };
        all.into_iter().map(figures).collect()
    }
}
