//! Says why slow ranks are slow, with the evidence, the advice and the saving that fit.

mod contrast;
mod parts;
mod undecided;

pub(in crate::findings) use contrast::{Contrast, Side};

use super::{Imbalance, are_neighbours};
use crate::findings::context::Context;
use crate::findings::processors::{Neighbours, processors};
use crate::model::Cause;
use crate::rank_set::RankSet;
use crate::ratio;
use crate::text::{count, percent, seconds};
use parts::{Parts, clock_rate, instructions};
use rankfold_archive::totals::SampleSource;
use rankfold_reducer::usage::{Figure, SHORTEST_READING};
use undecided::{cures, mixture, of_whole_run};

/// The windows with figures must hold this share of the imbalance.
const COVERED: f64 = 0.5;

pub(super) struct Diagnosis {
    pub cause: Cause,
    /// `None` for a run without the kernel's figures.
    pub evidence: Option<String>,
    pub advice: String,
    /// Begins the sentence on the saving. `None` if that is to spread the work.
    pub remedy: Option<&'static str>,
    pub saving: f64,
}

/// What the slow ranks are to the rest of the job. It decides how their work can be spread.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Peers,
    SerialSection,
    CoupledPart,
}

impl Imbalance {
    pub(super) fn diagnose(&self, context: &Context, standing: Standing) -> Diagnosis {
        let contrast = &self.contrast;
        let unknown = |evidence: Option<&str>, advice: &str| Diagnosis {
            cause: Cause::Unknown,
            evidence: evidence.map(str::to_owned),
            advice: advice.to_owned(),
            remedy: None,
            saving: self.saving,
        };
        if context.mean_rank.usage.get(Figure::ComputeCpu).is_none() {
            return unknown(
                None,
                "This run lacks the kernel's figures. `rankfold doctor` says if a new one would have them.",
            );
        }
        if self.within_windows > self.saving / 2.0 || self.is_quicker_than_readings(context) {
            return match self.is_all_on_processors(context) {
                true => Diagnosis {
                    cause: Cause::Work,
                    ..unknown(Some("The ranks computed on a processor nearly all the time."), spread_work(standing))
                },
                false => {
                    let (evidence, advice) = of_whole_run(context);
                    unknown(Some(&evidence), &advice)
                }
            };
        }
        if contrast.excess() < COVERED * (self.saving - self.within_windows) || !contrast.knows(Figure::ComputeCpu) {
            let evidence = "The cause is unknown: the kernel's figures for that time are missing, for the slow ranks or for the others.";
            return unknown(Some(evidence), "See whether the other ranks had finished or paused by then.");
        }

        let parts = Parts::of(contrast);
        let (cause, part) = parts.dominant();
        let share = percent((part / parts.total()).min(1.0));
        let they = if self.ranks.len() == 1 { "it" } else { "they" };
        // Without a cause of their own, the slow ranks would be as quick as the next ones.
        let own_saving = contrast.lead.min(part * contrast.most / contrast.slow.compute);
        let found = |evidence: String, advice: &str, remedy| Diagnosis {
            cause,
            evidence: Some(evidence),
            advice: advice.to_owned(),
            remedy,
            saving: if remedy.is_some() { own_saving } else { self.saving },
        };
        match cause {
            Cause::Work => found(
                format!("The cause is more work: {share} of the excess is time on a processor{}.", of_work(contrast)),
                spread_work(standing),
                None,
            ),
            Cause::Contention => {
                let (company, advice) = company(&self.ranks, self.span, contrast, context);
                let evidence = format!(
                    "The cause is contention: {they} waited in the run queue for {}, {share} of the excess.{company}",
                    seconds(part)
                );
                found(evidence, &advice, Some("A processor that nothing else uses"))
            }
            Cause::Blocked => {
                let evidence = format!(
                    "The cause is blocking: {they} slept or waited in the kernel, outside MPI and file I/O, for {} \
                     more than the other ranks, {share} of the excess.",
                    seconds(part)
                );
                // Then the wait stands for work that is done elsewhere, as on a GPU. It can be moved, but not removed.
                if contrast.typical.get(Figure::ComputeBlocked) >= contrast.typical.compute / 2.0 {
                    let advice = "If they wait for a device or a server, divide its work more evenly. \
                                  Otherwise look in that code for a sleep, a pipe or a lock.";
                    return found(evidence + " The other ranks mostly wait too, but for less long.", advice, None);
                }
                let advice = "Look in that code for a sleep, or a wait for a pipe, socket, lock, child process or device. \
                              Moving work to other ranks will not help.";
                found(evidence, advice, Some("Removing that wait"))
            }
            Cause::Paging => {
                let (faults, advice) = of_paging(contrast);
                let evidence = format!(
                    "The cause is paging: {they} took {faults}, which cost {}, {share} of the excess.",
                    seconds(part)
                );
                let sources = context.report.sampling.as_ref().map(|sampling| &sampling.sources);
                let unseen = match sources.is_some_and(|sources| sources.contains_key(&SampleSource::Perf)) {
                    true => " These samples miss the time of faults; --sample-source timer finds its function.",
                    false => "",
                };
                found(evidence, &format!("{advice}{unseen}"), Some("Avoiding those faults"))
            }
            Cause::SlowProcessor => found(
                format!("The cause is a slow processor: {}, which explains {share} of the excess.", of_speed(contrast)),
                "Try other cores or another node. Check the clock limits, the memory's NUMA node, and what runs on \
                 the core's other hardware thread.",
                Some("A processor as quick as the others"),
            ),
            Cause::Unknown => found(mixture(&parts), &cures(&parts), None),
        }
    }

    /// Short windows share a reading, which then says nothing of those among them in which the ranks were slow.
    fn is_quicker_than_readings(&self, context: &Context) -> bool {
        const LEAST_READINGS: f64 = 4.0;
        let (interval, reading) = (context.report.job.interval_seconds, SHORTEST_READING.seconds());
        let mean_run = self.windows.len() as f64 / self.windows.chunk_by(are_neighbours).count() as f64;
        interval < reading && (self.turns.is_some() || mean_run * interval < LEAST_READINGS * reading)
    }

    /// Each turn makes all other ranks wait, so the mean rank's own excess is that much smaller than the waiting.
    fn is_all_on_processors(&self, context: &Context) -> bool {
        let off = context.mean_rank.compute - context.mean_rank.get(Figure::ComputeCpu);
        off < 0.3 * self.saving / f64::from(context.report.ranks - 1)
    }
}

fn spread_work(standing: Standing) -> &'static str {
    match standing {
        Standing::Peers => "Divide the work of that code more evenly among the ranks.",
        Standing::SerialSection => "Share that work among the ranks, or let the others go on meanwhile.",
        Standing::CoupledPart => "Give this part more of the job's ranks, and the others fewer.",
    }
}

fn of_work(contrast: &Contrast) -> String {
    let least = instructions(&contrast.slow).zip(instructions(&contrast.typical));
    let factor = least.and_then(|((least, _), (_, most))| ratio(least, most)).filter(|factor| *factor >= 1.05);
    let mut words =
        factor.map_or_else(String::new, |factor| format!(", with at least {factor:.2} times the instructions"));
    if contrast.difference(Figure::ComputeBlocked) > contrast.difference(Figure::ComputeCpu) {
        words += ", mostly in other threads than the main one";
    }
    if contrast.slow.get(Figure::ComputeRunqueue) > 0.1 * contrast.slow.compute {
        words += ", or waiting for one on this crowded machine";
    }
    words
}

/// Who else wanted the slow ranks' processors, and what to do about them.
fn company(slow: &RankSet, span: (f64, f64), contrast: &Contrast, context: &Context) -> (String, String) {
    if contrast.slow.get(Figure::Throttled) >= 0.5 * contrast.slow.get(Figure::ComputeRunqueue).max(1e-3) {
        let throttled = seconds(contrast.slow.get(Figure::Throttled));
        let evidence = format!(" A quota throttled the cgroup for {throttled}, summed over its processors.");
        return (evidence, "Ask the batch system or the container for a larger quota of processor time.".to_owned());
    }
    let stranger =
        "Find what else runs there (`ps -eLo psr,pcpu,comm`), and stop it or bind the job to other processors.";
    match Neighbours::of(slow, span, context) {
        None => (String::new(), stranger.to_owned()),
        Some(Neighbours { cpus, sharing, is_crowded }) => {
            let place = cpus.as_ref().map_or_else(|| "their processors".to_owned(), processors);
            let evidence = match (sharing.is_empty(), is_crowded) {
                (true, false) => format!(" No other rank of this job may use {place}, so something else ran there."),
                (true, true) if slow.len() == 1 => format!(" Its own threads share {place}, and no other rank does."),
                (true, true) => format!(" Their own threads share {place}, and no other rank does."),
                (false, true) => format!(" {} {place}.", context.who(&sharing, "share")),
                (false, false) => format!(
                    " {} {place}. They are enough for the job, so it is badly placed or something else ran there.",
                    context.who(&sharing, "share")
                ),
            };
            let bind = "Bind each rank and thread to a processor of its own.";
            let advice = match (sharing.is_empty(), is_crowded) {
                (true, false) => stranger.to_owned(),
                (false, false) => format!("{bind} {stranger}"),
                (_, true) => bind.to_owned(),
            };
            (evidence, advice)
        }
    }
}

fn of_paging(contrast: &Contrast) -> (String, &'static str) {
    let compared = |figure, kind: &str| {
        let [slow, typical] = [contrast.slow, contrast.typical].map(|side| count(side.get(figure) as u64));
        format!("{slow} {kind} against the other ranks' {typical}")
    };
    if contrast.difference(Figure::ComputeBlocked) > contrast.difference(Figure::ComputeCpu) {
        let advice = "Memory is swapped out, or read from mapped files. Use less memory, or fewer ranks on the node.";
        (compared(Figure::MajorFaults, "page faults that needed the disk"), advice)
    } else {
        let advice = "That code keeps touching fresh memory. Allocate its buffers once and reuse them. If the memory grows, look for a leak.";
        (compared(Figure::PageFaults, "page faults"), advice)
    }
}

fn of_speed(contrast: &Contrast) -> String {
    match clock_rate(&contrast.slow).zip(clock_rate(&contrast.typical)) {
        Some((slow, typical)) if slow < 0.9 * typical => {
            format!("the clock ran at {:.2} GHz against the other ranks' {:.2}", slow / 1e9, typical / 1e9)
        }
        _ => {
            let [slow, typical] = [contrast.slow, contrast.typical]
                .map(|side| side.get(Figure::Instructions) / side.get(Figure::Cycles).max(1.0));
            format!("the instructions took longer, at {slow:.2} a cycle against the other ranks' {typical:.2}")
        }
    }
}
