//! Who sends to whom: a sparse matrix whose cells grow until there are few enough. Its sums stay exact.

use super::pack::{budget, packed_within};
use rankfold_archive::totals::{PeerTotals, RankTotals};
use rankfold_report::Observer;
use rustc_hash::FxHashMap;
use serde_json::json;
use std::cmp::Reverse;

const MAX_CELLS: usize = 1 << 16;
const HEAVIEST_PAIRS: usize = 200;

#[derive(Default)]
pub struct Peers {
    /// A cell is two to this power ranks wide.
    shift: u32,
    /// Messages and bytes, by sender's and receiver's cell.
    cells: FxHashMap<(u32, u32), (u64, u64)>,
    heaviest: Vec<(u32, PeerTotals)>,
    pairs: u64,
}

impl Observer for Peers {
    fn totals(&mut self, totals: &RankTotals) {
        for peer in &totals.peers {
            self.add((totals.rank.0 >> self.shift, peer.peer.0 >> self.shift), (peer.messages, peer.bytes));
            self.heaviest.push((totals.rank.0, *peer));
            self.pairs += 1;
        }
        self.coarsen_to(MAX_CELLS);
        if self.heaviest.len() > 8 * HEAVIEST_PAIRS {
            self.keep_heaviest();
        }
    }
}

impl Peers {
    fn add(&mut self, cell: (u32, u32), (messages, bytes): (u64, u64)) {
        let total = self.cells.entry(cell).or_default();
        *total = (total.0.saturating_add(messages), total.1.saturating_add(bytes));
    }

    fn coarsen_to(&mut self, cells: usize) {
        while self.cells.len() > cells {
            self.shift += 1;
            for ((from, to), traffic) in std::mem::take(&mut self.cells) {
                self.add((from / 2, to / 2), traffic);
            }
        }
    }

    /// Keeps those with most bytes, and of the rest those with most messages.
    fn keep_heaviest(&mut self) {
        self.heaviest.sort_by_key(|(_, peer)| Reverse((peer.bytes, peer.messages)));
        let mut rest = self.heaviest.split_off(HEAVIEST_PAIRS.min(self.heaviest.len()));
        rest.sort_by_key(|(_, peer)| Reverse((peer.messages, peer.bytes)));
        self.heaviest.extend(rest.into_iter().take(HEAVIEST_PAIRS));
    }

    pub fn pack(mut self) -> String {
        self.keep_heaviest();
        packed_within(budget::PEERS, self.cells.len(), |most| {
            self.coarsen_to(most);
            let mut cells: Vec<_> = self.cells.iter().map(|(cell, sum)| (cell.0, cell.1, sum.0, sum.1)).collect();
            cells.sort_unstable();
            let heaviest = self.heaviest.iter().map(|(from, to)| (from, to.peer, to.messages, to.bytes));
            json!({
                "ranksPerCell": 1_u64 << self.shift,
                "cells": cells,
                "pairs": self.pairs,
                "listed": HEAVIEST_PAIRS,
                "heaviest": heaviest.collect::<Vec<_>>(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::html::pack::unpacked;
    use rankfold_reducer::units::Rank;

    #[test]
    fn binning_all_to_all_loses_no_byte_and_names_the_heaviest_pair() {
        let mut peers = Peers::default();
        for from in 0..300 {
            let bytes = |to| if (from, to) == (123, 77) { 1000 } else { 10 };
            let sent = (0..300).map(|to| PeerTotals { peer: Rank(to), messages: 1, bytes: bytes(to) });
            peers.totals(&RankTotals { rank: Rank(from), peers: sent.collect(), ..RankTotals::default() });
        }
        let part = unpacked(&peers.pack());
        let cells = part["cells"].as_array().unwrap();
        assert_eq!((cells.len(), &part["ranksPerCell"]), (150 * 150, &json!(2)));
        assert_eq!(cells.iter().map(|cell| cell[3].as_u64().unwrap()).sum::<u64>(), 300 * 300 * 10 + 990);
        assert_eq!(part["heaviest"][0], json!([123, 77, 1, 1000]));
    }
}
