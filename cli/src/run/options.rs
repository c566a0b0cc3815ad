//! The options of `rankfold run`, made from the settings' declarations, and their check before a launch.

use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, ValueHint, value_parser};
use rankfold_reducer::metrics::MetricSet;
use rankfold_settings::{DECLARATIONS, Declaration, Form, SettingError, Settings, TAGS_VARIABLE, Trace, escaped_tag};
use std::env;
use std::ffi::{OsStr, OsString};

/// The options on the command line, not yet parsed.
#[derive(Default)]
pub struct Options(Vec<(&'static Declaration, OsString)>);

impl Options {
    /// The command line over the environment. A metrics file is read here, once, and passed on as text.
    pub fn settings(&self) -> Result<Settings> {
        let is_given = |flag| self.0.iter().any(|(option, _)| option.flag == flag);
        ensure!(!(is_given("output") && is_given("output-root")), "give either --output or --output-root");
        // Tags add to the environment's, which may be a centre's.
        let overridden = |name: &OsStr| {
            name != TAGS_VARIABLE && self.0.iter().any(|(option, _)| name == option.variable)
                || name == "RANKFOLD_OUTPUT" && is_given("output-root")
        };
        let (mut settings, errors) = Settings::from_variables(env::vars_os().filter(|(name, _)| !overridden(name)));
        // A variable that is not known may be someone else's; the library warns of it.
        if let Some(error) = errors.into_iter().find(|error| !matches!(error, SettingError::UnknownVariable { .. })) {
            return Err(error.into());
        }
        let mut tags = std::mem::take(&mut settings.tags);
        for (option, value) in &self.0 {
            option.apply(&mut settings, &format!("--{}", option.flag), value)?;
            tags.append(&mut settings.tags);
        }
        settings.tags = tags;
        // Whoever names a stretch wants its events, although a centre's module may keep none by default.
        if settings.trace == Trace::None && !is_given("trace") && (is_given("trace-from") || is_given("trace-for")) {
            settings.trace = Trace::Representatives;
        }
        settings.metrics = settings.metric_statements()?;
        settings.metrics_file = None;
        MetricSet::parse(&settings.metrics)?;
        Ok(settings)
    }

    /// In `--quiet yes mpirun ...` the command would be `yes`, which prints until the job's time is up.
    pub fn settings_for(&self, command: &[OsString]) -> Result<Settings> {
        if let [word, _, ..] = command
            && let Some((switch, _)) = self.0.iter().find(|(option, _)| option.form == Form::Switch)
            && switch.apply(&mut Settings::default(), switch.flag, word).is_ok()
        {
            bail!(
                "{word:?} would be taken for the command; give a switch its value with `=`, as in --{}=yes",
                switch.flag
            );
        }
        self.settings()
    }
}

fn argument(option: &Declaration) -> Arg {
    let default = match option.default {
        default if default.is_empty() || option.form == Form::Switch => String::new(),
        default => format!(" [default: {default}]"),
    };
    let help = format!("{} [env: {}]{default}", option.help().trim_end_matches('.'), option.variable);
    let argument = Arg::new(option.flag).long(option.flag).short(option.short).help(help);
    let argument = argument.value_parser(value_parser!(OsString)).action(ArgAction::Append);
    match option.form {
        Form::Switch => argument.num_args(0..=1).require_equals(true).default_missing_value("yes").value_name("yes|no"),
        Form::Value(value) | Form::List { value, .. } => {
            let hint = match value {
                "DIR" | "PATHS" => ValueHint::DirPath,
                "FILE" => ValueHint::FilePath,
                _ => ValueHint::Other,
            };
            argument.value_name(value).value_hint(hint).allow_negative_numbers(true)
        }
    }
}

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(DECLARATIONS.iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = DECLARATIONS.iter().flat_map(|option| {
            let mut values: Vec<OsString> = matches.get_many(option.flag).into_iter().flatten().cloned().collect();
            let values = match option.form {
                _ if values.is_empty() => values,
                // Each is one tag, whatever commas it has.
                _ if option.variable == TAGS_VARIABLE => {
                    values.into_iter().map(|tag| tag.to_str().map(escaped_tag).map_or(tag, Into::into)).collect()
                }
                Form::List { separator, .. } => vec![values.join(OsStr::new(separator))],
                Form::Switch | Form::Value(_) => Vec::from_iter(values.pop()),
            };
            values.into_iter().map(move |value| (option, value))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
