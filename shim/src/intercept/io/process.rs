//! Watches `vfork`, so that only the program's own I/O is recorded.

use crate::intercept::thread::Thread;
use crate::lifecycle;
use crate::link::resolve::Next;
use crate::record::local;
use std::arch::naked_asm;

// Static, because an exported function must find the definition that it hides.
static VFORK: Next = Next::new(c"vfork");

/// At load. A look-up at the first use would take the dynamic linker's lock, perhaps in a signal handler.
pub fn resolve() {
    VFORK.address();
}

/// The child returns through the caller's frame, so there must be none of ours when it starts.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn vfork() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rax", "call {before}", "pop rcx", "jmp rax", before = sym before_vfork);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "bl {before}",
        "ldp x29, x30, [sp], 16",
        "mov x16, x0",
        "br x16",
        before = sym before_vfork,
    );
}

/// Returns the real function.
extern "C" fn before_vfork() -> usize {
    if lifecycle::records_io()
        && let Some(thread) = Thread::current()
    {
        thread.may_be_vfork_child.set(true);
    }
    VFORK.address().unwrap_or(libc::fork as *const () as usize)
}

/// True in our writing thread, and in a child of `vfork`, which shares only its parent's memory.
#[inline(always)]
pub fn has_other_descriptors() -> bool {
    // The parent's thread sleeps until the child is gone, so it asks the kernel only once.
    #[cold]
    fn still_is(thread: &Thread) -> bool {
        thread.may_be_vfork_child.set(!lifecycle::owns_recording());
        thread.may_be_vfork_child.get()
    }
    match Thread::known() {
        Some(thread) => thread.may_be_vfork_child.get() && still_is(thread),
        None => local::get() == local::OWN_DESCRIPTORS,
    }
}
