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
