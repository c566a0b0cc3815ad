//! Sums the sites by source line, since a compiler that unrolls or inlines makes several calls of one.

use crate::model::{Bucket, Report, SiteFigures, SiteRow};
use crate::rank_set::RankSet;
use crate::symbols::{Location, Symbols, without_parameters};
use crate::unfinished::Unfinished;
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::calls::{CallId, CallInfo, Site};
use rankfold_reducer::units::Nanos;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// What tells rows apart: the call, the site's label, its file and its function.
type Line = (String, String, Option<String>, Option<String>);

fn line_of(call: &str, location: &Location) -> Line {
    let function = location.function.as_deref().map(|function| without_parameters(function).to_string());
    (call.to_owned(), location.label.clone(), location.file.clone(), function)
}

/// The most that one rank spent on each line, which the sums over the ranks cannot tell.
#[derive(Default)]
pub(crate) struct Lines {
    by_site: FxHashMap<(CallId, Site), usize>,
    by_line: BTreeMap<Line, usize>,
    most_time: BTreeMap<usize, (Nanos, Reverse<u32>)>,
}

impl Lines {
    pub fn add(&mut self, rank: &RankTotals, unfinished: &Unfinished, calls: &[CallInfo], symbols: &mut Symbols) {
        symbols.add_modules(&rank.modules);
        let finished = rank.sites.iter().map(|site| ((site.call, site.site), site.counters.time));
        let mut times: FxHashMap<usize, Nanos> = FxHashMap::default();
        for ((call, site), time) in finished.chain(unfinished.on(rank.rank)) {
            let line = *self.by_site.entry((call, site)).or_insert_with(|| {
                let next = self.by_line.len();
                *self.by_line.entry(line_of(&calls[call.index()].name, symbols.resolve(site))).or_insert(next)
            });
            *times.entry(line).or_default() += time;
        }
        for (line, time) in times {
            let own = (time, Reverse(rank.rank.0));
            self.most_time.entry(line).and_modify(|most| *most = own.max(*most)).or_insert(own);
        }
    }

    /// Costliest first.
    pub fn rows(&self, report: &Report) -> Vec<SiteRow> {
        let finished = report.sites.iter().map(|site| SiteRow { site: site.clone(), unfinished: 0 });
        let unfinished = report.unfinished.iter().map(|call| {
            let (location, ranks) = (call.location.clone(), call.ranks.clone());
            let mut site = SiteFigures { call: call.call.clone(), location, ranks, ..SiteFigures::default() };
            site.figures.seconds = call.seconds;
            site.figures.outside_wall = report.calls.get(&call.call).is_some_and(|call| call.outside_wall);
            SiteRow { site, unfinished: call.count }
        });
        let mut rows: BTreeMap<Line, SiteRow> = BTreeMap::new();
        for row in finished.chain(unfinished) {
            rows.entry(line_of(&row.site.call, &row.site.location)).and_modify(|sum| sum.absorb(&row)).or_insert(row);
        }
        for (line, SiteRow { site, .. }) in &mut rows {
            if let Some((time, Reverse(rank))) = self.by_line.get(line).and_then(|line| self.most_time.get(line)) {
                (site.max_rank_seconds, site.max_rank) = (time.seconds(), *rank);
            }
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        let cost = |row: &SiteRow| row.site.figures.seconds + row.site.nested_seconds;
        rows.sort_by(|left, right| cost(right).total_cmp(&cost(left)));
        rows
    }
}

impl SiteRow {
    fn absorb(&mut self, other: &Self) {
        let (sum, more) = (&mut self.site, &other.site);
        for (mine, theirs) in [
            (&mut self.unfinished, other.unfinished),
            (&mut sum.figures.count, more.figures.count),
            (&mut sum.figures.bytes_sent, more.figures.bytes_sent),
            (&mut sum.figures.bytes_received, more.figures.bytes_received),
            (&mut sum.figures.bytes_read, more.figures.bytes_read),
            (&mut sum.figures.bytes_written, more.figures.bytes_written),
            (&mut sum.failed_polls, more.failed_polls),
        ] {
            *mine = mine.saturating_add(theirs);
        }
        sum.figures.seconds += more.figures.seconds;
        sum.nested_seconds += more.nested_seconds;
        sum.compute_before_seconds += more.compute_before_seconds;
        // The split of an unfinished call is not known, and so is that of its row.
        sum.waiting_seconds = sum.waiting_seconds.zip(more.waiting_seconds).map(|(mine, theirs)| mine + theirs);
        sum.transfer_seconds = sum.transfer_seconds.zip(more.transfer_seconds).map(|(mine, theirs)| mine + theirs);
        sum.ranks = RankSet::from_iter(sum.ranks.iter().chain(more.ranks.iter()));
        add_buckets(&mut sum.durations_ns, &more.durations_ns);
        add_buckets(&mut sum.sizes, &more.sizes);
    }
}

fn add_buckets(sums: &mut Vec<Bucket>, more: &[Bucket]) {
    for bucket in more {
        match sums.binary_search_by_key(&bucket.from, |sum| sum.from) {
            Ok(position) => sums[position].count = sums[position].count.saturating_add(bucket.count),
            Err(position) => sums.insert(position, *bucket),
        }
    }
}
