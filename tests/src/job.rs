//! Describes a job, starts it in a scratch directory and sees that it ends.

use crate::mpi::Mpi;
use crate::process;
use crate::product::{clean_command, library, rankfold_path};
use crate::results::Finished;
use crate::turn::Turn;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::rc::Rc;
use std::thread::sleep;
use std::time::{Duration, Instant};
use tempfile::TempDir;

const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// `mpirun ./app`: without the library, unless the program is linked to it.
    Bare,
    /// `mpirun env LD_PRELOAD=librankfold.so ./app`
    Preloaded,
    /// `rankfold run -- mpirun ./app`
    Around,
    /// `mpirun rankfold run -- ./app`
    Inside,
}

/// A job's working directory, with its captured output beside it. Kept if the test fails.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(TempDir::with_prefix("job-").unwrap());
        fs::create_dir(scratch.directory()).unwrap();
        scratch
    }

    pub fn directory(&self) -> PathBuf {
        self.0.path().join("work")
    }

    fn stream(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.stream(stream)).unwrap()).into_owned()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("a job's files are kept in {}", self.0.path().display());
            self.0.disable_cleanup(true);
        }
    }
}

/// A job that has not started. `RANKFOLD_OUTPUT` is `run` in its directory, unless the test changes that.
#[must_use]
pub struct Job {
    launch: Launch,
    launcher: Vec<OsString>,
    options: Vec<OsString>,
    program: Vec<OsString>,
    variables: Vec<(OsString, Option<OsString>)>,
    timeout: Duration,
    scratch: Rc<Scratch>,
}

fn words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> impl Iterator<Item = OsString> {
    words.into_iter().map(|word| word.as_ref().to_owned())
}

impl Job {
    /// Any command, without `mpirun` and [`Launch::Bare`].
    pub fn command(program: impl AsRef<OsStr>) -> Self {
        let scratch = Rc::new(Scratch::new());
        let output = scratch.directory().join("run");
        Self {
            launch: Launch::Bare,
            launcher: Vec::new(),
            options: Vec::new(),
            program: vec![program.as_ref().to_owned()],
            variables: vec![("RANKFOLD_OUTPUT".into(), Some(output.into()))],
            timeout: Duration::from_secs(120),
            scratch,
        }
    }

    pub(crate) fn on(mpi: &Mpi, ranks: u32, program: &OsStr) -> Self {
        Self::command(program).launch(Launch::Preloaded).launcher_args(mpi.launcher(ranks)).envs(mpi.environment())
    }

    pub fn launch(mut self, launch: Launch) -> Self {
        self.launch = launch;
        self
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.program.extend(words(arguments));
        self
    }

    /// More words after `mpirun -n RANKS`.
    pub fn launcher_args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.launcher.extend(words(arguments));
        self
    }

    /// Options of `rankfold run`. They turn a preloaded job into [`Launch::Around`].
    pub fn options(mut self, options: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.options.extend(words(options));
        if self.launch == Launch::Preloaded { self.launch(Launch::Around) } else { self }
    }

    /// Sets a variable for the launcher and all ranks.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn envs(self, variables: &[(&str, &str)]) -> Self {
        variables.iter().fold(self, |job, (name, value)| job.env(name, value))
    }

    /// Lets ranks reach those of a world that they spawn, which shared memory does not.
    pub fn between_worlds(self) -> Self {
        let mpich = [("MPIR_CVAR_CH4_NETMOD", "ofi"), ("FI_PROVIDER", "tcp"), ("FI_TCP_IFACE", "lo")];
        self.env("OMPI_MCA_btl", "self,tcp").env("I_MPI_FABRICS", "ofi").env("I_MPI_SPAWN", "on").envs(&mpich)
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.variables.push((name.into(), None));
        self
    }

    /// Past this, every process of the job is killed and the test fails. Two minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Works in the directory of an earlier job.
    pub fn after(mut self, earlier: &Finished) -> Self {
        self.scratch = earlier.scratch.clone();
        self.variables[0].1 = Some(earlier.run_directory().into());
        self
    }

    /// The working directory, for input files.
    pub fn directory(&self) -> PathBuf {
        self.scratch.directory()
    }

    fn command_line(&self) -> Vec<OsString> {
        let rankfold_run = || [&[rankfold_path().into(), "run".into()], &self.options[..], &["--".into()]].concat();
        let preload = || vec!["env".into(), format!("LD_PRELOAD={}", library().display()).into()];
        let (before, between) = match self.launch {
            Launch::Bare => (vec![], vec![]),
            Launch::Preloaded => (vec![], preload()),
            Launch::Around => (rankfold_run(), vec![]),
            Launch::Inside => (vec![], rankfold_run()),
        };
        [before, self.launcher.clone(), between, self.program.clone()].concat()
    }

    /// Starts the job in the background, once no other test is running one.
    pub fn start(self) -> Running {
        let line = self.command_line();
        let turn = Turn::take();
        let mut command = clean_command(&line[0]);
        command.args(&line[1..]).current_dir(self.directory()).env(process::MARK, self.directory());
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let capture = |stream| File::create(self.scratch.stream(stream)).unwrap();
        command.stdin(Stdio::null()).stdout(capture("stdout")).stderr(capture("stderr"));
        println!("$ {}", line.join(OsStr::new(" ")).display());
        let child = command.spawn().unwrap_or_else(|error| panic!("{}: {error}", line[0].display()));
        Running { child, started: Instant::now(), timeout: self.timeout, scratch: self.scratch, _turn: turn }
    }

    /// Runs the job to its end, whatever its status.
    #[track_caller]
    pub fn finish(self) -> Finished {
        self.start().wait()
    }

    /// Runs the job, which must succeed.
    #[track_caller]
    pub fn run(self) -> Finished {
        let finished = self.finish();
        assert!(finished.status.success(), "the job ended with {}", finished.status);
        finished
    }
}

/// A job in the background. Dropping it kills whatever is left of the job.
pub struct Running {
    child: Child,
    started: Instant,
    timeout: Duration,
    scratch: Rc<Scratch>,
    _turn: Turn,
}

impl Running {
    pub fn directory(&self) -> PathBuf {
        self.scratch.directory()
    }

    pub fn run_directory(&self) -> PathBuf {
        self.directory().join("run")
    }

    /// What the job has printed so far.
    pub fn stdout(&self) -> String {
        self.scratch.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.scratch.read("stderr")
    }

    /// Fails the test if the job ends or times out before `condition` holds.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut(&Self) -> bool) {
        loop {
            let ended = self.child.try_wait().unwrap();
            if condition(self) {
                return;
            }
            assert!(ended.is_none(), "the job ended while waiting for {what}: {ended:?}");
            self.pause(what, 5 * POLL);
        }
    }

    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        self.wait_until(text, |job| job.stdout().contains(text) || job.stderr().contains(text));
    }

    #[track_caller]
    pub fn wait_for_file(&mut self, relative: impl AsRef<Path>) {
        let path = self.directory().join(relative);
        self.wait_until(&path.to_string_lossy(), |_| path.exists());
    }

    /// Signals the outermost command: `mpirun`, or `rankfold run` around it.
    pub fn signal(&self, signal: i32) {
        process::signal(self.child.id() as i32, signal);
    }

    /// Signals every process of the job, as a batch system does.
    pub fn signal_all(&self, signal: i32) {
        process::of_job(&self.directory()).into_iter().for_each(|process| process::signal(process, signal));
    }

    #[track_caller]
    pub fn signal_rank(&self, rank: u32, signal: i32) {
        process::signal(self.process_of(rank), signal);
    }

    /// The process id of a rank that has started.
    #[track_caller]
    pub fn process_of(&self, rank: u32) -> i32 {
        let rank_of = |id| ["OMPI_COMM_WORLD_RANK", "PMI_RANK"].iter().find_map(|name| process::variable_of(id, name));
        let found = process::of_job(&self.directory()).into_iter().find(|&id| rank_of(id) == Some(rank.to_string()));
        found.unwrap_or_else(|| panic!("rank {rank} is not running"))
    }

    /// Waits for the outermost command to end.
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                let (stdout, stderr, elapsed) = (self.stdout(), self.stderr(), self.started.elapsed());
                return Finished { status, stdout, stderr, elapsed, scratch: self.scratch.clone() };
            }
            self.pause("the job to end", POLL);
        }
    }

    #[track_caller]
    fn pause(&self, what: &str, length: Duration) {
        assert!(self.started.elapsed() < self.timeout, "timed out after {:?} waiting for {what}", self.timeout);
        sleep(length);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        while !process::of_job(&self.directory()).is_empty() {
            self.signal_all(libc::SIGKILL);
            sleep(POLL);
        }
        // The test runner shows this only for a test that fails.
        for text in [self.stdout(), self.stderr()] {
            let lines: Vec<_> = text.lines().collect();
            lines[lines.len().saturating_sub(60)..].iter().for_each(|line| println!("| {line}"));
        }
    }
}
