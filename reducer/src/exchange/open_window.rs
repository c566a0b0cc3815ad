//! One window in progress on one rank: what is sent at each stage, and what is made of the answer.

use super::history::Excess;
use super::interface::{Operation, OperationId, OperationKind, Output};
use super::messages::Decision;
use super::rank_state::RankState;
use super::schedule::{Phase, Stage};
use crate::cluster::{Bounds, Extents, membership};
use crate::decided::DecidedWindow;
use crate::features::Point;
use crate::metrics::evaluation::{Dataflow, GroupValues, Identity, RankValues};
use crate::metrics::{Grouping, MAX_ROUNDS};
use crate::summary::Summary;
use crate::units::WindowNumber;
use crate::waits::{Meetings, RankWaits, WaitSum};
use crate::window::TimeSplit;
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct OpenWindow {
    pub step: u64,
    /// Twice the number of stages passed, plus one once the next stage's operation has started.
    progress: usize,
    /// What that operation returned, once it has.
    answer: Option<Vec<u8>>,
    windows: Range<WindowNumber>,
    dataflow: Arc<Dataflow>,
    identity: Identity,
    /// As the clustering sees the rank.
    point: Point,
    /// Before smoothing; `None` if the rank did not live through the window.
    own_point: Option<Point>,
    excess: Option<Excess>,
    values: RankValues,
    groups: GroupValues,
    summary: Option<Box<Summary>>,
    decision: Option<Decision>,
    /// How many there are. Known before the first stage that shares its communicator with another.
    clusters: u32,
    /// The text on its way down, and later the roll of ranks on its way up.
    payload: Vec<u8>,
    extents: Extents,
    unsplit: Option<Box<Unsplit>>,
    /// The rank's own, and later that of the ranks below it too.
    waits: WaitSum,
    /// On the root, unless every rank had finished before this window.
    decided: Option<Box<DecidedWindow>>,
}

/// What a rank brings to a window.
pub(super) struct Contribution {
    pub identity: Identity,
    pub point: Point,
    pub own_point: Option<Point>,
    pub values: RankValues,
    pub summary: Summary,
    pub unsplit: Box<Unsplit>,
}

/// What waits for the root's model.
#[derive(Debug)]
pub(super) struct Unsplit {
    pub time: TimeSplit,
    pub waits: RankWaits,
    pub meetings: Meetings,
}

impl OpenWindow {
    pub fn new(step: u64, windows: Range<WindowNumber>, dataflow: Arc<Dataflow>, contribution: Contribution) -> Self {
        let Contribution { identity, point, own_point, values, summary, unsplit } = contribution;
        let mut groups = GroupValues::default();
        dataflow.offer(0, &identity, &values, &mut groups);
        Self {
            step,
            progress: 0,
            answer: None,
            windows,
            dataflow,
            identity,
            point,
            own_point,
            excess: None,
            values,
            groups,
            summary: Some(Box::new(summary)),
            decision: None,
            clusters: 0,
            payload: Vec::new(),
            extents: Extents::default(),
            unsplit: Some(unsplit),
            waits: WaitSum::default(),
            decided: None,
        }
    }

    pub fn is_complete(&self, state: &RankState) -> bool {
        state.schedule().stage(self.progress / 2).is_none()
    }

    pub fn answer(&mut self, stage: usize, data: Vec<u8>) {
        // A leader has already gone on from a broadcast of its own.
        if self.progress == 2 * stage + 1 {
            self.answer = Some(data);
        }
    }

    /// Goes as far as it can without an answer, and without overtaking the window `ahead`.
    pub fn advance(&mut self, ahead: Option<&Self>, state: &mut RankState) {
        let schedule = state.schedule();
        while let Some(stage) = schedule.stage(self.progress / 2) {
            if ahead.is_some_and(|ahead| ahead.progress <= self.progress) {
                return;
            }
            let communicates = self.communicates(stage.phase, stage.level, state);
            if self.progress.is_multiple_of(2) {
                if !communicates {
                    self.answer = Some(Vec::new());
                } else if ahead.is_some_and(|ahead| ahead.needs_stream(self.progress / 2, stage, state)) {
                    return;
                } else {
                    self.start(stage, state);
                }
            } else {
                let Some(answer) = self.answer.take() else { return };
                if communicates {
                    self.take_answer(stage, answer, state);
                }
                self.leave(stage, state);
            }
            self.progress += 1;
        }
    }

    /// Whether this window has yet to start a later operation on the communicator of a stage.
    fn needs_stream(&self, number: usize, stage: Stage, state: &RankState) -> bool {
        let mut later = state.schedule().later_on_stream(number, stage);
        later.any(|(number, phase)| self.progress <= 2 * number && self.communicates(phase, stage.level, state))
    }

    fn communicates(&self, phase: Phase, level: usize, state: &RankState) -> bool {
        let link = state.link(level, &self.dataflow, self.clusters);
        link.seat.size > 1
            && match phase {
                Phase::Up(0) | Phase::Down(0) | Phase::Gather => true,
                Phase::Up(round) => link.up_bytes(round) > 0,
                Phase::Down(round) => link.down_bytes(round) > 0,
                Phase::Text => self.text_bytes() > 0,
            }
    }

    fn text_bytes(&self) -> usize {
        self.decision.as_ref().map_or(0, |decision| decision.text_bytes as usize)
    }

    fn start(&mut self, stage: Stage, state: &mut RankState) {
        let link = state.link(stage.level, &self.dataflow, self.clusters);
        let leads = link.seat.position == 0;
        let (kind, data) = match stage.phase {
            Phase::Up(round) => (OperationKind::Reduce, link.pack_up(round, self.summary.take(), &mut self.groups)),
            Phase::Down(round) if leads => {
                (OperationKind::Broadcast, link.pack_down(round, self.decision.as_ref(), &self.groups))
            }
            Phase::Down(round) => (OperationKind::Broadcast, vec![0; link.down_bytes(round)]),
            Phase::Text if leads => (OperationKind::Broadcast, self.payload.clone()),
            Phase::Text => (OperationKind::Broadcast, vec![0; self.text_bytes()]),
            Phase::Gather => {
                let counts = link.seat.branches.iter().map(|branch| link.gather_bytes(branch)).collect();
                let ranks = stage.level.checked_sub(1).map_or(1, |below| state.place.seats[below].ranks);
                (OperationKind::Gather { counts }, link.pack_gather(ranks, self.waits, &self.extents, &self.payload))
            }
        };
        if leads && kind == OperationKind::Broadcast {
            self.answer = Some(Vec::new());
        }
        let id = OperationId { step: self.step, stop: self.progress / 2 };
        state.outstanding += 1;
        state.operations.push_back(Operation { id, level: stage.level, stream: stage.stream, kind, data });
    }

    fn take_answer(&mut self, stage: Stage, answer: Vec<u8>, state: &RankState) {
        let link = state.link(stage.level, &self.dataflow, self.clusters);
        match (stage.phase, link.seat.position == 0) {
            (Phase::Up(round), true) => self.summary = link.unpack_up(round, &answer, &mut self.groups),
            (Phase::Down(round), false) => {
                self.decision = link.unpack_down(round, &answer, &mut self.groups).or(self.decision.take());
            }
            (Phase::Text, false) => self.payload = answer,
            (Phase::Gather, true) => (self.waits, self.extents, self.payload) = link.unpack_gather(&answer),
            _ => {}
        }
    }

    fn leave(&mut self, stage: Stage, state: &mut RankState) {
        let link = state.link(stage.level, &self.dataflow, self.clusters);
        if let (Phase::Up(round), 0) = (stage.phase, link.seat.position) {
            for grouping in Grouping::ALL {
                let whole = link.groups(grouping).filter(|open| open.closes);
                whole.for_each(|open| self.dataflow.finish(round, grouping, open.group, &mut self.groups));
            }
        }
        match stage.phase {
            _ if !stage.ends_phase => {}
            Phase::Up(round) => {
                self.groups.partials.clear();
                if round == 0 {
                    self.decide(state);
                }
            }
            // The window behind asks what this one has yet to send, which depends on the number of clusters.
            // The rest of the decision waits for the text, so that grants are taken in one place.
            Phase::Down(0) => self.clusters = self.decision.as_ref().map_or(0, |one| one.outlines.len() as u32),
            Phase::Text => {
                self.hear_decision(state);
                self.end_round(0, state);
            }
            Phase::Down(round) => self.end_round(round, state),
            Phase::Gather => {
                if let Some((root, mut window)) = state.root.as_mut().zip(self.decided.take()) {
                    self.extents.narrow(&mut window.clusters);
                    window.waits.iter_mut().for_each(|waits| waits.complete(self.waits));
                    root.complete(&mut window, &self.payload, &self.dataflow, &self.groups);
                    state.outputs.push_back(Output::Decided(window));
                }
            }
        }
    }

    fn decide(&mut self, state: &mut RankState) {
        let Some((root, mut summary)) = state.root.as_mut().zip(self.summary.take()) else { return };
        let after_the_end = root.has_ended();
        let meetings = self.unsplit.as_ref().map(|unsplit| unsplit.meetings.clone()).unwrap_or_default();
        let (decision, text, waits) = root.decide(self.step, &mut summary, meetings);
        (self.decision, self.payload) = (Some(decision), text);
        self.decided = (!after_the_end).then(|| {
            Box::new(DecidedWindow { waits: Some(waits), ..summary.into_window(&self.windows, state.config.interval) })
        });
    }

    fn hear_decision(&mut self, state: &mut RankState) {
        let Some(Decision { grant, means, outlines, model, meetings, .. }) = self.decision.take() else { return };
        if let Some(own) = self.unsplit.take() {
            let split = state.splitter.split(&model, &own.waits, &own.time);
            self.dataflow.learn_split(Some(split), &mut self.values);
            self.waits = WaitSum::of_rank(split, &own.time);
            state.clock.measure(&own.meetings, &meetings);
        }
        let rank = self.identity.rank;
        let represents = outlines.iter().any(|outline| outline.representative == rank);
        self.identity.groups[Grouping::Cluster as usize] = membership(&outlines, rank, self.point).into();
        self.identity.first[Grouping::Cluster as usize] = represents;
        self.excess = self.own_point.map(|point| Excess::new(point, means, state.place.ranks));
        state.history.hear(self.step, represents);
        state.take_grant(grant, &std::mem::take(&mut self.payload));
    }

    fn end_round(&mut self, round: usize, state: &mut RankState) {
        self.dataflow.learn(round, &self.identity, &mut self.values, &self.groups);
        self.groups.received.clear();
        if round + 1 < MAX_ROUNDS {
            return self.dataflow.offer(round + 1, &self.identity, &self.values, &mut self.groups);
        }
        let keep = self.identity.first[Grouping::Cluster as usize] || self.dataflow.keeps(&self.values);
        let config = &state.config;
        let verdict = state.history.verdict(self.windows.clone(), keep, self.excess, config.tolerance, config.interval);
        state.outputs.push_back(Output::Verdict(verdict));

        let cluster = self.identity.groups[Grouping::Cluster as usize] as u8;
        (self.extents, self.payload) = (Extents(vec![(cluster, Bounds::of(self.point))]), vec![cluster]);
        for export in self.dataflow.exports(&self.groups) {
            if matches!(export.grouping, Grouping::Node | Grouping::Program) {
                self.payload.extend(export.values.into_iter().flat_map(f64::to_le_bytes));
            }
        }
    }
}
