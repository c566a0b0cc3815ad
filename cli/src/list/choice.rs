//! Which runs are listed, and in what order.

use super::Row;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rankfold_report::headline::{Headline, State};
use std::cmp::Ordering;
use std::path::Path;
use std::time::{Duration, SystemTime};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (a repeated one takes any of its values, but every --tag must match)")]
pub struct Filters {
    /// Only this user's runs
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    user: Vec<String>,
    /// Only runs of the program with this name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    program: Vec<String>,
    /// Only runs with this tag. KEY alone matches any value
    #[arg(long, value_name = "KEY=VALUE")]
    tag: Vec<String>,
    /// Only the runs of this batch job, step or job array
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    job: Vec<String>,
    /// Only runs in this state
    #[arg(long, value_delimiter = ',', value_parser = state())]
    state: Vec<State>,
    /// Only runs that started then or later: 2026-03-01 or "2026-03-01 14:30" in UTC, or an age such as 7d
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moments(text).map(|[first, _]| first))]
    since: Option<f64>,
    /// Only runs that started then or earlier. A date without a time includes that whole day
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moments(text).map(|[_, end]| end))]
    until: Option<f64>,
}

fn state() -> impl TypedValueParser<Value = State> {
    let named = |name: String| State::ALL.into_iter().find(|state| state.name() == name).unwrap_or_default();
    PossibleValuesParser::new(State::ALL.map(State::name)).map(named)
}

/// The start and the end of the day, minute or second that `text` names, in seconds since 1970.
fn moments(text: &str) -> Result<[f64; 2], &'static str> {
    let text = text.trim();
    let seconds = |moment: SystemTime| moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    let dated = [(" 00:00:00", 86_400.0), (":00", 60.0), ("", 1.0)].into_iter().find_map(|(rest, length)| {
        let first = seconds(humantime::parse_rfc3339_weak(&format!("{}{rest}", text.trim_end_matches('Z'))).ok()?);
        Some([first, first + length])
    });
    // A bare number could be a year, or an age in any unit.
    let age = text.contains(char::is_alphabetic).then(|| humantime::parse_duration(text).ok()).flatten();
    let ago = |age: Duration| [seconds(SystemTime::now()) - age.as_secs_f64(); 2];
    dated
        .or(age.map(ago))
        .ok_or("it must be a date such as 2026-03-01, with or without 14:30, or an age such as 12h, 7d or 2M")
}

impl Filters {
    /// A run that lacks what a filter asks about does not pass it.
    pub fn admit(&self, run: &Headline) -> bool {
        let any = |wanted: &[String], matches: &dyn Fn(&str) -> bool| {
            wanted.is_empty() || wanted.iter().any(|wanted| matches(wanted.trim()))
        };
        let is_program = |wanted: &str| {
            let name = Path::new(wanted).file_name().and_then(|name| name.to_str());
            run.program.iter().flat_map(|all| all.split(" + ").chain([all.as_str()])).any(|one| Some(one) == name)
        };
        let array = run.array.as_deref().and_then(|task| task.split(['_', '[']).next());
        let ids = [run.job_id.as_deref(), run.array.as_deref(), array];
        let is_job = |wanted: &str| {
            let without_step = run.step.as_ref().and_then(|step| wanted.strip_suffix(step)?.strip_suffix('.'));
            ids.contains(&Some(wanted)) || without_step.is_some() && ids.contains(&without_step)
        };
        let has_tag = |wanted: &String| {
            let (key, value) =
                wanted.split_once('=').map_or((wanted.as_str(), None), |(key, value)| (key, Some(value)));
            let found = run.tags.as_ref().and_then(|tags| tags.get(key.trim()));
            found.is_some_and(|found| value.is_none_or(|value| value.trim() == found))
        };
        any(&self.user, &|wanted| run.user.as_deref() == Some(wanted))
            && any(&self.program, &is_program)
            && any(&self.job, &is_job)
            && self.tag.iter().all(has_tag)
            && (self.state.is_empty() || self.state.contains(&run.state))
            && self.since.is_none_or(|since| run.started_unix_seconds.is_some_and(|started| started >= since))
            && self.until.is_none_or(|until| run.started_unix_seconds.is_some_and(|started| started < until))
    }
}

/// Each also goes by its key in the JSON.
#[derive(Clone, Copy, ValueEnum)]
pub enum SortKey {
    #[value(aliases = ["recoverable_core_hours", "waste"])]
    Saving,
    #[value(alias = "core_hours")]
    CoreHours,
    #[value(aliases = ["started_unix_seconds", "date"])]
    Started,
    #[value(alias = "wall_seconds")]
    Time,
    #[value(alias = "size")]
    Ranks,
    Efficiency,
    #[value(alias = "job_id")]
    Job,
    User,
    Program,
    State,
    Finding,
    Directory,
}

/// What a run is sorted by. Numbers come before texts, so that job 99 comes before job 100.
#[derive(PartialEq, PartialOrd)]
enum Key<'a> {
    Numbers(f64, f64),
    Text(&'a str),
}

impl SortKey {
    fn of(self, row: &Row) -> Option<Key<'_>> {
        let run = &row.headline;
        let largest_first = |figure: Option<f64>| figure.map(|figure| Key::Numbers(-figure, 0.0));
        match self {
            Self::Saving => largest_first(run.recoverable_core_hours),
            Self::CoreHours => largest_first(run.core_hours),
            Self::Started => largest_first(run.started_unix_seconds),
            Self::Time => largest_first(run.wall_seconds),
            Self::Ranks => largest_first(run.ranks.map(f64::from)),
            Self::Efficiency => run.efficiency.map(|share| Key::Numbers(share, 0.0)),
            Self::Job => {
                let number =
                    |text: &str| text.split(['.', '[']).next()?.parse::<u64>().ok().map(|number| number as f64);
                let (id, step) = (run.job_id.as_deref()?, run.step.as_deref().and_then(number).unwrap_or(0.0));
                Some(number(id).map_or(Key::Text(id), |id| Key::Numbers(id, step)))
            }
            Self::User => run.user.as_deref().map(Key::Text),
            Self::Program => run.program.as_deref().map(Key::Text),
            Self::State => Some(Key::Text(run.state.name())),
            Self::Finding => run.finding.as_ref().map(|finding| Key::Text(&finding.title)),
            Self::Directory => Some(Key::Text(&row.directory)),
        }
    }

    /// Runs that lack the figure come last either way. Of equal ones, the latest comes first.
    pub fn sort(self, rows: &mut [Row], is_reversed: bool) {
        let by = |key: Self, is_reversed: bool, left: &Row, right: &Row| match (key.of(left), key.of(right)) {
            (Some(left), Some(right)) => {
                let order = left.partial_cmp(&right).unwrap_or(Ordering::Equal);
                if is_reversed { order.reverse() } else { order }
            }
            (left, right) => left.is_none().cmp(&right.is_none()),
        };
        rows.sort_by(|left, right| {
            let ties = || by(Self::Started, false, left, right).then_with(|| left.directory.cmp(&right.directory));
            by(self, is_reversed, left, right).then_with(ties)
        });
    }
}
