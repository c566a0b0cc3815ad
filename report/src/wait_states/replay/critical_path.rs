//! Finds the critical path: from the end of the run backwards, and at each wait over to the rank that was waited for.

use super::matching::Moment;
use crate::model::{CriticalPath, PathFunction, PathRank};
use crate::profile::stacks_of;
use crate::symbols::Symbols;
use rankfold_archive::Run;
use rankfold_archive::call_tree::Weight;
use rankfold_reducer::units::{Nanos, Rank};
use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use tempfile::SpooledTempFile;

/// More waits than fit in this go to a temporary file.
const MOST_BYTES_IN_MEMORY: usize = 16 << 20;
const WAIT_BYTES: usize = 6 * size_of::<i64>();
const BLOCK_BYTES: usize = 4096 * WAIT_BYTES;
/// The path's rank is noted at so many moments, against which the stack samples are held.
const STEPS: usize = 1 << 18;

pub struct PathLog {
    /// In order of their ends: whole blocks, and the rest.
    waits: io::Result<SpooledTempFile>,
    block: Vec<u8>,
    /// The last call, and the last `MPI_Finalize`.
    last: Option<Moment>,
    finalized: Option<Moment>,
}

fn to_words(Moment { rank, thread, time, inside }: Moment) -> [i64; 3] {
    [i64::from(rank) << 32 | i64::from(thread), time, inside]
}

fn from_bytes(bytes: &[u8]) -> Moment {
    let word = |nth: usize| bytes[8 * nth..].first_chunk().copied().map_or(0, i64::from_ne_bytes);
    Moment { rank: (word(0) >> 32) as u32, thread: word(0) as u32, time: word(1), inside: word(2) }
}

impl PathLog {
    pub fn new() -> Self {
        Self { waits: Ok(SpooledTempFile::new(MOST_BYTES_IN_MEMORY)), block: Vec::new(), last: None, finalized: None }
    }

    pub fn see(&mut self, at: Moment) {
        self.last = Some(at);
    }

    pub fn finalize(&mut self, at: Moment) {
        self.finalized = Some(at);
    }

    /// A call that `ended` spent `transfer` after the partner came `late`.
    pub fn add(&mut self, ended: Moment, transfer: i64, late: Moment) {
        let resumed = Moment { inside: ended.inside.wrapping_sub(transfer), ..ended };
        [resumed, late]
            .map(to_words)
            .as_flattened()
            .iter()
            .for_each(|word| self.block.extend_from_slice(&word.to_ne_bytes()));
        if self.block.len() == BLOCK_BYTES {
            if let Ok(Err(error)) = self.waits.as_mut().map(|waits| waits.write_all(&self.block)) {
                self.waits = Err(error);
            }
            self.block.clear();
        }
    }

    pub fn finish(self, run: &Run, symbols: &mut Symbols) -> io::Result<Option<CriticalPath>> {
        let Some(end) = self.finalized.filter(|_| run.is_complete()).or(self.last).filter(|end| end.time > 0) else {
            return Ok(None);
        };
        let step_at = |time: i64| (time.clamp(0, end.time) as f64 / end.time as f64 * STEPS as f64).round() as usize;
        let (mut steps, mut ranks, mut transfer) = (vec![0; STEPS], BTreeMap::<u32, Nanos>::new(), Nanos::ZERO);
        let mut follow = |from: Moment, to: Moment| {
            let length = Nanos(to.time.max(0)) - Nanos(from.time.max(0));
            steps[step_at(from.time.min(to.time))..step_at(to.time)].fill(to.rank);
            *ranks.entry(to.rank).or_default() += length;
            transfer += Nanos(to.inside.wrapping_sub(from.inside)).min(length).max(Nanos::ZERO);
        };
        let (mut file, mut block, mut now) = (self.waits?, self.block, end);
        let mut blocks = file.stream_position()? / BLOCK_BYTES as u64;
        loop {
            for wait in block.chunks_exact(WAIT_BYTES).rev() {
                let (resumed, late) = (from_bytes(wait), from_bytes(&wait[WAIT_BYTES / 2..]));
                if (resumed.rank, resumed.thread) == (now.rank, now.thread) && resumed.time.max(late.time) <= now.time {
                    follow(Moment { time: late.time, ..resumed }, now);
                    now = late;
                }
            }
            let Some(earlier) = blocks.checked_sub(1) else { break };
            blocks = earlier;
            block.resize(BLOCK_BYTES, 0);
            file.seek(SeekFrom::Start(blocks * BLOCK_BYTES as u64))?;
            file.read_exact(&mut block)?;
        }
        follow(Moment::default(), now);

        let mut ranks: Vec<_> =
            ranks.into_iter().map(|(rank, time)| PathRank { rank, seconds: time.seconds() }).collect();
        ranks.sort_by(|left, right| right.seconds.total_cmp(&left.seconds));
        let mut functions =
            functions(run, symbols, &ranks, |rank, time| time.0 >= 0 && steps.get(step_at(time.0)) == Some(&rank));
        // Samples may come to more than the exact time, when a program's steps beat with the sampling clock.
        let excess = functions.iter().map(|function| function.seconds).sum::<f64>() / Nanos(end.time).seconds();
        functions.iter_mut().for_each(|function| function.seconds /= excess.max(1.0));
        Ok(Some(CriticalPath {
            seconds: Nanos(end.time).seconds(),
            transfer_seconds: transfer.seconds(),
            ranks,
            functions,
            steps,
        }))
    }
}

/// The main threads' self time.
fn functions(
    run: &Run,
    symbols: &mut Symbols,
    ranks: &[PathRank],
    is_on_path: impl Fn(u32, Nanos) -> bool,
) -> Vec<PathFunction> {
    let mut sums = BTreeMap::<String, Weight>::new();
    for PathRank { rank, .. } in ranks {
        let mut kept = run.samples(Rank(*rank));
        kept.weigh_paths(|sample| sample.thread == 0 && is_on_path(*rank, sample.moment));
        symbols.add_modules(&kept.modules);
        for (stack, weight) in stacks_of(&kept.paths, symbols, &run.manifest().calls, false) {
            stack.steps.last().inspect(|step| sums.entry(step.function.name.clone()).or_default().absorb(weight));
        }
    }
    let function =
        |(function, weight): (_, Weight)| PathFunction { function, seconds: weight.seconds(), samples: weight.samples };
    let mut functions: Vec<_> = sums.into_iter().map(function).collect();
    functions.sort_by(|left, right| right.seconds.total_cmp(&left.seconds));
    functions
}
