//! Draws a rank's stack samples as nested slices, on a track for each thread.

use super::trace::{Trace, TrackId};
use crate::events::batch_channel::Stopped;
use crate::events::source::Source;
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_report::symbols::Function;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A thread's track, and the slices that are open on it.
struct Lane {
    track: TrackId,
    open: Vec<Arc<Function>>,
    until: Nanos,
}

impl Lane {
    fn close_to(&mut self, depth: usize, trace: &mut Trace<'_>) {
        self.open.drain(depth..).for_each(|_| trace.end(self.track, self.until));
    }
}

/// A sample is drawn over the time that it stands for, which ends when it was taken. Neighbours share their callers.
pub fn write(source: &mut Source<'_>, rank: Rank, process: TrackId, trace: &mut Trace<'_>) -> Result<(), Stopped> {
    let (kept, calls) = (source.run.samples(rank), &source.run.manifest().calls);
    source.symbols.add_modules(&kept.modules);
    let (mut lanes, mut stacks) = (BTreeMap::new(), FxHashMap::default());
    for sample in &kept.samples {
        let lane = lanes.entry(sample.thread).or_insert_with(|| {
            let name = match sample.thread {
                0 => "samples of the main thread".to_owned(),
                number => format!("samples of worker {number}"),
            };
            Lane { track: trace.slice_track(Some(process), &name), open: Vec::new(), until: Nanos::ZERO }
        });
        let stack =
            stacks.entry(sample.node).or_insert_with(|| source.symbols.stack(&kept.paths.path(sample.node), calls));
        let follows = sample.moment - lane.until <= sample.time + Nanos(sample.time.0 / 2);
        let shared =
            lane.open.iter().zip(&stack.steps).take_while(|(open, step)| follows && **open == step.function).count();
        lane.close_to(shared, trace);
        let start = if follows { lane.until } else { sample.moment - sample.time };
        for step in &stack.steps[shared..] {
            trace.begin(lane.track, start, &step.function.name);
            lane.open.push(step.function.clone());
        }
        lane.until = sample.moment.max(start);
        trace.advance()?;
    }
    lanes.values_mut().for_each(|lane| lane.close_to(0, trace));
    Ok(())
}
