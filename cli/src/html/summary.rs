//! The report model as the page gets it: long lists keep their costliest rows, and ranks are binned.

use super::pack::{budget, packed_within, rounded, shown, shown_name};
use super::rank_times::RankTimes;
use super::sentences;
use super::stand_ins::StandIns;
use rankfold_reducer::usage::Figure;
use rankfold_report::model::{Alert, CallFigures, CallPath, RankFigures, Report, UnfinishedCall};
use rankfold_report::rank_set::RankSet;
use rankfold_report::text::{self, shell_quoted};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;

const MAX_ROWS: usize = 3000;
const MAX_RANK_BARS: usize = 1024;

pub fn pack(report: &Report, times: &RankTimes, stand_ins: &StandIns<'_>, end_seconds: f64) -> String {
    let job = &report.job;
    let with_share = |call: Named<'_, CallFigures>| {
        let share = report.share_of_job(call.figures.seconds).filter(|_| !call.figures.outside_wall);
        let mut row = json!(call);
        row["share"] = json!(share);
        row["nested_seconds"] = json!(report.nested_seconds(&call.name));
        row["unfinished"] = json!(report.unfinished_count(&call.name));
        row
    };
    let calls: Vec<_> = by_cost(&report.calls, |call| call.seconds).into_iter().map(with_share).collect();
    let files = by_cost(&report.files, |file| file.total.seconds);
    let file_systems = report.file_systems.as_ref().map(|all| by_cost(all, |system| system.files.total.seconds));
    let unfinished: Vec<_> = report.unfinished.iter().map(unfinished_row).collect();
    let alerts: Vec<_> = report.alerts.iter().map(alert_row).collect();
    let regions = by_cost(&report.regions, |region| region.seconds);
    let finding_row = |(position, finding)| {
        let mut row = json!(Named { name: report.title_of(finding).into(), figures: finding });
        row["maySaveMore"] = json!(finding.may_save_more);
        row["standIns"] = json!(stand_ins.of(position));
        row
    };
    let findings: Vec<_> = report.findings.iter().enumerate().map(finding_row).collect();
    let last_stuck = report.stalls.iter().map(|stall| stall.since_seconds).reduce(f64::max);
    let command: Vec<_> = job.command.iter().map(|word| shell_quoted(word)).collect();
    let ranks_per_bar = report.per_rank.len().div_ceil(MAX_RANK_BARS).max(1);
    let bars: Vec<_> = report.per_rank.chunks(ranks_per_bar).map(|ranks| times.bar(ranks, &job.nodes)).collect();
    let groups: Vec<_> = report.groups.iter().map(|group| times.group_row(group)).collect();
    let mut measured: Vec<_> = report.per_rank.iter().filter(|rank| !rank.kernel.0.is_empty()).collect();
    measured.sort_by(|a, b| b.compute_seconds.unwrap_or(0.0).total_cmp(&a.compute_seconds.unwrap_or(0.0)));
    let kernel: Vec<_> = measured.iter().take(MAX_RANK_BARS).map(|rank| kernel_row(rank)).collect();
    let functions = report.functions.as_deref().unwrap_or_default();
    let call_paths = report.call_paths.as_deref().unwrap_or_default();
    let path_rows: Vec<_> = call_paths.iter().take(MAX_ROWS).map(path_row).collect();
    let stacks = text::stack_lines(report);

    packed_within(budget::SUMMARY, MAX_ROWS, |rows| {
        let mut part = json!({
            "complete": report.complete,
            "ranks": report.ranks,
            "nodes": job.nodes.len(),
            "wallSeconds": report.wall_seconds,
            "endSeconds": end_seconds,
            "command": command.join(" "),
            "programs": job.programs.join(", "),
            "directory": job.directory,
            "mpi": job.mpi,
            "started": job.started_unix_seconds,
            "interval": job.interval_seconds,
            "version": job.rankfold_version,
            "settings": job.settings,
            "ending": report.ending,
            "sentences": sentences::of(report, rows),
            "stalledSince": last_stuck.filter(|_| report.is_stalled()),
            "efficiency": report.efficiency,
            "notableThreads": report.efficiency.notable_threads(),
            "nodeBalance": report.node_balance,
            "imbalance": { "seconds": report.imbalance.seconds.over_ranks, "share": report.imbalance.share.over_ranks },
            "traced": [report.trace.from_seconds, report.trace.to_seconds],
            "clockError": report.clock_error_seconds,
            "ranksPerBar": ranks_per_bar,
            "bars": bars,
            "findings": first(&findings, rows),
            "groups": first(&groups, rows),
            "kernel": { "rows": kernel[..kernel.len().min(rows)], "total": measured.len() },
            "calls": first(&calls, rows),
            "sites": first(&report.site_rows, rows),
            "unfinished": first(&unfinished, rows),
            "functions": first(functions, rows),
            "callPaths": { "rows": path_rows[..path_rows.len().min(rows)], "total": call_paths.len() },
            "stacks": first(&stacks, rows),
            "files": first(&files, rows),
            "fileSystems": first(file_systems.as_deref().unwrap_or_default(), rows),
            "regions": first(&regions, rows),
            "metrics": first(&metric_rows(report), rows),
            "alerts": first(&alerts, rows),
            "nestedRuns": first(&report.nested_runs, rows),
        });
        make_showable(&mut part);
        part
    })
}

#[derive(Serialize)]
struct Named<'a, T> {
    name: Cow<'a, str>,
    #[serde(flatten)]
    figures: &'a T,
}

fn by_cost<T>(items: &BTreeMap<String, T>, seconds: fn(&T) -> f64) -> Vec<Named<'_, T>> {
    let mut rows: Vec<_> = items.iter().map(|(name, figures)| Named { name: shown_name(name), figures }).collect();
    rows.sort_by(|a, b| seconds(b.figures).total_cmp(&seconds(a.figures)));
    rows
}

pub fn first<T: Serialize>(items: &[T], rows: usize) -> Value {
    json!({ "rows": items[..items.len().min(rows)], "total": items.len() })
}

/// Those for the whole job come first, so that no metric with many groups crowds them out.
fn metric_rows(report: &Report) -> Vec<Value> {
    let row = |name: &str, group: &str, value: &Value| json!({ "name": name, "group": group, "value": value });
    let whole = report.metrics.iter().filter(|(_, value)| !value.is_object()).map(|(name, value)| row(name, "", value));
    let grouped = report.metrics.iter().flat_map(|(name, groups)| {
        groups.as_object().into_iter().flatten().map(move |(group, value)| row(name, group, value))
    });
    whole.chain(grouped).collect()
}

fn alert_row(alert: &Alert) -> Value {
    let (start, end) = alert.extent();
    json!({ "text": alert.text, "times": alert.windows, "start": start, "end": end, "held": alert.held_seconds })
}

fn unfinished_row(call: &UnfinishedCall) -> Value {
    let peers: RankSet = call.waits_for.iter().map(|(_, peer)| *peer).collect();
    json!({
        "call": call.call,
        "site": call.location.label,
        "ranks": call.ranks,
        "threads": call.count,
        "since": call.since_seconds,
        "seconds": call.seconds,
        "peers": peers,
    })
}

fn path_row(path: &CallPath) -> Value {
    let callers: Vec<_> = path.path.iter().rev().map(text::with_line).collect();
    json!({ "call": path.call, "seconds": path.seconds, "samples": path.samples, "callers": callers.join(" < ") })
}

fn kernel_row(rank: &RankFigures) -> Value {
    let figure = |figure| rank.kernel.0.number(figure);
    json!({
        "rank": rank.rank,
        "compute": rank.compute_seconds.map(rounded),
        "cpu": figure(Figure::Cpu).map(rounded),
        "runqueue": figure(Figure::Runqueue).map(rounded),
        "blocked": figure(Figure::Blocked).map(rounded),
        "threads": figure(Figure::ThreadsCpu).map(|seconds| if seconds < 0.01 { 0.0 } else { rounded(seconds) }),
        "throttled": figure(Figure::Throttled).map(rounded),
        "faults": figure(Figure::PageFaults),
        "peakRss": figure(Figure::PeakRss),
        "cpus": rank.cpus,
    })
}

fn make_showable(value: &mut Value) {
    match value {
        Value::String(text) => *text = shown(text),
        Value::Array(items) => items.iter_mut().for_each(make_showable),
        Value::Object(fields) => fields.values_mut().for_each(make_showable),
        _ => {}
    }
}
