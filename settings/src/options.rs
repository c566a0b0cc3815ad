//! The options. Parsing, `rankfold run --help` and `docs/settings.md` all come from this table.

use crate::declaration::Form::{List, Switch, Value};
use crate::declaration::{Declaration, declare};
use crate::file_rules::FileRules;
use crate::tags::Tags;
use crate::values::{
    Count, Fraction, Location, Optional, Size, SourceChoice, Sources, Span, Syntax, Text, Trace, Traces, YesNo,
};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// A year.
const LONGEST_JOB: Duration = Duration::from_secs(31_557_600);

declare! {
    /// The directory to write the run to. The default is a new rankfold-PROGRAM-TIME in the working directory.
    /// An earlier run is never overwritten.
    output: Option<PathBuf> = "",
    "output" or 'o', "RANKFOLD_OUTPUT", Value("DIR"), Optional(Location);

    /// Write each job's run to a new directory under this one, readable only by its user.
    /// If that fails, the job goes on unrecorded. --output takes precedence.
    output_root: Option<PathBuf> = "",
    "output-root", "RANKFOLD_OUTPUT_ROOT", Value("DIR"), Optional(Location);

    /// Let the output root's group, such as a centre's staff, read the runs under it.
    group_readable: bool = "no",
    "group-readable", "RANKFOLD_GROUP_READABLE", Switch, YesNo;

    /// A label for the run, which rankfold list can filter by. Repeat the option for more.
    /// In the variable, separate the tags with commas. The options add to those.
    tags: BTreeMap<String, String> = "",
    "tag", "RANKFOLD_TAGS", List { value: "KEY=VALUE", separator: "," }, Tags;

    /// The length of a window, from 1ms to 24h. Ranks are compared in each window,
    /// so a shorter one shows more exactly when a problem began.
    interval: Duration = "1s",
    "interval", "RANKFOLD_INTERVAL", Value("TIME"), Span(Duration::from_millis(1)..=Duration::from_secs(24 * 3600));

    /// The most clusters of similar ranks in a window, from 1 to 254. One rank of each cluster is traced.
    clusters: u32 = "16",
    "clusters", "RANKFOLD_CLUSTERS", Value("N"), Count(1..=254);

    /// How much ranks may differ and still share a cluster, from 0 to 1.
    /// For example, 0.05 allows five percentage points in their shares of time spent computing.
    tolerance: f64 = "0.05",
    "tolerance", "RANKFOLD_TOLERANCE", Value("X"), Fraction;

    /// Which ranks' single calls (events) are kept: representatives (one rank of each cluster), all or none.
    /// Every rank's counts and times are exact in each case.
    trace: Trace = "representatives",
    "trace", "RANKFOLD_TRACE", Value("WHOSE"), Traces;

    /// Keep events only from this long after MPI_Init, such as 10m. Totals still cover the whole run.
    trace_from: Duration = "0s",
    "trace-from", "RANKFOLD_TRACE_FROM", Value("TIME"), Span(Duration::ZERO..=LONGEST_JOB);

    /// Keep events only for this long, such as 30s. The default is to the end of the run.
    trace_for: Option<Duration> = "",
    "trace-for", "RANKFOLD_TRACE_FOR", Value("TIME"), Optional(Span(Duration::from_millis(1)..=LONGEST_JOB));

    /// The memory that rankfold may use on a rank for unwritten events, its table of files and stack samples.
    memory: u64 = "32M",
    "memory", "RANKFOLD_MEMORY", Value("SIZE"), Size { least: 64 << 10 };

    /// Your own metrics and alerts, such as 'peak = max(rss)'. Separate statements with semicolons.
    metrics: String = "",
    "metric", "RANKFOLD_METRICS", List { value: "TEXT", separator: "\n" }, Text;

    /// A file of statements in the metric language. They come before those given as text.
    metrics_file: Option<PathBuf> = "",
    "metrics-file", "RANKFOLD_METRICS_FILE", Value("FILE"), Optional(Location);

    /// Ask MPI for MPI_THREAD_MULTIPLE and send rankfold's own messages from a background thread,
    /// so that clustering and alerts keep up while a rank makes no MPI call for a long time.
    progress_thread: bool = "no",
    "progress-thread", "RANKFOLD_PROGRESS_THREAD", Switch, YesNo;

    /// Do not use the hardware counters of cycles and instructions, so that another tool can have them all.
    no_counters: bool = "no",
    "no-counters", "RANKFOLD_NO_COUNTERS", Switch, YesNo;

    /// How many times a second each running thread's stack is sampled, up to 1000. 0 turns sampling off.
    sample_rate: u32 = "100",
    "sample-rate", "RANKFOLD_SAMPLE_RATE", Value("N"), Count(0..=1000);

    /// How stacks are sampled: perf, timer, or auto for the safest that the kernel allows.
    sample_source: SourceChoice = "auto",
    "sample-source", "RANKFOLD_SAMPLE_SOURCE", Value("WHICH"), Sources;

    /// Print no summary at the end. Warnings are still printed.
    quiet: bool = "no",
    "quiet" or 'q', "RANKFOLD_QUIET", Switch, YesNo;

    /// Average each rank's behaviour over this many windows before clustering, from 1 (no smoothing) to 1024.
    smoothing: u32 = "1",
    "smoothing", "RANKFOLD_SMOOTHING", Value("N"), Count(1..=1024);

    /// The most ranks that merge their data in one step of rankfold's reduction tree, from 2 to 65536.
    /// A larger job gets more levels.
    fan_in: u32 = "64",
    "fan-in", "RANKFOLD_FAN_IN", Value("N"), Count(2..=65536);

    /// Treat every N ranks as a node, to try a deep reduction tree on one machine. The default is the real nodes.
    node_size: Option<u32> = "",
    "node-size", "RANKFOLD_NODE_SIZE", Value("N"), Optional(Count(1..=1 << 20));

    /// The largest trace that a rank may write. Later events are counted as lost. The default is no limit.
    trace_limit: Option<u64> = "",
    "trace-limit", "RANKFOLD_TRACE_LIMIT", Value("SIZE"), Optional(Size { least: 0 });

    /// How much a rank may move to a temporary file in TMPDIR once --memory is full.
    /// Later events are counted as lost. If TMPDIR is in memory, as on tmpfs, no events are moved there.
    spill_limit: u64 = "1G",
    "spill-limit", "RANKFOLD_SPILL_LIMIT", Value("SIZE"), Size { least: 0 };

    /// The most files that a rank records separately, if --memory has room. The rest share the row "other".
    max_files: u32 = "1024",
    "max-files", "RANKFOLD_MAX_FILES", Value("N"), Count(0..=1 << 20);

    /// Give one row to files whose names differ only in their numbers, such as ckpt.00017 and ckpt.00018.
    merge_numbered_files: bool = "no",
    "merge-numbered-files", "RANKFOLD_MERGE_NUMBERED_FILES", Switch, YesNo;

    /// Do not record file I/O on these directories or patterns, such as *.log. Separate them with colons.
    /// A list with a directory, or the word none, replaces the default. A list of only patterns adds to it.
    io_exclude: Vec<PathBuf> = "/proc:/sys:/dev:/etc:/usr:/lib:/lib64:/bin:/sbin:/boot:/run:/var/lib:/var/run:/var/cache",
    "io-exclude", "RANKFOLD_IO_EXCLUDE", List { value: "PATHS", separator: ":" }, FileRules { default_of: Some("io-exclude") };

    /// Record file I/O on these directories or patterns, although --io-exclude covers them.
    /// If several match, a pattern wins over a directory, and then the longest wins.
    io_include: Vec<PathBuf> = "none",
    "io-include", "RANKFOLD_IO_INCLUDE", List { value: "PATHS", separator: ":" }, FileRules { default_of: None };
}

impl Settings {
    pub fn traces_a_part(&self) -> bool {
        !self.trace_from.is_zero() || self.trace_for.is_some()
    }

    /// Every option that has a value, by its flag without the dashes, as it would be typed.
    pub fn as_typed(&self) -> BTreeMap<String, String> {
        DECLARATIONS
            .iter()
            .map(|option| (option.flag.to_owned(), option.typed(self)))
            .filter(|(_, value)| !value.is_empty())
            .collect()
    }
}
