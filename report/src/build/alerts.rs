//! Follows each alert from the window in which its condition began to hold until it ceased to.

use crate::model::Alert;
use rankfold_reducer::decided::DecidedWindow;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Alerts {
    /// In the order in which they first fired.
    pub fired: Vec<Alert>,
    /// The conditions that held in the last window, by their statement's number.
    holding: BTreeMap<u32, Holding>,
}

#[derive(Clone, Copy)]
struct Holding {
    since_seconds: f64,
    /// Its position in `fired`, once it has held long enough.
    alert: Option<usize>,
}

impl Alerts {
    pub fn add(&mut self, window: &DecidedWindow) {
        let (start, end) = (window.start.seconds(), window.end.seconds());
        let fired: Vec<_> = window.alerts.iter().map(|text| self.fire(text, start, end)).collect();
        let (mut fired, before) = (fired.into_iter(), std::mem::take(&mut self.holding));
        for met in window.conditions_met.iter().flatten() {
            let mut holding = before.get(&met.alert).copied().unwrap_or(Holding { since_seconds: start, alert: None });
            if met.has_fired {
                holding.alert = fired.next();
            }
            if let Some(position) = holding.alert {
                self.fired[position].hold(holding.since_seconds, end);
            }
            self.holding.insert(met.alert, holding);
        }
    }

    fn fire(&mut self, text: &str, start_seconds: f64, end_seconds: f64) -> usize {
        let position = self.fired.iter().position(|alert| alert.text == text).unwrap_or_else(|| {
            self.fired.push(Alert { text: text.to_owned(), start_seconds, ..Alert::default() });
            self.fired.len() - 1
        });
        self.fired[position].windows += 1;
        self.fired[position].end_seconds = end_seconds;
        position
    }
}

impl Alert {
    fn hold(&mut self, from: f64, to: f64) {
        let spans = self.held.get_or_insert_default();
        let counted_until = match spans.last_mut() {
            Some([_, end]) if *end >= from => std::mem::replace(end, to),
            _ => {
                spans.push([from, to]);
                from
            }
        };
        *self.held_seconds.get_or_insert(0.0) += to - counted_until;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rankfold_reducer::decided::MetCondition;
    use rankfold_reducer::units::Nanos;

    /// A window of one second for each letter: the condition is `m`et, `f`ires, does `n`ot hold, or fires
    /// in a run that does not say what held (`o`).
    fn followed(letters: &str) -> Alert {
        let mut alerts = Alerts::default();
        for (letter, second) in letters.chars().zip(0..) {
            let met = "mf".contains(letter).then_some(MetCondition { alert: 3, has_fired: letter == 'f' });
            alerts.add(&DecidedWindow {
                start: Nanos::from_millis(1000 * second),
                end: Nanos::from_millis(1000 * (second + 1)),
                alerts: Vec::from_iter("fo".contains(letter).then(|| "slow".to_owned())),
                conditions_met: (letter != 'o').then(|| Vec::from_iter(met)),
                ..DecidedWindow::default()
            });
        }
        alerts.fired.remove(0)
    }

    #[test]
    fn an_alert_holds_from_before_it_fires_until_its_condition_ends() {
        let alert = followed("nmnmfmmnmf");
        assert_eq!(
            (alert.held, alert.held_seconds, alert.windows),
            (Some(vec![[3.0, 7.0], [8.0, 10.0]]), Some(6.0), 2)
        );
    }

    #[test]
    fn a_run_that_does_not_say_what_held_gets_no_length() {
        let alert = followed("no");
        assert_eq!((alert.held, alert.held_seconds, alert.start_seconds), (None, None, 1.0));
    }
}
