//! The fast path, which appends short calls and their details for as long as they come.

use super::{Batch, FastKind, fast_kind_of};
use crate::aggregation::overlap::Busy;
use crate::clock::{Instant, Ruler, Scale, Ticks};
use crate::record::ring::{Cell, Ring};
use rankfold_archive::chunk::OVERFLOW;
use rankfold_reducer::units::Nanos;
use std::ops::Range;

/// How far the fast path may go.
pub struct Bounds<'a> {
    pub scale: &'a Scale,
    /// The end of the last entry, moved on by the loop.
    pub cursor: &'a mut Instant,
    /// How much of the time after `cursor` is counted already, and is no computation.
    pub counted: Nanos,
    /// A call that ends here or later belongs to another window.
    pub end: Instant,
}

impl Batch {
    /// Returns the position of the first record that it left. If `LIST`, it notes when the thread was busy.
    pub fn append_usual<const LIST: bool>(
        &mut self,
        ring: &Ring,
        waiting: Range<u64>,
        bounds: Bounds<'_>,
        busy: &mut Vec<Busy>,
    ) -> u64 {
        if self.is_empty() {
            return waiting.start;
        }
        let room = self.max_rows.saturating_sub(self.chunk.rows.len());
        let all = ring.cells_in_a_row(waiting.start..waiting.end.min(waiting.start + room as u64));
        let first_time = all.iter().map(|cell| cell.times().0).find(|start| *start != Ticks(0));
        // Details have no times, so any ruler serves for them alone.
        let ruler = bounds.scale.ruler(first_time.unwrap_or_default(), bounds.end);
        self.chunk.rows.reserve(all.len());
        let first_row = self.chunk.rows.len();
        let (mut cells, mut cursor) = (all, bounds.cursor.since(ruler.start).0 as u64);
        loop {
            cells = &cells[self.append_predicted::<LIST>(cells, &ruler, &mut cursor, busy)..];
            if !cells.first().is_some_and(|cell| self.learn(cell)) {
                break;
            }
        }
        let mut appended = self.chunk.rows[first_row..].iter().map(|[entry, gap, _]| (usize::from(*entry), *gap));
        if let Some((first_call, gap)) = appended.find(|(entry, _)| self.entries[*entry].fast_kind == FastKind::Call) {
            self.entries[first_call].gap -= bounds.counted.0.min(gap.into()) as u32;
        }
        *bounds.cursor = ruler.start.plus(Nanos(cursor as i64));
        waiting.start + (all.len() - cells.len()) as u64
    }

    /// Makes `cell` the prediction. False if it was that already, or the fast path cannot take it.
    #[inline(always)]
    fn learn(&mut self, cell: &Cell) -> bool {
        let (key, predicted) = (cell.key(), self.entries[self.last].next);
        fast_kind_of(key.head()) != FastKind::Slow && !self.is_full() && usize::from(predicted) != self.find_or_add(key)
    }

    /// Returns how many of `cells` it appended. `cursor` is in nanoseconds on the ruler, and may be negative.
    #[inline(never)]
    fn append_predicted<const LIST: bool>(
        &mut self,
        cells: &[Cell],
        ruler: &Ruler,
        cursor: &mut u64,
        busy: &mut Vec<Busy>,
    ) -> usize {
        let (entries, durations, rows) = (&mut self.entries[..], &self.short_durations[..], &mut self.chunk.rows);
        let (mut next, mut last_end, mut appended) = (entries[self.last].next, *cursor, 0);
        // A call's bucket is counted a turn later. Its address is known last, and later loads may wait for it.
        let nowhere = std::cell::Cell::new(0_u16);
        let mut bucket = &nowhere;
        for (cell, row) in cells.iter().zip(rows.spare_capacity_mut()) {
            let Some(entry) = entries.get_mut(usize::from(next)).filter(|entry| cell.has_key(&entry.key)) else {
                break;
            };
            if entry.fast_kind == FastKind::Call {
                let (start, end) = cell.times();
                let Some((start, end)) = ruler.measure(start, end) else { break };
                let (gap, duration) = (start.wrapping_sub(last_end), end.wrapping_sub(start));
                // As an unsigned number, a negative gap fails this test too.
                if (gap | duration) >= u64::from(OVERFLOW) {
                    break;
                }
                let Some(durations) = durations.get(usize::from(entry.times)) else { break };
                bucket.set(bucket.get().wrapping_add(1));
                bucket = &durations.0[bucket_of_short(duration as u16)];
                entry.time = entry.time.wrapping_add(duration as u32);
                entry.gap = entry.gap.wrapping_add(gap as u32);
                if LIST {
                    busy.push(Busy::new(
                        Instant(ruler.start.0.wrapping_add(start as i64)),
                        Nanos(duration as i64),
                        entry.occupation,
                    ));
                }
                row.write([next, gap as u16, duration as u16]);
                last_end = end;
            } else {
                row.write([next, 0, 0]);
            }
            entry.count = entry.count.wrapping_add(1);
            next = entry.next;
            appended += 1;
        }
        bucket.set(bucket.get().wrapping_add(1));
        // SAFETY: the loop wrote that many rows of the spare capacity.
        unsafe { rows.set_len(rows.len() + appended) };
        if let Some([last, ..]) = rows.last().filter(|_| appended > 0) {
            self.last = usize::from(*last);
            let entry = &entries[self.last];
            self.from = if entry.fast_kind == FastKind::Call { entry.key.head().address() } else { entry.from };
        }
        *cursor = last_end;
        appended
    }
}

/// `Histogram::bucket` without its test for zero.
#[inline(always)]
fn bucket_of_short(duration: u16) -> usize {
    (u32::from(duration) * 2 + 1).ilog2() as usize
}

#[cfg(test)]
mod tests {
    use rankfold_archive::totals::Histogram;

    #[test]
    fn short_durations_fall_into_the_archives_buckets() {
        for duration in 0..=u16::MAX {
            assert_eq!(super::bucket_of_short(duration), usize::from(Histogram::bucket(duration.into())));
        }
    }
}
