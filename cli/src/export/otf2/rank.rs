//! Writes one rank's events, a location for each of its threads.

use super::archive::{Archive, Location, Record};
use super::catalogue::{Attribute, Catalogue, Region, location_id};
use super::library::Reference;
use super::translate::{Records, Translator};
use crate::events::source::Source;
use crate::export::nesting::{Nesting, Track};
use anyhow::Result;
use rankfold_archive::Event;
use rankfold_archive::chunk::Kind;
use rankfold_reducer::units::{Nanos, Rank};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Options {
    /// The run's time at timestamp 0.
    pub origin: Nanos,
    pub fold_polls: bool,
}

/// A call that has been entered: its region, and how many of the thread's `closing` records are older.
type OpenCall = (Reference, usize);

struct Thread<'archive> {
    location: Location<'archive>,
    /// The records to write when the open calls are left, the outermost's first.
    closing: Vec<Record>,
}

pub fn write(
    source: &mut Source<'_>,
    rank: Rank,
    archive: &Archive<'_>,
    catalogue: &mut Catalogue,
    Options { origin, fold_polls }: Options,
) -> Result<()> {
    let mut events = source.events(rank);
    let (numbers, names) = (events.threads().to_vec(), events.definitions().names.clone());
    let mut translator = Translator::new(rank, &source.run.manifest().calls, events.definitions().clone());
    let mut threads = Vec::new();
    for number in &numbers {
        let location = archive.location(location_id(rank, *number))?;
        threads.push((Thread { location, closing: Vec::new() }, Nesting::default()));
    }
    // The chunks' own count is a budget, so that a forged `repeat` cannot fill the disk.
    let mut polls_left = if fold_polls { 0 } else { events.calls() };
    let mut places = FxHashMap::default();
    let mut records = Records::default();

    let mut event = Event::default();
    while events.read_into(&mut event) {
        source.progress.pass(&event);
        translator.translate(&event, catalogue, &mut records);
        let (thread, nesting) = &mut threads[numbers.partition_point(|thread| *thread < event.thread)];
        nesting.add(&event, &mut ThreadTrack { thread, catalogue, names: &names, origin }, |track, time| {
            let (region, site) = *places.entry((event.call, event.site)).or_insert_with(|| {
                let label = &source.symbols.resolve(event.site).label;
                let site = (!label.is_empty()).then(|| track.catalogue.string(label));
                (track.catalogue.regions.add(Region::Call(event.call)), site)
            });
            let add_site = || site.into_iter().for_each(|site| archive.add_string(Attribute::Site as Reference, site));
            let mut last_start = time;
            if event.kind == Kind::FailedPolls && (1..=polls_left).contains(&event.repeat) {
                polls_left -= event.repeat;
                last_start = track.write_all_but_last_poll(region, time..event.end().max(time), event.repeat, add_site);
            } else if event.repeat != 1 {
                archive.add_number(Attribute::Repeat as Reference, event.repeat);
            }
            add_site();
            if records.at_start.is_empty() && records.at_end.is_empty() {
                add_what_no_record_holds(archive, &event);
            }
            track.enter_call(last_start, region, &mut records)
        });
        archive.check()?;
    }
    for (mut thread, mut nesting) in threads {
        nesting.close(&mut ThreadTrack { thread: &mut thread, catalogue, names: &names, origin });
        catalogue.locations.push((thread.location.id, thread.location.close()?));
    }
    Ok(())
}

/// For one-sided calls, probes, neighbourhood collectives and non-blocking file access.
fn add_what_no_record_holds(archive: &Archive<'_>, event: &Event) {
    let positive = |bytes: u64| (bytes > 0).then_some(bytes);
    for (attribute, value) in [
        (Attribute::Peer, event.peer.map(|peer| peer.0.into())),
        (Attribute::BytesOut, positive(event.bytes_out)),
        (Attribute::BytesIn, positive(event.bytes_in)),
    ] {
        value.into_iter().for_each(|value| archive.add_number(attribute as Reference, value));
    }
}

struct ThreadTrack<'event, 'archive> {
    thread: &'event mut Thread<'archive>,
    catalogue: &'event mut Catalogue,
    names: &'event BTreeMap<u32, String>,
    origin: Nanos,
}

impl ThreadTrack<'_, '_> {
    #[inline(always)]
    fn write(&mut self, time: Nanos, record: Record) {
        let timestamp = (time - self.origin).0.max(0) as u64;
        self.catalogue.length = self.catalogue.length.max(timestamp);
        self.thread.location.write(timestamp, record);
    }

    #[inline]
    fn enter_call(&mut self, time: Nanos, region: Reference, records: &mut Records) -> OpenCall {
        self.write(time, Record::Enter(region));
        records.at_start.iter().for_each(|record| self.write(time, *record));
        records.at_start.clear();
        let older = self.thread.closing.len();
        if !records.at_end.is_empty() {
            self.thread.closing.append(&mut records.at_end);
        }
        (region, older)
    }

    /// The polls share the span evenly: their own times were not stored. Returns the last one's start.
    fn write_all_but_last_poll(
        &mut self,
        region: Reference,
        span: std::ops::Range<Nanos>,
        polls: u64,
        add_site: impl Fn(),
    ) -> Nanos {
        let length = i128::from((span.end - span.start).0);
        let mut start = span.start;
        for poll in 1..polls {
            let end = span.start + Nanos((length * i128::from(poll) / i128::from(polls)) as i64);
            add_site();
            self.write(start, Record::Enter(region));
            self.write(end, Record::Leave(region));
            start = end;
        }
        start
    }

    fn name(&mut self, name: u32) -> Reference {
        self.catalogue.string(self.names.get(&name).map_or("unnamed", String::as_str))
    }

    fn user_region(&mut self, name: u32) -> Reference {
        let name = self.name(name);
        self.catalogue.regions.add(Region::User(name))
    }
}

impl Track for ThreadTrack<'_, '_> {
    type OpenCall = OpenCall;

    #[inline]
    fn leave_call(&mut self, time: Nanos, (region, older): OpenCall) {
        for position in older..self.thread.closing.len() {
            self.write(time, self.thread.closing[position]);
        }
        self.thread.closing.truncate(older);
        self.write(time, Record::Leave(region));
    }

    fn enter_region(&mut self, time: Nanos, name: u32) {
        let region = self.user_region(name);
        self.write(time, Record::Enter(region));
    }

    fn leave_region(&mut self, time: Nanos, name: u32) {
        let region = self.user_region(name);
        self.write(time, Record::Leave(region));
    }

    fn value(&mut self, time: Nanos, name: u32, value: f64) {
        let name = self.name(name);
        let metric = self.catalogue.metrics.add(name);
        self.write(time, Record::Value(metric, value));
    }

    fn gap(&mut self, from: Nanos, to: Nanos) {
        self.write(from, Record::Measuring(false));
        self.write(to, Record::Measuring(true));
    }
}
