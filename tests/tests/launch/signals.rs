//! Signals reach a job under `rankfold run` as they would reach it alone.

use crate::around_script;
use rankfold_tests::{Job, rankfold_command, rankfold_path};
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// It starts no child while it waits, so each signal is noted at once and harms nothing else.
const COUNTER: &str = "trap 'echo got' TERM; trap 'exit 3' USR1; mkfifo idle; exec 3<>idle; echo ready
    while :; do read -r line <&3; done";

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(30), "timed out waiting for {what}");
        sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_signal_arrives_once_whether_it_was_sent_to_rankfold_or_to_the_whole_job() {
    let mut job = around_script(COUNTER).start();
    job.wait_for_output("ready");
    for (sent, to_all) in (1..).zip([false, true, false, true]) {
        if to_all {
            job.signal_all(libc::SIGTERM)
        } else {
            job.signal(libc::SIGTERM)
        }
        job.wait_until("the signal", |job| job.stdout().matches("got").count() >= sent);
        sleep(Duration::from_millis(400));
    }
    job.signal(libc::SIGUSR1);
    let job = job.wait();
    assert_eq!((job.status.code(), job.stdout.matches("got").count()), (Some(3), 4));
}

#[test]
fn a_command_that_dies_of_a_signal_makes_rankfold_die_of_it() {
    for signal in [libc::SIGTERM, libc::SIGSEGV, libc::SIGPIPE, libc::SIGKILL] {
        let job = around_script(&format!("ulimit -c 0; kill -{signal} $$")).finish();
        assert_eq!((job.status.signal(), job.status.core_dumped()), (Some(signal), false));
    }
}

#[test]
fn killing_rankfold_kills_the_launcher() {
    let mut job = around_script("echo $$ ready; exec sleep 600").start();
    job.wait_for_output("ready");
    let launcher = job.stdout().split(' ').next().unwrap().to_owned();
    job.signal(libc::SIGKILL);
    // A zombie has no command line.
    wait_until("the launcher to end", || fs::read(format!("/proc/{launcher}/cmdline")).unwrap_or_default().is_empty());
}

#[test]
fn the_job_inherits_the_ignored_and_blocked_signals_that_rankfold_did() {
    let show = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"];
    for state in [&["--default-signal"][..], &["--ignore-signal=HUP,PIPE,CHLD", "--block-signal=USR2"]] {
        let alone = Job::command("env").args(state).args(show).run();
        for form in [&[][..], &[("PMI_RANK", "0")]] {
            let job = Job::command("env").args(state).arg(rankfold_path()).arg("run").args(show).envs(form).run();
            assert_eq!(job.stdout, alone.stdout);
        }
    }
}

#[test]
fn rankfold_is_suspended_and_resumed_with_its_command() {
    let directory = tempfile::tempdir().unwrap();
    let mut command = rankfold_command();
    command.args(["run", "sleep", "60"]).current_dir(&directory).process_group(0).stderr(Stdio::null());
    let mut job = command.spawn().unwrap();
    let id = job.id();
    let about = |file: &str| fs::read_to_string(format!("/proc/{id}/task/{id}/{file}")).unwrap();
    // SAFETY: `killpg` touches no memory.
    let signal_group = |signal| unsafe { libc::killpg(id as i32, signal) };

    wait_until("the command and the witness", || about("children").split_whitespace().count() == 2);
    for _ in 0..3 {
        signal_group(libc::SIGTSTP);
        wait_until("rankfold to stop", || about("status").contains("(stopped)"));
        signal_group(libc::SIGCONT);
        sleep(Duration::from_millis(200));
        assert!(!about("status").contains("(stopped)"));
    }
    signal_group(libc::SIGTERM);
    assert_eq!(job.wait().unwrap().signal(), Some(libc::SIGTERM));
}
