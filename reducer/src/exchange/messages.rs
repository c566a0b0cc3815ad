//! The bytes that go up and down the network, and the reduction that merges those going up.

use super::history::WATCHED;
use super::pacing::Grant;
use crate::cluster::{Bounds, Extents, Outline, Rule};
use crate::metrics::Grouping;
use crate::metrics::evaluation::GroupValues;
use crate::metrics::graph::Id;
use crate::metrics::partial::Partial;
use crate::metrics::placement::{Ascent, Placement};
use crate::network::{Branch, OpenGroup, Seat};
use crate::summary::Summary;
use crate::waits::{Meetings, Model, WaitSum};
use crate::wire::{Reader, Wire, Writer, size, wire_fields, written};

/// The start of a buffer going up.
#[derive(Clone, Copy)]
struct AscentHeader {
    /// How many ranks the buffer stands for.
    ranks: u32,
    /// The summary's room for clusters, or 0 if there is no summary.
    capacity: u8,
}

wire_fields!(AscentHeader { ranks, capacity });

/// [`Extents`] as they travel.
type ExtentList = Vec<(u8, Bounds)>;

/// Merges `incoming` into `accumulated`: the operation of every [`super::OperationKind::Reduce`].
///
/// The buffers describe themselves and need no alignment. Whatever they hold, it does not panic.
pub fn fold(incoming: &[u8], accumulated: &mut [u8]) {
    let (header, mut summary, mut partials) = read_ascent(accumulated);
    let (_, more, more_partials) = read_ascent(incoming);
    if let Some((summary, more)) = summary.as_mut().zip(more) {
        summary.absorb(more);
    }
    partials.iter_mut().zip(&more_partials).for_each(|(partial, more)| partial.absorb(more));

    let mut out = Writer::new(accumulated);
    out.put(header);
    summary.inspect(|summary| summary.write(header.capacity.into(), &mut out));
    partials.iter().for_each(|partial| partial.write(header.ranks, &mut out));
}

fn read_ascent(bytes: &[u8]) -> (AscentHeader, Option<Summary>, Vec<Partial>) {
    let mut input = Reader(bytes);
    let header: AscentHeader = input.take();
    let summary = (header.capacity > 0).then(|| Summary::read(header.capacity.into(), &mut input));
    (header, summary, std::iter::from_fn(|| Partial::read(header.ranks, &mut input)).collect())
}

/// What the root tells every rank of a window in the first round.
#[derive(Clone, Debug)]
pub(super) struct Decision {
    pub grant: Grant,
    /// The length of the metric statements that follow, if they have changed.
    pub text_bytes: u32,
    /// Of the [`WATCHED`] features, over all ranks.
    pub means: [f32; WATCHED.len()],
    pub outlines: Vec<Outline>,
    pub model: Model,
    /// The root's own.
    pub meetings: Meetings,
}

wire_fields!(Decision { grant, text_bytes, means, model, meetings, outlines });
wire_fields!(Outline { bounds, point, representative });

/// The layout of one team's messages for one window. Every member works out the same.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    pub seat: &'a Seat,
    pub placement: &'a Placement,
    pub rule: Rule,
    pub job_ranks: u32,
    /// How many clusters the window has, once that is known.
    pub clusters: u32,
}

impl<'a> Link<'a> {
    /// The groups that have a slot in this team's messages.
    pub fn groups(self, grouping: Grouping) -> impl Iterator<Item = OpenGroup> + 'a {
        let (listed, numbered) = match grouping {
            Grouping::Job => (&[][..], 1),
            Grouping::Node => (&self.seat.nodes[..], 0),
            Grouping::Program => (&self.seat.programs[..], 0),
            Grouping::Cluster => (&[][..], self.clusters),
        };
        let closes = self.seat.ranks == self.job_ranks;
        listed.iter().copied().chain((0..numbered).map(move |group| OpenGroup { group, closes }))
    }

    fn ascents(self, round: usize) -> impl Iterator<Item = (Ascent, u32)> + 'a {
        let ascents = self.placement.ascents[round].iter();
        ascents.flat_map(move |ascent| self.groups(ascent.grouping).map(|open| (*ascent, open.group)))
    }

    fn multicasts(self, round: usize) -> impl Iterator<Item = (Id, Grouping, u32)> + 'a {
        let multicasts = self.placement.multicasts[round].iter();
        multicasts.flat_map(move |&(id, grouping)| self.groups(grouping).map(move |open| (id, grouping, open.group)))
    }

    /// 0 if nothing goes up through this team in `round`.
    pub fn up_bytes(self, round: usize) -> usize {
        let summary = if round == 0 { Summary::bytes(self.rule.capacity(self.seat.ranks)) } else { 0 };
        let partials: usize = self.ascents(round).map(|(ascent, _)| Partial::bytes(ascent.kind, self.seat.ranks)).sum();
        if summary + partials == 0 { 0 } else { size::<AscentHeader>() + summary + partials }
    }

    pub fn down_bytes(self, round: usize) -> usize {
        let decision = if round == 0 { Decision::bytes(self.rule.capacity(self.job_ranks)) } else { 0 };
        decision + size::<f64>() * self.multicasts(round).count()
    }

    /// The branch's waiting and its extents, then its roll: a cluster number from each rank, each followed by the
    /// values of the groups that the rank finishes.
    pub fn gather_bytes(self, branch: &Branch) -> u32 {
        <(WaitSum, ExtentList)>::bytes(self.extents(branch.ranks)) as u32 + self.roll_bytes(branch)
    }

    fn extents(self, ranks: u32) -> usize {
        self.clusters.min(ranks) as usize
    }

    fn roll_bytes(self, branch: &Branch) -> u32 {
        let values = |grouping: Grouping| self.placement.exports[grouping as usize].len() as u32;
        let finished = branch.nodes * values(Grouping::Node) + branch.programs * values(Grouping::Program);
        branch.ranks * size::<u8>() as u32 + finished * size::<f64>() as u32
    }

    /// Moves the summary, if the round has one, and the partial states into a buffer.
    pub(super) fn pack_up(self, round: usize, summary: Option<Box<Summary>>, groups: &mut GroupValues) -> Vec<u8> {
        let (ranks, mut partials) = (self.seat.ranks, std::mem::take(&mut groups.partials));
        let capacity = if summary.is_some() { self.rule.capacity(ranks) } else { 0 };
        written(self.up_bytes(round), |out| {
            out.put(AscentHeader { ranks, capacity: capacity as u8 });
            summary.inspect(|summary| summary.write(capacity, out));
            for (ascent, group) in self.ascents(round) {
                partials.remove(&(ascent.id, group)).unwrap_or(Partial::empty(ascent.kind)).write(ranks, out);
            }
        })
    }

    pub(super) fn unpack_up(self, round: usize, bytes: &[u8], groups: &mut GroupValues) -> Option<Box<Summary>> {
        let (_, summary, partials) = read_ascent(bytes);
        groups.partials = self.ascents(round).map(|(ascent, group)| (ascent.id, group)).zip(partials).collect();
        summary.map(Box::new)
    }

    /// For a member that stands for `ranks` ranks.
    pub(super) fn pack_gather(self, ranks: u32, waits: WaitSum, extents: &Extents, roll: &[u8]) -> Vec<u8> {
        let capacity = self.extents(ranks);
        let head = written(<(WaitSum, ExtentList)>::bytes(capacity), |out| {
            out.put(waits);
            extents.0.write(capacity, out);
        });
        [&head, roll].concat()
    }

    /// Merges the members' waiting and extents, and joins their rolls.
    pub(super) fn unpack_gather(self, bytes: &[u8]) -> (WaitSum, Extents, Vec<u8>) {
        let (mut input, mut extents, mut roll) = (Reader(bytes), Extents::default(), Vec::with_capacity(bytes.len()));
        let mut waits = WaitSum::default();
        for branch in &self.seat.branches {
            waits.absorb(input.take());
            for (cluster, bounds) in ExtentList::read(self.extents(branch.ranks), &mut input) {
                extents.add(cluster, bounds);
            }
            roll.extend_from_slice(input.section(self.roll_bytes(branch) as usize).0);
        }
        (waits, extents, roll)
    }

    pub(super) fn pack_down(self, round: usize, decision: Option<&Decision>, groups: &GroupValues) -> Vec<u8> {
        written(self.down_bytes(round), |out| {
            if let (0, Some(decision)) = (round, decision) {
                decision.write(self.rule.capacity(self.job_ranks), out);
            }
            self.multicasts(round).for_each(|(id, grouping, group)| out.put(groups.value(id, grouping, group)));
        })
    }

    pub(super) fn unpack_down(self, round: usize, bytes: &[u8], groups: &mut GroupValues) -> Option<Decision> {
        let mut input = Reader(bytes);
        let decision = (round == 0).then(|| Decision::read(self.rule.capacity(self.job_ranks), &mut input));
        groups.received = self.multicasts(round).map(|(id, _, group)| ((id, group), input.take())).collect();
        decision
    }
}
