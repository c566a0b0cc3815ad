//! The run that findings are about, and the phrases that all of them use.

use super::hot_functions::KnownPaths;
use super::imbalance::Side;
use crate::model::{Finding, Report};
use crate::rank_set::RankSet;
use crate::ratio;
use crate::site_sums::SiteSums;
use crate::symbols::Symbols;
use crate::text::{capitalised, percent, seconds};
use rankfold_archive::digest::Digest;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::layout::Layout;
use rankfold_reducer::units::Nanos;

/// Something that lasts for this share of a run is there throughout it.
pub(super) const THROUGHOUT: f64 = 0.85;

pub(crate) struct Context<'a> {
    /// Without its findings, and without what only the ranks' totals can give.
    pub report: &'a Report,
    pub paths: KnownPaths<'a>,
    pub layout: &'a Layout,
    pub digest: &'a Digest,
    /// For each rank, if it left totals.
    pub computes: &'a [Option<Nanos>],
    /// The mean rank over all windows.
    pub mean_rank: Side,
    pub sites: &'a SiteSums<'a>,
    pub symbols: &'a mut Symbols,
}

impl Context<'_> {
    pub(super) fn label(&mut self, site: Site) -> Option<String> {
        Some(self.symbols.resolve(site).label.clone()).filter(|label| !label.is_empty())
    }

    /// A finding with its place and time, and no more yet.
    pub(super) fn finding_at(&mut self, site: Site, (start_seconds, end_seconds): (f64, f64)) -> Finding {
        let function = self.symbols.resolve(site).function.clone();
        Finding { site: self.label(site), function, start_seconds, end_seconds, ..Finding::default() }
    }

    /// `MPI_Send at solver.c:88`, or as much of that as is known.
    pub(super) fn call_at(&mut self, site: Site) -> String {
        self.named_at(self.sites.at(site).map_or("the call", |(call, _)| &call.name), site)
    }

    /// `MPI_Send at solver.c:88 in solve`.
    pub(super) fn call_in_function(&mut self, site: Site) -> String {
        self.call_at(site) + &self.in_function(site)
    }

    /// As [`Context::call_at`], where the call is known.
    pub(super) fn place(&mut self, (call, site): (CallId, Site)) -> String {
        self.named_at(&self.sites.calls[call.index()].name, site)
    }

    pub(super) fn place_in_function(&mut self, place: (CallId, Site)) -> String {
        self.place(place) + &self.in_function(place.1)
    }

    fn named_at(&mut self, name: &str, site: Site) -> String {
        self.label(site).map_or_else(|| name.to_owned(), |label| format!("{name} at {label}"))
    }

    fn in_function(&mut self, site: Site) -> String {
        self.symbols.resolve(site).in_function()
    }

    /// `from 2.00 s to 4.00 s`, or `throughout the run`.
    pub(super) fn when(&self, (start, end): (f64, f64)) -> String {
        let first_window_end = self.report.timeline.first().map_or(0.0, |window| window.end_seconds);
        if start < first_window_end && end - start >= THROUGHOUT * self.duration() && self.report.timeline.len() > 1 {
            "throughout the run".to_owned()
        } else {
            format!("from {} to {}", seconds(start), seconds(end))
        }
    }

    /// From time 0 to the end of the last window, pauses included.
    pub(super) fn duration(&self) -> f64 {
        self.report.timeline.last().map_or(self.report.wall_seconds, |window| window.end_seconds)
    }

    /// `Rank 5 computes`, or `Ranks 0-3 compute`.
    pub(super) fn who(&self, ranks: &RankSet, verb: &str) -> String {
        format!("{} {verb}{}", capitalised(&ranks.phrase()), if ranks.len() == 1 { "s" } else { "" })
    }

    /// The sentence that ends a finding.
    pub(super) fn saving(&self, remedy: &str, saved: f64) -> String {
        let share = percent(ratio(saved, self.report.wall_seconds));
        format!("{remedy} would save up to {}, {share} of the run (an upper estimate).", seconds(saved))
    }

    /// The same, where the windows show only part of the loss.
    pub(super) fn least_saving(&self, remedy: &str, saved: f64) -> String {
        let share = percent(ratio(saved, self.report.wall_seconds));
        format!("{remedy} would save about {}, {share} of the run, or more if turns share a window.", seconds(saved))
    }
}
