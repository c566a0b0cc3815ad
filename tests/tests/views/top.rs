//! `rankfold top` on real jobs, once and live.

use crate::{HOSTILE, HOSTILE_SHOWN};
use rankfold_tests::{Launch, Mpi, Running, marked_site, rankfold_command, rankfold_path, require_program};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Empty until there is a run.
fn once(run: &Path) -> String {
    String::from_utf8(rankfold_command().arg("top").arg(run).arg("--once").output().unwrap().stdout).unwrap()
}

/// The view that first has all of `words`.
#[track_caller]
fn wait_for_view(job: &mut Running, words: &[&str]) -> String {
    let mut view = String::new();
    job.wait_until(&words.join(", "), |job| {
        view = once(&job.run_directory());
        words.iter().all(|word| view.contains(word))
    });
    view
}

/// Runs until the file `stop` exists, with rank 1 three times as slow as the rest.
fn start_watched(mpi: &Mpi, program: &Path) -> Running {
    let metrics = "all = sum(1); programs = sum(1) by program; alert when mean(compute) / max(compute) < 0.8";
    let job = mpi.job(4, program).launch(Launch::Inside).args(["data", "2000"]);
    job.env("RANKFOLD_INTERVAL", "250ms").env("RANKFOLD_METRICS", metrics).timeout(Duration::from_secs(60)).start()
}

/// A tmux server of its own, with `rankfold top` and then a mark of its exit status in one window.
struct Terminal(TempDir);

impl Terminal {
    fn watch(run: &Path, variable: &str) -> Option<Self> {
        require_program("tmux")?;
        let terminal = Self(TempDir::new().unwrap());
        let script = r#"echo before; "$0" top "$1"; echo "ended with $?"; read -r _"#;
        let (rankfold, run) = (rankfold_path(), run.to_str().unwrap());
        let command = ["env", variable, "sh", "-c", script, rankfold.to_str().unwrap(), run];
        terminal.tmux(&[&["new-session", "-d", "-x", "100", "-y", "40"][..], &command].concat());
        Some(terminal)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket")).args(arguments);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    }

    #[track_caller]
    fn wait_for(&self, words: &str) -> String {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if screen.contains(words) {
                return screen;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "no {words:?} on the screen:\n{screen}");
            sleep(Duration::from_millis(100));
        }
    }

    fn has_red(&self) -> bool {
        let screen = self.tmux(&["capture-pane", "-p", "-e"]);
        screen.contains("[31m") || screen.contains("[38;5;1m")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn once_shows_a_running_job_in_plain_text() {
    for mpi in Mpi::all() {
        let scratch = TempDir::new().unwrap();
        let program = scratch.path().join(HOSTILE);
        fs::copy(mpi.compile("watched.c"), &program).unwrap();
        let mut job = start_watched(mpi, &program);
        let view = wait_for_view(&mut job, &["Running", "< 0.8 (fired ", "Computes much more"]);
        let words_after = |lead: &str| view.lines().find_map(|line| line.trim().strip_prefix(lead)).unwrap().trim();
        assert!(words_after("Computes much more").ends_with(" 1"), "{view}");
        assert_eq!(words_after("all "), "4");
        assert_eq!(words_after("programs "), format!("{HOSTILE_SHOWN}: 4"));
        assert!(!view.contains(|character: char| character.is_control() && character != '\n'), "{view:?}");

        fs::write(job.directory().join("stop"), "").unwrap();
        let job = job.wait();
        // Without a terminal there is nothing to keep up to date.
        let view = job.rankfold(&["top", "run"]);
        assert!(view.contains("The job reached MPI_Finalize.") && view.contains("Latest windows"), "{view}");
    }
}

#[test]
fn a_hanging_job_shows_its_stalls_smallest_group_first() {
    let Some(mpi) = Mpi::any() else { return };
    let mut job = mpi.job(4, mpi.compile("hang.c")).env("RANKFOLD_INTERVAL", "200ms").start();
    let receive = format!("rank 2 in MPI_Recv from 0 at {}", marked_site("hang.c", "receive"));
    let barrier = format!("ranks 0-1 in MPI_Barrier at {}", marked_site("hang.c", "barrier"));
    let view = wait_for_view(&mut job, &["Stalled", &receive, &barrier, "rank 3 polling"]);
    assert!(view.find(&receive) < view.find(&barrier), "{view}");

    let Some(terminal) = Terminal::watch(&job.run_directory(), "NO_COLOR=1") else { return };
    terminal.wait_for(&receive);
    assert!(!terminal.has_red());
    terminal.tmux(&["send-keys", "C-c"]);
    terminal.wait_for("ended with 0");
}

#[test]
fn the_live_view_follows_a_job_to_its_end_and_gives_the_terminal_back() {
    let Some(mpi) = Mpi::any() else { return };
    let mut job = start_watched(mpi, &mpi.compile("watched.c"));
    wait_for_view(&mut job, &["Running"]);
    let Some(terminal) = Terminal::watch(&job.run_directory(), "NO_COLOR=") else { return };
    terminal.wait_for("Computes much more");
    terminal.wait_for("100%│");
    assert!(terminal.has_red());

    terminal.tmux(&["resize-window", "-x", "3", "-y", "2"]);
    terminal.tmux(&["send-keys", "w"]);
    fs::write(job.directory().join("stop"), "").unwrap();
    let job = job.wait();
    terminal.tmux(&["resize-window", "-x", "80", "-y", "10"]);
    let screen = terminal.wait_for("The job reached MPI_Finalize.");
    assert!(!screen.contains("Findings"), "{screen}");
    terminal.wait_for("w latest windows");
    terminal.tmux(&["send-keys", "-N", "9", "PageDown"]);
    terminal.wait_for("(0 below)");

    fs::remove_dir_all(job.run_directory()).unwrap();
    terminal.wait_for("no such directory");
    terminal.tmux(&["send-keys", "q"]);
    assert!(!terminal.wait_for("ended with 0").contains("q quit"));
}

#[test]
fn a_directory_without_a_run_gets_one_line() {
    let empty = TempDir::new().unwrap();
    let output = rankfold_command().arg("top").arg(empty.path()).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && message.lines().count() == 1 && message.contains("is not a rankfold run"));
}
