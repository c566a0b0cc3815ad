//! Start-up, inside `MPI_Init`: the ranks meet, agree on the root's plan and build the network.

use super::channel::{MpiChannel, give_up};
use super::comm::Comm;
use super::driver::Driver;
use super::failure::Failure;
use super::plan::{self, Plan, ProcessInfo};
use super::transport::Transport;
use super::{Job, directory, modes, standalone};
use crate::abi::Mpi;
use crate::aggregation::grid::Grid;
use crate::clock::{Instant, read_clock};
use crate::fault::{self, catch_panic};
use crate::lifecycle::{Phase, local_settings};
use crate::wait::lock;
use crate::writer::Writer;
use crate::writer::directory::{Node, RunDirectory};
use crate::writer::identity::Identity;
use rankfold_archive::records::{Manifest, Record};
use rankfold_reducer::channel::{decode, encode};
use rankfold_reducer::exchange::Exchange;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::network::{Network, Place};
use rankfold_reducer::startup::{self, Agreement, Method, Proposal, RankInfo, Started};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_settings::{OutputRoot, Trace};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

#[derive(Clone, Copy)]
pub struct Beginning {
    /// When the program called MPI's initialisation, and when that returned to us.
    pub called: Instant,
    pub returned: Instant,
}

/// A rank that knows its job, and is about to return to the program.
pub struct Joined {
    identity: Identity,
    epoch: Instant,
    driver: Option<Driver>,
}

/// Where the run is and when it begins.
#[derive(Serialize, Deserialize)]
struct RunStart {
    directory: Option<OsString>,
    output_root: Option<OutputRoot>,
    /// Time 0, on the root's clock until it is corrected.
    epoch: i64,
    since_1970: Nanos,
}

impl Joined {
    pub fn has_exchange(&self) -> bool {
        self.driver.is_some()
    }

    /// Without an exchange, a `place` has only the rank.
    fn new(own: ProcessInfo, place: &Place, plan: Plan, beginning: Beginning, run_start: RunStart) -> Self {
        let node = Node {
            run_id: plan.manifest.run_id,
            job_ranks: plan.manifest.ranks,
            host: own.host.clone(),
            number: place.node(),
            is_led_here: place.leads_node(),
        };
        let identity = Identity {
            rank: place.rank,
            host: own.host,
            program: own.program,
            directory: run_start.directory.map(|path| RunDirectory::new(path.into(), run_start.output_root, node)),
            spill_directory: std::env::temp_dir(),
            manifest: Manifest { started_unix_nanos: run_start.since_1970.0, ..plan.manifest },
            settings: plan.settings,
            init_began: beginning.called,
            start_up_began: beginning.returned,
        };
        Self { identity, epoch: Instant(run_start.epoch), driver: None }
    }
}

impl Job {
    /// Every rank takes part. `readiness` is how this one's own preparations went.
    pub fn join_world(&self, mpi: &'static Mpi, beginning: Beginning, readiness: Result<(), String>) -> Option<Joined> {
        self.writer.start();
        let joined = meet_world(self.writer, mpi, beginning, |rank| match readiness {
            Ok(()) => modes::proposal(mpi),
            Err(failure) => Proposal::new(Method::Unrecorded, on_rank(rank, failure)),
        });
        let joined = match joined {
            Some(Meeting::Joined(joined)) => Some(*joined),
            Some(Meeting::Alone(rank, ranks)) => catch_panic(|| join_run_alone(mpi, rank, ranks, beginning)),
            None => None,
        };
        if joined.is_none() {
            self.writer.stop();
        }
        joined
    }

    /// In place of [`join_world`], for a rank whose recording a session has begun. It tells the others,
    /// who then record alone as well.
    pub fn decline_world(&self, mpi: &'static Mpi) {
        let now = Instant::now();
        meet_world(self.writer, mpi, Beginning { called: now, returned: now }, |_| Proposal::new(Method::Alone, ""));
    }

    /// For MPI sessions, whose ranks need never meet. Each keeps its own events and windows.
    pub fn join_alone(&self, mpi: &'static Mpi, rank: Rank, ranks: u32, beginning: Beginning) -> Joined {
        let joined = join_run_alone(mpi, rank, ranks, beginning);
        self.writer.start();
        joined
    }

    /// Starts the first window at `start`, which may be a few microseconds ahead.
    pub fn begin_windows(&self, Joined { identity, epoch, driver }: Joined, start: Instant) {
        // First, so that the rank comes to the last meeting whatever fails here.
        let has_exchange = driver.is_some();
        *lock(&self.driver) = driver;
        if has_exchange {
            self.aggregation.waits.start(identity.rank, start);
        }
        let interval = identity.manifest.interval;
        self.writer.pending.budget.set(identity.settings.memory);
        let grid = Grid { epoch, interval, start: start.max(epoch), traced: identity.manifest.traced };
        self.writer.pending.events().start(identity.settings.trace, grid);
        self.aggregation.rank().start(grid);
        Phase::Recording.enter();
        self.writer.set_identity(identity);
    }
}

impl Joined {
    pub fn identity(&self) -> &Identity {
        &self.identity
    }
}

enum Meeting {
    Joined(Box<Joined>),
    /// With this rank's number and that of all.
    Alone(Rank, u32),
}

fn on_rank(rank: Rank, failure: impl std::fmt::Display) -> String {
    format!("{failure} on rank {rank}")
}

fn unrecorded(cause: impl std::fmt::Display) -> String {
    format!("cannot start: {cause}; the job goes on unrecorded")
}

fn meet_world(
    writer: &'static Writer,
    mpi: &'static Mpi,
    beginning: Beginning,
    proposal: impl FnOnce(Rank) -> Proposal,
) -> Option<Meeting> {
    let world = Comm::copy_of_world(mpi).inspect_err(|failure| fault::warn(&unrecorded(failure))).ok()?;
    if world.rank != Rank::ROOT {
        fault::leave_warnings_to_root();
    }
    let meeting = MpiChannel::new(world, None).run(async |channel| {
        let mut host = Starting { writer, world, own: ProcessInfo::own(), layout: None, prepared: None };
        let rank_info = host.own.rank_info(proposal(world.rank));
        match startup::start(channel, &mut host, rank_info).await? {
            Agreement::Exchange(started) => host.into_joined(*started, beginning).map(Ok),
            Agreement::Declined(proposal) => {
                host.prepared.into_iter().for_each(|(_, _, transport)| transport.close());
                Ok(Err(proposal))
            }
        }
    });
    match meeting.inspect_err(|failure| give_up(world, failure, unrecorded(failure))).ok()? {
        Ok(joined) => Some(Meeting::Joined(Box::new(joined))),
        Err(Proposal { method, reason }) => {
            world.free();
            match method {
                _ if world.rank != Rank::ROOT || reason.is_empty() => {}
                Method::Alone => fault::say(&reason),
                _ => fault::warn(&unrecorded(reason)),
            }
            (method == Method::Alone).then_some(Meeting::Alone(world.rank, world.size))
        }
    }
}

/// This process, as the start-up sees it.
struct Starting {
    writer: &'static Writer,
    world: Comm,
    own: ProcessInfo,
    /// On the root.
    layout: Option<Layout>,
    prepared: Option<(Plan, Exchange, Transport)>,
}

impl Starting {
    /// A panic is a failure like any other here, so that the rank still tells the others.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T, String> {
        let rank = self.world.rank;
        catch_panic(|| step(self)).unwrap_or(Err(Failure::Panicked)).map_err(|failure| on_rank(rank, failure))
    }

    fn into_joined(self, started: Started, beginning: Beginning) -> Result<Joined, Failure> {
        let Started { place, tree, offset, run } = started;
        let (plan, exchange, transport) = self.prepared.expect("every rank was prepared");
        let mut run_start: RunStart = decode(&run)?;
        run_start.epoch -= offset.unwrap_or_default().to_root.0;
        lock(&self.writer.costs.clock_fit).error = offset.unwrap_or_default().error;
        self.layout.into_iter().for_each(|layout| self.writer.append_record(Record::Layout(layout)));
        let driver = Driver::new(
            self.writer,
            self.world,
            tree,
            offset.map(|offset| (offset, self.own.clock)),
            transport,
            exchange,
        );
        Ok(Joined { driver: Some(driver), ..Joined::new(self.own, &place, plan, beginning, run_start) })
    }
}

impl startup::Host for Starting {
    fn plan(&mut self, rank_info: &RankInfo) -> Result<(Network, Vec<u8>), String> {
        self.attempt(|this| {
            let (settings, manifest) = (local_settings(), plan::manifest(this.world.mpi, this.world.size, true));
            let layout = this.layout.insert(rank_info.layout(settings.node_size));
            Ok((Network::generate(layout, settings.fan_in, &manifest.config().metrics), encode(&Plan::new(manifest))))
        })
    }

    fn prepare(&mut self, plan: &[u8], place: &Place) -> Result<(), String> {
        self.attempt(|this| {
            let plan: Plan = decode(plan)?;
            let exchange = Exchange::new(plan.manifest.config(), place.clone(), this.layout.clone());
            this.prepared = Some((plan, exchange, Transport::new(this.world, place)));
            Ok(())
        })
    }

    fn connect(&mut self, _: &Place, method: Method) -> Result<(), String> {
        self.attempt(|this| this.prepared.iter_mut().try_for_each(|(_, _, transport)| transport.connect(method)))
    }

    /// The run begins when every rank is ready, so a job that dies sooner leaves none.
    fn begin(&mut self) -> Result<Vec<u8>, String> {
        self.attempt(|this| {
            let (plan, ..) = this.prepared.as_ref().expect("every rank was prepared");
            Ok(encode(&begin_run(this.world, &this.own.program, &plan.manifest)))
        })
    }
}

fn begin_run(world: Comm, program: &str, manifest: &Manifest) -> RunStart {
    let output_root = local_settings().root_in_force();
    let directory = match &output_root {
        Some(root) => directory::claim_under(root, program, manifest),
        None => directory::claim(local_settings().output.as_deref(), program, world.mpi.is_spawned()),
    };
    directory.iter().for_each(|run| directory::make_folders(run, world.size));
    RunStart {
        directory: directory.map(Into::into),
        output_root,
        epoch: Instant::now().0,
        since_1970: read_clock(libc::CLOCK_REALTIME),
    }
}

fn join_run_alone(mpi: &Mpi, rank: Rank, ranks: u32, beginning: Beginning) -> Joined {
    if rank != Rank::ROOT {
        fault::leave_warnings_to_root();
    }
    let own = ProcessInfo::own();
    let mut manifest = plan::manifest(mpi, ranks, rank == Rank::ROOT);
    manifest.exchanged = false;
    manifest.started_unix_nanos = read_clock(libc::CLOCK_REALTIME).0;
    let directory = standalone::join_run(local_settings(), &own.program, rank, &mut manifest);
    let since_1970 = Nanos(manifest.started_unix_nanos);
    let epoch = Instant::now().plus(since_1970 - read_clock(libc::CLOCK_REALTIME)).0;
    let run_start = RunStart {
        directory: directory.map(Into::into),
        output_root: local_settings().root_in_force(),
        epoch,
        since_1970,
    };
    let mut plan = Plan::new(manifest);
    if plan.settings.trace == Trace::Representatives {
        plan.settings.trace = Trace::All;
    }
    let mut place = Place::default();
    place.rank = rank;
    Joined::new(own, &place, plan, beginning, run_start)
}
