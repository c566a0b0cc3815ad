//! Gets the heap's pages from the kernel, and gives them back.
//!
//! MPI libraries hook `munmap`, so that a network card forgets the pages that it has sent from. The hook must run
//! for ours too. But it takes locks, which a thread may hold while its signal handler waits for the heap. So pages
//! are emptied at once, and are unmapped later by a thread that holds no lock.

use dlmalloc::Allocator;
use std::ops::Range;
use std::sync::Mutex;

pub struct Pages {
    /// Empty ranges are free places.
    unwanted: Mutex<[Range<usize>; 64]>,
}

impl Pages {
    pub const fn new() -> Self {
        Self { unwanted: Mutex::new([const { 0..0 }; _]) }
    }

    /// The caller must hold no lock of ours.
    pub fn unmap_unwanted(&self) {
        let unwanted = self.unwanted.try_lock().map(|mut ranges| ranges.each_mut().map(std::mem::take));
        for range in unwanted.into_iter().flatten().filter(|range| !range.is_empty()) {
            // SAFETY: the heap has given these pages up.
            unsafe { libc::munmap(range.start as *mut _, range.len()) };
        }
    }
}

// SAFETY: it gives new mappings, and takes back only what the heap no longer uses.
unsafe impl Allocator for &'static Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: it makes a new mapping.
        match unsafe { libc::syscall(libc::SYS_mmap, 0usize, size, access, flags, -1, 0usize) } {
            ..0 => (std::ptr::null_mut(), 0, 0),
            start => (start as *mut u8, size, 0),
        }
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        std::ptr::null_mut()
    }

    fn free_part(&self, start: *mut u8, size: usize, kept: usize) -> bool {
        self.free(start.wrapping_add(kept), size - kept)
    }

    /// With no place to note them, the heap keeps them.
    fn free(&self, start: *mut u8, size: usize) -> bool {
        let Ok(mut unwanted) = self.unwanted.try_lock() else { return false };
        let Some(place) = unwanted.iter_mut().find(|range| Range::is_empty(range)) else { return false };
        *place = start as usize..start as usize + size;
        // SAFETY: the heap has given these pages up.
        unsafe { libc::syscall(libc::SYS_madvise, place.start, size, libc::MADV_DONTNEED) };
        true
    }

    fn can_release_part(&self, _: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        4096
    }
}
