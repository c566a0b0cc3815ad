//! The requests that exist, with what their completion will need to know.
//!
//! One handle may stand for several at once: MPIs give the same for all sends that finish at once,
//! and may reuse a handle on one thread while another is still returning from the wait that freed
//! it. So a handle has a stack of requests, and a call takes the newest that is older than itself.

use super::groups::Group;
use super::place_of;
use crate::abi::Handle;
use crate::clock::Ticks;
use crate::fault::{self, aside};
use crate::intercept::thread::Thread;
use crate::record::{Facts, Head};
use crate::wait::lock;
use std::cell::UnsafeCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Past this, a request's completion is not seen.
const MAX_REQUESTS: usize = 1 << 18;
const SHARDS: usize = 16;
const BUCKETS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Send,
    /// Its status says what arrived.
    Receive,
    /// Its arguments say what arrives, because MPIs leave its status empty.
    ReceiveAsPosted,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Once,
    Inactive,
    Active,
}

#[derive(Clone, Copy)]
pub struct Request {
    /// The call that its bytes count at, with the activity that waiting for it counts as.
    pub head: Head,
    /// As posted. A receive's `bytes_in` is the most that may arrive.
    pub facts: Facts,
    pub group: Option<&'static Group>,
    pub direction: Direction,
    pub life: Life,
    pub may_be_cancelled: bool,
}

struct Entry {
    handle: Handle,
    made: Ticks,
    /// The next in its bucket or in the list of free entries, from 1.
    next: u32,
    request: Request,
}

struct Table {
    buckets: [u32; BUCKETS],
    entries: Vec<Entry>,
    free: u32,
}

#[repr(align(128))]
struct Shard {
    lock: Mutex<()>,
    table: UnsafeCell<Table>,
}

// SAFETY: `with_table` is the only way to the table.
unsafe impl Sync for Shard {}

static TABLES: [Shard; SHARDS] = [const {
    Shard {
        lock: Mutex::new(()),
        table: UnsafeCell::new(Table { buckets: [0; BUCKETS], entries: Vec::new(), free: 0 }),
    }
}; SHARDS];

/// How many of the shards are used, and then locked; 0 for the first alone, without a lock.
static LOCKED_SHARDS: AtomicU32 = AtomicU32::new(0);
static THREADS: AtomicU32 = AtomicU32::new(0);

/// Before any request, if threads may call MPI at once.
pub fn expect_concurrency() {
    LOCKED_SHARDS.store(SHARDS as u32, Relaxed);
}

/// A second thread locks from here on, in case the program breaks the thread level that it asked for.
#[cold]
fn introduce(thread: &Thread) {
    thread.caches.has_made_requests.set(true);
    if THREADS.fetch_add(1, Relaxed) > 0 {
        LOCKED_SHARDS.fetch_max(1, Relaxed);
    }
}

#[inline(always)]
fn with_table<T>(handle: Handle, work: impl FnOnce(&mut Table, usize) -> T) -> T {
    let (index, _guard) = match LOCKED_SHARDS.load(Relaxed) as usize {
        0 => (0, None),
        shards => {
            let index = place_of(handle.0, BUCKETS * SHARDS) & (shards - 1) & (SHARDS - 1);
            (index, Some(lock(&TABLES[index].lock)))
        }
    };
    // SAFETY: the shard is locked, or else MPI's thread level lets one thread call at a time. No
    // `work` comes back here, and a signal handler's calls pass through while it runs.
    work(unsafe { &mut *TABLES[index].table.get() }, index)
}

/// Returns the request's number for the trace, or 0 if the table is full.
#[inline(always)]
pub fn add(thread: &Thread, handle: Handle, made: Ticks, mut request: Request) -> u32 {
    if !thread.caches.has_made_requests.get() {
        introduce(thread);
    }
    with_table(
        handle,
        #[inline(always)]
        |table, shard| {
            if table.free == 0 && !table.grow(request) {
                return 0;
            }
            let (number, bucket) = (table.free, &mut table.buckets[place_of(handle.0, BUCKETS)]);
            let Some(entry) = table.entries.get_mut(number.wrapping_sub(1) as usize) else { return 0 };
            request.facts.request = (number - 1) * SHARDS as u32 + shard as u32 + 1;
            table.free = entry.next;
            *entry = Entry { handle, made, next: std::mem::replace(bucket, number), request };
            request.facts.request
        },
    )
}

/// Finds the request that `handle` stood for at `moment`, and returns it as it was. `change` may
/// alter it, and says whether it still exists.
#[inline(always)]
pub fn update(handle: Handle, moment: Ticks, change: impl FnOnce(&mut Request) -> bool) -> Option<Request> {
    with_table(
        handle,
        #[inline(always)]
        |table, _| {
            let bucket = place_of(handle.0, BUCKETS);
            let (mut before, mut number) = (0, table.buckets[bucket]);
            let entry = loop {
                let entry = table.entries.get_mut(number.wrapping_sub(1) as usize)?;
                if entry.handle == handle && entry.made <= moment {
                    break entry;
                }
                (before, number) = (number, entry.next);
            };
            let request = entry.request;
            if !change(&mut entry.request) {
                let after = std::mem::replace(&mut entry.next, std::mem::replace(&mut table.free, number));
                match table.entries.get_mut(before.wrapping_sub(1) as usize) {
                    Some(before) => before.next = after,
                    None => table.buckets[bucket] = after,
                }
            }
            Some(request)
        },
    )
}

#[inline(always)]
pub fn peek(handle: Handle) -> Option<Request> {
    update(handle, Ticks(u64::MAX), |_| true)
}

/// A matched message is followed like a request. In MPICH it has that request's handle.
pub fn message_key(message: Handle) -> Handle {
    Handle(!message.0)
}

impl Table {
    #[cold]
    fn grow(&mut self, request: Request) -> bool {
        static ENTRIES: AtomicU32 = AtomicU32::new(0);
        let has_room = (ENTRIES.load(Relaxed) as usize) < MAX_REQUESTS;
        let grow = || {
            if has_room {
                ENTRIES.fetch_add(1, Relaxed);
                self.entries.push(Entry { handle: Handle(0), made: Ticks(0), next: 0, request });
                self.free = self.entries.len() as u32;
            } else {
                fault::note(format!(
                    "over {MAX_REQUESTS} requests were pending: what the rest received is not counted"
                ));
            }
        };
        aside(grow).is_some() && has_room
    }
}
