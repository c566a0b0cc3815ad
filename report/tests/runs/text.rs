//! The summary and the text report.

use crate::script::{ALLREDUCE, IPROBE, RECV, Script, WRITE, computing, site};
use rankfold_archive::totals::{FileTotals, RegionTotals, SiteTotals};
use rankfold_reducer::calls::Counters;
use rankfold_reducer::units::Nanos;
use rankfold_report::compare::Comparison;
use rankfold_report::text;

#[test]
fn a_healthy_job_is_not_alarming() {
    let summary = Script::of_seconds(4, 3, |_, _| 0.95).summary();
    assert!(summary.contains("parallel 95% = load balance 100% x communication 95%"), "{summary}");
    assert!(
        summary.contains("Findings    none") && !summary.contains("Note") && !summary.contains("ncomplete"),
        "{summary}"
    );
}

#[test]
fn the_summary_fits_a_screen_however_much_there_is_to_say() {
    let behaviour = |rank: u32, window: u64| {
        let slow = if u64::from(rank) == window / 3 { 0.6 } else { 0.0 };
        computing(&[(1, 2, 0.05 * f64::from(rank % 9)), (2, 3 + window as u32 / 3, slow)])
    };
    let script = Script::new(200, 21, behaviour);
    assert!(script.report().findings.len() >= 7);
    let summary = script.summary();
    assert!(summary.lines().count() <= 24 && summary.lines().all(|line| line.len() <= 100), "{summary}");
    assert!(summary.contains("more findings in the report"), "{summary}");
}

#[test]
fn the_summary_tells_of_losses_faults_and_missing_traces() {
    let mut script = Script::of_seconds(4, 1, |_, _| 0.9);
    (script.totals[1].trace.lost, script.totals[2].trace.kept) = (1200, 5);
    script.totals[..2].iter_mut().for_each(|totals| totals.faults = vec!["the disk is full".into()]);
    let summary = script.summary();
    for truth in ["lost 1,200 events", "ranks 0-1: the disk is full", "traces of rank 2 are missing"] {
        assert!(summary.contains(truth), "{summary}");
    }
}

#[test]
fn the_next_command_is_quoted_for_a_shell() {
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("it's $HOME");
    Script::of_seconds(1, 1, |_, _| 0.9).write_to(&directory);
    let expected = format!("rankfold report '{}/it'\\''s $HOME'\n", parent.path().display());
    assert!(rankfold_report::summary(&directory).unwrap().ends_with(&expected));
}

#[test]
fn users_text_cannot_act_on_the_terminal() {
    let text = || "\x1b[2J\r\x07name".to_owned();
    let mut script = Script::of_seconds(2, 1, |_, _| 0.9);
    (script.manifest.command, script.layout.programs, script.windows[0].alerts) =
        (vec![text()], vec![text()], vec![text()]);
    let totals = &mut script.totals[0];
    totals.files = vec![FileTotals { path: text(), ..FileTotals::default() }];
    totals.regions = vec![RegionTotals { name: text(), ..RegionTotals::default() }];
    totals.faults = vec![text()];
    let comparison = text::comparison(&Comparison::of([script.report(), script.report()]), 9);
    for output in [script.summary(), text::full(&script.report(), 9), comparison] {
        assert!(output.contains(r"\u{1b}[2J\r\u{7}name") && !output.contains(['\x1b', '\r', '\x07']), "{output}");
    }
}

#[test]
fn absurd_figures_still_give_a_report_with_ordered_findings() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut script = Script::of_seconds(random.u32(1..5), random.u64(0..5), |rank, window| {
            f64::from((rank + window as u32) % 3) / 2.0
        });
        script.ended = random.bool();
        let mut number = || random.choice([0, 1, 1000, 1 << 30, i64::MAX, -1, i64::MIN]).unwrap();
        for window in script.windows.iter_mut().skip(seed as usize % 4) {
            let load = &mut window.load;
            [load.max_wall, load.max_compute, load.mean_compute, window.end] = [(); 4].map(|()| Nanos(number()));
        }
        for totals in &mut script.totals {
            [totals.run.time.wall, totals.run.time.own, totals.init] = [(); 3].map(|()| Nanos(number()));
            totals.run.time.activities = [(); 6].map(|()| Nanos(number()));
            for call in [ALLREDUCE, RECV, IPROBE, WRITE] {
                let [count, bytes_out, bytes_in, failed_polls] = [(); 4].map(|()| number() as u64);
                let counters = Counters { count, time: Nanos(number()), bytes_out, bytes_in };
                let mut site = SiteTotals {
                    call,
                    site: site(2),
                    counters,
                    failed_polls,
                    failed_poll_time: Nanos(number()),
                    ..SiteTotals::default()
                };
                site.sizes.add_to_bucket(number() as u8, number() as u64);
                site.durations.add_to_bucket(number() as u8, number() as u64);
                totals.sites.push(site);
            }
        }
        let report = script.report();
        assert!(
            report.findings.is_sorted_by(|left, right| left.recoverable_seconds >= right.recoverable_seconds),
            "seed {seed}"
        );
        assert!(
            script.summary().contains("rankfold report") && text::full(&report, 9).contains("Recording"),
            "seed {seed}"
        );
    }
}

#[test]
fn input_before_mpi_starts_does_not_give_a_share_above_the_whole() {
    let mut script = Script::of_seconds(1, 1, |_, _| 1.0);
    let counters = Counters { count: 1, time: Nanos::from_seconds(3.0), ..Counters::default() };
    script.totals[0].sites.push(SiteTotals { call: WRITE, counters, ..SiteTotals::default() });
    let summary = script.summary();
    assert!(summary.lines().any(|line| line.split_whitespace().take(2).eq(["write", "75%"])), "{summary}");
}

#[test]
fn a_comparison_says_when_more_ranks_do_not_divide_the_work() {
    let compared = |share| {
        let runs = [Script::of_seconds(2, 2, |_, _| 0.8), Script::of_seconds(4, 2, move |_, _| share)];
        text::comparison(&Comparison::of(runs.map(|run| run.report())), 16)
    };
    assert!(compared(0.8).contains("run 2 together compute 2.0 times") && !compared(0.4).contains("together"));
}
