//! The kept events at two levels of detail, both made in one pass and in bounded memory: bins that
//! cover all of them, and excerpts that hold each event. What never ended is listed beside them.

mod bins;
mod excerpts;
mod kept;
mod label;
mod partners;
mod unfinished;

pub use kept::KeptSince;

use super::pack::shown;
use super::parts::{COMPUTATION, part_of};
use crate::events::join::{Join, Joined};
use crate::events::regions::OpenRegions;
use crate::progress::Progress;
use bins::Bins;
use excerpts::{Excerpts, Item};
use label::{Label, Name};
use rankfold_archive::Run;
use rankfold_archive::chunk::Kind;
use rankfold_archive::records::Definitions;
use rankfold_reducer::calls::CallInfo;
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_report::symbols::Symbols;
use std::collections::{BTreeMap, BTreeSet};
use unfinished::{Placed, Unfinished};

/// Threads past this many are left out, and counted.
const MAX_LANES: usize = 20_000;
const MAX_REGION_DEPTH: usize = 64;

/// One thread's place in its events.
struct Lane {
    number: u32,
    /// The end of the last call, from which the thread has been computing. `None` before its first event.
    since: Option<Nanos>,
    open_regions: OpenRegions<Nanos, MAX_REGION_DEPTH>,
}

struct Timeline<'run> {
    calls: &'run [CallInfo],
    bins: Bins,
    excerpts: Excerpts,
    unfinished: Vec<Placed>,
    names: BTreeMap<String, Name>,
}

/// The page's parts for the time up to `end`. An excerpt starts at each of `moments`.
pub fn pack(
    run: &Run,
    symbols: &mut Symbols,
    end: Nanos,
    moments: Vec<Nanos>,
    kept_since: &KeptSince,
) -> [(&'static str, String); 3] {
    let manifest = run.manifest();
    let calls = &manifest.calls;
    let (bins, excerpts) = (Bins::new(end), Excerpts::new(end, moments));
    let mut timeline = Timeline { calls, bins, excerpts, unfinished: Vec::new(), names: BTreeMap::new() };
    let mut unfinished = unfinished::by_rank(run, end);
    let rarest = unfinished::rarest_ranks(&unfinished);
    let stuck = unfinished.iter().filter(|(_, threads)| threads.iter().any(|it| it.length() >= manifest.interval));
    let ranks: BTreeSet<Rank> = stuck.map(|(rank, _)| *rank).chain(run.ranks_with_events()).collect();
    let progress = Progress::shown(ranks.len() as u64, "traces");
    let mut ranks_left_out = 0;
    for rank in ranks {
        if timeline.bins.lanes() < MAX_LANES || rarest.contains(&rank) {
            let unfinished = unfinished.remove(&rank).unwrap_or_default();
            timeline.add_rank(run, rank, unfinished, kept_since.of(rank), symbols);
        } else {
            ranks_left_out += 1;
        }
        progress.add(1);
    }

    let Timeline { bins, excerpts, unfinished, names, .. } = timeline;
    let names: BTreeMap<Name, String> = names.into_iter().map(|(text, name)| (name, shown(&text))).collect();
    symbols.add_modules(run.modules());
    [
        ("bins", bins.pack(ranks_left_out)),
        ("excerpts", excerpts.pack(|label| label.describe(calls, &names, symbols))),
        ("unfinished", unfinished::pack(unfinished, calls, symbols)),
    ]
}

impl Timeline<'_> {
    fn add_rank(
        &mut self,
        run: &Run,
        rank: Rank,
        unfinished: Vec<Unfinished>,
        kept_since: Option<Nanos>,
        symbols: &mut Symbols,
    ) {
        let events = run.events(rank);
        let Definitions { modules, files, names, .. } = events.definitions();
        symbols.add_modules(modules);
        let (files, regions) = (self.learn(files), self.learn(names));
        let threads: BTreeSet<u32> =
            unfinished.iter().map(|it| it.status.thread).chain(events.threads().iter().copied()).collect();
        let lane = |thread: u32| {
            let number = self.bins.add_lane(rank, thread);
            (thread, Lane { number, since: None, open_regions: OpenRegions::default() })
        };
        let mut lanes: BTreeMap<u32, Lane> = threads.into_iter().map(lane).collect();
        let mut join = Join::new(run, rank, events).with_details();
        while let Some(joined) = join.next() {
            let event = &joined.event;
            let Some(lane) = lanes.get_mut(&event.thread) else { continue };
            if event.after_gap {
                lane.since = None;
                lane.open_regions = OpenRegions::default();
            }
            lane.since.get_or_insert(event.previous_end);
            match (event.kind, regions.get(&event.object)) {
                (kind, _) if kind.is_call() => self.add_call(lane, joined, &files),
                (Kind::RegionBegin, Some(name)) => {
                    lane.open_regions.begin(*name, event.start);
                }
                (Kind::RegionEnd, Some(name)) => self.end_region(lane, *name, event.start),
                _ => {}
            }
        }
        self.unfinished.extend(unfinished.into_iter().filter_map(|unfinished| {
            let lane = &lanes[&unfinished.status.thread];
            unfinished.place(lane.number, lane.since, kept_since)
        }));
    }

    fn learn(&mut self, texts: &BTreeMap<u32, String>) -> BTreeMap<u32, Name> {
        let name = |(number, text): (&u32, &String)| {
            let next = self.names.len() as Name;
            (*number, *self.names.entry(text.clone()).or_insert(next))
        };
        texts.iter().map(name).collect()
    }

    fn add_call(&mut self, lane: &mut Lane, joined: &Joined, files: &BTreeMap<u32, Name>) {
        let event = &joined.event;
        let activity = self.calls[event.call.index()].activity;
        let mut since = event.start;
        if event.kind != Kind::Nested {
            since = lane.since.unwrap_or(since).min(since);
            self.bins.add(lane.number, since..event.start, COMPUTATION);
            self.bins.add(lane.number, event.start..event.end(), part_of(activity));
            lane.since = Some(event.end());
        }
        self.excerpts.add(since..event.end(), || {
            let file = activity.is_io().then(|| files.get(&event.object).copied()).flatten();
            let arrived = event.details.iter().filter(|detail| detail.kind == Kind::ReceiveDone);
            Item {
                lane: lane.number,
                label: Label::Call { call: event.call, site: event.site, kind: event.kind, file },
                since,
                start: event.start,
                end: event.end(),
                partners: partners::of_call(joined, self.calls),
                bytes_out: event.bytes_out,
                bytes_in: arrived.map(|detail| detail.bytes_in).fold(event.bytes_in, u64::saturating_add),
                repeat: event.repeat,
            }
        });
    }

    fn end_region(&mut self, lane: &mut Lane, name: Name, end: Nanos) {
        let Some((depth, start)) = lane.open_regions.end(name) else { return };
        self.excerpts.add(start..end, || Item {
            lane: lane.number,
            label: Label::Region { name, depth: depth as u8 },
            since: start,
            start,
            end,
            partners: Box::default(),
            bytes_out: 0,
            bytes_in: 0,
            repeat: 1,
        });
    }
}
