//! Wraps records and chunks in compressed, checksummed frames that can be appended to a file.
//!
//! These are frames of format 1. [`shared::of_rank`](crate::shared::of_rank) makes those of format 2 from them.

use crate::chunk::Chunk;
use crate::digest::Digest;
use crate::records::{DigestRecord, Record, TotalsRecord};
use crate::totals::TotalsWith;
use serde::Serialize;
use std::io::{self, BufWriter, Cursor, Write};
use zstd::Encoder;
use zstd::zstd_safe::{self, CCtx, CParameter, ParamSwitch, ResetDirective};

pub(crate) const FILE_MAGIC: [u8; 8] = *b"RANKFOLD";
/// Starts each frame, so that a reader finds the next one after damage.
pub(crate) const FRAME_MARK: [u8; 3] = [0xF0, b'r', b'k'];
pub(crate) const FRAME_HEADER_BYTES: usize = 20;
/// The most that a frame may hold, before or after compression.
pub(crate) const MAX_FRAME_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Content {
    Record = 1,
    Chunk = 2,
    Slot = 3,
    SlotEnd = 4,
    TraceNotice = 5,
    Padding = 6,
}

/// The bytes that a file of format 1 starts with.
pub fn file_header() -> Vec<u8> {
    header_of_format(1)
}

/// The magic, the format version, and their checksum.
pub(crate) fn header_of_format(format: u32) -> Vec<u8> {
    let mut header = [&FILE_MAGIC[..], &format.to_le_bytes()].concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

/// How closely the compressor looks for repeats.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    Thorough,
    /// For times, which are noise: looking at every byte is slow, and finds only short repeats. Long
    /// strides still find the runs of zeros, and the rest is entropy-coded.
    Sparse,
    /// For the low bytes of times, of which an entropy coder saves too little for what it costs the rank.
    None,
}

fn failure(code: usize) -> io::Error {
    io::Error::other(zstd_safe::get_error_name(code))
}

fn length_of(parts: &[Vec<u8>]) -> usize {
    parts.iter().map(Vec::len).sum()
}

/// Makes frames. It keeps its compressor's tables from one to the next.
#[derive(Default)]
pub struct Framer {
    compressor: CCtx<'static>,
}

impl Framer {
    /// `None` if there is no memory for it.
    pub fn try_new() -> Option<Self> {
        CCtx::try_create().map(|compressor| Self { compressor })
    }

    pub fn record(&mut self, record: &Record) -> io::Result<Vec<u8>> {
        let bytes = rmp_serde::to_vec_named(record).map_err(io::Error::other)?;
        self.frame(Content::Record, &[(Search::Thorough, &[bytes])])
    }

    /// As [`Framer::record`] of the totals, but only their compressed form is ever in memory.
    pub fn totals(&mut self, totals: &TotalsWith<impl Serialize>) -> io::Result<Vec<u8>> {
        self.streamed(&TotalsRecord::Totals(totals))
    }

    /// As [`Framer::record`] of the digest, without a plain copy of it.
    pub fn digest(&mut self, digest: &Digest) -> io::Result<Vec<u8>> {
        self.streamed(&DigestRecord::Digest(digest))
    }

    fn streamed(&mut self, record: &impl Serialize) -> io::Result<Vec<u8>> {
        let mut frame = vec![0; FRAME_HEADER_BYTES];
        let mut encoder = self.encoder(Search::Thorough, &mut frame)?;
        // Not told the length, the compressor sizes its buffers by this. A long path is stored again once in each window.
        encoder.set_parameter(CParameter::WindowLog(18))?;
        let mut plain = BufWriter::new(Counted { inner: encoder, bytes: 0 });
        rmp_serde::encode::write_named(&mut plain, record).map_err(io::Error::other)?;
        let Counted { inner: encoder, bytes } = plain.into_inner().map_err(|error| error.into_error())?;
        encoder.finish()?;
        with_header(frame, Content::Record, bytes)
    }

    pub fn chunk(&mut self, chunk: &Chunk) -> io::Result<Vec<u8>> {
        /// Fewer rows are not worth a Zstandard frame for each plane.
        const MANY_ROWS: usize = 1024;
        let parts = chunk.parts();
        if chunk.rows.len() < MANY_ROWS {
            return self.frame(Content::Chunk, &[(Search::Thorough, &parts[..3]), (Search::Sparse, &parts[3..])]);
        }
        let searches = [
            Search::Thorough,
            Search::Thorough,
            Search::Thorough,
            Search::None,
            Search::Sparse,
            Search::None,
            Search::Sparse,
        ];
        let mut frame = Vec::with_capacity(FRAME_HEADER_BYTES + 3 * chunk.rows.len());
        frame.resize(FRAME_HEADER_BYTES, 0);
        for (search, part) in searches.into_iter().zip(&parts) {
            self.compress_at_once(search, part, &mut frame)?;
        }
        with_header(frame, Content::Chunk, length_of(&parts))
    }

    fn prepare(&mut self, search: Search) -> io::Result<()> {
        use CParameter::*;
        let parameters: &[_] = match search {
            Search::Thorough => &[],
            Search::Sparse => &[TargetLength(64), HashLog(8), LiteralCompressionMode(ParamSwitch::Enable)],
            Search::None => &[TargetLength(1 << 17), HashLog(6), LiteralCompressionMode(ParamSwitch::Disable)],
        };
        self.compressor.reset(ResetDirective::SessionAndParameters).map_err(failure)?;
        let mut all = [CompressionLevel(1), MinMatch(7)].into_iter().chain(parameters.iter().copied());
        all.try_for_each(|parameter| self.compressor.set_parameter(parameter).map(drop)).map_err(failure)
    }

    /// Unlike a stream, this copies nothing.
    fn compress_at_once(&mut self, search: Search, part: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        self.prepare(search)?;
        out.reserve(zstd_safe::compress_bound(part.len()));
        let mut end = Cursor::new(out);
        end.set_position(end.get_ref().len() as u64);
        self.compressor.compress2(&mut end, part).map(drop).map_err(failure)
    }

    /// For one Zstandard frame, which is appended to `out`.
    fn encoder<'a>(&'a mut self, search: Search, out: &'a mut Vec<u8>) -> io::Result<Encoder<'a, &'a mut Vec<u8>>> {
        self.prepare(search)?;
        Ok(Encoder::with_context(out, &mut self.compressor))
    }

    fn compress(&mut self, search: Search, parts: &[Vec<u8>], out: &mut Vec<u8>) -> io::Result<()> {
        const WORTH_A_BLOCK: usize = 256;
        let mut writer = self.encoder(search, out)?;
        writer.set_pledged_src_size(Some(length_of(parts) as u64))?;
        for part in parts {
            writer.write_all(part)?;
            if part.len() >= WORTH_A_BLOCK {
                writer.flush()?;
            }
        }
        writer.finish().map(drop)
    }

    fn frame(&mut self, content: Content, groups: &[(Search, &[Vec<u8>])]) -> io::Result<Vec<u8>> {
        let mut frame = vec![0; FRAME_HEADER_BYTES];
        for (search, parts) in groups {
            self.compress(*search, parts, &mut frame)?;
        }
        with_header(frame, content, groups.iter().map(|(_, parts)| length_of(parts)).sum())
    }
}

/// Fills in the header, for which `frame` starts with room.
fn with_header(mut frame: Vec<u8>, content: Content, plain_length: usize) -> io::Result<Vec<u8>> {
    if plain_length > MAX_FRAME_BYTES {
        return Err(io::Error::other(format!("a record of {plain_length} bytes is too large to store")));
    }
    let (header, payload) = frame.split_at_mut(FRAME_HEADER_BYTES);
    header[..3].copy_from_slice(&FRAME_MARK);
    header[3] = content as u8;
    header[4..8].copy_from_slice(&(payload.len() as u32).to_le_bytes());
    header[8..12].copy_from_slice(&(plain_length as u32).to_le_bytes());
    header[12..16].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    let header_checksum = crc32fast::hash(&header[..16]);
    header[16..].copy_from_slice(&header_checksum.to_le_bytes());
    frame.shrink_to_fit();
    Ok(frame)
}

struct Counted<W> {
    inner: W,
    bytes: usize,
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|written| self.bytes += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
