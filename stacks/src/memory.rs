//! Reads this process's memory at addresses that may be wrong.

pub trait Memory {
    /// `None` if any of it cannot be read.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()>;

    #[inline]
    fn array<const N: usize>(&mut self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    #[inline]
    fn word(&mut self, address: u64) -> Option<u64> {
        self.array(address).map(u64::from_ne_bytes)
    }
}

const PAGE: u64 = 4096;

/// The kernel reads a new signal mask before it looks at what to do with it, and here is told nothing valid.
/// Unlike `process_vm_readv`, no seccomp filter forbids this call. It changes `errno`.
pub fn is_readable(address: u64) -> bool {
    // SAFETY: the call fails either way, and changes nothing.
    address >= PAGE
        && unsafe {
            libc::syscall(libc::SYS_rt_sigprocmask, -1i64, address & !7, 0usize, 8usize);
            *libc::__errno_location() == libc::EINVAL
        }
}

/// Asks the kernel about each page before it first reads there.
pub struct Probed {
    readable_pages: [u64; 16],
}

impl Probed {
    /// # Safety
    /// While it lives, no other thread unmaps what it is asked to read. That holds for the calling thread's own frames.
    pub unsafe fn new() -> Self {
        Self { readable_pages: [u64::MAX; _] }
    }
}

impl Memory for Probed {
    #[inline]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        for page in address / PAGE..address.checked_add(bytes.len() as u64)?.div_ceil(PAGE) {
            let known = &mut self.readable_pages[page as usize % 16];
            *known = (*known == page || is_readable(page * PAGE)).then_some(page)?;
        }
        // SAFETY: those pages are readable, and stay so by the contract of `new`.
        unsafe { Trusted::new() }.read(address, bytes)
    }
}

/// Reads without asking.
pub struct Trusted(());

impl Trusted {
    /// # Safety
    /// All that it is asked to read is mapped, or null.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Memory for Trusted {
    /// Volatile, or it might become a call of `memcpy`, which a sanitizer checks.
    #[inline]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        (address >= PAGE).then(|| {
            for (byte, address) in bytes.iter_mut().zip(address..) {
                // SAFETY: by the contract of `new`.
                *byte = unsafe { (address as *const u8).read_volatile() };
            }
        })
    }
}

/// Has the kernel copy each page, which is safe whatever other threads do.
pub struct Copied<F> {
    copy: F,
    page: Option<u64>,
    bytes: Vec<u8>,
}

impl<F: FnMut(u64, &mut [u8]) -> bool> Copied<F> {
    pub fn by(copy: F) -> Self {
        Self { copy, page: None, bytes: vec![0; PAGE as usize] }
    }
}

impl<F: FnMut(u64, &mut [u8]) -> bool> Memory for Copied<F> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let end = address.checked_add(bytes.len() as u64)?;
        for (byte, address) in bytes.iter_mut().zip(address..end) {
            if self.page != Some(address / PAGE) {
                self.page = (self.copy)(address / PAGE * PAGE, &mut self.bytes).then_some(address / PAGE);
                self.page?;
            }
            *byte = self.bytes[(address % PAGE) as usize];
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_reaches_into_a_forbidden_page_fails() {
        const SIZE: usize = 64 << 10;
        // SAFETY: it maps new memory, forbids its second half and writes to the end of the first.
        let (edge, mut memory) = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let edge =
                libc::mmap(std::ptr::null_mut(), 2 * SIZE, libc::PROT_WRITE | libc::PROT_READ, flags, -1, 0).add(SIZE);
            libc::mprotect(edge, SIZE, libc::PROT_NONE);
            edge.cast::<u64>().sub(1).write(42);
            (edge as u64, Probed::new())
        };
        let words = [edge - 8, edge - 4, edge, 0, u64::MAX - 3, 1 << 60].map(|address| memory.word(address));
        assert_eq!(words, [Some(42), None, None, None, None, None]);
    }
}
