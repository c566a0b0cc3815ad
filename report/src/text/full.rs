//! The whole report, conclusions first.

use super::page::Page;
use super::words::{bytes, counted, metric_value, percent, seconds, shell_quoted};
use super::{files, kernel, samples, sections, tables, waits};
use crate::model::{FindingKind, Report};
use serde_json::Value;

const INDENT: &str = "  ";

/// The headings that say how to read a table, for every view of it.
pub mod headings {
    pub const GROUPS: &str = "Groups of ranks that behave alike (means for a rank)";
    pub const FUNCTIONS: &str = "Functions (estimated from samples; sums over the ranks and threads)";
    pub const CALLS: &str = "Calls (sums over the ranks)";
    pub const SITES: &str = "Sites (sums over the ranks)";
    pub const CALL_PATHS: &str = "Call paths (the sites' exact times, shared out by samples)";
    pub const FILES: &str = "Files (sums over the ranks)";
    pub const FILE_SYSTEMS: &str = "File systems (sums over the ranks)";
    pub const REGIONS: &str = "Regions (sums over the ranks)";
}

type Table = fn(&mut Page, &str, &Report, usize);

/// Each table shows up to `rows` rows.
pub fn full(report: &Report, rows: usize) -> String {
    let mut page = Page::default();
    head(&mut page, report);
    conclusions(&mut page, report);
    waits::section(&mut page, INDENT, report, rows);

    let has_totals = report.ending.ranks_without_totals.len() < report.ranks.into();
    let has_threads = report.per_rank.iter().any(|rank| rank.threads > Some(1));
    let has_functions = report.running_functions().next().is_some();
    let has_call_paths = report.call_paths.iter().flatten().any(|path| path.samples > 0);
    let ranks_heading = if report.per_rank.len() > rows { "Ranks that compute longest" } else { "Ranks" };
    let tables: [(bool, &str, Table); 13] = [
        (!report.groups.is_empty(), headings::GROUPS, |page, lead, report, rows| {
            tables::groups(page, lead, report, rows, 30)
        }),
        (!report.timeline.is_empty(), "Over time", tables::over_time),
        (has_functions, headings::FUNCTIONS, |page, lead, report, rows| {
            samples::functions(page, lead, report, rows);
            samples::sampling_caveats(report).iter().for_each(|sentence| page.paragraph(lead, sentence));
        }),
        (!report.calls.is_empty(), headings::CALLS, tables::calls),
        (report.site_rows.iter().any(|row| !row.site.figures.outside_wall), headings::SITES, tables::sites),
        (has_call_paths, headings::CALL_PATHS, samples::call_paths),
        (!report.files.is_empty(), headings::FILES, files::files),
        (report.file_systems.iter().flatten().next().is_some(), headings::FILE_SYSTEMS, files::file_systems),
        (!report.regions.is_empty(), headings::REGIONS, tables::regions),
        (has_totals, ranks_heading, tables::ranks),
        (kernel::has_figures(report), kernel::HEADING, kernel::table),
        (has_totals, "Load imbalance as TAU PerfExplorer defines it", |page, lead, report, _| {
            tables::imbalance(page, lead, report)
        }),
        (has_threads, "Threads", tables::threads),
    ];
    for (_, heading, table) in tables.into_iter().filter(|(is_shown, _, _)| *is_shown) {
        page.heading(heading);
        table(&mut page, INDENT, report, rows);
    }
    metrics(&mut page, report, rows);
    recording(&mut page, report);
    page.finish()
}

fn head(page: &mut Page, report: &Report) {
    let job = &report.job;
    page.line(sections::title(report));
    let command: Vec<_> = job.command.iter().map(|word| shell_quoted(word)).collect();
    page.line(format!("{INDENT}command  {}", command.join(" ")));
    job.owner().inspect(|owner| page.line(format!("{INDENT}job      {owner}")));
    page.line(format!("{INDENT}MPI      {}", job.mpi.replace('\t', " ")));
    page.line(format!("{INDENT}windows  {} of {}", report.timeline.len(), seconds(job.interval_seconds)));
    sections::crowded(report).inspect(|sentence| page.line(format!("{INDENT}crowded  {sentence}")));
    if !report.complete || !report.ending.caveats.is_empty() {
        page.heading("This run is incomplete");
        for sentence in std::iter::once(&report.ending.text).chain(&report.ending.caveats) {
            page.paragraph(INDENT, sentence);
        }
    }
    let shortcomings = sections::shortcomings(report);
    if !shortcomings.is_empty() {
        page.heading("Notes");
        shortcomings.iter().for_each(|sentence| page.paragraph("  - ", sentence));
    }
}

fn conclusions(page: &mut Page, report: &Report) {
    if let Some(waiting) = &report.waiting {
        page.heading(if waiting.stalled { "Stalled, smallest group first" } else { "Waiting, smallest group first" });
        page.paragraph(INDENT, &waiting.last_seen());
        sections::stalls(page, INDENT, report, usize::MAX);
        sections::own_code_stall(report).inspect(|sentence| page.paragraph(INDENT, sentence));
    }
    if !report.stacks.is_empty() {
        page.heading("Stacks when last seen, outermost first");
        samples::stack_lines(report).iter().for_each(|line| page.line(format!("{INDENT}{line}")));
    }
    let findings: Vec<_> = report.findings.iter().filter(|finding| finding.kind != FindingKind::Stall).collect();
    if !findings.is_empty() || report.stalls.is_empty() {
        page.heading("Findings");
    }
    if report.findings.is_empty() {
        page.line(format!("{INDENT}{}", sections::no_findings(report)));
    }
    for (number, finding) in (1..).zip(findings) {
        page.paragraph(
            &format!("{INDENT}{number}. "),
            &format!("{}. {}", report.title_of(finding), finding.text_and_advice()),
        );
    }
    page.heading("Efficiency");
    page.line(format!("{INDENT}{}", sections::efficiency(report)));
    waits::mpi_time(report).inspect(|line| page.line(format!("{INDENT}MPI time: {line}")));
    sections::crowding(report)
        .iter()
        .chain(&waits::roles(report))
        .for_each(|sentence| page.paragraph(INDENT, sentence));
    if let Some(nodes) = &report.node_balance {
        page.line(format!(
            "{INDENT}load balance = {} between nodes x {} within them; the busiest node is {}",
            percent(nodes.between_nodes),
            percent(nodes.within_nodes),
            nodes.busiest_node
        ));
    }
}

fn metrics(page: &mut Page, report: &Report, limit: usize) {
    let number = |value: &Value| value.as_f64().map_or_else(|| "no value".to_owned(), metric_value);
    let mut rows = Vec::new();
    for (name, value) in &report.metrics {
        match value {
            Value::Object(groups) => {
                rows.extend(groups.iter().map(|(group, value)| vec![name.clone(), group.clone(), number(value)]))
            }
            value => rows.push(vec![name.clone(), String::new(), number(value)]),
        }
    }
    if !rows.is_empty() {
        page.heading("Metrics over the whole run");
        page.table(INDENT, &["<metric", "<group", "value"], rows.into_iter(), limit.saturating_mul(4));
    }
    if !report.alerts.is_empty() {
        page.heading("Alerts");
        let rows = report.alerts.iter().map(|alert| {
            let (from, to) = alert.extent();
            let held = alert.held_seconds.map(seconds).unwrap_or_default();
            vec![seconds(from), seconds(to), held, alert.windows.to_string(), alert.text.clone()]
        });
        let [from, to] = match report.alerts.iter().all(|alert| alert.held.is_some()) {
            true => ["from", "to"],
            false => ["first fired", "last fired by"],
        };
        page.table(INDENT, &[from, to, "held for", "times", "<alert"], rows, usize::MAX);
    }
}

fn recording(page: &mut Page, report: &Report) {
    page.heading("Recording");
    page.line(format!("{INDENT}trace   {}", sections::trace(report)));
    samples::sampling(report).iter().for_each(|sentence| page.line(format!("{INDENT}stacks  {sentence}")));
    if let Some(sentence) = sections::cost(report) {
        let cost = &report.cost;
        page.paragraph(&format!("{INDENT}cost    "), &sentence);
        page.line(format!("{INDENT}        {}", sections::parts_of_cost(report)));
        page.line(format!("{INDENT}memory  at most {} on a rank", bytes(cost.peak_memory_bytes)));
        page.line(format!("{INDENT}clocks  agree within {}", seconds(report.clock_error_seconds)));
    }
    if !report.nested_runs.is_empty() {
        page.heading(&format!("This directory holds {}", counted(report.nested_runs.len() as u64, "more run")));
        report.nested_runs.iter().for_each(|run| page.line(format!("{INDENT}{}", sections::report_command(run))));
    }
}
