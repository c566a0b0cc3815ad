//! Time that goes to moving data although nobody is late.

use super::{WaitEvidence, saves_enough};
use crate::findings::context::Context;
use crate::findings::cost::Slack;
use crate::model::{Finding, FindingKind, Limit, TransferFigures, TransferRate};
use crate::rank_set::RankSet;
use crate::ratio;
use crate::text::{bytes, percent, seconds};
use rankfold_archive::digest::{SiteSum, TimeSum};
use rankfold_reducer::usage::Figure;
use rankfold_reducer::waits::Transfers;

/// Most programs move some data, so this takes a larger share of the run than other findings do.
const LEAST_SHARE: f64 = 0.2;

fn rate(sampled: Transfers) -> Option<TransferRate> {
    let [calls, bytes, seconds] = [sampled.calls, sampled.bytes, sampled.seconds].map(f64::from);
    Some(TransferRate {
        calls: calls as u64,
        mean_bytes: ratio(bytes, calls)? as u64,
        mean_seconds: ratio(seconds, calls)?,
        bytes_per_second: ratio(bytes, seconds)? as u64,
    })
}

pub(super) fn finding(evidence: &WaitEvidence, context: &mut Context, slack: &mut Slack) -> Option<Finding> {
    let (report, digest, span) = (context.report, context.digest, evidence.transfer.span?);
    // A rank that waits for a processor inside MPI moves no data, and nor do rankfold's readings of the clock.
    let queued = context.mean_rank.get(Figure::Runqueue) - context.mean_rank.get(Figure::ComputeRunqueue);
    let saved = slack.limit(evidence.transfer.seconds - queued.max(0.0) - report.cost.clock_read_seconds);
    if !saves_enough(saved, context) || saved < LEAST_SHARE * report.wall_seconds {
        return None;
    }
    let sum = |figure: fn(&SiteSum) -> TimeSum| digest.sites.values().map(|site| figure(site).seconds()).sum::<f64>();
    let is_large = match sum(|site| site.transfer) {
        0.0 => evidence.transfers.iter().map(|[small, large]| large.seconds - small.seconds).sum::<f32>() > 0.0,
        all => sum(|site| site.large_transfer) >= all / 2.0,
    };
    let [within_nodes, between_nodes] = evidence.transfers.map(|by_size| rate(by_size[usize::from(is_large)]));
    let describe = |(rate, link): (Option<TransferRate>, &str)| {
        let TransferRate { mean_bytes, mean_seconds, bytes_per_second, .. } = rate?;
        let (size, time) = (bytes(mean_bytes), seconds(mean_seconds));
        Some(format!("{link}, a call moves {size} in {time}, which is {}/s.", bytes(bytes_per_second)))
    };
    let rates: Vec<_> =
        [(within_nodes, "Within a node"), (between_nodes, "Between nodes")].into_iter().filter_map(describe).collect();
    if rates.is_empty() {
        return None;
    }
    slack.claim(saved);

    let transfers = || digest.ranks.iter().filter_map(|row| Some((row.rank.0, row.waits?.transfer)));
    let most = transfers().map(|(_, time)| time).max().filter(|_| report.ending.ranks_without_totals.is_empty());
    let ranks = match most {
        Some(most) => RankSet::from_iter(transfers().filter(|(_, time)| time.0 >= most.0 / 2).map(|(rank, _)| rank)),
        None => (0..report.ranks).collect(),
    };
    let place = digest.sites.iter().max_by_key(|(_, site)| site.transfer).map(|(place, _)| *place);
    let mostly = place.map(|place| format!(", most of all in {}", context.place_in_function(place)));
    let (limit, cause, advice) = match is_large {
        true => (
            Limit::Bandwidth,
            "The messages are large, so bandwidth is the limit.",
            "Send less: fewer or smaller fields, lower precision, or domains with less surface. Or compute while the \
             data moves, and call MPI_Test now and then so that it does.",
        ),
        false => (
            Limit::Latency,
            "The messages are small, so latency is the limit.",
            "Communicate less often: combine messages or reductions, or give each rank more work between them.",
        ),
    };
    let text = format!(
        "{} {} of the run moving data while nobody is late, {}{}. {} {cause} {}",
        context.who(&ranks, "spend"),
        percent(ratio(evidence.transfer.seconds, report.wall_seconds)),
        context.when(span),
        mostly.unwrap_or_default(),
        rates.join(" "),
        context.saving("Removing or hiding the transfers", saved),
    );
    let placing = if between_nodes.is_some() { " Put ranks that exchange most on one node." } else { "" };
    Some(Finding {
        kind: FindingKind::Transfer,
        ranks,
        recoverable_seconds: saved,
        text,
        advice: Some(format!("{advice}{placing}")),
        transfer: Some(TransferFigures { limit, within_nodes, between_nodes }),
        ..context.finding_at(place.unwrap_or_default().1, span)
    })
}
