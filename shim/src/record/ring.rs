//! A ring of records with one producer and one consumer at a time.
//!
//! The words are relaxed atomics, which compile to plain moves, so a misuse could garble a record
//! but never memory.

use super::{Key, Record};
use crate::clock::Ticks;
#[cfg(loom)]
pub use loom::sync::atomic::AtomicU64;
#[cfg(not(loom))]
pub use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
#[repr(align(64))]
pub struct Cell([AtomicU64; 7]);

const _: () = assert!(cfg!(loom) || size_of::<Cell>() == 64);

pub struct Ring {
    cells: Box<[Cell]>,
    /// One less than their number.
    mask: usize,
    /// How many records were ever pushed, and how many consumed.
    pushed: AtomicU64,
    consumed: AtomicU64,
}

impl Ring {
    pub fn new(capacity: usize) -> Self {
        assert!(capacity.is_power_of_two());
        let cells = (0..capacity).map(|_| Cell::default()).collect();
        Self { cells, mask: capacity - 1, pushed: AtomicU64::new(0), consumed: AtomicU64::new(0) }
    }

    #[inline(always)]
    pub fn capacity(&self) -> u64 {
        self.mask as u64 + 1
    }

    #[inline(always)]
    fn index(&self, position: u64) -> usize {
        position as usize & self.mask
    }

    #[inline(always)]
    fn cell(&self, position: u64) -> &Cell {
        // SAFETY: the mask gives an index below the length.
        unsafe { self.cells.get_unchecked(self.index(position)) }
    }

    /// For the producer, which must stay below [`Ring::full_at`]. Returns the new [`Ring::pushed`].
    #[inline(always)]
    pub fn push(&self, record: Record) -> u64 {
        let position = self.pushed.load(Relaxed);
        let [start, end, key @ ..] = &self.cell(position).0;
        start.store(record.start.0, Relaxed);
        end.store(record.end.0, Relaxed);
        for (word, value) in key.iter().zip(record.key.0) {
            word.store(value, Relaxed);
        }
        // Pairs with the Acquire in `pushed`.
        self.pushed.store(position + 1, Release);
        position + 1
    }

    #[inline(always)]
    pub fn pushed(&self) -> u64 {
        // Pairs with the Release in `push`.
        self.pushed.load(Acquire)
    }

    /// The count of pushed records at which the ring is full, unless more are consumed.
    pub fn full_at(&self) -> u64 {
        // Pairs with the Release in `release`: the cells are not overwritten before they are read.
        self.consumed.load(Acquire) + self.cells.len() as u64
    }

    /// For the consumer: the positions of the records that wait.
    pub fn waiting(&self) -> std::ops::Range<u64> {
        self.consumed.load(Relaxed)..self.pushed()
    }

    pub fn get(&self, position: u64) -> Record {
        let cell = self.cell(position);
        let (start, end) = cell.times();
        Record { start, end, key: cell.key() }
    }

    /// The cells of `positions`, up to where the ring wraps around.
    #[inline(always)]
    pub fn cells_in_a_row(&self, positions: std::ops::Range<u64>) -> &[Cell] {
        let rest = &self.cells[self.index(positions.start)..];
        &rest[..rest.len().min((positions.end - positions.start) as usize)]
    }

    /// For the consumer: gives back the cells before `position`.
    pub fn release(&self, position: u64) {
        // Pairs with the Acquire in `full_at`.
        self.consumed.store(position, Release);
    }
}

impl Cell {
    #[inline(always)]
    pub fn times(&self) -> (Ticks, Ticks) {
        (Ticks(self.0[0].load(Relaxed)), Ticks(self.0[1].load(Relaxed)))
    }

    #[inline(always)]
    pub fn key(&self) -> Key {
        Key([2, 3, 4, 5, 6].map(|index| self.0[index].load(Relaxed)))
    }

    /// Word by word, so that a loop needs one register for it.
    #[inline(always)]
    pub fn has_key(&self, key: &Key) -> bool {
        let is = |index: usize| self.0[2 + index].load(Relaxed) == key.0[index];
        is(0) && is(1) && is(2) && is(3) && is(4)
    }
}
