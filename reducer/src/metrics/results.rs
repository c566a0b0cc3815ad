//! The root's last step: from groups' values to the load figures, the users' metrics and their alerts.

use super::evaluation::{Export, compute};
use super::graph::{Grouping, Id, is_true};
use super::set::MetricSet;
use crate::decided::{Load, MetCondition, MetricValue};
use crate::layout::Layout;
use crate::units::{Nanos, Rank};
use std::collections::BTreeMap;

pub(crate) struct Results<'a> {
    metrics: &'a MetricSet,
    layout: &'a Layout,
    job: Vec<f64>,
    /// For each operator that is reported or watched by group, its value in each group.
    by_group: BTreeMap<Id, Vec<(u32, f64)>>,
}

/// For how many windows in a row each alert's condition has held, if that is known.
#[derive(Debug, Default)]
pub(crate) struct Streaks(Vec<Option<u32>>);

impl Streaks {
    pub fn forget(&mut self, metrics: &MetricSet) {
        self.0 = vec![None; metrics.definitions().alerts.len()];
    }
}

impl<'a> Results<'a> {
    pub fn new(metrics: &'a MetricSet, layout: &'a Layout, mut exports: Vec<Export>) -> Self {
        let (definitions, placement) = (metrics.definitions(), metrics.placement());
        let conditions = definitions.alerts.iter().map(|alert| alert.condition);
        let mut by_group: BTreeMap<Id, Vec<_>> =
            definitions.reported().map(|(_, id, _)| id).chain(conditions).map(|id| (id, Vec::new())).collect();
        // The job's export is first, and groups overwrite only their own operators.
        exports.sort_by_key(|export| (export.grouping, export.group));
        let mut values = placement.initial.clone();
        for Export { grouping, group, values: exported } in exports {
            placement.exports[grouping as usize].iter().zip(exported).for_each(|(id, value)| values[*id] = value);
            placement.on_root[grouping as usize].iter().for_each(|id| compute(metrics.graph(), *id, &mut values));
            for (id, groups) in &mut by_group {
                if metrics.graph().vertices[*id].scope.grouping() == Some(grouping) {
                    groups.push((group, values[*id]));
                }
            }
        }
        Self { metrics, layout, job: values, by_group }
    }

    pub fn load(&self) -> Load {
        let [mean_compute, max_compute, busiest, mean_mpi, mean_io, max_wall] =
            self.metrics.placement().load.map(|id| self.job[id]);
        Load {
            mean_compute: Nanos::from_seconds(mean_compute),
            max_compute: Nanos::from_seconds(max_compute),
            busiest: Rank(busiest as u32),
            mean_mpi: Nanos::from_seconds(mean_mpi),
            mean_io: Nanos::from_seconds(mean_io),
            max_wall: Nanos::from_seconds(max_wall),
        }
    }

    /// Without `clusters`, a metric that depends on them has no value.
    pub fn metrics(&self, clusters: bool) -> Vec<(String, MetricValue)> {
        let present = |value: f64| (!value.is_nan()).then_some(value);
        let value = |id: Id, grouping| match grouping {
            _ if !clusters && self.metrics.graph().vertices[id].clustered => MetricValue::Job(None),
            Grouping::Job => MetricValue::Job(present(self.job[id])),
            _ => MetricValue::Groups(
                self.by_group[&id]
                    .iter()
                    .map(|&(group, value)| (self.label(grouping, group), present(value)))
                    .collect(),
            ),
        };
        self.metrics.definitions().reported().map(|(name, id, by)| (name.to_owned(), value(id, by))).collect()
    }

    /// An alert fires when its condition has held long enough, and not again until it has ceased to.
    /// This gives the texts of those that fire now, and all whose condition holds.
    pub fn alerts(&self, Streaks(streaks): &mut Streaks) -> (Vec<String>, Option<Vec<MetCondition>>) {
        let alerts = &self.metrics.definitions().alerts;
        streaks.resize(alerts.len(), Some(0));
        let (mut fired, mut conditions) = (Vec::new(), Vec::new());
        for ((alert, streak), number) in alerts.iter().zip(streaks).zip(0..) {
            let met = self.by_group[&alert.condition].iter().find(|(_, value)| is_true(*value));
            *streak = if met.is_some() { streak.map(|windows| windows.saturating_add(1)) } else { Some(0) };
            let has_fired = *streak == Some(alert.windows);
            conditions.extend(met.map(|_| MetCondition { alert: number, has_fired }));
            let Some((group, _)) = met.filter(|_| has_fired) else { continue };
            fired.push(match (alert.culprit, self.metrics.graph().vertices[alert.condition].scope.grouping()) {
                (Some(culprit), _) => format!("{} (rank {})", alert.text, self.job[culprit]),
                (None, None | Some(Grouping::Job)) => alert.text.clone(),
                (None, Some(by)) => format!("{} ({} {})", alert.text, by.name(), self.label(by, *group).escape_debug()),
            });
        }
        (fired, Some(conditions))
    }

    fn label(&self, grouping: Grouping, group: u32) -> String {
        let names = match grouping {
            Grouping::Node => &self.layout.nodes[..],
            Grouping::Program => &self.layout.programs[..],
            Grouping::Job | Grouping::Cluster => &[],
        };
        names.get(group as usize).cloned().unwrap_or_else(|| group.to_string())
    }
}
