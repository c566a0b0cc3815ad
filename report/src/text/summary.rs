//! The screenful that ends a job.

use super::page::Page;
use super::words::{counted, seconds, shortened};
use super::{samples, sections, tables, waits};
use crate::model::{FindingKind, Report};

pub(crate) const SUMMARY_CALLS: usize = 3;
const GROUPS: usize = 4;
const STALLS: usize = 4;
const SHORTCOMINGS: usize = 3;
/// Findings after the first are shown while the summary stays within this many lines.
const SCREEN: usize = 24;

fn lead(label: &str) -> String {
    format!("{label:12}")
}

pub(crate) fn summary(report: &Report) -> String {
    let mut page = Page::default();
    page.line(format!("rankfold summary of {}", sections::title(report)));
    let ending = (!report.complete).then_some(&report.ending.text);
    let caveats: Vec<_> = ending.into_iter().chain(&report.ending.caveats).map(String::as_str).collect();
    if !caveats.is_empty() {
        page.paragraph(&lead("Incomplete"), &caveats.join(" "));
    }
    if let Some(waiting) = report.waiting.as_ref().filter(|waiting| !waiting.stalled) {
        page.paragraph(&lead("Waiting"), &shortened(&waiting.last_seen(), 250));
    }
    sections::stalls(&mut page, &lead(if report.is_stalled() { "Stalled" } else { "" }), report, STALLS);
    let mut efficiency = Page::default();
    efficiency.line(lead("Efficiency") + &sections::efficiency(report));
    if let Some(line) = waits::mpi_time(report).filter(|_| waits::matters(report)) {
        efficiency.line(lead("MPI time") + &line);
    }
    if !report.roles.is_empty() {
        efficiency.paragraph(&lead("Roles"), &waits::roles(report).join(" "));
    }
    if let Some(sentence) = sections::crowding(report) {
        efficiency.paragraph(&lead("Processors"), &sentence);
    }

    let (rest, stacks) = (below_findings(report), samples::stack_lines(report));
    if report.is_stalled() && page.height() + stacks.len() + efficiency.height() + rest.height() < SCREEN {
        stacks
            .iter()
            .enumerate()
            .for_each(|(position, line)| page.line(lead(if position == 0 { "Stacks" } else { "" }) + line));
    }
    page.append(efficiency);
    findings(&mut page, report, SCREEN.saturating_sub(rest.height()));
    page.append(rest);
    page.finish()
}

fn findings(page: &mut Page, report: &Report, last_line: usize) {
    let findings: Vec<_> = report.findings.iter().filter(|finding| finding.kind != FindingKind::Stall).collect();
    if report.findings.is_empty() {
        page.line(lead("Findings") + sections::no_findings(report));
    }
    for (position, finding) in findings.iter().enumerate() {
        let mut paragraph = Page::default();
        paragraph.paragraph(&lead(&format!("Finding {}", position + 1)), &finding.text_and_advice());
        let is_last = position + 1 == findings.len();
        if position > 0 && page.height() + paragraph.height() + usize::from(!is_last) > last_line {
            page.line(format!(
                "{}and {} in the report",
                lead(""),
                counted((findings.len() - position) as u64, "more finding")
            ));
            return;
        }
        page.append(paragraph);
    }
}

fn below_findings(report: &Report) -> Page {
    let mut page = Page::default();
    if !report.groups.is_empty() {
        // One more row takes no more room than saying that there is one.
        let limit = if report.groups.len() == GROUPS + 1 { GROUPS + 1 } else { GROUPS };
        tables::groups(&mut page, &lead("Groups"), report, limit, 20);
    }
    let mut calls = report.costliest_calls();
    calls.truncate(SUMMARY_CALLS);
    if !calls.is_empty() {
        tables::calls_in_brief(&mut page, &lead("Calls"), report, &calls);
    }
    if let Some(first) = report.alerts.first() {
        let others =
            if report.alerts.len() > 1 { format!(", and {} more", report.alerts.len() - 1) } else { String::new() };
        let when = match first.held_seconds {
            Some(held) => format!("for {} from {}", seconds(held), seconds(first.extent().0)),
            None => format!("first in the window from {}", seconds(first.start_seconds)),
        };
        page.line(format!("{}{}, {when}{others}", lead("Alerts"), shortened(&first.text, 50)));
    }
    // What a job that was cut short has kept is only known from its traces, which a summary does not read.
    if report.complete {
        page.line(lead("Trace") + &sections::trace(report));
    }
    if let Some(cost) = sections::cost(report) {
        page.paragraph(&lead("Cost"), &cost);
    }
    let shortcomings = sections::shortcomings(report);
    for sentence in shortcomings.iter().take(SHORTCOMINGS) {
        page.paragraph(&lead("Note"), &shortened(sentence, 250));
    }
    if shortcomings.len() > SHORTCOMINGS {
        page.line(format!(
            "{}and {} in the report",
            lead(""),
            counted((shortcomings.len() - SHORTCOMINGS) as u64, "more note")
        ));
    }
    page.line(lead("Next") + &sections::report_command(&report.job.directory));
    page
}
