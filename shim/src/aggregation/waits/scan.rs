//! Reads a chunk's rows: one by one around those that may be part of a long wait, and in bulk between them.

use super::Known;
use super::lanes::Lanes;
use super::open_window::OpenWindow;
use super::steps::Step;
use super::thread::{Call, ThreadWaits};
use crate::aggregation::batch::Batch;
use rankfold_archive::chunk::{Kind, OVERFLOW, Row, Shape};
use rankfold_archive::communication::Effect;
use rankfold_reducer::units::Nanos;
use rankfold_reducer::waits::{Class, ClassSum, Partner, Place};

/// A lane with fewer uses in a chunk may have been waited for, however short and dense the calls around it.
const RARE: u32 = 16;
/// The rows that are followed on each side of a notable one, beyond two for each shape that starts a request.
const CONTEXT: usize = 12;
/// Where most rows are skipped, those around every such use of the busiest lane are followed. Both ends agree on them.
const PERIOD: u64 = 2048;
/// A bulk sum has the count above this bit, and the time below.
const COUNT_SHIFT: u32 = 40;

struct Scan<'a> {
    thread: &'a mut ThreadWaits,
    lanes: &'a mut Lanes,
    open: &'a mut OpenWindow,
    rows: &'a [Row],
    overflow: std::slice::Iter<'a, u64>,
    /// By shape, then the last chunk's last call, then no call.
    steps: Vec<Step>,
    bulk: Vec<u64>,
    call: Call,
    of_call: usize,
    cursor: i64,
}

pub(super) fn scan(thread: &mut ThreadWaits, batch: &Batch, known: &Known, lanes: &mut Lanes, open: &mut OpenWindow) {
    let length = batch.chunk.header.end.0.abs_diff(batch.chunk.header.start.0);
    let (chunk, mut steps) = (&batch.chunk, Vec::with_capacity(batch.entries.len() + 2));
    let shapes = chunk.shapes.iter().zip(&batch.entries);
    steps.extend(shapes.map(|(shape, entry)| Step::new(shape, entry.key.head(), thread.number, known, lanes)));
    let uses = uses_of_lanes(batch, &steps, lanes);
    let limits = limits(batch, &steps, &uses);
    let has_rare = limits.contains(&0);
    let marks = marks(&uses, lanes, chunk.rows.len()).filter(|_| thread.is_dense).collect::<Vec<_>>();
    let weight_of_mark = (length / (4 * marks.len().max(1)) as u64) as f32;
    let context = CONTEXT + 2 * steps.iter().filter(|step| step.effect.posts()).count();
    // Going over to the bulk and back visits every shape.
    let least_stretch = 2 * context + 2 * steps.len() + CONTEXT;
    let (call, step) = thread.carried.take().unwrap_or_default();
    let (call, of_call, bulk) = (Call { is_notable: true, ..call }, steps.len(), vec![0; steps.len()]);
    steps.extend([step, Step::default()]);
    let (rows, overflow, cursor) = (&chunk.rows[..], chunk.overflow.iter(), chunk.header.start.0);
    let mut scan = Scan { thread, lanes, open, rows, overflow, steps, bulk, call, of_call, cursor };

    let (mut position, mut skipped, may_skip) = (0, 0, rows.len() >= least_stretch);
    for mark in marks.into_iter().chain([rows.len() + CONTEXT]) {
        let stop = mark.saturating_sub(CONTEXT).max(position);
        while position < stop {
            let quiet = if may_skip { first_notable(&rows[position..stop], &limits, has_rare) } else { None };
            let notable = quiet.map_or(stop, |quiet| position + quiet);
            if notable - position >= least_stretch {
                position = scan.follow(position, position + context);
                let is_call = |row: &usize| scan.steps[usize::from(rows[*row][0])].is_timed;
                let end = (position..=notable - context).rev().find(is_call).unwrap_or(position);
                scan.skip(position, end);
                (position, skipped) = (end, skipped + end - position);
            }
            position = scan.follow(position, (notable + 1).min(stop));
        }
        scan.thread.stands_for = weight_of_mark;
        position = scan.follow(position, (mark + CONTEXT).min(rows.len()));
        scan.thread.stands_for = 0.0;
    }
    if may_skip {
        scan.thread.is_dense = skipped > rows.len() / 2;
    }
    scan.finish(batch);
}

/// Without rare shapes, blocks of rows can be passed over at once. A shape's number is too small to matter to that.
fn first_notable(rows: &[Row], limits: &[u16], has_rare: bool) -> Option<usize> {
    const BLOCK: usize = 32;
    let is_quiet = |block: &&[Row]| block.as_flattened().iter().fold(0, |all, one| all | one) < Class::SHORT.0 as u16;
    let passed = if has_rare { 0 } else { BLOCK * rows.chunks_exact(BLOCK).take_while(is_quiet).count() };
    let is_notable = |[shape, gap, duration]: &Row| (gap | duration) >= limits[usize::from(*shape)];
    rows[passed..].iter().position(is_notable).map(|later| passed + later)
}

fn uses_of_lanes(batch: &Batch, steps: &[Step], lanes: &Lanes) -> Vec<u32> {
    let mut uses = vec![0; lanes.lanes.len()];
    for (step, entry) in steps.iter().zip(&batch.entries).filter(|(step, _)| step.effect.takes_number()) {
        uses.get_mut(usize::from(step.lane)).into_iter().for_each(|uses| *uses += u32::from(entry.count));
    }
    uses
}

/// The rows at which the busiest lane's count passes a multiple of [`PERIOD`], if its uses are spread evenly.
fn marks(uses: &[u32], lanes: &Lanes, rows: usize) -> impl Iterator<Item = usize> + use<> {
    let busiest = uses.iter().zip(&lanes.lanes).max_by_key(|(uses, _)| **uses);
    let (uses, count) = busiest.map_or((0, 0), |(uses, lane)| (u64::from(*uses), lane.count));
    (count.next_multiple_of(PERIOD) - count..uses)
        .step_by(PERIOD as usize)
        .map(move |nth| (nth * rows as u64 / uses) as usize)
}

/// For each shape, the gap or duration from which a row is notable.
fn limits(batch: &Batch, steps: &[Step], uses: &[u32]) -> Vec<u16> {
    let limit = |(step, shape): (&Step, &Shape)| {
        let is_rare = uses.get(usize::from(step.lane)).is_some_and(|uses| *uses < RARE);
        if is_rare || matches!(shape.kind, Kind::FailedPolls | Kind::Nested) { 0 } else { Class::SHORT.0 as u16 }
    };
    steps.iter().zip(&batch.chunk.shapes).map(limit).collect()
}

impl Scan<'_> {
    /// Goes on past `end` to the last detail of a call. Returns where it stopped.
    fn follow(&mut self, mut position: usize, end: usize) -> usize {
        while position < end {
            let [shape, gap, duration] = self.rows[position];
            let (shape, gap, time) = (usize::from(shape), self.widen(gap), self.widen(duration));
            if self.steps[shape].is_timed {
                self.end_call();
                let (step, start) = (&self.steps[shape], self.cursor.wrapping_add(gap));
                let (outside, is_notable) = (start.wrapping_sub(self.thread.inside), time >= step.long);
                self.call = Call { start, time, outside, is_notable, ..Call::default() };
                (self.of_call, self.cursor) = (shape, start.wrapping_add(time));
                self.thread.inside = self.thread.inside.wrapping_add(if step.is_communication { time } else { 0 });
            }
            let later = &self.rows[position + 1..];
            let details = later.iter().take_while(|[shape, ..]| self.steps[usize::from(*shape)].is_detail).count();
            let is_reversed = self.steps[shape].effect == Effect::Complete;
            for nth in 0..=details {
                // A wait lists its requests last first.
                let row = position + if is_reversed && nth > 0 { details + 1 - nth } else { nth };
                let step = &self.steps[usize::from(self.rows[row][0])];
                if step.effect != Effect::Nothing {
                    self.thread.follow(step, &mut self.call, self.cursor, self.lanes, self.open);
                }
            }
            position += 1 + details;
        }
        position
    }

    #[inline(always)]
    fn widen(&mut self, value: u16) -> i64 {
        if value == OVERFLOW { self.overflow.next().map_or(0, |wide| *wide as i64) } else { value.into() }
    }

    #[inline(always)]
    fn end_call(&mut self) {
        let step = &mut self.steps[self.of_call];
        if self.call.is_notable {
            self.thread.end_call(self.call, step, self.open);
        } else {
            (step.count, step.time) = (step.count + 1, step.time.wrapping_add(self.call.time));
        }
    }

    /// Counts short calls that follow each other closely. None of them is picked.
    #[inline(never)]
    fn skip(&mut self, start: usize, end: usize) {
        self.end_call();
        (self.call, self.of_call) = (Call::default(), self.steps.len() - 1);
        let (bulk, mut gaps) = (&mut self.bulk[..], 0);
        for &[shape, gap, duration] in &self.rows[start..end] {
            bulk[usize::from(shape)] += 1 << COUNT_SHIFT | u64::from(duration);
            gaps += i64::from(gap);
        }
        self.cursor += gaps;
        for (step, sum) in self.steps.iter_mut().zip(&*bulk) {
            let time = (sum % (1 << COUNT_SHIFT)) as i64;
            (step.count, step.time) = (step.count + (sum >> COUNT_SHIFT), step.time + time);
            self.cursor += time;
            self.thread.inside += if step.is_communication { time } else { 0 };
        }
        for (step, sum) in self.steps.iter().zip(bulk).filter(|(_, sum)| **sum > 0) {
            let count = std::mem::take(sum) >> COUNT_SHIFT;
            if let Some(lane) = self.lanes.lanes.get_mut(usize::from(step.lane)).filter(|_| step.effect.takes_number())
            {
                lane.pass(count, self.cursor, self.cursor - self.thread.inside);
            }
            self.lanes.requests.get_mut(step.request as usize).into_iter().for_each(|posted| posted.owner = 0);
        }
    }

    fn finish(self, batch: &Batch) {
        self.thread.carried = Some((self.call, Step { count: 0, time: 0, ..self.steps[self.of_call] }));
        // Many shapes share a site, so they are summed by that before any is looked up.
        let mut sums = vec![[(0, ClassSum::default()); 2]; batch.site_times.len()];
        for (position, (step, entry)) in self.steps.iter().zip(&batch.entries).enumerate() {
            if step.is_communication {
                let (of_sum, sum) = &mut sums[usize::from(entry.times)][usize::from(step.effect.may_wait())];
                let time = Nanos(step.time);
                sum.absorb(ClassSum { count: step.count, bytes: 0, time, in_window: time });
                *of_sum = position;
            }
        }
        for (position, sum) in sums.into_iter().flatten().filter(|(_, sum)| sum.count > 0) {
            let step = &self.steps[position];
            let place = Place { call: step.call, site: step.site, class: step.class(), partner: Partner::Several };
            self.open.add(place, sum);
        }
    }
}
