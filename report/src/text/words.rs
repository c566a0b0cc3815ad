//! Numbers and users' text as people read them.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a character could move the cursor, change the terminal's state or reorder the line.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Users' text with each character that a terminal would act on written as an escape, such as `\n`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

/// One word of a shell command, safe to print and to paste.
pub fn shell_quoted(word: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-+./:,@%=".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    if !word.contains(is_unsafe) {
        return format!("'{}'", word.replace('\'', r"'\''")).into();
    }
    let mut quoted = String::from("$'");
    for byte in word.bytes() {
        if is_plain(byte.into()) {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\{byte:03o}");
        }
    }
    (quoted + "'").into()
}

/// Three significant digits, or all the whole ones.
fn significant(value: f64) -> String {
    let decimals = match value.abs() {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

/// A duration: `812 ns`, `41.0 ms`, `3.25 s`, `7200 s`.
pub fn seconds(seconds: f64) -> String {
    match seconds.abs() {
        0.0 => "0 s".to_owned(),
        ..0.9995e-6 => format!("{:.0} ns", seconds * 1e9),
        ..0.9995e-3 => format!("{} us", significant(seconds * 1e6)),
        ..0.9995 => format!("{} ms", significant(seconds * 1e3)),
        _ => format!("{} s", significant(seconds)),
    }
}

/// A long duration that is only known roughly: `2.5 s`, `41 s`.
pub fn coarse_seconds(seconds: f64) -> String {
    format!("{seconds:.*} s", usize::from(seconds < 9.95))
}

/// A forecast: `41 s`, `12 min`, `3.5 h`, `6 days`.
pub fn rough_duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => coarse_seconds(seconds),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.0} days", seconds / 86_400.0),
    }
}

/// `1 rank`, `8 ranks`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn capitalised(sentence: &str) -> String {
    let mut characters = sentence.chars();
    characters.next().map(|first| first.to_uppercase().chain(characters).collect()).unwrap_or_default()
}

/// At most `width` characters of `text`, with the middle left out.
pub fn shortened(text: &str, width: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return text.to_owned();
    }
    let (head, tail) = (width / 3, width.saturating_sub(width / 3 + 3));
    text.chars().take(head).chain("...".chars()).chain(text.chars().skip(length - tail)).collect()
}

/// A size: `512 B`, `1.5 MiB`.
pub fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

/// A count with its thousands apart: `1,234,567`.
pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// A share as `73%`, or `0.4%` if it is small. A dash if there is none.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    match share.into().map(|share| share * 100.0) {
        None => "-".to_owned(),
        Some(percent) if (0.05..0.95).contains(&percent.abs()) => format!("{percent:.1}%"),
        Some(percent) => format!("{percent:.0}%"),
    }
}

/// A figure in a table, or a dash if it is not known.
pub(super) fn known<T>(figure: Option<T>, words: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| "-".to_owned(), words)
}

pub fn metric_value(value: f64) -> String {
    match value.abs() {
        ..1e15 if value.fract() == 0.0 => value.to_string(),
        1e-3..1e15 => format!("{value:.4}"),
        _ => format!("{value:.3e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn escapes_and_line_breaks_are_shown_rather_than_obeyed() {
        assert_eq!(printable("a\x1b[2Jb\n\u{9b}\u{202e}é"), r"a\u{1b}[2Jb\n\u{9b}\u{202e}é");
    }

    #[test]
    fn a_shell_reads_a_quoted_word_back_unchanged() {
        for word in ["plain/run-1", "", "two words", "it's $HOME `id` *", "line\nbreak\x1b'é", "~"] {
            let quoted = shell_quoted(word);
            assert_eq!(printable(&quoted), quoted);
            let output = Command::new("bash").arg("-c").arg(format!("printf '[%s]' {quoted}")).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{word}]"));
        }
    }

    #[test]
    fn numbers_round_into_the_next_unit() {
        assert_eq!(
            [0.0, 812e-9, 0.041, 0.99996, 7200.4].map(seconds),
            ["0 s", "812 ns", "41.0 ms", "1.00 s", "7200 s"]
        );
        assert_eq!([7, 1000, 1_234_067].map(count), ["7", "1,000", "1,234,067"]);
        assert_eq!([Some(0.734), Some(0.004), Some(0.0), None].map(percent), ["73%", "0.4%", "0%", "-"]);
    }
}
