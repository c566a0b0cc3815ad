//! Shares each site's exact time among the paths that led to it.

use super::Profile;
use crate::model::{CallPath, PathStep};
use crate::symbols::Symbols;
use rankfold_archive::call_tree::{Frame, Weight};
use rankfold_archive::digest::Digest;
use rankfold_reducer::calls::{CallId, CallInfo, Role, Site};
use std::collections::BTreeMap;

impl Profile {
    /// Costliest first.
    pub fn call_paths(&self, digest: &Digest, symbols: &mut Symbols, calls: &[CallInfo]) -> Vec<CallPath> {
        let mut sampled = BTreeMap::<(CallId, Site), Vec<(Vec<Frame>, Weight)>>::new();
        for (node, weight) in self.paths.sampled() {
            if let [callers @ .., Frame::Call(call)] = &self.paths.path(node)[..]
                && let [.., Frame::Caller(site)] = callers
            {
                sampled.entry((*call, *site)).or_default().push((callers.to_vec(), weight));
            }
        }
        let mut named = BTreeMap::<(&str, Vec<PathStep>), (f64, u64)>::new();
        for (key @ (call, site), sum) in &digest.sites {
            let (call, seconds) = (&calls[call.index()], sum.counters.time.seconds());
            if matches!(call.role, Role::Init | Role::Finalize) || seconds == 0.0 {
                continue;
            }
            let unsampled = || vec![(vec![Frame::Caller(*site)], Weight::default())];
            let paths = sampled.remove(key).unwrap_or_else(unsampled);
            let whole: f64 = paths.iter().map(|(_, weight)| weight.seconds()).sum();
            for (callers, weight) in paths {
                let stack = symbols.stack(symbols.without_start(&callers), calls);
                let sum =
                    named.entry((&call.name, stack.steps.iter().map(|step| PathStep::of(step)).collect())).or_default();
                *sum = (
                    sum.0 + seconds * crate::ratio(weight.seconds(), whole).unwrap_or(1.0),
                    sum.1.saturating_add(weight.samples),
                );
            }
        }
        let figures = |((call, path), (seconds, samples)): ((&str, _), _)| CallPath {
            call: call.to_owned(),
            seconds,
            samples,
            path,
        };
        let mut paths: Vec<_> = named.into_iter().map(figures).collect();
        paths.sort_by(|left, right| right.seconds.total_cmp(&left.seconds));
        paths
    }
}
