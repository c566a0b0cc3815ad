//! Appends to one of the run's files.

use crate::fault;
use crate::ledger::definitions::{self, Progress};
use rankfold_archive::frame::{Framer, file_header};
use rankfold_archive::records::{Manifest, Record};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// What every file starts with.
pub fn preamble(framer: &mut Framer, manifest: &Manifest) -> io::Result<Vec<u8>> {
    Ok([file_header(), framer.record(&Record::Manifest(Box::new(manifest.clone())))?].concat())
}

pub fn note_failure(path: &Path, error: &io::Error) {
    fault::note(format!("cannot write {}: {error}; the job goes on, and what is lost is counted", path.display()));
}

pub struct Output {
    path: PathBuf,
    /// The bytes that were written whole. The file is made with the first of them.
    length: u64,
    definitions: Progress,
}

impl Output {
    pub fn new(path: PathBuf) -> Self {
        Self { path, length: 0, definitions: Progress::default() }
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Appends `frames` after any definitions that the file lacks. False, with a note, if it failed.
    pub fn append(&mut self, framer: &mut Framer, manifest: &Manifest, frames: &[u8]) -> bool {
        self.try_append(framer, manifest, frames).inspect_err(|error| note_failure(&self.path, error)).is_ok()
    }

    fn try_append(&mut self, framer: &mut Framer, manifest: &Manifest, frames: &[u8]) -> io::Result<()> {
        let mut before = Vec::new();
        if self.length == 0 {
            std::fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            before = preamble(framer, manifest)?;
        }
        let (new, progress) = definitions::since(self.definitions);
        if progress != self.definitions {
            before.extend(framer.record(&Record::Definitions(new))?);
        }
        // Opened each time: a deleted file is noticed, and closing shows the bytes to other hosts.
        let mut file = OpenOptions::new().append(true).create(self.length == 0).open(&self.path)?;
        if let Err(error) = file.write_all(&before).and_then(|()| file.write_all(frames)) {
            // A torn frame would hide nothing, but readers would report it as damage.
            let _ = file.set_len(self.length);
            return Err(error);
        }
        self.length += (before.len() + frames.len()) as u64;
        self.definitions = progress;
        Ok(())
    }
}
