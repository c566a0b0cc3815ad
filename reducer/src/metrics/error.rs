//! What is wrong with a metric statement, and where.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;

pub(super) type Span = Range<usize>;

/// Displays as a line that names the cause, above the statement with the place marked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetricError {
    message: String,
    span: Span,
    /// Empty if the fault has no one place.
    text: String,
}

impl MetricError {
    pub(super) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, text: String::new() }
    }

    /// For a word that is none of `known`. `otherwise` follows if none is near either.
    pub(super) fn unknown<'a>(
        span: Span,
        kind: &str,
        word: &str,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: &str,
    ) -> Self {
        let advice = nearest(word, known).map_or(otherwise.to_owned(), |name| format!("did you mean `{name}`?"));
        Self::new(span, format!("unknown {kind} `{word}`; {advice}"))
    }

    pub(super) fn within(self, text: &str) -> Self {
        Self { text: text.to_owned(), ..self }
    }

    /// The cause alone, on one line.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// The known word that `word` is most likely a slip for.
pub(super) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = known.into_iter().filter_map(|name| {
        let lower = name.to_lowercase();
        let edits = strsim::osa_distance(&word, &lower);
        let similar = word.len() >= 3 && strsim::jaro_winkler(&word, &lower) >= 0.85;
        (edits <= word.len().div_ceil(3).min(word.len().saturating_sub(1)) || similar).then_some((edits, name))
    });
    scored.min_by_key(|(edits, _)| *edits).map(|(_, name)| name)
}

impl fmt::Display for MetricError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.text.is_empty() {
            return out.write_str(&self.message);
        }
        let snippet = Snippet::source(&self.text).annotation(AnnotationKind::Primary.span(self.span.clone()));
        let report = [Level::ERROR.no_name().primary_title(&self.message).element(snippet)];
        out.write_str(&Renderer::plain().render(&report))
    }
}

impl std::error::Error for MetricError {}
