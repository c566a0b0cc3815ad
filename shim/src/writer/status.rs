//! The status: what a rank knows and the root has not heard, for when a job hangs or dies.

use super::Writer;
use super::compression::Compressor;
use super::directory::RunDirectory;
use super::identity::Identity;
use super::shared_file::InPlace;
use super::tables::Defined;
use crate::aggregation::grid::Grid;
use crate::aggregation::rank::Snapshot;
use crate::clock::Instant;
use rankfold_archive::frame::Framer;
use rankfold_archive::paths::NodeFile;
use rankfold_archive::records::{Ending, Record, Status};
use rankfold_archive::shared;
use rankfold_archive::status_slots::{SharedFile, Slots};
use rankfold_reducer::units::{Nanos, WindowNumber};
use std::io::{self, ErrorKind};

/// The most that the undecided windows take of a status, and the most that the events do.
const MAX_PART_BYTES: usize = 1 << 20;

const LEAST_WAIT: Nanos = Nanos::from_millis(2_000);
const LONGEST_BETWEEN_WRITES: Nanos = Nanos::from_millis(60_000);
/// A program may use a signal that asks for a status many times a second.
const SHORTEST_BETWEEN_REQUESTS: Nanos = Nanos::from_millis(500);

pub struct StatusSlots {
    writer: &'static Writer,
    identity: &'static Identity,
    run: &'static RunDirectory,
    slots: Slots,
    /// `None` while no status stands.
    written: Option<Written>,
    last_write: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Written {
    /// The first window that the status knew nothing of.
    known_until: WindowNumber,
    is_idle: bool,
}

/// How long this rank has had no verdict, and how long it has completed no call, where that is too long.
struct Waits {
    overdue: Option<Nanos>,
    idle: Option<Nanos>,
}

impl Waits {
    fn limit(grid: &Grid) -> Nanos {
        WindowNumber(5).start(grid.interval).max(LEAST_WAIT + grid.interval)
    }

    fn at(writer: &Writer, now: Instant, grid: &Grid) -> Self {
        let limit = Self::limit(grid);
        let since = |window| Some(now.since(grid.start_of(window).max(grid.start))).filter(|waited| *waited > limit);
        let backlog = writer.pending.backlog();
        Self { overdue: since(backlog.undecided().start), idle: since(backlog.last_busy()) }
    }
}

impl StatusSlots {
    pub fn new(writer: &'static Writer, run: &'static RunDirectory, identity: &'static Identity) -> Self {
        Self { writer, identity, run, slots: Slots::new(identity.rank), written: None, last_write: None }
    }

    /// Writes a status if it was asked for, or if the rank waits and its last is missing or stale. A
    /// hang need not stop the verdicts, since polls and a progress thread drive the exchange. The
    /// longer the wait has been and the larger the job, the rarer the writes, because every rank makes them.
    pub fn keep_current(&mut self, compressor: &mut Compressor, grid: &Grid) {
        let now = Instant::now();
        let Waits { overdue, idle } = Waits::at(self.writer, now, grid);
        let is_older_than = |age| self.last_write.is_none_or(|written| now.since(written) > age);
        let (round, turn) = (self.identity.round_of_turns(), self.identity.turn());
        let is_stale = |waited: Nanos| {
            waited > Waits::limit(grid) + turn
                && is_older_than(Nanos(waited.0 / 16).clamp(LEAST_WAIT, LONGEST_BETWEEN_WRITES).max(round))
        };
        let has_resumed = idle.is_none() && self.written.is_some_and(|written| written.is_idle);
        let is_superseded =
            self.written.is_some_and(|written| self.writer.pending.backlog().undecided().start >= written.known_until);
        match overdue.max(idle) {
            _ if is_older_than(SHORTEST_BETWEEN_REQUESTS) && self.writer.commands.take_status_request() => {
                self.write(compressor, grid)
            }
            None if is_superseded => self.withdraw(&mut compressor.framer),
            waited if has_resumed || waited.is_some_and(is_stale) => self.write(compressor, grid),
            _ => {}
        }
    }

    fn withdraw(&mut self, framer: &mut Framer) {
        if self.written.take().is_some() {
            let _ = self.store(framer, &[]);
        }
    }

    /// The status stands until the rank's totals are handed in. The node's leader then removes the file.
    pub fn withdraw_for_good(&mut self, framer: &mut Framer) {
        if !self.writer.commands.take_status_release() {
            return;
        }
        self.withdraw(framer);
        if self.run.node.is_led_here
            && self.run.path.exists()
            && let Some(path) = self.run.node_file(NodeFile::Status).ok().filter(|path| path.exists())
        {
            let _ = std::fs::remove_file(path);
        }
    }

    fn store(&mut self, framer: &mut Framer, status: &[u8]) -> io::Result<()> {
        let path = self.run.node_file(NodeFile::Status)?;
        let mut file = match InPlace::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !status.is_empty() => {
                self.run.open_or_create(&path).and_then(|_| InPlace::open(&path))?
            }
            opened => opened?,
        };
        if file.is_empty() {
            file.append(&shared::preamble(framer, &self.identity.manifest)?)?;
        }
        self.slots.write(file, status)
    }

    pub fn write(&mut self, compressor: &mut Compressor, grid: &Grid) {
        // If another thread is closing a window for so long, the next round tries again.
        let Some(snapshot) = self.writer.aggregation.rank_within(500).map(|mut aggregator| aggregator.snapshot())
        else {
            return;
        };
        let now = Instant::now();
        let is_idle = Waits::at(self.writer, now, grid).idle.is_some();
        self.written = Some(Written { known_until: grid.window_at(now).next(), is_idle });
        self.last_write = Some(now);
        let contents = contents(self.writer, compressor, self.identity, grid, snapshot, is_idle);
        if let Err(error) = contents.and_then(|contents| self.store(&mut compressor.framer, &contents)) {
            self.run.note_failure(&error);
        }
    }
}

fn contents(
    writer: &Writer,
    compressor: &mut Compressor,
    identity: &Identity,
    grid: &Grid,
    mut snapshot: Snapshot,
    is_idle: bool,
) -> io::Result<Vec<u8>> {
    let (now, ending) = (Instant::now(), writer.commands.ending());
    writer.complete_totals(&mut snapshot.totals, (ending == Some(Ending::Finalized)).then_some(now));

    // Both are gathered newest first, so that the oldest are left out.
    let undecided = writer.pending.backlog().undecided();
    let first = writer.pending.backlog().perhaps_unstored().start;
    let closed = (first.0..undecided.end.0).rev().map(WindowNumber);
    let closed = closed.map_while(|number| Some((number, writer.pending.backlog().window(number)?)));
    let windows = snapshot.open_window.into_iter().chain(closed.filter(|(number, _)| *number < undecided.end));
    let mut first_written = undecided.end;
    let windows = newest_that_fit(windows.map(|(number, window)| {
        first_written = first_written.min(number);
        compressor.framer.record(&Record::Undecided(number, Box::new(window)))
    }))?;
    let bodies = writer.pending.events().latest_waiting(4096);
    let events = newest_that_fit(bodies.into_iter().map(|body| compressor.frame_of(body)))?;

    let status = Status {
        rank: identity.rank,
        written: now.since(grid.epoch),
        stacks: writer.aggregation.stacks(&snapshot.threads),
        threads: snapshot.threads.into_iter().map(|(_, status)| status).collect(),
        ending,
        is_idle,
        windows_left_out: first_written.0.saturating_sub(undecided.start.0),
    };
    let mut contents = Vec::new();
    writer.add_definitions(&mut compressor.framer, Defined::default(), &mut contents)?;
    writer.add_paths(&mut compressor.framer, 0, &mut contents)?;
    contents.extend(compressor.framer.record(&Record::Status(Box::new(status)))?);
    contents.extend(writer.totals_frame(&mut compressor.framer, snapshot.totals)?);
    contents.extend(windows.into_iter().chain(events).flatten());
    Ok(shared::of_rank(identity.rank, contents))
}

/// Takes frames until they pass the limit, and returns them in the opposite order.
fn newest_that_fit(frames: impl Iterator<Item = io::Result<Vec<u8>>>) -> io::Result<Vec<Vec<u8>>> {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for frame in frames {
        let frame = frame?;
        bytes += frame.len();
        taken.push(frame);
        if bytes >= MAX_PART_BYTES {
            break;
        }
    }
    taken.reverse();
    Ok(taken)
}
