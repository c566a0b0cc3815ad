//! Streams one rank's kept events, merging its threads by start time.

use super::Run;
use super::event::Event;
use super::file::name;
use super::thread::{ChunkPlace, Source, ThreadEvents};
use crate::chunk::SAMPLE_THREAD;
use crate::frame::Content;
use crate::records::{Definitions, Record};
use rankfold_reducer::units::{Nanos, Rank};
use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::mem;

/// A rank's events in order of start. It holds one chunk for each thread, and a list of the rest.
pub struct Events<'run> {
    source: Source<'run>,
    definitions: Definitions,
    calls: u64,
    thread_numbers: Vec<u32>,
    threads: Vec<ThreadEvents>,
    /// Each thread's next event, once its first chunk has been read.
    heads: Vec<Option<Event>>,
    /// Positions in `threads`, by the earliest time at which the next event can start.
    queue: BinaryHeap<Reverse<(Nanos, usize)>>,
}

impl Run {
    /// The kept events of `rank`: none if it kept none. Damage is skipped and added to [`Run::damage`].
    pub fn events(&self, rank: Rank) -> Events<'_> {
        let mut source = Source { manifest: &self.manifest, files: Vec::new(), drift: self.drift(rank) };
        let mut definitions = Definitions::default();
        let mut places = BTreeMap::<u32, VecDeque<ChunkPlace>>::new();
        let mut calls = 0_u64;
        let trace = self.open_trace(rank).map(|file| (file, false));
        let status = self.open_status(rank).map(|file| (file, true));
        for (mut file, is_status) in trace.into_iter().chain(status) {
            while let Some(frame) = file.frames.next_frame() {
                if let Some(Record::Definitions(more)) = file.record(&frame, &[name::DEFINITIONS], &self.manifest) {
                    add_definitions(&mut definitions, more);
                } else if frame.holds(Content::Chunk)
                    && let Some(summary) = file.chunk_summary(&frame).filter(|summary| summary.rows > 0)
                    && summary.header.thread != SAMPLE_THREAD
                {
                    let header = summary.header;
                    let place = ChunkPlace {
                        frame,
                        file: source.files.len() as u8,
                        rows: summary.rows as u32,
                        sequence: header.sequence,
                        start: header.start,
                    };
                    let known = places.entry(header.thread).or_default();
                    if !is_status || known.back().is_none_or(|last| last.next_sequence() < place.next_sequence()) {
                        known.push_back(place);
                        calls = calls.saturating_add(header.calls);
                    }
                }
            }
            source.files.push(file);
        }

        let thread_numbers = places.keys().copied().collect();
        let threads: Vec<_> = places.into_iter().map(|(thread, places)| ThreadEvents::new(thread, places)).collect();
        let first_start = |thread: &ThreadEvents| thread.places.front().map_or(Nanos::ZERO, |place| place.start);
        let queue = threads.iter().map(|thread| source.corrected(first_start(thread))).zip(0..).map(Reverse).collect();
        Events { heads: vec![None; threads.len()], source, definitions, calls, thread_numbers, threads, queue }
    }
}

fn add_definitions(known: &mut Definitions, more: Definitions) {
    known.modules.extend(more.modules);
    known.communicators.extend(more.communicators);
    known.files.extend(more.files);
    known.names.extend(more.names);
}

impl Events<'_> {
    /// What the numbers in all of these events stand for.
    pub fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    /// The threads that have events, in order.
    pub fn threads(&self) -> &[u32] {
        &self.thread_numbers
    }

    /// How many calls the intact chunks hold, each poll of a run counted. No event is decoded for this.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// How many entries the chunks not yet read hold: events and their details.
    pub fn entries(&self) -> u64 {
        self.threads.iter().flat_map(|thread| &thread.places).map(|place| u64::from(place.rows)).sum()
    }

    /// No event starts before this. Ask before reading any.
    pub fn earliest(&self) -> Nanos {
        self.queue.peek().map_or(Nanos::ZERO, |Reverse((start, _))| *start)
    }

    /// Overwrites `event` with the next, if there is one. This is quicker than iterating, which
    /// moves each event and allocates its details.
    #[inline]
    pub fn read_into(&mut self, event: &mut Event) -> bool {
        match &mut self.threads[..] {
            [only] => only.read_into(&mut self.source, event),
            _ => self.merge_into(event),
        }
    }

    fn merge_into(&mut self, event: &mut Event) -> bool {
        while let Some(mut earliest) = self.queue.peek_mut() {
            let Reverse((_, position)) = *earliest;
            let is_read = self.heads[position].is_some();
            let head = self.heads[position].get_or_insert_default();
            mem::swap(head, event);
            if self.threads[position].read_into(&mut self.source, head) {
                *earliest = Reverse((head.start, position));
            } else {
                PeekMut::pop(earliest);
            }
            if is_read {
                return true;
            }
        }
        false
    }
}

impl Iterator for Events<'_> {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        let mut event = Event::default();
        self.read_into(&mut event).then_some(event)
    }
}
