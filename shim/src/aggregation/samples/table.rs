//! Sums a rank's samples by call path, for the whole run and for each open window.

use super::path::Doing;
use crate::clock::Instant;
use crate::pending::Pending;
use rankfold_archive::call_tree::{CallTree, Frame, NodeNumber, Weight};
use rankfold_archive::chunk::{Chunk, Header, Kind, SAMPLE_THREAD, Shape};
use rankfold_archive::totals::SampleCounts;
use rankfold_reducer::spots::{Spot, Spots};
use rankfold_reducer::units::{Nanos, WindowNumber};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

/// With its place in the index.
pub const BYTES_A_NODE: usize = 52;
const SAMPLES_A_CHUNK: usize = 1024;
const RECENT_SPOTS: usize = 512;

pub struct Sample<'a> {
    pub moment: Instant,
    pub time: Nanos,
    pub doing: Doing,
    pub path: &'a [Frame],
    /// The walk ran off the end of the kernel's copy.
    pub is_too_deep: bool,
}

/// The processor time that samples have stood for.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub computing: f64,
    pub idle: f64,
    pub in_calls: f64,
}

#[derive(Default)]
pub struct Table {
    pub paths: CallTree,
    pub counts: SampleCounts,
    /// Of the main thread and of the others, since these were last taken.
    pub seen: [Seen; 2],
    /// The latest of the main thread.
    pub recent: VecDeque<(Instant, Spot)>,
    open: BTreeMap<WindowNumber, OpenWindow>,
    first_open: WindowNumber,
    /// How many samples the chunks so far have had.
    sequence: u64,
}

#[derive(Default)]
struct OpenWindow {
    /// Those of the samples that are in chunks, and those of the rest.
    thinned: Spots,
    spots: Vec<Spot>,
    events: Vec<Event>,
}

struct Event {
    moment: Instant,
    time: Nanos,
    thread: u32,
    node: NodeNumber,
}

impl Table {
    pub fn add(&mut self, sample: Sample<'_>, thread: u32, window: WindowNumber, most_nodes: usize, pending: &Pending) {
        let (weight, seen) = (Weight::of_sample(sample.time, thread == 0), &mut self.seen[usize::from(thread != 0)]);
        match sample.doing {
            Doing::Computing => seen.computing += weight.seconds(),
            Doing::Idle => seen.idle += weight.seconds(),
            Doing::InCall => seen.in_calls += weight.seconds(),
            Doing::EndingCall => {}
        }
        self.counts.covered_micros += if sample.doing == Doing::EndingCall { 0 } else { weight.micros };
        if sample.doing == Doing::InCall {
            return;
        }
        let is_cut = sample.path.first() == Some(&Frame::Cut);
        self.counts.absorb(SampleCounts {
            samples: 1,
            cut: is_cut.into(),
            too_deep: sample.is_too_deep.into(),
            covered_micros: 0,
        });

        let (path, instruction) = match sample.path {
            [path @ .., Frame::Instruction(site)] => (path, Some(*site)),
            path => (path, None),
        };
        let shortened: Vec<_>;
        // The last eighth is kept for paths without callers.
        let path = if self.has_room_for(path, most_nodes / 8 * 7) {
            path
        } else {
            shortened = Frame::shortened(path).collect();
            if self.has_room_for(&shortened, most_nodes - 1) { &shortened } else { &shortened[..1] }
        };
        let mut node = self.paths.add(path.iter().copied(), Weight::default());
        if let Some(link) = instruction
            .filter(|_| path.len() > 1 || path[0] != Frame::Shortened)
            .map(|site| (node, Frame::Instruction(site)))
        {
            // Lines matter less than paths, so as the table fills they are kept only for hot functions, and then for no new one.
            let is_hot = self.paths.weight_mut(node).samples >= 8;
            let has_room = self.paths.len() < most_nodes / if is_hot { 2 } else { 8 };
            node = if has_room { self.paths.find_or_add(link) } else { self.paths.find(link).unwrap_or(node) };
        }
        self.paths.weight_mut(node).absorb(weight);
        if sample.doing == Doing::EndingCall {
            return;
        }

        let window = window.max(self.first_open);
        let open = self.open.entry(window).or_default();
        open.events.push(Event { moment: sample.moment, time: sample.time, thread, node });
        if let Some(site) = instruction {
            let spot = Spot { path: Frame::id_of(path), instruction: site.offset, seconds: weight.seconds() as f32 };
            open.spots.push(spot);
            if thread == 0 {
                self.recent.drain(..self.recent.len().saturating_sub(RECENT_SPOTS - 1));
                self.recent.push_back((sample.moment, spot));
            }
        }
        if open.events.len() >= SAMPLES_A_CHUNK {
            open.seal(window, &mut self.sequence, pending);
        }
    }

    fn has_room_for(&mut self, path: &[Frame], most_nodes: usize) -> bool {
        self.paths.len() + path.len() <= most_nodes
            || path.iter().try_fold(0, |parent, frame| self.paths.find((parent, *frame))).is_some()
    }

    pub fn close(&mut self, window: WindowNumber, pending: &Pending) -> Spots {
        self.first_open = window.next();
        let mut closed = self.open.remove(&window).unwrap_or_default();
        closed.seal(window, &mut self.sequence, pending);
        closed.thinned
    }

    /// The spots of all open windows so far. It also offers their samples.
    pub fn show_open(&mut self, pending: &Pending) -> Spots {
        let mut spots = Spots::of_rank(Vec::new());
        for (window, open) in &mut self.open {
            open.seal(*window, &mut self.sequence, pending);
            spots.absorb_later(&open.thinned);
        }
        spots
    }
}

impl OpenWindow {
    fn seal(&mut self, window: WindowNumber, sequence: &mut u64, pending: &Pending) {
        self.thinned.absorb_later(&Spots::of_rank(std::mem::take(&mut self.spots)));
        let policy = pending.events();
        self.events.retain(|event| policy.is_traced(event.moment));
        drop(policy);
        self.events.sort_by_key(|event| event.moment);
        let Some((first, last)) = self.events.first().zip(self.events.last()) else { return };
        let [start, end] = [first, last].map(|event| Nanos(event.moment.0));
        let header = Header { thread: SAMPLE_THREAD, sequence: *sequence, start, end, calls: 0 };
        let (mut chunk, mut positions, mut micros) = (Chunk { header, ..Chunk::default() }, FxHashMap::default(), 0);
        for Event { moment, time, thread, node } in self.events.drain(..) {
            let position = *positions.entry((node, thread, time)).or_insert_with(|| {
                let shape = Shape { kind: Kind::Sample, object: node, request: thread, ..Shape::default() };
                chunk.shapes.push(Shape { bytes_out: time.0 as u64, ..shape });
                chunk.shapes.len() - 1
            });
            let since_start = (moment.0 - start.0) as u64 / 1000;
            chunk.push(position, since_start - std::mem::replace(&mut micros, since_start), 0);
        }
        *sequence += chunk.rows.len() as u64;
        pending.offer(chunk, window..=window);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pending::Budget;
    use rankfold_reducer::calls::Site;

    #[test]
    fn a_full_table_keeps_all_time_and_the_functions_that_it_has_room_for() {
        let (mut table, pending) = (Table::default(), Pending::new(Box::leak(Box::new(Budget::new(1 << 20)))));
        let site = |offset| Site { module: 1, offset };
        for nth in 0..5000 {
            let function = site(if nth < 4000 { nth % 10 } else { nth });
            let path = [Frame::Caller(site(nth)), Frame::Function(function), Frame::Instruction(site(nth))];
            let (moment, time) = (Instant(nth.into()), Nanos::from_millis(1));
            let sample = Sample { moment, time, doing: Doing::Computing, path: &path, is_too_deep: false };
            table.add(sample, 0, WindowNumber(0), 256, &pending);
        }
        assert!((250..=256).contains(&table.paths.len()));
        let samples_in = |frame| {
            let sampled = table.paths.sampled().filter(|(node, _)| table.paths.path(*node).contains(&frame));
            sampled.map(|(_, weight)| weight.samples).sum::<u64>()
        };
        assert_eq!(samples_in(Frame::Function(site(3))), 400);
        let spots = table.close(WindowNumber(0), &pending);
        assert!((spots.list().iter().map(|spot| spot.seconds).sum::<f32>() - 5.0).abs() < 1e-3);
        assert!(spots.list().iter().all(|spot| table.paths.ids().any(|(id, _)| id == spot.path)));
    }
}
