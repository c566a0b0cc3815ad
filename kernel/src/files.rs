//! The small text files of `/proc` and `/sys`.

use rustix::fd::OwnedFd;
use rustix::fs::{Mode, OFlags};
use std::io::Read;
use std::path::Path;

pub fn open(path: impl AsRef<Path>) -> Option<OwnedFd> {
    rustix::fs::open(path.as_ref(), OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()
}

/// By bare system calls, so that an I/O profiler beside rankfold does not count them.
pub struct Bare(pub Option<OwnedFd>);

impl Read for Bare {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        Ok(rustix::io::read(self.0.as_ref().ok_or(std::io::ErrorKind::NotFound)?, buffer)?)
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        if let Some(file) = self.0.take() {
            // SAFETY: the descriptor was ours alone. `OwnedFd` would close it through the C library.
            unsafe { rustix::io::close(rustix::fd::IntoRawFd::into_raw_fd(file)) };
        }
    }
}

pub fn read(path: impl AsRef<Path>) -> Option<String> {
    let mut bytes = Vec::with_capacity(2048);
    Bare(open(path)).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The names in a directory that are numbers.
pub fn numbers_in(directory: &str) -> Option<Vec<i32>> {
    let (directory, mut buffer) = (Bare(open(directory)), [std::mem::MaybeUninit::uninit(); 2048]);
    let mut entries = rustix::fs::RawDir::new(directory.0.as_ref()?, &mut buffer);
    let mut numbers = Vec::new();
    while let Some(entry) = entries.next() {
        numbers.extend(entry.ok()?.file_name().to_str().ok().and_then(|name| name.parse::<i32>().ok()));
    }
    Some(numbers)
}

/// The word after `key`, on the line that begins with it.
pub fn word<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix([' ', '\t'])?.split_whitespace().next())
}

pub fn number(text: &str, key: &str) -> Option<u64> {
    word(text, key)?.parse().ok()
}

/// In bytes, of a line in kibibytes.
pub fn kibibytes(text: &str, key: &str) -> Option<u64> {
    Some(number(text, key)? << 10)
}
