//! Finds what costs a job time, and says which ranks, since when, at which line and what a fix would save.
//!
//! The wall time is the windows' mean computation, plus their imbalance, plus the slack in which not
//! even the busiest rank computes. Imbalance findings share out the second part and all others the
//! third, so no second is claimed twice. A slow rank with a cause of its own, such as a sleep, also
//! claims what that cause adds to the mean, and so do idle threads. Oversubscription stretches all three parts.

mod context;
mod cost;
mod episodes;
mod files;
mod hot_functions;
mod idle_threads;
mod imbalance;
mod memory;
mod messages;
mod oversubscription;
mod processors;
mod quick_turns;
mod slow_ranks;
mod spans;
mod stretches;
mod waits;

pub(crate) use context::Context;
pub(crate) use hot_functions::KnownPaths;

use crate::model::{Cause, Finding, FindingKind, Report, Stall};
use crate::text::capitalised;
use rankfold_archive::RunWindow;
use rankfold_reducer::decided::{Growing, NO_CLUSTER};

/// What the pass over a run's windows gathers for the findings.
#[derive(Clone)]
pub(crate) struct Evidence {
    /// When a rank began the computation that others still wait for. The rest is that stall's time.
    stalled_since: f64,
    windows_seen: usize,
    episodes: episodes::Episodes,
    spans: spans::Spans,
    pub mean_rank: imbalance::Side,
    growing: Growing,
    idle: idle_threads::IdleTime,
    waits: waits::WaitEvidence,
}

impl Evidence {
    pub fn new(stalls: &[Stall]) -> Self {
        let computing = stalls.iter().filter(|stall| stall.state == "computing");
        Self {
            stalled_since: computing.map(|stall| stall.since_seconds).fold(f64::INFINITY, f64::min),
            windows_seen: 0,
            episodes: Default::default(),
            spans: Default::default(),
            mean_rank: Default::default(),
            growing: Default::default(),
            idle: Default::default(),
            waits: Default::default(),
        }
    }

    /// Takes other stalls. False if they would have changed the evidence of the windows that end by `seen_until`.
    pub fn follow(&mut self, stalls: &[Stall], seen_until: f64) -> bool {
        let before = std::mem::replace(&mut self.stalled_since, Self::new(stalls).stalled_since);
        before.min(seen_until) == self.stalled_since.min(seen_until)
    }

    pub fn add_window(&mut self, RunWindow { window, decided }: &RunWindow) {
        let has_all_ranks = *decided || !window.membership.contains(&NO_CLUSTER);
        if has_all_ranks && window.end.seconds() <= self.stalled_since {
            self.episodes.add_window(self.windows_seen, window);
            self.idle.add(window);
            self.waits.add(window);
        }
        if has_all_ranks || window.growing.ranks > 0 {
            self.growing = window.growing.clone();
        }
        self.mean_rank.absorb(&imbalance::Side::of(&window.usage()));
        self.spans.add(window);
        self.windows_seen += 1;
    }

    /// Most recoverable time first.
    pub fn conclude(self, context: &mut Context) -> Vec<Finding> {
        let report = context.report;
        let mut findings = stall_findings(report);
        let stalled = findings.first().map_or(0.0, |stall| stall.recoverable_seconds);
        let slack: f64 = report.timeline.iter().map(|window| window.wall_seconds - window.max_compute_seconds).sum();
        let mut slack = cost::Slack::new(slack - stalled);

        let mut imbalances = imbalance::gather(self.episodes.finish(context.digest), report);
        findings.extend(files::findings(context, &self.spans, &mut slack));
        quick_turns::add_to(&mut imbalances, context, &self.spans, &mut slack);
        waits::excuse_servers(&mut imbalances, context);
        imbalances.retain(|imbalance| imbalance.matters(report));
        let crowd = oversubscription::finding(context);
        let floods = messages::floods(context, &self.spans, &mut slack);
        let crowded = crowd.as_ref().map_or(0.0, |crowd| crowd.recoverable_seconds);
        let waits = self.waits.findings(context, &mut imbalances, &mut slack, crowded);
        findings.extend(imbalances.into_iter().map(|imbalance| imbalance.finding(context)));
        findings.extend(idle_threads::finding(context, &self.idle));
        findings.extend(crowd);
        findings.extend(memory::finding(context, &self.growing));
        findings.extend(floods.into_iter().chain(waits));
        findings.extend(messages::polls(context, &self.spans, &slack));
        count_crowding_once(&mut findings);
        findings.sort_by(|left, right| right.recoverable_seconds.total_cmp(&left.recoverable_seconds));
        findings
    }
}

/// Ranks that are slow because they share processors with each other are cured with the oversubscription.
fn count_crowding_once(findings: &mut [Finding]) {
    let crowd = findings.iter().find(|finding| finding.kind == FindingKind::Oversubscribed);
    let Some((crowded, mut left)) = crowd.map(|crowd| (crowd.ranks.clone(), crowd.recoverable_seconds)) else { return };
    for finding in findings.iter_mut().filter(|finding| finding.cause == Some(Cause::Contention)) {
        if finding.ranks.iter().all(|rank| crowded.contains(rank)) {
            let counted = finding.recoverable_seconds.min(left);
            finding.recoverable_seconds -= counted;
            left -= counted;
            finding.text += " Curing the oversubscription would save that same time.";
            finding.advice = Some("Follow the advice on the oversubscription.".to_owned());
        }
    }
}

/// The groups of a stall hold up the job together, so each carries the time for which all were stuck.
/// If other ranks work on, as beside a coordinator that waits all run, only the stuck ranks' share is lost.
fn stall_findings(report: &Report) -> Vec<Finding> {
    let stalls = &report.stalls;
    let stuck_share = stalls.iter().map(|stall| stall.ranks.len() as f64).sum::<f64>() / f64::from(report.ranks);
    let together = stalls.iter().map(|stall| stall.seconds).fold(report.wall_seconds, f64::min) * stuck_share.min(1.0);
    let finding = |stall: &Stall| Finding {
        kind: FindingKind::Stall,
        ranks: stall.ranks.clone(),
        start_seconds: stall.since_seconds,
        end_seconds: stall.since_seconds + stall.seconds,
        site: stall.site.clone(),
        recoverable_seconds: together,
        text: format!("{}.", capitalised(&stall.text)),
        ..Finding::default()
    };
    stalls.iter().map(finding).collect()
}
