//! Follows the program's loading and unloading of modules, so that a site is in the module that
//! was at its address when the call was made.

use super::load;
use crate::fault;
use crate::guard::as_own_code;
use crate::lifecycle;
use crate::link::modules;
use crate::link::resolve::{self, Next};
use crate::link::{deep, unlisted};
use crate::runtime::Runtime;
use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

// Static, because the dynamic linker calls these hooks without a context, even before the constructor.
static DLOPEN: Next = Next::new(c"dlopen");
static DLMOPEN: Next = Next::new(c"dlmopen");
static DLCLOSE: Next = Next::new(c"dlclose");
static NEXT_GMON_START: OnceLock<usize> = OnceLock::new();
static BUSY_THREADS: AtomicU32 = AtomicU32::new(0);

/// At load, before any call is recorded.
pub fn start() {
    for next in [&DLOPEN, &DLMOPEN, &DLCLOSE] {
        next.address();
    }
    if let Some(address) = resolve::next(c"__gmon_start__") {
        let _ = NEXT_GMON_START.set(address);
    }
    unlisted::resolve();
    Runtime::get().aggregation.update_modules();
}

/// Whether a thread may hold one of our locks here, although it has made no call that is recorded.
pub fn is_busy() -> bool {
    BUSY_THREADS.load(SeqCst) != 0
}

/// Brings the list of modules up to date, then runs `work`. The thread must hold no lock of ours.
fn after_update<T>(work: impl FnOnce() -> T) -> Option<T> {
    if !lifecycle::records_io() {
        return None;
    }
    BUSY_THREADS.fetch_add(1, SeqCst);
    let result = as_own_code(|| {
        Runtime::get().aggregation.update_modules();
        work()
    });
    BUSY_THREADS.fetch_sub(1, SeqCst);
    result
}

/// Finds the modules that did not announce themselves.
pub fn catch_up() {
    after_update(deep::report_missed);
}

/// As [`catch_up`], if a site was found in no module.
pub fn catch_up_if_behind() {
    if modules::has_missed() {
        catch_up();
    }
}

/// The start-up code that compilers link into every module calls this, if it is defined, before the
/// module's constructors. It is meant for gprof. No other hook runs between a load and the first call.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    after_update(deep::redirect);
    if let Some(next) = NEXT_GMON_START.get() {
        // SAFETY: that is its type.
        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn()>(*next)() };
    }
}

/// glibc takes the search path, `$ORIGIN` and the namespace from the module that its return address
/// is in. So `$before` gets the arguments and returns the real function, and the stub jumps there.
macro_rules! export_with_callers_frame {
    ($name:ident, $before:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                "push rdi", "push rsi", "push rdx",
                "call {before}",
                "pop rdx", "pop rsi", "pop rdi",
                "jmp rax",
                before = sym $before,
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!(
                "stp x0, x1, [sp, -32]!", "stp x2, x30, [sp, 16]",
                "bl {before}",
                "mov x16, x0",
                "ldp x2, x30, [sp, 16]", "ldp x0, x1, [sp], 32",
                "br x16",
                before = sym $before,
            );
        }
    };
}

export_with_callers_frame!(dlopen, before_dlopen);
export_with_callers_frame!(dlmopen, before_dlmopen);

unsafe extern "C" fn before_dlopen(file: *const c_char, flags: c_int) -> usize {
    // SAFETY: these are the program's arguments.
    unsafe { before_loading(libc::LM_ID_BASE, file, flags) };
    DLOPEN.address().unwrap_or(fail as *const () as usize)
}

unsafe extern "C" fn before_dlmopen(namespace: libc::Lmid_t, file: *const c_char, flags: c_int) -> usize {
    // SAFETY: these are the program's arguments.
    unsafe { before_loading(namespace, file, flags) };
    DLMOPEN.address().unwrap_or(fail as *const () as usize)
}

extern "C" fn fail() -> usize {
    0
}

/// # Safety
/// `file` is null or a string.
unsafe fn before_loading(namespace: libc::Lmid_t, file: *const c_char, flags: c_int) {
    if file.is_null() || flags & libc::RTLD_NOLOAD != 0 {
        return;
    }
    // SAFETY: by this function's contract.
    let file = unsafe { CStr::from_ptr(file) };
    let (is_apart, is_deep) = (namespace != libc::LM_ID_BASE, flags & libc::RTLD_DEEPBIND != 0);
    if is_apart || is_deep {
        // The caller may be a constructor that runs before ours.
        load::prepare();
    }
    after_update(|| {
        deep::report_missed();
        if is_apart {
            let file = file.to_string_lossy();
            fault::note_quietly(format!("dlmopen was asked for {file} in another namespace, whose calls are not seen"));
        } else if is_deep {
            deep::expect(file);
        }
    });
}

/// The second update comes after the destructors' calls. It must leave `dlerror` alone.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn dlclose(library: *mut c_void) -> c_int {
    type Close = unsafe extern "C-unwind" fn(*mut c_void) -> c_int;
    let Some(real) = DLCLOSE.address() else { return -1 };
    let closing = after_update(|| {
        deep::report_missed();
        Runtime::get().aggregation.begin_closing()
    });
    // SAFETY: that is its type, and this is the caller's argument.
    let result = unsafe { std::mem::transmute::<usize, Close>(real)(library) };
    after_update(|| drop(closing));
    result
}
