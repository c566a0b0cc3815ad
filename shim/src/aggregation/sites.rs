//! Turns the addresses that calls return to into sites, which outlast their modules.
//!
//! An unloaded module stays listed until every thread's records are drained. What still refers to
//! it afterwards gets an alias in place of its address, which another module may take.

use super::Aggregation;
use crate::link::modules::{self, Mapping};
use crate::wait::lock;
use rankfold_archive::records::Module;
use rankfold_reducer::calls::Site;
use rustc_hash::FxHashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

/// Aliases are addresses in the first page, where no code is. 0 is the unknown site.
const ALIASES: usize = 4096;

#[derive(Default)]
pub(super) struct Aliases {
    /// The sites of the aliases from 1.
    sites: Mutex<Vec<Site>>,
    /// By a request's number: where it was last made in a module that can be unloaded.
    posted: Mutex<Vec<(usize, Site)>>,
}

pub fn is_alias(address: usize) -> bool {
    (1..ALIASES).contains(&address)
}

#[derive(Clone, Copy)]
struct Found {
    site: Site,
    /// The address will never stand for another.
    is_lasting: bool,
}

impl Aggregation {
    /// The caller must hold no lock of ours.
    pub fn update_modules(&'static self) {
        modules::update(|| self.drain_all_threads());
    }

    pub(super) fn site(&self, address: usize) -> Site {
        self.find_site(address).site
    }

    fn find_site(&self, address: usize) -> Found {
        if address < ALIASES {
            let site = lock(&self.aliases.sites).get(address.wrapping_sub(1)).copied().unwrap_or(Site::UNKNOWN);
            return Found { site, is_lasting: true };
        }
        match modules::containing(address) {
            Some(mapping) => Found { site: self.site_in(&mapping, address), is_lasting: mapping.is_from_start },
            None => Found { site: Site::UNKNOWN, is_lasting: false },
        }
    }

    pub(super) fn site_in(&self, mapping: &Mapping, address: usize) -> Site {
        let module = *mapping.key.get_or_init(|| self.definitions.add_module(describe(mapping)));
        let offset = u32::try_from(address - mapping.bias).ok().filter(|_| module != 0);
        offset.map_or(Site::UNKNOWN, |offset| Site { module, offset })
    }

    pub(super) fn alias(&self, site: Site) -> usize {
        let mut aliased = lock(&self.aliases.sites);
        match aliased.iter().position(|other| *other == site) {
            Some(position) => position + 1,
            None if aliased.len() + 1 < ALIASES => {
                aliased.push(site);
                aliased.len()
            }
            None => 0,
        }
    }
}

fn describe(mapping: &Mapping) -> Module {
    // Only without a build id is the file system asked, which may be a slow one.
    let metadata = mapping.build_id.is_empty().then(|| mapping.path.metadata().ok()).flatten();
    let path = mapping.path.to_string_lossy().into_owned();
    let identity = if mapping.build_id.is_empty() { path.as_bytes() } else { &mapping.build_id };
    Module {
        key: crc32fast::hash(identity).max(1),
        build_id: mapping.build_id.clone(),
        size: metadata.as_ref().map_or(0, MetadataExt::size),
        modified_unix_nanos: metadata.map_or(0, |file| file.mtime().saturating_mul(1_000_000_000) + file.mtime_nsec()),
        path,
    }
}

/// The sites that one thread has asked for.
pub struct Sites {
    shared: &'static Aggregation,
    known: FxHashMap<usize, Found>,
    generation: u32,
}

impl Sites {
    pub fn new(shared: &'static Aggregation) -> Self {
        Self { shared, known: FxHashMap::default(), generation: 0 }
    }

    #[inline(always)]
    fn find(&mut self, address: usize) -> Found {
        self.known.get(&address).copied().unwrap_or_else(|| self.learn(address))
    }

    #[cold]
    fn learn(&mut self, address: usize) -> Found {
        *self.known.entry(address).or_insert(self.shared.find_site(address))
    }

    pub fn at(&mut self, address: usize) -> Site {
        self.find(address).site
    }

    /// A request's bytes count at the call that made it, whose module may go before it completes.
    /// This notes such a call, and returns an alias for a detail whose call's module has gone.
    #[inline(always)]
    pub fn follow_request(&mut self, number: u32, address: usize, is_detail: bool) -> Option<usize> {
        let Found { site, is_lasting: false } = self.find(address) else { return None };
        self.follow_request_of(site, number, address, is_detail)
    }

    #[inline(never)]
    fn follow_request_of(&mut self, site: Site, number: u32, address: usize, is_detail: bool) -> Option<usize> {
        let (mut posted, number) = (lock(&self.shared.aliases.posted), number as usize);
        if is_detail {
            let (_, then) = *posted.get(number).filter(|(at, then)| *at == address && *then != site)?;
            drop(posted);
            return Some(self.shared.alias(then));
        }
        if posted.len() <= number {
            posted.resize(number + 1, (0, Site::UNKNOWN));
        }
        posted[number] = (address, site);
        None
    }

    pub fn are_outdated(&self) -> bool {
        self.generation != modules::generation()
    }

    /// Forgets them all. Returns an address that still stands for the site that `kept` had.
    pub fn renew(&mut self, kept: usize) -> usize {
        self.generation = modules::generation();
        let before = self.at(kept);
        self.known.clear();
        if before == Site::UNKNOWN || self.at(kept) == before { kept } else { self.shared.alias(before) }
    }

    /// Bounds their number.
    pub fn trim(&mut self, kept: usize) {
        const MOST: usize = 1024;
        if self.known.len() > MOST {
            self.known.retain(|address, _| *address == kept);
        }
    }
}
