//! The report's tables. A cell with nothing to say is empty, so that unused columns vanish.

use super::page::Page;
use super::words::{bytes, count, known, percent, seconds, shortened};
use crate::model::{CallFigures, Group, ImbalanceTable, RankFigures, Report, SiteRow, Split, Statistics, WindowLoad};
use crate::rank_set::RankSet;
use crate::ratio;
use std::collections::BTreeMap;

/// The heading for time that belongs to an outer call, as that of POSIX calls beneath MPI-IO does.
const NESTED: &str = "inside MPI";

pub(super) fn some_bytes(size: u64) -> String {
    if size == 0 { String::new() } else { bytes(size) }
}

fn some_count(number: u64) -> String {
    if number == 0 { String::new() } else { count(number) }
}

fn some_seconds(time: f64) -> String {
    if time == 0.0 { String::new() } else { seconds(time) }
}

pub(super) fn groups(page: &mut Page, lead: &str, report: &Report, limit: usize, ranks_width: usize) {
    let shares: [fn(&Group) -> f64; 4] = [
        |group| group.point_to_point_share,
        |group| group.collective_share,
        |group| group.other_mpi_share,
        |group| group.io_share,
    ];
    let matters = shares.map(|share| report.groups.iter().any(|group| share(group) >= 0.005));
    let rows = report.groups.iter().map(|group| {
        let mut row = vec![group.ranks.brief(ranks_width), percent(group.compute_share)];
        row.extend(
            shares
                .iter()
                .zip(matters)
                .map(|(share, matters)| if matters { percent(share(group)) } else { String::new() }),
        );
        row.push(count(group.calls.round() as u64));
        row.extend(
            [group.bytes_sent, group.bytes_received, group.bytes_read + group.bytes_written]
                .map(|size| some_bytes(size as u64)),
        );
        row
    });
    // Elsewhere, MPI-IO counts as MPI.
    let io = if report.calls.keys().any(|call| call.starts_with("MPI_File_")) { "I/O+MPI-IO" } else { "I/O" };
    page.table(
        lead,
        &["<ranks", "compute", "p2p", "coll", "other", io, "calls", "sent", "received", "files"],
        rows,
        limit,
    );
}

pub(super) fn calls_in_brief(page: &mut Page, lead: &str, report: &Report, calls: &[(&str, &CallFigures)]) {
    let rows = calls.iter().map(|(name, call)| {
        let finished = report.sites.iter().map(|site| (&site.call, site.figures.seconds, &site.location));
        let sites = finished.chain(report.unfinished.iter().map(|it| (&it.call, it.seconds, &it.location)));
        let costliest = sites.filter(|(call, ..)| call == name).max_by(|left, right| left.1.total_cmp(&right.1));
        let site = costliest.map_or("", |(.., location)| &location.label);
        vec![
            name.to_string(),
            percent(report.share_of_job(call.seconds)),
            count(call.count),
            some_count(report.unfinished_count(name)),
            some_bytes(call.bytes()),
            shortened(site, 46),
        ]
    });
    page.table(lead, &["<call", "time", "count", "unfinished", "bytes", "<costliest site"], rows, usize::MAX);
}

pub(super) fn calls(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let ends = report.calls.iter().filter(|(_, call)| call.outside_wall).map(|(name, call)| (name.as_str(), call));
    let calls: Vec<_> = report.costliest_calls().into_iter().chain(ends).collect();
    let rows = calls.into_iter().map(|(name, call)| {
        let nested = report.nested_seconds(name);
        let is_only_nested = call.seconds == 0.0 && nested > 0.0;
        let has_share = !call.outside_wall && !is_only_nested;
        let mut row = vec![
            name.to_owned(),
            if has_share { percent(report.share_of_job(call.seconds)) } else { String::new() },
            if is_only_nested { String::new() } else { seconds(call.seconds) },
            some_seconds(nested),
            count(call.count),
            some_count(report.unfinished_count(name)),
        ];
        row.extend([call.bytes_sent, call.bytes_received, call.bytes_read, call.bytes_written].map(some_bytes));
        row
    });
    let headings = ["<call", "share", "time", NESTED, "count", "unfinished", "sent", "received", "read", "written"];
    page.table(lead, &headings, rows, limit);
}

pub(super) fn sites(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let sites: Vec<_> = report.site_rows.iter().filter(|row| !row.site.figures.outside_wall).collect();
    let rows = sites.into_iter().map(|SiteRow { site, unfinished }| {
        let (location, figures) = (&site.location, &site.figures);
        let if_own = |text| if figures.seconds == 0.0 && site.nested_seconds > 0.0 { String::new() } else { text };
        vec![
            site.call.clone(),
            if_own(percent(report.share_of_job(figures.seconds))),
            site.waiting_seconds
                .zip(site.transfer_seconds)
                .filter(|(waiting, transfer)| waiting + transfer > 0.0)
                .map_or_else(String::new, |(waiting, _)| percent(report.share_of_job(waiting))),
            some_seconds(site.nested_seconds),
            count(figures.count),
            some_count(*unfinished),
            some_bytes(figures.bytes()),
            if_own(format!("{} on {}", seconds(site.max_rank_seconds), site.max_rank)),
            location.label.clone() + &shortened(&location.in_function(), 50),
        ]
    });
    let headings = ["<call", "share", "waiting", NESTED, "count", "unfinished", "bytes", "most on a rank", "<site"];
    page.table(lead, &headings, rows, limit);
}

pub(super) fn regions(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let mut regions: Vec<_> = report.regions.iter().collect();
    regions.sort_by(|(_, left), (_, right)| right.seconds.total_cmp(&left.seconds));
    let rows = regions.into_iter().map(|(name, region)| {
        let most = format!("{} on {}", seconds(region.max_rank_seconds), region.max_rank);
        vec![
            percent(report.share_of_job(region.seconds)),
            seconds(region.seconds),
            count(region.count),
            most,
            region.ranks.brief(12),
            name.clone(),
        ]
    });
    page.table(lead, &["share", "time", "count", "most on a rank", "<ranks", "<region"], rows, limit);
}

/// In order of rank if all fit, else those that compute longest.
pub(super) fn shown_ranks(report: &Report, limit: usize) -> Vec<&RankFigures> {
    let mut ranks: Vec<&RankFigures> = report.per_rank.iter().collect();
    if ranks.len() > limit {
        ranks.sort_by(|left, right| {
            right.compute_seconds.unwrap_or(-1.0).total_cmp(&left.compute_seconds.unwrap_or(-1.0))
        });
    }
    ranks
}

pub(super) fn ranks(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let nodes = &report.job.nodes;
    let rows = shown_ranks(report, limit).into_iter().map(|rank| {
        let mut row = vec![rank.rank.to_string()];
        row.extend(
            [rank.wall_seconds, rank.compute_seconds, rank.mpi_seconds, rank.io_seconds, rank.own_seconds]
                .map(|time| known(time, seconds)),
        );
        row.push(rank.node.filter(|_| nodes.len() > 1).map(|node| nodes[node as usize].clone()).unwrap_or_default());
        row
    });
    page.table(lead, &["rank", "wall", "compute", "MPI", "I/O", "rankfold", "<node"], rows, limit);
}

const SPLIT_HEADINGS: [&str; 5] = ["<", "computation", "MPI", "computation*", "MPI*"];

fn split_row(name: String, time: Split<Option<f64>>, share: Split<Option<f64>>) -> Vec<String> {
    let cell = |(time, share)| format!("{} {:>4}", known(time, seconds), percent(share));
    std::iter::once(name).chain(time.into_array().into_iter().zip(share.into_array()).map(cell)).collect()
}

pub(super) fn imbalance(page: &mut Page, lead: &str, report: &Report) {
    let rows_of = |table: &ImbalanceTable| {
        let Statistics { mean, max, min, stddev, load_balance } = table.over_ranks;
        ([mean, max, min, stddev], load_balance.into_array())
    };
    let ((times, time_balance), (shares, share_balance)) =
        (rows_of(&report.imbalance.seconds), rows_of(&report.imbalance.share));
    let named = ["mean", "max", "min", "stddev"].into_iter().zip(times).zip(shares);
    let mut rows: Vec<_> = named.map(|((name, time), share)| split_row(name.to_owned(), time, share)).collect();
    let balances = time_balance
        .into_iter()
        .zip(share_balance)
        .map(|(time, share)| format!("{} {:>4}", percent(time), percent(share)));
    rows.push(std::iter::once("load balance".to_owned()).chain(balances).collect());
    page.table(lead, &SPLIT_HEADINGS, rows.into_iter(), usize::MAX);
    page.paragraph(
        lead,
        "For comparing with TAU. A cell has a rank's time, then its share of that rank's time from start to end; the \
         last row has mean / max of each. Computation includes file I/O. * leaves out MPI_Init and MPI_Finalize.",
    );
}

pub(super) fn threads(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let threads = report.imbalance.seconds.per_thread.iter().zip(&report.imbalance.share.per_thread);
    let rows = threads
        .map(|(time, share)| split_row(format!("rank {} thread {}", time.rank, time.thread), time.split, share.split));
    page.table(lead, &SPLIT_HEADINGS, rows, limit);
}

/// The windows, several to a row if there are more than `limit`.
pub(super) fn over_time(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let rows = report.timeline.chunks(report.timeline.len().div_ceil(limit).max(1)).map(|windows| {
        let sum = |figure: fn(&WindowLoad) -> f64| windows.iter().map(figure).sum::<f64>();
        let (mean, max) = (sum(|window| window.mean_compute_seconds), sum(|window| window.max_compute_seconds));
        let mut lead_of: BTreeMap<u32, f64> = BTreeMap::new();
        for window in windows {
            *lead_of.entry(window.busiest_rank).or_default() += window.imbalance_seconds();
        }
        let most = lead_of.values().copied().fold(0.0, f64::max);
        let busiest: RankSet =
            lead_of.into_iter().filter(|(_, lead)| *lead >= most / 2.0).map(|(rank, _)| rank).collect();
        let share_of = |figure: fn(&WindowLoad) -> Option<f64>| {
            let seconds: Option<f64> = windows.iter().map(figure).sum();
            seconds.map_or_else(String::new, |seconds| percent(ratio(seconds, sum(|window| window.wall_seconds))))
        };
        vec![
            seconds(windows[0].start_seconds),
            seconds(windows[windows.len() - 1].end_seconds),
            percent(ratio(mean, max)),
            percent(ratio(max, sum(|window| window.wall_seconds))),
            share_of(|window| window.mean_waiting_seconds),
            share_of(|window| window.mean_transfer_seconds),
            seconds(max - mean),
            share_of(|window| window.mean_runqueue_seconds),
            windows[windows.len() - 1].mean_rss_bytes.map_or_else(String::new, bytes),
            busiest.brief(20),
        ]
    });
    let headings = [
        "from",
        "to",
        "load balance",
        "communication",
        "waiting",
        "transfer",
        "max - mean",
        "run queue",
        "mean RSS",
        "<busiest rank",
    ];
    page.table(lead, &headings, rows, usize::MAX);
}
