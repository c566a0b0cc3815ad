//! Finds file I/O that comes in tiny pieces, or that goes through one rank.

use super::context::Context;
use super::cost::{CostliestRanks, Slack, is_worth_saying};
use super::spans::Spans;
use crate::model::{Finding, FindingKind};
use crate::text::{bytes, count, seconds};
use rankfold_archive::digest::{LEAST_FILE_SHARE, Rows};

/// One rank does the I/O if it moves this share of the bytes.
const NEARLY_ALL: f64 = 0.9;

pub(super) fn findings(context: &mut Context, spans: &Spans, slack: &mut Slack) -> Vec<Finding> {
    let tiny = in_tiny_pieces(context, spans, slack);
    let claimed = tiny.as_ref().map_or(0.0, |finding| finding.recoverable_seconds);
    slack.claim(claimed);
    let funnel = through_one_rank(context, spans, slack, tiny.as_ref());
    // Whatever the findings, time in files is not there for other causes to claim.
    slack.claim((context.digest.costs.files.most_time.seconds() - claimed).max(0.0));
    tiny.into_iter().chain(funnel).collect()
}

fn in_tiny_pieces(context: &mut Context, spans: &Spans, slack: &Slack) -> Option<Finding> {
    let costliest = CostliestRanks::among(&context.digest.costs.tiny_accesses)?;
    let saved = slack.limit(costliest.seconds);
    if !is_worth_saying(saved, LEAST_FILE_SHARE, context.report.wall_seconds) {
        return None;
    }
    let (finding, where_and_when) = costliest.outline(context, spans);
    let text = format!(
        "{} {} file accesses{}, of {} on average, {where_and_when}. {}",
        context.who(&costliest.ranks, "make"),
        count(costliest.operations as u64),
        costliest.each(),
        bytes(costliest.mean_size()),
        context.saving("Reading and writing in large blocks", saved)
    );
    Some(Finding { kind: FindingKind::SmallIo, recoverable_seconds: saved, text, ..finding })
}

fn through_one_rank(context: &mut Context, spans: &Spans, slack: &Slack, tiny: Option<&Finding>) -> Option<Finding> {
    let (report, all) = (context.report, context.digest.costs.files);
    let busiest = all.busiest?;
    let claimed = tiny.filter(|tiny| tiny.ranks.contains(busiest.rank.0)).map_or(0.0, |tiny| tiny.recoverable_seconds);
    let saved = slack.limit(busiest.time.seconds() - claimed - all.time.seconds() / f64::from(report.ranks));
    let is_alone =
        busiest.bytes as f64 > NEARLY_ALL * all.bytes as f64 && report.ending.ranks_without_totals.is_empty();
    if !is_alone || !is_worth_saying(saved, LEAST_FILE_SHARE, report.wall_seconds) {
        return None;
    }
    let (finding, where_and_when) = CostliestRanks::among(&Rows::from_iter([busiest]))?.outline(context, spans);
    let text = format!(
        "Rank {} does the job's file I/O while the others wait: {} in {}, {where_and_when}. {}",
        busiest.rank,
        bytes(busiest.bytes),
        seconds(busiest.time.seconds()),
        context.saving("Sharing it among the ranks", saved)
    );
    Some(Finding { kind: FindingKind::SerialIo, recoverable_seconds: saved, text, ..finding })
}
