//! The tables of file I/O.

use super::page::Page;
use super::tables::some_bytes;
use super::words::{count, percent, seconds};
use crate::model::{FileFigures, LayerFigures, Report};

pub(super) fn files(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let named = |(path, file): (&String, &FileFigures)| match file.mpi_io {
        Some(_) => format!("{path} (MPI-IO)"),
        None => path.clone(),
    };
    table(page, lead, "<file", report.files.iter().map(|row| (named(row), row.1)).collect(), limit);
}

pub(super) fn file_systems(page: &mut Page, lead: &str, report: &Report, limit: usize) {
    let systems = report.file_systems.iter().flatten();
    let rows = systems.map(|(point, system)| (format!("{point} ({})", system.kind), &system.files));
    table(page, lead, "<mount point", rows.collect(), limit);
}

/// What MPI-IO used has a second row for the POSIX calls beneath.
fn table(page: &mut Page, lead: &str, heading: &str, mut files: Vec<(String, &FileFigures)>, limit: usize) {
    files.sort_by(|(_, left), (_, right)| right.total.seconds.total_cmp(&left.total.seconds));
    let mut rows = Vec::new();
    for (name, file) in files {
        rows.push(row(&file.total, file.ranks.brief(12), name));
        let beneath = file.beneath_mpi.as_ref();
        rows.extend(beneath.map(|beneath| row(beneath, String::new(), "  POSIX calls beneath MPI".to_owned())));
    }
    let headings = ["time", "read", "written", "calls", "mean size", "sequential", "<ranks", heading];
    page.table(lead, &headings, rows.into_iter(), limit);
}

fn row(layer: &LayerFigures, ranks: String, name: String) -> Vec<String> {
    let accesses = layer.reads.saturating_add(layer.writes);
    vec![
        seconds(layer.seconds),
        some_bytes(layer.bytes_read),
        some_bytes(layer.bytes_written),
        count(accesses.saturating_add(layer.other_operations)),
        some_bytes(layer.bytes_read.saturating_add(layer.bytes_written).checked_div(accesses).unwrap_or(0)),
        layer.sequential_share.map(percent).unwrap_or_default(),
        ranks,
        name,
    ]
}
