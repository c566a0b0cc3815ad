//! The rank's exact tables by site, peer and thread, and what a batch adds to them and to the files.

use super::Aggregation;
use super::batch::{Batch, Entry, ShortDurations, SiteTimes};
use super::files::{FileTable, Layer};
use super::window_counters::{Occupation, WindowCounters};
use crate::calls;
use crate::record::{Facts, Head};
use crate::wait::lock;
use rankfold_archive::chunk::Kind;
use rankfold_archive::totals::{LayerTotals, PeerTotals, RankTotals, SiteTotals};
use rankfold_reducer::calls::{Activity, CallId, Counters, Role, Site};
use rankfold_reducer::units::{Nanos, Rank};
use std::collections::BTreeMap;

/// Further sites count under their call with an unknown site.
const MAX_SITES: usize = 8192;

#[derive(Default)]
pub(super) struct Totals {
    sites: Vec<SiteTotals>,
    site_index: BTreeMap<(CallId, Site), usize>,
    peers: BTreeMap<Rank, PeerTotals>,
    threads: BTreeMap<u32, BTreeMap<CallId, Counters>>,
}

impl Aggregation {
    /// Adds a batch to the tables and, if it lies in a window, to `part`. Returns how many calls it holds.
    pub(super) fn add_batch(
        &self,
        thread: u32,
        batch: &Batch,
        mut part: Option<&mut WindowCounters>,
        computes: bool,
    ) -> u64 {
        let rows = batch.site_times.iter().zip(&batch.short_durations);
        let mut rows: Vec<Row> = rows.map(|(times, short)| Row::new(&self.files, times, short)).collect();
        let totals = &mut *lock(&self.totals);
        for entry in batch.entries.iter().filter(|entry| entry.count > 0) {
            rows[usize::from(entry.times)].add_entry(totals, entry);
        }
        let mut calls = 0;
        for row in rows.iter_mut().filter(|row| row.site.is_some()) {
            calls += row.counters.count;
            row.add_to_tables(totals, &self.files, thread, part.is_some());
            if let Some(part) = &mut part {
                row.add_to_window(part, computes);
            }
        }
        calls
    }

    /// Fills in the tables of `rank` other than its files. Its threads are listed already.
    pub(super) fn copy_totals_into(&self, rank: &mut RankTotals) {
        let totals = lock(&self.totals);
        rank.sites = totals.sites.clone();
        rank.peers = totals.peers.values().copied().collect();
        for thread in &mut rank.threads {
            thread.calls = totals.threads.get(&thread.thread).cloned().unwrap_or_default();
        }
        drop(totals);
        rank.trace.seen = rank.sites.iter().map(|site| site.counters.count).sum();
        rank.modules = self.definitions.modules();
    }
}

/// A site's times with the sums of their entries.
struct Row<'a> {
    times: &'a SiteTimes,
    short_durations: &'a ShortDurations,
    kind: Kind,
    role: Role,
    is_beneath_mpi: bool,
    /// With the time, and the gaps before the calls, that the window does not have yet.
    counters: Counters,
    gap: Nanos,
    /// What it adds to its file, if it has one.
    usage: LayerTotals,
    /// Its place in the table of sites, once it has an entry.
    site: Option<usize>,
}

impl<'a> Row<'a> {
    fn new(files: &FileTable, times: &'a SiteTimes, short_durations: &'a ShortDurations) -> Self {
        let kind = times.head.kind().unwrap_or_default();
        let is_beneath_mpi = kind == Kind::Nested && times.file != 0 && files.is_mpi_file(times.file);
        Self {
            times,
            short_durations,
            kind,
            role: calls::role(times.head.call()),
            is_beneath_mpi,
            counters: Counters::default(),
            gap: Nanos::ZERO,
            usage: LayerTotals::default(),
            site: None,
        }
    }

    fn add_entry(&mut self, totals: &mut Totals, entry: &Entry) {
        let (facts, count) = (entry.key.facts(), u64::from(entry.count));
        if !self.kind.is_call() && !self.kind.is_detail() {
            return;
        }
        let site = *self.site.get_or_insert_with(|| totals.site(self.times.head, self.times.site));
        if self.kind == Kind::FailedPolls {
            self.counters.count += count * facts.bytes_out;
            return;
        }
        let (bytes_out, bytes_in) = (facts.bytes_out.saturating_mul(count), facts.bytes_in.saturating_mul(count));
        let calls = if self.kind.is_call() { count } else { 0 };
        self.counters.absorb(&Counters { count: calls, time: Nanos(entry.time.into()), bytes_out, bytes_in });
        self.gap += Nanos(entry.gap.into());

        let size = self.size(facts);
        if let Some(size) = size {
            totals.sites[site].sizes.add(size, count);
        }
        let is_send = self.kind == Kind::SendStarted
            || self.kind.is_call() && matches!(self.role, Role::Send | Role::SendReceive);
        if let Some(peer) = u32::try_from(facts.peer).ok().filter(|_| is_send && size.is_some()).map(Rank) {
            let sent = totals.peers.entry(peer).or_insert(PeerTotals { peer, messages: 0, bytes: 0 });
            sent.messages += count;
            sent.bytes = sent.bytes.saturating_add(bytes_out);
        }
        if self.times.file != 0 {
            let layer = &mut self.usage;
            layer.bytes_written += bytes_out;
            layer.bytes_read += bytes_in;
            match size {
                Some(size) => {
                    // `sendfile` is a write, but reads one of its files.
                    *(if self.role == Role::Write && bytes_in == 0 { &mut layer.writes } else { &mut layer.reads }) +=
                        count;
                    layer.sizes.add(size, count);
                    layer.sequential += if facts.tag == Facts::SEQUENTIAL { count } else { 0 };
                }
                // A non-blocking read counts when it completes.
                None if self.role == Role::Read && facts.request != 0 => {}
                None => layer.others += calls,
            }
        }
    }

    /// The size of the message, collective or access that an entry stands for, if any.
    fn size(&self, facts: Facts) -> Option<u64> {
        let moves = match (self.kind, self.role) {
            (Kind::Received | Kind::ReceiveDone | Kind::SendStarted | Kind::OtherStarted, _) => true,
            (Kind::Call | Kind::Nested, Role::Receive | Role::Read) => facts.request == 0,
            (Kind::Call | Kind::Nested, role) => {
                matches!(role, Role::Send | Role::SendReceive | Role::Write | Role::Collective | Role::RemoteAccess)
            }
            _ => false,
        };
        (moves && facts.tag != Facts::MOVES_NOTHING).then(|| facts.bytes_out.max(facts.bytes_in))
    }

    fn layer(&self) -> Layer {
        match self.times.head.activity() {
            Activity::MpiIo => Layer::MpiIo,
            _ if self.is_beneath_mpi => Layer::BeneathMpi,
            _ => Layer::Direct,
        }
    }

    fn add_to_tables(&mut self, totals: &mut Totals, files: &FileTable, thread: u32, is_counted: bool) {
        let times = self.times;
        let time = times.time + self.counters.time;
        if times.file != 0 {
            self.usage.time = time;
            files.add_usage(times.file, self.layer(), &self.usage);
        }
        let Some(site) = self.site.map(|site| &mut totals.sites[site]) else { return };
        let short = (0..).zip(self.short_durations.0.iter().map(|count| u64::from(count.get())));
        for (bucket, count) in (0..).zip(times.durations).chain(short).filter(|(_, count)| *count > 0) {
            site.durations.add_to_bucket(bucket, count);
        }
        site.compute_before += times.gap + if is_counted { self.gap } else { Nanos::ZERO };
        if self.kind == Kind::FailedPolls {
            site.failed_polls += self.counters.count;
            site.failed_poll_time += time;
        }
        if self.kind == Kind::Nested {
            site.counters.absorb(&self.counters);
            site.nested_time += time;
        } else {
            let counters = Counters { time, ..self.counters };
            site.counters.absorb(&counters);
            totals.threads.entry(thread).or_default().entry(times.head.call()).or_default().absorb(&counters);
        }
    }

    fn add_to_window(&self, part: &mut WindowCounters, computes: bool) {
        let times = self.times;
        let is_second_layer = self.is_beneath_mpi && times.head.activity() == Activity::FileIo;
        let counters =
            if is_second_layer { Counters { bytes_out: 0, bytes_in: 0, ..self.counters } } else { self.counters };
        part.calls.entry(times.head.call()).or_default().absorb(&counters);
        part.times[Occupation::of(times.head.activity()).index()] += counters.time;
        if self.kind == Kind::FailedPolls {
            part.failed_polls += counters.count;
        }
        if computes && self.gap > Nanos::ZERO {
            *part.stretches.entry((times.from, times.site)).or_default() += self.gap;
        }
    }
}

impl Totals {
    fn site(&mut self, head: Head, site: Site) -> usize {
        let call = head.call();
        let is_past_limit = self.sites.len() >= MAX_SITES && !self.site_index.contains_key(&(call, site));
        let site = if is_past_limit { Site::UNKNOWN } else { site };
        *self.site_index.entry((call, site)).or_insert_with(|| {
            self.sites.push(SiteTotals { call, site, ..SiteTotals::default() });
            self.sites.len() - 1
        })
    }
}
