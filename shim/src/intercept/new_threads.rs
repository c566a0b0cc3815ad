//! Sees each thread start: the program's is listed for sampling, and the MPI library's is ignored.

use super::thread::{Binding, State, Thread};
use crate::lifecycle::{self, Phase};
use crate::link::resolve::Next;
use crate::program_threads::{self, ProgramThread, while_busy};
use crate::record::local;
use libc::{c_int, c_void, pthread_attr_t, pthread_t};
use std::arch::naked_asm;

/// A smaller stack may have no room for a signal.
const SMALL_STACK_BYTES: usize = 256 << 10;

// Static, because an exported function must find the definition that it hides.
static PTHREAD_CREATE: Next = Next::new(c"pthread_create");

#[repr(C)]
#[derive(Clone, Copy)]
struct Start {
    routine: usize,
    argument: *mut c_void,
}

#[derive(Clone, Copy)]
enum Owner {
    Program { has_small_stack: bool },
    Library,
}

pub fn resolve() {
    PTHREAD_CREATE.address();
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_create(
    id: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: usize,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, usize, *mut c_void) -> c_int;
    let Some(real) = PTHREAD_CREATE.address() else { return libc::ENOSYS };
    // SAFETY: that is its type, and it gets the caller's arguments, or a routine that goes on to the caller's.
    let create =
        |routine, argument| unsafe { std::mem::transmute::<usize, Create>(real)(id, attributes, routine, argument) };
    let owner = match is_programs(&raw const real as usize) {
        true if Phase::current() > Phase::Recording => None,
        // SAFETY: the attributes are the caller's.
        true => Some(Owner::Program { has_small_stack: unsafe { has_small_stack(attributes) } }),
        false => lifecycle::records_io().then_some(Owner::Library),
    };
    let wrap = |owner| while_busy(|| Box::into_raw(Box::new((Start { routine, argument }, owner))));
    let Some(start) = owner.and_then(wrap) else { return create(routine, argument) };
    let error = create(begin as *const () as usize, start.cast());
    if error != 0 {
        // SAFETY: no thread has taken the box.
        while_busy(|| drop(unsafe { Box::from_raw(start) }));
    }
    error
}

/// A thread that is started from inside an MPI call is the MPI library's, and so are its children.
fn is_programs(stack: usize) -> bool {
    let is_in_mpi =
        |state: State| state == State::OWN || matches!(state.around(stack), Some(Binding::C | Binding::Fortran));
    Thread::known().map_or(local::get() == local::UNSEEN, |thread| !is_in_mpi(thread.state()))
}

/// # Safety
/// `attributes` are null or initialised.
unsafe fn has_small_stack(attributes: *const pthread_attr_t) -> bool {
    let mut bytes = 0;
    // SAFETY: by this function's contract.
    !attributes.is_null()
        && unsafe { libc::pthread_attr_getstacksize(attributes, &mut bytes) } == 0
        && bytes < SMALL_STACK_BYTES
}

/// It jumps to the program's routine, so the thread's stack has no frame of ours.
#[unsafe(naked)]
extern "C" fn begin() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rax", "call {register}", "pop rcx", "mov rdi, rdx", "jmp rax", register = sym register);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, -16]!", "bl {register}", "ldp x29, x30, [sp], 16",
        "mov x16, x0", "mov x0, x1", "br x16",
        register = sym register,
    );
}

/// # Safety
/// `start` is the box from [`pthread_create`].
unsafe extern "C-unwind" fn register(start: *mut (Start, Owner)) -> Start {
    // SAFETY: by this function's contract.
    let (programs, owner) = unsafe { *start };
    if matches!(owner, Owner::Library) {
        local::ignore_thread();
    }
    while_busy(|| {
        // SAFETY: as above.
        drop(unsafe { Box::from_raw(start) });
        if let Owner::Program { has_small_stack } = owner {
            let thread = ProgramThread::register(programs.routine, has_small_stack);
            thread.filter(|_| program_threads::get_signals()).inspect(|thread| thread.install_signal_stack());
        }
    });
    programs
}
