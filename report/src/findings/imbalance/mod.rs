//! Joins episodes into imbalances, and tells those that matter from noise.

mod diagnosis;
mod nodes;
mod wording;

pub(super) use diagnosis::{Contrast, Side};

use super::episodes::{Episode, intensity};
use super::hot_functions::SpotContrast;
use super::stretches::Excess;
use crate::model::{Report, WindowLoad};
use crate::rank_set::RankSet;
use rankfold_reducer::calls::Site;
use std::collections::{BTreeMap, BTreeSet};

/// A window is at the core of an episode if its imbalance is this share of the episode's typical one.
const CORE: f64 = 1.0 / 3.0;
/// So are this many windows in a row, however mild.
const PERSISTENT: usize = 3;
/// An imbalance is unbroken if it holds this share of the windows in its span.
const UNBROKEN: f64 = 0.7;
/// Any rank is the slowest now and then, so a turn counts only at this intensity.
const TURN_INTENSITY: f64 = 0.12;
/// Jitter hardly reaches this intensity.
const BEYOND_DOUBT: f64 = 0.2;
/// Turns belong together if their intensity is at least this share of the typical one.
const ALIKE: f64 = 0.6;
/// Ranks do not take turns if one set of them has this share of the loss.
const DOMINANT: f64 = 0.7;
/// So many episodes at one site are turns, even with balanced windows between them.
const MANY_EPISODES: usize = 4;

/// Ranks that compute longer than the rest for one reason.
#[derive(Default)]
pub(super) struct Imbalance {
    pub ranks: RankSet,
    pub span: (f64, f64),
    /// The sum over its windows of the maximum less the mean, and `within_windows`.
    pub saving: f64,
    /// Waiting for turns that are too short for the windows to show.
    pub within_windows: f64,
    /// What idle servers have lowered its windows' means by. It is not in `saving`.
    excused: f64,
    pub from: Site,
    /// The call that ends the stretch with the most excess.
    pub to: Site,
    /// `None` unless the ranks take turns. Those in a pool of windows are not known one by one.
    pub turns: Option<Vec<Turn>>,
    /// Positions in the timeline, ascending.
    windows: Vec<usize>,
    excess: Excess,
    contrast: Contrast,
    spots: SpotContrast,
}

pub(super) struct Turn {
    start: f64,
    ranks: RankSet,
    saving: f64,
}

fn are_neighbours(earlier: &usize, later: &usize) -> bool {
    earlier + 1 == *later
}

/// Every window's loss goes to one imbalance at most.
pub(super) fn gather(episodes: Vec<Episode>, report: &Report) -> Vec<Imbalance> {
    let mut by_site: BTreeMap<Site, Vec<Imbalance>> = BTreeMap::new();
    for imbalance in episodes.into_iter().filter_map(|episode| Imbalance::of(episode, report)) {
        by_site.entry(imbalance.to).or_default().push(imbalance);
    }
    let mut imbalances = Vec::new();
    for mut at_site in by_site.into_values() {
        // A hot spot that moves and the jitter behind it are two imbalances, told apart by their intensity.
        while let Some(typical) = typical_intensity(&at_site, &report.timeline) {
            let is_alike = |imbalance: &mut Imbalance| {
                imbalance.intensity(&report.timeline) >= TURN_INTENSITY.max(ALIKE * typical)
            };
            let mut alike: Vec<_> = at_site.extract_if(.., is_alike).collect();
            let held: BTreeSet<usize> = alike.iter().flat_map(|imbalance| &imbalance.windows).copied().collect();
            let stands_apart = |imbalance: &mut Imbalance| {
                ALIKE * imbalance.intensity(&report.timeline) > typical && !imbalance.borders_on(&held)
            };
            imbalances.extend(alike.extract_if(.., stands_apart));
            if take_turns(&alike) {
                let turns = Imbalance::in_turns(alike);
                // A window that two turns share shows less of either.
                let is_weak_turn = |imbalance: &mut Imbalance| {
                    imbalance.intensity(&report.timeline) >= TURN_INTENSITY
                        && imbalance.ranks.iter().all(|rank| turns.ranks.contains(rank))
                };
                let mut all: Vec<_> = at_site.extract_if(.., is_weak_turn).collect();
                all.push(turns);
                imbalances.push(Imbalance::in_turns(all));
            } else {
                imbalances.extend(alike);
            }
        }
        imbalances.extend(at_site);
    }
    // A hot spot that crosses ranks with different neighbours ends at another call on each.
    let is_crumb =
        |imbalance: &mut Imbalance| imbalance.intensity(&report.timeline) >= BEYOND_DOUBT && !imbalance.matters(report);
    let crumbs: Vec<_> = imbalances.extract_if(.., is_crumb).collect();
    if crumbs.len() >= MANY_EPISODES || crumbs.iter().filter(|crumb| crumb.persistence() >= PERSISTENT).count() >= 2 {
        imbalances.push(Imbalance::in_turns(crumbs));
    }
    imbalances
}

/// The median by savings, over the imbalances that are intense enough to be turns.
fn typical_intensity(imbalances: &[Imbalance], timeline: &[WindowLoad]) -> Option<f64> {
    let weighed = imbalances.iter().map(|imbalance| (imbalance.intensity(timeline), imbalance.saving));
    let mut intense: Vec<_> = weighed.filter(|(intensity, _)| *intensity >= TURN_INTENSITY).collect();
    intense.sort_by(|left, right| left.0.total_cmp(&right.0));
    let mut to_half = intense.iter().map(|(_, saving)| saving).sum::<f64>() / 2.0;
    intense.into_iter().find_map(|(intensity, saving)| {
        to_half -= saving;
        (to_half <= 0.0).then_some(intensity)
    })
}

fn take_turns(imbalances: &[Imbalance]) -> bool {
    let mut owners: Vec<_> = imbalances
        .iter()
        .enumerate()
        .flat_map(|(owner, imbalance)| imbalance.windows.iter().map(move |window| (*window, owner)))
        .collect();
    owners.sort_unstable();
    let handovers = owners.windows(2).filter(|pair| pair[0].0 + 1 == pair[1].0 && pair[0].1 != pair[1].1).count();
    let most = imbalances
        .iter()
        .filter(|imbalance| imbalance.turns.is_none())
        .map(|imbalance| imbalance.saving)
        .fold(0.0, f64::max);
    let is_shared = most < DOMINANT * imbalances.iter().map(|imbalance| imbalance.saving).sum::<f64>();
    is_shared && (handovers >= 2 || imbalances.len() >= MANY_EPISODES)
}

impl Imbalance {
    /// Leaves out the stray windows in which the same ranks were a little slow by chance.
    fn of(episode: Episode, report: &Report) -> Option<Self> {
        let timeline = &report.timeline;
        let lost = |position: &usize| timeline[*position].imbalance_seconds();
        let total: f64 = episode.windows.iter().map(lost).sum();
        let typical = episode.windows.iter().map(|position| lost(position).powi(2)).sum::<f64>() / total;
        let (mut windows, mut core) = (Vec::new(), Vec::new());
        for run in episode.windows.chunk_by(are_neighbours) {
            for part in
                run.chunk_by(|earlier, later| (lost(earlier) >= CORE * typical) == (lost(later) >= CORE * typical))
            {
                if part.len() >= PERSISTENT || lost(&part[0]) >= CORE * typical {
                    core.extend(part);
                }
            }
            if core.last().is_some_and(|last: &usize| run.contains(last)) {
                windows.extend(run);
            }
        }
        let span = (timeline[*core.first()?].start_seconds, timeline[*core.last()?].end_seconds);

        // Ranks that record nothing are idle only if they wait in `MPI_Finalize`, not if they are paused or lost.
        let lasts_to_the_end = episode.windows.last().is_some_and(|last| last + 2 >= timeline.len());
        let are_finished = report.complete && report.ending.ranks_stopped_early.is_empty() && lasts_to_the_end;
        if episode.unrecorded > total / 2.0 && !are_finished {
            return None;
        }
        let (from, to, _) = episode.excess.by_end().first().copied().unwrap_or_default();
        let ranks = Some(episode.ranks()).filter(|ranks| !ranks.is_empty())?;
        Some(Self {
            ranks,
            span,
            saving: windows.iter().map(lost).sum(),
            from,
            to,
            turns: episode.is_mixed.then(Vec::new),
            windows,
            excess: episode.excess,
            contrast: episode.contrast,
            spots: episode.spots,
            ..Self::default()
        })
    }

    pub fn in_turns(mut imbalances: Vec<Self>) -> Self {
        imbalances.sort_by(|left, right| left.span.0.total_cmp(&right.span.0));
        let mut all =
            Self { span: imbalances.first().map_or_else(Default::default, |first| first.span), ..Self::default() };
        let mut ranks: Vec<u32> = Vec::new();
        let mut turns = Vec::new();
        for imbalance in imbalances {
            all.span.1 = all.span.1.max(imbalance.span.1);
            all.saving += imbalance.saving;
            all.excess.absorb(&imbalance.excess);
            all.contrast.absorb(&imbalance.contrast);
            all.spots.absorb(&imbalance.spots);
            all.windows.extend(imbalance.windows);
            ranks.extend(imbalance.ranks.iter());
            turns.extend(imbalance.turns.unwrap_or_else(|| {
                vec![Turn { start: imbalance.span.0, ranks: imbalance.ranks, saving: imbalance.saving }]
            }));
        }
        all.windows.sort_unstable();
        (all.from, all.to, _) = all.excess.by_end().first().copied().unwrap_or_default();
        Self { ranks: RankSet::from_iter(ranks), turns: Some(turns), ..all }
    }

    /// Whether one of `windows` comes just before or after a run of its own.
    fn borders_on(&self, windows: &BTreeSet<usize>) -> bool {
        let ends =
            self.windows.chunk_by(are_neighbours).map(|run| [run[0].checked_sub(1), Some(run[run.len() - 1] + 1)]);
        ends.flatten().flatten().any(|beside| windows.contains(&beside))
    }

    /// Ranks that are meant to wait have lowered each window's mean by this `share` of its time.
    pub fn excuse(&mut self, share: f64, timeline: &[WindowLoad]) {
        self.excused = (share * self.sum(timeline, |window| window.wall_seconds)).min(self.saving);
        self.saving -= self.excused;
    }

    fn sum(&self, timeline: &[WindowLoad], figure: fn(&WindowLoad) -> f64) -> f64 {
        self.windows.iter().map(|position| figure(&timeline[*position])).sum()
    }

    fn intensity(&self, timeline: &[WindowLoad]) -> f64 {
        let most = self.sum(timeline, |window| window.max_compute_seconds);
        intensity(
            self.sum(timeline, WindowLoad::imbalance_seconds) - self.excused,
            most,
            self.sum(timeline, |window| window.wall_seconds),
        )
    }

    /// How many windows it holds, if that is most of those in its span; or else the most in a row.
    fn persistence(&self) -> usize {
        match self.windows[..] {
            [first, .., last] if self.windows.len() as f64 >= UNBROKEN * (last + 1 - first) as f64 => {
                self.windows.len()
            }
            _ => self.windows.chunk_by(are_neighbours).map(<[_]>::len).max().unwrap_or(0),
        }
    }

    /// The less it persists, the more its windows must lose for it to be no chance.
    pub fn matters(&self, report: &Report) -> bool {
        let is_the_whole_run = self.windows.len() + 1 >= report.timeline.len();
        let least_intensity = match self.persistence() {
            8.. => 0.05,
            3.. => 0.08,
            _ if is_the_whole_run => 0.1,
            _ if self.windows.len() > 2 => 0.15,
            _ => 0.2,
        };
        let intensity = self.intensity(&report.timeline);
        // Mild turns are what jitter looks like.
        let doubt = if self.turns.is_some() && intensity < BEYOND_DOUBT { 2.0 } else { 1.0 };
        let loses = |seconds: f64, share: f64| self.saving >= doubt * seconds.max(share * report.wall_seconds);
        (self.within_windows > 0.0 || intensity >= least_intensity) && (loses(0.1, 0.05) || loses(0.3, 0.01))
    }
}
