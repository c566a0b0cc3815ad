//! Ranks that come late in turns, and ranks that work one after the other.

use super::{Delays, WaitEvidence, saves_enough};
use crate::findings::context::Context;
use crate::findings::cost::Slack;
use crate::findings::hot_functions::Explanation;
use crate::model::{Finding, FindingKind, Pattern};
use crate::rank_set::RankSet;
use crate::text::{capitalised, percent};
use crate::wait_states::roles::servers;
use rankfold_reducer::usage::Figure;

/// A rank is named if it has this share of the delays of the one with most.
const NAMED: f64 = 0.2;
/// In a larger job, the sampled waits may not have met every rank that is late.
const ALL_SEEN: u32 = 32;

pub(super) fn findings(
    evidence: &WaitEvidence,
    context: &mut Context,
    seconds: f64,
    slack: &mut Slack,
) -> Vec<Finding> {
    let report = context.report;
    // Ranks that share processors cannot all work at once, however they are ordered.
    let work = context.mean_rank.usage.number(Figure::ComputeCpu).unwrap_or(context.mean_rank.compute);
    let seconds = seconds.min(report.wall_seconds - work * report.job.ranks_per_processor.unwrap_or(1.0).max(1.0));
    // A window must guess at a call that is still going on, and the totals need not.
    let seconds =
        seconds.min(report.waits.as_ref().map_or(0.0, |waits| waits.waiting_seconds / f64::from(report.ranks)));
    if !saves_enough(seconds, context) {
        return Vec::new();
    }
    let [in_messages, at_collectives] = evidence.delays.each_ref().map(|delays| delays.ranks.total());
    let findings: Vec<_> = if evidence.from_delays < evidence.waiting.seconds / 2.0 {
        // A sender needs nothing from its receiver, so their order is no chain.
        Vec::from_iter(match evidence.receivers.ranks.total() > 0.75 * evidence.waits.total() {
            true => delay(evidence, &evidence.receivers, FindingKind::LateSender, context, seconds),
            false => serialisation(evidence, context, seconds),
        })
    } else {
        let mut parts = [in_messages, at_collectives].map(|part| seconds * part / (in_messages + at_collectives));
        if !parts.iter().all(|part| saves_enough(*part, context)) {
            parts = if in_messages >= at_collectives { [seconds, 0.0] } else { [0.0, seconds] };
        }
        let kinds = [FindingKind::LateSender, FindingKind::WaitAtCollective].into_iter().zip(parts);
        let found = kinds.zip(&evidence.delays).filter(|((_, seconds), _)| *seconds > 0.0);
        found.filter_map(|((kind, seconds), delays)| delay(evidence, delays, kind, context, seconds)).collect()
    };
    findings.iter().for_each(|finding| slack.claim(finding.recoverable_seconds));
    findings
}

/// Adds the functions that ran before the late calls, and the saving, to a finding and its first sentences.
fn with_functions_and_saving(
    finding: Finding,
    mut sentences: Vec<String>,
    (what, remedy): (&str, &str),
    evidence: &WaitEvidence,
    context: &mut Context,
) -> Finding {
    let difference = evidence.spots.named(context);
    let excess = difference.all.excess();
    let Explanation { mut hot_functions, sentences: on_functions, flame } = difference.explain(excess, what);
    sentences.extend(on_functions);
    sentences.push(context.saving(remedy, finding.recoverable_seconds));
    // The samples cover only some of the waits, so their seconds are scaled to all of them.
    let scale = finding.recoverable_seconds / excess;
    for function in hot_functions.iter_mut().flatten() {
        function.excess_seconds *= scale;
        function.noise_seconds *= scale;
        function.inlined_excess_seconds.iter_mut().for_each(|seconds| *seconds *= scale);
    }
    Finding { text: sentences.join(" "), hot_functions, flame, ..finding }
}

fn delay(
    evidence: &WaitEvidence,
    delays: &Delays,
    kind: FindingKind,
    context: &mut Context,
    seconds: f64,
) -> Option<Finding> {
    let (span, (_, most)) = (evidence.waiting.span?, delays.ranks.most()?);
    let ranks: RankSet =
        delays.ranks.0.iter().filter(|(_, delay)| **delay >= NAMED * most).map(|(rank, _)| *rank).collect();
    let (waits_in, late_for) = (delays.waits.most()?.0, delays.arrivals.most()?.0);
    let are_receivers = delays.of_receivers > 0.75 * delays.ranks.total();
    let deed = match kind {
        FindingKind::WaitAtCollective => "come late to",
        _ if are_receivers => "receive late, in",
        _ => "send late, in",
    };
    let subject = match ranks.len() {
        1 => format!("{} {}", capitalised(&ranks.phrase()), deed.replacen(' ', "s ", 1)),
        _ if context.report.ranks > ALL_SEEN => {
            format!("{}, among others, take turns to {deed}", capitalised(&ranks.phrase()))
        }
        _ => format!("{} take turns to {deed}", capitalised(&ranks.phrase())),
    };
    let waits_there = match waits_in == late_for {
        true => "there".to_owned(),
        false => format!("in {}", context.place(waits_in)),
    };
    let sentences = vec![
        format!("{subject} {}, {}.", context.place_in_function(late_for), context.when(span)),
        format!(
            "The others wait {waits_there}, because the work is uneven within each step. The load balance, which sums over many steps, hides that."
        ),
    ];
    let advice = match kind {
        FindingKind::WaitAtCollective => {
            "Even out the work before each collective, make the collective less often, or start a non-blocking one and work on meanwhile."
        }
        _ if are_receivers => {
            "Even out the work of each step, post the receives before that work, or send without blocking."
        }
        _ => {
            "Even out the work of each step, send before that work where the data allows, or give the receivers other work until the message comes."
        }
    };
    let finding = Finding {
        kind,
        pattern: (ranks.len() > 1).then_some(Pattern::InTurns),
        ranks,
        recoverable_seconds: seconds,
        advice: Some(advice.to_owned()),
        ..context.finding_at(waits_in.1, span)
    };
    Some(with_functions_and_saving(finding, sentences, ("the delay", "Removing the delays"), evidence, context))
}

fn serialisation(evidence: &WaitEvidence, context: &mut Context, seconds: f64) -> Option<Finding> {
    let (report, span, (waits_in, most)) = (context.report, evidence.waiting.span?, evidence.waits.most()?);
    let servers = servers(&report.roles);
    let waiters = context.digest.ranks.iter().filter(|row| {
        !servers.contains(row.rank.0) && row.waits.is_some_and(|waits| waits.waiting.seconds() >= seconds / 2.0)
    });
    let ranks = RankSet::from_iter(waiters.map(|row| row.rank.0));
    let ranks = if ranks.len() > 1 { ranks } else { servers.complement(report.ranks) };
    let working = f64::from(report.ranks)
        * (1.0 - report.waits.as_ref()?.waiting_seconds / (report.wall_seconds * f64::from(report.ranks)));
    let mut others = evidence.waits.clone();
    others.0.remove(&waits_in);
    let second = others
        .most()
        .filter(|(_, waited)| *waited >= most / 3.0)
        .map(|(place, _)| format!(" and {}", context.place(place)));
    let mut sentences = vec![
        format!(
            "{} work one after the other, {}: each needs another's result before it can go on, and on average only {working:.1} of the {} ranks are busy.",
            capitalised(&ranks.phrase()),
            context.when(span),
            report.ranks
        ),
        format!("They wait in {}{}.", context.place_in_function(waits_in), second.unwrap_or_default()),
    ];
    sentences.extend(
        report.efficiency.serialisation.map(|share| format!("The serialisation efficiency is {}.", percent(share))),
    );
    let advice = "Cut the work into smaller pieces and pass each on as soon as it is done, or start the next step before \
                  this one has reached the last rank. More ranks or a faster network will not help.";
    let finding = Finding {
        kind: FindingKind::Serialisation,
        ranks,
        recoverable_seconds: seconds,
        advice: Some(advice.to_owned()),
        ..context.finding_at(waits_in.1, span)
    };
    Some(with_functions_and_saving(
        finding,
        sentences,
        ("the work that they wait for", "Working at the same time"),
        evidence,
        context,
    ))
}
