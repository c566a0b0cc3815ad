//! Start-up, inside `MPI_Init`: the ranks meet, agree on the root's plan and build the network.

use super::clock_sync::{self, Tree};
use super::comm::{Comm, Outcome};
use super::driver::Driver;
use super::plan::{self, Introduction, Plan};
use super::transport::Transport;
use super::{alone, directory};
use crate::abi::{Handle, Mpi};
use crate::clock::{Instant, read_clock};
use crate::hold::{self, Budget};
use crate::keep::identity::{CLOCK_FIT, Identity};
use crate::ledger::grid::Grid;
use crate::ledger::rank::RankLedger;
use crate::lifecycle::{Phase, local_settings};
use crate::wait::lock;
use crate::{fault, keep};
use rankfold_archive::records::Record;
use rankfold_reducer::exchange::{Config, Exchange};
use rankfold_reducer::layout::Layout;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::network::{Network, Place};
use rankfold_reducer::units::Rank;
use rankfold_settings::Trace;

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

impl Joined {
    fn new(
        own: Introduction,
        rank: Rank,
        plan: Plan,
        beginning: Beginning,
        epoch: Instant,
        driver: Option<Driver>,
    ) -> Self {
        let identity = Identity {
            rank,
            host: own.host,
            program: own.program,
            directory: plan.directory(),
            spill_directory: std::env::temp_dir(),
            manifest: plan.manifest,
            settings: plan.settings,
            init_began: beginning.called,
            start_up_began: beginning.returned,
        };
        Self { identity, epoch, driver }
    }
}

/// Collective over `MPI_COMM_WORLD`.
pub fn join_world(mpi: &'static Mpi, beginning: Beginning) -> Option<Joined> {
    keep::start();
    let joined = try_join_world(mpi, beginning).inspect_err(|failure| {
        fault::warn(&format!("cannot start: {failure}; the job goes on unrecorded"));
        keep::stop();
    });
    joined.ok()
}

fn try_join_world(mpi: &'static Mpi, beginning: Beginning) -> Outcome<Joined> {
    let world = Comm::copy_of_world(mpi)?;
    if !world.is_root() {
        fault::leave_warnings_to_root();
    }
    let own = Introduction::own();
    let introductions = world.gather_bytes(own.to_bytes())?;
    let (layout, from_root) = world.is_root().then(|| decide(&world, &own, &introductions)).unzip();
    let (mut plan, place): (Plan, Place) = world.deal(from_root)?;
    let (rank, tree) = (place.rank, Tree::of(&place));
    let transport = Transport::connect(&world, &place)?;
    let offset = (!plan.has_one_clock).then(|| clock_sync::measure(&world, tree, own.clock)).transpose()?;
    lock(&CLOCK_FIT).error = offset.unwrap_or_default().error;

    let manifest = &plan.manifest;
    let config = Config {
        interval: manifest.interval,
        cluster_limit: manifest.cluster_limit,
        tolerance: manifest.tolerance,
        smoothing: manifest.smoothing,
        calls: manifest.calls.clone(),
        metrics: MetricSet::parse(&manifest.metrics).unwrap_or_default(),
    };
    let exchange = Exchange::new(config, place, layout.clone());
    layout.into_iter().for_each(|layout| keep::timeline::append_record(Record::Layout(layout)));

    // Time 0 is when the root has heard that every rank is ready.
    world.gather_bytes(vec![0])?;
    let now = [Instant::now().0, read_clock(libc::CLOCK_REALTIME).0].map(i64::to_le_bytes);
    let now = world.broadcast_bytes(now.concat())?;
    let [on_roots_clock, since_1970] = [0, 1].map(|index| i64::from_le_bytes(now.as_chunks().0[index]));
    plan.manifest.started_unix_nanos = since_1970;
    let epoch = Instant(on_roots_clock - offset.unwrap_or_default().to_root.0);
    let driver = Driver::new(world, tree, offset.map(|offset| (offset, own.clock)), transport, exchange);
    Ok(Joined::new(own, rank, plan, beginning, epoch, Some(driver)))
}

fn decide(world: &Comm, own: &Introduction, introductions: &[u8]) -> (Layout, (Plan, Vec<Place>)) {
    let (settings, ranks) = (local_settings(), world.size as u32);
    let introductions = || introductions.as_chunks().0.iter().map(Introduction::from_bytes);
    let layout = plan::layout(introductions(), settings.node_size);
    let manifest = plan::manifest(world.mpi, ranks, true);
    let network = Network::generate(&layout, settings.fan_in, &MetricSet::parse(&manifest.metrics).unwrap_or_default());
    // SAFETY: it takes a pointer to a communicator.
    let parent = unsafe { world.mpi.pmpi.comm_get_parent.ask::<Handle, 0>([]) };
    let is_spawned = parent.is_ok_and(|parent| parent != world.mpi.comm_null);
    let directory = directory::claim(settings.output.as_deref(), &own.program, is_spawned);
    let plan = Plan::new(directory, manifest, introductions().all(|rank| rank.clock == own.clock));
    (layout, (plan, (0..ranks).map(|rank| network.place(Rank(rank))).collect()))
}

/// For MPI sessions, whose ranks need never meet. Each keeps its own events and windows.
pub fn join_alone(mpi: &'static Mpi, rank: Rank, ranks: u32, beginning: Beginning) -> Joined {
    if rank != Rank::ROOT {
        fault::leave_warnings_to_root();
    }
    let own = Introduction::own();
    let mut manifest = plan::manifest(mpi, ranks, rank == Rank::ROOT);
    manifest.exchanged = false;
    manifest.started_unix_nanos = read_clock(libc::CLOCK_REALTIME).0;
    let directory = alone::join_run(local_settings().output.as_deref(), &own.program, rank, &mut manifest);
    let epoch = Instant(Instant::now().0 - (read_clock(libc::CLOCK_REALTIME).0 - manifest.started_unix_nanos));
    let mut plan = Plan::new(directory, manifest, false);
    if plan.settings.trace == Trace::Representatives {
        plan.settings.trace = Trace::All;
    }
    keep::start();
    Joined::new(own, rank, plan, beginning, epoch, None)
}

/// Starts the first window now.
pub fn begin_windows(Joined { identity, epoch, driver }: Joined, mpi: &Mpi) {
    let interval = identity.manifest.interval;
    Budget::set(identity.settings.memory);
    hold::events().start(identity.settings.trace, epoch, interval);
    RankLedger::wait().start(Grid { epoch, interval, start: Instant::now().max(epoch) });
    Phase::Recording.enter();
    identity.publish();
    if let Some(driver) = driver {
        super::install(driver, mpi);
    }
}
