//! What is remembered of the windows: their load, their calls, their waits and their alerts.

use super::alerts::Alerts;
use crate::model::WindowLoad;
use crate::wait_states::Sampled;
use rankfold_archive::digest::CallSum;
use rankfold_reducer::calls::CallId;
use rankfold_reducer::decided::DecidedWindow;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct WindowSums {
    pub timeline: Vec<WindowLoad>,
    pub calls: BTreeMap<CallId, CallSum>,
    pub alerts: Alerts,
    pub waits: Sampled,
}

impl WindowSums {
    pub fn add(&mut self, window: &DecidedWindow) {
        let load = WindowLoad::of(window);
        for (call, counters) in &window.calls {
            self.calls.entry(*call).or_default().absorb((*counters).into());
        }
        self.alerts.add(window);
        self.waits.add(window);
        self.timeline.push(load);
    }
}
