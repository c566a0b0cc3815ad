//! What the stack samples say. All of it is an estimate, unless a field says otherwise.

use crate::rank_set::RankSet;
use crate::symbols::{FunctionKind, Step};
use rankfold_archive::totals::SampleSource;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Sampling {
    /// How many ranks each source sampled.
    pub sources: BTreeMap<SampleSource, u32>,
    pub samples: u64,
    /// Of the samples, those whose stack was cut.
    pub cut_share: f64,
    /// Of the samples, those that were cut because the stack was deeper than perf's copy of it.
    pub too_deep_share: f64,
    /// How much of the sampled ranks' processor time the samples stand for.
    pub covered_share: Option<f64>,
}

/// Times are summed over ranks and threads. They are processor time, and wall time inside MPI and I/O calls.
#[derive(Clone, Debug, Serialize)]
pub struct FunctionFigures {
    pub function: String,
    /// Its hottest line, or else where it begins.
    pub site: Option<String>,
    pub module: Option<String>,
    pub kind: FunctionKind,
    /// With what is inlined into it.
    pub self_seconds: f64,
    pub total_seconds: f64,
    /// The rank that computed longest in it and in what it calls. For a call, the one that was longest in it.
    pub max_rank: u32,
    pub max_rank_seconds: f64,
    pub self_samples: u64,
    pub total_samples: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct PathStep {
    pub function: String,
    pub site: Option<String>,
}

impl PathStep {
    pub fn of(step: &Step) -> Self {
        Self { function: step.function.name.clone(), site: step.site.clone() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CallPath {
    pub call: String,
    /// Its site's exact time, shared among that site's paths by their samples.
    pub seconds: f64,
    /// With none, only the function that holds the site is known.
    pub samples: u64,
    /// Outermost first.
    pub path: Vec<PathStep>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HotFunction {
    pub function: String,
    /// The line with most of the excess.
    pub site: Option<String>,
    /// Its self time on a slow rank, less that on a typical one.
    pub excess_seconds: f64,
    /// One standard deviation of that.
    pub noise_seconds: f64,
    /// Of this function, on both sides.
    pub samples: u64,
    /// The user's routine that is inlined into it and holds most of its excess, and how much.
    pub inlined: Option<String>,
    pub inlined_excess_seconds: Option<f64>,
    /// The user's routine through which most of the excess reached that routine, or else the function itself.
    pub called_from: Option<String>,
    /// The callers of the same that carry most of the excess, outermost first.
    pub path: Vec<PathStep>,
}

/// A node of the tree into which the stuck ranks' stacks are merged. Its children follow it.
#[derive(Clone, Debug, Serialize)]
pub struct StackNode {
    pub depth: usize,
    #[serde(flatten)]
    pub step: PathStep,
    pub ranks: RankSet,
}
