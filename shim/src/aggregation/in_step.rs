//! Has all ranks do their deferred work after the same collective.
//!
//! Ranks that meet often wait for each other's pauses, so pauses at different moments add up. All ranks count the
//! job's collectives alike. Each empties a buffer at the roundest count, in binary, that it can wait for. Ranks that
//! fill theirs at about the same rate then choose the same counts, without a message.

/// The count of collectives at which a buffer was last emptied.
#[derive(Clone, Copy, Default)]
pub struct Mark(pub u32);

impl Mark {
    /// Whether a buffer that holds `filled` of `capacity` would overflow before the count is rounder than it is `now`.
    #[inline(always)]
    pub fn is_due(self, now: Self, filled: u64, capacity: u64) -> bool {
        let (passed, to_rounder) = (u64::from(now.0.wrapping_sub(self.0)), u64::from(now.0 & now.0.wrapping_neg()));
        4 * filled >= capacity && filled * (passed + to_rounder) > capacity * passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts at which a buffer of 256 is emptied, if each collective adds `rate` and it was last emptied at `first`.
    fn emptied(rate: f64, first: u32) -> Vec<u32> {
        let mut last = Mark(first);
        let counts = (first + 1..2000).filter(|count| {
            let filled = (f64::from(count - last.0) * rate) as u64;
            assert!(filled <= 256 || last.0 == first);
            let is_due = last.is_due(Mark(*count), filled, 256);
            last = if is_due { Mark(*count) } else { last };
            is_due
        });
        counts.filter(|count| *count > 200).collect()
    }

    #[test]
    fn ranks_with_like_rates_fall_into_step_and_a_busier_one_only_adds_pauses() {
        let steady = emptied(5.0, 0);
        assert_eq!(steady[..3], [224, 256, 288]);
        assert_eq!([emptied(4.2, 7), emptied(7.9, 45)], [steady.clone(), steady.clone()]);
        assert!(steady.iter().all(|count| emptied(20.0, 3).contains(count)));
    }
}
