//! In which stretches of code the slow ranks compute longer than the rest.

use rankfold_reducer::calls::Site;
use rankfold_reducer::window::Stretch;
use std::collections::BTreeMap;

/// A cluster's representative's stretches, and how many ranks it stands for.
pub(super) type Weighted<'a> = (&'a [Stretch], f64);

/// Seconds beyond those of the other ranks, by the sites that a stretch runs from and to.
#[derive(Clone, Default)]
pub(super) struct Excess(BTreeMap<(Site, Site), f64>);

impl Excess {
    /// The mean over the slow ranks of one window.
    pub fn between(slow: &[Weighted], rest: &[Weighted]) -> Self {
        let ranks = |clusters: &[Weighted]| clusters.iter().map(|(_, size)| size).sum::<f64>().max(1.0);
        let rest_closed: Vec<_> = rest.iter().map(|(stretches, size)| (closed(stretches), size)).collect();
        let mut excess = Self::default();
        for (stretches, size) in slow {
            for stretch in closed(stretches) {
                let usual: f64 = rest_closed.iter().map(|(theirs, size)| counterpart(&stretch, theirs) * *size).sum();
                let more = (stretch.time.seconds() - usual / ranks(rest)).max(0.0);
                *excess.0.entry((stretch.from, stretch.to)).or_default() += more * size / ranks(slow);
            }
        }
        excess
    }

    pub fn absorb(&mut self, other: &Self) {
        for (sites, seconds) in &other.0 {
            *self.0.entry(*sites).or_default() += seconds;
        }
    }

    pub fn total(&self) -> f64 {
        self.0.values().sum()
    }

    /// Whether the stretch that leads here weighs in `other` too, so that both may have one cause.
    pub fn resembles(&self, other: &Self) -> bool {
        let Some(((from, to), _)) = self.longest(|_| true) else { return true };
        let is_same = |(their_from, their_to): (Site, Site)| {
            if to == Site::UNKNOWN || their_to == Site::UNKNOWN { from == their_from } else { to == their_to }
        };
        other.0.iter().filter(|(sites, _)| is_same(**sites)).map(|(_, seconds)| seconds).sum::<f64>()
            >= other.total() / 5.0
    }

    /// Whether the stretches that lead here and in `other` begin at one call.
    pub fn begins_like(&self, other: &Self) -> bool {
        let [mine, theirs] = [self, other].map(|excess| excess.longest(|_| true).map(|((from, _), _)| from));
        mine == theirs
    }

    /// Gives each stretch that outlasted its windows the end that `end_of` knows for its beginning.
    pub fn close(&mut self, end_of: impl Fn(Site) -> Option<Site>) {
        let open: Vec<_> = self.0.keys().copied().filter(|(_, to)| *to == Site::UNKNOWN).collect();
        for (from, unknown) in open {
            let own_end = self.longest(|sites| sites.0 == from && sites.1 != unknown).map(|((_, to), _)| to);
            if let Some(to) = own_end.or_else(|| end_of(from)) {
                let seconds = self.0.remove(&(from, unknown)).unwrap_or_default();
                *self.0.entry((from, to)).or_default() += seconds;
            }
        }
    }

    /// For each site that ends stretches: where the longest of them begins, that site, and their seconds. Most first.
    pub fn by_end(&self) -> Vec<(Site, Site, f64)> {
        let mut ends: BTreeMap<Site, f64> = BTreeMap::new();
        for ((_, to), seconds) in &self.0 {
            *ends.entry(*to).or_default() += seconds;
        }
        let with_beginning = |(to, seconds)| Some((self.longest(|sites| sites.1 == to)?.0.0, to, seconds));
        let mut ends: Vec<_> = ends.into_iter().filter_map(with_beginning).collect();
        ends.sort_by(|left, right| right.2.total_cmp(&left.2));
        ends
    }

    fn longest(&self, wanted: impl Fn((Site, Site)) -> bool) -> Option<((Site, Site), f64)> {
        let stretches = self.0.iter().map(|(sites, seconds)| (*sites, *seconds)).filter(|(sites, _)| wanted(*sites));
        stretches.max_by(|left, right| left.1.total_cmp(&right.1))
    }
}

/// Joins a stretch that the window's end cut off to the longest whole one from the same site.
fn closed(stretches: &[Stretch]) -> Vec<Stretch> {
    let (open, mut whole): (Vec<Stretch>, Vec<Stretch>) =
        stretches.iter().partition(|stretch| stretch.to == Site::UNKNOWN);
    for stretch in open {
        match whole.iter_mut().find(|whole| whole.from == stretch.from) {
            Some(whole) => whole.time += stretch.time,
            None => whole.push(stretch),
        }
    }
    whole
}

/// Another rank's seconds in the same code. Ranks that make other calls share only one end of it.
fn counterpart(stretch: &Stretch, theirs: &[Stretch]) -> f64 {
    let seconds_in = |wanted: &dyn Fn(&Stretch) -> bool| {
        theirs.iter().filter(|other| wanted(other)).map(|other| other.time.seconds()).reduce(|a, b| a + b)
    };
    seconds_in(&|other| (other.from, other.to) == (stretch.from, stretch.to))
        .or_else(|| seconds_in(&|other| other.from == stretch.from))
        .or_else(|| seconds_in(&|other| other.to == stretch.to && other.to != Site::UNKNOWN))
        .unwrap_or(0.0)
}
