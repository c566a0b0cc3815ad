//! A nameless local file for what the hold has no memory for.
//!
//! It is written and read by system calls: a mapping would count as the job's memory, and would
//! raise `SIGBUS` on a full disk.

use crate::hold::Extent;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

pub struct Spill {
    directory: PathBuf,
    file: Option<File>,
    length: u64,
}

impl Spill {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, file: None, length: 0 }
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let path =
                    self.directory.join(format!("rankfold-spill-{}-{:x}", std::process::id(), fastrand::u64(..)));
                let file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
                std::fs::remove_file(&path)?;
                file
            }
        };
        self.file.insert(file).write_all_at(bytes, self.length)?;
        let extent = Extent { offset: self.length, length: bytes.len() };
        self.length += bytes.len() as u64;
        Ok(extent)
    }

    pub fn read(&self, extent: Extent) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; extent.length];
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(&mut bytes, extent.offset)?;
        Ok(bytes)
    }

    /// Gives the space back. Nothing may refer to the file any more.
    pub fn clear(&mut self) {
        (self.file, self.length) = (None, 0);
    }
}
