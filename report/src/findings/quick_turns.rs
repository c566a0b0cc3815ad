//! Finds ranks that are slow in turns too short for a window to show.
//!
//! Every rank then computes equally long in each window. But in a collective, the rank that comes last
//! returns at once and the others wait, so each rank that takes a turn has both long and very short calls.

use super::context::Context;
use super::cost::Slack;
use super::imbalance::Imbalance;
use super::spans::Spans;
use rankfold_archive::digest::{LEAST_WAIT_SHARE, Wait};

/// The scheduler alone causes mean waits of up to this many seconds for each rank on a processor.
const SCHEDULER_WAIT: f64 = 0.008;
/// The share of the run that the windows must leave unexplained.
const LEAST_SHARE: f64 = 0.15;
/// Every rank must wait for this share of the mean.
const EVERYONE: f64 = 0.25;
// So at a site that makes a finding, the digest lists every late rank.
const _: () = assert!(LEAST_WAIT_SHARE < EVERYONE * LEAST_SHARE);

/// A rank's mean time beyond what the collective takes when nobody is late, if late ranks explain it.
fn for_late_ranks(wait: &Wait, least_mean_wait: f64) -> Option<f64> {
    let [ranks, calls, prompt_calls] = [wait.ranks, wait.calls, wait.prompt_calls].map(|count| count as f64);
    let (seconds, rounds) = (wait.time.seconds(), calls / ranks);
    let someone_is_late = wait.late.len() >= 2 && prompt_calls >= rounds / 2.0;
    let everyone_waits = wait.least?.seconds() >= EVERYONE * seconds / ranks;
    (someone_is_late && everyone_waits && seconds / calls >= least_mean_wait)
        .then(|| seconds / ranks - rounds * wait.prompt_time.seconds() / prompt_calls)
}

/// Adds the worst such site to `imbalances`, together with what the windows saw of it.
pub(super) fn add_to(imbalances: &mut Vec<Imbalance>, context: &Context, spans: &Spans, slack: &mut Slack) {
    let least_mean_wait = SCHEDULER_WAIT * context.report.job.ranks_per_processor.unwrap_or(1.0).max(1.0);
    let waits = context.digest.sites.iter().filter_map(|(key, sum)| Some((*key, sum.wait.as_deref()?)));
    let explained = waits.filter_map(|(key, wait)| Some((key, for_late_ranks(wait, least_mean_wait)?, &wait.late)));
    let Some(((call, site), waited, late)) = explained.max_by(|left, right| left.1.total_cmp(&right.1)) else {
        return;
    };
    let seen: f64 = context.report.timeline.iter().map(|window| window.imbalance_seconds()).sum();
    let unseen = slack.limit(waited - seen);
    if unseen < LEAST_SHARE * context.report.wall_seconds {
        return;
    }
    slack.claim(unseen);
    let is_steady = |imbalance: &Imbalance| imbalance.turns.is_none() && imbalance.saving > unseen;
    let mut imbalance = Imbalance::in_turns(
        imbalances.extract_if(.., |imbalance| imbalance.to == site && !is_steady(imbalance)).collect(),
    );
    let elsewhere: f64 = imbalances.iter().map(|imbalance| imbalance.saving).sum();
    imbalance.saving = seen - elsewhere + unseen;
    imbalance.within_windows = unseen;
    imbalance.span = spans.of(call).unwrap_or((0.0, context.duration()));
    (imbalance.ranks, imbalance.to) = (late.iter().map(|rank| rank.0).collect(), site);
    imbalances.push(imbalance);
}
