//! The load in each column of time, from which the page draws the efficiencies.

use super::pack::{packed, rounded};
use rankfold_report::model::{Alert, WindowLoad};
use serde_json::json;

/// A column names at most so many of the alerts that held in it.
const MOST_ALERTS: usize = 4;

/// `alerted` says for each window whether an alert fired in it.
pub fn pack(windows: &[WindowLoad], alerts: &[Alert], alerted: &[bool], per_column: usize) -> String {
    let column = |(windows, alerted): (&[WindowLoad], &[bool])| {
        let sum = |of: fn(&WindowLoad) -> f64| rounded(windows.iter().map(of).sum());
        let known = |of: fn(&WindowLoad) -> Option<f64>| windows.iter().map(of).sum::<Option<f64>>().map(rounded);
        let balance = |window: &WindowLoad| window.load_balance.unwrap_or(1.0);
        let worst = windows.iter().min_by(|a, b| balance(a).total_cmp(&balance(b))).expect("a chunk is not empty");
        let (start, end) = (windows[0].start_seconds, windows[windows.len() - 1].end_seconds);
        let held = alerts.iter().map(|alert| rounded(seconds_held(alert, start, end))).enumerate();
        json!({
            "start": start,
            "end": end,
            "held": held.filter(|(_, seconds)| *seconds > 0.0).take(MOST_ALERTS).collect::<Vec<_>>(),
            "wall": sum(|window| window.wall_seconds),
            "meanCompute": sum(|window| window.mean_compute_seconds),
            "maxCompute": sum(|window| window.max_compute_seconds),
            "meanMpi": sum(|window| window.mean_mpi_seconds),
            "meanIo": sum(|window| window.mean_io_seconds),
            "meanWaiting": known(|window| window.mean_waiting_seconds),
            "meanTransfer": known(|window| window.mean_transfer_seconds),
            "withoutTransfer": known(|window| Some(window.transfer? * window.wall_seconds)),
            "lowestBalance": worst.load_balance.map(rounded),
            "busiest": worst.busiest_rank,
            "alerted": alerted.contains(&true),
        })
    };
    let columns: Vec<_> = windows.chunks(per_column).zip(alerted.chunks(per_column)).map(column).collect();
    packed(&json!({ "windowsPerColumn": per_column, "columns": columns }))
}

fn seconds_held(alert: &Alert, start: f64, end: f64) -> f64 {
    let spans = alert.held.as_deref().unwrap_or_default();
    let later = &spans[spans.partition_point(|[_, to]| *to <= start)..];
    later.iter().take_while(|[from, _]| *from < end).map(|[from, to]| to.min(end) - from.max(start)).sum()
}
