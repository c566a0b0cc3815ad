//! The library's own heap.
//!
//! It never calls `malloc`, so a call may be recorded from inside the program's allocator or from a
//! signal handler that interrupted it, and the program's heap looks as it would alone.

use crate::wait::lock;
use dlmalloc::Dlmalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::sync::Mutex;

struct Heap {
    allocator: Dlmalloc,
    used: usize,
    peak: usize,
}

impl Heap {
    fn account(&mut self, freed: usize, taken: usize) {
        self.used = self.used - freed + taken;
        self.peak = self.peak.max(self.used);
    }
}

struct PrivateHeap(Mutex<Heap>);

#[global_allocator]
static HEAP: PrivateHeap = PrivateHeap(Mutex::new(Heap { allocator: Dlmalloc::new(), used: 0, peak: 0 }));

#[cfg(test)]
thread_local! {
    pub static ALLOCATIONS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

// SAFETY: each method hands its caller's guarantees to dlmalloc, under the lock.
unsafe impl GlobalAlloc for PrivateHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        #[cfg(test)]
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        let mut heap = lock(&self.0);
        heap.account(0, layout.size());
        // SAFETY: the layout is valid by this method's contract.
        unsafe { heap.allocator.malloc(layout.size(), layout.align()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let mut heap = lock(&self.0);
        heap.account(layout.size(), 0);
        // SAFETY: the block came from `alloc` with this layout, by this method's contract.
        unsafe { heap.allocator.free(block, layout.size(), layout.align()) }
    }
}

pub fn peak_bytes() -> u64 {
    lock(&HEAP.0).peak as u64
}
