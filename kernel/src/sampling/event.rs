//! A perf event on a thread's processor time.

use crate::threads::Task;
use perf_event_open_sys::bindings as perf;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// It fires only outside the kernel. That needs no privilege, and so it never comes during a system call.
pub fn attributes(period_nanos: u64) -> perf::perf_event_attr {
    let mut attributes = perf::perf_event_attr {
        type_: perf::PERF_TYPE_SOFTWARE,
        size: perf::PERF_ATTR_SIZE_VER3,
        config: perf::PERF_COUNT_SW_TASK_CLOCK.into(),
        ..Default::default()
    };
    attributes.sample_period = period_nanos;
    attributes
}

pub fn open(task: Task, attributes: &mut perf::perf_event_attr) -> io::Result<OwnedFd> {
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    // SAFETY: the attributes are valid.
    match unsafe { perf_event_open_sys::perf_event_open(attributes, task.0, -1, -1, perf::PERF_FLAG_FD_CLOEXEC.into()) }
    {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: a descriptor that the call returns is new.
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }),
    }
}

/// Maps the event's first page and `data_bytes` more. The event then lasts as long as that mapping, which
/// any thread can remove and no child inherits.
pub fn map(event: OwnedFd, data_bytes: usize) -> io::Result<usize> {
    let (length, protection) = (page_bytes() + data_bytes, libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: it makes a new mapping.
    let start = unsafe {
        libc::syscall(libc::SYS_mmap, 0usize, length, protection, libc::MAP_SHARED, event.as_raw_fd(), 0usize)
    };
    usize::try_from(start).map_err(|_| io::Error::last_os_error())
}

/// # Safety
/// [`map`] gave `start` for `data_bytes`, and nothing uses the mapping any more.
pub unsafe fn unmap(start: usize, data_bytes: usize) {
    // SAFETY: by this function's contract.
    unsafe { libc::syscall(libc::SYS_munmap, start, page_bytes() + data_bytes) };
}

pub fn page_bytes() -> usize {
    rustix::param::page_size()
}
