//! Writes an OTF2 archive through libotf2, which is loaded only for this.

mod archive;
mod catalogue;
mod definitions;
mod library;
mod operations;
mod rank;
mod translate;

pub use library::Library;

use super::output;
use crate::events::source::{Extent, Progress, Source};
use anyhow::Result;
use archive::Archive;
use catalogue::{Catalogue, location_id};
use rankfold_reducer::units::Rank;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const ANCHOR_EXTENSION: &str = "otf2";
/// What Score-P names an archive inside its directory.
const USUAL_NAME: &str = "traces";
/// Writing each poll may add this many calls to an export. A job can make billions in minutes.
const MAX_UNFOLDED_POLLS: u64 = 20_000_000;

/// `path` is a directory, or the anchor file if it ends in `.otf2`. Returns the anchor file.
pub fn write(
    source: &mut Source<'_>,
    library: &Library,
    extent: Extent,
    fold_polls: bool,
    path: &Path,
) -> Result<PathBuf> {
    let names_anchor = path.extension().is_some_and(|end| end == ANCHOR_EXTENSION) && !path.is_dir();
    let (directory, name, anchor) = match path.file_stem() {
        Some(name) if names_anchor => (output::parent_of(path), name, path.to_owned()),
        _ => (path, OsStr::new(USUAL_NAME), path.join(USUAL_NAME).with_extension(ANCHOR_EXTENSION)),
    };
    let would_clash = |entry: &OsStr| {
        let ending = entry.as_encoded_bytes().strip_prefix(name.as_encoded_bytes());
        matches!(ending, Some(b"" | b".otf2" | b".def"))
    };
    let has_too_many_polls = !fold_polls && extent.calls.saturating_sub(extent.entries) > MAX_UNFOLDED_POLLS;
    if has_too_many_polls {
        source.note(
            "there are too many unsuccessful polls to write each: a run of them is one call with a `repeat` attribute"
                .into(),
        );
    }
    let options = rank::Options { origin: extent.earliest, fold_polls: fold_polls || has_too_many_polls };
    output::to_directory(directory, would_clash, |directory| {
        let manifest = source.run.manifest();
        let archive = Archive::create(library, directory, name, manifest.ranks, &manifest.command.join(" "))?;
        let catalogue = write_events(source, &archive, options)?;
        definitions::write(&archive, source.run, &catalogue, options.origin)?;
        archive.close()
    })?;
    Ok(anchor)
}

/// Every rank gets a location, with events or without, so that any message has both its ends.
fn write_events(source: &mut Source<'_>, archive: &Archive<'_>, options: rank::Options) -> Result<Catalogue> {
    let ranks = source.run.manifest().ranks;
    let mut catalogue = Catalogue::new(ranks);
    for rank in source.ranks() {
        rank::write(source, rank, archive, &mut catalogue, options)?;
    }
    let mut has_location = vec![false; ranks as usize];
    for (location, _) in catalogue.locations.iter().filter(|(location, _)| *location < ranks.into()) {
        has_location[*location as usize] = true;
    }
    source.progress = Progress::shown(ranks.into(), "ranks");
    for rank in (0..ranks).map(Rank) {
        if !has_location[rank.index()] {
            let location = location_id(rank, 0);
            catalogue.locations.push((location, archive.location(location)?.close()?));
        }
        source.progress.add(1);
    }
    catalogue.locations.sort_by_key(|(location, _)| catalogue::rank_and_thread(*location));
    Ok(catalogue)
}
