//! Asks the kernel about files by raw system calls, which no I/O shim sees and no thread is cancelled in.
//!
//! Each function may change `errno`.

use rustc_hash::FxBuildHasher;
use std::ffi::{CString, OsString, c_int, c_long};
use std::hash::BuildHasher;
use std::mem::MaybeUninit;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const PATH_MAX: usize = libc::PATH_MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file or a disk.
    File,
    Deleted,
    /// A socket, pipe, terminal or directory.
    Other,
}

#[derive(Clone, Copy)]
pub struct Identity {
    pub device: u64,
    /// Of the inode and its time of birth, since inodes are used again.
    pub key: u64,
}

/// `None` if the descriptor is not open. An old kernel gives no identity.
pub fn kind(descriptor: c_int) -> Option<(Kind, Option<Identity>)> {
    let cached = cached_status(descriptor);
    let (mode, links) = cached.map(|(status, _)| status).or_else(|| status(descriptor))?;
    let kind = match mode & libc::S_IFMT {
        libc::S_IFREG if links == 0 => Kind::Deleted,
        libc::S_IFREG | libc::S_IFBLK => Kind::File,
        _ => Kind::Other,
    };
    Some((kind, cached.map(|(_, identity)| identity)))
}

/// Unlike `fstat`, this does not make a parallel file system ask its servers for the size.
fn cached_status(descriptor: c_int) -> Option<((u32, u64), Identity)> {
    let mut status = MaybeUninit::<libc::statx>::zeroed();
    let flags = libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC;
    let wanted = libc::STATX_TYPE | libc::STATX_NLINK | libc::STATX_INO | libc::STATX_BTIME;
    // SAFETY: the kernel writes one `statx`, for which zeros are valid too.
    let (result, status) = unsafe {
        let result = libc::syscall(libc::SYS_statx, descriptor, c"".as_ptr(), flags, wanted, status.as_mut_ptr());
        (result, status.assume_init_ref())
    };
    let device = u64::from(status.stx_dev_major) << 32 | u64::from(status.stx_dev_minor);
    let key = FxBuildHasher.hash_one((status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec));
    (result == 0).then_some(((status.stx_mode.into(), status.stx_nlink.into()), Identity { device, key }))
}

#[allow(clippy::useless_conversion, reason = "the count of links has 32 bits on AArch64")]
fn status(descriptor: c_int) -> Option<(u32, u64)> {
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: the kernel writes one `stat`, for which zeros are valid too.
    unsafe {
        let result = libc::syscall(libc::SYS_fstat, descriptor, status.as_mut_ptr());
        let status = status.assume_init_ref();
        (result == 0).then_some((status.st_mode, status.st_nlink.into()))
    }
}

pub fn position(descriptor: c_int) -> u64 {
    // SAFETY: it takes no pointer and moves nothing.
    unsafe { libc::syscall(libc::SYS_lseek, descriptor, 0_i64, libc::SEEK_CUR) }.max(0) as u64
}

/// The buffer is on the heap, because a signal handler's stack may be small.
fn absolute_path(fill: impl FnOnce(*mut u8) -> c_long) -> Option<PathBuf> {
    let mut bytes = Vec::with_capacity(PATH_MAX);
    let length = usize::try_from(fill(bytes.as_mut_ptr())).ok()?;
    // SAFETY: the kernel has written that many bytes.
    unsafe { bytes.set_len(length.min(PATH_MAX)) };
    bytes.starts_with(b"/").then(|| OsString::from_vec(bytes).into())
}

/// The path of what a descriptor refers to, without links.
pub fn name(descriptor: c_int) -> Option<PathBuf> {
    let link = format!("/proc/self/fd/{descriptor}\0");
    // SAFETY: the link's name is terminated, and the buffer has that size.
    absolute_path(|buffer| unsafe {
        libc::syscall(libc::SYS_readlinkat, libc::AT_FDCWD, link.as_ptr(), buffer, PATH_MAX)
    })
}

pub fn working_directory() -> Option<PathBuf> {
    // SAFETY: the buffer has that size. The result counts the terminator.
    absolute_path(|buffer| unsafe { libc::syscall(libc::SYS_getcwd, buffer, PATH_MAX) } - 1)
}

/// The name that [`name`] would give for a path that exists.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: the path is terminated. Closing an `O_PATH` descriptor releases none of the program's locks.
    unsafe {
        let flags = libc::O_PATH | libc::O_CLOEXEC;
        let descriptor = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags) as c_int;
        (descriptor >= 0).then(|| (name(descriptor), libc::syscall(libc::SYS_close, descriptor)).0)?
    }
}
