//! Stacks merged by function, as a flame graph draws them.

use crate::symbols::{Function, Stack};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Flame {
    nodes: Vec<FlameRow>,
    /// By the parent's position, and the function.
    positions: FxHashMap<(Option<usize>, usize), usize>,
}

#[derive(Clone, Debug)]
pub struct FlameRow {
    /// A position before this one's.
    pub parent: Option<usize>,
    pub function: Arc<Function>,
    /// With all beneath it: in what is drawn, and in what that is compared with.
    pub seconds: [f64; 2],
}

impl Flame {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn add(&mut self, stack: &Stack, seconds: [f64; 2]) {
        let mut parent = None;
        for function in stack.with_inlined().map(|step| &step.function) {
            let position = *self.positions.entry((parent, function.id)).or_insert_with(|| {
                self.nodes.push(FlameRow { parent, function: function.clone(), seconds: [0.0; 2] });
                self.nodes.len() - 1
            });
            let sums = &mut self.nodes[position].seconds;
            (*sums, parent) = ([sums[0] + seconds[0], sums[1] + seconds[1]], Some(position));
        }
    }

    /// The sums over all stacks.
    pub fn seconds(&self) -> [f64; 2] {
        [0, 1].map(|side| self.nodes.iter().filter(|node| node.parent.is_none()).map(|node| node.seconds[side]).sum())
    }

    /// The `most` widest nodes.
    pub fn rows(&self, most: usize) -> Vec<FlameRow> {
        let mut widest: Vec<_> =
            (0..self.nodes.len()).filter(|position| self.nodes[*position].seconds[0] > 0.0).collect();
        widest.sort_by(|left, right| self.nodes[*right].seconds[0].total_cmp(&self.nodes[*left].seconds[0]));
        widest.truncate(most);
        widest.sort_unstable();
        let row = |position: &usize| {
            let node = &self.nodes[*position];
            FlameRow { parent: node.parent.map(|parent| widest.partition_point(|kept| *kept < parent)), ..node.clone() }
        };
        widest.iter().map(row).collect()
    }
}
