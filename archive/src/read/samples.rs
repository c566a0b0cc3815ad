//! Reads the stack samples that a rank kept with its events.

use super::Run;
use super::decode::DecodedChunk;
use super::file::name;
use crate::call_tree::{CallTree, Link, NodeNumber, Weight};
use crate::chunk::{Kind, SAMPLE_THREAD};
use crate::frame::Content;
use crate::records::{Module, Record};
use rankfold_reducer::units::{Nanos, Rank};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StackSample {
    /// 0 is the thread that initialised MPI. The others' numbers are not those of their calls.
    pub thread: u32,
    pub moment: Nanos,
    /// The processor time that it stands for.
    pub time: Nanos,
    pub node: NodeNumber,
}

#[derive(Default)]
pub struct KeptSamples {
    /// Without times.
    pub paths: CallTree,
    pub modules: Vec<Module>,
    /// In order of time.
    pub samples: Vec<StackSample>,
}

impl KeptSamples {
    /// Gives the paths the times of the chosen samples.
    pub fn weigh_paths(&mut self, is_chosen: impl Fn(&StackSample) -> bool) {
        for sample in self.samples.iter().filter(|sample| is_chosen(sample)) {
            self.paths.weight_mut(sample.node).absorb(Weight::of_sample(sample.time, sample.thread == 0));
        }
    }
}

impl Run {
    pub fn samples(&self, rank: Rank) -> KeptSamples {
        let (mut kept, mut links, mut chunk) = (KeptSamples::default(), Vec::<Link>::new(), DecodedChunk::default());
        let (drift, mut sequences) = (self.drift(rank), std::collections::BTreeSet::new());
        for mut file in self.open_trace(rank).into_iter().chain(self.open_status(rank)) {
            while let Some(frame) = file.frames.next_frame() {
                match file.record(&frame, &[name::DEFINITIONS, name::PATHS], &self.manifest) {
                    Some(Record::Definitions(more)) => kept.modules.extend(more.modules),
                    // A status repeats what the trace has, and after a damaged record nothing fits.
                    Some(Record::Paths { first, links: more }) => links
                        .extend(more.into_iter().skip(links.len().checked_sub(first as usize).unwrap_or(usize::MAX))),
                    _ => {}
                }
                let summary = frame.holds(Content::Chunk).then(|| file.chunk_summary(&frame));
                if let Some(header) = summary.flatten().map(|summary| summary.header)
                    && header.thread == SAMPLE_THREAD
                    && sequences.insert(header.sequence)
                    && file.chunk(&frame, &self.manifest, &mut chunk).is_some()
                {
                    add_samples(&mut chunk, header.start, drift, &mut kept.samples);
                }
            }
        }
        kept.paths =
            Some(CallTree::of_links(links)).filter(|tree| tree.is_sound(self.manifest.calls.len())).unwrap_or_default();
        kept.samples.retain(|sample| (1..=kept.paths.len()).contains(&(sample.node as usize)));
        kept.samples.sort_by_key(|sample| sample.moment);
        kept
    }
}

fn add_samples(chunk: &mut DecodedChunk, mut clock: Nanos, drift: f64, samples: &mut Vec<StackSample>) {
    while let Some(entry) = chunk.next_entry() {
        clock += Nanos(entry.gap.0.saturating_mul(1000));
        let facts = &chunk.templates[entry.template].facts;
        samples.extend((facts.kind == Kind::Sample).then(|| StackSample {
            thread: facts.request,
            moment: clock + Nanos((clock.0 as f64 * drift) as i64),
            time: Nanos(facts.bytes_out.try_into().unwrap_or(i64::MAX)),
            node: facts.object,
        }));
    }
}
