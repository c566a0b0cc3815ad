//! Brings a tree of call paths within a limit.

use super::{CallTree, Frame, NodeNumber};
use std::cmp::Reverse;

impl CallTree {
    /// A tree of at most `most` nodes with the same time. Light paths lose their callers first, and the
    /// lightest functions their names last.
    pub fn pruned(&self, most: usize) -> Self {
        if self.len() <= most {
            return Self { links: self.links.clone(), weights: self.weights.clone(), ..Self::default() };
        }
        let is_kept = self.heaviest(most / 2);
        let (mut pruned, mut shortened, mut numbers) = (Self::default(), Self::default(), vec![0]);
        for (node, (&(parent, frame), &weight)) in (1..).zip(self.links.iter().zip(&self.weights)) {
            let above = numbers[parent as usize];
            let number = match frame {
                _ if is_kept[node as usize] => pruned.find_or_add((above, frame)),
                Frame::Instruction(_) => above,
                _ => 0,
            };
            numbers.push(number);
            if number != 0 {
                pruned.weight_mut(number).absorb(weight);
            } else if weight.samples > 0 {
                shortened.add(Frame::shortened(&self.path(node)), weight);
            }
        }
        let has_room = shortened.heaviest(most / 2);
        for (node, weight) in shortened.sampled() {
            pruned.add(if has_room[node as usize] { shortened.path(node) } else { vec![Frame::Shortened] }, weight);
        }
        Self { index: Default::default(), ..pruned }
    }

    /// By node number, whether it is among the `count` with most time at and below them. A parent comes before its children.
    fn heaviest(&self, count: usize) -> Vec<bool> {
        let mut times: Vec<u64> = [0].into_iter().chain(self.weights.iter().map(|weight| weight.micros)).collect();
        for (position, (parent, _)) in self.links.iter().enumerate().rev() {
            times[*parent as usize] = times[*parent as usize].saturating_add(times[position + 1]);
        }
        let mut nodes: Vec<NodeNumber> = (1..=self.len() as NodeNumber).collect();
        nodes.sort_by_key(|node| Reverse(times[*node as usize]));
        let mut is_chosen = vec![false; times.len()];
        nodes.into_iter().take(count).for_each(|node| is_chosen[node as usize] = true);
        is_chosen
    }
}

#[cfg(test)]
mod tests {
    use super::super::Weight;
    use super::*;
    use rankfold_reducer::calls::Site;
    use rankfold_reducer::units::Nanos;

    #[test]
    fn a_pruned_tree_keeps_heavy_paths_whole_and_each_functions_own_time() {
        let site = |offset| Site { module: 1, offset };
        let path = |caller, function, instruction| {
            let leaf = [Frame::Function(site(function)), Frame::Instruction(site(instruction))];
            [[Frame::Caller(site(1)), Frame::Caller(site(caller))], leaf].concat()
        };
        let mut tree = CallTree::default();
        for caller in 0..1000 {
            tree.add(path(10 + caller, caller % 5, caller), Weight::of_sample(Nanos::from_millis(1), true));
            tree.add(path(2, 0, caller), Weight::of_sample(Nanos::from_millis(1), false));
        }
        let pruned = tree.pruned(40);
        assert!(pruned.len() <= 40 && pruned.is_sound(0));
        let millis_through = |frame| {
            let through = pruned.sampled().filter(|(node, _)| pruned.path(*node).contains(&frame));
            through.map(|(_, weight)| weight.micros / 1000).sum::<u64>()
        };
        assert_eq!(millis_through(Frame::Caller(site(2))), 1000);
        assert_eq!(
            [0, 1, 2, 3, 4].map(|function| millis_through(Frame::Function(site(function)))),
            [1200, 200, 200, 200, 200]
        );
        assert_eq!(tree.pruned(4).sampled().map(|(_, weight)| weight.samples).sum::<u64>(), 2000);
    }
}
