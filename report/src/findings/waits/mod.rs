//! Findings on the waiting that no imbalance explains, on transfer, and on dispatchers.

mod dispatcher;
mod late;
mod transfer;

pub(super) use dispatcher::excuse_servers;

use super::context::Context;
use super::cost::Slack;
use super::hot_functions::SpotContrast;
use super::imbalance::Imbalance;
use crate::model::Finding;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::waits::{Link, Reason, Transfers, WindowWaits};
use std::collections::BTreeMap;

/// A window counts if this share of it is lost.
const LEAST_IN_WINDOW: f64 = 0.15;
/// A finding must save both this share of the run and these seconds.
const LEAST_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 0.1;
/// A delay in a message holds up the late rank's neighbours directly, and up to this many times as many through them.
const MOST_REACH: usize = 8;
/// Further ranks and sites are left out.
const MOST_KEYS: usize = 1 << 12;

type Place = (CallId, Site);

/// Seconds for the mean rank, by some key.
#[derive(Clone, Default)]
struct Tally<Key>(BTreeMap<Key, f64>);

impl<Key: Ord + Copy> Tally<Key> {
    fn add(&mut self, key: Key, seconds: f64) {
        if seconds > 0.0 && (self.0.len() < MOST_KEYS || self.0.contains_key(&key)) {
            *self.0.entry(key).or_default() += seconds;
        }
    }

    fn total(&self) -> f64 {
        self.0.values().sum()
    }

    fn most(&self) -> Option<(Key, f64)> {
        self.0.iter().max_by(|left, right| left.1.total_cmp(right.1)).map(|(key, seconds)| (*key, *seconds))
    }
}

/// Waits that began with the late rank's longer work.
#[derive(Clone, Default)]
struct Delays {
    ranks: Tally<u32>,
    /// Where others waited, and the calls that came late.
    waits: Tally<Place>,
    arrivals: Tally<Place>,
    /// The part in which the late rank was to receive.
    of_receivers: f64,
}

impl Delays {
    fn add(&mut self, link: &Link, seconds: f64) {
        self.ranks.add(link.late.0, seconds);
        self.waits.add((link.call, link.site), seconds);
        self.arrivals.add((link.late_call, link.late_site), seconds);
        self.of_receivers += if link.reason == Reason::LateReceiver { seconds } else { 0.0 };
    }
}

/// The windows in which something is lost.
#[derive(Clone, Copy, Default)]
struct Loss {
    seconds: f64,
    span: Option<(f64, f64)>,
}

impl Loss {
    /// False if the window does not count.
    fn add(&mut self, seconds: f64, window: &DecidedWindow) -> bool {
        let counts = seconds > LEAST_IN_WINDOW * window.load.max_wall.seconds();
        if counts {
            self.seconds += seconds;
            self.span = Some((self.span.map_or(window.start.seconds(), |(start, _)| start), window.end.seconds()));
        }
        counts
    }
}

#[derive(Clone, Default)]
pub(super) struct WaitEvidence {
    /// The mean rank's waiting beyond each window's imbalance, and how much of that the delays account for.
    waiting: Loss,
    from_delays: f64,
    /// In messages, and at collectives.
    delays: [Delays; 2],
    /// All waits for a receiver, with whomever they began.
    receivers: Delays,
    waits: Tally<Place>,
    spots: SpotContrast,
    /// Of the rank that waits least.
    transfer: Loss,
    transfers: [[Transfers; 2]; 2],
}

impl WaitEvidence {
    pub fn add(&mut self, window: &DecidedWindow) {
        let Some(waits) = &window.waits else { return };
        if self.transfer.add(waits.sum.busiest.1.transfer, window) {
            let sums = self.transfers.as_flattened_mut().iter_mut();
            sums.zip(waits.transfers.as_flattened()).for_each(|(sum, more)| sum.absorb(*more));
        }
        let ranks = window.membership.len();
        let (waiting, imbalance) = (waits.sum.all.waiting / ranks as f64, window.load.imbalance().seconds());
        // Without a sampled wait, nothing says whom it was for.
        if !waits.links.is_empty() && self.waiting.add(waiting - imbalance, window) {
            let from_delays = self.add_links(waits, waiting - imbalance, ranks);
            self.from_delays += (from_delays.min(1.0) * waiting - imbalance).max(0.0);
            self.spots.absorb(&SpotContrast::between(&waits.spots));
        }
    }

    /// Shares `seconds` among the sampled waits. Returns the share of them that delays account for.
    fn add_links(&mut self, waits: &WindowWaits, seconds: f64, ranks: usize) -> f64 {
        let (sampled, mut explained) = (waits.links.iter().map(|link| f64::from(link.waited)).sum::<f64>(), 0.0);
        for link in &waits.links {
            let [waited, delay] = [link.waited, link.delay].map(|time| f64::from(time) / sampled);
            let is_collective = link.reason == Reason::Collective;
            explained += delay * if is_collective { 1 } else { (ranks - 1).min(MOST_REACH) } as f64;
            self.waits.add((link.call, link.site), waited * seconds);
            self.delays[usize::from(is_collective)].add(link, delay * seconds);
            if link.reason == Reason::LateReceiver {
                self.receivers.add(link, waited * seconds);
            }
        }
        explained
    }

    /// A dispatcher's finding takes over its imbalance. `crowded` is what more processors would save.
    pub fn findings(
        &self,
        context: &mut Context,
        imbalances: &mut Vec<Imbalance>,
        slack: &mut Slack,
        crowded: f64,
    ) -> Vec<Finding> {
        let waiting = slack.limit(self.waiting.seconds - slack.claimed() - crowded);
        let mut findings = match dispatcher::finding(context, imbalances, waiting) {
            Some((finding, claimed)) => {
                slack.claim(claimed);
                vec![finding]
            }
            None => late::findings(self, context, waiting, slack),
        };
        findings.extend(transfer::finding(self, context, slack));
        findings
    }
}

/// Estimates of waiting are less certain than the calls' own times, so they must pass a higher bar.
fn saves_enough(seconds: f64, context: &Context) -> bool {
    seconds >= LEAST_SECONDS.max(LEAST_SHARE * context.report.wall_seconds)
}
