//! The finish, inside `MPI_Finalize`: the last verdicts, then every rank's totals.

use super::channel::{MpiChannel, give_up};
use super::driver::Driver;
use super::failure::{Failure, Outcome};
use super::{Job, standalone};
use crate::clock::Instant;
use crate::fault::{self, catch_panic};
use crate::wait::lock;
use crate::writer::identity::Identity;
use rankfold_archive::digest::Digest;
use rankfold_archive::frame::Framer;
use rankfold_archive::records::Record;
use rankfold_archive::totals::{ClockFit, RankTotals};
use rankfold_reducer::calls::CallInfo;
use rankfold_reducer::channel::{Limit, decode, encode};
use rankfold_reducer::clock_sync;
use rankfold_reducer::finish::{self, LIMIT};
use rankfold_reducer::units::Rank;
use rankfold_settings::SUPERVISOR_VARIABLE;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::path::Path;

/// A rank's exchange that has ended well, so that its totals can go to the root.
pub struct EndedExchange(Driver);

impl Job {
    /// Waits for the verdict on every window, which needs every rank to have reached `MPI_Finalize`.
    pub fn end_exchange(&self) -> Option<EndedExchange> {
        let driver = RefCell::new(self.take_driver()?);
        let outcome = self.drain(&driver);
        let driver = driver.into_inner();
        outcome.inspect_err(|failure| abandon(&driver, failure)).ok().map(|()| EndedExchange(driver))
    }

    fn drain(&self, driver: &RefCell<Driver>) -> Outcome<()> {
        let (world, tree, clock) = {
            let driver = driver.borrow();
            (driver.world, driver.tree.clone(), driver.offset_at_start)
        };
        let mut step = || {
            let mut driver = driver.borrow_mut();
            let has_moved = driver.step();
            // The driver has said why it broke.
            if driver.is_broken() { Err(Failure::Abandoned { has_warned: true }) } else { Ok(has_moved) }
        };
        step()?;
        MpiChannel::new(world, Some(&mut step)).run(async |channel| {
            finish::meet(channel, &tree).await?;
            channel.wait(Limit::Of(LIMIT), |_| Ok(driver.borrow().is_done().then_some(())))?;
            if let Some(((at_start, clock), grid)) = clock.zip(self.aggregation.windows.grid()) {
                let at_end = clock_sync::measure(channel, &tree, clock, Limit::Of(LIMIT)).await?;
                let drift = (at_end.to_root - at_start.to_root).seconds() / Instant::now().since(grid.epoch).seconds();
                *lock(&self.writer.costs.clock_fit) = ClockFit { drift, error: at_start.error.max(at_end.error) };
            }
            Ok(())
        })
    }

    /// Gets the rank's totals into the run. `ended` is the end of its life as far as the run knows.
    /// False if they could not be, so that only a crash flush can save them.
    pub fn write_totals(&self, exchange: Option<EndedExchange>, ended: Instant) -> bool {
        let Some(identity) = self.writer.identity() else { return true };
        match exchange {
            Some(EndedExchange(driver)) => self.send_totals(identity, driver, ended),
            None if identity.manifest.exchanged => false,
            None => {
                let frame = self.writer.totals_frame(&mut Framer::default(), self.final_totals(ended, &mut || ()));
                frame.into_iter().for_each(|frame| self.writer.append_frame(frame, &mut || ()));
                self.writer.release_statuses();
                true
            }
        }
    }

    fn final_totals(&self, ended: Instant, alive: &mut dyn FnMut()) -> RankTotals {
        let mut totals = catch_panic(|| self.aggregation.rank().snapshot().totals).unwrap_or_default();
        self.writer.pending.events().close();
        self.writer.supersede_status();
        self.writer.flush(alive);
        self.writer.complete_totals(&mut totals, Some(ended));
        totals
    }

    fn send_totals(&self, identity: &Identity, driver: Driver, ended: Instant) -> bool {
        let mut host = Finishing { job: self, calls: &identity.manifest.calls, ended, below: Subtree::default() };
        match MpiChannel::new(driver.world, None)
            .run(async |channel| finish::collect(channel, &driver.tree, &mut host).await)
        {
            Ok(()) => {
                if identity.rank == Rank::ROOT {
                    let Subtree { first_fault, digest } = host.below;
                    self.writer.add_shortage(&digest.shortage);
                    first_fault.inspect(|(rank, fault)| fault::warn(&format!("rank {rank}: {fault}")));
                    self.store_digest(digest, identity.manifest.ranks);
                    self.writer.append_record(Record::Manifest(Box::new(identity.manifest.clone())));
                    self.writer.append_record(Record::End);
                }
                self.writer.release_statuses();
                driver.transport.close();
                driver.world.free();
                true
            }
            Err(failure) => {
                abandon(&driver, &failure);
                false
            }
        }
    }

    /// A run without a digest is whole all the same: its summary is made from the totals.
    fn store_digest(&self, digest: Digest, ranks: u32) {
        if digest.covers(ranks)
            && let Ok(frame) = Framer::default().digest(&digest)
        {
            self.writer.append_frame(frame, &mut || ());
            // A large job's digest fills the queue, which would then refuse the end.
            self.writer.flush(&mut || ());
        }
    }

    /// On the root, unless `rankfold run` is waiting to. A quiet job only stores its headline.
    /// `is_written` says that the disk has taken everything.
    pub fn print_summary(&self, is_written: bool) {
        let Some(identity) = self.writer.identity() else { return };
        self.writer.warn_of_shortage(identity, is_written);
        let is_supervised = || std::env::var_os(SUPERVISOR_VARIABLE).is_some_and(|file| Path::new(&file).exists());
        if let Some(directory) = identity.directory.as_ref().map(|run| &run.path)
            && identity.rank == Rank::ROOT
            && is_written
            && !is_supervised()
        {
            if !identity.manifest.exchanged && !identity.settings.quiet {
                standalone::await_other_ranks(directory);
            }
            match fault::without_write_signals(|| rankfold_report::summary_within_job(directory)) {
                _ if identity.settings.quiet => {}
                Ok(summary) => fault::print(&summary),
                Err(error) => fault::warn(&error.to_string()),
            }
        }
    }
}

fn abandon(driver: &Driver, failure: &Failure) {
    give_up(driver.world, failure, format!("the last exchange was given up: {failure}; the run is incomplete"));
}

struct Finishing<'a> {
    job: &'a Job,
    calls: &'a [CallInfo],
    ended: Instant,
    below: Subtree,
}

/// What the root is to tell of a rank and those below it.
#[derive(Default, Serialize, Deserialize)]
struct Subtree {
    first_fault: Option<(Rank, String)>,
    digest: Digest,
}

impl finish::Host for Finishing<'_> {
    fn close(&mut self, alive: &mut dyn FnMut()) -> Option<Vec<u8>> {
        let totals = self.job.final_totals(self.ended, alive);
        let (rank, has_panicked) = (totals.rank, totals.stopped_early);
        self.below.digest = Digest::of(&totals, self.calls);
        let frame = self.job.writer.totals_frame(&mut Framer::default(), totals).expect("totals can be encoded");
        let unstored = self.job.writer.store_totals(frame, alive);
        // Storing may have met a fault too. A panic was told where it happened.
        self.below.first_fault = fault::notes().into_iter().next().filter(|_| !has_panicked).map(|fault| (rank, fault));
        unstored
    }

    fn store(&mut self, totals: Vec<u8>, alive: &mut dyn FnMut()) {
        self.job.writer.append_frame(totals, alive);
    }

    fn merge(&mut self, digest: &[u8]) {
        let (own, theirs) = (&mut self.below, decode::<Subtree>(digest).unwrap_or_default());
        own.first_fault = own.first_fault.take().into_iter().chain(theirs.first_fault).min();
        own.digest.merge(theirs.digest);
    }

    fn digest(&mut self) -> Vec<u8> {
        encode(&std::mem::take(&mut self.below))
    }
}
