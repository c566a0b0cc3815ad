//! The library's own heap.
//!
//! It never calls `malloc`, so a call may be recorded from inside the program's allocator or from a
//! signal handler that interrupted it, and the program's heap looks as it would alone.

mod pages;

use crate::fault;
use crate::wait::lock;
use dlmalloc::{Allocator, Dlmalloc};
use pages::Pages;
use std::alloc::{GlobalAlloc, Layout};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

struct Heap {
    allocator: Dlmalloc<&'static Pages>,
    /// For when the system refuses more, as under `ulimit -v`. Rust would abort the job; with this
    /// the rank stops recording, and can still end the exchange.
    reserve: Dlmalloc<Reserve>,
    used: usize,
    peak: usize,
}

/// Hands out [`RESERVE`], once.
struct Reserve(AtomicBool);

// Static, because Rust finds its allocator here.
/// Untouched, it takes address space and no memory.
static RESERVE: [AtomicU64; 1 << 20] = [const { AtomicU64::new(0) }; _];

// SAFETY: the one region that it gives is writable, lives for ever, and is used by nothing else.
unsafe impl Allocator for Reserve {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let is_available = size <= size_of_val(&RESERVE) && !self.0.swap(true, Relaxed);
        if is_available {
            (RESERVE.as_ptr() as *mut u8, size_of_val(&RESERVE), 0)
        } else {
            (std::ptr::null_mut(), 0, 0)
        }
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        std::ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        4096
    }
}

fn is_from_reserve(block: *mut u8) -> bool {
    RESERVE.as_ptr_range().contains(&block.cast_const().cast())
}

impl Heap {
    /// Counts a change in the bytes in use, and keeps their peak.
    fn count_usage(&mut self, freed: usize, taken: usize) {
        self.used = self.used - freed + taken;
        self.peak = self.peak.max(self.used);
    }
}

struct PrivateHeap(Mutex<Heap>);

static PAGES: Pages = Pages::new();

#[global_allocator]
static HEAP: PrivateHeap = PrivateHeap(Mutex::new(Heap {
    allocator: Dlmalloc::new_with_allocator(&PAGES),
    reserve: Dlmalloc::new_with_allocator(Reserve(AtomicBool::new(false))),
    used: 0,
    peak: 0,
}));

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
        heap.count_usage(0, layout.size());
        // SAFETY: the layout is valid by this method's contract.
        let block = unsafe { heap.allocator.malloc(layout.size(), layout.align()) };
        if !block.is_null() {
            return block;
        }
        // SAFETY: as above.
        let block = unsafe { heap.reserve.malloc(layout.size(), layout.align()) };
        drop(heap);
        fault::run_out_of_memory();
        block
    }

    /// In place if it can be: a large vector that grew by copies would leave as much again resident behind it.
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        #[cfg(test)]
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if !is_from_reserve(block) {
            let mut heap = lock(&self.0);
            // SAFETY: the block came from this allocator with this layout, by this method's contract.
            let resized = unsafe { heap.allocator.realloc(block, layout.size(), layout.align(), new_size) };
            if !resized.is_null() {
                heap.count_usage(layout.size(), new_size);
                return resized;
            }
        }
        // SAFETY: the new layout is valid by this method's contract, and both blocks hold the bytes that are copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let mut heap = lock(&self.0);
        heap.count_usage(layout.size(), 0);
        // SAFETY: the block came from `alloc` with this layout, by this method's contract.
        unsafe {
            if is_from_reserve(block) {
                heap.reserve.free(block, layout.size(), layout.align())
            } else {
                heap.allocator.free(block, layout.size(), layout.align())
            }
        }
    }
}

pub fn peak_bytes() -> u64 {
    lock(&HEAP.0).peak as u64
}

/// For the background thread, while it holds no lock.
pub fn release_pages() {
    PAGES.unmap_unwanted();
}
