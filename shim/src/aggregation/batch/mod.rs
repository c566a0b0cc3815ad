//! The chunk that a thread is filling, with what is counted of it.
//!
//! A record is looked up among the shapes seen in this chunk. Each shape remembers which came after
//! it last time, so in a program that repeats itself the look-up is one comparison. Counts are kept
//! by shape and times by site, and are spread over the rank's tables only when the chunk is sealed.

mod fast_path;

pub use fast_path::Bounds;

use super::sites::Sites;
use super::window_counters::Occupation;
use crate::record::{Facts, Head, Key};
use hashbrown::HashTable;
use rankfold_archive::chunk::{Chunk, Kind, NO_TAG, Shape};
use rankfold_archive::totals::Histogram;
use rankfold_reducer::calls::Site;
use rankfold_reducer::units::Nanos;
use rustc_hash::FxHashMap;
use std::cell::Cell;

/// A shape, as it followed one site.
#[repr(align(64))]
pub struct Entry {
    pub key: Key,
    /// The address of the call before it.
    from: usize,
    /// The fast path's sums of nanoseconds. They lie in the batch's window, which does not have them yet.
    pub time: u32,
    pub gap: u32,
    pub count: u16,
    /// Its place in [`Batch::site_times`].
    pub times: u16,
    /// The entry that followed it last time.
    next: u16,
    fast_kind: FastKind,
    occupation: Occupation,
}

const _: () = assert!(size_of::<Entry>() == 64);

/// Whether the fast path may append an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FastKind {
    Call,
    Detail,
    Slow,
}

/// The times of one call at one site after one other site and, for I/O, on one file.
pub struct SiteTimes {
    /// Times that the windows were given one by one.
    pub time: Nanos,
    pub gap: Nanos,
    /// How many of those calls took how long, by `Histogram::bucket`.
    pub durations: [u64; 64],
    pub head: Head,
    pub file: u32,
    pub from: Site,
    pub site: Site,
}

/// The fast path's part of a site's histogram, in one cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct ShortDurations(pub [Cell<u16>; 32]);

pub struct Batch {
    pub chunk: Chunk,
    /// In step with the chunk's shapes.
    pub entries: Vec<Entry>,
    pub site_times: Vec<SiteTimes>,
    /// In step with the times.
    pub short_durations: Vec<ShortDurations>,
    entry_index: HashTable<u16>,
    times_index: FxHashMap<(usize, Head, u32), u16>,
    pub sites: Sites,
    /// The entry of the last row.
    last: usize,
    /// The address of the last call that was not nested.
    pub from: usize,
    /// Whether this or an earlier chunk has had an MPI call that was not nested.
    pub has_seen_mpi: bool,
    max_rows: usize,
    max_shapes: usize,
}

impl Batch {
    /// So that the count and sums in an entry cannot overflow, and a shape's number fits a row.
    pub const MAX_ROWS: usize = 1 << 15;

    pub fn new(sites: Sites) -> Self {
        Self {
            chunk: Chunk::default(),
            entries: Vec::new(),
            site_times: Vec::new(),
            short_durations: Vec::new(),
            entry_index: HashTable::new(),
            times_index: FxHashMap::default(),
            sites,
            last: 0,
            from: 0,
            has_seen_mpi: false,
            max_rows: 0,
            max_shapes: 0,
        }
    }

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

    /// How full it is, as a fraction.
    pub fn fill(&self) -> (u64, u64) {
        let filled = (self.chunk.rows.len() * self.max_shapes).max(self.entries.len() * self.max_rows);
        (filled as u64, (self.max_rows * self.max_shapes) as u64)
    }

    /// Appends any entry, which stands for `calls` calls. The caller gives the windows its times.
    pub fn append(&mut self, key: Key, gap: Nanos, duration: Nanos, calls: u64) -> &mut SiteTimes {
        let index = self.find_or_add(key);
        self.chunk.push(index, gap.0 as u64, duration.0 as u64);
        self.last = index;
        if matches!(key.head().kind(), Some(Kind::Call | Kind::FailedPolls)) {
            self.from = key.head().address();
        }
        let entry = &mut self.entries[index];
        entry.count += 1;
        let times = &mut self.site_times[usize::from(entry.times)];
        if let Some(mean) = (duration.0 as u64).checked_div(calls) {
            times.durations[usize::from(Histogram::bucket(mean))] += calls;
        }
        times.time += duration;
        times
    }

    /// Also makes the entry the one predicted after the last, if the fast path may append it.
    #[inline(always)]
    fn find_or_add(&mut self, key: Key) -> usize {
        let (hash, entries) = (hash_of(self.from, key), &self.entries);
        let is_it = |entry: &Entry| entry.key.matches(&key) && entry.from == self.from;
        let index = match self.entry_index.find(hash, |index| is_it(&entries[usize::from(*index)])) {
            Some(index) => *index,
            None => {
                if let Some(index) = self.find_or_add_outliving(key) {
                    return index;
                }
                let index = self.add(key);
                let rehash = |entry: &Entry| hash_of(entry.from, entry.key);
                self.entry_index.insert_unique(hash, index, |index| rehash(&self.entries[usize::from(*index)]));
                index
            }
        };
        if !self.is_empty() && self.entries[usize::from(index)].fast_kind != FastKind::Slow {
            self.entries[self.last].next = index;
        }
        index.into()
    }

    /// The entry for the detail of a request that has outlived the module which made it.
    #[inline(always)]
    fn find_or_add_outliving(&mut self, key: Key) -> Option<usize> {
        #[cold]
        #[inline(never)]
        fn under_alias(batch: &mut Batch, key: Key) -> usize {
            batch.find_or_add(key)
        }
        let (head, request) = (key.head(), Some(key.facts().request).filter(|number| *number != 0)?);
        let alias = self.sites.follow_request(request, head.address(), fast_kind_of(head) == FastKind::Detail)?;
        Some(under_alias(self, key.with_head(head.with_address(alias))))
    }

    #[inline(always)]
    fn add(&mut self, key: Key) -> u16 {
        let (head, facts) = (key.head(), key.facts());
        let is_probe = matches!(head.kind(), Some(Kind::RegionBegin | Kind::RegionEnd | Kind::Value));
        let file = if head.activity().is_io() && !is_probe { facts.object } else { 0 };
        let from = self.from;
        let times = self.times(head, file);
        self.chunk.shapes.push(shape(head, facts, self.site_times[usize::from(times)].site));
        let (fast_kind, occupation) = (fast_kind_of(head), Occupation::of(head.activity()));
        self.entries.push(Entry { key, from, time: 0, gap: 0, count: 0, times, next: u16::MAX, fast_kind, occupation });
        self.entries.len() as u16 - 1
    }

    #[inline(always)]
    fn times(&mut self, head: Head, file: u32) -> u16 {
        self.times_index.get(&(self.from, head, file)).copied().unwrap_or_else(|| self.add_times(head, file))
    }

    #[inline(never)]
    fn add_times(&mut self, head: Head, file: u32) -> u16 {
        self.has_seen_mpi |= matches!(head.kind(), Some(Kind::Call | Kind::FailedPolls)) && head.activity().is_mpi();
        let [from, site] = [self.from, head.address()].map(|address| self.sites.at(address));
        let index = self.site_times.len() as u16;
        self.site_times.push(SiteTimes {
            time: Nanos::ZERO,
            gap: Nanos::ZERO,
            durations: [0; 64],
            head,
            file,
            from,
            site,
        });
        self.short_durations.push(ShortDurations::default());
        self.times_index.insert((self.from, head, file), index);
        index
    }

    /// Once a module has gone, an address that was seen before may be another site, so no earlier
    /// entry is used again. Call this after reading the records that are to be appended.
    pub fn follow_modules(&mut self) {
        if self.sites.are_outdated() {
            self.from = self.sites.renew(self.from);
            self.entry_index.clear();
            self.times_index.clear();
            if let Some(last) = self.entries.get_mut(self.last) {
                last.next = u16::MAX;
            }
        }
    }

    /// Empties the batch and gives up its chunk.
    pub fn take_chunk(&mut self) -> Chunk {
        let (filled, capacity) = self.fill();
        self.sites.trim(self.from);
        self.entries.clear();
        self.site_times.clear();
        self.short_durations.clear();
        self.entry_index.clear();
        self.times_index.clear();
        let mut chunk = std::mem::take(&mut self.chunk);
        if 4 * filled >= capacity {
            // The next is likely to fill too, and growing would copy it several times.
            self.chunk.rows.reserve_exact((2 * chunk.rows.len()).min(self.max_rows));
            self.chunk.shapes.reserve_exact(chunk.shapes.len());
        }
        chunk.rows.shrink_to_fit();
        chunk.shapes.shrink_to_fit();
        chunk
    }
}

/// The products do not wait for each other, as the steps of a `Hasher` would.
#[inline(always)]
fn hash_of(from: usize, Key([a, b, c, d, e]): Key) -> u64 {
    let fold = |left: u64, right: u64| {
        let product = u128::from(left ^ 0x9E37_79B9_7F4A_7C15) * u128::from(right ^ 0xD6E8_FEB8_6659_FD93);
        product as u64 ^ (product >> 64) as u64
    };
    fold(a, b) ^ fold(d, from as u64).rotate_left(21) ^ fold(e, c).rotate_left(42)
}

#[inline(always)]
fn fast_kind_of(head: Head) -> FastKind {
    match head.kind() {
        Some(Kind::Call) => FastKind::Call,
        Some(kind) if kind.is_detail() => FastKind::Detail,
        _ => FastKind::Slow,
    }
}

#[inline(always)]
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
