//! Stack samples, summed by call path.

mod libraries;
mod pruning;

pub use libraries::Library;

use hashbrown::HashTable;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::spots::PathId;
use rankfold_reducer::units::Nanos;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;

/// A step of a call path. A path is a mark or none, then callers, then what the thread was doing.
///
/// In native code a site's offset is one past an address in the instruction, as a return address is.
/// In a Python function it is the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(u8, u64)", into = "(u8, u64)")]
pub enum Frame {
    /// The walk did not reach the start of the thread.
    Cut,
    /// The callers were left out for lack of room.
    Shortened,
    Caller(Site),
    /// The start of the function that was running.
    Function(Site),
    /// Below a function: where in it.
    Instruction(Site),
    /// An MPI or I/O call, made by the last caller. Its time is wall time; all other time is processor time.
    Call(CallId),
    /// The thread waited in an OpenMP runtime.
    Idle,
}

impl From<Frame> for (u8, u64) {
    fn from(frame: Frame) -> Self {
        match frame {
            Frame::Cut => (0, 0),
            Frame::Shortened => (1, 0),
            Frame::Caller(site) => (2, site.into()),
            Frame::Function(site) => (3, site.into()),
            Frame::Instruction(site) => (4, site.into()),
            Frame::Call(call) => (5, call.0.into()),
            Frame::Idle => (6, 0),
        }
    }
}

impl From<(u8, u64)> for Frame {
    fn from((kind, value): (u8, u64)) -> Self {
        match kind {
            1 => Self::Shortened,
            2 => Self::Caller(value.into()),
            3 => Self::Function(value.into()),
            4 => Self::Instruction(value.into()),
            5 => Self::Call(CallId(value as u16)),
            6 => Self::Idle,
            _ => Self::Cut,
        }
    }
}

impl Frame {
    /// Of the path that has this frame after one with the checksum `before`. The empty path's is 0.
    fn checksum(self, before: u32) -> u32 {
        let (kind, value) = self.into();
        let mut checksum = crc32fast::Hasher::new_with_initial(before);
        checksum.update(&(u128::from(value) << 8 | u128::from(kind)).to_le_bytes()[..9]);
        checksum.finalize()
    }

    pub fn id_of(path: &[Self]) -> PathId {
        let whole = path.iter().fold(0, |before, frame| frame.checksum(before));
        PathId::new(whole, path.last().map_or(0, |last| last.checksum(0)))
    }

    pub fn call(self) -> Option<CallId> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    /// What is kept of a path that has no room: its function, or its call and that call's site.
    pub fn shortened(path: &[Self]) -> impl Iterator<Item = Self> + '_ {
        let kept = match path {
            [.., Self::Caller(_), Self::Call(_)] => &path[path.len() - 2..],
            [.., Self::Function(_), Self::Instruction(_)] => &path[path.len() - 2..path.len() - 1],
            [.., Self::Cut | Self::Shortened] | [] => &[],
            [.., _] => &path[path.len() - 1..],
        };
        [Self::Shortened].into_iter().chain(kept.iter().copied())
    }
}

/// The samples that ended at one place. Times are in microseconds, so that a million ranks' fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub struct Weight {
    pub samples: u64,
    pub micros: u64,
    /// The part on other threads than the one that initialised MPI.
    pub other_threads_micros: u64,
}

impl From<Weight> for [u64; 3] {
    fn from(weight: Weight) -> Self {
        [weight.samples, weight.micros, weight.other_threads_micros]
    }
}

impl From<[u64; 3]> for Weight {
    fn from([samples, micros, other_threads_micros]: [u64; 3]) -> Self {
        Self { samples, micros, other_threads_micros }
    }
}

impl Weight {
    pub fn of_sample(time: Nanos, is_main_thread: bool) -> Self {
        let micros = time.0 as u64 / 1000;
        Self { samples: 1, micros, other_threads_micros: if is_main_thread { 0 } else { micros } }
    }

    pub fn seconds(self) -> f64 {
        self.micros as f64 / 1e6
    }

    pub fn absorb(&mut self, other: Self) {
        self.samples = self.samples.saturating_add(other.samples);
        self.micros = self.micros.saturating_add(other.micros);
        self.other_threads_micros = self.other_threads_micros.saturating_add(other.other_threads_micros);
    }
}

/// A position in a tree, from 1. 0 is the empty path.
pub type NodeNumber = u32;

/// The parent's number, which is lower than the node's own, and the last frame.
pub type Link = (NodeNumber, Frame);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallTree {
    links: Vec<Link>,
    weights: Vec<Weight>,
    /// Of the first nodes. The rest are entered when a path is next looked up.
    #[serde(skip)]
    index: HashTable<NodeNumber>,
}

impl PartialEq for CallTree {
    fn eq(&self, other: &Self) -> bool {
        (&self.links, &self.weights) == (&other.links, &other.weights)
    }
}

impl CallTree {
    /// Readers refuse a longer path.
    pub const MAX_DEPTH: usize = 1024;

    pub fn len(&self) -> usize {
        self.links.len()
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// For paths that come without their times.
    pub fn of_links(links: Vec<Link>) -> Self {
        Self { weights: vec![Weight::default(); links.len()], links, ..Self::default() }
    }

    /// Whether the other methods may be used on a tree that was read.
    pub fn is_sound(&self, calls: usize) -> bool {
        let mut depths = vec![0];
        self.links.len() == self.weights.len()
            && self.links.iter().all(|(parent, frame)| {
                let depth = depths.get(*parent as usize).map_or(usize::MAX, |depth| depth + 1);
                depths.push(depth);
                depth <= Self::MAX_DEPTH && frame.call().is_none_or(|call| call.index() < calls)
            })
    }

    pub fn find(&mut self, link: Link) -> Option<NodeNumber> {
        let (links, index) = (&self.links, &mut self.index);
        let hash_of = |node: &NodeNumber| FxBuildHasher.hash_one(links[*node as usize - 1]);
        for node in index.len() as NodeNumber + 1..=links.len() as NodeNumber {
            index.insert_unique(hash_of(&node), node, hash_of);
        }
        index.find(FxBuildHasher.hash_one(link), |node| links[*node as usize - 1] == link).copied()
    }

    pub fn find_or_add(&mut self, link: Link) -> NodeNumber {
        self.find(link).unwrap_or_else(|| {
            self.links.push(link);
            self.weights.push(Weight::default());
            self.links.len() as NodeNumber
        })
    }

    /// `path` is outermost first, and not empty.
    pub fn add(&mut self, path: impl IntoIterator<Item = Frame>, weight: Weight) -> NodeNumber {
        let node = path.into_iter().fold(0, |parent, frame| self.find_or_add((parent, frame)));
        self.weight_mut(node).absorb(weight);
        node
    }

    pub fn weight_mut(&mut self, node: NodeNumber) -> &mut Weight {
        &mut self.weights[node as usize - 1]
    }

    /// Returns the number here of each of its nodes.
    pub fn absorb(&mut self, other: &Self) -> Vec<NodeNumber> {
        let mut numbers = vec![0];
        for ((parent, frame), weight) in other.links.iter().zip(&other.weights) {
            let node = self.find_or_add((numbers[*parent as usize], *frame));
            self.weight_mut(node).absorb(*weight);
            numbers.push(node);
        }
        numbers
    }

    /// Outermost first. Empty for a number that the tree lacks.
    pub fn path(&self, node: NodeNumber) -> Vec<Frame> {
        let link = |node: NodeNumber| self.links.get((node as usize).wrapping_sub(1));
        let links = std::iter::successors(link(node), |(parent, _)| link(*parent));
        let mut path: Vec<_> = links.map(|(_, frame)| *frame).collect();
        path.reverse();
        path
    }

    /// The nodes at which samples ended.
    pub fn sampled(&self) -> impl Iterator<Item = (NodeNumber, Weight)> + '_ {
        (1..).zip(self.weights.iter().copied()).filter(|(_, weight)| weight.samples > 0)
    }

    pub fn sampled_outside_calls(&self) -> impl Iterator<Item = (NodeNumber, Weight)> + '_ {
        self.sampled().filter(|(node, _)| self.links()[*node as usize - 1].1.call().is_none())
    }

    /// Of the nodes that a spot may refer to.
    pub fn ids(&self) -> impl Iterator<Item = (PathId, NodeNumber)> + '_ {
        let mut checksums = vec![0];
        (1..).zip(&self.links).filter_map(move |(node, (parent, frame))| {
            let whole = frame.checksum(checksums[*parent as usize]);
            checksums.push(whole);
            matches!(frame, Frame::Function(_) | Frame::Shortened)
                .then(|| (PathId::new(whole, frame.checksum(0)), node))
        })
    }
}
