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
    /// The directory for the run. Without it, a new rankfold-PROGRAM-TIME in the working directory.
    /// An earlier run is never overwritten.
    output: Option<PathBuf> = "",
    "output" or 'o', "RANKFOLD_OUTPUT", Value("DIR"), Optional(Location);

    /// A directory under which each job makes a run of its own, which only its user can read.
    /// A root that cannot be written costs the run, and never the job. --output comes first.
    output_root: Option<PathBuf> = "",
    "output-root", "RANKFOLD_OUTPUT_ROOT", Value("DIR"), Optional(Location);

    /// Let the output root's group, such as a centre's staff, read the runs under it.
    group_readable: bool = "no",
    "group-readable", "RANKFOLD_GROUP_READABLE", Switch, YesNo;

    /// A label for the run, which rankfold list can filter by. Repeat the option for more.
    /// The variable takes several with a comma between them, and the options add to those.
    tags: BTreeMap<String, String> = "",
    "tag", "RANKFOLD_TAGS", List { value: "KEY=VALUE", separator: "," }, Tags;

    /// The length of a window, from 1ms to 24h.
    interval: Duration = "1s",
    "interval", "RANKFOLD_INTERVAL", Value("TIME"), Span(Duration::from_millis(1)..=Duration::from_secs(24 * 3600));

    /// The most clusters in a window, from 1 to 254.
    clusters: u32 = "16",
    "clusters", "RANKFOLD_CLUSTERS", Value("N"), Count(1..=254);

    /// How far ranks may differ in any feature and still share a cluster, from 0 to 1.
    tolerance: f64 = "0.05",
    "tolerance", "RANKFOLD_TOLERANCE", Value("X"), Fraction;

    /// Whose events are kept: representatives, all or none. Totals are exact for every rank in each case.
    trace: Trace = "representatives",
    "trace", "RANKFOLD_TRACE", Value("WHOSE"), Traces;

    /// Keep events only from this long after MPI_Init, such as 10m. Totals still cover the whole run.
    trace_from: Duration = "0s",
    "trace-from", "RANKFOLD_TRACE_FROM", Value("TIME"), Span(Duration::ZERO..=LONGEST_JOB);

    /// Keep events only for this long, such as 30s. Without it, to the end of the run.
    trace_for: Option<Duration> = "",
    "trace-for", "RANKFOLD_TRACE_FOR", Value("TIME"), Optional(Span(Duration::from_millis(1)..=LONGEST_JOB));

    /// The memory that a rank may use for events that await a verdict, for its table of files and for stack samples.
    memory: u64 = "32M",
    "memory", "RANKFOLD_MEMORY", Value("SIZE"), Size { least: 64 << 10 };

    /// Statements in the metric language, with a semicolon between them.
    metrics: String = "",
    "metric", "RANKFOLD_METRICS", List { value: "TEXT", separator: "\n" }, Text;

    /// A file of statements in the metric language. They come before those given as text.
    metrics_file: Option<PathBuf> = "",
    "metrics-file", "RANKFOLD_METRICS_FILE", Value("FILE"), Optional(Location);

    /// Ask MPI for MPI_THREAD_MULTIPLE and drive the exchange from a background thread,
    /// so that a rank in a long computation delays no verdict.
    progress_thread: bool = "no",
    "progress-thread", "RANKFOLD_PROGRESS_THREAD", Switch, YesNo;

    /// Leave the processor's counters of cycles and instructions alone, for a program or a tool that needs them all.
    no_counters: bool = "no",
    "no-counters", "RANKFOLD_NO_COUNTERS", Switch, YesNo;

    /// How many times a second each running thread's stack is sampled, up to 1000. 0 turns sampling off.
    sample_rate: u32 = "100",
    "sample-rate", "RANKFOLD_SAMPLE_RATE", Value("N"), Count(0..=1000);

    /// What takes the samples: perf, timer, or auto for the safest that the kernel allows.
    sample_source: SourceChoice = "auto",
    "sample-source", "RANKFOLD_SAMPLE_SOURCE", Value("WHICH"), Sources;

    /// Print no summary at the end. Warnings are still printed.
    quiet: bool = "no",
    "quiet" or 'q', "RANKFOLD_QUIET", Switch, YesNo;

    /// The number of windows over which features are averaged before clustering, from 1 (no smoothing) to 1024.
    smoothing: u32 = "1",
    "smoothing", "RANKFOLD_SMOOTHING", Value("N"), Count(1..=1024);

    /// The most members of one reduction in the network, from 2 to 65536. A larger job gets more levels.
    fan_in: u32 = "64",
    "fan-in", "RANKFOLD_FAN_IN", Value("N"), Count(2..=65536);

    /// Treat every N ranks as a node, to try a deep network on one machine. Without it, the real nodes.
    node_size: Option<u32> = "",
    "node-size", "RANKFOLD_NODE_SIZE", Value("N"), Optional(Count(1..=1 << 20));

    /// The most trace that a rank writes; later events are counted as lost. Without it, no limit.
    trace_limit: Option<u64> = "",
    "trace-limit", "RANKFOLD_TRACE_LIMIT", Value("SIZE"), Optional(Size { least: 0 });

    /// The most that a rank spills to a file in TMPDIR once its memory is full; later events are counted as lost.
    /// No event is spilled to a TMPDIR that is memory itself.
    spill_limit: u64 = "1G",
    "spill-limit", "RANKFOLD_SPILL_LIMIT", Value("SIZE"), Size { least: 0 };

    /// The most files that a rank tells apart, as far as --memory has room. The rest share one row.
    max_files: u32 = "1024",
    "max-files", "RANKFOLD_MAX_FILES", Value("N"), Count(0..=1 << 20);

    /// Give one row to files whose names differ only in their numbers, such as ckpt.00017 and ckpt.00018.
    merge_numbered_files: bool = "no",
    "merge-numbered-files", "RANKFOLD_MERGE_NUMBERED_FILES", Switch, YesNo;

    /// Directories, or patterns such as *.log, whose file I/O is left out, with a colon between them.
    /// Directories or none replace the default, and patterns alone add to it.
    io_exclude: Vec<PathBuf> = "/proc:/sys:/dev:/etc:/usr:/lib:/lib64:/bin:/sbin:/boot:/run:/var/lib:/var/run:/var/cache",
    "io-exclude", "RANKFOLD_IO_EXCLUDE", List { value: "PATHS", separator: ":" }, FileRules { default_of: Some("io-exclude") };

    /// Directories or patterns whose file I/O is recorded although it is excluded.
    /// A pattern comes before a directory, and of either kind the longest match wins.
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
