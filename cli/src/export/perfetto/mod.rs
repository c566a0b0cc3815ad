//! Writes a Perfetto trace: a process for each rank that has events, and the job's windows.

mod samples;
mod trace;
mod windows;
mod wire;

use super::nesting::{Nesting, Track};
use crate::events::batch_channel::{self, BatchSender, Stopped};
use crate::events::join::Join;
use crate::events::source::{Extent, Source};
use rankfold_archive::chunk::Kind;
use rankfold_reducer::units::{Nanos, Rank};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io::{self, Write};
use trace::{Argument, Interned, Trace, TrackId};

pub fn write(source: &mut Source<'_>, extent: Extent, file: &mut dyn Write) -> io::Result<()> {
    batch_channel::run(|sender| make_packets(source, extent, sender), |packets| file.write_all(packets))?;
    file.flush()
}

fn make_packets(source: &mut Source<'_>, extent: Extent, sender: &mut BatchSender<u8>) -> Result<(), Stopped> {
    let (manifest, layout) = (source.run.manifest(), source.run.layout());
    let mut trace = Trace::new(sender, extent.earliest, manifest.ranks);
    let call_names: Vec<_> = manifest.calls.iter().map(|call| trace.event_name(&call.name)).collect();
    let mut processes = BTreeMap::new();
    for rank in source.ranks() {
        let host = &layout.nodes[layout.node_of[rank.index()] as usize];
        let process = trace.process_track(process_id(rank), &format!("rank {rank} ({host})"));
        processes.insert(rank, process);
        write_rank(source, (rank, process), &call_names, &mut trace)?;
        samples::write(source, rank, process, &mut trace)?;
    }
    windows::write(source.run, &processes, &mut trace)
}

/// Perfetto takes process 0 for the kernel's idle task.
fn process_id(rank: Rank) -> u32 {
    rank.0 + 1
}

fn write_rank(
    source: &mut Source<'_>,
    (rank, process): (Rank, TrackId),
    call_names: &[Interned],
    trace: &mut Trace<'_>,
) -> Result<(), Stopped> {
    let calls = &source.run.manifest().calls;
    let events = source.events(rank);
    let (definitions, numbers) = (events.definitions().clone(), events.threads().to_vec());
    let track_of = |thread| trace.thread_track(process_id(rank), &format!("thread {thread}"));
    let mut threads: Vec<_> = numbers.iter().map(track_of).map(|track| (track, Nesting::default())).collect();
    let (mut sites, mut files) = (FxHashMap::default(), FxHashMap::default());
    let mut out =
        ThreadTrack { trace, process, track: process, names: &definitions.names, counters: FxHashMap::default() };

    let mut join = Join::new(source.run, rank, events);
    while let Some(joined) = join.next() {
        let event = &joined.event;
        source.progress.pass(event);
        let (track, nesting) = &mut threads[numbers.partition_point(|thread| *thread < event.thread)];
        out.track = *track;
        nesting.add(event, &mut out, |out, time| {
            let site = *sites.entry(u64::from(event.site)).or_insert_with(|| {
                let label = &source.symbols.resolve(event.site).label;
                (!label.is_empty()).then(|| out.trace.text(label))
            });
            let path = calls[event.call.index()].activity.is_io().then(|| definitions.files.get(&event.object));
            let path = path.flatten().map(|path| *files.entry(event.object).or_insert_with(|| out.trace.text(path)));
            out.trace.begin_call(
                out.track,
                time,
                call_names[event.call.index()],
                #[inline(always)]
                |mut arguments| {
                    arguments.text(Argument::Site, site);
                    arguments.text(Argument::File, path);
                    arguments.number(Argument::Peer, event.peer.map(|peer| peer.0.into()));
                    arguments.number(Argument::Tag, event.tag.and_then(|tag| tag.try_into().ok()));
                    arguments.number(Argument::BytesOut, Some(event.bytes_out).filter(|bytes| *bytes > 0));
                    arguments.number(Argument::BytesIn, joined.bytes_in().filter(|bytes| *bytes > 0));
                    let is_run = event.kind == Kind::FailedPolls || event.repeat != 1;
                    arguments.number(Argument::Repeat, is_run.then_some(event.repeat));
                },
            );
        });
        out.trace.advance()?;
    }
    for (track, nesting) in &mut threads {
        out.track = *track;
        nesting.close(&mut out);
    }
    Ok(())
}

/// Writes to the track of whichever of a rank's threads has the event at hand.
struct ThreadTrack<'rank, 'sender> {
    trace: &'rank mut Trace<'sender>,
    process: TrackId,
    track: TrackId,
    names: &'rank BTreeMap<u32, String>,
    counters: FxHashMap<u32, TrackId>,
}

impl<'rank> ThreadTrack<'rank, '_> {
    fn name(&self, name: u32) -> &'rank str {
        self.names.get(&name).map_or("unnamed", String::as_str)
    }
}

impl Track for ThreadTrack<'_, '_> {
    type OpenCall = ();

    #[inline]
    fn leave_call(&mut self, time: Nanos, (): ()) {
        self.trace.end(self.track, time);
    }

    fn enter_region(&mut self, time: Nanos, name: u32) {
        self.trace.begin(self.track, time, self.name(name));
    }

    fn leave_region(&mut self, time: Nanos, _: u32) {
        self.trace.end(self.track, time);
    }

    fn value(&mut self, time: Nanos, name: u32, value: f64) {
        let text = self.name(name);
        let counter = *self.counters.entry(name).or_insert_with(|| self.trace.counter_track(Some(self.process), text));
        self.trace.count(counter, time, value);
    }

    fn gap(&mut self, from: Nanos, to: Nanos) {
        self.trace.begin(self.track, from, "(events not kept)");
        self.trace.end(self.track, to);
    }
}
