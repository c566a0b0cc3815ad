//! What a wait counts as and whom it waits for, which other threads need to know while it lasts.

use super::requests::{Direction, Life, Request, Requests};
use crate::abi::Handle;
use crate::peer_set::PeerSet;
use crate::record::Head;
use rankfold_archive::chunk::NO_PEER;

#[derive(Clone, Copy)]
pub struct Awaited {
    /// The call that made the first active request, or all zeros.
    first: Head,
    of_sends: PeerSet,
    of_others: PeerSet,
}

impl Awaited {
    /// How many of a call's requests are looked at.
    pub const MOST: usize = 8;
    pub const NOTHING: Self = Self { first: Head(0), of_sends: PeerSet::NONE, of_others: PeerSet::NONE };

    pub fn among(requests: Requests, handles: &[Handle]) -> Self {
        let mut awaited = Self::NOTHING;
        handles.iter().take(Self::MOST).for_each(|handle| awaited.add(requests, *handle));
        awaited
    }

    #[inline(always)]
    pub fn add(&mut self, requests: Requests, handle: Handle) {
        requests.visit(
            handle,
            #[inline(always)]
            |request: Request| {
                if request.life == Life::Inactive {
                    return;
                }
                if self.first == Head(0) {
                    self.first = request.head();
                }
                match request.direction {
                    Direction::Send => self.of_sends = self.of_sends.and(request.key.facts().peer),
                    Direction::Other => self.of_others = self.of_others.and(NO_PEER),
                    _ => self.of_others = self.of_others.and(request.key.facts().peer),
                }
            },
        );
    }

    /// Waiting counts with the kind of call that made the first request, or else as point-to-point.
    #[inline(always)]
    pub fn counted_as(self, wait: Head) -> Head {
        const { assert!(rankfold_reducer::calls::Activity::PointToPoint as u8 == 0) };
        wait.with_activity_of(self.first)
    }

    /// If it is one rank. Receives go before sends, which seldom hold a rank up.
    #[inline(always)]
    pub fn peer(self) -> i32 {
        if self.of_others == PeerSet::NONE { self.of_sends } else { self.of_others }.only()
    }
}
