//! Ranks that are meant to wait, and a dispatcher that cannot keep up with its workers.

use super::saves_enough;
use crate::findings::context::Context;
use crate::findings::hot_functions::Explanation;
use crate::findings::imbalance::Imbalance;
use crate::model::{Finding, FindingKind, RoleKind};
use crate::rank_set::RankSet;
use crate::ratio;
use crate::text::percent;
use crate::wait_states::roles::servers;
use rankfold_archive::digest::WaitRow;
use rankfold_reducer::calls::Activity;

/// A dispatcher that waits for more than this share of its time keeps up.
const KEEPS_UP: f64 = 0.5;

fn mean_compute(context: &Context, ranks: &RankSet) -> f64 {
    let computes = ranks.iter().filter_map(|rank| context.computes[rank as usize]);
    computes.map(|compute| compute.seconds()).sum::<f64>() / ranks.len().max(1) as f64
}

/// Takes out of each imbalance what idle servers lower the mean by.
pub(in crate::findings) fn excuse_servers(imbalances: &mut [Imbalance], context: &Context) {
    let (report, servers) = (context.report, servers(&context.report.roles));
    if servers.is_empty() {
        return;
    }
    let idle = mean_compute(context, &servers.complement(report.ranks)) - mean_compute(context, &servers);
    let share = ratio(idle.max(0.0) * servers.len() as f64, f64::from(report.ranks) * report.wall_seconds);
    for imbalance in
        imbalances.iter_mut().filter(|imbalance| !imbalance.ranks.iter().any(|rank| servers.contains(rank)))
    {
        imbalance.excuse(share.unwrap_or(0.0), &report.timeline);
    }
}

/// `unexplained` is the mean rank's waiting that no imbalance has. Also returns how much of that the finding takes.
pub(super) fn finding(
    context: &mut Context,
    imbalances: &mut Vec<Imbalance>,
    unexplained: f64,
) -> Option<(Finding, f64)> {
    let (report, digest) = (context.report, context.digest);
    let ranks = report.roles.iter().find(|role| role.role == RoleKind::Dispatcher)?.ranks.clone();
    let (mut its_waiting, mut their_waiting) = (0.0, 0.0);
    for row in digest.ranks.iter() {
        let (WaitRow { waiting, transfer, .. }, time) = (row.waits?, row.profile.time);
        match ranks.contains(row.rank.0) {
            // MPI time that was not split may all be idle.
            true => its_waiting += (time.mpi() - transfer).seconds() / ranks.len() as f64,
            false => their_waiting += waiting.min(time.of(Activity::PointToPoint)).seconds(),
        }
    }
    let (wall, workers) = (report.wall_seconds, u64::from(report.ranks) - ranks.len());
    let starved = their_waiting / workers as f64;
    if its_waiting > KEEPS_UP * wall || !saves_enough(starved / 2.0, context) {
        return None;
    }
    let its_own = imbalances.extract_if(.., |imbalance| imbalance.ranks.iter().all(|rank| ranks.contains(rank)));
    let mut its_own: Vec<_> = its_own.collect();
    its_own.sort_by(|left, right| right.saving.total_cmp(&left.saving));
    let elsewhere: f64 = imbalances.iter().map(|imbalance| imbalance.saving).sum();
    let taken_over: f64 = its_own.iter().map(|imbalance| imbalance.saving).sum();
    let saved = (starved - elsewhere).max(taken_over);
    let Explanation { hot_functions, sentences: named, flame } =
        its_own.first().map(|imbalance| imbalance.functions(context, "its extra work")).unwrap_or_default();

    // The dispatcher's own waits are at other sites, and short.
    let (place, _) = digest
        .sites
        .iter()
        .filter(|((call, _), _)| context.sites.calls[call.index()].activity == Activity::PointToPoint)
        .max_by_key(|(_, site)| site.waiting)?;
    let span = its_own.first().map_or((0.0, context.duration()), |imbalance| imbalance.span);
    let mut sentences = vec![
        format!(
            "{} out the work and cannot keep up, {}: busy for {} of the run.",
            context.who(&ranks, "hand"),
            context.when(span),
            percent(1.0 - its_waiting / wall)
        ),
        format!(
            "The workers wait for an answer for {} of their time, in {}; on average {:.1} of {workers} are in the queue.",
            percent(starved / wall),
            context.place_in_function(*place),
            their_waiting / wall
        ),
    ];
    sentences.extend(named);
    sentences.push(context.saving("Answering at once", saved));
    let advice = "Move the dispatcher's work to the workers, hand out larger tasks or the next one in advance, or add \
                  dispatchers. More workers will not help.";
    let finding = Finding {
        kind: FindingKind::Dispatcher,
        ranks,
        recoverable_seconds: saved,
        text: sentences.join(" "),
        advice: Some(advice.to_owned()),
        hot_functions,
        flame,
        ..context.finding_at(place.1, span)
    };
    Some((finding, (saved - taken_over).max(unexplained)))
}
