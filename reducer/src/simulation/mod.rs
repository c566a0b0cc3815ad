//! A seeded simulation of a whole job, which drives each rank's real [`Exchange`] in virtual time.

pub mod channel;
mod collectives;
pub mod ring;

use crate::decided::DecidedWindow;
use crate::exchange::{Config, Exchange, Output, Verdict};
use crate::layout::Layout;
use crate::metrics::evaluation::Dataflow;
use crate::network::Network;
use crate::units::{Nanos, Rank, WindowNumber};
use crate::waits::RankWaits;
use crate::window::RankWindow;
use collectives::{Communicators, Completion};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Virtual time moves in ticks, of which an interval has this many.
const TICKS_IN_INTERVAL: i64 = 64;

/// What the simulated program does.
pub trait Workload {
    /// What a rank did in one of the intervals up to its finish.
    fn window(&self, rank: Rank, window: WindowNumber) -> RankWindow;

    /// Its calls by class in that interval, and the instances that it picked.
    fn waits(&self, _rank: Rank, _window: WindowNumber) -> RankWaits {
        RankWaits { is_partial: true, ..RankWaits::default() }
    }

    /// When a rank enters `MPI_Finalize`.
    fn finish(&self, rank: Rank) -> Nanos;

    /// The first moment from `now` on at which a rank is in MPI, and so can take part in the exchange.
    fn next_entry(&self, _rank: Rank, now: Nanos) -> Nanos {
        now
    }
}

#[derive(Clone, Debug)]
pub struct Simulation {
    pub config: Config,
    pub layout: Layout,
    pub fan_in: u32,
    pub seed: u64,
    /// Each operation completes up to this many ticks after it could have.
    pub max_delay: i64,
    /// Statements that the root is given, each at its first entry from that time on. In order of time.
    pub additions: Vec<(Nanos, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub depth: usize,
    pub windows: Vec<DecidedWindow>,
    /// The verdicts that keep anything.
    pub kept: Vec<(Rank, Verdict)>,
    /// The answer to each of the additions that the root lived to see.
    pub additions: Vec<Result<WindowNumber, String>>,
    /// By rank.
    pub traffic: Vec<Traffic>,
}

/// What the exchange cost one rank.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// Windows contributed, with the empty ones after the end.
    pub steps: u32,
    pub operations: u32,
    /// The length of the buffers that it gave to them.
    pub bytes: u64,
    /// Real time in its exchange, and in every fold of the teams that it leads.
    pub work: Duration,
}

struct SimulatedRank {
    exchange: Exchange,
    /// The end of the latest verdict.
    decided_to: WindowNumber,
    /// The tick for which it has set itself an alarm.
    alarm: i64,
}

/// What wakes a rank.
enum Event {
    Alarm(Rank),
    Completed(Completion),
}

struct Job<'a, W> {
    simulation: &'a Simulation,
    workload: &'a W,
    network: Network,
    ranks: Vec<SimulatedRank>,
    /// By level and team.
    communicators: Vec<Vec<Communicators>>,
    calendar: BTreeMap<i64, Vec<Event>>,
    tick: Nanos,
    random: Rng,
    outcome: Outcome,
}

impl Simulation {
    /// Runs the job to its end. An error says how the exchange broke the rules, or that it hung.
    pub fn run(&self, workload: &impl Workload) -> Result<Outcome, String> {
        let mut job = Job::new(self, workload);
        (0..job.network.ranks()).for_each(|rank| job.set_alarm(Rank(rank), 0));
        while let Some((now, events)) = job.calendar.pop_first() {
            events.into_iter().try_for_each(|event| job.handle(event, now))?;
        }
        if let Some(rank) = job.ranks.iter().position(|rank| !rank.exchange.is_done()) {
            return Err(format!("the exchange never ends on rank {rank}"));
        }
        for (team, communicators) in job.network.levels().iter().flatten().zip(job.communicators.iter().flatten()) {
            if !communicators.is_idle() {
                return Err(format!("an operation is left over in the team of rank {}", team.members[0]));
            }
            job.outcome.traffic[team.members[0].index()].work += communicators.folding;
        }
        Ok(job.outcome)
    }
}

impl<'a, W: Workload> Job<'a, W> {
    fn new(simulation: &'a Simulation, workload: &'a W) -> Self {
        let Simulation { config, layout, fan_in, seed, .. } = simulation;
        let network = Network::generate(layout, *fan_in, &config.metrics);
        let (shared, dataflow) =
            (Arc::new(config.clone()), Arc::new(Dataflow::new(config.metrics.clone(), &config.calls)));
        let rank = |rank: u32| {
            let (place, layout) = (network.place(Rank(rank)), (rank == 0).then(|| layout.clone()));
            let exchange = Exchange::sharing(shared.clone(), dataflow.clone(), place, layout);
            SimulatedRank { exchange, decided_to: WindowNumber(0), alarm: -1 }
        };
        let traffic = vec![Traffic::default(); network.ranks() as usize];
        Self {
            simulation,
            workload,
            ranks: (0..network.ranks()).map(rank).collect(),
            communicators: network
                .levels()
                .iter()
                .map(|teams| teams.iter().map(Communicators::new).collect())
                .collect(),
            calendar: BTreeMap::new(),
            tick: Nanos((config.interval.0 / TICKS_IN_INTERVAL).max(1)),
            random: Rng::with_seed(*seed),
            outcome: Outcome { depth: network.levels().len(), traffic, ..Outcome::default() },
            network,
        }
    }

    fn tick_from(&self, time: Nanos) -> i64 {
        (time.0 + self.tick.0 - 1) / self.tick.0
    }

    /// The first tick from `tick` on at which a rank is in MPI.
    fn entry(&self, rank: Rank, tick: i64) -> i64 {
        let next = self.workload.next_entry(rank, Nanos(tick * self.tick.0)).min(self.workload.finish(rank));
        self.tick_from(next).max(tick)
    }

    fn set_alarm(&mut self, rank: Rank, tick: i64) {
        let tick = self.entry(rank, tick);
        if std::mem::replace(&mut self.ranks[rank.index()].alarm, tick) != tick {
            self.calendar.entry(tick).or_default().push(Event::Alarm(rank));
        }
    }

    fn timed<T>(&mut self, rank: Rank, work: impl FnOnce(&mut Exchange) -> T) -> T {
        let began = Instant::now();
        let result = work(&mut self.ranks[rank.index()].exchange);
        self.outcome.traffic[rank.index()].work += began.elapsed();
        result
    }

    fn handle(&mut self, event: Event, now: i64) -> Result<(), String> {
        let rank = match event {
            Event::Alarm(rank) => rank,
            Event::Completed(Completion { rank, id, data }) => {
                let data = data.map(Rc::unwrap_or_clone).unwrap_or_default();
                self.timed(rank, |exchange| exchange.complete(id, data));
                rank
            }
        };
        let time = Nanos(now * self.tick.0);
        if rank == Rank::ROOT {
            let waiting = &self.simulation.additions[self.outcome.additions.len()..];
            for (_, statements) in waiting.iter().take_while(|(due, _)| *due <= time) {
                self.timed(rank, |exchange| exchange.add_metrics(String::new(), statements.clone()));
            }
        }
        self.contribute(rank, time);
        self.start_operations(rank, now)?;
        self.ranks[rank.index()].exchange.take_wait_totals();
        self.take_outputs(rank)
    }

    fn contribute(&mut self, rank: Rank, now: Nanos) {
        let (interval, finish) = (self.simulation.config.interval, self.workload.finish(rank));
        let last = (finish.0 / interval.0) as u64;
        while let Some(wanted) = self.ranks[rank.index()].exchange.wanted() {
            let due = wanted.end.start(interval).min(finish);
            if due > now {
                return self.set_alarm(rank, self.tick_from(due));
            }
            let mut intervals = (wanted.start.0..wanted.end.0.min(last + 1))
                .map(|number| self.workload.window(rank, WindowNumber(number)));
            let mut window = intervals.next().unwrap_or_default();
            intervals.for_each(|more| window.absorb(&more));
            let closed = if now >= finish { last + 1 } else { (now.0 / interval.0) as u64 };
            let finished = (wanted.end.0 > last).then_some(finish);
            let mut waits = self.workload.waits(rank, wanted.start);
            (wanted.start.0 + 1..wanted.end.0.min(last + 1))
                .for_each(|number| waits.absorb(self.workload.waits(rank, WindowNumber(number))));
            let backlog = closed.saturating_sub(wanted.end.0);
            self.timed(rank, |exchange| exchange.contribute_with(window, waits, finished, backlog));
            self.outcome.traffic[rank.index()].steps += 1;
        }
    }

    fn start_operations(&mut self, rank: Rank, now: i64) -> Result<(), String> {
        let mut completions = Vec::new();
        while let Some(operation) = self.ranks[rank.index()].exchange.next_operation() {
            let traffic = &mut self.outcome.traffic[rank.index()];
            traffic.operations += 1;
            traffic.bytes += operation.data.len() as u64;
            let level = operation.level;
            let number = self.network.team_number(rank, level);
            let team = &self.network.levels()[level][number];
            let position = team.members.partition_point(|member| *member < rank);
            self.communicators[level][number]
                .start(team, position, operation, &mut self.random, &mut completions)
                .map_err(|fault| format!("{fault}, on rank {rank} at level {level}"))?;
        }
        for completion in completions {
            let delay = self.random.i64(0..=self.simulation.max_delay);
            let tick = self.entry(completion.rank, now + delay);
            self.calendar.entry(tick).or_default().push(Event::Completed(completion));
        }
        Ok(())
    }

    fn take_outputs(&mut self, rank: Rank) -> Result<(), String> {
        let simulated = &mut self.ranks[rank.index()];
        while let Some(output) = simulated.exchange.next_output() {
            match output {
                Output::Verdict(verdict) => {
                    if std::mem::replace(&mut simulated.decided_to, verdict.windows.end) != verdict.windows.start {
                        return Err(format!("rank {rank} got a verdict out of turn: {verdict:?}"));
                    }
                    if verdict.keep || verdict.lead_out > Nanos::ZERO {
                        self.outcome.kept.push((rank, verdict));
                    }
                }
                Output::Decided(window) => self.outcome.windows.push(*window),
                Output::MetricsAdded { outcome, .. } => self.outcome.additions.push(outcome),
            }
        }
        Ok(())
    }
}
