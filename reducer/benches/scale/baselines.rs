//! Offline clusterings that see every point, and the measures that compare clusterings.

use fastrand::Rng;
use rankfold_reducer::decided::Features;
use std::array;
use std::collections::BTreeMap;

fn squared_distance(one: &Features, other: &Features) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn largest_difference(one: &Features, other: &Features) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

/// Gives each point to the nearest of `count` centres, each picked by `next` from the points'
/// distances to those before.
fn spread_centres(
    points: &[Features],
    count: u8,
    distance: fn(&Features, &Features) -> f32,
    mut next: impl FnMut(&[f32]) -> usize,
) -> Vec<u8> {
    let (mut labels, mut distances) = (vec![0; points.len()], vec![f32::INFINITY; points.len()]);
    for label in 0..count {
        let centre = points[if label == 0 { 0 } else { next(&distances) }];
        for ((point, nearest), its_label) in points.iter().zip(&mut distances).zip(&mut labels) {
            let gap = distance(point, &centre);
            if gap < *nearest {
                (*nearest, *its_label) = (gap, label);
            }
        }
    }
    labels
}

/// Gonzalez's farthest-point clustering, whose widest cluster is at most twice the best possible.
pub fn farthest_point(points: &[Features], count: u8) -> Vec<u8> {
    let farthest =
        |distances: &[f32]| (0..distances.len()).max_by(|a, b| distances[*a].total_cmp(&distances[*b])).unwrap_or(0);
    spread_centres(points, count, largest_difference, farthest)
}

/// Lloyd's iteration from a k-means++ start.
pub fn k_means(points: &[Features], count: u8, random: &mut Rng) -> Vec<u8> {
    const ITERATIONS: usize = 30;
    let by_weight = |distances: &[f32]| {
        let mut left = random.f64() * distances.iter().map(|distance| f64::from(*distance)).sum::<f64>();
        let reached = |distance: &f32| {
            left -= f64::from(*distance);
            left <= 0.0
        };
        distances.iter().position(reached).unwrap_or(0)
    };
    let mut labels = spread_centres(points, count, squared_distance, by_weight);
    for _ in 0..ITERATIONS {
        let centres = centres(points, &labels);
        for (point, label) in points.iter().zip(&mut labels) {
            let distances = centres.iter().map(|(label, centre)| (squared_distance(point, centre), *label));
            *label = distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, label)| label);
        }
    }
    labels
}

fn centres(points: &[Features], labels: &[u8]) -> Vec<(u8, Features)> {
    let mut sums: BTreeMap<u8, (f64, [f64; 10])> = BTreeMap::new();
    for (point, label) in points.iter().zip(labels) {
        let (count, sum) = sums.entry(*label).or_default();
        (*count, *sum) = (*count + 1.0, array::from_fn(|feature| sum[feature] + f64::from(point[feature])));
    }
    sums.into_iter().map(|(label, (count, sum))| (label, sum.map(|sum| (sum / count) as f32))).collect()
}

/// The most by which two members of one cluster differ in any feature.
pub fn widest(points: &[Features], labels: &[u8]) -> f32 {
    let mut bounds: BTreeMap<u8, (Features, Features)> = BTreeMap::new();
    for (point, label) in points.iter().zip(labels) {
        let (low, high) = bounds.entry(*label).or_insert((*point, *point));
        *low = array::from_fn(|feature| low[feature].min(point[feature]));
        *high = array::from_fn(|feature| high[feature].max(point[feature]));
    }
    bounds.values().map(|(low, high)| largest_difference(low, high)).fold(0.0, f32::max)
}

/// The mean squared distance from a point to the centre of its cluster.
pub fn squared_error(points: &[Features], labels: &[u8]) -> f64 {
    let centres: BTreeMap<_, _> = centres(points, labels).into_iter().collect();
    let errors = points.iter().zip(labels).map(|(point, label)| f64::from(squared_distance(point, &centres[label])));
    errors.sum::<f64>() / points.len() as f64
}

/// Hubert and Arabie's index: 1 for equal partitions, about 0 for unrelated ones.
pub fn adjusted_rand_index(labels: impl Iterator<Item = (u32, u8)>) -> f64 {
    let mut tables: [BTreeMap<(u32, u8), f64>; 4] = Default::default();
    for (planted, found) in labels {
        for (table, key) in tables.iter_mut().zip([(planted, found), (planted, 0), (0, found), (0, 0)]) {
            *table.entry(key).or_default() += 1.0;
        }
    }
    let [both, planted, found, all] = tables.map(|table| table.values().map(|n| n * (n - 1.0) / 2.0).sum::<f64>());
    let chance = planted * found / all;
    (both - chance) / ((planted + found) / 2.0 - chance)
}
