//! The labels of a run, as `KEY=VALUE` with commas between them.

use crate::values::Syntax;
use std::collections::BTreeMap;

pub const TAGS_VARIABLE: &str = "RANKFOLD_TAGS";

/// Every file of a run repeats them.
const MAX_BYTES: usize = 4096;

/// One tag as a part of a list, in which a comma of its own starts no other.
pub fn escaped_tag(tag: &str) -> String {
    tag.replace('\\', r"\\").replace(',', r"\,")
}

pub fn tags_as_typed(tags: &BTreeMap<String, String>) -> String {
    tags.iter().map(|(key, value)| escaped_tag(&format!("{key}={value}"))).collect::<Vec<_>>().join(",")
}

fn key_and_value(tag: &str) -> Option<(&str, &str)> {
    let (key, value) = tag.split_once('=').map(|(key, value)| (key.trim(), value.trim()))?;
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    (key.starts_with(is_word) && key.chars().all(|letter| is_word(letter) || "-./:".contains(letter)))
        .then_some((key, value))
}

/// A comma is part of a value if it is escaped, or if no `KEY=` follows it.
fn split(list: &str) -> Vec<String> {
    let (mut tags, mut tag, mut letters) = (Vec::new(), String::new(), list.chars());
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        let next = rest.trim_start_matches([',', ' ']);
        match letter {
            '\\' if rest.starts_with(['\\', ',']) => tag.extend(letters.next()),
            ',' if next.is_empty() || key_and_value(next).is_some() => tags.push(std::mem::take(&mut tag)),
            _ => tag.push(letter),
        }
    }
    tags.into_iter().chain([tag]).filter(|tag| !tag.trim().is_empty()).collect()
}

pub struct Tags;

impl Syntax for Tags {
    type Value = BTreeMap<String, String>;

    /// Of two tags with one key, the later counts.
    fn parse(&self, text: &str) -> Result<Self::Value, String> {
        let pair = |tag: String| key_and_value(&tag).map(|(key, value)| (key.to_owned(), value.to_owned()));
        let tags =
            (text.len() <= MAX_BYTES).then(|| split(text)).ok_or(format!("at most {MAX_BYTES} bytes of tags"))?;
        let tags: Option<_> = tags.into_iter().map(pair).collect();
        tags.ok_or_else(|| "KEY=VALUE, such as case=large, with a key of letters, digits and _-./:".to_owned())
    }

    fn show(&self, tags: &Self::Value) -> String {
        tags_as_typed(tags)
    }
}
