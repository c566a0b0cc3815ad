//! Works out, once for each shape of a chunk, what the scan has to do at its rows.

use super::Known;
use super::lanes::{LaneKey, Lanes};
use crate::peer_set::PeerSet;
use crate::record::Head;
use rankfold_archive::chunk::{Kind, NO_TAG, Shape};
use rankfold_archive::communication::{Effect, Team};
use rankfold_reducer::calls::{Activity, CallId, Site};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::waits::Class;

/// No lane has this position.
const NO_LANE: u16 = u16::MAX;

#[derive(Clone, Copy, Default)]
pub struct Step {
    pub effect: Effect,
    /// Whether its gap and duration move the thread's time on.
    pub is_timed: bool,
    /// Whether that duration is point-to-point or collective time.
    pub is_communication: bool,
    pub is_collective: bool,
    pub is_detail: bool,
    pub is_probe: bool,
    pub takes_message: bool,
    pub synchronises: bool,
    pub is_from_root: bool,
    pub lane: u16,
    pub request: u32,
    /// From this duration on, a call is looked at by itself.
    pub long: i64,
    pub bytes_out: u64,
    pub bytes_in: u64,
    pub partners: PeerSet,
    /// Of the calls that were not.
    pub count: u64,
    pub time: i64,
    pub call: CallId,
    pub site: Site,
    pub peer: i32,
    /// A message's tag, or what kind of collective it is.
    pub tag: u32,
    pub team: Team,
}

impl Step {
    pub fn new(shape: &Shape, head: Head, thread: u32, known: &Known, lanes: &mut Lanes) -> Self {
        let is_top_level = matches!(shape.kind, Kind::Call | Kind::FailedPolls);
        let is_communication = is_top_level && matches!(head.activity(), Activity::PointToPoint | Activity::Collective);
        let Shape { call, site, peer, request, bytes_out, bytes_in, .. } = *shape;
        let mut step = Self {
            is_timed: !shape.kind.is_detail() && shape.kind != Kind::Nested,
            is_detail: shape.kind.is_detail(),
            is_communication,
            is_collective: head.activity() == Activity::Collective,
            lane: NO_LANE,
            long: if is_communication { Class::SHORT.0 } else { i64::MAX },
            call,
            site,
            peer,
            request,
            bytes_out,
            bytes_in,
            ..Self::default()
        };
        let Some(manner) = known.manners.get(call.index()).filter(|_| head.activity().is_mpi()) else { return step };
        let team = known.teams.get((shape.object as usize).wrapping_sub(1)).copied();
        let number = LaneKey::number(team.unwrap_or_default(), shape.tag);
        (step.effect, step.team, step.tag) =
            (manner.effect(shape.kind, request), team.unwrap_or_default(), shape.tag as u32);
        (step.is_probe, step.takes_message) = (manner.is_probe(), manner.takes_message);
        let key = match step.effect {
            Effect::Send | Effect::PostSend | Effect::PostBoth | Effect::SendDone => {
                Some(LaneKey::To(peer as u32, number))
            }
            Effect::Receive | Effect::Probe | Effect::ReceiveDone => Some(LaneKey::From(peer as u32, number)),
            Effect::Collective | Effect::PostCollective | Effect::OtherDone => {
                step.tag = if manner.starts_requests() { u16::MAX } else { call.0 }.into();
                (step.synchronises, step.is_from_root) = (manner.synchronises(bytes_in), manner.is_from_root);
                Some(LaneKey::Collective(step.team, CallId(step.tag as u16)))
            }
            _ => None,
        };
        let is_message = matches!(key, Some(LaneKey::To(..) | LaneKey::From(..)));
        if is_message && peer < 0 && shape.tag == NO_TAG {
            // It has failed, or its peer is `MPI_PROC_NULL`.
            step.effect = if step.effect == Effect::PostBoth { Effect::PostReceive } else { Effect::Nothing };
        } else if let Some(key) = key.filter(|_| team.is_some() && (!is_message || peer >= 0)) {
            step.lane = lanes.position(key, thread).unwrap_or(NO_LANE);
            step.partners = if is_message { PeerSet::NONE.and(peer) } else { PeerSet::NONE };
        }
        if step.effect == Effect::FailedPolls && is_communication {
            step.long = 0;
        }
        lanes.make_room_for(request);
        step
    }

    /// Of its short calls.
    pub fn class(&self) -> Class {
        match self.effect.may_wait() {
            true => Class::of((self.call, self.site), self.is_collective, false, 0, Nanos::ZERO),
            false => Class::UNHINDERED,
        }
    }
}
