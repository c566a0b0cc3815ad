//! The fine level of the timeline: stretches of time with every kept event in them.
//!
//! At first the excerpts cover the whole run. While they hold too much, the fullest lose their ends.

use super::label::Label;
use crate::html::pack::{budget, packed_within};
use rankfold_reducer::units::Nanos;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use std::ops::Range;

const MAX_ITEMS: usize = 300_000;
/// Besides those at moments of interest.
const EVENLY_SPACED: i64 = 12;

/// A call with the computation before it, or a region.
pub struct Item {
    pub lane: u32,
    pub label: Label,
    pub since: Nanos,
    pub start: Nanos,
    pub end: Nanos,
    /// As in "to 12, from 10".
    pub partners: Box<str>,
    pub bytes_out: u64,
    pub bytes_in: u64,
    pub repeat: u64,
}

pub struct Excerpts {
    /// In order of time.
    excerpts: Vec<Excerpt>,
    count: usize,
}

/// Every item that overlaps `span`.
struct Excerpt {
    span: Range<Nanos>,
    items: Vec<Item>,
}

#[derive(Default, Serialize)]
struct Part {
    labels: Vec<Value>,
    partners: Vec<Box<str>>,
    excerpts: Vec<PackedExcerpt>,
}

/// The items column by column, in order of lane. Times are in nanoseconds.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct PackedExcerpt {
    start: f64,
    end: f64,
    lane: Vec<u32>,
    label: Vec<usize>,
    /// From the end of the item before, in any lane, to the start of this one's computation.
    skip: Vec<i64>,
    computation: Vec<i64>,
    duration: Vec<i64>,
    partners: Vec<usize>,
    bytes_out: Vec<u64>,
    bytes_in: Vec<u64>,
    repeat: Vec<u64>,
}

impl Excerpts {
    pub fn new(end: Nanos, mut starts: Vec<Nanos>) -> Self {
        starts.extend((0..EVENLY_SPACED).map(|step| Nanos(end.0 / EVENLY_SPACED * step)));
        starts.retain(|start| (Nanos::ZERO..end).contains(start));
        starts.push(end);
        starts.sort();
        starts.dedup();
        let excerpts = starts.windows(2).map(|ends| Excerpt { span: ends[0]..ends[1], items: Vec::new() }).collect();
        Self { excerpts, count: 0 }
    }

    /// `item` is made only if an excerpt wants it.
    #[inline]
    pub fn add(&mut self, span: Range<Nanos>, item: impl Fn() -> Item) {
        let first = self.excerpts.partition_point(|excerpt| excerpt.span.end <= span.start);
        for excerpt in self.excerpts[first..].iter_mut().take_while(|excerpt| excerpt.span.start <= span.end) {
            excerpt.items.push(item());
            self.count += 1;
        }
        if self.count > 2 * MAX_ITEMS {
            self.shorten_to(MAX_ITEMS);
        }
    }

    /// Shares out `items` evenly; what a sparse excerpt leaves goes to the others.
    fn shorten_to(&mut self, items: usize) {
        let mut sparsest_first: Vec<_> = self.excerpts.iter_mut().collect();
        sparsest_first.sort_by_key(|excerpt| excerpt.items.len());
        self.count = 0;
        for (waiting, excerpt) in (1..=sparsest_first.len()).rev().zip(sparsest_first) {
            excerpt.shorten_to((items - self.count) / waiting);
            self.count += excerpt.items.len();
        }
        self.excerpts.retain(|excerpt| !excerpt.span.is_empty());
    }

    pub fn pack(mut self, mut describe: impl FnMut(Label) -> Value) -> String {
        packed_within(budget::EXCERPTS, self.count.min(MAX_ITEMS), |most| {
            self.shorten_to(most);
            let mut part = Part::default();
            let (mut labels, mut partners) = (FxHashMap::default(), FxHashMap::<Box<str>, _>::default());
            for excerpt in &mut self.excerpts {
                part.excerpts.push(excerpt.packed(|item| {
                    let label = *labels.entry(item.label).or_insert_with(|| {
                        part.labels.push(describe(item.label));
                        part.labels.len() - 1
                    });
                    let words = *partners.entry(item.partners.clone()).or_insert_with(|| {
                        part.partners.push(item.partners.clone());
                        part.partners.len() - 1
                    });
                    (label, words)
                }));
            }
            part
        })
    }
}

impl Excerpt {
    fn shorten_to(&mut self, items: usize) {
        if self.items.len() > items {
            let end = self.items.select_nth_unstable_by_key(items, |item| item.since).1.since;
            self.span.end = end;
            self.items.retain(|item| item.since < end && !self.span.is_empty());
            self.items.shrink_to_fit();
        }
    }

    /// `number` gives the positions of an item's label and partners in the part's lists.
    fn packed(&mut self, mut number: impl FnMut(&Item) -> (usize, usize)) -> PackedExcerpt {
        self.items.sort_by_key(|item| (item.lane, item.start, item.since));
        let (start, end) = (self.span.start.seconds(), self.span.end.seconds());
        let mut packed = PackedExcerpt { start, end, ..PackedExcerpt::default() };
        let mut clock = Nanos::ZERO;
        for item in &self.items {
            let (label, partners) = number(item);
            packed.lane.push(item.lane);
            packed.label.push(label);
            packed.skip.push((item.since - clock).0);
            packed.computation.push((item.start - item.since).0);
            packed.duration.push((item.end - item.start).0);
            packed.partners.push(partners);
            packed.bytes_out.push(item.bytes_out);
            packed.bytes_in.push(item.bytes_in);
            packed.repeat.push(item.repeat);
            clock = item.end;
        }
        packed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add_steps(excerpts: &mut Excerpts, lane: u32, step: i64, steps: i64) {
        for since in (0..steps).map(|number| Nanos(number * step)) {
            let (start, end, label) = (since + Nanos(1), since + Nanos(step), Label::Region { name: 0, depth: 0 });
            let item =
                || Item { lane, label, since, start, end, partners: "".into(), bytes_out: 0, bytes_in: 0, repeat: 1 };
            excerpts.add(since..end, item);
        }
    }

    #[test]
    fn a_shortened_excerpt_still_has_every_event_of_every_lane() {
        let mut excerpts = Excerpts::new(Nanos(12_000_000), vec![Nanos(4_321_000)]);
        add_steps(&mut excerpts, 0, 10, 1_200_000);
        add_steps(&mut excerpts, 1, 1000, 12_000);
        excerpts.shorten_to(MAX_ITEMS);
        assert!(excerpts.count <= MAX_ITEMS && excerpts.count > MAX_ITEMS * 9 / 10, "{}", excerpts.count);
        assert!(excerpts.excerpts.iter().any(|excerpt| excerpt.span.start == Nanos(4_321_000)));
        for Excerpt { span, items } in &excerpts.excerpts {
            for (lane, step) in [(0, 10), (1, 1000)] {
                let found = items.iter().filter(|item| item.lane == lane && span.contains(&item.since)).count();
                assert_eq!(found as u64, (span.end - span.start).0.unsigned_abs().div_ceil(step));
            }
        }
    }
}
