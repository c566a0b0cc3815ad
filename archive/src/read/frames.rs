//! Finds the intact frames of one file, and logs the bytes between them.
//!
//! Files are read, never mapped: a job may cut or replace one at any moment.

use super::damage::{Damage, DamageLog, Fault};
use crate::FORMAT;
use crate::frame::{Content, FILE_MAGIC, FRAME_HEADER_BYTES, FRAME_MARK, MAX_FRAME_BYTES, file_header};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

const FILE_HEADER_BYTES: usize = 16;
const READ_AHEAD_BYTES: usize = 16 << 10;
/// Forged headers could make a reader check the same bytes again and again.
const MAX_FAILED_PASSES: u64 = 16;

/// A file's inode, length and time of change.
pub(super) type Edition = (u64, u64, SystemTime);

/// A frame whose header matches its checksum.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub offset: u64,
    content: u8,
    stored_bytes: u32,
    pub plain_bytes: u32,
    checksum: u32,
}

impl Frame {
    fn parse(offset: u64, bytes: &[u8]) -> Option<Self> {
        let header: &[u8; FRAME_HEADER_BYTES] = bytes.first_chunk()?;
        let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
        (header.starts_with(&FRAME_MARK) && crc32fast::hash(&header[..16]) == word(16)).then(|| Self {
            offset,
            content: header[3],
            stored_bytes: word(4),
            plain_bytes: word(8),
            checksum: word(12),
        })
    }

    pub fn holds(&self, content: Content) -> bool {
        self.content == content as u8
    }

    fn payload_offset(&self) -> u64 {
        self.offset + FRAME_HEADER_BYTES as u64
    }

    fn end(&self) -> u64 {
        self.payload_offset() + u64::from(self.stored_bytes)
    }
}

pub(super) struct FrameFile {
    name: PathBuf,
    file: File,
    log: Arc<DamageLog>,
    /// Bytes appended past this are not read, so that every pass sees the same frames.
    length: u64,
    /// Where the next frame should start.
    position: u64,
    buffer: Vec<u8>,
    buffer_offset: u64,
    failed_bytes: u64,
    /// What the writer says that the file came to. Nothing else shows a cut between two frames.
    expected_length: u64,
}

impl FrameFile {
    /// `None` if the file is absent, or if the reason that it cannot be read has been logged.
    pub fn open(directory: &Path, path: &Path, log: &Arc<DamageLog>) -> Option<Self> {
        let name = path.strip_prefix(directory).unwrap_or(path).to_owned();
        match open_regular(path) {
            Ok((file, length)) => {
                let mut frames = Self {
                    name,
                    file,
                    log: Arc::clone(log),
                    length,
                    position: FILE_HEADER_BYTES as u64,
                    buffer: Vec::new(),
                    buffer_offset: 0,
                    failed_bytes: 0,
                    expected_length: FILE_HEADER_BYTES as u64 + 1,
                };
                frames.check_header().then_some(frames)
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
            Err(error) => {
                log.add(Damage { file: name, offset: 0, fault: Fault::Unreadable(error.to_string()) });
                None
            }
        }
    }

    fn check_header(&mut self) -> bool {
        let Some(&header) = self.bytes(0, FILE_HEADER_BYTES).first_chunk::<FILE_HEADER_BYTES>() else {
            self.note(0, Fault::EndsEarly);
            return false;
        };
        let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
        let has_magic = header.starts_with(&FILE_MAGIC);
        let intact = has_magic && crc32fast::hash(&header[..12]) == word(12);
        // With this format's checksum beside it, a higher number is more likely a flipped bit.
        let is_ours = !intact && file_header().ends_with(&header[12..]);
        if has_magic && word(8) > FORMAT && !is_ours {
            self.note(0, Fault::NewerFormat(word(8)));
            return false;
        }
        if !intact {
            self.note(0, Fault::Corrupt { end: FILE_HEADER_BYTES as u64 });
        }
        true
    }

    pub fn expect_length(&mut self, length: u64) {
        self.expected_length = self.expected_length.max(length);
    }

    /// Differs between a file and one that replaces it.
    pub fn edition(&self) -> Option<Edition> {
        let metadata = self.file.metadata().ok()?;
        Some((metadata.ino(), metadata.len(), metadata.modified().ok()?))
    }

    pub fn rewind(&mut self) {
        self.position = FILE_HEADER_BYTES as u64;
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Reads only the frames between two positions that an earlier pass gave.
    pub fn restrict(&mut self, from: u64, to: u64) {
        self.position = self.position.max(from);
        self.length = self.length.min(to);
    }

    pub fn note(&self, offset: u64, fault: Fault) {
        self.log.add(Damage { file: self.name.clone(), offset, fault });
    }

    /// The next frame that matches both its checksums.
    pub fn next_frame(&mut self) -> Option<Frame> {
        while self.position < self.length {
            let offset = self.position;
            let header = self.bytes(offset, FRAME_HEADER_BYTES);
            let is_cut = header.len() < FRAME_HEADER_BYTES;
            let frame = Frame::parse(offset, header);
            let claimed = frame.map_or(0, |frame| frame.stored_bytes.max(frame.plain_bytes));
            let is_absurd = claimed as usize > MAX_FRAME_BYTES;
            if let Some(frame) = frame.filter(|frame| !is_absurd && frame.end() <= self.length) {
                if self.payload(&frame).is_some() {
                    self.position = frame.end();
                    return Some(frame);
                }
                self.failed_bytes += u64::from(frame.stored_bytes);
            }

            // The frame's length is no guide: after a short write the next frame starts inside it.
            let next = self.find_header(offset + 1);
            self.position = next.unwrap_or(self.length);
            let fault = if is_absurd {
                Fault::AbsurdLength(claimed.into())
            } else if next.is_none() && (is_cut || frame.is_some_and(|frame| frame.end() > self.length)) {
                Fault::EndsEarly
            } else {
                Fault::Corrupt { end: self.position }
            };
            if fault == Fault::EndsEarly {
                self.expected_length = 0;
            }
            self.note(offset, fault);
        }
        if self.length < self.expected_length {
            self.note(self.length, Fault::EndsEarly);
        }
        None
    }

    /// The frame's compressed bytes, if they match their checksum.
    pub fn payload(&mut self, frame: &Frame) -> Option<&[u8]> {
        let payload = self.bytes(frame.payload_offset(), frame.stored_bytes as usize);
        (payload.len() == frame.stored_bytes as usize && crc32fast::hash(payload) == frame.checksum).then_some(payload)
    }

    fn find_header(&mut self, mut from: u64) -> Option<u64> {
        if self.failed_bytes / MAX_FAILED_PASSES > self.length {
            return None;
        }
        loop {
            let bytes = self.bytes(from, READ_AHEAD_BYTES / 2);
            let mut marks = memchr::memmem::find_iter(bytes, &FRAME_MARK);
            if let Some(at) = marks.find(|at| Frame::parse(0, &bytes[*at..]).is_some()) {
                return Some(from + at as u64);
            }
            if bytes.len() < READ_AHEAD_BYTES / 2 {
                return None;
            }
            from += (bytes.len() - FRAME_HEADER_BYTES) as u64;
        }
    }

    /// Up to `count` bytes: fewer at the end of the file, or where it cannot be read.
    fn bytes(&mut self, offset: u64, count: usize) -> &[u8] {
        let left = self.length.saturating_sub(offset) as usize;
        let count = count.min(left);
        if offset < self.buffer_offset || offset + count as u64 > self.buffer_offset + self.buffer.len() as u64 {
            self.fill(offset, count.max(READ_AHEAD_BYTES).min(left));
        }
        let rest = &self.buffer[(offset - self.buffer_offset) as usize..];
        &rest[..count.min(rest.len())]
    }

    fn fill(&mut self, offset: u64, count: usize) {
        self.buffer_offset = offset;
        self.buffer.resize(count, 0);
        let mut filled = 0;
        while filled < count {
            match self.file.read_at(&mut self.buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.note(0, Fault::Unreadable(error.to_string()));
                    break;
                }
            }
        }
        self.buffer.truncate(filled);
    }
}

/// Opening a pipe would wait for ever.
fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    Ok((file, length))
}
