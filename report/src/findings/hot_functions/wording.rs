//! Says in which functions an excess is.

use super::{BEYOND_NOISE, Difference, LEAST_SEEN};
use crate::model::HotFunction;
use crate::text::{counted, percent, shortened};

/// Further functions are named if the first has less than this share, and they have at least this one.
const SPREAD: f64 = 0.7;
const WORTH_NAMING: f64 = 0.1;
/// With less than this share, the first function comes after its routine.
const THIN: f64 = 0.3;
const NAME_WIDTH: usize = 70;

fn quoted(name: &str) -> String {
    format!("`{}`", shortened(name, NAME_WIDTH))
}

impl Difference {
    /// `what` names the `whole`, as in "the excess". Empty if nothing stands out.
    pub fn sentences(&self, hot: &[HotFunction], whole: f64, what: &str) -> Vec<String> {
        let whole = whole.max(hot.iter().map(|function| function.excess_seconds).sum());
        let share = |seconds: f64| percent((seconds / whole).min(1.0));
        let named = hot.first().map_or(0.0, |first| first.inlined_excess_seconds.unwrap_or(first.excess_seconds));
        let routine = self.routine(named + LEAST_SEEN * whole).filter(|_| named < SPREAD * whole);
        let with_callees =
            |(name, seconds): &(String, f64)| (share(*seconds), format!("in {} and what it calls", quoted(name)));
        let Some(first) = hot.first() else {
            let sentence =
                |(share, place)| format!("No one function stands out, but about {share} of {what} is {place}.");
            return Vec::from_iter(routine.as_ref().map(with_callees).map(sentence));
        };
        let name = first.inlined.as_ref().unwrap_or(&first.function);
        if let Some((share, place)) = routine.as_ref().filter(|(routine, _)| routine == name).map(with_callees) {
            return vec![format!("About {share} of {what} is {place}{}.", details(first))];
        }

        let hottest = format!("in {}{}", quoted(name), details(first));
        let others = hot
            .iter()
            .skip(1)
            .take(2)
            .filter(|other| named < SPREAD * whole && other.excess_seconds >= WORTH_NAMING * whole);
        let others: Vec<_> = others
            .map(|function| format!("{} in {}", share(function.excess_seconds), quoted(&function.function)))
            .collect();
        let others =
            (!others.is_empty()).then(|| format!("Another {}.", others.join(", and ").replacen(" in ", " is in ", 1)));
        let plain = format!("About {} of {what} is {hottest}.", share(named));
        let sentences = match routine.as_ref().map(with_callees) {
            // The functions of a thinly spread excess change from run to run, and their routine does not.
            Some((all, place)) if named < THIN * whole => [
                Some(format!("About {all} of {what} is {place}.")),
                Some(format!("No one function has much of it: the most, roughly {}, is {hottest}.", share(named))),
                None,
            ],
            routine => [Some(plain), others, routine.map(|(all, place)| format!("In all, {all} is {place}."))],
        };
        sentences.into_iter().flatten().collect()
    }

    /// The user's routine through which most of the excess passes, if that is at least so many seconds.
    fn routine(&self, least: f64) -> Option<(String, f64)> {
        let (step, _, seconds) = self.carrier(&Vec::from_iter(&self.stacks), |stack| stack.with_inlined().collect())?;
        let is_telling = !["main", "MAIN", "<module>"].contains(&&*step.function.name);
        (is_telling && seconds.excess() >= least && self.stands_out(&seconds, BEYOND_NOISE))
            .then(|| (step.function.name.clone(), seconds.excess()))
    }
}

/// ``, called from `solve` (hottest line solver.c:88; 120 samples)``.
fn details(function: &HotFunction) -> String {
    let caller = function.called_from.as_ref().map(|caller| format!(", called from {}", quoted(caller)));
    // An offset in a binary without lines helps nobody.
    let line = function.site.as_ref().filter(|site| !site.contains("+0x")).map(|site| format!("hottest line {site}; "));
    let host = function.inlined.as_ref().map(|_| format!("inlined into {}, which has ", quoted(&function.function)));
    let [caller, line, host] = [caller, line, host].map(Option::unwrap_or_default);
    format!("{caller} ({line}{host}{})", counted(function.samples, "sample"))
}
