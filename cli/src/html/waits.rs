//! Who waits for whom: the ranks' figures, the matrix, and what a replay adds to the timeline.

use super::pack::{budget, packed, packed_within, rounded, shown};
use rankfold_report::model::{CriticalPath, Report, Waits};
use rankfold_report::text;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const MOST_ITEMS: usize = 1 << 14;
const MOST_ROWS: usize = 500;

pub fn pack(report: &Report) -> String {
    let Some(waits) = &report.waits else { return packed(&Value::Null) };
    let ranks = report.ranks_by_blame();
    let rank_rows = ranks.iter().take(MOST_ROWS).map(|rank| {
        let times = [rank.caused_waiting_seconds, rank.waiting_seconds, rank.transfer_seconds, rank.unsplit_seconds];
        let [caused, waiting, transfer, unsplit] = times.map(|seconds| seconds.map(rounded));
        json!({ "rank": rank.rank, "caused": caused, "waiting": waiting, "transfer": transfer, "unsplit": unsplit })
    });
    let rank_rows: Vec<_> = rank_rows.collect();
    let sentences = text::mpi_time(report).map(|line| format!("MPI time: {line}."));
    let sentences: Vec<_> = sentences.into_iter().chain(text::roles(report)).chain(waits.caveats.clone()).collect();
    let mut calls = waits.longest_calls.clone();
    calls.sort_by(|a, b| b.cmp(a));
    let mut pairs: Vec<_> =
        waits.waited_for.iter().map(|pair| (pair.rank, pair.partner, rounded(pair.seconds))).collect();
    pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
    let micros = |nanos: i64| (nanos / 100) as f64 / 10.0;

    packed_within(budget::WAITS, MOST_ITEMS, |most| {
        let (shift, cells) = matrix(waits, most);
        let call_rows = calls.iter().take(most).map(|call| {
            let lateness = call.arrival.saturating_sub(call.start);
            let times = [call.start, call.length, lateness].map(micros);
            json!([call.rank, call.thread, call.partner, call.partner_thread, times[0], times[1], times[2]])
        });
        json!({
            "method": waits.method.words(),
            "sentences": sentences.iter().map(|sentence| shown(sentence)).collect::<Vec<_>>(),
            "ranks": { "rows": rank_rows, "total": ranks.len() },
            "ranksPerCell": 1_u64 << shift,
            "cells": cells.into_iter().map(|((rank, partner), seconds)| (rank, partner, rounded(seconds))).collect::<Vec<_>>(),
            "pairs": { "rows": pairs[..pairs.len().min(MOST_ROWS)], "total": pairs.len() },
            "calls": call_rows.collect::<Vec<_>>(),
            "path": waits.critical_path.as_ref().map(|path| critical_path(path, most)),
        })
    })
}

/// Cells are two to the first power ranks wide.
fn matrix(waits: &Waits, most: usize) -> (u32, BTreeMap<(u32, u32), f64>) {
    let binned = |shift: u32| {
        let mut cells = BTreeMap::new();
        waits
            .waited_for
            .iter()
            .for_each(|pair| *cells.entry((pair.rank >> shift, pair.partner >> shift)).or_default() += pair.seconds);
        (shift, cells)
    };
    (0..u32::BITS).map(binned).find(|(_, cells)| cells.len() <= most).unwrap_or_default()
}

/// With at most so many changes of rank. Where it has more, it is looked at in longer steps.
fn critical_path(path: &CriticalPath, most: usize) -> Value {
    let runs = |stride: usize| {
        let steps: Vec<_> = path.steps.iter().step_by(stride).collect();
        (stride, Vec::from_iter(steps.chunk_by(|a, b| a == b).map(|run| (*run[0], run.len()))))
    };
    let (stride, runs) =
        (0..usize::BITS).map(|power| runs(1 << power)).find(|(_, runs)| runs.len() <= most).unwrap_or_default();
    let functions = path
        .functions
        .iter()
        .take(MOST_ROWS)
        .map(|row| json!({ "name": shown(&row.function), "seconds": rounded(row.seconds) }));
    json!({
        "seconds": path.seconds,
        "stepSeconds": path.seconds * stride as f64 / path.steps.len() as f64,
        "runs": runs,
        "ranks": { "rows": path.ranks[..path.ranks.len().min(MOST_ROWS)], "total": path.ranks.len() },
        "functions": { "rows": functions.collect::<Vec<_>>(), "total": path.functions.len() },
    })
}
