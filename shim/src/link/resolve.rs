//! Finds the real functions, and the MPI library's symbols wherever it was loaded.

use super::loaded::{self, Loaded};
use super::modules;
use super::patch::Cell;
use super::tables::Tables;
use crate::fault::keeping_errno;
use std::ffi::{CStr, CString, c_void};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn lookup(scope: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: `scope` is a pseudo-handle or the handle of a loaded module, and `name` is terminated.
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
    next(name).inspect(|address| _ = keep_loaded(*address)).or_else(|| in_private_scope(name, caller))
}

/// Any symbol of the MPI library that this library does not define.
pub fn mpi_symbol(name: &CStr) -> Option<usize> {
    global(name).or_else(|| in_known_scopes(name))
}

/// As [`mpi_function`], once MPI's initialisation function has been found, without a search.
pub fn in_known_mpi(name: &CStr) -> Option<usize> {
    next(name).or_else(|| in_known_scopes(name))
}

// Static, because an exported function must find the definition that it hides.
/// The handles through which the first Fortran and the first C function were found, or 0. A plug-in
/// in Fortran brings the bindings with it.
static FORTRAN_SCOPE: AtomicUsize = AtomicUsize::new(0);
static C_SCOPE: AtomicUsize = AtomicUsize::new(0);

fn in_known_scopes(name: &CStr) -> Option<usize> {
    let mut scopes =
        [&FORTRAN_SCOPE, &C_SCOPE].map(|scope| scope.load(Relaxed)).into_iter().filter(|scope| *scope != 0);
    scopes.find_map(|scope| in_scope(scope, name))
}

pub(super) fn in_scope(scope: usize, name: &CStr) -> Option<usize> {
    lookup(scope as *mut c_void, name).filter(|address| !is_ours(*address))
}

/// The variable that the module at `user` was given for `name`, which a look-up now may not find:
/// of several definitions, another may have become global since.
pub fn variable_used_by(user: usize, name: &CStr) -> Option<usize> {
    loaded::containing(user, |module| {
        let used = Tables::of(module)?.references().find(|used| used.symbol.name() == name)?;
        // SAFETY: the module stays loaded during the visit.
        Some(unsafe { Cell::at(module, used.cell)?.read() })
    })?
}

/// It takes no lock.
pub fn is_ours(address: usize) -> bool {
    unsafe extern "C" {
        /// The static linker puts it at the ELF header, which a shared library has at its bias.
        static __ehdr_start: u8;
    }
    let start = &raw const __ehdr_start as usize;
    // SAFETY: this library is never unloaded.
    unsafe { Loaded::from_header(start, start, c"") }.is_some_and(|own| own.contains(address))
}

/// Counts another reference to a module that is loaded.
fn reopen(name: &CStr) -> Option<usize> {
    // SAFETY: the name is terminated, and `RTLD_NOLOAD` loads nothing.
    checked(|| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
}

/// We keep the addresses of functions, so a library that came with a plug-in must not go with it.
/// Returns its handle.
pub(super) fn keep_loaded(function: usize) -> Option<usize> {
    reopen(&modules::containing(function).filter(|module| !module.is_from_start)?.name)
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
    let known = if name.to_bytes().starts_with(b"mpi_") { &FORTRAN_SCOPE } else { &C_SCOPE };
    modules.iter().find_map(|module| {
        let scope = reopen(module)?;
        let found = in_scope(scope, name);
        // The plug-in itself must stay free to go, unless MPI can only be reached through it.
        let library = found.and_then(keep_loaded).filter(|library| in_scope(*library, c"PMPI_Init").is_some());
        if found.is_some() {
            let _ = known.compare_exchange(0, library.unwrap_or(scope), Relaxed, Relaxed);
        }
        if found.is_none() || library.is_some() {
            // SAFETY: it drops only the reference taken above.
            unsafe { libc::dlclose(scope as *mut c_void) };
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
