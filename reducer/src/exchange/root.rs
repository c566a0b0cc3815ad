//! What only the root does: decide each window, take in new metrics, and assemble the timeline.

use super::history::WATCHED;
use super::messages::Decision;
use super::pacing::Pacer;
use crate::cluster::ClusterBox;
use crate::decided::{DecidedWindow, NO_CLUSTER};
use crate::features::from_steps;
use crate::layout::Layout;
use crate::metrics::evaluation::{Dataflow, Export, GroupValues};
use crate::metrics::results::{Results, Streaks};
use crate::metrics::{Grouping, MetricSet};
use crate::network::GatherOrder;
use crate::summary::Summary;
use crate::units::WindowNumber;
use crate::waits::{Fitter, Meetings, WindowWaits};
use crate::wire::Reader;

#[derive(Debug)]
pub(super) struct Root {
    layout: Layout,
    order: GatherOrder,
    pacer: Pacer,
    streaks: Streaks,
    fitter: Fitter,
    /// With every statement accepted so far.
    metrics: MetricSet,
    /// Whether the ranks have yet to be told of some of them.
    unannounced: bool,
}

impl Root {
    pub fn new(layout: Layout, order: GatherOrder, metrics: MetricSet) -> Self {
        let (streaks, fitter) = Default::default();
        Self { layout, order, pacer: Pacer::new(), streaks, fitter, metrics, unannounced: false }
    }

    pub fn has_ended(&self) -> bool {
        self.pacer.ended()
    }

    pub fn add_metrics(&mut self, statements: &str) -> Result<WindowNumber, String> {
        if self.has_ended() {
            return Err("the job has ended".to_owned());
        }
        self.metrics = self.metrics.extended(statements).map_err(|error| error.to_string())?;
        self.unannounced = true;
        Ok(self.pacer.first_ungranted())
    }

    /// Returns the decision, the text that is to follow it, and what the sampled calls have shown.
    pub fn decide(&mut self, step: u64, summary: &mut Summary, meetings: Meetings) -> (Decision, Vec<u8>, WindowWaits) {
        let (model, waits) = self.fitter.fit(step, &summary.instances, &self.layout);
        summary.number_clusters();
        let text = if std::mem::take(&mut self.unannounced) { self.metrics.text().into() } else { Vec::new() };
        let sum = |feature: usize| summary.boxes.iter().map(|cluster| cluster.sum[feature]).sum::<f32>();
        let decision = Decision {
            grant: self.pacer.grant(step, summary.progress),
            text_bytes: text.len() as u32,
            means: WATCHED.map(|feature| from_steps(sum(feature) / self.order.ranks.len() as f32)),
            outlines: summary.boxes.iter().map(ClusterBox::outline).collect(),
            model,
            meetings,
        };
        (decision, text, waits)
    }

    /// Adds what was gathered from all ranks, and what the metrics then come to.
    pub fn complete(&mut self, window: &mut DecidedWindow, gathered: &[u8], dataflow: &Dataflow, own: &GroupValues) {
        let is_gathered = |export: &Export| matches!(export.grouping, Grouping::Node | Grouping::Program);
        let mut exports: Vec<_> = dataflow.exports(own).filter(|export| !is_gathered(export)).collect();
        let mut input = Reader(gathered);
        let mut groups = self.order.groups.iter().peekable();
        window.membership = vec![NO_CLUSTER; self.order.ranks.len()];
        for (rank, position) in self.order.ranks.iter().zip(0..) {
            window.membership[rank.index()] = input.take();
            while let Some(&(_, grouping, group)) = groups.next_if(|(after, ..)| *after == position) {
                let wanted = &dataflow.metrics.placement().exports[grouping as usize];
                if !wanted.is_empty() {
                    exports.push(Export { grouping, group, values: wanted.iter().map(|_| input.take()).collect() });
                }
            }
        }
        let results = Results::new(&dataflow.metrics, &self.layout, exports);
        window.load = results.load();
        window.metrics = results.metrics(true);
        (window.alerts, window.conditions_met) = results.alerts(&mut self.streaks);
    }
}
