//! The communicators, windows and files that exist, by handle.
//!
//! MPI reuses handles. A communicator is forgotten by an attribute's callback, which runs however
//! it is freed; a window or file is replaced when its handle is made again. Each communicator and
//! window in the table is a user of its group.

use super::handles::{Given, Object};
use super::ownership;
use crate::abi::functions::MpiError;
use crate::abi::{Handle, Keyval, Mpi, SUCCESS};
use crate::clock::Ticks;
use crate::fault::catch_panic;
use crate::guard;
use crate::intercept::groups::{Description, Group, Groups};
use crate::intercept::thread::Thread;
use crate::lifecycle;
use crate::wait::lock;
use rustc_hash::FxHashMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

#[derive(Default)]
struct Objects {
    groups: Groups,
    live: FxHashMap<(Object, Handle), &'static Group>,
    files: FxHashMap<Handle, u32>,
    /// When each window and file was made.
    made: FxHashMap<(Object, Handle), Ticks>,
    world: Option<&'static Group>,
    /// The group of the job's ranks, and the key of our attribute.
    tools: Option<(Handle, Keyval)>,
}

impl Objects {
    fn take(&mut self, description: Description) -> &'static Group {
        self.groups.take(description, ownership::is_concurrent())
    }
}

// Static, because they mirror the process's MPI objects, which a wrapper knows only by handle.
static OBJECTS: LazyLock<Mutex<Objects>> = LazyLock::new(Mutex::default);
/// Goes up whenever a handle loses its meaning. The program's own synchronisation orders a handle's
/// freeing before its next use.
static GENERATION: AtomicU32 = AtomicU32::new(0);
/// How many ranks the job has, or 0 if it has only one.
static SEVERAL_RANKS: AtomicU32 = AtomicU32::new(0);

/// Whether a collective on this group is one that all of several ranks make.
#[inline(always)]
pub fn joins_all_ranks(group: &Group) -> bool {
    group.shape.size == SEVERAL_RANKS.load(Relaxed) as usize
}

/// Takes over `world`, the group of the job's ranks. Returns this rank and their number.
///
/// # Safety
/// `world` is a group.
pub unsafe fn start(mpi: &Mpi, world: Handle, has_world_comm: bool) -> Result<(u32, u32), MpiError> {
    // SAFETY: by this function's contract.
    let (rank, size): (c_int, c_int) =
        unsafe { (mpi.pmpi.group_rank.ask([world.0])?, mpi.pmpi.group_size.ask([world.0])?) };
    let key = mpi.create_keyval(forget_comm)?;
    SEVERAL_RANKS.store(if size > 1 { size as u32 } else { 0 }, Relaxed);
    let mut objects = lock(&OBJECTS);
    objects.tools = Some((world, key));
    let group = objects.take(Description::of_world(rank as usize, size as usize));
    objects.world = Some(group);
    if has_world_comm {
        objects.live.insert((Object::Comm, mpi.world), group);
    }
    Ok((rank as u32, size as u32))
}

/// Frees every MPI object that was made here. The program's other threads have left MPI.
pub fn stop(mpi: &Mpi) {
    let tools = lock(&OBJECTS).tools.take();
    let translators = lock(&OBJECTS).groups.take_translators();
    // SAFETY: they have been taken from their groups, and no thread is translating.
    translators.into_iter().for_each(|translator| unsafe { translator.free(mpi) });
    if let Some((mut world, key)) = tools {
        mpi.free_keyval(key);
        // SAFETY: the group is ours.
        let _ = unsafe { mpi.pmpi.group_free.call([&raw mut world as usize]) };
    }
}

extern "C" fn forget_comm(comm: usize, _key: c_int, _value: usize, _state: usize) -> c_int {
    if let Some(mpi) = Mpi::get().filter(|_| lifecycle::records_mpi()) {
        guard::without_recording(|| catch_panic(|| forget(lock(&OBJECTS), Object::Comm, mpi.handle(comm))));
    }
    SUCCESS
}

/// Forgets the window or file that `handle` stood for at `moment`. Another thread may have the handle by now.
pub fn forget_freed(object: Object, handle: Handle, moment: Ticks) {
    let mut objects = lock(&OBJECTS);
    if objects.made.get(&(object, handle)).is_some_and(|made| *made <= moment) {
        objects.made.remove(&(object, handle));
        forget(objects, object, handle);
    }
}

fn forget(mut objects: MutexGuard<'_, Objects>, object: Object, handle: Handle) {
    if object == Object::File {
        objects.files.remove(&handle);
    } else if let Some(group) = objects.live.remove(&(object, handle)) {
        GENERATION.fetch_add(1, Relaxed);
        if object == Object::Comm {
            objects.groups.give_back(group);
        }
        drop(objects);
        // SAFETY: the object was a user.
        unsafe { group.release() };
    }
}

/// The group of a communicator or window that has been seen. Any handle may be given.
#[inline(always)]
pub fn known(thread: &Thread, mpi: &Mpi, object: Object, given: Given) -> Option<&'static Group> {
    let key = cache_key(object, given);
    match thread.caches.groups.slot(key).get() {
        (known, (generation, group)) if known == key && generation == GENERATION.load(Relaxed) => group,
        _ => look_up(thread, mpi, object, given),
    }
}

#[inline(always)]
fn cache_key(object: Object, given: Given) -> usize {
    given.0 ^ (object as usize) << 62
}

#[cold]
fn look_up(thread: &Thread, mpi: &Mpi, object: Object, given: Given) -> Option<&'static Group> {
    let (generation, handle, key) = (GENERATION.load(Relaxed), given.to_c(mpi, object), cache_key(object, given));
    let group = *lock(&OBJECTS).live.get(&(object, handle))?;
    thread.caches.groups.slot(key).set((key, (generation, Some(group))));
    Some(group)
}

/// Describes a communicator that MPI has just made or accepted, unless it is known. `original` is the
/// group of the one that it duplicates.
#[cold]
pub fn register_comm(mpi: &Mpi, given: Given, original: Option<&Group>) -> Option<&'static Group> {
    let comm = given.to_c(mpi, Object::Comm);
    let known = lock(&OBJECTS).live.get(&(Object::Comm, comm)).copied();
    known.or_else(|| catch_panic(|| remember(mpi, comm, original))?)
}

/// As [`register_comm`], in a callback. The communicator may be one that is being freed, whose attribute
/// is gone already, so it is not remembered. The caller becomes a user of the group in its place.
#[cold]
pub fn describe_comm_once(mpi: &Mpi, given: Given) -> Option<&'static Group> {
    catch_panic(|| {
        let (description, _) = describe(mpi, given.to_c(mpi, Object::Comm), None)?;
        let mut objects = lock(&OBJECTS);
        let group = objects.take(description);
        objects.groups.give_back(group);
        Some(group)
    })?
}

/// Also gives the key of our attribute.
fn describe(mpi: &Mpi, comm: Handle, original: Option<&Group>) -> Option<(Description, Keyval)> {
    let objects = lock(&OBJECTS);
    let (world, key) = objects.tools.filter(|_| comm != mpi.comm_null)?;
    if let Some(original) = original.filter(|original| objects.world.is_some_and(|world| original.is_copy_of(world))) {
        return Some((Description::of_world(original.shape.own_rank, original.shape.size), key));
    }
    drop(objects);
    // SAFETY: MPI vouches for the communicator. No lock is held, because MPI may call `forget_comm`.
    Some((unsafe { Description::of(mpi, comm, world) }.ok()?, key))
}

fn remember(mpi: &Mpi, comm: Handle, original: Option<&Group>) -> Option<&'static Group> {
    let (description, key) = describe(mpi, comm, original)?;
    let mut objects = lock(&OBJECTS);
    if let Some(group) = objects.live.get(&(Object::Comm, comm)).copied() {
        drop(objects);
        description.discard(mpi);
        return Some(group);
    }
    let group = objects.take(description);
    objects.live.insert((Object::Comm, comm), group);
    drop(objects);
    // SAFETY: MPI vouches for the communicator. The predefined ones are never freed.
    if comm != mpi.world && comm != mpi.comm_self && unsafe { mpi.set_attribute(comm, key) }.is_err() {
        forget(lock(&OBJECTS), Object::Comm, comm);
        return None;
    }
    Some(group)
}

/// `group` is that of a communicator that exists.
pub fn add_window(window: Handle, made: Ticks, group: &'static Group) {
    forget(lock(&OBJECTS), Object::Win, window);
    group.retain();
    let mut objects = lock(&OBJECTS);
    objects.live.insert((Object::Win, window), group);
    objects.made.insert((Object::Win, window), made);
}

pub fn add_file(file: Handle, made: Ticks, number: u32) {
    let mut objects = lock(&OBJECTS);
    objects.files.insert(file, number);
    objects.made.insert((Object::File, file), made);
}

/// The file's number in the rank's definitions, or 0.
pub fn file(file: Handle) -> u32 {
    lock(&OBJECTS).files.get(&file).copied().unwrap_or(0)
}
