//! Finds floods of small messages, and heavy polling.

use super::context::Context;
use super::cost::{CostliestRanks, Slack, is_worth_saying};
use super::spans::Spans;
use crate::model::{Finding, FindingKind};
use crate::ratio;
use crate::text::{bytes, count, seconds};
use crate::wait_states::roles::servers;
use rankfold_archive::digest::{FLOOD_ACTIVITIES, LEAST_MESSAGE_SHARE};

/// From this share of the polls' time on, the finding names rankfold's own part.
const NOTABLE_TIMING: f64 = 0.1;
/// A verb and a noun for each of [`FLOOD_ACTIVITIES`].
const FLOOD_WORDS: [(&str, &str); FLOOD_ACTIVITIES.len()] =
    [("send", "small messages"), ("join", "small collectives"), ("make", "small one-sided accesses")];

pub(super) fn floods(context: &mut Context, spans: &Spans, slack: &mut Slack) -> Vec<Finding> {
    let kinds = FLOOD_WORDS.into_iter().zip(&context.digest.costs.floods);
    kinds.filter_map(|(words, costs)| flood(&CostliestRanks::among(costs)?, words, context, spans, slack)).collect()
}

fn flood(
    costliest: &CostliestRanks,
    (verb, noun): (&str, &str),
    context: &mut Context,
    spans: &Spans,
    slack: &mut Slack,
) -> Option<Finding> {
    let saved = slack.limit(costliest.seconds);
    if !is_worth_saying(saved, LEAST_MESSAGE_SHARE, context.report.wall_seconds) {
        return None;
    }
    slack.claim(saved);
    let (finding, where_and_when) = costliest.outline(context, spans);
    let text = format!(
        "{} {} {noun}{}, of {} on average, {where_and_when}. {}",
        context.who(&costliest.ranks, verb),
        count(costliest.operations as u64),
        costliest.each(),
        bytes(costliest.mean_size()),
        context.saving("Combining them", saved)
    );
    Some(Finding { kind: FindingKind::SmallMessages, recoverable_seconds: saved, text, ..finding })
}

pub(super) fn polls(context: &mut Context, spans: &Spans, slack: &Slack) -> Option<Finding> {
    let costliest = CostliestRanks::among(&context.digest.costs.polls)?;
    let servers = servers(&context.report.roles);
    if costliest.ranks.iter().all(|rank| servers.contains(rank))
        || !is_worth_saying(costliest.seconds, LEAST_MESSAGE_SHARE, context.report.wall_seconds)
    {
        return None;
    }
    let report = context.report;
    let timing_a_call =
        ratio(report.cost.clock_read_seconds * f64::from(report.ranks), report.trace.events_seen as f64);
    let timing = (timing_a_call.unwrap_or(0.0) * costliest.operations).min(costliest.seconds);
    let saved = slack.limit(costliest.seconds - timing);
    let (finding, where_and_when) = costliest.outline(context, spans);
    let own = match timing >= NOTABLE_TIMING * costliest.seconds {
        true => format!(" Up to {} of the polls' time is rankfold's timing of them.", seconds(timing)),
        false => String::new(),
    };
    let cause = if saved < (costliest.seconds - timing) / 2.0 {
        " Most of that is a wait for other ranks, which a blocking call would not shorten."
    } else {
        ""
    };
    let text = format!(
        "{} {}{} in {} polls that find nothing, {where_and_when}.{cause}{own} {}",
        context.who(&costliest.ranks, "spend"),
        seconds(costliest.seconds),
        costliest.each(),
        count(costliest.operations as u64),
        context.saving("Polling less", saved)
    );
    Some(Finding { kind: FindingKind::Polling, recoverable_seconds: saved, text, ..finding })
}
