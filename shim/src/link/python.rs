//! Finds the Python interpreter that runs this process, if one does.

use super::{modules, resolve};
use rankfold_stacks::python::Python;
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;

pub struct Interpreter {
    pub frames: Python,
    /// The module that holds it.
    pub extent: Range<usize>,
    /// The function that runs bytecode.
    pub evaluator: usize,
    /// The modules through which scripts call MPI.
    bindings: Vec<Range<usize>>,
    is_initialized: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> usize,
}

/// Parts of those modules' paths. ctypes and cffi call through libffi.
const BINDINGS: [&str; 4] = ["/mpi4py/MPI.", "/libffi", "/_ctypes.", "/_cffi_backend."];

impl Interpreter {
    /// The error is the version of one that cannot be read. Some programs link an interpreter and never start it.
    pub fn find() -> Option<Result<Self, String>> {
        // SAFETY: these are the functions' types, and all may be called at any time.
        let (is_initialized, thread_state, version) = unsafe {
            let is_initialized: unsafe extern "C" fn() -> c_int =
                std::mem::transmute(resolve::global(c"Py_IsInitialized")?);
            let thread_state: unsafe extern "C" fn() -> usize =
                std::mem::transmute(resolve::global(c"PyGILState_GetThisThreadState")?);
            let version: unsafe extern "C" fn() -> *const c_char =
                std::mem::transmute(resolve::global(c"Py_GetVersion")?);
            (is_initialized() != 0)
                .then(|| (is_initialized, thread_state, CStr::from_ptr(version()).to_string_lossy()))?
        };
        let found = || {
            let [code, string] = [c"PyCode_Type", c"PyUnicode_Type"].map(|name| Some(resolve::global(name)? as u64));
            let evaluator = resolve::global(c"_PyEval_EvalFrameDefault")?;
            resolve::keep_loaded(evaluator);
            let modules = modules::all();
            let bindings = modules
                .iter()
                .filter(|module| BINDINGS.iter().any(|part| module.path.to_string_lossy().contains(part)));
            Some(Self {
                frames: Python::new(&version, code?, string?)?,
                extent: modules::containing(evaluator)?.extent.clone(),
                evaluator,
                bindings: bindings.map(|module| module.extent.clone()).collect(),
                is_initialized,
                thread_state,
            })
        };
        Some(found().ok_or_else(|| version.split(['(', '|']).next().unwrap_or_default().trim().to_owned()))
    }

    pub fn has_bindings(&self) -> bool {
        !self.bindings.is_empty()
    }

    #[inline]
    pub fn is_binding(&self, address: usize) -> bool {
        self.bindings.iter().any(|module| module.contains(&address))
    }

    /// The calling thread's, or 0. Safe in a signal handler.
    #[inline]
    pub fn thread_state(&self) -> u64 {
        // SAFETY: both only read a variable, and the interpreter stays loaded. It frees threads' states
        // only after it has ceased to be initialised.
        unsafe { if (self.is_initialized)() != 0 { (self.thread_state)() as u64 } else { 0 } }
    }
}
