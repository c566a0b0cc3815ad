//! What the root decides for the whole job at start-up.

use crate::abi::Mpi;
use crate::calls;
use crate::clock::read_clock;
use crate::fault;
use crate::lifecycle::process;
use rankfold_archive::records::{Manifest, TracedStretch};
use rankfold_reducer::clock_sync::ClockId;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::names;
use rankfold_reducer::startup::{Proposal, RankInfo};
use rankfold_reducer::units::Nanos;
use rankfold_settings::{Settings, Trace};
use serde::{Deserialize, Serialize};
use std::ffi::CStr;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// Without its paths, which need not be text and which only the root and the I/O filter use.
    pub settings: Settings,
    pub manifest: Manifest,
}

impl Plan {
    pub fn new(manifest: Manifest) -> Self {
        let local = process().settings.clone();
        let settings = Settings {
            output: None,
            output_root: None,
            metrics_file: None,
            io_exclude: Vec::new(),
            io_include: Vec::new(),
            ..local
        };
        Self { settings, manifest }
    }
}

/// `std::env::args_os` is empty in a library's constructor that runs before ours.
fn command_line() -> Vec<String> {
    let words = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect()
}

/// What a rank tells the others of itself.
pub struct ProcessInfo {
    pub clock: ClockId,
    pub host: String,
    pub program: String,
}

impl ProcessInfo {
    pub fn own() -> Self {
        const PROGRAM_BYTES: usize = 64;
        let mut host = [0u8; 256];
        // SAFETY: the length leaves the last byte 0.
        unsafe { libc::gethostname(host.as_mut_ptr().cast(), host.len() - 1) };
        let host = CStr::from_bytes_until_nul(&host).unwrap_or_default().to_string_lossy().into_owned();
        let words = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let path = words.split(|byte| *byte == 0).next().unwrap_or_default();
        let program = names::escaped(path.rsplit(|byte| *byte == b'/').next().unwrap_or_default());
        let program = names::within(program, PROGRAM_BYTES).into_owned();
        Self { clock: clock_id(&host), host, program }
    }

    pub fn rank_info(&self, proposal: Proposal) -> RankInfo {
        RankInfo::of_rank(self.host.clone(), self.program.clone(), self.clock, proposal)
    }
}

/// Processes read the same monotonic clock if they have one kernel and one time namespace.
fn clock_id(host: &str) -> ClockId {
    let read = |path| std::fs::read(path).unwrap_or_default();
    let (boot, offsets) = (read("/proc/sys/kernel/random/boot_id"), read("/proc/self/timens_offsets"));
    ClockId(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (host, boot, offsets)))
}

/// From this process's settings. If `speaks`, it says once what is wrong with them.
pub fn manifest(mpi: &Mpi, ranks: u32, speaks: bool) -> Manifest {
    let (settings, calls) = (&process().settings, calls::catalog());
    let say = |message: String| speaks.then(|| fault::say(&message));
    for error in &process().setting_errors {
        say(format!("{error}; going on with the default"));
    }
    if settings.trace == Trace::None && settings.traces_a_part() {
        say("--trace-from and --trace-for keep no events while --trace is none".to_owned());
    }
    let metrics = settings.metric_statements().map_err(|error| error.to_string()).and_then(|statements| {
        let metrics = MetricSet::parse(&statements).map_err(|error| error.to_string())?;
        for warning in metrics.warnings(&calls) {
            say(warning);
        }
        Ok(statements)
    });
    let metrics = metrics.unwrap_or_else(|error| {
        let (first_line, place) = error.split_once('\n').unwrap_or((&error, ""));
        if say(format!("going on without metrics: {first_line}")).is_some() && !place.is_empty() {
            fault::print(&format!("{}\n", place.trim_end()));
        }
        String::new()
    });
    Manifest {
        run_id: fastrand::u64(..) ^ read_clock(libc::CLOCK_REALTIME).0 as u64,
        rankfold_version: env!("CARGO_PKG_VERSION").to_owned(),
        ranks,
        // SAFETY: `sysconf` has no preconditions.
        processors: unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.try_into().unwrap_or(0),
        command: command_line(),
        mpi: mpi.version(),
        launcher: rankfold_settings::launcher().unwrap_or_default().to_owned(),
        started_unix_nanos: 0,
        interval: Nanos(settings.interval.as_nanos() as i64),
        cluster_limit: settings.clusters,
        tolerance: settings.tolerance,
        smoothing: settings.smoothing,
        metrics,
        settings: settings.as_typed(),
        exchanged: true,
        calls,
        origin: Some(super::origin::of_process(settings, ranks)),
        traced: TracedStretch {
            start: Nanos(settings.trace_from.as_nanos() as i64),
            end: settings.trace_for.map(|length| Nanos((settings.trace_from + length).as_nanos() as i64)),
        },
    }
}
