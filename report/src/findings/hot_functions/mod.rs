//! Finds the functions in which one side has more time than the other, beyond what chance explains.

mod spot_contrast;
mod wording;

pub(super) use spot_contrast::SpotContrast;

use crate::model::{HotFunction, PathStep};
use crate::profile::Flame;
use crate::profile::noise::{BEYOND_NOISE, left_to_chance};
use crate::symbols::{Function, FunctionKind, Stack, Step};
use rankfold_archive::call_tree::{CallTree, Frame, NodeNumber};
use rankfold_reducer::spots::PathId;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// In standard deviations.
const LIKELY: f64 = 2.0;
/// A function is listed only with this share of the whole excess.
const LEAST_SHARE: f64 = 0.02;
/// Unless the samples show this share of the whole, the excess is not in the code that ran.
const LEAST_SEEN: f64 = 0.15;
/// A routine carries an excess if this share of it passes through.
const MOST: f64 = 0.6;
const MAX_LISTED: usize = 20;

/// The job's call paths, by the ids that windows have.
pub(crate) struct KnownPaths<'a> {
    pub tree: &'a CallTree,
    nodes: FxHashMap<PathId, NodeNumber>,
    /// The seconds that a sample of processor time stands for.
    pub period: f64,
}

impl<'a> KnownPaths<'a> {
    pub fn new(tree: &'a CallTree) -> Self {
        let computing = tree.sampled_outside_calls();
        let (seconds, samples) =
            computing.fold((0.0, 0.0), |sums, (_, weight)| (sums.0 + weight.seconds(), sums.1 + weight.samples as f64));
        Self { tree, nodes: tree.ids().collect(), period: crate::ratio(seconds, samples).unwrap_or(0.0) }
    }

    fn path(&self, id: PathId) -> Option<Vec<Frame>> {
        self.nodes.get(&id).map(|node| self.tree.path(*node))
    }
}

/// Sampled time on the slow side and on the typical one.
#[derive(Clone, Copy, Default)]
pub(super) struct Seconds {
    /// For one rank or thread.
    pub means: [f64; 2],
    /// Of those means, if samples were independent and stood for a second each.
    variances: [f64; 2],
    /// The variance that thinning has added.
    rounding: f64,
    /// Over all ranks of both sides.
    sum: f64,
}

impl Seconds {
    /// `sum` is over so many ranks or threads.
    pub fn of_side(side: usize, sum: f64, members: f64) -> Self {
        let mut seconds = Self { sum, ..Self::default() };
        (seconds.means[side], seconds.variances[side]) = (sum / members, sum / members.powi(2));
        seconds
    }

    pub fn absorb(&mut self, other: &Self) {
        self.means = [0, 1].map(|side| self.means[side] + other.means[side]);
        self.variances = [0, 1].map(|side| self.variances[side] + other.variances[side]);
        self.rounding += other.rounding;
        self.sum += other.sum;
    }

    pub fn excess(&self) -> f64 {
        self.means[0] - self.means[1]
    }

    fn both(&self) -> f64 {
        self.means[0] + self.means[1]
    }
}

type Sampled = (Stack, Seconds);
/// A step, the stacks that share it, and their sum.
type Group<'a> = (&'a Arc<Step>, Vec<&'a Sampled>, Seconds);

pub(super) struct Difference {
    /// None is empty.
    pub stacks: Vec<Sampled>,
    /// With the samples whose paths are not known.
    pub all: Seconds,
    /// How long samples could have been taken, on each side.
    pub room: [f64; 2],
    pub period: f64,
}

fn sum(stacks: &[&Sampled]) -> Seconds {
    let mut sum = Seconds::default();
    stacks.iter().for_each(|(_, seconds)| sum.absorb(seconds));
    sum
}

/// The stacks under each of their keys, most excess first.
fn grouped<'a, Key: Ord, Keys: IntoIterator<Item = (Key, &'a Arc<Step>)>>(
    stacks: &[&'a Sampled],
    keys: impl Fn(&'a Stack) -> Keys,
) -> Vec<Group<'a>> {
    let mut groups = BTreeMap::<Key, (_, Vec<&Sampled>)>::new();
    for sampled in stacks {
        for (key, step) in keys(&sampled.0) {
            let (_, members) = groups.entry(key).or_insert((step, Vec::new()));
            // A recursive function counts once.
            if members.last().is_none_or(|last| !std::ptr::eq(*last, *sampled)) {
                members.push(sampled);
            }
        }
    }
    let with_sum = |(step, members): (_, Vec<_>)| {
        let seconds = sum(&members);
        (step, members, seconds)
    };
    let mut groups: Vec<_> = groups.into_values().map(with_sum).collect();
    groups.sort_by(|left, right| right.2.excess().total_cmp(&left.2.excess()));
    groups
}

fn by_function(step: &Arc<Step>) -> (usize, &Arc<Step>) {
    (step.function.id, step)
}

/// What comes before the first step in `function`.
fn callers_of<'a>(stack: &'a Stack, function: &Arc<Function>) -> Vec<&'a Arc<Step>> {
    stack.with_inlined().take_while(|step| step.function != *function).collect()
}

/// What the samples add to a finding.
#[derive(Default)]
pub struct Explanation {
    /// `None` without samples.
    pub hot_functions: Option<Vec<HotFunction>>,
    pub sentences: Vec<String>,
    pub flame: Flame,
}

impl Difference {
    fn noise(&self, seconds: &Seconds) -> f64 {
        let of_side = |side: usize| seconds.variances[side] * left_to_chance(seconds.means[side] / self.room[side]);
        (self.period * (of_side(0) + of_side(1)) + seconds.rounding).sqrt()
    }

    fn stands_out(&self, seconds: &Seconds, deviations: f64) -> bool {
        seconds.excess() > deviations * self.noise(seconds)
    }

    /// `whole` is the excess that is to be explained, and `what` its name in the sentences.
    pub fn explain(&self, whole: f64, what: &str) -> Explanation {
        let hot_functions = if whole > 0.0 { self.hot_functions(whole) } else { Vec::new() };
        let sentences = if whole > 0.0 { self.sentences(&hot_functions, whole, what) } else { Vec::new() };
        Explanation {
            hot_functions: (!self.stacks.is_empty()).then_some(hot_functions),
            sentences,
            flame: self.flame(),
        }
    }

    /// Most excess first.
    pub fn hot_functions(&self, whole: f64) -> Vec<HotFunction> {
        let mut functions = grouped(&Vec::from_iter(&self.stacks), |stack| stack.steps.last().map(by_function));
        let seen = functions.first().map_or(0.0, |(_, _, seconds)| seconds.excess()).max(self.all.excess());
        functions.retain(|(step, _, seconds)| {
            seen >= LEAST_SEEN * whole
                && seconds.excess() >= LEAST_SHARE * whole
                && step.function.kind != FunctionKind::Gap
        });
        // If the excess is certain and those beyond doubt do not explain it, the rest must be among the likely ones.
        let beyond_doubt = functions.iter().filter(|(_, _, seconds)| self.stands_out(seconds, BEYOND_NOISE));
        let unexplained = self.all.excess() - beyond_doubt.map(|(_, _, seconds)| seconds.excess()).sum::<f64>();
        let is_spread = unexplained >= whole / 2.0 && self.stands_out(&self.all, BEYOND_NOISE);
        functions.retain(|(_, _, seconds)| self.stands_out(seconds, if is_spread { LIKELY } else { BEYOND_NOISE }));
        functions.iter().take(MAX_LISTED).map(|function| self.hot_function(function)).collect()
    }

    fn hot_function(&self, group @ (step, stacks, seconds): &Group<'_>) -> HotFunction {
        let inlined = self.carrier(stacks, |stack| stack.with_inlined().skip(stack.steps.len()).collect());
        let (innermost, its_stacks, _) = inlined.as_ref().unwrap_or(group);
        let lines = grouped(its_stacks, |stack| stack.line().map(|line| (&line.site, line)));
        let caller = self.carrier(its_stacks, |stack| callers_of(stack, &innermost.function));
        HotFunction {
            function: step.function.name.clone(),
            site: lines.first().and_then(|(line, _, _)| line.site.clone()),
            excess_seconds: seconds.excess(),
            noise_seconds: self.noise(seconds),
            samples: (seconds.sum / self.period).round() as u64,
            inlined: inlined.as_ref().map(|(step, _, _)| step.function.name.clone()),
            inlined_excess_seconds: inlined.as_ref().map(|(_, _, part)| part.excess().min(seconds.excess())),
            called_from: caller.map(|(step, _, _)| step.function.name.clone()),
            path: path_to(&innermost.function, its_stacks.clone()),
        }
    }

    /// Among the `steps` of `stacks`, the innermost routine of the user's through which most of their excess passes.
    fn carrier<'a>(
        &self,
        stacks: &[&'a Sampled],
        steps: impl Fn(&'a Stack) -> Vec<&'a Arc<Step>>,
    ) -> Option<Group<'a>> {
        let is_users = |step: &&Arc<Step>| step.function.kind == FunctionKind::Program;
        let (least, mut routines) = (
            MOST * sum(stacks).excess(),
            grouped(stacks, |stack| steps(stack).into_iter().filter(is_users).map(by_function)),
        );
        routines.retain(|(_, _, seconds)| seconds.excess() >= least && self.stands_out(seconds, LIKELY));
        // Each has more than half, so they lie on one path, and the innermost is the one with most of them outside it.
        let is_carrier = |step: &&Arc<Step>| routines.iter().any(|(other, _, _)| other.function == step.function);
        let depth = |(routine, members, _): &&Group<'a>| {
            members
                .iter()
                .map(|(stack, _)| callers_of(stack, &routine.function).into_iter().filter(is_carrier).count())
                .max()
        };
        routines.iter().max_by_key(depth).cloned()
    }

    pub fn flame(&self) -> Flame {
        let mut flame = Flame::default();
        self.stacks.iter().for_each(|(stack, seconds)| flame.add(stack, seconds.means));
        flame
    }
}

/// Goes outwards from a function, each time to the caller that carries most of the excess.
fn path_to(function: &Arc<Function>, mut stacks: Vec<&Sampled>) -> Vec<PathStep> {
    let mut path = Vec::new();
    for outwards in 0.. {
        let caller = |stack| callers_of(stack, function).into_iter().nth_back(outwards);
        let likeliest = grouped(&stacks, |stack| caller(stack).map(by_function)).into_iter().next();
        let Some((_, members, _)) = likeliest.filter(|(_, _, seconds)| seconds.excess() > 0.0) else { break };
        let lines = grouped(&members, |stack| caller(stack).map(|step| (&step.site, step)));
        path.extend(lines.first().map(|(step, _, _)| PathStep::of(step)));
        stacks = members;
    }
    path.reverse();
    path
}
