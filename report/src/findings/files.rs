//! Finds file I/O that comes in tiny pieces, or that goes through one rank.

use super::burden::{Bearers, Burden, Slack, is_worth_saying};
use super::spans::Spans;
use super::subject::Subject;
use crate::model::{Finding, FindingKind};
use crate::text::{bytes, count, seconds};
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::calls::{Activity, CallInfo, Role};

/// An access below a page is tiny.
const TINY_BYTES: u64 = 4096;
/// A rank must make this many of them.
const MANY: f64 = 200.0;
/// One rank does the I/O if it moves this share of the bytes.
const NEARLY_ALL: f64 = 0.9;
const LEAST_SHARE: f64 = 0.05;

#[derive(Default)]
pub(super) struct FileBurdens {
    tiny: Vec<Burden>,
    all: Vec<Burden>,
}

impl FileBurdens {
    pub fn add(&mut self, totals: &RankTotals, calls: &[CallInfo]) {
        let [mut tiny, mut all] = [Burden::of_rank(totals.rank.0); 2];
        for site in totals.sites.iter().filter(|site| calls[site.call.index()].activity.is_io()) {
            let counters = &site.counters;
            let moved = counters.bytes_in.saturating_add(counters.bytes_out);
            let is_access = matches!(calls[site.call.index()].role, Role::Read | Role::Write);
            let is_tiny = is_access && moved > 0 && moved < counters.count.saturating_mul(TINY_BYTES);
            for burden in [Some(&mut all), is_tiny.then_some(&mut tiny)].into_iter().flatten() {
                burden.seconds += counters.time.seconds();
                burden.operations += counters.count as f64;
                burden.bytes += moved as f64;
                burden.blame(site, counters.time.seconds());
            }
        }
        // Sites also count the time before `MPI_Init`, and that of threads at once.
        all.seconds = (totals.run.time.io() + totals.run.time.of(Activity::MpiIo)).seconds();
        tiny.seconds = tiny.seconds.min(all.seconds);
        self.tiny.extend((tiny.operations >= MANY).then_some(tiny));
        self.all.extend((all.operations > 0.0).then_some(all));
    }

    pub fn findings(&self, subject: &mut Subject, spans: &Spans, slack: &mut Slack) -> Vec<Finding> {
        let tiny = self.in_tiny_pieces(subject, spans, slack);
        let claimed = tiny.as_ref().map_or(0.0, |finding| finding.recoverable_seconds);
        slack.claim(claimed);
        let funnel = self.through_one_rank(subject, spans, slack, tiny.as_ref());
        // Whatever the findings, time in files is not there for other causes to claim.
        slack.claim(self.all.iter().map(|burden| burden.seconds - claimed).fold(0.0, f64::max));
        tiny.into_iter().chain(funnel).collect()
    }

    fn in_tiny_pieces(&self, subject: &mut Subject, spans: &Spans, slack: &Slack) -> Option<Finding> {
        let bearers = Bearers::among(&self.tiny)?;
        let saved = slack.limit(bearers.seconds);
        if !is_worth_saying(saved, LEAST_SHARE, subject.report.wall_seconds) {
            return None;
        }
        let (finding, where_and_when) = bearers.outline(subject, spans);
        let text = format!(
            "{} {} file accesses{} of {} on average, {where_and_when}. {}",
            subject.who(&bearers.ranks, "make"),
            count(bearers.operations as u64),
            bearers.each(),
            bytes(bearers.mean_size()),
            subject.saving("Reading and writing in large blocks", saved)
        );
        Some(Finding { kind: FindingKind::SmallIo, recoverable_seconds: saved, text, ..finding })
    }

    fn through_one_rank(
        &self,
        subject: &mut Subject,
        spans: &Spans,
        slack: &Slack,
        tiny: Option<&Finding>,
    ) -> Option<Finding> {
        let report = subject.report;
        let busiest = self.all.iter().max_by(|left, right| left.bytes.total_cmp(&right.bytes))?;
        let sum = |figure: fn(&Burden) -> f64| self.all.iter().map(figure).sum::<f64>();
        let claimed =
            tiny.filter(|tiny| tiny.ranks.contains(busiest.rank)).map_or(0.0, |tiny| tiny.recoverable_seconds);
        let saved = slack.limit(busiest.seconds - claimed - sum(|burden| burden.seconds) / f64::from(report.ranks));
        let is_alone =
            busiest.bytes > NEARLY_ALL * sum(|burden| burden.bytes) && report.ending.ranks_without_totals.is_empty();
        if !is_alone || !is_worth_saying(saved, LEAST_SHARE, report.wall_seconds) {
            return None;
        }
        let (finding, where_and_when) = Bearers::among(&[*busiest])?.outline(subject, spans);
        let text = format!(
            "Rank {} does the job's file I/O while the others wait: {} in {}, {where_and_when}. {}",
            busiest.rank,
            bytes(busiest.bytes as u64),
            seconds(busiest.seconds),
            subject.saving("Sharing it among the ranks", saved)
        );
        Some(Finding { kind: FindingKind::SerialIo, recoverable_seconds: saved, text, ..finding })
    }
}
