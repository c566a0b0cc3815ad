//! Moves what is queued for the timeline, the trace and the totals into their files.

use super::Writer;
use super::compression::Compressor;
use super::directory::RunDirectory;
use super::identity::Identity;
use super::output::Output;
use super::status::StatusSlots;
use super::timeline::Entry;
use crate::fault;
use rankfold_archive::frame::Framer;
use rankfold_archive::paths::NodeFile;
use rankfold_archive::records::Record;
use rankfold_archive::shared;
use rankfold_reducer::units::Nanos;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

/// Frames are gathered into writes of about this size.
const WRITE_BYTES: usize = 512 << 10;
const MAX_CHUNKS_A_WRITE: usize = 64;

pub struct Files {
    writer: &'static Writer,
    identity: &'static Identity,
    run: &'static RunDirectory,
    trace: Output,
    /// How many nodes of the call paths the trace has.
    traced_paths: usize,
    is_trace_full: bool,
    has_announced_trace: bool,
    totals: Output,
    is_prepared: bool,
    /// `None` where there is no exchange: the file of totals serves.
    timeline: Option<Output>,
    pub status: StatusSlots,
}

impl Files {
    pub fn new(writer: &'static Writer, identity: &'static Identity, run: &'static RunDirectory) -> Self {
        run.look_for();
        Self {
            writer,
            identity,
            run,
            trace: Output::of_node(identity, run, NodeFile::Trace),
            traced_paths: 0,
            is_trace_full: false,
            has_announced_trace: false,
            totals: Output::of_node(identity, run, NodeFile::Totals),
            is_prepared: !identity.manifest.exchanged,
            timeline: identity.manifest.exchanged.then(|| Output::timeline(identity, run)),
            status: StatusSlots::new(writer, run, identity),
        }
    }

    /// Does in the rank's turn what all would otherwise do at once in `MPI_Finalize`. Failures show again there.
    pub fn prepare_for_finish(&mut self, framer: &mut Framer, elapsed: Nanos) {
        const FOR_THE_ROOT_TO_WRITE: Nanos = Nanos::from_millis(2_000);
        if !self.is_prepared && elapsed > FOR_THE_ROOT_TO_WRITE + self.identity.turn() {
            self.is_prepared = true;
            if self.sees_root(framer) && self.run.node.is_led_here {
                let _ = self.totals.append_frames(framer, &[]);
            }
        }
    }

    fn sees_root(&self, framer: &mut Framer) -> bool {
        shared::preamble(framer, &self.identity.manifest).is_ok_and(|preamble| self.run.is_roots(&preamble))
    }

    /// A failure loses nothing, since the totals then go to the root.
    pub fn write_final_totals(&mut self, framer: &mut Framer) {
        self.writer.final_totals.store_with(|frame| {
            self.sees_root(framer)
                && self.totals.append_frames(framer, &shared::of_rank(self.identity.rank, frame.to_vec())).is_ok()
        });
    }

    pub fn write_timeline(&mut self, framer: &mut Framer) {
        if let Err(error) = self.try_write_timeline(framer) {
            self.writer.timeline.has_gaps.store(true, Relaxed);
            self.run.note_failure(&error);
        }
    }

    fn try_write_timeline(&mut self, framer: &mut Framer) -> io::Result<()> {
        let mut frames = Vec::new();
        while frames.len() < WRITE_BYTES
            && let Some(entry) = self.writer.timeline.pop()
        {
            match entry {
                // It would say that the run is whole.
                Entry::Record(Record::End) if self.writer.timeline.has_gaps.load(Relaxed) => {}
                Entry::Record(record) => frames.extend(framer.record(&record)?),
                // One rank's totals may be large, and are not worth a copy.
                Entry::Frame(frame) if frames.is_empty() => frames = frame,
                Entry::Frame(frame) => frames.extend(frame),
            }
        }
        if frames.is_empty() {
            return Ok(());
        }
        let output = self.timeline.as_mut().unwrap_or(&mut self.totals);
        let frames = shared::of_rank(self.identity.rank, frames);
        if !self.identity.manifest.exchanged {
            return output.append_frames(framer, &frames);
        }
        let mut addition = output.begin(self.writer, framer)?;
        addition.bytes.extend(frames);
        output.append(framer, addition)
    }

    /// Makes one write. Chunks that it takes and cannot write count as lost.
    pub fn write_trace(&mut self, compressor: &mut Compressor) {
        if let Err(error) = self.try_write_trace(compressor) {
            self.run.note_failure(&error);
        }
    }

    fn try_write_trace(&mut self, compressor: &mut Compressor) -> io::Result<()> {
        let (mut frames, mut bytes) = (Vec::new(), 0);
        while frames.len() < MAX_CHUNKS_A_WRITE && bytes < WRITE_BYTES {
            let Some((body, calls)) = self.writer.pending.events().next_to_write() else { break };
            match (!self.is_trace_full).then(|| compressor.frame_of(body)) {
                Some(Ok(frame)) => {
                    bytes += frame.len();
                    frames.push((shared::of_rank(self.identity.rank, frame), calls));
                }
                Some(Err(error)) => fault::note(format!("some events are lost: {error}")),
                None => {}
            }
        }
        if frames.is_empty() {
            return Ok(());
        }
        let framer = &mut compressor.framer;
        // The paths are taken first, so that the definitions have their modules.
        let mut paths = Vec::new();
        let traced_paths = self.writer.add_paths(framer, self.traced_paths, &mut paths)?;
        let mut addition = self.trace.begin(self.writer, framer)?;
        addition.bytes.extend(shared::of_rank(self.identity.rank, paths));
        let room = self.identity.settings.trace_limit.unwrap_or(u64::MAX).saturating_sub(self.trace.length());
        let mut calls = None;
        for (frame, its_calls) in frames {
            if (addition.bytes.len() + frame.len()) as u64 > room {
                self.is_trace_full = true;
                fault::note("a trace has reached --trace-limit: later events are counted, not kept".to_owned());
                break;
            }
            addition.bytes.extend(frame);
            *calls.get_or_insert(0) += its_calls;
        }
        if let Some(calls) = calls {
            // It only spares readers a search of the trace, so the events do not wait for it to succeed.
            self.has_announced_trace = self.has_announced_trace
                || self.totals.append_frames(framer, &shared::trace_notice(self.identity.rank)).is_ok();
            self.trace.append(framer, addition)?;
            self.traced_paths = traced_paths;
            self.writer.costs.calls_written.fetch_add(calls, Relaxed);
            self.writer.costs.trace_bytes.store(self.trace.length(), Relaxed);
        }
        Ok(())
    }
}

/// For a rank that has no directory to write to.
pub fn discard_all(writer: &Writer) {
    while writer.timeline.pop().is_some() || writer.pending.events().next_to_write().is_some() {}
}
