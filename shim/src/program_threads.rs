//! The program's threads that may be sampled, and the signals that are sent to them.

use crate::clock::Instant;
use crate::guard::as_own_code;
use crate::lifecycle::Phase;
use crate::wait::lock;
use rankfold_archive::call_tree::Frame;
use rankfold_kernel::sampling::Trigger;
use rankfold_kernel::threads::Task;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

/// Ample, because the program's handlers that ask for a signal stack get this one too.
const SIGNAL_STACK_BYTES: usize = 1 << 20;
/// What a walk may need of a signal stack, beyond the kernel's frame.
pub const WALK_STACK_BYTES: usize = if cfg!(debug_assertions) { 64 << 10 } else { 10 << 10 };
const GUARD_BYTES: usize = 64 << 10;
/// Values of [`ProgramThread::trigger`] that are no trigger.
const DISARMED: usize = 0;
const ARMING: usize = 1;

pub struct ProgramThread {
    pub task: Task,
    /// The function that it was started with. 0 for the process's first thread.
    pub routine: usize,
    pub began: Instant,
    /// Its number in samples.
    pub number: AtomicU32,
    /// The interpreter's record of the thread, or 0.
    pub python_state: AtomicU64,
    /// Its latest sample outside a call, and inside one.
    pub latest: Mutex<[(Instant, Vec<Frame>); 2]>,
    has_small_stack: bool,
    has_room_for_signals: AtomicBool,
    trigger: AtomicUsize,
    /// The mapping for its signal stack, or 0.
    signal_stack: AtomicUsize,
    has_ended: AtomicBool,
}

// Static, because threads start before the library's constructor has run, and a signal handler is given no context.
static THREADS: Mutex<BTreeMap<Task, Arc<ProgramThread>>> = Mutex::new(BTreeMap::new());
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
static GET_SIGNALS: AtomicBool = AtomicBool::new(false);
static BUSY: AtomicU32 = AtomicU32::new(0);

pub fn all() -> Vec<Arc<ProgramThread>> {
    lock(&THREADS).values().cloned().collect()
}

/// Whether a thread may hold one of our locks here, although it has made no call that is recorded.
pub fn is_busy() -> bool {
    BUSY.load(SeqCst) != 0
}

/// As [`as_own_code`], for a thread that is made, starts or ends.
pub fn while_busy<T>(work: impl FnOnce() -> T) -> Option<T> {
    as_own_code(|| {
        BUSY.fetch_add(1, SeqCst);
        let result = work();
        BUSY.fetch_sub(1, SeqCst);
        result
    })
}

#[inline]
pub fn get_signals() -> bool {
    GET_SIGNALS.load(SeqCst)
}

pub fn allow_signals() {
    GET_SIGNALS.store(true, SeqCst);
}

/// No signal is sent after this, although one may be pending.
pub fn stop_signals() {
    GET_SIGNALS.store(false, SeqCst);
    lock(&THREADS).values().for_each(|thread| thread.disarm());
}

impl ProgramThread {
    /// Safe in a signal handler. It is good until the thread ends.
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the key is valid, and its value is null or the reference that `register` left there.
        unsafe { libc::pthread_getspecific((*KEY.get()?)?).cast::<Self>().as_ref() }
    }

    /// Lists the calling thread, unless it is listed.
    pub fn register(routine: usize, has_small_stack: bool) -> Option<Arc<Self>> {
        let key = (*KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the destructor is a function of this library, which is never unloaded.
            (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(key)
        }))?;
        let task = Task::current();
        // After a fork the thread has another id.
        if Self::current().is_some_and(|known| known.task == task) {
            return lock(&THREADS).get(&task).cloned();
        }
        let thread = Arc::new(Self {
            task,
            routine,
            began: Instant::now(),
            number: AtomicU32::new(u32::MAX),
            python_state: AtomicU64::new(0),
            latest: Mutex::default(),
            has_small_stack,
            has_room_for_signals: AtomicBool::new(!has_small_stack),
            trigger: AtomicUsize::new(DISARMED),
            signal_stack: AtomicUsize::new(0),
            has_ended: AtomicBool::new(false),
        });
        // SAFETY: the key is valid, and `on_exit` takes the reference back.
        (unsafe { libc::pthread_setspecific(key, Arc::into_raw(thread.clone()).cast()) } == 0).then_some(())?;
        lock(&THREADS).insert(task, thread.clone());
        Some(thread)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    pub fn is_armed(&self) -> bool {
        self.trigger.load(SeqCst) != DISARMED
    }

    /// A signal that stayed pending could end the thread's next `sigwait` or `ppoll`, so one that blocks it gets none.
    pub fn arm(&self, start: impl FnOnce() -> Option<Trigger>) {
        // Whatever disarms the thread from here on makes the exchange below fail.
        self.trigger.store(ARMING, SeqCst);
        let is_wanted = get_signals()
            && self.has_room_for_signals.load(SeqCst)
            && !self.has_ended()
            && !self.task.blocks(Trigger::SIGNAL);
        let word = is_wanted.then(start).flatten().map_or(DISARMED, Trigger::into_word);
        if self.trigger.compare_exchange(ARMING, word, SeqCst, SeqCst).is_err() {
            stop_trigger(word);
        }
    }

    /// Safe in a signal handler, but not in a child of the rank.
    pub fn disarm(&self) {
        stop_trigger(self.trigger.swap(DISARMED, SeqCst));
    }

    /// For the thread itself, before its signal stack changes.
    pub fn distrust_signal_stack(&self) {
        self.has_room_for_signals.store(false, SeqCst);
        self.disarm();
    }

    /// For the thread itself. Without a signal stack, the first signal lands on its ordinary one.
    pub fn check_signal_stack(&self) {
        const AT_MINSIGSTKSZ: libc::c_ulong = 51;
        /// For a kernel that does not say.
        const USUAL_FRAME_BYTES: usize = 3584;
        // SAFETY: it has no preconditions.
        let frame = (unsafe { libc::getauxval(AT_MINSIGSTKSZ) } as usize).max(USUAL_FRAME_BYTES);
        let stack = exchange_signal_stack(None);
        let has_none = stack.ss_flags & libc::SS_DISABLE != 0;
        let has_room = if has_none { !self.has_small_stack } else { stack.ss_size >= frame + WALK_STACK_BYTES };
        self.has_room_for_signals.store(has_room, SeqCst);
    }

    /// For the thread itself. `None` if there is no room for one.
    pub fn signal_stack(&self) -> Option<libc::stack_t> {
        if self.signal_stack.load(Relaxed) == 0 {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
            let (length, access) = (GUARD_BYTES + SIGNAL_STACK_BYTES, libc::PROT_READ | libc::PROT_WRITE);
            // SAFETY: it makes a new mapping, and forbids its lowest part. A sanitizer may not know this thread yet.
            unsafe {
                let start =
                    usize::try_from(libc::syscall(libc::SYS_mmap, 0usize, length, access, flags, -1, 0usize)).ok()?;
                libc::syscall(libc::SYS_mprotect, start, GUARD_BYTES, libc::PROT_NONE);
                self.signal_stack.store(start, Relaxed);
            }
        }
        let start = self.signal_stack.load(Relaxed) + GUARD_BYTES;
        Some(libc::stack_t { ss_sp: start as *mut c_void, ss_flags: 0, ss_size: SIGNAL_STACK_BYTES })
    }

    /// For the thread itself, so that a signal needs no room on its ordinary stack.
    pub fn install_signal_stack(&self) {
        if exchange_signal_stack(None).ss_flags & libc::SS_DISABLE != 0
            && let Some(stack) = self.signal_stack()
        {
            exchange_signal_stack(Some(&stack));
        }
        self.check_signal_stack();
    }

    fn remove_signal_stack(&self) {
        let start = self.signal_stack.swap(0, Relaxed);
        if start != 0 {
            let now = exchange_signal_stack(None);
            let is_installed = now.ss_sp as usize == start + GUARD_BYTES;
            if is_installed {
                exchange_signal_stack(Some(&libc::stack_t { ss_flags: libc::SS_DISABLE, ..now }));
            }
            if !is_installed || now.ss_flags & libc::SS_ONSTACK == 0 {
                // SAFETY: the mapping is ours, and the thread neither runs on it nor will.
                unsafe { libc::syscall(libc::SYS_munmap, start, GUARD_BYTES + SIGNAL_STACK_BYTES) };
            }
        }
    }
}

fn stop_trigger(word: usize) {
    if word > ARMING {
        // SAFETY: it is a trigger's word, and the caller has taken the only copy.
        drop(unsafe { Trigger::from_word(word) });
    }
}

fn exchange_signal_stack(new: Option<&libc::stack_t>) -> libc::stack_t {
    let mut old = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: both pointers are to live values, or null.
    unsafe { libc::syscall(libc::SYS_sigaltstack, new.map_or(std::ptr::null(), std::ptr::from_ref), &raw mut old) };
    old
}

unsafe extern "C" fn on_exit(reference: *mut c_void) {
    if Phase::current() != Phase::ForkedChild {
        while_busy(|| {
            // SAFETY: it is the reference that `register` left, and the key no longer holds it.
            let thread = unsafe { Arc::from_raw(reference.cast::<ProgramThread>()) };
            thread.has_ended.store(true, SeqCst);
            thread.disarm();
            thread.remove_signal_stack();
            lock(&THREADS).remove(&thread.task);
        });
    }
}
