//! Finds the intact frames of one file, and logs the bytes between them.
//!
//! Files are read, never mapped: a job may cut or replace one at any moment.

use super::damage::{Damage, DamageLog, Fault};
use super::header::Frame;
use super::rank_files::Edition;
use crate::frame::{FILE_MAGIC, FRAME_HEADER_BYTES, FRAME_MARK, MAX_FRAME_BYTES, header_of_format};
use crate::shared::{FILLER, TRAILER_BYTES};
use crate::{FORMAT, shared};
use rankfold_reducer::units::Rank;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FILE_HEADER_BYTES: usize = 16;
const READ_AHEAD_BYTES: usize = 16 << 10;
/// Where only headers are wanted.
const SHORT_READ_AHEAD_BYTES: usize = 256;
/// Forged headers could make a reader check the same bytes again and again.
const MAX_FAILED_PASSES: u64 = 16;

pub(super) struct FrameFile {
    name: PathBuf,
    file: Arc<File>,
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
    read_ahead: usize,
    /// In a node's file: the one rank whose frames are wanted, and where they are.
    only: Option<(Rank, Arc<Vec<Range<u64>>>)>,
}

impl FrameFile {
    /// `None` if the file is absent, or if the reason that it cannot be read has been logged.
    pub fn open(directory: &Path, path: &Path, log: &Arc<DamageLog>) -> Option<Self> {
        let name = path.strip_prefix(directory).unwrap_or(path).to_owned();
        match open_regular(path) {
            Ok((file, length)) => {
                let mut frames = Self::new(name, Arc::new(file), Arc::clone(log), length);
                frames.expected_length = FILE_HEADER_BYTES as u64 + 1;
                frames.check_header().then_some(frames)
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
            Err(error) => {
                log.add(Damage { file: name, offset: 0, fault: Fault::Unreadable(error.to_string()) });
                None
            }
        }
    }

    fn new(name: PathBuf, file: Arc<File>, log: Arc<DamageLog>, length: u64) -> Self {
        Self {
            name,
            file,
            log,
            length,
            position: 0,
            buffer: Vec::new(),
            buffer_offset: 0,
            failed_bytes: 0,
            expected_length: 0,
            read_ahead: SHORT_READ_AHEAD_BYTES,
            only: None,
        }
    }

    /// Another pass over the same open file.
    pub fn again(&self) -> Self {
        Self::new(self.name.clone(), Arc::clone(&self.file), Arc::clone(&self.log), self.length)
    }

    pub fn only(self, rank: Rank, extents: Arc<Vec<Range<u64>>>) -> Self {
        Self { only: Some((rank, extents)), ..self }
    }

    fn check_header(&mut self) -> bool {
        let Some(&header) = self.bytes(0, FILE_HEADER_BYTES).first_chunk::<FILE_HEADER_BYTES>() else {
            self.note(0, Fault::EndsEarly);
            return false;
        };
        let format = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
        // With a known format's checksum beside it, a higher number is more likely a flipped bit. One
        // of several bytes is the start of a frame, after a header that was torn.
        let is_ours = (1..=FORMAT).any(|known| header_of_format(known).ends_with(&header[12..]));
        let is_meant = header_of_format(format) == header || format < 0x80 && !is_ours;
        let is_newer = header.starts_with(&FILE_MAGIC) && format > FORMAT && is_meant;
        if is_newer {
            self.note(0, Fault::NewerFormat(format));
        }
        !is_newer
    }

    pub fn expect_length(&mut self, length: u64) {
        self.expected_length = self.expected_length.max(length);
    }

    /// Differs between a file and one that replaces it.
    pub fn edition(&self) -> Option<Edition> {
        let metadata = self.file.metadata().ok()?;
        Some(Edition::File { inode: metadata.ino(), length: metadata.len(), modified: metadata.modified().ok()? })
    }

    pub fn rewind(&mut self) {
        self.position = 0;
    }

    pub fn length(&self) -> u64 {
        self.length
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

    /// For a file that lacks frames which a rank wrote. Damage that is known explains that already.
    pub fn note_missing_frames(&self) {
        if !self.log.names(&self.name) {
            self.note(self.length, Fault::EndsEarly);
        }
    }

    /// Reads all that is left at once, so that later changes to the file do not show.
    pub fn hold_the_rest(&mut self) -> &[u8] {
        self.bytes(self.position, MAX_FRAME_BYTES)
    }

    /// The next frame that matches both its checksums.
    pub fn next_frame(&mut self) -> Option<Frame> {
        self.read_ahead = READ_AHEAD_BYTES;
        self.next(true)
    }

    /// The next frame that was written to its end. Its payload is not read, unless only that can tell.
    pub fn next_header(&mut self) -> Option<Frame> {
        self.read_ahead = SHORT_READ_AHEAD_BYTES;
        self.next(false)
    }

    pub fn header_at(&mut self, offset: u64) -> Option<Frame> {
        Frame::parse(offset, self.bytes(offset, shared::HEADER_BYTES))
    }

    /// Passes over other ranks' frames, filler and file headers. False at the end.
    fn seek_frame(&mut self) -> bool {
        if let Some((_, extents)) = &self.only {
            let Some(extent) = extents.get(extents.partition_point(|extent| extent.end <= self.position)) else {
                return false;
            };
            self.position = self.position.max(extent.start);
            self.read_ahead = self.read_ahead.min((extent.end - self.position) as usize);
        }
        loop {
            let bytes = self.bytes(self.position, FILE_HEADER_BYTES);
            if bytes.first() == Some(&FILLER) {
                let bytes = self.bytes(self.position, READ_AHEAD_BYTES / 2);
                self.position += bytes.iter().take_while(|byte| **byte == FILLER).count().max(1) as u64;
            } else if bytes.starts_with(&FILE_MAGIC) && (1..=FORMAT).any(|known| header_of_format(known) == bytes) {
                self.position += FILE_HEADER_BYTES as u64;
            } else {
                return self.position < self.length;
            }
        }
    }

    fn is_whole(&mut self, frame: &Frame, checks_payload: bool) -> bool {
        let trailer = frame.trailer();
        if trailer.is_none() || checks_payload {
            // With the trailer, so that the payload is still in the buffer afterwards.
            self.bytes(frame.offset, (frame.end() - frame.offset) as usize);
            if self.payload(frame).is_none() {
                self.failed_bytes += u64::from(frame.stored_bytes);
                return false;
            }
        }
        trailer.is_none_or(|trailer| self.bytes(frame.end() - TRAILER_BYTES as u64, TRAILER_BYTES) == trailer)
    }

    fn next(&mut self, checks_payload: bool) -> Option<Frame> {
        while self.seek_frame() {
            let offset = self.position;
            let header = self.bytes(offset, shared::HEADER_BYTES);
            let is_cut =
                header.len() < if header.starts_with(&FRAME_MARK) { FRAME_HEADER_BYTES } else { shared::HEADER_BYTES };
            let frame = Frame::parse(offset, header);
            let claimed = frame.map_or(0, |frame| frame.stored_bytes.max(frame.plain_bytes));
            let is_absurd = claimed as usize > MAX_FRAME_BYTES;
            if let Some(frame) = frame.filter(|frame| !is_absurd && frame.end() <= self.length)
                && self.is_whole(&frame, checks_payload)
            {
                self.position = frame.end();
                if self.only.as_ref().is_none_or(|(rank, _)| frame.rank == Some(*rank)) {
                    return Some(frame);
                }
                continue;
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
            // The marks of both formats start alike.
            let mut marks = memchr::memmem::find_iter(bytes, &FRAME_MARK[..2]);
            if let Some(at) = marks.find(|at| Frame::parse(0, &bytes[*at..]).is_some()) {
                return Some(from + at as u64);
            }
            if bytes.len() < READ_AHEAD_BYTES / 2 {
                return None;
            }
            from += (bytes.len() - shared::HEADER_BYTES) as u64;
        }
    }

    /// Up to `count` bytes: fewer at the end of the file, or where it cannot be read.
    fn bytes(&mut self, offset: u64, count: usize) -> &[u8] {
        let left = self.length.saturating_sub(offset) as usize;
        let count = count.min(left);
        if offset < self.buffer_offset || offset + count as u64 > self.buffer_offset + self.buffer.len() as u64 {
            self.fill(offset, count.max(self.read_ahead).min(left));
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

/// Also gives the length. Opening a pipe would wait for ever.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    Ok((file, length))
}
