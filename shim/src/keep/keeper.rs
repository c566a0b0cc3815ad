//! The background thread's round of work.

use super::background::{Meter, leave_shared_descriptors};
use super::identity::{CALLS_WRITTEN, Identity, TIMELINE_HAS_GAPS, TRACE_BYTES};
use super::output::Output;
use super::packing::pack_one;
use super::spill::Spill;
use super::status::StatusFile;
use super::{FLUSH, METRIC_REQUESTS, RUNNING, STATUS, TIMELINE, TIMELINE_BYTES, TimelineEntry};
use crate::clock::Instant;
use crate::fault::{self, contain};
use crate::hold::{self, Body, backlog};
use crate::ledger::grid::Grid;
use crate::ledger::rank::RankLedger;
use crate::lifecycle::Phase;
use rankfold_archive::frame::Framer;
use rankfold_archive::paths;
use rankfold_archive::records::Record;
use rankfold_reducer::units::{Nanos, Rank};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const REST: Duration = Duration::from_millis(250);
/// Frames are gathered into writes of about this size.
const WRITE_BYTES: usize = 512 << 10;

pub fn run() {
    leave_shared_descriptors();
    let Some((identity, grid)) = watch_start_up() else { return };
    let (mut keeper, mut meter) = (Keeper::new(identity, grid), Meter::default());
    while RUNNING.load(Relaxed) {
        let (status, flush) = (STATUS.pending(), FLUSH.pending());
        if let Some(ticket) = status {
            contain(|| keeper.write_all_that_is_known());
            STATUS.answer(ticket);
        }
        let has_more = contain(|| keeper.round(flush.is_some())) == Some(true);
        meter.report();
        if !has_more {
            flush.into_iter().for_each(|ticket| FLUSH.answer(ticket));
            std::thread::park_timeout(REST);
        }
    }
}

fn watch_start_up() -> Option<(&'static Identity, &'static Grid)> {
    const SUSPICIOUS: Nanos = Nanos::from_millis(10_000);
    let mut deadline = Instant::now().plus(SUSPICIOUS);
    while RUNNING.load(Relaxed) {
        if let Some(started) = Identity::get().zip(Grid::get()) {
            return Some(started);
        }
        if Instant::now() > deadline {
            deadline = Instant::NEVER;
            fault::say(
                "start-up has not finished after 10 s. Every rank must load librankfold.so; \
                 the likely cause is that some do not, such as those on other nodes",
            );
        }
        std::thread::park_timeout(REST);
    }
    None
}

/// Turns held chunks into frames.
pub struct Packer {
    pub framer: Framer,
    spill: Spill,
}

impl Packer {
    pub fn frame_of(&mut self, body: Body) -> io::Result<Vec<u8>> {
        match body {
            Body::Raw(chunk) => self.framer.chunk(&chunk),
            Body::Packed(frame) => Ok(Arc::unwrap_or_clone(frame)),
            Body::Spilled(extent) => self.spill.read(extent),
        }
    }
}

struct Files {
    trace: Output,
    /// The trace file where there is no exchange.
    timeline: Option<Output>,
    status: StatusFile,
}

struct Keeper {
    identity: &'static Identity,
    grid: &'static Grid,
    packer: Packer,
    files: Option<Files>,
    requests_checked: Instant,
}

impl Keeper {
    fn new(identity: &'static Identity, grid: &'static Grid) -> Self {
        let files = identity.directory.as_deref().map(|directory| Files {
            trace: Output::new(paths::trace(directory, identity.rank)),
            timeline: identity.manifest.exchanged.then(|| Output::new(paths::timeline(directory))),
            status: StatusFile::new(directory, identity),
        });
        let packer = Packer { framer: Framer::default(), spill: Spill::new(identity.spill_directory.clone()) };
        Self { identity, grid, packer, files, requests_checked: Instant::default() }
    }

    /// True if work is left.
    fn round(&mut self, is_flushing: bool) -> bool {
        let now = Instant::now();
        let is_exchanged = self.identity.manifest.exchanged;
        if Phase::current() == Phase::Recording
            && let Some(mut ledger) = RankLedger::if_free()
        {
            // The program's threads close windows themselves if they make calls, and know more then.
            ledger.close_windows(if is_exchanged { now.plus(Nanos::from_millis(-1_000)) } else { now });
        }
        if !is_exchanged {
            queue_closed_windows();
        }
        self.write_timeline();
        self.write_trace();
        self.relieve_memory();
        if let Some(files) = self.files.as_mut().filter(|_| super::ending().is_none()) {
            if super::is_handed_over() {
                files.status.remove();
            } else if files.status.is_due(self.grid, now) && !is_flushing {
                files.status.write(&mut self.packer, self.identity, self.grid);
            } else {
                files.status.remove_if_superseded();
            }
        }
        if let Some(directory) =
            self.identity.directory.as_deref().filter(|_| self.identity.rank == Rank::ROOT && is_exchanged)
            && now.since(self.requests_checked) >= Nanos::from_millis(200)
        {
            self.requests_checked = now;
            collect_metric_requests(directory);
        }
        hold::events().has_any_to_write() || !TIMELINE.is_empty()
    }

    /// The status goes first, because the launcher may leave little time.
    fn write_all_that_is_known(&mut self) {
        if let Some(files) = &mut self.files {
            files.status.write(&mut self.packer, self.identity, self.grid);
        }
        self.write_timeline();
        let owed = hold::events().owed();
        let mut has_written = false;
        while hold::events().has_any_to_write() && CALLS_WRITTEN.load(Relaxed) < owed && self.write_trace() {
            has_written = true;
        }
        if let Some(files) = self.files.as_mut().filter(|_| has_written) {
            files.status.write(&mut self.packer, self.identity, self.grid);
        }
    }

    fn write_timeline(&mut self) {
        let mut frames = Vec::new();
        while frames.len() < WRITE_BYTES
            && let Some((entry, bytes)) = TIMELINE.pop()
        {
            TIMELINE_BYTES.fetch_sub(bytes, Relaxed);
            let frame = match entry {
                // It would say that the run is whole.
                TimelineEntry::Record(Record::End) if TIMELINE_HAS_GAPS.load(Relaxed) => continue,
                TimelineEntry::Record(record) => self.packer.framer.record(&record),
                TimelineEntry::Frame(frame) => Ok(frame),
            };
            match frame {
                Ok(frame) => frames.extend(frame),
                Err(error) => fault::note(format!("part of the timeline is lost: {error}")),
            }
        }
        if let Some(files) = self.files.as_mut().filter(|_| !frames.is_empty()) {
            let output = files.timeline.as_mut().unwrap_or(&mut files.trace);
            if !output.append(&mut self.packer.framer, &self.identity.manifest, &frames) {
                TIMELINE_HAS_GAPS.store(true, Relaxed);
            }
        }
    }

    /// False if nothing was written.
    fn write_trace(&mut self) -> bool {
        const MAX_CHUNKS: usize = 64;
        let limit = self.identity.settings.trace_limit.unwrap_or(u64::MAX);
        let (mut frames, mut calls) = (Vec::new(), 0);
        for _ in 0..MAX_CHUNKS {
            let Some((body, chunk_calls)) = hold::events().next_to_write() else { break };
            let Some(length) = self.files.as_ref().map(|files| files.trace.length()) else { continue };
            match self.packer.frame_of(body) {
                Ok(frame) if length + (frames.len() + frame.len()) as u64 > limit => {
                    fault::note("a trace has reached --trace-limit: later events are counted, not kept".to_owned());
                }
                Ok(frame) => {
                    frames.extend(frame);
                    calls += chunk_calls;
                }
                Err(error) => fault::note(format!("some events are lost: {error}")),
            }
            if frames.len() >= WRITE_BYTES {
                break;
            }
        }
        let Some(files) = self.files.as_mut().filter(|_| !frames.is_empty()) else { return false };
        let is_written = files.trace.append(&mut self.packer.framer, &self.identity.manifest, &frames);
        if is_written {
            CALLS_WRITTEN.fetch_add(calls, Relaxed);
            TRACE_BYTES.store(files.trace.length(), Relaxed);
        }
        is_written
    }

    fn relieve_memory(&mut self) {
        const MAX_CHUNKS: usize = 16;
        for _ in 0..MAX_CHUNKS {
            if !(hold::events().wants_packing() && pack_one(&mut self.packer.framer)) {
                break;
            }
        }
        if let Err(error) = self.spill() {
            let directory = self.identity.spill_directory.display();
            fault::note(format!("cannot use a temporary file in {directory}: {error}"));
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let spill = &mut self.packer.spill;
        // Each guard is dropped within its statement, before the file is touched.
        loop {
            let Some((first, extent)) = backlog::get().next_to_recall() else { break };
            let page = spill.read(extent)?;
            backlog::get().recall(first, &page);
        }
        if spill.length() > 0 && !hold::events().uses_spill_file() && !backlog::get().uses_spill_file() {
            spill.clear();
        }
        loop {
            let Some((first, page)) = backlog::get().next_to_spill() else { break };
            let extent = spill.write(&page)?;
            backlog::get().mark_spilled(first, extent);
        }
        while spill.length() < self.identity.settings.spill_limit {
            let Some((serial, frame)) = hold::events().next_to_spill() else { break };
            let extent = spill.write(&frame)?;
            hold::events().shrink(serial, Body::Spilled(extent));
        }
        Ok(())
    }
}

/// Without an exchange, a rank's windows go to its own file for readers to fold.
fn queue_closed_windows() {
    let mut backlog = backlog::get();
    while let Some((number, window)) =
        Some(backlog.undecided().start).and_then(|next| Some((next, backlog.read(next)?)))
    {
        TIMELINE.push((TimelineEntry::Record(Record::Undecided(number, Box::new(window))), 0));
        backlog.decided(number.next());
    }
}

fn collect_metric_requests(directory: &Path) {
    const MAX_BYTES: u64 = 1 << 20;
    for path in paths::requests(directory).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let mut statements = String::new();
        if path.extension().is_some_and(|extension| extension == paths::REQUEST_EXTENSION)
            && path.is_file()
            && std::fs::File::open(&path).and_then(|file| file.take(MAX_BYTES).read_to_string(&mut statements)).is_ok()
            && std::fs::remove_file(&path).is_ok()
        {
            METRIC_REQUESTS.push((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), statements));
        }
    }
}
