//! A simulated rank's totals, which agree with its windows.

use crate::program::{self, ALLREDUCE, CHECKPOINT_BYTES, IRECV, ISEND, WRITE, Work};
use crate::{CHECKPOINT_PERIOD, MESSAGE_BYTES, Simulation};
use rankfold_archive::totals::{
    FileTotals, Histogram, LayerTotals, PeerTotals, RankTotals, SiteTotals, ThreadTotals, TraceTotals,
};
use rankfold_reducer::calls::{CallId, Counters};
use rankfold_reducer::units::{Nanos, Rank};
use std::collections::BTreeMap;

pub fn of_rank(simulation: &Simulation, rank: Rank, compute: Nanos, trace: TraceTotals) -> RankTotals {
    let steps = u64::from(simulation.windows) * u64::from(simulation.steps);
    let checkpoints = if rank == Rank::ROOT { (simulation.windows / CHECKPOINT_PERIOD).into() } else { 0 };
    let run = Work { windows: simulation.windows, steps, checkpoints, compute }.counters();

    let mut messages = BTreeMap::<Rank, u64>::new();
    for peer in simulation.neighbours(rank) {
        *messages.entry(peer).or_default() += steps;
    }
    RankTotals {
        rank,
        host: simulation.host(rank),
        program: program::NAME.into(),
        sites: run.calls.iter().map(|(call, counters)| site(*call, *counters, compute)).collect(),
        threads: vec![ThreadTotals { lifetime: run.time.wall, calls: run.calls.clone(), ..ThreadTotals::default() }],
        files: run.calls.get(&WRITE).map(checkpoint_file).into_iter().collect(),
        peers: messages
            .into_iter()
            .map(|(peer, messages)| PeerTotals { peer, messages, bytes: messages * MESSAGE_BYTES })
            .collect(),
        modules: vec![program::module()],
        trace: TraceTotals { seen: run.calls.values().map(|counters| counters.count).sum(), ..trace },
        run,
        ..RankTotals::default()
    }
}

fn all_of(value: u64, count: u64) -> Histogram {
    Histogram([(Histogram::bucket(value), count)].into())
}

fn site(call: CallId, counters: Counters, compute: Nanos) -> SiteTotals {
    let sizes = match call {
        IRECV | ISEND => all_of(MESSAGE_BYTES, counters.count),
        ALLREDUCE => all_of(program::REDUCED_BYTES, counters.count),
        WRITE => all_of(CHECKPOINT_BYTES, counters.count),
        _ => Histogram::default(),
    };
    SiteTotals {
        call,
        site: program::site(call),
        counters,
        compute_before: if call == IRECV { compute } else { Nanos::ZERO },
        durations: all_of(counters.time.0 as u64 / counters.count, counters.count),
        sizes,
        ..SiteTotals::default()
    }
}

fn checkpoint_file(writes: &Counters) -> FileTotals {
    let direct = LayerTotals {
        writes: writes.count,
        bytes_written: writes.bytes_out,
        time: writes.time,
        sequential: writes.count,
        sizes: all_of(CHECKPOINT_BYTES, writes.count),
        ..LayerTotals::default()
    };
    FileTotals { path: program::CHECKPOINT_PATH.into(), direct, ..FileTotals::default() }
}
