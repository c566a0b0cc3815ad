//! Sums the ranks' totals by file and by file system.

use crate::model::{Bucket, FileFigures, FileSystemFigures, LayerFigures, Report};
use crate::rank_set::RankSet;
use crate::ratio;
use rankfold_archive::records::Manifest;
use rankfold_archive::totals::{FileSystem, FileTotals, LayerTotals, RankTotals};
use std::collections::BTreeMap;

/// The file system of files on a node that has no `/proc`.
const UNKNOWN: &str = "unknown";

pub(super) struct FileSums {
    rows: BTreeMap<String, (FileTotals, RankSet)>,
    /// Files past this many, over all ranks, share the row [`FileTotals::OTHER`].
    limit: usize,
    /// By mount point. `None` for a run of format 1.
    file_systems: Option<BTreeMap<String, (FileTotals, RankSet)>>,
}

impl FileSums {
    /// A user who raised `--max-files` wants the rows, and pays for them with the reader's memory.
    pub fn new(manifest: &Manifest) -> Self {
        let for_a_rank: usize = manifest.settings.get("max-files").and_then(|text| text.parse().ok()).unwrap_or(0);
        let file_systems = manifest.origin.as_ref().map(|_| BTreeMap::new());
        Self { rows: BTreeMap::new(), limit: for_a_rank.saturating_mul(64).max(100_000), file_systems }
    }

    pub fn add(&mut self, rank: &RankTotals) {
        for file in &rank.files {
            let has_room = self.rows.len() < self.limit || self.rows.contains_key(&file.path);
            let path = if has_room { &file.path } else { FileTotals::OTHER };
            let add_to = |(sum, ranks): &mut (FileTotals, RankSet)| {
                sum.absorb(file);
                ranks.insert(rank.rank.0);
            };
            add_to(self.rows.entry(path.to_owned()).or_default());
            if let Some(file_systems) = &mut self.file_systems {
                let point = file.file_system.as_ref().map_or(UNKNOWN, |system| &system.mount_point);
                let empty = || {
                    (FileTotals { file_system: file.file_system.clone(), ..FileTotals::default() }, RankSet::default())
                };
                add_to(file_systems.entry(point.to_owned()).or_insert_with(empty));
            }
        }
    }

    pub fn add_to(self, report: &mut Report) {
        report.files = self.rows.into_iter().map(|(path, (sum, ranks))| (path, file_figures(&sum, ranks))).collect();
        let figures = |(point, (sum, ranks)): (String, (FileTotals, RankSet))| {
            let files = file_figures(&sum, ranks);
            (
                point,
                FileSystemFigures {
                    files,
                    kind: sum.file_system.map_or(UNKNOWN.into(), |FileSystem { kind, .. }| kind),
                },
            )
        };
        report.file_systems = self.file_systems.map(|sums| sums.into_iter().map(figures).collect());
    }
}

fn file_figures(file: &FileTotals, ranks: RankSet) -> FileFigures {
    let mut total = file.direct.clone();
    total.absorb(&file.mpi_io);
    let if_used = |layer: &LayerTotals| (*layer != LayerTotals::default()).then(|| layer_figures(layer));
    FileFigures {
        total: layer_figures(&total),
        ranks,
        direct: if_used(&file.direct),
        mpi_io: if_used(&file.mpi_io),
        beneath_mpi: if_used(&file.beneath_mpi),
    }
}

fn layer_figures(layer: &LayerTotals) -> LayerFigures {
    LayerFigures {
        bytes_read: layer.bytes_read,
        bytes_written: layer.bytes_written,
        reads: layer.reads,
        writes: layer.writes,
        other_operations: layer.others,
        seconds: layer.time.seconds(),
        sequential_share: ratio(layer.sequential as f64, layer.reads as f64 + layer.writes as f64),
        sizes: Bucket::list(&layer.sizes),
    }
}
