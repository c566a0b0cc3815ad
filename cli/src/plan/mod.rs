//! `rankfold plan`: the network of a run or of a job's shape, and each operator's place in it.

mod graphviz;
mod text;

use crate::metric::metrics_in_force;
use crate::stdout::print_with;
use anyhow::{Result, ensure};
use rankfold_archive::Run;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::network::Network;
use rankfold_reducer::plan::Plan;
use rankfold_settings::{DECLARATIONS, Settings};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

const MOST_RANKS: u64 = 1 << 22;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job").required(true).multiple(true))]
pub struct Args {
    /// Show the plan of this run. The options below override the run's own settings
    #[arg(value_name = "DIR", group = "job", conflicts_with_all = ["nodes", "ranks", "ranks_per_node", "programs"])]
    directory: Option<PathBuf>,
    /// Plan for a job that fills this many nodes
    #[arg(long, value_name = "N", value_parser = count, group = "job", requires = "ranks_per_node")]
    nodes: Option<u32>,
    /// Plan for a job of this many ranks
    #[arg(long, short = 'n', value_name = "N", value_parser = count, group = "job", conflicts_with = "nodes")]
    ranks: Option<u32>,
    /// Plan for a job of several programs, in the order of their ranks (repeatable)
    #[arg(long = "program", value_name = "NAME=RANKS", value_parser = program, group = "job")]
    programs: Vec<(String, u32)>,
    /// How many ranks a node holds [default: all]
    #[arg(long, visible_alias = "node-size", value_name = "N", value_parser = count)]
    ranks_per_node: Option<u32>,
    /// The most ranks that merge their data in one step, as for `run`
    #[arg(long, value_name = "N")]
    fan_in: Option<String>,
    /// The most clusters of similar ranks in a window, as for `run`
    #[arg(long, value_name = "N")]
    clusters: Option<String>,
    /// Statements in the metric language (repeatable)
    #[arg(long = "metric", value_name = "TEXT")]
    metrics: Vec<String>,
    /// A file of statements, which come before those given as text
    #[arg(long, value_name = "FILE")]
    metrics_file: Option<PathBuf>,
    /// Text, or a graph for Graphviz's `dot`
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "graphviz")]
    Dot,
}

fn count(text: &str) -> Result<u32, String> {
    let text = text.trim().replace('_', ",");
    let is_as_printed = |number: u32| !text.contains(',') || rankfold_report::text::count(number.into()) == text;
    let number = text.replace(',', "").parse().ok();
    number
        .filter(|number| *number > 0 && is_as_printed(*number))
        .ok_or_else(|| "expected a whole number from 1".to_owned())
}

fn program(text: &str) -> Result<(String, u32), String> {
    let (name, ranks) = text.rsplit_once('=').ok_or("expected a name and its ranks, as in ocean=256")?;
    Ok((name.trim().to_owned(), count(ranks)?))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = args.directory.as_ref().map(Run::open).transpose()?;
    let settings = args.settings(run.as_ref())?;
    let given = settings.metric_statements()?;
    let (layout, metrics, shaping) = match &run {
        Some(run) => {
            ensure!(run.manifest().exchanged, "this run had no network: its ranks shared no communicator");
            // Statements added while it ran came too late to shape its network.
            let first = MetricSet::parse(&run.manifest().metrics)?;
            let metrics = metrics_in_force(run)?.extended(&given)?;
            (run.layout().clone(), metrics.clone(), if given.is_empty() { first } else { metrics })
        }
        None => {
            let metrics = MetricSet::parse(&given)?;
            (args.layout()?, metrics.clone(), metrics)
        }
    };
    let plan = Plan::new(&Network::generate(&layout, settings.fan_in, &shaping), &metrics, settings.clusters);
    let shown = match args.format {
        Format::Text => text::show(&plan, &layout, &settings),
        Format::Dot => graphviz::show(&plan),
    };
    print_with(|out| out.write_all(shown.as_bytes()))
}

impl Args {
    /// The command line over the run's own settings.
    fn settings(&self, run: Option<&Run>) -> Result<Settings> {
        let (metrics, metrics_file) = (self.metrics.join("\n"), self.metrics_file.clone());
        let mut settings = Settings { metrics, metrics_file, ..Settings::default() };
        for (flag, given) in [("fan-in", &self.fan_in), ("clusters", &self.clusters)] {
            let value = given.as_ref().or_else(|| run?.manifest().settings.get(flag));
            if let Some((option, value)) = DECLARATIONS.iter().find(|option| option.flag == flag).zip(value) {
                option.apply(&mut settings, &format!("--{flag}"), value.as_ref())?;
            }
        }
        Ok(settings)
    }

    fn layout(&self) -> Result<Layout> {
        let filled = self.nodes.zip(self.ranks_per_node).map(|(nodes, each)| u64::from(nodes) * u64::from(each));
        let in_programs = self.programs.iter().map(|(_, ranks)| u64::from(*ranks)).sum();
        let ranks = filled.or(self.ranks.map(u64::from)).unwrap_or(in_programs);
        ensure!(ranks <= MOST_RANKS, "a plan may have at most {MOST_RANKS} ranks, not {ranks}");
        let mut programs: Vec<_> = self.programs.iter().map(|(name, ranks)| (name.as_str(), *ranks)).collect();
        if programs.is_empty() {
            programs.push(("program", ranks as u32));
        } else {
            ensure!(in_programs == ranks, "the programs have {in_programs} ranks, but the job has {ranks}");
        }
        Ok(Layout::in_blocks(self.ranks_per_node.unwrap_or(ranks as u32), &programs))
    }
}
