//! Puts the template, the style, the scripts and the data together.

use super::pack::shown;
use rankfold_report::model::{Report, Waiting};
use rankfold_report::text;

const TEMPLATE: &str = include_str!("page/template.html");
const STYLE: &str =
    concat!(include_str!("page/style.css"), include_str!("page/tables.css"), include_str!("page/paper.css"));
/// Each comes after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("page/data.js"),
    include_str!("page/words.js"),
    include_str!("page/dom.js"),
    include_str!("page/tooltip.js"),
    include_str!("page/address.js"),
    include_str!("page/paper.js"),
    include_str!("page/colours.js"),
    include_str!("page/fit.js"),
    include_str!("page/table.js"),
    include_str!("page/axis.js"),
    include_str!("page/gestures.js"),
    include_str!("page/keys.js"),
    include_str!("page/chart.js"),
    include_str!("page/curve.js"),
    include_str!("page/overview.js"),
    include_str!("page/efficiency.js"),
    include_str!("page/clusters.js"),
    include_str!("page/map.js"),
    include_str!("page/lanes.js"),
    include_str!("page/rows.js"),
    include_str!("page/waits.js"),
    include_str!("page/wait-overlay.js"),
    include_str!("page/shares.js"),
    include_str!("page/items.js"),
    include_str!("page/marks.js"),
    include_str!("page/reading.js"),
    include_str!("page/rank-filter.js"),
    include_str!("page/timeline.js"),
    include_str!("page/ranks.js"),
    include_str!("page/peers.js"),
    include_str!("page/usage.js"),
    include_str!("page/flames.js"),
    include_str!("page/samples.js"),
    include_str!("page/metrics.js"),
    include_str!("page/navigation.js"),
    include_str!("page/main.js"),
];
const FINDINGS_WITHOUT_SCRIPTS: usize = 20;

pub fn assemble(report: &Report, parts: &[(&str, String)]) -> String {
    let findings = report.findings.iter().take(FINDINGS_WITHOUT_SCRIPTS).map(|finding| &finding.text);
    let last_seen = report.waiting.as_ref().map(Waiting::last_seen);
    let crowded = text::crowded(report).map(|sentence| format!("There are {sentence}."));
    let sentences = [&report.ending.text]
        .into_iter()
        .chain(&report.ending.caveats)
        .chain(&last_seen)
        .chain(&crowded)
        .chain(findings);
    let part =
        |(name, text): &(&str, String)| format!("<script type=\"text/plain\" id=\"data-{name}\">{text}</script>\n");
    // Filling all slots in one pass means that no filling is searched for slots.
    let fill = |(position, piece): (usize, &str)| match (position % 2, piece) {
        (0, _) => piece.to_owned(),
        (_, "title") => escaped(&report.job.programs.join(", ")),
        (_, "sentences") => sentences.clone().map(|sentence| format!("<p>{}</p>", escaped(sentence))).collect(),
        (_, "style") => STYLE.to_owned(),
        (_, "data") => parts.iter().map(part).collect(),
        (_, "script") => SCRIPTS.iter().copied().map(without_imports).collect(),
        (_, unknown) => unreachable!("the template has no slot {unknown}"),
    };
    TEMPLATE.split("@@").enumerate().map(fill).collect()
}

/// The scripts become one module, in which they see each other's names without importing them.
fn without_imports(script: &str) -> &str {
    script.rsplit_once(".js\";\n").map_or(script, |(_, rest)| rest)
}

fn escaped(text: &str) -> String {
    shown(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::super::pack::budget::*;
    use super::*;

    #[test]
    fn the_scripts_fit_beside_the_fullest_data_in_ten_megabytes() {
        let data = [SUMMARY, CLUSTERS, METRICS, PEERS, WAITS, FLAMES, BINS, EXCERPTS, UNFINISHED, LOAD_AND_MAP];
        let own = SCRIPTS.iter().copied().map(without_imports).chain([TEMPLATE, STYLE]).map(str::len);
        let bytes: usize = own.chain(data).sum();
        assert!(bytes <= 10_000_000, "{bytes}");
    }
}
