//! Turns a run into figures, findings and text.
