//! Lets one test at a time use the processors, across threads and test processes.

use crate::product::work_directory;
use std::cell::RefCell;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::rc::{Rc, Weak};

thread_local! {
    static HELD: RefCell<Weak<File>> = const { RefCell::new(Weak::new()) };
}

/// While this lives, no other test compiles or runs a job. Jobs take it by themselves; a test takes it
/// for other heavy work. A thread may hold several, so one test can run two jobs at once.
pub struct Turn {
    _lock: Rc<File>,
}

impl Turn {
    pub fn take() -> Self {
        let lock = HELD.with_borrow(Weak::upgrade).unwrap_or_else(|| {
            let file = File::create(work_directory().join("turn.lock")).unwrap();
            // SAFETY: the descriptor is open for the whole call.
            assert_eq!(unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) }, 0);
            Rc::new(file)
        });
        HELD.set(Rc::downgrade(&lock));
        Self { _lock: lock }
    }
}
