//! The background thread's round of work.

use super::compression::Compressor;
use super::files::{self, Files};
use super::identity::Identity;
use super::spill::Spill;
use super::{Writer, startup_watchdog};
use crate::aggregation::grid::Grid;
use crate::background::{self, Meter, leave_shared_descriptors};
use crate::clock::Instant;
use crate::fault::{self, catch_panic};
use crate::lifecycle::Phase;
use crate::pending::StoredChunk;
use rankfold_archive::frame::Framer;
use rankfold_archive::records::Record;
use rankfold_kernel::threads::WRITER_NAME;
use rankfold_reducer::units::{Nanos, Rank};
use std::io;
use std::sync::atomic::Ordering::Relaxed;

impl Writer {
    /// Starts the thread. Until the rank has its [`Identity`], it only watches the start-up.
    pub fn start(&'static self) {
        self.heartbeat.set_running(true);
        if let Err(error) = background::spawn(WRITER_NAME, move || run(self)) {
            self.stop();
            fault::note(format!("cannot start a thread ({error}): this rank writes no files"));
        }
    }

    /// Lets the thread end after its present round.
    pub fn stop(&self) {
        self.heartbeat.set_running(false);
        self.pending.wake_writer();
    }
}

fn run(writer: &'static Writer) {
    leave_shared_descriptors();
    // The compressor uses `malloc`. Its first use gives this thread an arena, before the program can take all memory.
    let Some(framer) = Framer::try_new() else {
        fault::run_out_of_memory();
        return writer.stop();
    };
    let Some((identity, grid)) = startup_watchdog::watch(writer) else { return };
    let (mut worker, mut meter, commands) =
        (Worker::new(writer, identity, grid, framer), Meter::default(), &writer.commands);
    while writer.heartbeat.is_running() {
        writer.heartbeat.beat();
        if commands.is_ending_unwritten() {
            catch_panic(|| worker.write_all_that_is_known());
            commands.mark_ending_written();
        }
        let flush = commands.pending_flush();
        let has_more = catch_panic(|| worker.round(flush.is_some())) == Some(true);
        crate::memory::release_pages();
        meter.add_to(&writer.costs.background_nanos);
        if !has_more {
            flush.into_iter().for_each(|ticket| commands.answer_flush(ticket));
            writer.pending.await_work();
        }
    }
}

struct Worker {
    writer: &'static Writer,
    identity: &'static Identity,
    grid: &'static Grid,
    compressor: Compressor,
    files: Option<Files>,
    requests_checked: Instant,
}

impl Worker {
    fn new(writer: &'static Writer, identity: &'static Identity, grid: &'static Grid, framer: Framer) -> Self {
        let run = identity.directory.as_ref();
        let files = run.map(|run| Files::new(writer, identity, run));
        let spill = Spill::new(&identity.spill_directory, run.map(|run| run.path.as_path()));
        writer.lacks_disk.store(spill.lacks_disk, Relaxed);
        Self {
            writer,
            identity,
            grid,
            compressor: Compressor::new(framer, spill),
            files,
            requests_checked: Instant::default(),
        }
    }

    fn has_more_to_write(&self) -> bool {
        self.writer.pending.events().has_any_to_write() || !self.writer.timeline.is_empty()
    }

    /// True if work is left.
    fn round(&mut self, is_flushing: bool) -> bool {
        fault::panic_if_asked("background");
        let now = Instant::now();
        let is_exchanged = self.identity.manifest.exchanged;
        if Phase::current() == Phase::Recording
            && let Some(mut aggregator) = self.writer.aggregation.rank_if_free()
        {
            // The program's threads close windows themselves if they make calls, and know more then.
            aggregator.close_measured_windows(if is_exchanged { now.plus(Nanos::from_millis(-1_000)) } else { now });
        }
        // Memory first: a disk that is slow to take the trace is a reason to spill.
        let has_more_to_compress = self.relieve_memory();
        self.write_some();
        if let Some(files) = self.files.as_mut().filter(|_| self.writer.commands.ending().is_none()) {
            if self.writer.commands.is_status_superseded() {
                files.status.withdraw_for_good(&mut self.compressor.framer);
            } else if !is_flushing {
                files.status.keep_current(&mut self.compressor, self.grid);
                files.prepare_for_finish(&mut self.compressor.framer, now.since(self.grid.start));
            }
        }
        if let Some(directory) =
            self.identity.directory.as_ref().filter(|_| self.identity.rank == Rank::ROOT && is_exchanged)
            && now.since(self.requests_checked) >= Nanos::from_millis(200)
        {
            self.requests_checked = now;
            self.writer.metric_requests.collect(&directory.path);
        }
        if !is_exchanged {
            queue_closed_windows(self.writer);
        }
        has_more_to_compress || self.has_more_to_write()
    }

    fn write_some(&mut self) {
        let Some(files) = &mut self.files else { return files::discard_all(self.writer) };
        files.write_timeline(&mut self.compressor.framer);
        files.write_trace(&mut self.compressor);
        files.write_final_totals(&mut self.compressor.framer);
    }

    /// The status goes first, because the launcher may leave little time.
    fn write_all_that_is_known(&mut self) {
        /// Other threads may go on making events for ever.
        const MAX_WRITES: usize = 256;
        self.write_status();
        if self.has_more_to_write() {
            for _ in 0..MAX_WRITES {
                self.write_some();
                if !self.has_more_to_write() {
                    break;
                }
            }
            self.write_status();
        }
    }

    fn write_status(&mut self) {
        if let Some(files) = &mut self.files {
            files.status.write(&mut self.compressor, self.grid);
        }
    }

    /// True if there is more to compress.
    fn relieve_memory(&mut self) -> bool {
        const MAX_CHUNKS: usize = 16;
        let has_more = (0..MAX_CHUNKS).all(|_| {
            self.writer.pending.events().wants_compression() && self.writer.compress_one(&mut self.compressor.framer)
        });
        if let Err(error) = self.spill() {
            let directory = self.compressor.spill.directory().display();
            fault::note(format!("cannot use a temporary file in {directory}: {error}"));
        }
        has_more
    }

    fn spill(&mut self) -> io::Result<()> {
        let (spill, pending) = (&mut self.compressor.spill, self.writer.pending);
        // Each guard is dropped within its statement, before the file is touched.
        loop {
            let Some((first, extent)) = pending.backlog().next_to_recall() else { break };
            let page = spill.read(extent)?;
            pending.backlog().recall(first, &page);
        }
        if spill.length() > 0 && !pending.events().chunks.uses_spill_file() && !pending.backlog().uses_spill_file() {
            spill.clear();
        }
        loop {
            let Some((first, page)) = pending.backlog().next_to_spill(pending.budget.shares().backlog) else { break };
            let extent = spill.write(&page)?;
            pending.backlog().mark_spilled(first, extent);
        }
        while !spill.lacks_disk && spill.length() < self.identity.settings.spill_limit {
            let Some((serial, frame)) = pending.events().next_to_spill() else { break };
            let extent = spill.write(&frame)?;
            pending.events().chunks.shrink(serial, StoredChunk::Spilled(extent));
        }
        Ok(())
    }
}

/// Without an exchange, a rank's windows go to its node's totals for readers to fold.
fn queue_closed_windows(writer: &Writer) {
    while !writer.is_congested() {
        let number = writer.pending.backlog().undecided().start;
        let Some(window) = writer.pending.read_window(number) else { return };
        writer.append_record(Record::Undecided(number, Box::new(window)));
        writer.pending.backlog().decided(number.next());
    }
}
