//! The caveats and headings of the text report, word for word, so that the page cannot say less than it does.

use super::summary::first;
use rankfold_report::model::{Report, Waiting};
use rankfold_report::text::{self, headings};
use serde_json::{Value, json};

/// With at most `rows` notes.
pub fn of(report: &Report, rows: usize) -> Value {
    let sampling = text::sampling(report).map(|sentence| format!("There are {sentence}."));
    let (parts, memory) = (text::parts_of_cost(report), text::bytes(report.cost.peak_memory_bytes));
    let cost = text::cost(report)
        .map(|cost| format!("{cost} {}. Its memory was at most {memory} on a rank.", text::capitalised(&parts)));
    json!({
        "owner": report.job.owner(),
        "lastSeen": report.waiting.as_ref().map(Waiting::last_seen),
        "crowded": text::crowded(report),
        "crowding": text::crowding(report),
        "notes": first(&text::shortcomings(report), rows),
        "noFindings": text::no_findings(report),
        "sampling": sampling.into_iter().chain(text::sampling_caveats(report)).collect::<Vec<_>>(),
        "trace": text::trace(report),
        "tracedStretch": text::traced_stretch(report),
        "cost": cost,
        "headings": {
            "groups": headings::GROUPS,
            "functions": headings::FUNCTIONS,
            "callPaths": headings::CALL_PATHS,
            "calls": headings::CALLS,
            "sites": headings::SITES,
            "files": headings::FILES,
            "fileSystems": headings::FILE_SYSTEMS,
            "regions": headings::REGIONS,
        },
    })
}
