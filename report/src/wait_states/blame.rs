//! Passes each rank's waiting along the graph of who waited for whom, to the ranks where it began.

use super::sampled::{Evidence, Sampled};
use crate::model::{RankFigures, WaitedFor};
use crate::ratio;
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::waits::own_delay;
use rustc_hash::FxHashMap;

/// Of a rank's partners, only those that it waited longest for are followed.
const MOST_EDGES: usize = 16;
/// What has not come to rest after so many ranks is shared out by the ranks' computation.
const MOST_HOPS: usize = 32;
/// In a larger job few ranks have samples of their own at collectives, so all use the job's.
const FEW_RANKS: usize = 64;

/// A share that is as good as all.
const MOST: f64 = 0.9;

/// What one rank knows itself, as shares of its waiting.
#[derive(Clone, Default)]
struct Own {
    partners: Vec<(u32, f32)>,
    collectives: f32,
    /// In calls with several partners, and the ranks that it sends to.
    several: f32,
    neighbours: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Graph(Vec<Own>);

struct Edge {
    late: u32,
    seconds: f32,
    /// The share that began with the late rank.
    kept: f32,
}

impl Graph {
    pub fn add(&mut self, totals: &RankTotals) {
        let Some(waits) = &totals.waits else { return };
        let share = |seconds: f64| ratio(seconds.max(0.0), waits.sums().0.seconds()).unwrap_or(0.0) as f32;
        let whole = share(1.0);
        let mut partners: Vec<_> =
            waits.partners.iter().map(|(rank, time)| (rank.0, whole * time.seconds() as f32)).collect();
        let collectives = share(waits.collectives.seconds());
        let several = (1.0 - collectives - partners.iter().map(|(_, share)| share).sum::<f32>()).max(0.0);
        partners.sort_by(|left, right| right.1.total_cmp(&left.1));
        partners.truncate(MOST_EDGES);
        partners.shrink_to_fit();
        let neighbours =
            totals.peers.iter().filter(|_| several > 0.01).take(MOST_EDGES).map(|peer| peer.peer.0).collect();
        if self.0.len() <= totals.rank.index() {
            self.0.resize(totals.rank.index() + 1, Own::default());
        }
        self.0[totals.rank.index()] = Own { partners, collectives, several, neighbours };
    }

    /// Each rank's caused waiting, and the direct waiting between pairs.
    pub fn blame(self, ranks: &[RankFigures], sampled: &Sampled) -> (Vec<f64>, Vec<WaitedFor>) {
        let figure =
            |of: fn(&RankFigures) -> Option<f64>| Vec::from_iter(ranks.iter().map(|rank| of(rank).unwrap_or(0.0)));
        let waiting = figure(|rank| rank.waiting_seconds);
        let work = figure(|rank| Some(rank.compute_seconds? + rank.io_seconds?));
        let mut edges = self.edges(&waiting, sampled);
        find_origins(&mut edges, &waiting, &work, sampled);
        let pairs = (0..).zip(&edges[..ranks.len()]).flat_map(|(rank, edges)| {
            let direct = edges.iter().filter(|edge| (edge.late as usize) < ranks.len() && edge.seconds > 0.0);
            direct.map(move |edge| WaitedFor { rank, partner: edge.late, seconds: edge.seconds.into() })
        });
        (pass_on(&edges, &waiting, &work), pairs.collect())
    }

    /// By waiter. One more stands for all collectives of a large job.
    fn edges(mut self, waiting: &[f64], sampled: &Sampled) -> Vec<Vec<Edge>> {
        let pool = waiting.len() as u32;
        let mut late_at_collectives = FxHashMap::<u32, f64>::default();
        for ((_, _, late), evidence) in sampled.pairs.iter().filter(|((_, is_collective, _), _)| *is_collective) {
            *late_at_collectives.entry(*late).or_default() += evidence.waited;
        }
        let pooled =
            |without: u32| Vec::from_iter(late_at_collectives.clone().into_iter().filter(|(late, _)| *late != without));
        self.0.resize(waiting.len(), Own::default());
        let of_rank = |((rank, own), waiting): ((u32, Own), &f64)| {
            let seen = |is_collective: bool| {
                let pairs = sampled.pairs.range((rank, is_collective, 0)..=(rank, is_collective, u32::MAX));
                Some(Vec::from_iter(pairs.map(|((.., late), evidence)| (*late, evidence.waited))))
                    .filter(|seen| !seen.is_empty())
            };
            let is_small = (pool as usize) <= FEW_RANKS;
            let at_collectives = if is_small { seen(true).unwrap_or_else(|| pooled(rank)) } else { vec![(pool, 1.0)] };
            let evenly = || own.neighbours.iter().map(|late| (*late, 1.0)).collect();
            let in_several = seen(false).filter(|_| is_small).unwrap_or_else(evenly);
            let parts = [(own.collectives, at_collectives), (own.several, in_several)];
            let shared = parts.into_iter().flat_map(|(share, weights)| {
                let sum: f64 = weights.iter().map(|(_, weight)| weight).sum();
                weights.into_iter().map(move |(late, weight)| (late, share * (weight / sum) as f32))
            });
            let all = own.partners.iter().copied().chain(shared).filter(|(late, _)| *late != rank);
            merged(all.map(|(late, share)| (late, share * *waiting as f32)))
        };
        let mut edges: Vec<_> = (0..).zip(self.0).zip(waiting).map(of_rank).collect();
        edges.push(merged(pooled(pool).into_iter().map(|(late, seconds)| (late, seconds as f32))));
        edges
    }
}

fn merged(parts: impl Iterator<Item = (u32, f32)>) -> Vec<Edge> {
    let mut edges: Vec<_> =
        parts.filter(|(_, seconds)| *seconds > 0.0).map(|(late, seconds)| Edge { late, seconds, kept: 0.0 }).collect();
    edges.sort_by_key(|edge| edge.late);
    edges.dedup_by(|later, kept| {
        kept.seconds += if later.late == kept.late { later.seconds } else { 0.0 };
        later.late == kept.late
    });
    edges.shrink_to_fit();
    edges
}

/// A late rank keeps the blame for its longer work, and for what its own waiting cannot explain.
fn find_origins(edges: &mut [Vec<Edge>], waiting: &[f64], work: &[f64], sampled: &Sampled) {
    let (mut by_pair, mut by_late) = (FxHashMap::<_, Evidence>::default(), FxHashMap::<_, Evidence>::default());
    for (&(waiter, _, late), evidence) in &sampled.pairs {
        by_pair.entry((waiter as usize, late)).or_default().absorb(*evidence);
        by_late.entry(late).or_default().absorb(*evidence);
    }
    let mean_work = work.iter().sum::<f64>() / work.len() as f64;
    for rank in 0..edges.len() {
        for position in 0..edges[rank].len() {
            let Edge { late, seconds, .. } = edges[rank][position];
            let Some(its_waiting) = waiting.get(late as usize) else { continue };
            let seconds = f64::from(seconds) / if rank == waiting.len() { rank as f64 } else { 1.0 };
            let by_totals =
                own_delay(seconds, work[late as usize], work.get(rank).copied().unwrap_or(mean_work)) / seconds;
            let evidence = by_pair.get(&(rank, late)).or(by_late.get(&late));
            let delay = evidence.and_then(|evidence| ratio(evidence.delay, evidence.waited)).unwrap_or(by_totals);
            let of_late = &edges[late as usize];
            let back =
                of_late.binary_search_by_key(&(rank as u32), |edge| edge.late).map_or(0.0, |at| of_late[at].seconds);
            let is_lone_pair =
                f64::from(back) >= MOST * its_waiting && waiting.get(rank).is_some_and(|all| seconds >= MOST * all);
            let unexplained = if is_lone_pair { 1.0 } else { 1.0 - its_waiting / seconds };
            // Blame may go round a cycle many times, and would come to rest wherever noise keeps a little.
            let kept = Some(delay.max(unexplained)).filter(|kept| *kept > 1.0 - MOST);
            edges[rank][position].kept = kept.map_or(0.0, |kept| kept.min(1.0) as f32);
        }
    }
}

fn pass_on(edges: &[Vec<Edge>], waiting: &[f64], work: &[f64]) -> Vec<f64> {
    let (mut caused, mut moving) = (vec![0.0; edges.len()], [waiting, &[0.0]].concat());
    let mut untraced = 0.0;
    for hop in 0..MOST_HOPS {
        let mut next = vec![0.0; edges.len()];
        for (rank, (of_rank, seconds)) in
            edges.iter().zip(moving).enumerate().filter(|(_, (_, seconds))| *seconds > 0.0)
        {
            let whole: f64 = of_rank.iter().map(|edge| f64::from(edge.seconds)).sum();
            match of_rank.is_empty() {
                true if hop == 0 || rank == waiting.len() => untraced += seconds,
                true => caused[rank] += seconds,
                false => {}
            }
            for edge in of_rank {
                let part = seconds * f64::from(edge.seconds) / whole;
                caused[edge.late as usize] += part * f64::from(edge.kept);
                next[edge.late as usize] += part * f64::from(1.0 - edge.kept);
            }
        }
        moving = next;
    }
    caused.truncate(waiting.len());
    share_out(untraced + moving.iter().sum::<f64>(), &mut caused, waiting, work);
    caused
}

/// As far as an imbalance explains the waiting, by each rank's excess. The rest is that of a chain, where all work holds up others.
fn share_out(seconds: f64, caused: &mut [f64], waiting: &[f64], work: &[f64]) {
    let (all_work, most) = (work.iter().sum::<f64>(), work.iter().copied().fold(0.0, f64::max));
    let mean = all_work / work.len() as f64;
    let excess = |work: f64| (work - (mean + most) / 2.0).max(0.0);
    let all_excess: f64 = work.iter().copied().map(excess).sum();
    let explained = ratio((most - mean) * work.len() as f64, waiting.iter().sum()).unwrap_or(0.0).min(1.0);
    for (caused, work) in caused.iter_mut().zip(work) {
        let [of_excess, of_work] =
            [ratio(excess(*work), all_excess), ratio(*work, all_work)].map(|share| share.unwrap_or(0.0));
        *caused += seconds * (explained * of_excess + (1.0 - explained) * of_work);
    }
}
