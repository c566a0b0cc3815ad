//! The world ranks that a call names.
//!
//! They are found before the call, because another thread may free the communicator during it.

use super::call::Call;
use crate::abi::CommRank;
use crate::abi::status::Status;
use crate::calls::spec::Arg;
use crate::intercept::groups::Group;
use crate::runtime::Runtime;
use rankfold_archive::chunk::NO_PEER;

#[derive(Clone, Copy)]
pub struct Peers {
    /// The destination, or the root.
    pub target: i32,
    pub source: i32,
    /// If only the status will tell the source.
    pub wildcard: Option<Wildcard>,
}

/// Makes a receive a user of its communicator's group, so that its source can be translated after the
/// communicator has been freed. It is `Copy` because requests are, and only one copy may be released.
#[derive(Clone, Copy)]
pub struct Wildcard(&'static Group);

impl Wildcard {
    /// # Safety
    /// No copy is used afterwards.
    #[inline(always)]
    pub unsafe fn release(wildcard: Option<Self>) {
        if let Some(Self(group)) = wildcard {
            // SAFETY: by this function's contract.
            unsafe { group.release() };
        }
    }

    /// The sender of a message, which was expected from `posted`.
    #[inline(always)]
    pub fn source(wildcard: Option<Self>, posted: i32, status: Status) -> i32 {
        match wildcard {
            Some(Self(group)) => {
                Runtime::get().aggregation.waits.count_wildcard_match();
                // SAFETY: it is a user until it is released.
                unsafe { group.world_rank(status.source()) }
            }
            None => posted,
        }
    }
}

impl Default for Peers {
    #[inline(always)]
    fn default() -> Self {
        Self { target: NO_PEER, source: NO_PEER, wildcard: None }
    }
}

impl Peers {
    /// # Safety
    /// `group` has a user, such as the call's communicator or window before the call.
    #[inline(always)]
    pub unsafe fn of<const KNOWN: usize>(call: &Call<KNOWN>, group: Option<&'static Group>) -> Self {
        let mut peers = Self::default();
        let Some(group) = group else { return peers };
        if let Some(target) = call.rank(if call.has(Arg::Root) { Arg::Root } else { Arg::Dest }) {
            // SAFETY: by this function's contract.
            peers.target = unsafe { group.world_rank(target) };
        }
        match call.rank(Arg::Source) {
            // `MPI_PROC_NULL` is negative too, and its status has no source.
            Some(CommRank(..0)) => {
                group.retain();
                peers.wildcard = Some(Wildcard(group));
            }
            // SAFETY: by this function's contract.
            Some(source) => peers.source = unsafe { group.world_rank(source) },
            None => {}
        }
        peers
    }
}
