//! Reads this process's memory as a file, through which a wrong address gives an error and no crash.

use crate::files;

pub struct ProcessMemory(files::Bare);

impl ProcessMemory {
    pub fn open() -> Self {
        Self(files::Bare(files::open("/proc/self/mem")))
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let wanted = bytes.len();
        self.0.0.as_ref().is_some_and(|file| rustix::io::pread(file, bytes, address) == Ok(wanted))
    }
}
