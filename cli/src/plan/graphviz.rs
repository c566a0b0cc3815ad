//! A plan in Graphviz's language: the network beside the dataflow, each with its root on top.

use super::text::{finishes, members, place, title, travel};
use rankfold_reducer::plan::{Plan, Station, Teams};
use rankfold_report::text::{count, counted, printable};

pub fn show(plan: &Plan) -> String {
    let mut lines = vec![
        "digraph plan {".to_owned(),
        "  graph [rankdir=BT, labelloc=b, fontname=Helvetica, nodesep=0.2];".to_owned(),
        "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, fontsize=11];".to_owned(),
        "  edge [fontname=Helvetica, fontsize=10];".to_owned(),
    ];
    for (name, title, body) in [
        ("network", "Network, with the bytes on one link in one window", network(plan)),
        ("dataflow", "Dataflow", dataflow(plan)),
    ] {
        lines.push(format!("  subgraph cluster_{name} {{\n    label=\"{title}\";"));
        lines.extend(body.into_iter().map(|statement| format!("    {statement};")));
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}

/// Lines as one quoted label. Graphviz reads backslashes and HTML entities even in quotes.
fn label(lines: &[String]) -> String {
    let escaped = |line: &String| printable(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("label=\"{}\"", lines.iter().filter(|line| !line.is_empty()).map(escaped).collect::<Vec<_>>().join("\\n"))
}

fn link(teams: &Teams) -> String {
    let shape = &teams.shape;
    let ways = [(shape.up_bytes, "up"), (shape.down_bytes, "down"), (shape.gathered_bytes, "gathered")];
    label(
        &ways.map(|(bytes, way)| if bytes == 0 { String::new() } else { format!(" {} B {way}", count(bytes as u64)) }),
    )
}

fn network(plan: &Plan) -> Vec<String> {
    let mut statements = Vec::new();
    for (level, kinds) in plan.levels.iter().enumerate() {
        for (kind, teams) in kinds.iter().enumerate() {
            let (name, shape, finishes) = (format!("team_{level}_{kind}"), &teams.shape, finishes(teams));
            let lines = [
                format!("level {level}: {} of {}", counted(teams.count.into(), "team"), count(shape.size.into())),
                format!("{} {}", if teams.count == 1 { "ranks" } else { "first:" }, members(teams)),
                if finishes.is_empty() { finishes } else { format!("finishes: {finishes}") },
            ];
            statements.push(format!("{name} [{}]", label(&lines)));
            if level == 0 {
                let ranks = counted(u64::from(teams.count) * u64::from(shape.size), "rank");
                statements.push(format!("ranks_{kind} [{}, shape=plaintext]", label(&[ranks])));
                statements.push(format!("ranks_{kind} -> {name} [{}]", link(teams)));
            }
            if let Some(parent) = shape.parent {
                let above = level + 1;
                statements.push(format!("{name} -> team_{above}_{parent} [{}]", link(&plan.levels[above][parent])));
            }
        }
    }
    statements
}

fn dataflow(plan: &Plan) -> Vec<String> {
    let mut statements = Vec::new();
    for (number, operator) in plan.operators.iter().enumerate() {
        let colour = match operator.stations[0] {
            Station::EveryRank => "white",
            Station::Teams(_) => "lightblue",
            Station::Leader(_) => "palegreen",
            Station::Root => "wheat",
        };
        let place = format!("#{number}: {}, round {}", place(plan, operator), operator.round);
        let label = label(&[title(operator), place, travel(operator)]);
        statements.push(format!("operator_{number} [{label}, fillcolor={colour}]"));
        statements.extend(operator.inputs.iter().map(|input| format!("operator_{input} -> operator_{number}")));
    }
    statements
}
