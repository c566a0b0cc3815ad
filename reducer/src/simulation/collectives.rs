//! Non-blocking collectives for simulated ranks, as strict as the MPI standard allows.
//!
//! Operations match by their order on a communicator alone. A reduction is folded in a random tree,
//! and any operation may hold every member until the last has started it.

use crate::exchange::{Operation, OperationId, OperationKind, STREAMS, fold};
use crate::network::Team;
use crate::units::Rank;
use fastrand::Rng;
use std::collections::VecDeque;
use std::mem::discriminant;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub(super) struct Completion {
    pub rank: Rank,
    pub id: OperationId,
    pub data: Option<Rc<Vec<u8>>>,
}

/// One team's communicators.
pub(super) struct Communicators {
    /// How many operations each position has started on each stream.
    started: Vec<[u32; STREAMS]>,
    /// How many operations of each stream every member has started.
    retired: [u32; STREAMS],
    pending: [VecDeque<Collective>; STREAMS],
    pub folding: Duration,
}

struct Collective {
    kind: OperationKind,
    length: usize,
    synchronises: bool,
    arrived: usize,
    /// Positions whose operation has started and not completed.
    waiting: Vec<(usize, OperationId)>,
    /// Part-folded buffers, or each position's part of a gather.
    parts: Vec<Vec<u8>>,
    result: Option<Rc<Vec<u8>>>,
}

impl Communicators {
    pub fn new(team: &Team) -> Self {
        Self {
            started: vec![[0; STREAMS]; team.members.len()],
            retired: [0; STREAMS],
            pending: Default::default(),
            folding: Duration::ZERO,
        }
    }

    /// Starts a member's operation, and adds those that may now complete to `completions`.
    pub fn start(
        &mut self,
        team: &Team,
        position: usize,
        operation: Operation,
        random: &mut Rng,
        completions: &mut Vec<Completion>,
    ) -> Result<(), &'static str> {
        let Operation { id, stream, kind, data, .. } = operation;
        let (size, pending) = (team.members.len(), &mut self.pending[stream]);
        let index = (self.started[position][stream] - self.retired[stream]) as usize;
        self.started[position][stream] += 1;
        if index == pending.len() {
            pending.reserve_exact(1);
            pending.push_back(Collective {
                kind: kind.clone(),
                length: data.len(),
                synchronises: random.bool(),
                arrived: 0,
                waiting: Vec::new(),
                parts: Vec::new(),
                result: None,
            });
        }
        let collective = &mut pending[index];
        let gathers = matches!(kind, OperationKind::Gather { .. });
        if size == 1 {
            return Err("an operation in a team of one");
        } else if discriminant(&kind) != discriminant(&collective.kind) || !(gathers || data.len() == collective.length)
        {
            return Err("members of a team disagree on an operation");
        }
        collective.arrived += 1;
        collective.waiting.push((position, id));
        let all_arrived = collective.arrived == size;
        match kind {
            OperationKind::Reduce => self.folding += collective.reduce(data, all_arrived, random),
            OperationKind::Broadcast if position == 0 => collective.result = Some(Rc::new(data)),
            OperationKind::Broadcast => {}
            OperationKind::Gather { .. } => {
                collective.parts.resize(size, Vec::new());
                collective.parts[position] = data;
                if position == 0 {
                    collective.kind = kind;
                }
            }
        }
        if all_arrived && let OperationKind::Gather { counts } = &collective.kind {
            if !collective.parts.iter().map(|part| part.len() as u32).eq(counts.iter().copied()) {
                return Err("a gather's counts are not what its members sent");
            }
            collective.result = Some(Rc::new(collective.parts.concat()));
        }
        collective.release(team, all_arrived, completions);
        if all_arrived {
            pending.pop_front();
            self.retired[stream] += 1;
        }
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.pending.iter().all(VecDeque::is_empty)
    }
}

impl Collective {
    /// Returns the time spent in [`fold`].
    fn reduce(&mut self, mut data: Vec<u8>, all_arrived: bool, random: &mut Rng) -> Duration {
        let began = Instant::now();
        while (all_arrived || random.u8(..4) > 0)
            && let Some(mut other) = self.parts.pop()
        {
            if random.bool() {
                std::mem::swap(&mut data, &mut other);
            }
            fold(&other, &mut data);
        }
        if all_arrived {
            self.result = Some(Rc::new(data));
        } else {
            self.parts.push(data);
        }
        began.elapsed()
    }

    fn release(&mut self, team: &Team, all_arrived: bool, completions: &mut Vec<Completion>) {
        if self.synchronises && !all_arrived {
            return;
        }
        self.waiting.retain(|&(position, id)| {
            let receives = position == 0 || self.kind == OperationKind::Broadcast;
            let completes = !receives || self.result.is_some();
            if completes {
                completions.push(Completion {
                    rank: team.members[position],
                    id,
                    data: self.result.clone().filter(|_| receives),
                });
            }
            !completes
        });
    }
}
