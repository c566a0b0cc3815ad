//! Where a job's ranks run and which program each runs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Host names, in order of each node's lowest rank.
    pub nodes: Vec<String>,
    /// Executables' file names, in order of each program's lowest rank.
    pub programs: Vec<String>,
    /// For each rank, its position in `nodes`.
    pub node_of: Vec<u32>,
    /// For each rank, its position in `programs`.
    pub program_of: Vec<u32>,
}

impl Layout {
    /// A made-up job that fills its nodes in order, with each program's ranks after the one before.
    pub fn in_blocks(ranks_per_node: u32, programs: &[(&str, u32)]) -> Self {
        let program_of: Vec<u32> =
            programs.iter().zip(0..).flat_map(|((_, ranks), program)| (0..*ranks).map(move |_| program)).collect();
        let ranks = program_of.len() as u32;
        Self {
            nodes: (0..ranks.div_ceil(ranks_per_node)).map(|node| format!("node{node}")).collect(),
            programs: programs.iter().map(|(name, _)| name.to_string()).collect(),
            node_of: (0..ranks).map(|rank| rank / ranks_per_node).collect(),
            program_of,
        }
    }
}
