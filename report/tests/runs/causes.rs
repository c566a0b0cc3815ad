//! The rules for causes, on figures that are written here. They cover what a test machine cannot produce.

use crate::script::{Script, assert_near, computing};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::Figure::{self, *};
use rankfold_reducer::usage::{Binding, CpuSet, Growth, Kind, Placement, Quota, Trend};
use rankfold_reducer::window::RankWindow;
use rankfold_report::model::{Cause, Finding, FindingKind};

/// A window of a second. The computation runs, waits in the run queue and is blocked as given, and MPI spins.
fn window([cpu, runqueue, blocked]: [f64; 3], more: &[(Figure, f64)]) -> RankWindow {
    let times = [(ComputeCpu, cpu), (ComputeRunqueue, runqueue), (ComputeBlocked, blocked)];
    let totals = [(Cpu, 1.0 - runqueue - blocked), (Runqueue, runqueue), (Blocked, blocked)];
    let stored = |&(figure, value): &(Figure, f64)| {
        (figure, (value * if figure.kind() == Kind::Time { 1e9 } else { 1.0 }) as u64)
    };
    let zeros =
        [ThreadsCpu, ThreadsRunqueue, SystemCpu, Throttled, PageFaults, MajorFaults].map(|figure| (figure, 0.0));
    let usage = zeros.iter().chain(&times).chain(&totals).chain(more).map(stored).collect();
    RankWindow { usage, ..computing(&[(1, 2, cpu + runqueue + blocked)]) }
}

/// Ten windows of four ranks, of which rank 2 is slow.
fn script(slow: RankWindow, typical: RankWindow) -> Script {
    Script::new(4, 10, |rank, _| if rank == 2 { slow.clone() } else { typical.clone() })
}

#[track_caller]
fn assert_cause(script: &Script, cause: Cause, words: &str) -> Finding {
    let finding = script.report().findings.into_iter().find(|finding| finding.cause.is_some()).expect("a finding");
    assert!(finding.cause == Some(cause) && finding.text.contains(words), "{finding:#?}");
    finding
}

fn typical() -> RankWindow {
    window([0.5, 0.0, 0.0], &[])
}

fn cpus(text: &str) -> CpuSet {
    text.to_owned().try_into().unwrap()
}

fn bound(mut script: Script, sets: [&str; 4], idle: &str) -> Script {
    for (totals, set) in script.totals.iter_mut().zip(sets) {
        totals.placement = Placement { idle: Some(cpus(idle)), ..Placement::default() };
        totals.placement.add(&cpus(set), Nanos::ZERO, totals.run.time.wall, &totals.run.usage);
    }
    script
}

#[test]
fn spreading_work_saves_the_maximum_less_the_mean_and_removing_a_cause_saves_the_excess() {
    let saving = |times, cause| assert_cause(&script(window(times, &[]), typical()), cause, "100% of the excess");
    assert_near(saving([0.9, 0.0, 0.0], Cause::Work).recoverable_seconds, 3.0);
    assert_near(saving([0.5, 0.4, 0.0], Cause::Contention).recoverable_seconds, 4.0);
    assert_near(saving([0.5, 0.0, 0.4], Cause::Blocked).recoverable_seconds, 4.0);
}

#[test]
fn a_saving_ends_at_the_next_slowest_rank() {
    let times = [[0.2, 0.0, 0.0], [0.55, 0.0, 0.0], [0.2, 0.0, 0.7], [0.2, 0.0, 0.0]];
    let script = Script::new(4, 10, |rank, _| window(times[rank as usize], &[]));
    assert_near(assert_cause(&script, Cause::Blocked, "slept").recoverable_seconds, 3.5);
}

#[test]
fn where_all_ranks_wait_for_a_device_the_wait_is_work_to_spread() {
    let script = script(window([0.02, 0.0, 0.88], &[]), window([0.02, 0.0, 0.48], &[]));
    assert_near(assert_cause(&script, Cause::Blocked, "The other ranks mostly wait too").recoverable_seconds, 3.0);
}

#[test]
fn turns_may_save_more_and_have_no_cause_in_windows_that_share_a_reading() {
    let sleeps = window([0.5, 0.0, 0.4], &[]);
    let in_turns = |rank, number| if u64::from(rank) == number % 4 { sleeps.clone() } else { typical() };
    let mut script = Script::new(4, 12, in_turns);
    assert_cause(&script, Cause::Blocked, "or more if turns share a window");
    script.manifest.interval = Nanos::from_millis(20);
    assert_cause(&script, Cause::Unknown, "17% was asleep");
}

#[test]
fn mixed_or_missing_evidence_is_unknown() {
    assert_cause(&script(window([0.7, 0.0, 0.2], &[]), typical()), Cause::Unknown, "50% asleep");
    let without_schedstat = |times| {
        let mut window = window(times, &[]);
        [Runqueue, Blocked, ComputeRunqueue, ComputeBlocked].into_iter().for_each(|it| window.usage.set(it, None));
        window
    };
    let typical = without_schedstat([0.5, 0.0, 0.0]);
    let off = script(without_schedstat([0.5, 0.4, 0.0]), typical.clone());
    let one_part = assert_cause(&off, Cause::Unknown, "The cause is unknown: the excess is 100% off the processor");
    assert!(one_part.text.contains("does not give"), "{}", one_part.text);
    assert_eq!(one_part.advice.unwrap(), "Look for a sleep, or for another program on those processors.");
    assert_cause(&script(without_schedstat([0.9, 0.0, 0.0]), typical), Cause::Work, "on a processor");
    assert_cause(&Script::of_seconds(4, 10, |rank, _| if rank == 2 { 0.9 } else { 0.5 }), Cause::Unknown, "Evening");
}

#[test]
fn on_a_crowded_machine_more_work_is_still_work() {
    assert_cause(
        &script(window([0.45, 0.45, 0.0], &[]), window([0.2, 0.2, 0.0], &[(Cpu, 0.5), (Runqueue, 0.5)])),
        Cause::Work,
        "wait",
    );
}

#[test]
fn a_quota_is_told_from_a_neighbour() {
    let throttled = script(window([0.5, 0.4, 0.0], &[(Throttled, 0.4)]), typical());
    assert!(
        assert_cause(&throttled, Cause::Contention, "throttled the cgroup for 4.00 s")
            .advice
            .unwrap()
            .contains("quota")
    );
    let beside_stranger = bound(script(window([0.5, 0.4, 0.0], &[]), typical()), ["0", "1", "2", "3"], "");
    assert_cause(&beside_stranger, Cause::Contention, "No other rank of this job may use processor 2");
    assert!(beside_stranger.report().findings.iter().all(|finding| finding.kind != FindingKind::Oversubscribed));
    let unbound = bound(script(window([0.5, 0.4, 0.0], &[]), typical()), ["0-3"; 4], "");
    assert_cause(&unbound, Cause::Contention, "Ranks 0-3 share processors 0-3. They are enough");
}

#[test]
fn swapping_and_huge_pages_are_paging_but_system_calls_are_work() {
    let swapping = window([0.52, 0.0, 0.38], &[(PageFaults, 900.0), (MajorFaults, 900.0)]);
    assert_cause(&script(swapping, typical()), Cause::Paging, "9,000 page faults that needed the disk");
    let in_kernel = [(SystemCpu, 0.4), (PageFaults, 200.0)];
    assert_cause(&script(window([0.9, 0.0, 0.0], &in_kernel), typical()), Cause::Work, "on a processor");
    let growing = Script::new(4, 10, |rank, number| match rank {
        2 => window([0.9, 0.0, 0.0], &[in_kernel[0], in_kernel[1], (Rss, 4e8 * number as f64)]),
        _ => window([0.5, 0.0, 0.0], &[(Rss, 1e6)]),
    });
    assert_cause(&growing, Cause::Paging, "2,000 page faults");
}

#[test]
fn more_work_that_brings_its_share_of_faults_is_work() {
    let working = |cpu: f64| window([cpu, 0.0, 0.0], &[(SystemCpu, cpu / 2.0), (PageFaults, cpu * 1e6)]);
    assert_cause(&script(working(0.98), working(0.5)), Cause::Work, "on a processor");
}

#[test]
fn counters_tell_a_slow_processor_from_more_instructions() {
    let counted =
        |cpu, cycles, instructions| window([cpu, 0.0, 0.0], &[(Cycles, cycles), (Instructions, instructions)]);
    let low_clock = script(counted(1.0, 1.5e9, 3e9), counted(0.5, 3e9, 7e9));
    assert_near(
        assert_cause(&low_clock, Cause::SlowProcessor, "1.50 GHz against the other ranks' 3.00").recoverable_seconds,
        5.0,
    );

    // An MPI that sleeps adds no instructions, so the counts of the two sides can be compared.
    let sleeping = window([0.5, 0.0, 0.0], &[(Cpu, 0.5), (Blocked, 0.5), (Cycles, 1.5e9), (Instructions, 3e9)]);
    assert_cause(&script(counted(1.0, 3e9, 3e9), sleeping.clone()), Cause::SlowProcessor, "1.00 a cycle against");
    assert_cause(&script(counted(1.0, 3e9, 6e9), sleeping), Cause::Work, "at least 2.00 times the instructions");
}

#[test]
fn a_main_thread_that_sleeps_is_judged_by_its_helpers() {
    let joining =
        |wait, running, waiting| window([0.01, 0.0, wait], &[(ThreadsCpu, running), (ThreadsRunqueue, waiting)]);
    assert_cause(&script(joining(0.89, 3.6, 0.0), joining(0.49, 2.0, 0.0)), Cause::Work, "other threads");
    assert_cause(&script(joining(0.89, 2.0, 0.4), joining(0.49, 2.0, 0.0)), Cause::Contention, "run queue");
}

fn crowding(script: &Script) -> Option<Finding> {
    script.report().findings.into_iter().find(|finding| finding.kind == FindingKind::Oversubscribed)
}

fn halved() -> RankWindow {
    window([0.49, 0.49, 0.0], &[(Cpu, 0.5), (Runqueue, 0.5)])
}

#[test]
fn two_ranks_on_one_processor_are_counted_once() {
    let mut script = Script::new(4, 10, |rank, _| if rank < 2 { halved() } else { window([0.49, 0.0, 0.0], &[]) });
    script.manifest.launcher = "srun".into();
    let script = bound(script, ["0", "0", "2", "3"], "1");
    let finding = crowding(&script).unwrap();
    assert!(finding.text.starts_with("Ranks 0-1 share processor 0 throughout the run: 2.0 threads"), "{finding:#?}");
    assert!(
        finding.text.contains("1 idle processor (1)") && finding.advice.unwrap().contains("`srun --cpu-bind=cores`")
    );
    let contention = assert_cause(&script, Cause::Contention, "Ranks 0-1 share processor 0.");
    assert!((4.9..5.2).contains(&(finding.recoverable_seconds + contention.recoverable_seconds)));
}

#[test]
fn a_full_node_cannot_be_cured_by_binding() {
    let advice = crowding(&bound(Script::new(4, 10, |_, _| halved()), ["0-1"; 4], "")).unwrap().advice.unwrap();
    assert!(advice.starts_with("Binding alone cannot cure it") && !advice.contains("On this node"), "{advice}");
    let advice = crowding(&bound(Script::new(4, 10, |_, _| halved()), ["0"; 4], "1-2")).unwrap().advice.unwrap();
    assert!(!advice.contains("On this node"), "three processors do not go round: {advice}");
}

#[test]
fn equal_numbers_on_other_nodes_and_sleeping_ranks_are_no_crowd() {
    let mut apart = bound(Script::new(4, 10, |_, _| halved()), ["0"; 4], "");
    (apart.layout.nodes, apart.layout.node_of) = (["a", "b", "c", "d"].map(String::from).into(), vec![0, 1, 2, 3]);
    assert!(crowding(&apart).is_none());
    assert!(apart.summary().contains("waited for a processor 50% of their time"));
    assert!(crowding(&bound(Script::new(4, 10, |_, _| window([0.1, 0.1, 0.78], &[])), ["0"; 4], "")).is_none());
}

#[test]
fn a_rank_that_waits_for_its_processor_and_holds_nobody_up_is_named() {
    let times = |rank| if rank < 2 { [0.45, 0.45, 0.0] } else { [0.9, 0.0, 0.0] };
    let summary = bound(Script::new(4, 10, |rank, _| window(times(rank), &[])), ["0", "1", "2", "3"], "").summary();
    assert!(summary.contains("mostly ranks 0-1."), "{summary}");
    let spins = |_, _| window([0.01, 0.0, 0.4], &[(Cpu, 0.1), (Runqueue, 0.5)]);
    assert!(!Script::new(4, 10, spins).summary().contains("waited for a processor"));
}

#[test]
fn ranks_under_one_small_quota_are_a_crowd() {
    let throttled = |_, _| window([0.49, 0.49, 0.0], &[(Cpu, 0.5), (Runqueue, 0.5), (Throttled, 2.0)]);
    let mut script = bound(Script::new(4, 10, throttled), ["0-63"; 4], "4-63");
    script.totals.iter_mut().for_each(|totals| totals.placement.quota = Some(Quota { processors: 2.0, cgroup: 7 }));
    let text = crowding(&script).unwrap().text;
    assert!(text.contains("Ranks 0-3 share a cgroup's quota of 2.0 processors") && !text.contains("idle"), "{text}");
}

#[test]
fn ranks_that_share_a_limit_fill_it_together_even_if_they_were_killed() {
    let growing = |rank: u32, number: u64| {
        let trend = Trend {
            since: Nanos::ZERO,
            until: Nanos::from_millis(1000 * (number as i64 + 1)),
            bytes_a_second: 10 << 20,
        };
        let growth = Growth { trend, rss: 500 << 20, limit: 8 << 30, room: 6000 << 20, cgroup: 9 };
        RankWindow { growth: (rank % 2 == 1).then_some(growth), ..typical() }
    };
    for script in [Script::new(4, 10, growing), Script::new(4, 10, growing).killed()] {
        let finding = script.report().findings.remove(0);
        assert_eq!((finding.kind, finding.ranks.to_string()), (FindingKind::MemoryGrowth, "1,3".into()));
        assert!(
            finding
                .text
                .contains("20.0 MiB a second in all, they would fill a cgroup's limit of 8.0 GiB in another 5 min"),
            "{}",
            finding.text
        );
        assert_near(finding.growth.unwrap().seconds_to_limit, 300.0);
    }
}

#[test]
fn a_rank_keeps_its_longest_bindings() {
    let mut placement = Placement::default();
    for (second, processor) in (0..).zip([7].repeat(5).into_iter().chain(10..40)) {
        let [since, until] = [second, second + 1].map(|second| Nanos::from_millis(1000 * second));
        placement.add(&CpuSet::from_iter([processor]), since, until, &typical().usage);
    }
    let Binding { cpus: longest, time, .. } = placement.longest().unwrap();
    assert_eq!((placement.bindings.len(), longest, time.seconds()), (Placement::MOST_BINDINGS, &cpus("7"), 5.0));
}
