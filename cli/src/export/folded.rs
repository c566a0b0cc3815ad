//! Writes the sampled stacks one to a line, as flame graph tools read them.

use crate::events::source::Source;
use rankfold_report::profile::Profile;
use rankfold_report::text::printable;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// A line's number is its time in periods of the sampling rate, since a long call is walked only once.
pub fn write(source: &mut Source<'_>, profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let manifest = source.run.manifest();
    let rate = manifest.settings.get("sample-rate").and_then(|rate| rate.parse().ok()).unwrap_or(100.0);
    let mut lines = BTreeMap::<String, f64>::new();
    for (stack, weight) in profile.stacks(&mut source.symbols, &manifest.calls, true) {
        let names: Vec<_> = stack.steps.iter().map(|step| printable(&step.function.name).replace(';', ",")).collect();
        *lines.entry(names.join(";")).or_default() += weight.seconds();
    }
    lines.into_iter().try_for_each(|(line, seconds)| writeln!(out, "{line} {}", (seconds * rate).round().max(1.0)))
}
