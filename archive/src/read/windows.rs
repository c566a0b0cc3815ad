//! The run's windows in order: those that the root decided, then those that are folded here.

use super::Run;
use super::file::name;
use super::undecided::Undecided;
use crate::records::Record;
use rankfold_reducer::decided::DecidedWindow;

#[derive(Clone, Debug, PartialEq)]
pub struct RunWindow {
    pub window: DecidedWindow,
    /// False if the reader folded it from the ranks' own records, which some ranks may lack. No
    /// verdict chose its representatives, so their events need not be in the run.
    pub decided: bool,
}

impl Run {
    pub fn windows(&self) -> impl Iterator<Item = RunWindow> {
        let folded = Undecided::new(self).map(|window| RunWindow { window, decided: false });
        self.decided_windows().map(|window| RunWindow { window, decided: true }).chain(folded)
    }

    /// How many windows the timeline holds, without reading them.
    pub fn decided_window_count(&self) -> usize {
        self.timeline.decided_windows
    }

    pub(super) fn decided_windows(&self) -> impl Iterator<Item = DecidedWindow> {
        self.timeline_records(name::WINDOW, self.timeline.window_bytes.clone()).filter_map(|record| match record {
            Record::Window(window) => Some(*window),
            _ => None,
        })
    }
}
