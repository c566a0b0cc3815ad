//! The chunk that a thread is filling, with what is counted of it.
//!
//! A record is looked up among the shapes seen in this chunk. Each shape remembers which came after
//! it last time, so in a program that repeats itself the look-up is one comparison. Counts are kept
//! by shape and times by site, and are spread over the rank's tables only when the chunk is sealed.

use super::definitions;
use super::overlap::Busy;
use super::part::Occupation;
use crate::clock::{Instant, Scale};
use crate::record::ring::Ring;
use crate::record::{Facts, Head, Key};
use hashbrown::HashTable;
use rankfold_archive::chunk::{Chunk, Kind, NO_TAG, OVERFLOW, Shape};
use rankfold_reducer::calls::Site;
use rankfold_reducer::units::Nanos;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;

/// A shape, as it followed one site.
#[repr(align(64))]
pub struct Entry {
    pub key: Key,
    pub count: u32,
    /// Its place in [`Batch::tallies`].
    pub tally: u32,
    /// The entry that followed it last time.
    next: u16,
    way: Way,
    occupation: Occupation,
    /// The address of the call before it.
    from: usize,
}

const _: () = assert!(size_of::<Entry>() == 64);

/// Whether the quick loop may append an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Call,
    Detail,
    Slow,
}

/// The times of one call at one site after one other site and, for I/O, on one file.
pub struct Tally {
    /// The quick loop adds here: these times lie in the batch's window, which does not have them yet.
    pub time: Nanos,
    pub gap: Nanos,
    /// By `Histogram::bucket`.
    pub durations: [u64; 64],
    /// Times that the windows were given one by one.
    pub other_time: Nanos,
    pub other_gap: Nanos,
    pub head: Head,
    pub file: u32,
    pub from: Site,
    pub site: Site,
}

#[derive(Default)]
pub struct Batch {
    pub chunk: Chunk,
    /// In step with the chunk's shapes.
    pub entries: Vec<Entry>,
    pub tallies: Vec<Tally>,
    entry_index: HashTable<u16>,
    tally_index: FxHashMap<(usize, Head, u32), u32>,
    pub sites: Sites,
    /// The entry of the last row.
    last: usize,
    /// The address of the last call that was not nested.
    pub from: usize,
    max_rows: usize,
    max_shapes: usize,
}

/// Sites by address. They are forgotten with each chunk, because a module may be unloaded.
#[derive(Default)]
pub struct Sites(FxHashMap<usize, Site>);

impl Sites {
    pub fn at(&mut self, address: usize) -> Site {
        *self.0.entry(address).or_insert_with(|| definitions::site(address))
    }
}

/// How far the quick loop may go.
pub struct Bounds<'a> {
    pub scale: &'a Scale,
    /// The end of the last entry, moved on by the loop.
    pub cursor: &'a mut Instant,
    /// A call that ends here or later belongs to another window.
    pub end: Instant,
}

impl Batch {
    /// So that a count in an entry cannot overflow, and a shape's number fits a row.
    pub const MAX_ROWS: usize = 1 << 15;

    pub fn open(&mut self, max_rows: usize) {
        self.max_rows = max_rows;
        self.max_shapes = (max_rows / 16).max(16);
    }

    pub fn is_empty(&self) -> bool {
        self.chunk.rows.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.chunk.rows.len() >= self.max_rows || self.entries.len() >= self.max_shapes
    }

    /// Appends any entry. The caller accounts for its times.
    pub fn append(&mut self, key: Key, gap: Nanos, duration: Nanos) -> &mut Tally {
        let index = self.find_or_add(key);
        self.chunk.push(index, gap.0 as u64, duration.0 as u64);
        self.last = index;
        if matches!(key.head().kind(), Some(Kind::Call | Kind::FailedPolls)) {
            self.from = key.head().address();
        }
        let entry = &mut self.entries[index];
        entry.count += 1;
        &mut self.tallies[entry.tally as usize]
    }

    /// The quick loop: appends short calls and details for as long as they come, and returns the
    /// position of the first record that it left. If `LIST`, it notes when the thread was busy.
    pub fn append_usual<const LIST: bool>(
        &mut self,
        ring: &Ring,
        waiting: Range<u64>,
        bounds: &mut Bounds<'_>,
        busy: &mut Vec<Busy>,
    ) -> u64 {
        let mut position = waiting.start;
        let room = (self.max_rows.saturating_sub(self.chunk.rows.len()) as u64).min(waiting.end - position);
        let end = position + room;
        while position < end && !self.is_empty() {
            let before = position;
            position = self.append_predicted::<LIST>(ring, position..end, bounds, busy);
            if position == end || !(self.learn(ring.get(position).key) || position > before) {
                break;
            }
        }
        position
    }

    /// Makes `key` the prediction. False if it was that already, or the quick loop cannot take it.
    fn learn(&mut self, key: Key) -> bool {
        let predicted = self.entries[self.last].next;
        if way_of(key.head()) == Way::Slow || self.is_full() {
            return false;
        }
        usize::from(predicted) != self.find_or_add(key)
    }

    #[inline(never)]
    fn append_predicted<const LIST: bool>(
        &mut self,
        ring: &Ring,
        waiting: Range<u64>,
        bounds: &mut Bounds<'_>,
        busy: &mut Vec<Busy>,
    ) -> u64 {
        let (entries, tallies, rows) = (&mut self.entries[..], &mut self.tallies[..], &mut self.chunk.rows);
        // Times are counted from the scale's anchor here, which saves an addition for each.
        let (scale, anchor) = (*bounds.scale, bounds.scale.anchor());
        let (mut cursor, window_end) = (bounds.cursor.since(anchor).0, bounds.end.0.saturating_sub(anchor.0));
        let mut next = entries[self.last].next;
        let cells = ring.cells_in_a_row(waiting.clone());
        rows.reserve(cells.len());
        let mut appended = 0;
        for (cell, row) in cells.iter().zip(rows.spare_capacity_mut()) {
            let Some(entry) = entries.get_mut(usize::from(next)).filter(|entry| cell.has_key(&entry.key)) else {
                break;
            };
            if entry.way == Way::Call {
                let (start, end) = cell.times();
                let (start, end) = (scale.since_anchor(start).0, scale.since_anchor(end).0);
                let (gap, duration) = (start.wrapping_sub(cursor) as u64, end.wrapping_sub(start) as u64);
                // As unsigned numbers, negative times fail this test too.
                if (gap | duration) >= u64::from(OVERFLOW) || end >= window_end {
                    break;
                }
                let Some(tally) = tallies.get_mut(entry.tally as usize) else { break };
                tally.time.0 = tally.time.0.wrapping_add(duration as i64);
                tally.gap.0 = tally.gap.0.wrapping_add(gap as i64);
                tally.durations[bucket_of_short(duration as u16)] += 1;
                if LIST {
                    let [start, end] = [start, end].map(|time| Instant(anchor.0.wrapping_add(time)));
                    busy.push(Busy { start, end, occupation: entry.occupation });
                }
                row.write([next, gap as u16, duration as u16]);
                cursor = end;
            } else if entry.way == Way::Detail {
                row.write([next, 0, 0]);
            } else {
                break;
            }
            entry.count += 1;
            next = entry.next;
            appended += 1;
        }
        // SAFETY: the loop wrote that many rows of the spare capacity.
        unsafe { rows.set_len(rows.len() + appended) };
        if let Some([last, ..]) = rows.last().filter(|_| appended > 0) {
            self.last = usize::from(*last);
            let entry = &entries[self.last];
            self.from = if entry.way == Way::Call { entry.key.head().address() } else { entry.from };
        }
        *bounds.cursor = Instant(anchor.0.wrapping_add(cursor));
        waiting.start + appended as u64
    }

    /// Also makes the entry the one predicted after the last.
    fn find_or_add(&mut self, key: Key) -> usize {
        let (from, entries) = (self.from, &self.entries);
        let hash_of =
            |from: usize, key: &Key| FxBuildHasher.hash_one((from, key.0[0], key.0[1], key.0[2], key.0[3], key.0[4]));
        let hash = hash_of(from, &key);
        let is_it =
            |index: &u16| entries[usize::from(*index)].key.matches(&key) && entries[usize::from(*index)].from == from;
        let index = match self.entry_index.find(hash, is_it) {
            Some(index) => *index,
            None => {
                let index = self.add(key);
                let rehash = |index: &u16| {
                    hash_of(self.entries[usize::from(*index)].from, &self.entries[usize::from(*index)].key)
                };
                self.entry_index.insert_unique(hash, index, rehash);
                index
            }
        };
        if !self.is_empty() {
            self.entries[self.last].next = index;
        }
        index.into()
    }

    fn add(&mut self, key: Key) -> u16 {
        let (head, facts) = (key.head(), key.facts());
        let is_probe = matches!(head.kind(), Some(Kind::RegionBegin | Kind::RegionEnd | Kind::Value));
        let file = if head.activity().is_io() && !is_probe { facts.object } else { 0 };
        let (addresses, sites) = ([self.from, head.address()], &mut self.sites);
        let tally = *self.tally_index.entry((self.from, head, file)).or_insert_with(|| {
            let [from, site] = addresses.map(|address| sites.at(address));
            self.tallies.push(Tally {
                time: Nanos::ZERO,
                gap: Nanos::ZERO,
                durations: [0; 64],
                other_time: Nanos::ZERO,
                other_gap: Nanos::ZERO,
                head,
                file,
                from,
                site,
            });
            self.tallies.len() as u32 - 1
        });
        self.chunk.shapes.push(shape(head, facts, self.tallies[tally as usize].site));
        let occupation = Occupation::of(head.activity());
        self.entries.push(Entry {
            key,
            count: 0,
            tally,
            next: u16::MAX,
            way: way_of(head),
            occupation,
            from: self.from,
        });
        self.entries.len() as u16 - 1
    }

    /// Empties the batch and gives up its chunk.
    pub fn take_chunk(&mut self) -> Chunk {
        self.entries.clear();
        self.tallies.clear();
        self.entry_index.clear();
        self.tally_index.clear();
        self.sites.0.clear();
        let mut chunk = std::mem::take(&mut self.chunk);
        if chunk.rows.len() >= self.max_rows {
            // The next is likely to fill too, and growing would copy it several times.
            self.chunk.rows.reserve_exact(self.max_rows);
        }
        chunk.rows.shrink_to_fit();
        chunk.shapes.shrink_to_fit();
        chunk
    }
}

/// `Histogram::bucket`, read from a float's exponent: the instruction that finds the highest bit is
/// slow on AMD processors.
#[inline(always)]
fn bucket_of_short(duration: u16) -> usize {
    const EXPONENT_OF_HALF: u32 = 126;
    (((f32::from(duration) + 0.5).to_bits() >> 23) - EXPONENT_OF_HALF) as usize % 64
}

fn way_of(head: Head) -> Way {
    match head.kind() {
        Some(Kind::Call) => Way::Call,
        Some(kind) if kind.is_detail() => Way::Detail,
        _ => Way::Slow,
    }
}

fn shape(head: Head, facts: Facts, site: Site) -> Shape {
    let kind = head.kind().unwrap_or_default();
    let is_polls = kind == Kind::FailedPolls;
    Shape {
        kind,
        call: head.call(),
        site,
        peer: facts.peer,
        tag: if head.activity().is_io() { NO_TAG } else { facts.tag.max(NO_TAG) },
        object: facts.object,
        request: facts.request,
        bytes_out: if is_polls { 0 } else { facts.bytes_out },
        bytes_in: facts.bytes_in,
        repeat: if is_polls { facts.bytes_out } else { 1 },
    }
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
