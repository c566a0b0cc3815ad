//! What `top` says, as lines of text that the live view and `--once` share.

use super::snapshot::Snapshot;
use crate::contrast::{Contrast, Trait};
use rankfold_reducer::decided::{DecidedWindow, MetricValue};
use rankfold_reducer::usage::Figure;
use rankfold_report::model::{FindingKind, Waiting, WindowFigures, WindowLoad};
use rankfold_report::rank_set::RankSet;
use rankfold_report::text::{
    self, Page, bytes, capitalised, coarse_seconds, count, counted, metric_value, percent, printable, shortened,
};

const PLAIN_WINDOWS: usize = 10;
const MOST_FINDINGS: usize = 3;
const MOST_GROUPS: usize = 4;
const RANK_LIST_WIDTH: usize = 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    /// Beside a chart of the windows, and with trends drawn in block characters.
    Live,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Normal,
    Quiet,
    Alarm,
    Of(Trait),
}

/// All its text is safe to print.
pub struct Section {
    pub title: String,
    pub lines: Vec<(String, Tone)>,
    /// Sentences may be wrapped; a table's rows are cut.
    pub is_prose: bool,
}

impl Section {
    fn prose(title: &str, lines: impl IntoIterator<Item = (String, Tone)>) -> Self {
        let lines = lines.into_iter().map(|(line, tone)| (printable(&line).into_owned(), tone)).collect();
        Self { title: title.into(), lines, is_prose: true }
    }

    fn table(title: &str, headings: &[&str], rows: impl Iterator<Item = (Vec<String>, Tone)>) -> Self {
        let (rows, tones): (Vec<_>, Vec<_>) = rows.unzip();
        let mut page = Page::default();
        if !rows.is_empty() {
            page.table("", headings, rows.into_iter(), usize::MAX);
        }
        let lines = page.finish().lines().map(String::from).zip([Tone::Quiet].into_iter().chain(tones)).collect();
        Self { title: title.into(), lines, is_prose: false }
    }
}

pub fn title(Snapshot { report, .. }: &Snapshot) -> String {
    let programs = shortened(&report.job.programs.join(" + "), 40);
    let simulated = if report.job.settings.contains_key("simulated") { " (simulated)" } else { "" };
    let (ranks, nodes) = (counted(report.ranks.into(), "rank"), counted(report.job.nodes.len() as u64, "node"));
    format!("{}{simulated}: {ranks} on {nodes}, {}", printable(&programs), coarse_seconds(report.wall_seconds))
}

pub fn state(Snapshot { report, has_ended, stamp, .. }: &Snapshot) -> String {
    let silence = stamp.seconds_since_change();
    let last_seen = report.waiting.as_ref().map(Waiting::last_seen).unwrap_or_default();
    let ago = coarse_seconds(silence);
    let state = if *has_ended {
        format!("{} {last_seen}", report.ending.text)
    } else if silence > report.longest_silence_seconds() {
        format!("Nothing written for {ago}: the job may have been killed. {last_seen}")
    } else {
        let state = report.waiting.as_ref().map_or("running", |waiting| &waiting.text);
        format!("{}; last written {ago} ago.", capitalised(&shortened(state, 200)))
    };
    printable(state.trim_end()).into_owned()
}

pub fn efficiency(snapshot: &Snapshot) -> String {
    format!("Efficiency: {}", text::efficiency(&snapshot.report))
}

/// The sections that have something to say, the most urgent first.
pub fn all(snapshot: &Snapshot, style: Style) -> Vec<Section> {
    let report = &snapshot.report;
    let findings = report.findings.iter().filter(|finding| finding.kind != FindingKind::Stall);
    let refusals = snapshot.metric_changes.iter().filter_map(|change| {
        let reason = change.outcome.as_ref().err()?.lines().next()?;
        Some(format!("`{}` was refused: {reason}", change.statements.trim()))
    });
    let faults = report.faults.iter().map(|fault| format!("{}: {}", fault.ranks.phrase(), fault.text));
    // The end of a file that is being written looks damaged.
    let damage = report.damage.iter().filter(|_| snapshot.has_ended).take(MOST_FINDINGS).cloned();
    let (waits, tone) = if report.is_stalled() { ("Stalls", Tone::Alarm) } else { ("Waits", Tone::Normal) };
    let sections = [
        Some(Section::prose(waits, report.stalls.iter().map(|stall| (stall.text.clone(), tone)))),
        report.is_stalled().then(|| Section {
            is_prose: false,
            ..Section::prose("Stacks", text::stack_lines(report).into_iter().map(|line| (line, Tone::Normal)))
        }),
        Some(alerts(snapshot)),
        (style == Style::Plain).then(|| windows(snapshot)),
        snapshot.recent.window.as_ref().map(|window| clusters(window, report.job.interval_seconds)),
        Some(metrics(snapshot, style)),
        Some(Section::prose("MPI time", text::mpi_time(report).map(|line| (capitalised(&line), Tone::Normal)))),
        Some(Section::prose("Findings", findings.take(MOST_FINDINGS).map(|it| (it.text_and_advice(), Tone::Normal)))),
        Some(Section::prose("Problems", faults.chain(refusals).chain(damage).map(|line| (line, Tone::Normal)))),
    ];
    sections.into_iter().flatten().filter(|section| !section.lines.is_empty()).collect()
}

fn period(window: &WindowLoad, interval_seconds: f64) -> String {
    let WindowLoad { start_seconds, end_seconds, .. } = window;
    let decimals = (1.0 - interval_seconds.log10()).ceil().clamp(1.0, 4.0) as usize;
    format!("{start_seconds:.decimals$} to {end_seconds:.decimals$} s")
}

fn alerts(snapshot: &Snapshot) -> Section {
    let tone = if snapshot.has_ended { Tone::Normal } else { Tone::Alarm };
    let lines = snapshot.report.alerts.iter().map(|alert| {
        let (times, last) = (counted(alert.windows, "time"), text::seconds(alert.end_seconds));
        (format!("{} (fired {times}, last at {last})", alert.text), tone)
    });
    Section::prose("Alerts", lines)
}

fn windows(snapshot: &Snapshot) -> Section {
    let timeline = &snapshot.report.timeline;
    let rows = timeline[timeline.len().saturating_sub(PLAIN_WINDOWS)..].iter().map(|window| {
        let [parallel, balance, communication] =
            [window.parallel, window.load_balance, window.communication].map(percent);
        let when = period(window, snapshot.report.job.interval_seconds);
        let [waiting, transfer] = [window.mean_waiting_seconds, window.mean_transfer_seconds].map(|seconds| {
            seconds
                .filter(|_| window.wall_seconds > 0.0)
                .map_or_else(String::new, |seconds| percent(seconds / window.wall_seconds))
        });
        (vec![when, parallel, balance, communication, waiting, transfer, window.busiest_rank.to_string()], Tone::Normal)
    });
    Section::table(
        "Latest windows",
        &["window", "parallel", "load balance", "communication", "waiting", "transfer", "busiest rank"],
        rows,
    )
}

fn clusters(window: &DecidedWindow, interval_seconds: f64) -> Section {
    let figures = WindowFigures::of(window, []);
    let sizes: Vec<_> = figures.clusters.iter().map(|cluster| cluster.size).collect();
    let contrasts = Contrast::of_clusters(&window.clusters, &sizes);
    let mut clusters: Vec<_> = figures.clusters.iter().zip(&window.clusters).zip(contrasts).collect();
    clusters.sort_by(|((a, _), _), ((b, _), _)| b.compute_seconds.total_cmp(&a.compute_seconds));
    let rows = clusters.into_iter().map(|((figures, cluster), contrast)| {
        let wall = cluster.conduct.time.wall.seconds();
        let share = |seconds: f64| percent((wall > 0.0).then(|| seconds / wall));
        let usage = &figures.kernel.0;
        // The members' own wall time, since the representative's may be another.
        let part = |figure| usage.rate(figure).map_or_else(String::new, percent);
        let cells = vec![
            contrast.name().to_owned(),
            share(figures.compute_seconds),
            share(figures.mpi_seconds),
            share(figures.io_seconds),
            part(Figure::Runqueue),
            part(Figure::Blocked),
            usage.get(Figure::Rss).map_or_else(String::new, bytes),
            count(cluster.conduct.calls),
            bytes(cluster.conduct.sent),
            figures.members.brief(RANK_LIST_WIDTH),
        ];
        (cells, contrast.parts().map_or(Tone::Normal, |(main, _)| Tone::Of(main)))
    });
    let title = format!("Clusters from {}", period(&figures.load, interval_seconds));
    let headings = ["<cluster", "compute", "MPI", "I/O", "run queue", "blocked", "RSS", "calls", "sent", "<ranks"];
    let mut section = Section::table(&title, &headings, rows);
    let unheard = (0..).zip(&window.membership).filter(|(_, cluster)| usize::from(**cluster) >= sizes.len());
    let unheard: RankSet = unheard.map(|(rank, _)| rank).collect();
    if !unheard.is_empty() {
        section.lines.push((format!("No record yet from {}", unheard.phrase()), Tone::Alarm));
    }
    section
}

fn metrics(snapshot: &Snapshot, style: Style) -> Section {
    let history = &snapshot.recent.metrics;
    let rows = history.back().into_iter().flatten().map(|(name, value)| {
        let earlier = history.iter().map(|metrics| match metrics.iter().find(|(other, _)| other == name) {
            Some((_, MetricValue::Job(value))) => *value,
            _ => None,
        });
        let shown = match value {
            MetricValue::Job(value) if style == Style::Live => format!("{:10} {}", number(*value), trend(earlier)),
            MetricValue::Job(value) => number(*value),
            MetricValue::Groups(groups) => highest_groups(groups),
        };
        (vec![name.clone(), shown], Tone::Normal)
    });
    Section::table("Metrics", &["<metric", "<in that window"], rows)
}

fn number(value: Option<f64>) -> String {
    value.map_or_else(|| "-".into(), metric_value)
}

fn highest_groups(groups: &[(String, Option<f64>)]) -> String {
    let mut groups: Vec<_> = groups.iter().collect();
    groups.sort_by(|a, b| b.1.unwrap_or(f64::MIN).total_cmp(&a.1.unwrap_or(f64::MIN)));
    let mut listed: Vec<_> = groups.iter().take(MOST_GROUPS).map(|it| format!("{}: {}", it.0, number(it.1))).collect();
    listed.extend((groups.len() > MOST_GROUPS).then(|| format!("and {} more", groups.len() - MOST_GROUPS)));
    listed.join(", ")
}

/// One block for each value, on a scale that includes zero.
fn trend(values: impl Iterator<Item = Option<f64>> + Clone) -> String {
    const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (low, high) = values.clone().flatten().fold((0.0, 0.0), |(low, high), it| (it.min(low), it.max(high)));
    let block = |value: f64| BLOCKS[(((value - low) / (high - low) * 7.0).round() as usize).min(7)];
    values.map(|value| value.map_or(' ', block)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trend_leaves_gaps_and_survives_a_flat_zero() {
        assert_eq!(trend([Some(0.0), None, Some(3.0), Some(7.0)].into_iter()), "▁ ▄█");
        assert_eq!(trend([Some(0.0), Some(0.0)].into_iter()), "▁▁");
    }

    #[test]
    fn of_many_groups_the_highest_are_named() {
        let groups: Vec<_> = (0..6).map(|node| (format!("n{node}"), (node != 5).then_some(f64::from(node)))).collect();
        assert_eq!(highest_groups(&groups), "n4: 4, n3: 3, n2: 2, n1: 1, and 2 more");
    }
}
