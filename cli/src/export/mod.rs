//! `rankfold export`: a run in the formats of other tools.

mod folded;
mod nesting;
mod otf2;
mod perfetto;
mod pprof;
mod tau;

use crate::events::source::{Selection, Source};
use crate::events::table;
use crate::output;
use anyhow::{Context, Result};
use rankfold_report::text::{self, printable};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The format to write
    #[arg(long, short, ignore_case = true)]
    format: Format,
    /// Where to write: a directory for otf2 and tau, otherwise a file or - for standard output
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// For csv: add rows for probes and more columns, as `rankfold events --detailed` does
    #[arg(long)]
    detailed: bool,
    /// For otf2: write consecutive unsuccessful polls as one call with a `repeat` attribute
    #[arg(long)]
    fold_polls: bool,
    /// For otf2: the libotf2 to use, if the dynamic linker does not find one
    #[arg(long, value_name = "FILE")]
    otf2_library: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Events, messages and collectives, for Vampir and other OTF2 tools
    Otf2,
    /// Events, samples and clusters, for ui.perfetto.dev
    Perfetto,
    /// Every rank's totals, for ParaProf and PerfExplorer
    Tau,
    /// Events, as `rankfold events` prints them
    Csv,
    /// The sampled stacks, one to a line, for flame graph tools and speedscope
    Folded,
    /// The sampled stacks, for pprof
    Pprof,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = args.selection.open()?;
    let mut source = Source::new(&run, &args.selection)?;
    let path = args.output.as_path();
    let cannot_write = || format!("cannot export to {}", printable(&path.to_string_lossy()));
    let calls = |count| format!("{} calls", text::count(count));
    let (written, content) = match args.format {
        Format::Otf2 => {
            let library = otf2::Library::load(args.otf2_library.as_deref())?;
            let extent = source.start_progress();
            let anchor = otf2::write(&mut source, &library, extent, args.fold_polls, path);
            (anchor.with_context(cannot_write)?, calls(extent.calls))
        }
        Format::Perfetto => {
            let extent = source.start_progress();
            output::to_file(path, |out| perfetto::write(&mut source, extent, out)).with_context(cannot_write)?;
            (path.to_owned(), calls(extent.calls))
        }
        Format::Csv => {
            let extent = source.start_progress();
            output::to_file(path, |out| table::write(&mut source, args.detailed, out)).with_context(cannot_write)?;
            (path.to_owned(), calls(extent.calls))
        }
        Format::Tau => {
            let ranks = tau::write(&mut source, path).with_context(cannot_write)?;
            (path.to_owned(), format!("the profiles of {}", ranks.phrase()))
        }
        Format::Folded | Format::Pprof => {
            let profile = source.profile()?;
            let write = if args.format == Format::Folded { folded::write } else { pprof::write };
            output::to_file(path, |out| write(&mut source, &profile, out)).with_context(cannot_write)?;
            (path.to_owned(), format!("the samples of {}", profile.ranks.phrase()))
        }
    };
    if matches!(args.format, Format::Otf2 | Format::Perfetto | Format::Csv) {
        source.note_absent_events();
    }
    if !output::is_standard_output(path) {
        source.note(format!("wrote {content} to {}", written.display()));
    }
    source.finish();
    Ok(ExitCode::SUCCESS)
}
