//! Finds the real functions, and the MPI library's symbols wherever it was loaded.

use super::loaded;
use crate::fault::keeping_errno;
use std::ffi::{CStr, CString, c_void};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn lookup(scope: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: `scope` is a pseudo-handle or a handle that is never closed, and `name` is terminated.
    checked(|| unsafe { libc::dlsym(scope, name.as_ptr()) })
}

/// The result of a call to the dynamic linker, whose failure leaves no trace.
pub fn checked(call: impl FnOnce() -> *mut c_void) -> Option<usize> {
    keeping_errno(|| {
        let address = call();
        if address.is_null() {
            // SAFETY: it takes no arguments. Else the program's next `dlerror` would report our failure.
            unsafe { libc::dlerror() };
        }
        (!address.is_null()).then_some(address as usize)
    })
}

/// The definition that the program would have reached without this library, if it is a global one.
pub fn next(name: &CStr) -> Option<usize> {
    lookup(libc::RTLD_NEXT, name)
}

/// The definition that everybody uses, which for data may be a copy in the executable.
pub fn global(name: &CStr) -> Option<usize> {
    lookup(libc::RTLD_DEFAULT, name)
}

/// A function of the MPI library or of a tool in front of it, never one of ours.
pub fn mpi_function(name: &CStr, caller: usize) -> Option<usize> {
    next(name).or_else(|| in_private_scope(name, caller))
}

/// Any symbol of the MPI library that this library does not define.
pub fn mpi_symbol(name: &CStr) -> Option<usize> {
    global(name).or_else(|| lookup(MPI_SCOPE.load(Relaxed) as *mut c_void, name))
}

/// The handle through which the last MPI function was found, or null, which is `RTLD_DEFAULT`.
static MPI_SCOPE: AtomicUsize = AtomicUsize::new(0);

/// As [`mpi_function`], once MPI's initialisation function has been found, without a search.
pub fn in_known_mpi(name: &CStr) -> Option<usize> {
    let scope = MPI_SCOPE.load(Relaxed);
    next(name).or_else(|| lookup(scope as *mut c_void, name).filter(|address| scope != 0 && !is_ours(*address)))
}

pub fn is_ours(address: usize) -> bool {
    loaded::containing(address, |module| module.is_rankfold()) == Some(true)
}

/// Python loads its extensions, and so MPI, with `RTLD_LOCAL`. The caller's own scope is asked first.
fn in_private_scope(name: &CStr, caller: usize) -> Option<usize> {
    let mut modules: Vec<CString> = Vec::new();
    loaded::each(|module| {
        if !module.name.is_empty() && !module.is_rankfold() {
            modules.insert(if module.contains(caller) { 0 } else { modules.len() }, module.name.to_owned());
        }
        ControlFlow::<()>::Continue(())
    });
    modules.iter().find_map(|module| {
        // SAFETY: `RTLD_NOLOAD` only counts another reference to a module that is loaded.
        let scope = keeping_errno(|| unsafe { libc::dlopen(module.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) });
        if scope.is_null() {
            // SAFETY: it takes no arguments; it clears the error that we caused.
            unsafe { libc::dlerror() };
            return None;
        }
        let found = lookup(scope, name).filter(|address| !is_ours(*address));
        match found {
            // The reference is kept, because the address is.
            Some(_) => _ = MPI_SCOPE.compare_exchange(0, scope as usize, Relaxed, Relaxed),
            // SAFETY: it drops only the reference taken above.
            None => _ = unsafe { libc::dlclose(scope) },
        }
        found
    })
}

/// The next definition of a C library function, looked up at its first use.
pub struct Next {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Next {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    #[inline(always)]
    pub fn address(&self) -> Option<usize> {
        match self.address.load(Relaxed) {
            0 => self.find(),
            address => Some(address),
        }
    }

    #[cold]
    fn find(&self) -> Option<usize> {
        next(self.name).inspect(|address| self.address.store(*address, Relaxed))
    }
}
