//! Finds more busy ranks or threads than the processors that they may use.

use super::context::Context;
use super::processors::{TOO_MANY, busy_threads, is_busy, overlap, processors, rows_by_node, span_of};
use crate::model::{Finding, FindingKind};
use crate::rank_set::RankSet;
use crate::text::{counted, percent};
use rankfold_archive::digest::{BindingRow, LEAST_WAITING_SHARE};
use rankfold_reducer::usage::{CpuSet, Figure};

/// So many threads must be waiting in the mean, or the crowd was not there at one time.
const LEAST_WAITING: f64 = 0.3;
/// The saving must reach both, as a share of the run and in seconds.
const LEAST_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 0.1;
const MAX_NAMED: usize = 2;

/// The busy ranks of one node that share too little.
struct Crowd {
    node: u32,
    ranks: RankSet,
    room: Room,
    span: (f64, f64),
    /// Threads that run or wait to run, in the mean.
    demand: f64,
    waiting: f64,
    /// The most of any rank.
    threads: f64,
    /// The node's idle processors, if that is known.
    idle: Option<CpuSet>,
}

enum Room {
    Processors(CpuSet),
    Quota(f64),
}

/// Ranks lose nothing by sharing processors while they wait for a late partner. `None` if other threads may be held up.
fn held_up(context: &Context, crowds: &[Crowd]) -> Option<f64> {
    let report = context.report;
    let is_plain = crowds.iter().all(|crowd| crowd.threads < 1.5 && matches!(crowd.room, Room::Processors(_)));
    let waits = report.waits.as_ref().filter(|_| is_plain)?;
    let in_io: f64 = report.timeline.iter().map(|window| window.mean_io_seconds).sum();
    let outside_mpi = context.mean_rank.usage.number(Figure::ComputeRunqueue)? + in_io;
    Some(outside_mpi * f64::from(report.ranks) + waits.transfer_seconds + waits.unsplit_seconds)
}

pub(super) fn finding(context: &Context) -> Option<Finding> {
    let is_short = |row: &BindingRow| row.waiting.seconds() >= LEAST_WAITING_SHARE * (row.until - row.since).seconds();
    let nodes = rows_by_node(context, |row| is_busy(row) && is_short(row));
    let crowds: Vec<_> = nodes.into_iter().flat_map(|(node, rows)| crowds(node, rows, context)).collect();
    let span = crowds.iter().map(|crowd| crowd.span).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;

    // The job cannot end before its longest rank would, with a processor to itself.
    let wall = context.report.wall_seconds;
    let unhindered = context.digest.placements.bindings.iter().map(|row| row.unhindered).max()?.seconds();
    // More processors would not shorten a hang.
    let stuck = context.report.stalls.iter().map(|stall| stall.seconds).reduce(f64::min);
    let working = wall - stuck.filter(|_| context.report.is_stalled()).unwrap_or(0.0);
    let saving = (wall - unhindered).min(span.1 - span.0).min(working);
    let saving = held_up(context, &crowds).map_or(saving, |most| saving.min(most));
    if saving < LEAST_SECONDS.max(LEAST_SHARE * wall) {
        return None;
    }
    let worst = crowds.iter().max_by(|left, right| left.waiting_share().total_cmp(&right.waiting_share()))?;
    let others = crowds.iter().filter(|crowd| !std::ptr::eq(*crowd, worst));
    let mut sentences = vec![format!(
        "{} {}: {:.1} threads are ready to run, and each waits for a processor {} of that time.",
        worst.who_shares_what(context),
        context.when(worst.span),
        worst.demand,
        percent(worst.waiting_share())
    )];
    sentences.extend(others.clone().take(MAX_NAMED).map(|crowd| format!("{}.", crowd.who_shares_what(context))));
    let unnamed = others.skip(MAX_NAMED).count() as u64;
    sentences.extend((unnamed > 0).then(|| format!("So do {} of ranks.", counted(unnamed, "more set"))));
    // Idle processors are of no use under a quota.
    let idle = worst.idle.as_ref().filter(|_| matches!(worst.room, Room::Processors(_)));
    sentences.extend(idle.map(|idle| match idle.count() {
        0 => "The node has no idle processor.".to_owned(),
        idle_count => format!("The node has {} ({idle}).", counted(idle_count.into(), "idle processor")),
    }));
    sentences.push(context.saving("A processor for each", saving));
    Some(Finding {
        kind: FindingKind::Oversubscribed,
        ranks: RankSet::from_iter(crowds.iter().flat_map(|crowd| crowd.ranks.iter())),
        start_seconds: span.0,
        end_seconds: span.1.min(context.duration()),
        recoverable_seconds: saving,
        text: sentences.join(" "),
        advice: Some(worst.advice(context)),
        ..Finding::default()
    })
}

/// The smallest sets of processors come first, so that a crowd is named as narrowly as it can be.
fn crowds(node: u32, mut rows: Vec<BindingRow>, context: &Context) -> Vec<Crowd> {
    let sets = &context.digest.placements.sets;
    rows.retain(is_busy);
    let mut candidates: Vec<_> = rows.iter().map(|row| (Room::Processors(sets[&row.cpus].clone()), *row)).collect();
    candidates.sort_by_key(|(_, row)| (sets[&row.cpus].count(), std::cmp::Reverse(row.until - row.since)));
    candidates.extend(rows.iter().filter_map(|row| Some((Room::Quota(row.quota?.processors), *row))));

    let mut crowds = Vec::new();
    for (room, first) in candidates {
        let span = span_of(&first);
        let is_member = |row: &BindingRow| {
            overlap(row, span) > 0.1
                && match &room {
                    Room::Processors(cpus) => sets[&row.cpus].is_within(cpus),
                    Room::Quota(_) => row.quota == first.quota,
                }
        };
        let members = || rows.iter().filter(|row| is_member(row));
        let sum =
            |figure: &dyn Fn(&BindingRow) -> f64| members().map(|row| figure(row) * overlap(row, span)).sum::<f64>();
        let demand = sum(&busy_threads);
        let waiting = sum(&|row| row.waiting.seconds() / (row.until - row.since).seconds());
        let capacity = match &room {
            Room::Processors(cpus) => f64::from(cpus.count()),
            // One thread under a small quota is throttled, but crowds nobody.
            Room::Quota(processors) => processors.max(1.0),
        };
        if demand >= capacity + TOO_MANY && waiting >= LEAST_WAITING {
            let ranks = RankSet::from_iter(members().map(|row| row.rank.0));
            let threads = members().map(busy_threads).fold(0.0, f64::max);
            let idle = members().find_map(|row| Some(sets[&row.idle?].clone()));
            rows = rows.iter().filter(|row| !is_member(row)).copied().collect();
            crowds.push(Crowd { node, ranks, room, span, demand, waiting, threads, idle });
        }
    }
    crowds
}

impl Crowd {
    fn waiting_share(&self) -> f64 {
        self.waiting / self.demand
    }

    fn who_shares_what(&self, context: &Context) -> String {
        let who = match self.ranks.len() {
            1 => format!("The threads of {} share", self.ranks.phrase()),
            _ => context.who(&self.ranks, "share"),
        };
        let what = match &self.room {
            Room::Processors(cpus) => processors(cpus),
            Room::Quota(quota) => format!("a cgroup's quota of {quota:.1} processors"),
        };
        let nodes = &context.layout.nodes;
        let place = if nodes.len() > 1 { format!(" on {}", nodes[self.node as usize]) } else { String::new() };
        format!("{who} {what}{place}")
    }

    fn advice(&self, context: &Context) -> String {
        let Room::Processors(cpus) = &self.room else {
            return "Ask the batch system or the container for a larger quota, or start fewer ranks or threads."
                .to_owned();
        };
        // Threads idle now and then, so a fraction of one is a whole one.
        let threads = (self.threads - 0.25).ceil().max(1.0) as u32;
        let give = |cores: u32| {
            let option = binding_option(&context.report.job.launcher, &context.report.job.mpi, cores);
            let each = if cores == 1 { "a core".to_owned() } else { format!("{cores} cores") };
            format!("each rank {each} of its own with {option}")
        };
        let lacking = (self.demand - f64::from(cpus.count()) - 0.25).ceil();
        let Some(idle) = self.idle.as_ref().map(CpuSet::count).filter(|idle| f64::from(*idle) < lacking) else {
            return format!("Give {}, and drop any taskset or other binding that overrides it.", give(threads));
        };
        let cure = format!(
            "Binding alone cannot cure it, since the node has too few processors, and fewer ranks or threads would not finish sooner. \
             Take more or larger nodes, and give {}.",
            give(threads)
        );
        match (cpus.count() + idle) / self.ranks.len() as u32 {
            cores @ 1.. if idle > 0 => format!("{cure} On this node, give {} for part of the saving.", give(cores)),
            _ => cure,
        }
    }
}

fn binding_option(launcher: &str, mpi: &str, threads: u32) -> String {
    let (single, several) = match launcher {
        "open-mpi" => {
            ("mpirun --map-by core --bind-to core", format!("mpirun --map-by slot:PE={threads} --bind-to core"))
        }
        "hydra" if mpi.contains("Intel") => {
            ("I_MPI_PIN=1 I_MPI_PIN_DOMAIN=core", format!("I_MPI_PIN=1 I_MPI_PIN_DOMAIN={threads}"))
        }
        "hydra" => ("mpiexec -bind-to core", format!("mpiexec -bind-to core:{threads}")),
        "srun" => ("srun --cpu-bind=cores", format!("srun --cpus-per-task={threads} --cpu-bind=cores")),
        "pals" => ("mpiexec --cpu-bind core", format!("mpiexec --depth {threads} --cpu-bind depth")),
        "jsrun" => ("jsrun --bind packed:1", format!("jsrun --bind packed:{threads}")),
        "flux" => ("flux run -o cpu-affinity=per-task", format!("flux run -c {threads} -o cpu-affinity=per-task")),
        _ => return "your launcher's binding option".to_owned(),
    };
    format!("`{}`", if threads == 1 { single } else { &several })
}
