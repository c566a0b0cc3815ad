//! Reads the entries of a decompressed chunk: the inverse of `Chunk::parts`.

use super::rules::{self, Broken, require};
use crate::chunk::{Chunk, Header, Kind, NO_PEER, OVERFLOW, Shape};
use crate::records::Manifest;
use integer_encoding::VarInt;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::units::Nanos;

const MALFORMED: Broken = "a chunk that cannot be parsed";
const PLANES: usize = 6;
/// Each of a shape's numbers takes a byte at least.
const MIN_SHAPE_BYTES: usize = 11;

fn take<T: VarInt>(bytes: &mut &[u8]) -> Result<T, Broken> {
    let (value, length) = T::decode_var(bytes).ok_or(MALFORMED)?;
    *bytes = &bytes[length..];
    Ok(value)
}

/// The numbers at the start of a chunk.
#[derive(Clone, Copy, Debug)]
pub(super) struct ChunkSummary {
    pub header: Header,
    shapes: usize,
    pub rows: usize,
    overflows: usize,
}

impl ChunkSummary {
    /// Eight numbers of ten bytes at most.
    pub const MAX_BYTES: usize = 80;

    pub fn parse(bytes: &mut &[u8]) -> Result<Self, Broken> {
        let header = Header {
            thread: take(bytes)?,
            sequence: take(bytes)?,
            start: Nanos(take(bytes)?),
            end: Nanos(take(bytes)?),
            calls: take(bytes)?,
        };
        let summary = Self { header, shapes: take(bytes)?, rows: take(bytes)?, overflows: take(bytes)? };
        let is_plausible = summary.rows.max(summary.shapes) <= Chunk::MAX_ROWS && summary.overflows <= 3 * summary.rows;
        require(is_plausible, "a chunk of an absurd length").map(|()| summary)
    }
}

/// One row, with its overflows filled in.
pub(super) struct Entry<'chunk> {
    pub shape: &'chunk Shape,
    pub gap: Nanos,
    pub duration: Nanos,
}

/// A chunk, and how far it has been read. Its buffers are used again for the next.
#[derive(Default)]
pub(super) struct DecodedChunk {
    shapes: Vec<Shape>,
    rows: Vec<[u16; 3]>,
    overflow: Vec<u64>,
    next_row: usize,
    next_overflow: usize,
}

impl DecodedChunk {
    /// Checks every row first, so that a chunk gives all its entries or none.
    pub fn load(&mut self, plain: &[u8], manifest: &Manifest) -> Result<(), Broken> {
        (self.next_row, self.next_overflow) = (0, 0);
        self.fill(plain, manifest).inspect_err(|_| self.rows.clear())
    }

    fn fill(&mut self, mut plain: &[u8], manifest: &Manifest) -> Result<(), Broken> {
        let bytes = &mut plain;
        let summary = ChunkSummary::parse(bytes)?;
        require(
            summary.shapes * MIN_SHAPE_BYTES + summary.overflows + summary.rows * PLANES <= bytes.len(),
            MALFORMED,
        )?;
        self.shapes.clear();
        for _ in 0..summary.shapes {
            self.shapes.push(parse_shape(bytes, manifest)?);
        }
        self.overflow.clear();
        for _ in 0..summary.overflows {
            self.overflow.push(take(bytes)?);
        }
        require(bytes.len() == summary.rows * PLANES, MALFORMED)?;

        let column = |number: usize| {
            let (low, high) = bytes[2 * number * summary.rows..][..2 * summary.rows].split_at(summary.rows);
            low.iter().zip(high).map(|(low, high)| u16::from_le_bytes([*low, *high]))
        };
        self.rows.clear();
        self.rows.extend(column(0).zip(column(1)).zip(column(2)).map(|((shape, gap), time)| [shape, gap, time]));
        self.check_rows()
    }

    fn check_rows(&self) -> Result<(), Broken> {
        let mut overflows = 0;
        for row in &self.rows {
            let shape =
                if row[0] == OVERFLOW { *self.overflow.get(overflows).ok_or(MALFORMED)? } else { row[0].into() };
            require(shape < self.shapes.len() as u64, MALFORMED)?;
            overflows += row.iter().filter(|value| **value == OVERFLOW).count();
        }
        require(overflows == self.overflow.len(), MALFORMED)
    }

    #[inline]
    pub fn next_entry(&mut self) -> Option<Entry<'_>> {
        let row = *self.rows.get(self.next_row)?;
        self.next_row += 1;
        let mut widen = |narrow: u16| {
            if narrow != OVERFLOW {
                return u64::from(narrow);
            }
            self.next_overflow += 1;
            self.overflow[self.next_overflow - 1]
        };
        let (shape, gap, duration) = (widen(row[0]), widen(row[1]), widen(row[2]));
        let nanos = |value: u64| Nanos(i64::try_from(value).unwrap_or(i64::MAX));
        Some(Entry { shape: &self.shapes[shape as usize], gap: nanos(gap), duration: nanos(duration) })
    }
}

fn parse_shape(bytes: &mut &[u8], manifest: &Manifest) -> Result<Shape, Broken> {
    let shape = Shape {
        kind: Kind::from_code(take(bytes)?).ok_or("an entry of an unknown kind")?,
        call: CallId(take(bytes)?),
        site: Site { module: take(bytes)?, offset: take(bytes)? },
        peer: take(bytes)?,
        tag: take(bytes)?,
        object: take(bytes)?,
        request: take(bytes)?,
        repeat: take(bytes)?,
        bytes_out: take(bytes)?,
        bytes_in: take(bytes)?,
    };
    if shape.kind.is_call() || shape.kind.is_detail() {
        rules::check_calls([shape.call].into_iter(), manifest)?;
    }
    // A program may pass any number as a peer, and get an error for it.
    let is_in_world = u32::try_from(shape.peer).is_ok_and(|peer| peer < manifest.ranks);
    Ok(Shape { peer: if is_in_world { shape.peer } else { NO_PEER }, ..shape })
}
