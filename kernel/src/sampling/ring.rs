//! Has the kernel copy a thread's registers and the top of its stack into a ring. The thread gets no signal.

use super::event;
use crate::threads::Task;
use perf_event_open_sys::bindings as perf;
use rankfold_reducer::units::Nanos;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RingSize {
    /// How much of the stack each sample has.
    stack_bytes: usize,
    ring_bytes: usize,
}

impl RingSize {
    pub const SMALL: Self = Self { stack_bytes: 7 << 10, ring_bytes: 128 << 10 };
    pub const USUAL: Self = Self { stack_bytes: 15 << 10, ring_bytes: 256 << 10 };
    /// The kernel copies no more.
    pub const LARGE: Self = Self { stack_bytes: 63 << 10, ring_bytes: 512 << 10 };

    pub fn larger(self) -> Option<Self> {
        [Self::USUAL, Self::LARGE].into_iter().find(|size| size.stack_bytes > self.stack_bytes)
    }

    /// How many samples fit.
    pub fn samples(self) -> usize {
        self.ring_bytes / (self.stack_bytes + 1024)
    }

    /// The kernel locks it, and limits how much of that each user has.
    pub fn memory(self) -> usize {
        self.ring_bytes + event::page_bytes()
    }
}

pub struct Ring {
    start: usize,
    pub size: RingSize,
    registers: usize,
}

/// It lies in the ring, so it lasts only for a visit.
pub struct RingSample<'a> {
    ring: &'a Ring,
    position: u64,
}

impl Ring {
    /// `register_mask` is in perf's numbering. It opens a descriptor for a moment.
    pub fn open(task: Task, period: Nanos, register_mask: u64, size: RingSize) -> io::Result<Self> {
        let mut attributes = event::attributes(period.0 as u64);
        attributes.sample_type =
            (perf::PERF_SAMPLE_TIME | perf::PERF_SAMPLE_REGS_USER | perf::PERF_SAMPLE_STACK_USER).into();
        attributes.sample_regs_user = register_mask;
        attributes.sample_stack_user = size.stack_bytes as u32;
        attributes.clockid = libc::CLOCK_MONOTONIC;
        attributes.set_use_clockid(1);
        let start = event::map(event::open(task, &mut attributes)?, size.ring_bytes)?;
        Ok(Self { start, size, registers: register_mask.count_ones() as usize })
    }

    /// Gives `visit` the samples that have come, oldest first.
    pub fn drain(&mut self, mut visit: impl FnMut(&RingSample<'_>)) {
        let page = self.start as *mut perf::perf_event_mmap_page;
        // SAFETY: the mapping starts with that structure, and the kernel shares these two words with us.
        let (head, tail) = unsafe {
            (AtomicU64::from_ptr(&raw mut (*page).data_head), AtomicU64::from_ptr(&raw mut (*page).data_tail))
        };
        // Pairs with the kernel's barrier after it has written a record.
        let (mut position, end) = (tail.load(Relaxed), head.load(Acquire));
        while position < end {
            let header = self.word(position);
            let sample = RingSample { ring: self, position };
            if header as u32 == perf::PERF_RECORD_SAMPLE && sample.word(2) == perf::PERF_SAMPLE_REGS_ABI_64.into() {
                visit(&sample);
            }
            position += (header >> 48).max(8);
            // Lets the kernel write there again.
            tail.store(position, Release);
        }
    }

    #[inline]
    fn word(&self, position: u64) -> u64 {
        let offset = position as usize & (self.size.ring_bytes - 1) & !7;
        // SAFETY: the data follow the first page, and the offset is within them.
        unsafe { ((self.start + event::page_bytes() + offset) as *const u64).read_volatile() }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the mapping is this ring's.
        unsafe { event::unmap(self.start, self.size.ring_bytes) };
    }
}

/// The words are the header, the time, the registers' ABI, the registers, the room for the stack, the stack
/// and how much of it was copied.
impl RingSample<'_> {
    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.ring.word(self.position + 8 * index as u64)
    }

    /// On the monotonic clock.
    pub fn moment(&self) -> Nanos {
        Nanos(self.word(1) as i64)
    }

    /// `position` counts the registers in the mask.
    pub fn register(&self, position: usize) -> u64 {
        self.word(3 + position)
    }

    /// How many bytes of the stack were copied, from the stack pointer up.
    pub fn stack_bytes(&self) -> u64 {
        match self.word(3 + self.ring.registers) {
            0 => 0,
            room => self.word(4 + self.ring.registers + room as usize / 8).min(room),
        }
    }

    /// Whether the stack may go on beyond the copy.
    pub fn is_stack_full(&self) -> bool {
        self.stack_bytes() == self.ring.size.stack_bytes as u64
    }

    #[inline]
    pub fn stack_word(&self, index: usize) -> u64 {
        self.word(4 + self.ring.registers + index)
    }
}
