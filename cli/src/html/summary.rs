//! The report model as the page gets it: long lists keep their costliest rows, and ranks are binned.

use super::pack::{budget, packed_within, rounded, shown, shown_name};
use rankfold_reducer::usage::Figure;
use rankfold_report::model::{CallFigures, CallPath, RankFigures, Report, Waiting};
use rankfold_report::text::{self, shell_quoted};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;

const MAX_ROWS: usize = 3000;
const MAX_RANK_BARS: usize = 1024;

pub fn pack(report: &Report, end_seconds: f64) -> String {
    let job = &report.job;
    let with_share = |call: Named<'_, CallFigures>| {
        let share = report.share_of_job(call.figures.seconds).filter(|_| !call.figures.outside_wall);
        let mut row = json!(call);
        row["share"] = json!(share);
        row
    };
    let calls: Vec<_> = by_cost(&report.calls, |call| call.seconds).into_iter().map(with_share).collect();
    let files = by_cost(&report.files, |file| file.total.seconds);
    let regions = by_cost(&report.regions, |region| region.seconds);
    let findings: Vec<_> =
        report.findings.iter().map(|it| Named { name: report.title_of(it).into(), figures: it }).collect();
    let command: Vec<_> = job.command.iter().map(|word| shell_quoted(word)).collect();
    let ranks_per_bar = report.per_rank.len().div_ceil(MAX_RANK_BARS).max(1);
    let bars: Vec<_> = report.per_rank.chunks(ranks_per_bar).map(|ranks| rank_bar(ranks, &job.nodes)).collect();
    let mut measured: Vec<_> = report.per_rank.iter().filter(|rank| !rank.kernel.0.is_empty()).collect();
    measured.sort_by(|a, b| b.compute_seconds.unwrap_or(0.0).total_cmp(&a.compute_seconds.unwrap_or(0.0)));
    let kernel: Vec<_> = measured.iter().take(MAX_RANK_BARS).map(|rank| kernel_row(rank)).collect();
    let functions = report.functions.as_deref().unwrap_or_default();
    let call_paths = report.call_paths.as_deref().unwrap_or_default();
    let path_rows: Vec<_> = call_paths.iter().take(MAX_ROWS).map(path_row).collect();
    let sampling = text::sampling(report).map(|sentence| format!("There are {sentence}."));
    let sampling: Vec<_> = sampling.into_iter().chain(text::sampling_caveats(report)).collect();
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
            "lastSeen": report.waiting.as_ref().map(Waiting::last_seen),
            "efficiency": report.efficiency,
            "nodeBalance": report.node_balance,
            "imbalance": { "seconds": report.imbalance.seconds.over_ranks, "share": report.imbalance.share.over_ranks },
            "trace": report.trace,
            "cost": report.cost,
            "clockError": report.clock_error_seconds,
            "ranksPerBar": ranks_per_bar,
            "bars": bars,
            "findings": first(&findings, rows),
            "groups": first(&report.groups, rows),
            "kernel": { "rows": kernel[..kernel.len().min(rows)], "total": measured.len() },
            "calls": first(&calls, rows),
            "sites": first(&report.sites, rows),
            "functions": first(functions, rows),
            "callPaths": { "rows": path_rows[..path_rows.len().min(rows)], "total": call_paths.len() },
            "sampling": sampling,
            "stacks": first(&stacks, rows),
            "files": first(&files, rows),
            "regions": first(&regions, rows),
            "metrics": first(&metric_rows(report), rows),
            "alerts": first(&report.alerts, rows),
            "faults": first(&report.faults, rows),
            "damage": first(&report.damage, rows),
            "symbolNotes": first(&report.symbol_notes, rows),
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

fn first<T: Serialize>(items: &[T], rows: usize) -> Value {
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

/// The mean times of some neighbouring ranks, and the extremes of their computation.
fn rank_bar(ranks: &[RankFigures], nodes: &[String]) -> Option<Value> {
    let known: Vec<_> = ranks.iter().filter_map(|rank| Some((rank.compute_seconds?, rank))).collect();
    let (most, busiest) = known.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let mean = |of: fn(&RankFigures) -> Option<f64>| {
        rounded(known.iter().filter_map(|(_, rank)| of(rank)).sum::<f64>() / known.len() as f64)
    };
    Some(json!({
        "compute": mean(|rank| rank.compute_seconds),
        "mpi": mean(|rank| rank.mpi_seconds),
        "io": mean(|rank| rank.io_seconds),
        "least": rounded(known.iter().map(|(compute, _)| *compute).fold(f64::INFINITY, f64::min)),
        "most": rounded(*most),
        "busiest": busiest.rank,
        "node": busiest.node.and_then(|node| nodes.get(node as usize)),
    }))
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
