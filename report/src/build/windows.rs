//! What is remembered of the windows: their load, their calls, their waits and their alerts.

use crate::model::{Alert, WindowLoad};
use crate::wait_states::Sampled;
use rankfold_archive::digest::CallSum;
use rankfold_reducer::calls::CallId;
use rankfold_reducer::decided::DecidedWindow;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct WindowSums {
    pub timeline: Vec<WindowLoad>,
    pub calls: BTreeMap<CallId, CallSum>,
    /// In the order in which they first fired.
    pub alerts: Vec<Alert>,
    pub waits: Sampled,
}

impl WindowSums {
    pub fn add(&mut self, window: &DecidedWindow) {
        let load = WindowLoad::of(window);
        for (call, counters) in &window.calls {
            self.calls.entry(*call).or_default().absorb((*counters).into());
        }
        for text in &window.alerts {
            let position = self.alerts.iter().position(|alert| alert.text == *text).unwrap_or_else(|| {
                self.alerts.push(Alert { text: text.clone(), start_seconds: load.start_seconds, ..Alert::default() });
                self.alerts.len() - 1
            });
            self.alerts[position].windows += 1;
            self.alerts[position].end_seconds = load.end_seconds;
        }
        self.waits.add(window);
        self.timeline.push(load);
    }
}
