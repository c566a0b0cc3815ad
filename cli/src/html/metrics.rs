//! The users' metrics over time. Where values are merged, the lowest and the highest stay.

use super::pack::{budget, packed_within, rounded, shown};
use rankfold_reducer::decided::MetricValue;
use serde_json::{Value, json};

/// A metric with more groups is drawn as their mean and range.
const MAX_LINES: usize = 8;

#[derive(Default)]
pub struct Metrics {
    metrics: Vec<Metric>,
    columns: usize,
}

#[derive(Default)]
struct Metric {
    name: String,
    /// For each column, over all groups.
    all: Vec<Extent>,
    /// For each column, the group with the highest value.
    highest: Vec<String>,
    groups: Vec<(String, Vec<Extent>)>,
    has_many_groups: bool,
}

#[derive(Clone, Copy)]
struct Extent {
    low: f64,
    high: f64,
    sum: f64,
    count: f64,
}

impl Extent {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, sum: 0.0, count: 0.0 };

    fn with(self, other: &Self) -> Self {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Self { low, high, sum: self.sum + other.sum, count: self.count + other.count }
    }
}

fn add_value(columns: &mut Vec<Extent>, column: usize, value: f64) {
    columns.resize(column + 1, Extent::EMPTY);
    columns[column] = columns[column].with(&Extent { low: value, high: value, sum: value, count: 1.0 });
}

/// The first item that `matches`, which is made if there is none.
fn find_or_add<T>(items: &mut Vec<T>, matches: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> &mut T {
    let position = items.iter().position(matches).unwrap_or_else(|| {
        items.push(make());
        items.len() - 1
    });
    &mut items[position]
}

impl Metrics {
    pub fn add(&mut self, column: usize, values: &[(String, MetricValue)]) {
        self.columns = column + 1;
        for (name, value) in values {
            let new = || Metric { name: name.clone(), ..Metric::default() };
            let metric = find_or_add(&mut self.metrics, |metric| metric.name == *name, new);
            match value {
                MetricValue::Job(value) => metric.add(column, "", *value),
                MetricValue::Groups(groups) => groups.iter().for_each(|(group, it)| metric.add(column, group, *it)),
            }
        }
    }

    pub fn pack(&self) -> String {
        packed_within(budget::METRICS, self.columns, |points| {
            let per_point = self.columns.div_ceil(points).max(1);
            let metrics: Vec<_> = self.metrics.iter().map(|metric| metric.describe(per_point)).collect();
            json!({ "columnsPerPoint": per_point, "metrics": metrics })
        })
    }
}

impl Metric {
    fn add(&mut self, column: usize, group: &str, value: Option<f64>) {
        let Some(value) = value else { return };
        self.highest.resize(column + 1, String::new());
        if self.all.get(column).is_none_or(|extent| value > extent.high) {
            group.clone_into(&mut self.highest[column]);
        }
        add_value(&mut self.all, column, value);
        if !self.has_many_groups {
            let (_, line) = find_or_add(&mut self.groups, |(name, _)| name == group, || (group.into(), Vec::new()));
            add_value(line, column, value);
            self.has_many_groups = self.groups.len() > MAX_LINES;
        }
    }

    fn describe(&self, per_point: usize) -> Value {
        // Counts stay exact.
        let short = |value: f64| if value.fract() == 0.0 { value } else { rounded(value) };
        let line = |name: &str, columns: &[Extent]| {
            let points = columns.chunks(per_point).map(|columns| columns.iter().fold(Extent::EMPTY, Extent::with));
            let points = points.map(|point| match point {
                Extent { count: 0.0, .. } => Vec::new(),
                Extent { low, high, .. } if low == high => vec![short(low)],
                Extent { low, high, sum, count } => vec![short(sum / count), short(low), short(high)],
            });
            json!({ "name": shown(name), "points": points.collect::<Vec<_>>() })
        };
        let (lines, highest): (Vec<_>, Vec<_>) = if self.has_many_groups {
            let points = self.all.chunks(per_point).zip(self.highest.chunks(per_point));
            let highest = points.filter_map(|(extents, names)| {
                extents.iter().zip(names).max_by(|a, b| a.0.high.total_cmp(&b.0.high)).map(|(_, name)| shown(name))
            });
            (vec![line("mean of the groups", &self.all)], highest.collect())
        } else {
            (self.groups.iter().map(|(name, columns)| line(name, columns)).collect(), Vec::new())
        };
        json!({ "name": shown(&self.name), "lines": lines, "highest": highest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::html::pack::unpacked;

    #[test]
    fn one_node_among_many_keeps_its_peak_and_its_name() {
        let mut metrics = Metrics::default();
        for column in 1..3 {
            let value = |node| Some(if (column, node) == (2, 70) { 101.0 } else { 1.0 });
            let nodes = (0..100).map(|node| (format!("n{node}"), value(node))).collect();
            metrics.add(column, &[("load".into(), MetricValue::Groups(nodes))]);
        }
        let metric = &unpacked(&metrics.pack())["metrics"][0];
        assert_eq!(metric["lines"][0]["points"], json!([[], [1.0], [2.0, 1.0, 101.0]]));
        assert_eq!(metric["highest"][2], "n70");
    }
}
