//! How much of a sampled time is left to chance.

/// A difference of this many standard deviations is no chance.
pub const BEYOND_NOISE: f64 = 3.0;

/// The part of independent samples' variance that remains for a function with this `share` of a thread's time.
/// A thread is sampled at a fixed rate, so the more of its time a function has, the less is left to chance.
pub fn left_to_chance(share: f64) -> f64 {
    const LEAST: f64 = 0.1;
    (1.0 - share).max(LEAST)
}
