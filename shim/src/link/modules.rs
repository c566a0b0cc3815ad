//! Our own list of the loaded modules, which is read without the dynamic linker's locks.
//!
//! A program may hold those locks while it makes a call: in a constructor, or in its callback of
//! `dl_iterate_phdr`. So only [`update`] asks the linker, and its callers hold no lock of ours.

use super::loaded::{self, Loaded};
use super::{paths, unlisted};
use crate::wait::lock;
use std::ffi::CString;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// One module at one address.
pub struct Mapping {
    pub extent: Range<usize>,
    pub bias: usize,
    pub segments: Vec<Range<usize>>,
    /// The index of its unwind tables.
    pub unwind_header: Option<Range<usize>>,
    /// As the linker has it: perhaps relative, and empty for the executable.
    pub name: CString,
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    /// It was loaded before this library's constructor ran.
    pub is_from_start: bool,
    /// What sites call the module, once it has one.
    pub key: OnceLock<u32>,
}

impl Mapping {
    fn new(module: &Loaded<'_>, is_from_start: bool) -> Arc<Self> {
        Arc::new(Self {
            extent: module.extent(),
            bias: module.bias,
            segments: module.segments_of(libc::PT_LOAD).map(|(range, _)| range).collect(),
            unwind_header: module.segments_of(libc::PT_GNU_EH_FRAME).next().map(|(range, _)| range),
            name: module.name.to_owned(),
            path: paths::of(module),
            build_id: module.build_id().unwrap_or_default().to_vec(),
            is_from_start,
            key: OnceLock::new(),
        })
    }

    pub fn is(&self, module: &Loaded<'_>) -> bool {
        self.bias == module.bias && *self.name == *module.name && self.build_id == module.build_id().unwrap_or_default()
    }
}

/// In load order.
pub type Mappings = Arc<Vec<Arc<Mapping>>>;

#[derive(Clone, Default)]
struct List {
    mappings: Mappings,
    /// The linker's counts of loads and unloads when it was made.
    changes: Option<[u64; 2]>,
    /// A later walk has a higher one.
    serial: u64,
}

// Static, because they mirror the process's modules, and the dynamic linker's hooks are given no context.
static LIST: LazyLock<Mutex<List>> = LazyLock::new(Mutex::default);
/// The mutex orders both with the list.
static GENERATION: AtomicU32 = AtomicU32::new(0);
static CLOSES_IN_PROGRESS: AtomicU32 = AtomicU32::new(0);
static HAS_MISSED: AtomicBool = AtomicBool::new(false);

/// Changes whenever an earlier answer of [`containing`] may no longer hold.
#[inline(always)]
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

pub fn all() -> Mappings {
    lock(&LIST).mappings.clone()
}

pub fn containing(address: usize) -> Option<Arc<Mapping>> {
    let mut list = lock(&LIST);
    if let Some(mapping) = list.mappings.iter().find(|mapping| mapping.extent.contains(&address)) {
        return Some(mapping.clone());
    }
    let can_look = !are_closing();
    // SAFETY: no `dlclose` is in progress, and none begins while the list is locked.
    let found = can_look.then(|| unsafe { unlisted::containing(address, |module| Mapping::new(module, false)) });
    match found.flatten() {
        Some(mapping) => {
            Arc::make_mut(&mut list.mappings).push(mapping.clone());
            Some(mapping)
        }
        None => {
            HAS_MISSED.fetch_or(address != 0, Relaxed);
            None
        }
    }
}

/// Whether an address was in no module, since the last [`update`].
pub fn has_missed() -> bool {
    HAS_MISSED.load(Relaxed)
}

pub fn are_closing() -> bool {
    CLOSES_IN_PROGRESS.load(Relaxed) != 0
}

/// Lives while the program may be unloading modules.
pub struct Closing(());

impl Closing {
    pub fn begin() -> Self {
        let _list = lock(&LIST);
        CLOSES_IN_PROGRESS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Closing {
    fn drop(&mut self) {
        CLOSES_IN_PROGRESS.fetch_sub(1, Relaxed);
    }
}

/// Makes the list the linker's. If modules have gone, `last_use` runs first, while they are still listed.
pub fn update(last_use: impl FnOnce()) {
    HAS_MISSED.store(false, Relaxed);
    let before = lock(&LIST).clone();
    let Some(new) = walk(&before) else { return };
    let mut list = lock(&LIST);
    if new.serial > list.serial && !are_all_kept(&list.mappings, &new.mappings) {
        drop(list);
        last_use();
        list = lock(&LIST);
    }
    if new.serial > list.serial {
        *list = new;
        GENERATION.fetch_add(1, Relaxed);
    }
}

/// `None` if nothing has changed.
fn walk(before: &List) -> Option<List> {
    static WALKS: AtomicU64 = AtomicU64::new(1);
    let (mut list, mut mappings) = (List::default(), Vec::with_capacity(before.mappings.len() + 1));
    let mut unvisited = &before.mappings[..];
    let unchanged = loaded::each(|module| {
        if before.changes == Some(module.changes) {
            return ControlFlow::Break(());
        }
        // The linker's lock is held here, so the serials are in the order of its states.
        list.changes.get_or_insert_with(|| {
            list.serial = WALKS.fetch_add(1, Relaxed);
            module.changes
        });
        mappings.push(match unvisited.iter().position(|mapping| mapping.is(module)) {
            Some(position) => {
                let mapping = unvisited[position].clone();
                unvisited = &unvisited[position + 1..];
                mapping
            }
            None => Mapping::new(module, before.changes.is_none()),
        });
        ControlFlow::Continue(())
    });
    unchanged.is_none().then(|| List { mappings: Arc::new(mappings), ..list })
}

fn are_all_kept(old: &[Arc<Mapping>], new: &[Arc<Mapping>]) -> bool {
    let mut new = new.iter();
    old.iter().all(|old| new.any(|new| Arc::ptr_eq(old, new)))
}
