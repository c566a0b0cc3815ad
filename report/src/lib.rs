//! Turns a run into figures, findings and text.
//!
//! One [`model::Report`] feeds every view. Building it reads no trace files.

pub mod model;
pub mod rank_set;
pub mod symbols;
pub mod text;

/// `None` where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
