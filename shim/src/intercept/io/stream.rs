//! Looks at the program's stdio streams.

use std::ffi::c_int;

/// The start of glibc's `FILE`, which is part of its ABI.
#[repr(C)]
struct Header {
    flags: c_int,
    next_unread: usize,
    end_of_unread: usize,
    other_pointers: [usize; 11],
    descriptor: c_int,
    other_fields: [usize; 3],
    /// The descriptor's position, or [`NOT_CACHED`].
    offset: i64,
}

const _: () = assert!(std::mem::offset_of!(Header, offset) == 144);

const NOT_CACHED: i64 = -1;
/// The flags of a stream that is writing, or reading what `ungetc` gave back.
const IS_NOT_JUST_READING: c_int = 0x800 | 0x100;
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

/// A stream that this thread has locked, until it is dropped or the thread is cancelled.
struct Locked {
    header: *mut Header,
    has_lent_offset: bool,
}

impl Drop for Locked {
    fn drop(&mut self) {
        // SAFETY: `consumed_by` made this from an open stream, which it locked.
        unsafe {
            if self.has_lent_offset {
                (*self.header).offset = NOT_CACHED;
            }
            funlockfile(self.header as usize);
        }
    }
}

/// Runs `read`, and tells how far it moved the stream, which is thought to stand at `expected`.
///
/// Until its first seek a stream asks the kernel for its position, which costs ten times what
/// scanning a number does. Only a difference is wanted, so for this one call it is lent an offset.
///
/// # Safety
/// As for [`position`].
#[inline(never)]
pub unsafe fn consumed_by<T>(stream: usize, expected: u64, read: impl FnOnce() -> T) -> (T, Option<u64>) {
    const ANY_OFFSET: i64 = 1 << 40;
    /// With fewer bytes in the buffer, the call may well reach the end of the file.
    const MARGIN: usize = 32;
    let header = stream as *mut Header;
    // SAFETY: by this function's contract, and no other thread uses the fields while it is locked.
    unsafe {
        flockfile(stream);
        let unread = (*header).end_of_unread.saturating_sub((*header).next_unread);
        let lends = (*header).offset == NOT_CACHED && (*header).flags & IS_NOT_JUST_READING == 0 && unread >= MARGIN;
        let _locked = Locked { header, has_lent_offset: lends };
        if lends {
            (*header).offset = ANY_OFFSET;
        }
        let before = position(stream);
        let result = read();
        // At the end of the file the stream drops its offset, and gives its true position.
        let before = if lends && (*header).offset == NOT_CACHED { Some(expected) } else { before };
        (result, position(stream).zip(before).and_then(|(after, before)| after.checked_sub(before)))
    }
}
