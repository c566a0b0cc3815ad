//! Tells in one word whether some peers are all the same rank.

use rankfold_archive::chunk::NO_PEER;

/// Each peer in the low half and its complement in the high half, all joined by "or". The halves
/// have a bit in common once two peers differ.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PeerSet(u64);

impl PeerSet {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn and(self, peer: i32) -> Self {
        Self(self.0 | u64::from(peer as u32) | u64::from(!peer as u32) << 32)
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn only(self) -> i32 {
        let (ones, zeros) = (self.0 as i32, (self.0 >> 32) as i32);
        if ones == !zeros { ones } else { NO_PEER }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_have_one_rank_only_if_all_agree() {
        let only = |peers: &[i32]| peers.iter().fold(PeerSet::NONE, |all, peer| all.and(*peer)).only();
        assert_eq!([only(&[0]), only(&[5, 5]), only(&[i32::MAX])], [0, 5, i32::MAX]);
        assert_eq!([only(&[]), only(&[0, 1]), only(&[7, 3]), only(&[4, NO_PEER])], [NO_PEER; 4]);
    }
}
