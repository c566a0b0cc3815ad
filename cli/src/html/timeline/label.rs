//! What an item of an excerpt is: a call at a site, or a region.

use crate::html::pack::shown;
use crate::html::parts::part_of;
use rankfold_archive::chunk::Kind;
use rankfold_reducer::calls::{CallId, CallInfo, Site};
use rankfold_report::symbols::Symbols;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Stands for a file's or a region's name on all ranks, which each have numbers of their own.
pub type Name = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    Call { call: CallId, site: Site, kind: Kind, file: Option<Name> },
    Region { name: Name, depth: u8 },
}

impl Label {
    pub fn describe(self, calls: &[CallInfo], names: &BTreeMap<Name, String>, symbols: &mut Symbols) -> Value {
        match self {
            Self::Region { name, depth } => json!({ "kind": "Region", "name": names[&name], "depth": depth }),
            Self::Call { call, site, kind, file } => json!({
                "kind": format!("{kind:?}"),
                "name": shown(&calls[call.index()].name),
                "part": part_of(calls[call.index()].activity),
                "site": shown(&symbols.resolve(site).label),
                "file": file.map(|file| &names[&file]),
            }),
        }
    }
}
