//! Puts an imbalance into sentences.

use super::diagnosis::Standing;
use super::nodes::{Placement, placement};
use super::{Imbalance, UNBROKEN};
use crate::findings::context::{Context, THROUGHOUT};
use crate::findings::hot_functions::Explanation;
use crate::model::{Cause, Finding, FindingKind, Pattern, RoleKind};
use crate::rank_set::RankSet;
use crate::text::{percent, seconds};
use crate::wait_states::roles::servers;
use rankfold_reducer::calls::Site;
use rankfold_reducer::usage::Figure;

/// A stretch is one rank's alone if the others spend less than this share of its time there.
const ALONE: f64 = 0.02;
/// A second stretch is named if it has this share of the excess.
const WORTH_NAMING: f64 = 0.25;
const MAX_NAMED: usize = 3;

impl Imbalance {
    pub fn finding(self, context: &mut Context) -> Finding {
        let pattern = self.pattern(context);
        let placement = if self.turns.is_none() { placement(&self.ranks, context.layout) } else { None };
        let is_alone = self.is_alone(context);
        let is_part = context.report.roles.iter().any(|role| role.role == RoleKind::Part && role.ranks == self.ranks);
        let is_serial = is_alone && !is_part && self.ranks.contains(0) && others_work(context);
        let (when, stretch) = (self.when(pattern, context), self.stretch(context));
        let standing = match (is_part, is_serial) {
            (true, _) => Standing::CoupledPart,
            (_, true) => Standing::SerialSection,
            _ => Standing::Peers,
        };
        let diagnosis = self.diagnose(context, standing);
        // A rank that sleeps or waits for its processor does not compute, and has no more work.
        let is_work = matches!(diagnosis.cause, Cause::Work | Cause::Unknown);
        let mut sentences = vec![if is_serial && !is_work {
            format!("The other ranks wait for rank 0 alone, {when}{stretch}: a serial section.")
        } else if is_serial {
            format!("Rank 0 computes alone while the others wait, {when}{stretch}: a serial section.")
        } else {
            format!("{} {when}{stretch}.", self.who_and_how_much(context, is_work))
        }];
        let Explanation { hot_functions, sentences: named, flame } =
            self.functions_by(diagnosis.cause, context, "the excess");
        sentences.extend(named);
        sentences.extend(diagnosis.evidence);
        sentences.extend(
            (is_alone && !is_serial && diagnosis.remedy.is_none()).then(|| "The others have no work there.".to_owned()),
        );
        sentences.extend(
            is_part.then(|| "That is one whole part of a coupled job, and the other parts wait for it.".to_owned()),
        );
        sentences.extend(self.second_stretch(context));
        sentences.extend(self.order_of_turns());
        sentences.extend(self.idle_minority(context).filter(|_| diagnosis.remedy.is_none()));
        let nodes = placement.as_ref().filter(|_| !is_serial);
        sentences.extend(nodes.map(|placement| on_nodes(placement, &self.ranks, diagnosis.cause)));
        let remedy = diagnosis.remedy.unwrap_or(if is_serial { "Sharing that work" } else { "Evening this out" });
        // A cause that all ranks have in turn is partly hidden in each window's mean.
        let may_save_more = diagnosis.remedy.is_some() && self.turns.is_some();
        sentences.push(match may_save_more {
            true => context.least_saving(remedy, diagnosis.saving),
            false => context.saving(remedy, diagnosis.saving),
        });
        Finding {
            kind: if is_serial { FindingKind::Serial } else { FindingKind::Imbalance },
            recoverable_seconds: diagnosis.saving,
            may_save_more,
            cause: Some(diagnosis.cause),
            advice: Some(diagnosis.advice),
            text: sentences.join(" "),
            from_site: context.label(self.from),
            pattern: Some(pattern),
            between_nodes_share: placement.as_ref().map(|placement| placement.between_nodes_share),
            slow_nodes: placement.map(|placement| placement.slow_nodes).unwrap_or_default(),
            ranks: self.ranks,
            hot_functions,
            flame,
            ..context.finding_at(self.to, self.span)
        }
    }

    /// The functions that hold the excess, the sentences that name them, and the stacks of both sides.
    pub fn functions(&self, context: &mut Context, what: &str) -> Explanation {
        self.functions_by(
            if self.contrast.knows(Figure::ComputeCpu) { Cause::Work } else { Cause::Unknown },
            context,
            what,
        )
    }

    fn functions_by(&self, cause: Cause, context: &mut Context, what: &str) -> Explanation {
        let difference = self.spots.named(context);
        // More work is measured in processor time, as the samples are, even where ranks share processors.
        let on_processor = (cause == Cause::Work).then(|| self.contrast.difference(Figure::ComputeCpu));
        let excess = on_processor.unwrap_or(self.spots.excess()).max(difference.all.excess());
        difference.explain(excess, what)
    }

    fn pattern(&self, context: &Context) -> Pattern {
        let covered = self.sum(&context.report.timeline, |window| window.end_seconds - window.start_seconds);
        if self.turns.is_some() {
            Pattern::InTurns
        } else if covered >= THROUGHOUT * context.duration() {
            Pattern::Always
        } else if covered >= UNBROKEN * (self.span.1 - self.span.0) {
            Pattern::ForAWhile
        } else {
            Pattern::Repeatedly
        }
    }

    /// Whether one rank does all the computation that the whole run has before this site.
    fn is_alone(&self, context: &Context) -> bool {
        let report = context.report;
        let site = context
            .sites
            .at(self.to)
            .filter(|_| self.ranks.len() == 1 && report.ending.ranks_without_totals.is_empty());
        site.is_some_and(|(_, site)| {
            let most = site.most_compute_before.seconds();
            let others = (site.compute_before.seconds() - most) / f64::from(report.ranks - 1);
            // The others may do the same work before another call; then little of it is excess.
            others < ALONE * most && self.excess.total() >= most / 2.0
                // They may also do less of it, before another call. Only the samples show that.
                && !self.spots.is_shared(ALONE, context.paths.period)
        })
    }

    fn who_and_how_much(&self, context: &Context, is_work: bool) -> String {
        let timeline = &context.report.timeline;
        let factor = self.sum(timeline, |window| window.max_compute_seconds)
            / (self.sum(timeline, |window| window.mean_compute_seconds) + self.excused);
        let how_much = if factor < 1.95 {
            format!("{} longer than", percent(factor - 1.0))
        } else {
            format!("{factor:.1} times as long as")
        };
        let verb = if is_work { "compute" } else { "take" };
        match self.turns {
            Some(_) if self.within_windows > 0.0 => {
                format!("{} turns to keep the others waiting,", context.who(&self.ranks, "take"))
            }
            Some(_) => format!("{} turns to {verb} {how_much} the mean,", context.who(&self.ranks, "take")),
            None if self.ranks.len() == 1 => format!("{} {how_much} the mean", context.who(&self.ranks, verb)),
            None => format!("{} up to {how_much} the mean", context.who(&self.ranks, verb)),
        }
    }

    fn when(&self, pattern: Pattern, context: &Context) -> String {
        match pattern {
            Pattern::Repeatedly => format!(
                "in {} windows between {} and {}",
                self.windows.len(),
                seconds(self.span.0),
                seconds(self.span.1)
            ),
            _ => context.when(self.span),
        }
    }

    fn stretch(&self, context: &mut Context) -> String {
        match (self.from, self.to) {
            (Site::UNKNOWN, Site::UNKNOWN) => String::new(),
            (Site::UNKNOWN, to) => format!(", in the code before {}", context.call_in_function(to)),
            (from, Site::UNKNOWN) => format!(", in the code after {}", context.call_in_function(from)),
            (from, to) if context.call_at(from) == context.call_at(to) => {
                format!(", in the loop around {}", context.call_in_function(to))
            }
            (from, to) => {
                format!(", in the code between {} and {}", context.call_at(from), context.call_in_function(to))
            }
        }
    }

    fn second_stretch(&self, context: &mut Context) -> Option<String> {
        let (_, to, excess) = *self.excess.by_end().get(1)?;
        let share = excess / self.excess.total();
        (share >= WORTH_NAMING && to != Site::UNKNOWN)
            .then(|| format!("{} of the excess comes before {}.", percent(share), context.call_at(to)))
    }

    fn order_of_turns(&self) -> Option<String> {
        if self.within_windows > 0.0 {
            return Some("The turns are shorter than a window, so this rests on the waiting in that call; a shorter --interval shows them.".to_owned());
        }
        let mut turns: Vec<_> = self.turns.as_ref().filter(|turns| !turns.is_empty())?.iter().collect();
        let lead = if turns.len() > MAX_NAMED { "The worst turns" } else { "The turns" };
        turns.sort_by(|left, right| right.saving.total_cmp(&left.saving));
        turns.truncate(MAX_NAMED);
        turns.sort_by(|left, right| left.start.total_cmp(&right.start));
        let named: Vec<_> =
            turns.iter().map(|turn| format!("{} from {}", turn.ranks.phrase(), seconds(turn.start))).collect();
        Some(format!("{lead}: {}.", named.join(", ")))
    }

    fn idle_minority(&self, context: &Context) -> Option<String> {
        let (rest, servers) = (self.ranks.complement(context.report.ranks), servers(&context.report.roles));
        let rest: RankSet =
            if servers.is_empty() { rest } else { rest.iter().filter(|rank| !servers.contains(*rank)).collect() };
        let is_minority = self.turns.is_none() && !rest.is_empty() && 2 * rest.len() <= self.ranks.len();
        is_minority.then(|| format!("There is too little work on {}.", rest.phrase()))
    }
}

/// Whether the ranks other than 0 compute for a fair part of the run, so that the rest of it is parallel.
fn others_work(context: &Context) -> bool {
    let report = context.report;
    let others: f64 = context.computes.iter().skip(1).flatten().map(|compute| compute.seconds()).sum();
    others / f64::from(report.ranks - 1) >= 0.02 * report.wall_seconds
}

fn on_nodes(placement: &Placement, ranks: &RankSet, cause: Cause) -> String {
    match &placement.slow_nodes[..] {
        [] if placement.between_nodes_share < 0.1 => "The imbalance is within nodes, not between them.".to_owned(),
        [] => format!("{} of it is between nodes, and the rest within them.", percent(placement.between_nodes_share)),
        [node] if ranks.len() == 1 => format!("It is alone on node {node}."),
        [node] if !matches!(cause, Cause::Work | Cause::Unknown) => format!("That is all of node {node}."),
        [node] => format!("That is all of node {node}: the node is slow, or has more work."),
        nodes => {
            let more = if nodes.len() > MAX_NAMED { ", ..." } else { "" };
            let named = nodes[..nodes.len().min(MAX_NAMED)].join(", ");
            format!("They fill {} nodes ({named}{more}), so the imbalance is between nodes.", nodes.len())
        }
    }
}
