//! What can still be said, and advised, where no one cause can be named.

use super::parts::Parts;
use crate::findings::context::Context;
use crate::model::Cause;
use crate::text::{capitalised, percent};
use rankfold_reducer::usage::{Figure, SHORTEST_READING};

/// The causes with a tenth of the excess or more, and their shares, the largest first.
fn notable(parts: &Parts) -> impl Iterator<Item = (Cause, f64)> {
    parts.ranked().map(|(cause, seconds)| (cause, seconds / parts.total())).into_iter().filter(|part| part.1 >= 0.1)
}

pub(super) fn mixture(parts: &Parts) -> String {
    let name = |cause| match cause {
        Cause::Work => "on a processor",
        Cause::Contention => "in the run queue",
        Cause::Blocked => "asleep",
        Cause::Paging => "in page faults",
        Cause::SlowProcessor => "lost to a slower processor",
        Cause::Unknown => "off the processor, for a reason that this kernel does not give",
    };
    let named: Vec<_> = notable(parts).map(|(cause, share)| format!("{} {}", percent(share), name(cause))).collect();
    let because = if named.len() > 1 { ", because the evidence is mixed" } else { "" };
    format!("The cause is unknown{because}: the excess is {}.", named.join(", "))
}

pub(super) fn cures(parts: &Parts) -> String {
    let cure = |cause| match cause {
        Cause::Work => "divide the work more evenly",
        Cause::Contention => "give the ranks idle processors of their own",
        Cause::Blocked => "look in that code for a sleep or a wait",
        Cause::Paging => "reuse memory in place of touching more",
        Cause::SlowProcessor => "try other cores",
        Cause::Unknown => "look for a sleep, or for another program on those processors",
    };
    match notable(parts).map(|(cause, _)| cure(cause)).collect::<Vec<_>>()[..] {
        [first, second, ..] => format!("Each part has its own cure: {first}, and {second}."),
        _ => format!("{}.", capitalised(cure(parts.ranked()[0].0))),
    }
}

/// The evidence and the advice for an imbalance that comes and goes too quickly for the kernel's figures.
pub(super) fn of_whole_run(context: &Context) -> (String, String) {
    let rank = &context.mean_rank;
    let share = |figure| percent(crate::ratio(rank.get(figure), rank.compute));
    let mut evidence = "The cause is unknown, because it changes too quickly.".to_owned();
    if rank.usage.get(Figure::ComputeRunqueue).is_some() {
        let [asleep, ready] = [Figure::ComputeBlocked, Figure::ComputeRunqueue].map(share);
        evidence += &format!(" Of all ranks' computation, {asleep} was asleep and {ready} in the run queue.");
    }
    let least = SHORTEST_READING.0 / 1_000_000;
    let advice = match context.report.job.interval_seconds > SHORTEST_READING.seconds() {
        true => format!("Run again with a shorter --interval, of {least}ms at least, to see the cause."),
        false => format!("The kernel's figures are read every {least} ms at most, so go by those shares."),
    };
    (evidence, advice)
}
