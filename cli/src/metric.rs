//! `rankfold metric add`: asks the root of a running job to evaluate more statements.

use crate::stderr::say;
use crate::stdout::print_with;
use anyhow::{Context, Result, anyhow, bail, ensure};
use rankfold_archive::{Run, paths};
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::units::WindowNumber;
use rankfold_report::text::{printable, seconds};
use rankfold_settings::{Settings, parse_time};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const USUAL_ANSWER: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add metrics or alerts to a running job, and print the time from which they apply
    Add(Addition),
}

#[derive(clap::Args)]
struct Addition {
    /// The run's directory; its job must still be running
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Statements in the metric language, such as 'NAME = EXPR', each in quotes
    #[arg(value_name = "TEXT", required_unless_present = "metrics_file")]
    statements: Vec<String>,
    /// A file of statements, which come before those given as text
    #[arg(long, value_name = "FILE")]
    metrics_file: Option<PathBuf>,
    /// How long to wait for the job's answer
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = time)]
    wait: Duration,
}

fn time(text: &str) -> Result<Duration, &'static str> {
    parse_time(text.trim()).ok_or("expected a time, such as 30s or 2m")
}

pub fn run(Args { action: Action::Add(addition) }: Args) -> Result<ExitCode> {
    let Addition { directory, statements, metrics_file, wait } = addition;
    let text = Settings { metrics: statements.join("\n"), metrics_file, ..Settings::default() }.metric_statements()?;
    let mut run = Run::open(&directory)?;
    ensure_running(&run)?;
    let before = metrics_in_force(&run)?;
    let after = before.extended(&text)?;
    ensure!(after.statements() > before.statements(), "there is no statement to add");
    let known = before.warnings(&run.manifest().calls);
    for warning in after.warnings(&run.manifest().calls).iter().filter(|warning| !known.contains(warning)) {
        say(warning);
    }

    let request = leave_request(&directory, &text)
        .with_context(|| format!("cannot leave a request in {}", paths::requests(&directory).display()))?;
    let first = await_answer(&mut run, &request, wait)?;
    let names: Vec<_> = after.names().skip(before.names().count()).collect();
    let what = if names.is_empty() { "Added".to_owned() } else { format!("Added {}", printable(&names.join(", "))) };
    let start = seconds(first.start(run.manifest().interval).seconds());
    print_with(|out| writeln!(out, "{what} from window {}, which starts {start} into the run.", first.0))
}

pub fn metrics_in_force(run: &Run) -> Result<MetricSet> {
    run.metric_texts()
        .try_fold(MetricSet::default(), |so_far, text| so_far.extended(text))
        .context("the run's own metrics cannot be read")
}

fn ensure_running(run: &Run) -> Result<()> {
    let directory = run.directory().display();
    ensure!(!run.has_ended(), "the job in {directory} has ended; metrics can be added only while it runs");
    ensure!(run.manifest().exchanged, "the ranks in {directory} share no communicator, so nothing can reach them");
    Ok(())
}

/// Returns the request's name. The file appears whole, under a name that nobody else has.
fn leave_request(directory: &Path, text: &str) -> io::Result<String> {
    let folder = paths::requests(directory);
    // The job has made it, unless it writes format 1.
    fs::create_dir_all(&folder)?;
    let mut draft = NamedTempFile::with_prefix_in("request-", &folder)?;
    draft.write_all(text.as_bytes())?;
    let name = draft.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    draft.persist(request_path(directory, &name))?;
    Ok(name)
}

fn request_path(directory: &Path, request: &str) -> PathBuf {
    paths::requests(directory).join(request).with_extension(paths::REQUEST_EXTENSION)
}

fn await_answer(run: &mut Run, request: &str, patience: Duration) -> Result<WindowNumber> {
    let (began, mut has_explained) = (Instant::now(), false);
    loop {
        let looked = Instant::now();
        if !run.refresh() {
            *run = Run::open(run.directory())?;
        }
        if let Some(change) = run.metric_changes().iter().find(|change| change.request == request) {
            let refusal =
                |reason: String| anyhow!("the job refused: {}", printable(reason.lines().next().unwrap_or("")));
            return change.outcome.clone().map_err(refusal);
        }
        if let Err(ended) = ensure_running(run) {
            // If the root took the request after all, there is nothing to remove.
            let _ = fs::remove_file(request_path(run.directory(), request));
            return Err(ended);
        }
        if began.elapsed() >= patience {
            bail!(
                "no answer after {}. The request stands: if the job is alive, rank 0 takes it when it next enters MPI",
                seconds(patience.as_secs_f64())
            );
        }
        if began.elapsed() >= USUAL_ANSWER && !std::mem::replace(&mut has_explained, true) {
            say("waiting for the job to decide its next window; `rankfold top` shows if it is stuck");
        }
        // The statuses of many ranks take a while to read, on a file system that the job needs too.
        std::thread::sleep(POLL.max(4 * looked.elapsed()));
    }
}
