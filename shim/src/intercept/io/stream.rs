//! Looks at the program's stdio streams.

use std::ffi::{c_char, c_int};

/// The start of glibc's `FILE`, which is part of its ABI.
#[repr(C)]
struct Header {
    flags: c_int,
    buffers: [*mut c_char; 13],
    descriptor: c_int,
}

/// The flag that `fileno` tests. A stream in memory lacks it.
const IS_FILE: c_int = 0x2000;

unsafe extern "C" {
    static stdin: usize;
    static stdout: usize;
}

unsafe extern "C-unwind" {
    fn ftello(stream: usize) -> i64;
    fn flockfile(stream: usize);
    fn funlockfile(stream: usize);
}

/// As `fileno`, without a call, a lock or a change to `errno`. Negative if there is none.
///
/// # Safety
/// `stream` is null or an open stream.
#[inline(always)]
pub unsafe fn descriptor(stream: usize) -> c_int {
    let header = stream as *const Header;
    // SAFETY: by this function's contract. The descriptor is only read from a stream that has one.
    unsafe {
        if header.is_null() || (&raw const (*header).flags).read_volatile() & IS_FILE == 0 {
            return -1;
        }
        (*header).descriptor
    }
}

pub fn standard_input() -> usize {
    // SAFETY: the C library defines it. The program may assign to it, but not while it reads.
    unsafe { (&raw const stdin).read_volatile() }
}

pub fn standard_output() -> usize {
    // SAFETY: as for standard input.
    unsafe { (&raw const stdout).read_volatile() }
}

/// # Safety
/// `stream` is an open stream that the program is using in this call.
pub unsafe fn position(stream: usize) -> Option<u64> {
    // SAFETY: by this function's contract. It takes the stream's lock, which is recursive.
    crate::fault::keeping_errno(|| unsafe { ftello(stream) }).try_into().ok()
}

/// Runs `read`, and tells how far it moved the stream, which no other thread moves meanwhile.
///
/// # Safety
/// As for [`position`].
#[inline(never)]
pub unsafe fn consumed_by<T>(stream: usize, read: impl FnOnce() -> T) -> (T, Option<u64>) {
    /// Unlocks also if the thread is cancelled.
    struct Locked(usize);

    impl Drop for Locked {
        fn drop(&mut self) {
            // SAFETY: this thread locked it below.
            unsafe { funlockfile(self.0) };
        }
    }

    // SAFETY: by this function's contract.
    unsafe {
        flockfile(stream);
        let _locked = Locked(stream);
        let before = position(stream);
        let result = read();
        (result, position(stream).zip(before).and_then(|(after, before)| after.checked_sub(before)))
    }
}
