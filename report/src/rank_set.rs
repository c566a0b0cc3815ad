//! Sets of ranks, and how they are written: `0-3,8`.

use serde::{Serialize, Serializer};
use std::fmt;
use std::ops::Range;

/// The neighbouring ranks of one cluster in a window's `membership`, with that cluster.
pub fn blocks(membership: &[u8]) -> impl Iterator<Item = (Range<u32>, u8)> {
    const WIDTH: usize = u64::BITS as usize;
    // Bit `i` says that a block ends with rank `first + i`. There is a byte for each rank and window, so
    // they are compared many at a time and without branches.
    let ends_from = move |first: usize| {
        let here = &membership[first..membership.len().min(first + WIDTH + 1)];
        let Some(here) = here.first_chunk::<{ WIDTH + 1 }>() else {
            return (0..here.len()).fold(0, |ends, at| ends | u64::from(here.get(at + 1) != Some(&here[at])) << at);
        };
        let differs: [u8; WIDTH] = std::array::from_fn(|at| u8::from(here[at] != here[at + 1]));
        // The product gathers the lowest bit of each byte in its highest byte.
        let bits = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        differs.as_chunks().0.iter().rev().fold(0, |ends, bytes| ends << 8 | bits(bytes))
    };
    let (mut start, mut compared, mut ends) = (0, 0, 0u64);
    std::iter::from_fn(move || {
        while ends == 0 {
            ends = (compared < membership.len()).then(|| ends_from(compared))?;
            compared += WIDTH;
        }
        let last = compared - WIDTH + ends.trailing_zeros() as usize;
        ends &= ends - 1;
        Some((std::mem::replace(&mut start, last as u32 + 1)..start, membership[last]))
    })
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RankSet {
    /// First and last rank of each range, ascending, with a gap between any two.
    ranges: Vec<(u32, u32)>,
}

impl RankSet {
    /// The members of each of a window's `clusters`. A rank in none of them is left out.
    pub fn of_clusters(membership: &[u8], clusters: usize) -> Vec<Self> {
        let mut sets = vec![Self::default(); clusters];
        for (ranks, cluster) in blocks(membership) {
            if let Some(set) = sets.get_mut(usize::from(cluster)) {
                set.ranges.push((ranks.start, ranks.end - 1));
            }
        }
        sets
    }

    /// Quickest in ascending order.
    pub fn insert(&mut self, rank: u32) {
        let before = match self.ranges.last() {
            Some(&(first, _)) if first <= rank => self.ranges.len(),
            _ => self.ranges.partition_point(|&(first, _)| first <= rank),
        };
        let end_below = before.checked_sub(1).map(|below| self.ranges[below].1);
        if end_below.is_some_and(|last| last >= rank) {
            return;
        }
        let joins_below = end_below.is_some_and(|last| last + 1 == rank);
        let joins_above = self.ranges.get(before).is_some_and(|&(first, _)| first - 1 == rank);
        match (joins_below, joins_above) {
            (true, true) => self.ranges[before - 1].1 = self.ranges.remove(before).1,
            (true, false) => self.ranges[before - 1].1 = rank,
            (false, true) => self.ranges[before].0 = rank,
            (false, false) => self.ranges.insert(before, (rank, rank)),
        }
    }

    pub fn contains(&self, rank: u32) -> bool {
        let before = self.ranges.partition_point(|&(first, _)| first <= rank);
        before > 0 && self.ranges[before - 1].1 >= rank
    }

    pub fn len(&self) -> u64 {
        self.ranges.iter().map(|(first, last)| u64::from(last - first) + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.ranges.iter().flat_map(|&(first, last)| first..=last)
    }

    /// The ranks of a job of `ranks` that are not in this set.
    pub fn complement(&self, ranks: u32) -> Self {
        let starts = [0].into_iter().chain(self.ranges.iter().map(|(_, last)| last.saturating_add(1)));
        let ends = self.ranges.iter().map(|(first, _)| ranks.min(*first)).chain([ranks]);
        Self {
            ranges: starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| (start, end - 1)).collect(),
        }
    }

    /// The list, cut after about `width` characters: `0,2,4,... (512 in all)`.
    pub fn brief(&self, width: usize) -> String {
        let mut text = String::new();
        for (position, range) in self.ranges.iter().enumerate() {
            let part = Self { ranges: vec![*range] }.to_string();
            if position > 0 {
                text.push(',');
                if text.len() + part.len() > width {
                    return format!("{text}... ({} in all)", self.len());
                }
            }
            text.push_str(&part);
        }
        text
    }

    /// For a sentence: `rank 5` or `ranks 0-3,8`.
    pub fn phrase(&self) -> String {
        format!("{} {}", if self.len() == 1 { "rank" } else { "ranks" }, self.brief(24))
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        let mut ranges: Vec<(u32, u32)> = Vec::new();
        for rank in ranks {
            match ranges.last_mut() {
                Some((_, last)) if last.checked_add(1) == Some(rank) => *last = rank,
                _ => ranges.push((rank, rank)),
            }
        }
        ranges.sort_unstable();
        ranges.dedup_by(|(first, last), (_, earlier_last)| {
            let joins = *first <= earlier_last.saturating_add(1);
            if joins {
                *earlier_last = (*last).max(*earlier_last);
            }
            joins
        });
        Self { ranges }
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (first, last)) in self.ranges.iter().enumerate() {
            let separator = if position == 0 { "" } else { "," };
            if first == last {
                write!(out, "{separator}{first}")?;
            } else {
                write!(out, "{separator}{first}-{last}")?;
            }
        }
        Ok(())
    }
}

impl Serialize for RankSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_in_any_order_and_repeated_give_one_list() {
        for ranks in [vec![0, 1, 2, 3, 8], vec![8, 3, 0, 2, 1], vec![2, 8, 0, 3, 3, 1, 8, 0]] {
            let (set, mut inserted) = (RankSet::from_iter(ranks.clone()), RankSet::default());
            ranks.into_iter().for_each(|rank| inserted.insert(rank));
            assert_eq!(set, inserted);
            assert_eq!((set.to_string().as_str(), set.len()), ("0-3,8", 5));
            assert_eq!(set.complement(10).to_string(), "4-7,9");
        }
    }

    #[test]
    fn membership_is_split_by_cluster_without_the_ranks_in_none() {
        let sets = RankSet::of_clusters(&[0, 0, 1, 255, 0, 1, 1], 2);
        assert_eq!(sets.iter().map(RankSet::to_string).collect::<Vec<_>>(), ["0-1,4", "2,5-6"]);
    }

    #[test]
    fn blocks_are_found_wherever_they_end() {
        for (ranks, longest) in (0..200).flat_map(|ranks| [1, 3, 70].map(|longest| (ranks, longest))) {
            let lengths = (0..).map(|block: usize| 1 + (ranks + 7 * block) % longest);
            let clusters = lengths.zip([0, 255, 1].into_iter().cycle());
            let membership: Vec<u8> =
                clusters.flat_map(|(length, cluster)| vec![cluster; length]).take(ranks).collect();
            let found = blocks(&membership).map(|(at, cluster)| (at.start as usize, vec![cluster; at.len()]));
            let expected = membership
                .chunk_by(|left, right| left == right)
                .scan(0, |first, block| Some((std::mem::replace(first, *first + block.len()), block.to_vec())));
            assert!(found.eq(expected), "{membership:?}");
        }
    }

    #[test]
    fn a_long_list_is_cut_and_counted() {
        let even: RankSet = (0..1024).step_by(2).collect();
        assert_eq!(even.brief(8), "0,2,4,6,... (512 in all)");
        assert_eq!(RankSet::from_iter([5]).phrase(), "rank 5");
    }
}
