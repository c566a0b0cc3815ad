//! The pass over the ranks' totals. It makes their digest anew, and the tables that a digest cannot give.

use super::files::FileSums;
use super::imbalance::Splits;
use super::metrics::WholeRun;
use super::{Depth, Observer, ending};
use crate::model::{BindingFigures, KernelFigures, RankFigures, RegionFigures, Report};
use crate::profile::Profile;
use crate::rank_set::RankSet;
use crate::site_rows::Lines;
use crate::site_sums::SiteDetails;
use crate::symbols::Symbols;
use crate::unfinished::Unfinished;
use crate::wait_states::Graph;
use rankfold_archive::digest::{Digest, RankRow};
use rankfold_archive::totals::RankTotals;
use rankfold_archive::{Run, RunTotals};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Details<'a> {
    /// Ranks whose totals end before `MPI_Finalize`.
    pub partial: RankSet,
    /// Ranks whose final totals were lost after the finish, so that only the stored digest has them.
    lost: RankSet,
    pub sites: SiteDetails,
    /// Empty unless the report is a full one.
    pub profile: Profile,
    /// Empty for a summary.
    pub per_rank: Vec<RankFigures>,
    pub wait_graph: Graph,
    regions: BTreeMap<String, RegionFigures>,
    full: Option<(FileSums, Splits, WholeRun<'a>, Lines)>,
}

impl<'a> Details<'a> {
    pub fn read(
        run: &'a Run,
        depth: Depth,
        unfinished: &Unfinished,
        symbols: &mut Symbols,
        observer: &mut dyn Observer,
    ) -> (Digest, Self) {
        let manifest = run.manifest();
        let (mut digest, mut details, mut partial_ranks) = (Digest::default(), Self::default(), Vec::new());
        if depth != Depth::Summary {
            let unheard = |(rank, node): (u32, &u32)| RankFigures { rank, node: Some(*node), ..RankFigures::default() };
            details.per_rank = (0..).zip(&run.layout().node_of).map(unheard).collect();
        }
        let all_totals: &mut dyn Iterator<Item = RunTotals> = if depth == Depth::Full {
            details.full =
                Some((FileSums::new(manifest), Splits::new(manifest.ranks), WholeRun::new(run), Lines::default()));
            &mut run.totals()
        } else {
            &mut run.totals_without_files()
        };
        for RunTotals { totals, partial } in all_totals {
            digest.add(&totals, &manifest.calls);
            partial_ranks.extend(partial.then_some(totals.rank.0));
            if depth != Depth::Summary {
                details.add_rank(&totals);
                details.add_regions(&totals);
                details.sites.add(&totals);
                details.wait_graph.add(&totals);
            }
            if let Some((files, splits, metrics, lines)) = &mut details.full {
                lines.add(&totals, unfinished, &manifest.calls, symbols);
                files.add(&totals);
                splits.add(&totals, &manifest.calls);
                metrics.add(&totals);
                details.profile.add(&totals, symbols, &manifest.calls);
            }
            observer.totals(&totals);
        }
        if depth == Depth::Full {
            details.profile.add_kept_samples(run, symbols, |_| true);
        }
        details.partial = partial_ranks.into_iter().collect();
        let is_final = |row: &RankRow| row.stopped_early || !details.partial.contains(row.rank.0);
        let with_final: RankSet = digest.ranks.iter().filter(is_final).map(|row| row.rank.0).collect();
        let lost = with_final.complement(manifest.ranks);
        // The stored digest is exact, and the summary has shown its figures.
        match (!lost.is_empty()).then(|| run.stored_digest()).flatten() {
            Some(stored) => (stored, Self { partial: RankSet::default(), lost, ..details }),
            None => (digest, details),
        }
    }

    fn add_rank(&mut self, totals: &RankTotals) {
        let (figures, time) = (&mut self.per_rank[totals.rank.index()], &totals.run.time);
        figures.wall_seconds = Some(time.wall.seconds());
        figures.compute_seconds = Some(time.compute().seconds());
        figures.mpi_seconds = Some(time.mpi().seconds());
        figures.io_seconds = Some(time.io().seconds());
        figures.own_seconds = Some(time.own.seconds());
        figures.threads = Some(totals.threads.len() as u32);
        figures.kernel = KernelFigures(totals.run.usage);
        figures.cpus = totals.placement.longest().map(|binding| binding.cpus.to_string());
        figures.bindings = totals.placement.bindings.iter().map(BindingFigures::of).collect();
    }

    fn add_regions(&mut self, totals: &RankTotals) {
        for region in &totals.regions {
            let sum = self.regions.entry(region.name.clone()).or_default();
            sum.count = sum.count.saturating_add(region.count);
            sum.seconds += region.time.seconds();
            if sum.ranks.is_empty() || region.time.seconds() > sum.max_rank_seconds {
                (sum.max_rank, sum.max_rank_seconds) = (totals.rank.0, region.time.seconds());
            }
            sum.ranks.insert(totals.rank.0);
        }
    }

    pub fn add_to(self, report: &mut Report) {
        report.regions = self.regions;
        ending::note_lost_totals(report, self.lost);
        if let Some((files, splits, metrics, lines)) = self.full {
            files.add_to(report);
            (report.imbalance, report.metrics, report.site_rows) =
                (splits.finish(), metrics.finish(), lines.rows(report));
        }
    }
}
