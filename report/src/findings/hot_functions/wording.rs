//! Says in which functions an excess is.

use super::{BEYOND_NOISE, Difference, LEAST_SEEN};
use crate::model::HotFunction;
use crate::text::{counted, percent, shortened};

/// Further functions are named if the first has less than this share, and they have at least this one.
const SPREAD: f64 = 0.7;
const WORTH_NAMING: f64 = 0.1;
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
        let mut sentences = Vec::from_iter(hot.first().map(|first| {
            let caller = first.called_from.as_ref().map(|caller| format!(", called from {}", quoted(caller)));
            let host = first.inlined.as_ref().map(|_| format!("inlined into {}; ", quoted(&first.function)));
            // An offset in a binary without lines helps nobody.
            let line =
                first.site.as_ref().filter(|site| !site.contains("+0x")).map(|site| format!("hottest line {site}; "));
            format!(
                "About {} of {what} is in {}{} ({}{}{}).",
                share(named),
                quoted(first.inlined.as_ref().unwrap_or(&first.function)),
                caller.unwrap_or_default(),
                host.unwrap_or_default(),
                line.unwrap_or_default(),
                counted(first.samples, "sample"),
            )
        }));
        if named >= SPREAD * whole {
            return sentences;
        }
        let others = hot.iter().skip(1).take(2).filter(|function| function.excess_seconds >= WORTH_NAMING * whole);
        let others: Vec<_> = others
            .map(|function| format!("{} in {}", share(function.excess_seconds), quoted(&function.function)))
            .collect();
        sentences.extend(
            (!others.is_empty()).then(|| format!("Another {}.", others.join(", and ").replacen(" in ", " is in ", 1))),
        );

        if let Some((step, _, seconds)) =
            self.carrier(&Vec::from_iter(&self.stacks), |stack| stack.with_inlined().collect())
            && !["main", "MAIN", "<module>"].contains(&&*step.function.name)
            && seconds.excess() >= named + LEAST_SEEN * whole
            && self.stands_out(&seconds, BEYOND_NOISE)
        {
            let lead = match hot.is_empty() {
                true => format!("No one function stands out, but about {} of {what}", share(seconds.excess())),
                false => format!("In all, {}", share(seconds.excess())),
            };
            sentences.push(format!("{lead} is in {} and what it calls.", quoted(&step.function.name)));
        }
        sentences
    }
}
