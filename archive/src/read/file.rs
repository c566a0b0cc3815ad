//! Turns the frames of one file into records and chunks that keep the format's rules.

use super::damage::Fault;
use super::decode::{ChunkSummary, DecodedChunk};
use super::frames::FrameFile;
use super::header::Frame;
use super::rules;
use crate::frame::Content;
use crate::records::{Manifest, Record, TotalsRecord};
use crate::totals::TotalsWith;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::cell::RefCell;
use std::io::{BufReader, Read};
use zstd::Decoder;
use zstd::zstd_safe::{self, DCtx, InBuffer, OutBuffer, ResetDirective};

/// The kinds of record, by their stored names. Passes skip those that they do not need unparsed.
pub(super) mod name {
    pub const MANIFEST: &str = "Manifest";
    pub const LAYOUT: &str = "Layout";
    pub const METRIC_CHANGE: &str = "MetricChange";
    pub const END: &str = "End";
    pub const DEFINITIONS: &str = "Definitions";
    pub const WINDOW: &str = "Window";
    pub const TOTALS: &str = "Totals";
    pub const DIGEST: &str = "Digest";
    pub const UNDECIDED: &str = "Undecided";
    pub const STATUS: &str = "Status";
    pub const LATE_FILES: &str = "LateFiles";
    pub const PATHS: &str = "Paths";
}

/// A larger record, such as the totals of a rank with many files, is parsed as it is decompressed.
const MAX_UNPACKED_RECORD_BYTES: u32 = 512 << 10;
/// A record's name is within this many bytes of its start.
const NAME_BYTES: usize = 33;

thread_local! {
    // A run can have a file for each of a million ranks, and a decompressor is costly to make.
    static DECOMPRESSOR: RefCell<Option<DCtx<'static>>> = const { RefCell::new(None) };
}

pub(super) struct RunFile {
    pub frames: FrameFile,
    plain: Vec<u8>,
    skips_files: bool,
    /// Whether the manifest that was read is of format 2.
    pub is_by_node: bool,
}

impl RunFile {
    pub fn new(frames: FrameFile) -> Self {
        Self { frames, plain: Vec::new(), skips_files: false, is_by_node: false }
    }

    /// If so, totals come without their files.
    pub fn skipping_files(self, skips_files: bool) -> Self {
        Self { skips_files, ..self }
    }

    /// The next intact manifest. With `first_only`, it must be the file's first record.
    pub fn manifest(&mut self, first_only: bool) -> Option<Manifest> {
        while let Some(frame) = self.frames.next_frame() {
            if self.unpack_record(&frame) == Some(name::MANIFEST)
                && let Some(Record::Manifest(manifest)) = self.parse(&frame, &Manifest::default())
            {
                self.is_by_node = frame.rank.is_some();
                return Some(*manifest);
            }
            if first_only && !frame.holds(Content::Padding) {
                break;
            }
        }
        None
    }

    /// The next intact record of one of the `wanted` kinds.
    pub fn next_record(&mut self, wanted: &[&str], manifest: &Manifest) -> Option<Record> {
        loop {
            let frame = self.frames.next_frame()?;
            if let Some(record) = self.record(&frame, wanted, manifest) {
                return Some(record);
            }
        }
    }

    pub fn record(&mut self, frame: &Frame, wanted: &[&str], manifest: &Manifest) -> Option<Record> {
        let is_wanted = wanted.contains(&self.unpack_record(frame)?);
        is_wanted.then(|| self.parse(frame, manifest))?
    }

    /// Decompresses a record, and gives its kind's name.
    pub fn unpack_record(&mut self, frame: &Frame) -> Option<&str> {
        // A later version may add kinds of frame and of record.
        if !frame.holds(Content::Record) {
            return None;
        }
        if frame.plain_bytes <= MAX_UNPACKED_RECORD_BYTES {
            self.unpack(frame)?;
        } else {
            let mut start = [0; NAME_BYTES];
            if self.stream(frame).and_then(|mut plain| plain.read_exact(&mut start).ok()).is_none() {
                return self.refuse(frame, "a frame that cannot be decompressed");
            }
            self.plain = start.into();
        }
        self.record_name().or_else(|| self.refuse(frame, "a record without a name"))
    }

    fn record_name(&self) -> Option<&str> {
        // In MessagePack a variant is its name, alone or as the key of a map of one entry.
        let named = self.plain.strip_prefix(&[0x81]).unwrap_or(&self.plain);
        let [marker @ 0xA0..=0xBF, rest @ ..] = named else { return None };
        str::from_utf8(rest.get(..usize::from(marker & 0x1F))?).ok()
    }

    fn stream(&mut self, frame: &Frame) -> Option<impl Read> {
        let decoder = Decoder::with_buffer(self.frames.payload(frame)?).ok()?;
        Some(BufReader::new(decoder.take(frame.plain_bytes.into())))
    }

    fn decode<T: DeserializeOwned>(&mut self, frame: &Frame) -> Option<T> {
        if frame.plain_bytes <= MAX_UNPACKED_RECORD_BYTES {
            rmp_serde::from_slice(&self.plain).ok()
        } else {
            rmp_serde::from_read(self.stream(frame)?).ok()
        }
    }

    /// Parses the record that [`Self::unpack_record`] left.
    pub fn parse(&mut self, frame: &Frame, manifest: &Manifest) -> Option<Record> {
        let record = if self.skips_files && self.record_name() == Some(name::TOTALS) {
            let totals = self.decode::<TotalsRecord<TotalsWith<IgnoredAny>>>(frame);
            totals.map(|TotalsRecord::Totals(totals)| Record::Totals(Box::new(totals.with_files(Vec::new()))))
        } else {
            self.decode(frame)
        };
        let Some(record) = record else {
            return self.refuse(frame, "a record that cannot be parsed");
        };
        match rules::enforce(&record, manifest) {
            Ok(()) => Some(record),
            Err(reason) => self.refuse(frame, reason),
        }
    }

    /// Decompresses no more of a chunk than its first block.
    pub fn chunk_summary(&mut self, frame: &Frame) -> Option<ChunkSummary> {
        let mut start = [0; ChunkSummary::MAX_BYTES];
        let payload = self.frames.payload(frame)?;
        let length = with_decompressor(|decompressor| {
            decompressor.reset(ResetDirective::SessionOnly)?;
            let mut output = OutBuffer::around(&mut start[..]);
            decompressor.decompress_stream(&mut output, &mut InBuffer::around(payload))?;
            Ok(output.pos())
        });
        ChunkSummary::parse(&mut &start[..length.unwrap_or(0)]).map_or_else(|reason| self.refuse(frame, reason), Some)
    }

    pub fn chunk(&mut self, frame: &Frame, manifest: &Manifest, chunk: &mut DecodedChunk) -> Option<()> {
        self.unpack(frame)?;
        chunk.load(&self.plain, manifest).map_or_else(|reason| self.refuse(frame, reason), Some)
    }

    fn unpack(&mut self, frame: &Frame) -> Option<()> {
        let Some(payload) = self.frames.payload(frame) else {
            return self.refuse(frame, "the file changed while it was read");
        };
        let expected = frame.plain_bytes as usize;
        self.plain.clear();
        let has_room = self.plain.try_reserve(expected).is_ok();
        let length = with_decompressor(|decompressor| decompressor.decompress(&mut self.plain, payload));
        if has_room && length == Some(expected) {
            return Some(());
        }
        self.refuse(frame, "a frame that cannot be decompressed")
    }

    fn refuse<T>(&self, frame: &Frame, reason: &str) -> Option<T> {
        self.frames.note(frame.offset, Fault::Invalid(reason.to_owned()));
        None
    }
}

fn with_decompressor(work: impl FnOnce(&mut DCtx<'static>) -> zstd_safe::SafeResult) -> Option<usize> {
    // A job that finalizes MPI in an exit handler reads its run after thread-locals are destroyed.
    let mut decompressor = DECOMPRESSOR.try_with(RefCell::take).ok().flatten().or_else(DCtx::try_create)?;
    let outcome = work(&mut decompressor).ok();
    let _ = DECOMPRESSOR.try_with(|slot| slot.replace(Some(decompressor)));
    outcome
}
