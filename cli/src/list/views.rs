//! The list as a table, as JSON and as CSV.

use super::Row;
use crate::events::table::cell;
use rankfold_archive::records::id_with_step;
use rankfold_report::headline::Headline;
use rankfold_report::model::FORMAT;
use rankfold_report::text::{Page, count, counted, percent, rough_duration, shell_quoted, shortened};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// `2026-03-01T14:30:05Z`.
fn started(run: &Headline) -> Option<String> {
    /// The end of the year 9999, past which no date can be written.
    const LATEST: f64 = 253_402_300_799.0;
    let seconds = run.started_unix_seconds.filter(|seconds| (0.0..LATEST).contains(seconds))?;
    Some(humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds as u64)).to_string())
}

/// As the user knows it from the names of the job's own files: `4711.0`, or `4711_3.0` in an array.
fn job(run: &Headline) -> Option<String> {
    let id = run.array.as_ref().or(run.job_id.as_ref())?;
    Some(id_with_step(id, run.step.as_deref()))
}

/// Two significant digits, or all the whole ones.
fn core_hours(hours: f64) -> String {
    match hours {
        ..=0.0 => "0".to_owned(),
        ..9.95 => format!("{hours:.*}", (1.0 - hours.log10().floor()).min(9.0) as usize),
        _ => count(hours.round() as u64),
    }
}

/// `chosen` are the runs that passed the filters, of `found` in all.
pub fn text(shown: &[Row], chosen: &[Row], found: usize, out: &mut impl Write) -> io::Result<()> {
    let known = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let rows = shown.iter().map(|Row { directory, headline: run }| {
        let finding = run.finding.as_ref().map(|finding| match finding.ranks.as_str() {
            "" => finding.title.clone(),
            ranks => {
                format!("{} ({} {ranks})", finding.title, if ranks.parse::<u32>().is_ok() { "rank" } else { "ranks" })
            }
        });
        vec![
            known(job(run).map(|job| shortened(&job, 24))),
            known(run.user.as_ref().map(|user| shortened(user, 24))),
            known(run.program.as_ref().map(|program| shortened(program, 24))),
            known(run.ranks.map(|ranks| count(ranks.into()))),
            known(started(run).map(|started| started[..16].replace('T', " "))),
            known(run.wall_seconds.map(rough_duration)),
            run.state.name().to_owned(),
            percent(run.efficiency),
            known(run.recoverable_core_hours.map(core_hours)),
            known(finding.map(|finding| shortened(&finding, 60)).or(run.wall_seconds.map(|_| "none".to_owned()))),
            shell_quoted(directory).into_owned(),
        ]
    });
    let headings = [
        "<job",
        "<user",
        "<program",
        "ranks",
        "<started (UTC)",
        "time",
        "<state",
        "efficiency",
        "core-h to save",
        "<first finding",
        "<directory",
    ];
    let mut page = Page::default();
    if !shown.is_empty() {
        page.table("", &headings, rows, usize::MAX);
        page.line("");
    }
    let sum = |figure: fn(&Headline) -> Option<f64>| chosen.iter().filter_map(|row| figure(&row.headline)).sum();
    page.line(match (chosen.len(), found) {
        (_, 0) => "No runs were found.".to_owned(),
        (0, _) => format!("{} found, and none passes the filters.", counted(found as u64, "run")),
        (runs, _) => format!(
            "{} took {} core-hours. Fixing each one's first finding would save about {}.",
            counted(runs as u64, "run"),
            core_hours(sum(|run| run.core_hours)),
            core_hours(sum(|run| run.recoverable_core_hours))
        ),
    });
    out.write_all(page.finish().as_bytes())
}

pub fn json(rows: &[Row], closed: &[PathBuf], out: &mut impl Write) -> io::Result<()> {
    let closed: Vec<_> = closed.iter().map(|directory| directory.to_string_lossy()).collect();
    serde_json::to_writer_pretty(&mut *out, &json!({ "format": FORMAT, "runs": rows, "unread_directories": closed }))?;
    writeln!(out)
}

type Column = (&'static str, fn(&Row) -> Value);

const COLUMNS: [Column; 20] = [
    ("directory", |row| json!(row.directory)),
    ("job_id", |row| json!(row.headline.job_id)),
    ("step", |row| json!(row.headline.step)),
    ("array", |row| json!(row.headline.array)),
    ("user", |row| json!(row.headline.user)),
    ("program", |row| json!(row.headline.program)),
    ("ranks", |row| json!(row.headline.ranks)),
    ("nodes", |row| json!(row.headline.nodes)),
    ("cores", |row| json!(row.headline.cores)),
    ("started", |row| json!(started(&row.headline))),
    ("wall_seconds", |row| json!(row.headline.wall_seconds)),
    ("state", |row| json!(row.headline.state)),
    ("efficiency", |row| json!(row.headline.efficiency)),
    ("finding", |row| json!(row.headline.finding.as_ref().map(|finding| finding.kind))),
    ("cause", |row| json!(row.headline.finding.as_ref().map(|finding| finding.cause))),
    ("finding_ranks", |row| json!(row.headline.finding.as_ref().map(|finding| &finding.ranks))),
    ("core_hours", |row| json!(row.headline.core_hours)),
    ("recoverable_core_hours", |row| json!(row.headline.recoverable_core_hours)),
    ("tags", |row| json!(row.headline.tags.as_ref().map(rankfold_settings::tags_as_typed).unwrap_or_default())),
    ("note", |row| json!(row.headline.note)),
];

pub fn csv(rows: &[Row], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", COLUMNS.map(|(name, _)| name).join(","))?;
    rows.iter().try_for_each(|row| {
        let fields = COLUMNS.map(|(_, field)| match field(row) {
            Value::Null => Vec::new(),
            Value::String(text) => cell(&text),
            number => number.to_string().into_bytes(),
        });
        out.write_all(&fields.join(&b','))?;
        writeln!(out)
    })
}
