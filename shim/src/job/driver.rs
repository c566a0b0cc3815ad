//! Feeds the exchange with this rank's windows, and acts on what comes back.

use super::comm::Comm;
use super::failure::Outcome;
use super::reduction;
use super::transport::Transport;
use crate::fault::{self, catch_panic};
use crate::lifecycle::Phase;
use crate::writer::Writer;
use rankfold_archive::records::{MetricChange, Record};
use rankfold_reducer::clock_sync::{ClockId, Offset};
use rankfold_reducer::exchange::{Exchange, MAX_LEAD, Output};
use rankfold_reducer::tree::Tree;
use rankfold_reducer::units::{Nanos, WindowNumber};
use rankfold_reducer::waits::RankWaits;
use rankfold_reducer::window::RankWindow;
use std::sync::atomic::Ordering::Relaxed;

/// Testing costs a turn of MPI's progress engine, and may yield the core, so it is done less and
/// less often while nothing arrives.
const SHORTEST_REST: Nanos = Nanos(250_000);
const LONGEST_REST: Nanos = Nanos::from_millis(20);

pub struct Driver {
    writer: &'static Writer,
    pub world: Comm,
    pub tree: Tree,
    /// With the identity of this rank's clock. `None` if all ranks read the same clock.
    pub offset_at_start: Option<(Offset, ClockId)>,
    pub transport: Transport,
    exchange: Exchange,
    /// The intervals before `next_to_read` that are wanted for the next contribution.
    assembled: (RankWindow, RankWaits),
    next_to_read: WindowNumber,
    rest: Nanos,
    /// The exchange's state cannot be trusted, so this rank must tell the others not to wait.
    is_broken: bool,
}

impl Driver {
    pub fn new(
        writer: &'static Writer,
        world: Comm,
        tree: Tree,
        offset_at_start: Option<(Offset, ClockId)>,
        transport: Transport,
        exchange: Exchange,
    ) -> Self {
        Self {
            writer,
            world,
            tree,
            offset_at_start,
            transport,
            exchange,
            assembled: Default::default(),
            next_to_read: WindowNumber(0),
            rest: SHORTEST_REST,
            is_broken: false,
        }
    }

    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub fn is_done(&self) -> bool {
        self.exchange.is_done() && self.transport.is_idle()
    }

    /// How soon to call again, or `None` if nothing can happen before the next window closes.
    pub fn advance(&mut self) -> Option<Nanos> {
        self.rest = if self.step() { SHORTEST_REST } else { (self.rest + self.rest).min(LONGEST_REST) };
        (!self.is_broken && (!self.transport.is_idle() || self.is_held_up_by_files())).then_some(self.rest)
    }

    /// After a step: whether a closed window is wanted, and waits for the spill file or for room in the timeline.
    fn is_held_up_by_files(&self) -> bool {
        let closed_until = self.writer.pending.backlog().undecided().end;
        self.exchange
            .wanted()
            .is_some_and(|wanted| wanted.end <= closed_until || self.writer.aggregation.windows.finish().is_some())
    }

    /// Does all that can be done without waiting. True if anything happened.
    pub fn step(&mut self) -> bool {
        if self.is_broken {
            return false;
        }
        let outcome = catch_panic(|| self.try_step());
        if let Some(Err(failure)) = &outcome {
            fault::note_aloud(format!("the exchange between the ranks has stopped: {failure}"));
        }
        self.is_broken = !matches!(outcome, Some(Ok(_)));
        matches!(outcome, Some(Ok(true)))
    }

    fn try_step(&mut self) -> Outcome<bool> {
        while let Some((request, statements)) = self.writer.metric_requests.next() {
            self.exchange.add_metrics(request, statements);
        }
        let (costs, mut has_moved) = (&self.writer.costs, false);
        loop {
            let mut is_moving = self.contribute();
            while let Some(operation) = self.exchange.next_operation() {
                costs.operations.fetch_add(1, Relaxed);
                costs.operation_bytes.fetch_add(operation.data.len() as u64, Relaxed);
                self.transport.start(operation)?;
            }
            for (id, result) in self.transport.completed()? {
                self.exchange.complete(id, result);
                is_moving = true;
            }
            while let Some(output) = self.exchange.next_output() {
                act_on(self.writer, output);
                is_moving = true;
            }
            if !is_moving {
                self.writer.aggregation.waits.add_totals(self.exchange.take_wait_totals());
                costs.folding_nanos.store(reduction::folding_nanos(), Relaxed);
                return Ok(has_moved);
            }
            has_moved = true;
        }
    }

    /// True if it contributed any window. It takes only a few, because a rank that is alone decides
    /// them at once, and the timeline's queue must see those before more are taken.
    fn contribute(&mut self) -> bool {
        let Some(grid) = self.writer.aggregation.windows.grid() else { return false };
        let last =
            self.writer.aggregation.windows.finish().map(|finish| (grid.window_at(finish), finish.since(grid.epoch)));
        let mut has_contributed = false;
        for _ in 0..MAX_LEAD / 2 {
            let Some(wanted) = self.exchange.wanted().filter(|_| !self.writer.is_congested()) else { break };
            let closed_until = self.writer.pending.backlog().undecided().end;
            while self.next_to_read < wanted.end {
                // A rank that has finished, or has stopped recording, stands aside with empty windows.
                let is_empty =
                    last.is_some_and(|(last, _)| self.next_to_read > last || Phase::current() >= Phase::Failed);
                match self.writer.pending.read_window(self.next_to_read) {
                    Some(window) => {
                        self.assembled.0.absorb(&window);
                        self.assembled.1.absorb(self.writer.aggregation.waits.take(self.next_to_read));
                    }
                    None if is_empty => {}
                    None => return has_contributed,
                }
                self.next_to_read = self.next_to_read.next();
            }
            fault::panic_if_asked("exchange");
            let finished = last.filter(|(last, _)| *last < wanted.end).map(|(_, moment)| moment);
            let waiting = closed_until.0.saturating_sub(wanted.end.0);
            let (window, mut waits) = std::mem::take(&mut self.assembled);
            waits.clock_error = self.offset_at_start.map_or(Nanos::ZERO, |(offset, _)| offset.error);
            self.exchange.contribute_with(window, waits, finished, waiting);
            has_contributed = true;
        }
        has_contributed
    }
}

fn act_on(writer: &Writer, output: Output) {
    match output {
        Output::Verdict(verdict) => {
            writer.pending.backlog().decided(verdict.windows.end);
            let mut events = writer.pending.events();
            events.apply(&verdict);
            if events.has_any_to_write() {
                writer.pending.wake_writer();
            }
        }
        Output::Decided(window) => {
            for alert in &window.alerts {
                fault::say(&format!("alert at {:.2} s: {alert}", window.end.seconds()));
            }
            writer.append_record(Record::Window(window));
        }
        Output::MetricsAdded { request, statements, outcome } => {
            writer.append_record(Record::MetricChange(MetricChange { request, statements, outcome }));
        }
    }
}
