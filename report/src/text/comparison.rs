//! Runs side by side, one to a column.

use super::page::Page;
use super::words::{bytes, count, known, percent, seconds, shortened};
use crate::compare::{Change, Compared, Comparison, Spent};
use crate::gate::{Gate, Outcome};

const INDENT: &str = "  ";

type Figure = fn(&Compared) -> String;

/// Shows the `rows` largest changes.
pub fn comparison(comparison: &Comparison, rows: usize) -> String {
    let runs = &comparison.runs;
    let mut page = Page::default();
    let names: Vec<_> = (1..=runs.len()).map(|number| format!("run {number}")).collect();
    for (name, run) in names.iter().zip(runs) {
        let incomplete = if run.complete { "" } else { " (incomplete: its figures are partial)" };
        page.line(format!("{name}  {}{incomplete}", run.directory));
    }
    let mut headings: Vec<_> = std::iter::once("<").chain(names.iter().map(String::as_str)).collect();

    let mut figures: Vec<(&str, Figure)> = vec![
        ("ranks", |run| count(run.ranks.into())),
        ("wall time", |run| seconds(run.wall_seconds)),
        ("time saved", |run| known(run.saved_seconds, seconds)),
        ("speed-up", |run| known(run.speedup, |speedup| format!("{speedup:.2}"))),
    ];
    if runs.iter().any(|run| run.ranks != runs[0].ranks) {
        figures.push(("strong scaling", |run| percent(run.scaling_efficiency)));
    }
    figures.extend::<[(&str, Figure); 4]>([
        ("parallel efficiency", |run| percent(run.efficiency.parallel)),
        ("load balance", |run| percent(run.efficiency.load_balance)),
        ("windowed load balance", |run| percent(run.efficiency.load_balance_windowed)),
        ("communication", |run| percent(run.efficiency.communication)),
    ]);
    if runs.iter().any(|run| run.waits_method.is_some()) {
        figures.extend::<[(&str, Figure); 5]>([
            ("  serialisation", |run| percent(run.efficiency.serialisation)),
            ("  transfer", |run| percent(run.efficiency.transfer)),
            ("waiting (mean)", |run| known(run.waiting_seconds, seconds)),
            ("transfer (mean)", |run| known(run.transfer_seconds, seconds)),
            ("waiting and transfer are", |run| run.waits_method.map_or("-", |method| method.words()).to_owned()),
        ]);
    }
    if runs.iter().any(|run| run.efficiency.notable_threads().is_some()) {
        figures.push(("threads", |run| percent(run.efficiency.threads)));
    }
    if runs.iter().any(|run| run.cpu_seconds.is_some()) {
        figures.extend::<[(&str, Figure); 4]>([
            ("running (mean)", |run| known(run.cpu_seconds, seconds)),
            ("run queue (mean)", |run| known(run.runqueue_seconds, seconds)),
            ("blocked (mean)", |run| known(run.blocked_seconds, seconds)),
            ("peak RSS (most)", |run| known(run.peak_rss_bytes, bytes)),
        ]);
    }
    page.line("");
    let row =
        |(name, figure): (&str, Figure)| std::iter::once(name.to_owned()).chain(runs.iter().map(figure)).collect();
    page.table(INDENT, &headings, figures.into_iter().map(row), usize::MAX);

    growth_of_work(comparison).iter().for_each(|sentence| page.paragraph(INDENT, sentence));

    page.heading("What moved most (mean time for a rank)");
    headings.push("change");
    let row = |change: &Change| {
        let name = match change.kind {
            Spent::Region => format!("region {}", shortened(&change.name, 40)),
            _ => shortened(&change.name, 56),
        };
        let times = change.seconds.iter().map(|time| known(*time, seconds));
        let sign = if change.change_seconds > 0.0 { "+" } else { "" };
        std::iter::once(name).chain(times).chain([format!("{sign}{}", seconds(change.change_seconds))]).collect()
    };
    page.table(INDENT, &headings, comparison.changes.iter().map(row), rows);
    if let Some(functions) = &comparison.functions {
        page.heading("Functions that changed (mean self time for a rank, estimated from samples)");
        match functions.is_empty() {
            true => page.line(format!("{INDENT}none by more than sampling noise")),
            false => page.table(INDENT, &headings, functions.iter().map(row), rows),
        }
    }

    page.heading("First finding");
    for (name, run) in names.iter().zip(runs) {
        page.paragraph(&format!("{INDENT}{name}  "), run.findings.first().map_or("none", |finding| &finding.text));
    }
    page.finish()
}

/// For runs on more ranks than the baseline whose computation was not divided among them.
fn growth_of_work(comparison: &Comparison) -> Vec<String> {
    const NOTABLE: f64 = 1.3;
    let compute = comparison.changes.iter().find(|change| change.kind == Spent::Compute);
    let total = |run: usize| Some(compute?.seconds[run]? * f64::from(comparison.runs[run].ranks));
    let is_larger = |run: &usize| comparison.runs[*run].ranks > comparison.runs[0].ranks;
    let sentence = |run: usize| {
        let factor = crate::ratio(total(run)?, total(0)?).filter(|factor| *factor >= NOTABLE)?;
        Some(format!(
            "All ranks of run {} together compute {factor:.1} times as long as those of run 1. Unless the problem grew \
             too, they repeat work, or share processors or memory bandwidth.",
            run + 1
        ))
    };
    (1..comparison.runs.len()).filter(is_larger).filter_map(sentence).collect()
}

/// The verdicts, to follow a comparison.
pub fn gate(gate: &Gate) -> String {
    let mut page = Page::default();
    for run in &gate.runs {
        page.heading(&format!("{} {}", if run.outcome == Outcome::Passed { "PASSED" } else { "FAILED" }, run.text));
        run.reasons.iter().for_each(|reason| page.paragraph("  - ", reason));
    }
    page.finish()
}
