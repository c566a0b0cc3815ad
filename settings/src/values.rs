//! The kinds of value that options take, as people type them.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub trait Syntax {
    type Value;

    /// An error completes the sentence "it must be ...".
    fn parse(&self, text: &str) -> Result<Self::Value, String>;

    fn show(&self, value: &Self::Value) -> String;
}

/// Whose events are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trace {
    Representatives,
    All,
    None,
}

pub struct Traces;

impl Syntax for Traces {
    type Value = Trace;

    fn parse(&self, text: &str) -> Result<Trace, String> {
        match text.to_lowercase().as_str() {
            "representatives" | "representative" => Ok(Trace::Representatives),
            "all" => Ok(Trace::All),
            "none" | "off" => Ok(Trace::None),
            _ => Err("representatives, all or none".to_owned()),
        }
    }

    fn show(&self, value: &Trace) -> String {
        format!("{value:?}").to_lowercase()
    }
}

/// What takes the stack samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SourceChoice {
    Auto,
    Perf,
    Timer,
}

pub struct Sources;

impl Syntax for Sources {
    type Value = SourceChoice;

    fn parse(&self, text: &str) -> Result<SourceChoice, String> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(SourceChoice::Auto),
            "perf" => Ok(SourceChoice::Perf),
            "timer" => Ok(SourceChoice::Timer),
            _ => Err("auto, perf or timer".to_owned()),
        }
    }

    fn show(&self, value: &SourceChoice) -> String {
        format!("{value:?}").to_lowercase()
    }
}

pub struct YesNo;

impl Syntax for YesNo {
    type Value = bool;

    fn parse(&self, text: &str) -> Result<bool, String> {
        match text.to_lowercase().as_str() {
            "yes" | "y" | "true" | "on" | "1" => Ok(true),
            "no" | "n" | "false" | "off" | "0" => Ok(false),
            _ => Err("yes or no".to_owned()),
        }
    }

    fn show(&self, value: &bool) -> String {
        if *value { "yes" } else { "no" }.to_owned()
    }
}

pub struct Count(pub RangeInclusive<u32>);

impl Syntax for Count {
    type Value = u32;

    fn parse(&self, text: &str) -> Result<u32, String> {
        let count = text.parse().ok().filter(|count| self.0.contains(count));
        count.ok_or_else(|| format!("a whole number from {} to {}", self.0.start(), self.0.end()))
    }

    fn show(&self, value: &u32) -> String {
        value.to_string()
    }
}

pub struct Fraction;

impl Syntax for Fraction {
    type Value = f64;

    fn parse(&self, text: &str) -> Result<f64, String> {
        let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent.trim_end(), 100.0));
        let fraction = number.parse::<f64>().ok().map(|number| number / whole);
        fraction.filter(|x| (0.0..=1.0).contains(x)).ok_or_else(|| "from 0 to 1, such as 0.05 or 5%".to_owned())
    }

    fn show(&self, value: &f64) -> String {
        value.to_string()
    }
}

/// A length of time as people type it. A bare number is seconds.
pub fn parse_time(text: &str) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // In lower case, because `M` would be months. The zero lets `.5s` through.
        Err(_) if text.contains(char::is_numeric) => {
            humantime::parse_duration(&format!("0{}", text.to_lowercase())).ok()
        }
        Err(_) => None,
    }
}

pub struct Span(pub RangeInclusive<Duration>);

impl Syntax for Span {
    type Value = Duration;

    fn parse(&self, text: &str) -> Result<Duration, String> {
        parse_time(text).filter(|span| self.0.contains(span)).ok_or_else(|| {
            let (least, most) = (self.show(self.0.start()), self.show(self.0.end()));
            format!("a time from {least} to {most}, such as 250ms, 0.5 or 10m")
        })
    }

    fn show(&self, value: &Duration) -> String {
        humantime::format_duration(*value).to_string()
    }
}

/// A number of bytes. As in Slurm, `M`, `MB` and `MiB` all mean 1024 * 1024.
pub struct Size {
    pub least: u64,
}

impl Size {
    const UNITS: [(&str, u64); 4] = [("T", 1 << 40), ("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)];
    const MOST: u64 = 1024 << 40;
}

impl Syntax for Size {
    type Value = u64;

    fn parse(&self, text: &str) -> Result<u64, String> {
        let text = text.to_lowercase();
        let stem = text.strip_suffix('b').unwrap_or(&text);
        let stem = stem.strip_suffix('i').unwrap_or(stem).trim_end();
        let binary = if stem.ends_with(char::is_alphabetic) { format!("{stem}ib") } else { format!("{stem}b") };
        let bytes = binary.parse().ok().map(|size: ByteSize| size.as_u64());
        bytes.filter(|bytes| (self.least..=Self::MOST).contains(bytes)).ok_or_else(|| {
            format!("a size from {} to {}, such as 64M or 1.5G", self.show(&self.least), self.show(&Self::MOST))
        })
    }

    fn show(&self, value: &u64) -> String {
        match Self::UNITS.iter().find(|(_, unit)| value >= unit && value.is_multiple_of(*unit)) {
            Some((name, unit)) => format!("{}{name}", value / unit),
            None => value.to_string(),
        }
    }
}

pub struct Text;

impl Syntax for Text {
    type Value = String;

    fn parse(&self, text: &str) -> Result<String, String> {
        Ok(text.to_owned())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }
}

pub struct Location;

impl Syntax for Location {
    type Value = PathBuf;

    /// Shells leave the `~` in `--output=~/runs` alone.
    fn parse(&self, text: &str) -> Result<PathBuf, String> {
        match (Path::new(text).strip_prefix("~"), env::var("HOME")) {
            (Ok(rest), Ok(home)) => Ok(Path::new(&home).join(rest)),
            _ => Ok(text.into()),
        }
    }

    fn show(&self, value: &PathBuf) -> String {
        value.to_string_lossy().into_owned()
    }
}

/// Empty text means unset.
pub struct Optional<S>(pub S);

impl<S: Syntax> Syntax for Optional<S> {
    type Value = Option<S::Value>;

    fn parse(&self, text: &str) -> Result<Self::Value, String> {
        if text.is_empty() { Ok(None) } else { self.0.parse(text).map(Some) }
    }

    fn show(&self, value: &Self::Value) -> String {
        value.as_ref().map(|value| self.0.show(value)).unwrap_or_default()
    }
}
