//! The flame graphs: of the job, of each of its first groups, and of each finding against the typical.

use super::pack::{budget, packed_within, rounded, shown};
use rankfold_archive::Run;
use rankfold_archive::call_tree::CallTree;
use rankfold_report::model::Report;
use rankfold_report::profile::{Flame, stacks_of, tree_of};
use rankfold_report::symbols::Symbols;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

const MAX_NODES: usize = 6000;
const MAX_GROUPS: usize = 8;
const MAX_FINDINGS: usize = 8;
/// A larger group is drawn from this many of its ranks.
const RANKS_A_GROUP: u32 = 256;

pub fn pack(run: &Run, report: &Report, symbols: &mut Symbols) -> String {
    let of_groups = of_groups(run, report, symbols);
    let mut graphs = vec![(json!({ "of": "job" }), &report.flame)];
    for ((flame, ranks), group) in of_groups.iter().zip(&report.groups) {
        graphs.push((
            json!({ "of": "group", "ranks": group.ranks.brief(30), "drawn": ranks, "size": group.size }),
            flame,
        ));
    }
    let findings = report.findings.iter().enumerate().take(MAX_FINDINGS);
    graphs
        .extend(findings.map(|(position, finding)| (json!({ "of": "finding", "finding": position }), &finding.flame)));
    graphs.retain(|(_, flame)| flame.seconds()[0] > 0.0);

    packed_within(budget::FLAMES, MAX_NODES, |most| {
        let (mut positions, mut functions) = (FxHashMap::default(), Vec::new());
        let mut graph = |(about, flame): &(Value, &Flame)| {
            let rows = flame.rows(most).into_iter().map(|row| {
                let function = *positions.entry(row.function.id).or_insert_with(|| {
                    functions.push(json!([shown(&row.function.name), row.function.kind]));
                    functions.len() - 1
                });
                json!([row.parent, function, rounded(row.seconds[0]), rounded(row.seconds[1])])
            });
            json!({ "about": about, "seconds": flame.seconds(), "nodes": rows.collect::<Vec<_>>() })
        };
        let graphs: Vec<_> = graphs.iter().map(&mut graph).collect();
        json!({ "graphs": graphs, "functions": functions })
    })
}

/// Each with the number of ranks in it. The groups are only known after the report's own pass over the totals.
fn of_groups(run: &Run, report: &Report, symbols: &mut Symbols) -> Vec<(Flame, u32)> {
    if report.groups.len() < 2 || report.flame.is_empty() {
        return Vec::new();
    }
    let mut trees = vec![(CallTree::default(), 0); report.groups.len().min(MAX_GROUPS)];
    for totals in run.totals_without_files().map(|found| found.totals).filter(|totals| totals.samples.source.is_some())
    {
        let group = report.groups.iter().zip(&mut trees).find(|(group, _)| group.ranks.contains(totals.rank.0));
        if let Some((_, (tree, ranks @ ..RANKS_A_GROUP))) = group {
            tree.absorb(&tree_of(&totals));
            *ranks += 1;
        }
    }
    let flame = |(tree, ranks): (CallTree, u32)| {
        let mut flame = Flame::default();
        for (stack, weight) in stacks_of(&tree, symbols, &run.manifest().calls, false) {
            flame.add(&stack, [weight.seconds() / f64::from(ranks), 0.0]);
        }
        (flame, ranks)
    };
    trees.into_iter().map(flame).collect()
}
