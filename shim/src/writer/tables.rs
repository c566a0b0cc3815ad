//! Makes the frames that list the rank's files and call paths, without holding the whole list of files.

use super::Writer;
use crate::aggregation::definitions::Progress;
use crate::aggregation::files::UsedRows;
use rankfold_archive::frame::Framer;
use rankfold_archive::records::{Definitions, Record};
use rankfold_archive::totals::RankTotals;
use std::io;

/// About the most memory that the rows of one record take.
const RECORD_BYTES: usize = 256 << 10;

/// How much of the definitions a file holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Defined {
    files: u32,
    others: Progress,
}

/// Splits `rows` into lists that fit a record.
fn batches<T>(mut rows: impl Iterator<Item = T>, path_bytes: fn(&T) -> usize) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < RECORD_BYTES
            && let Some(row) = rows.next()
        {
            bytes += 2 * size_of::<T>() + path_bytes(&row);
            batch.push(row);
        }
        (!batch.is_empty()).then_some(batch)
    })
}

impl Writer {
    /// Appends the definitions made since `written`, and returns what the file holds with them.
    pub(super) fn add_definitions(
        &self,
        framer: &mut Framer,
        written: Defined,
        out: &mut Vec<u8>,
    ) -> io::Result<Defined> {
        let (files, (new, others)) =
            (self.aggregation.files.count(), self.aggregation.definitions.since(written.others));
        if others != written.others {
            out.extend(framer.record(&Record::Definitions(new))?);
        }
        let paths = self
            .aggregation
            .files
            .by_directory(written.files + 1..=files)
            .into_iter()
            .map(|number| (number, self.aggregation.files.path(number)));
        for batch in batches(paths, |(_, path)| path.len()) {
            let new = Definitions { files: batch.into_iter().collect(), ..Definitions::default() };
            out.extend(framer.record(&Record::Definitions(new))?);
        }
        Ok(Defined { files, others })
    }

    /// Appends the nodes of the call paths after the `first`, and returns how many the file holds with them.
    pub(super) fn add_paths(&self, framer: &mut Framer, first: usize, out: &mut Vec<u8>) -> io::Result<usize> {
        let links = self.aggregation.samples.links_since(first);
        let count = first + links.len();
        if count > first {
            out.extend(framer.record(&Record::Paths { first: first as u32, links })?);
        }
        Ok(count)
    }

    /// A snapshot's totals, with the files that it leaves out.
    pub fn totals_frame(&self, framer: &mut Framer, totals: RankTotals) -> io::Result<Vec<u8>> {
        framer.totals(&totals.with_files(self.aggregation.files.used_rows()))
    }
}

pub(super) fn add_late_files(framer: &mut Framer, rows: &UsedRows<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    for batch in batches(rows.iter(), |file| file.path.len()) {
        out.extend(framer.record(&Record::LateFiles(batch))?);
    }
    Ok(())
}
