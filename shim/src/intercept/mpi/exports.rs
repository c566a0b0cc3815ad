//! Exports every form of every call in the table, and sends each call to the code for its effect.

use super::call::{Call, GENERAL, known};
use super::entry::Entry;
use super::form::Form;
use super::{changes, completion, lifecycle, nesting, operation};
use crate::abi::Mpi;
use crate::calls::mpi::{MpiCall, with_mpi_calls};
use crate::calls::spec::{Effect, LifecycleEvent};
use crate::fault::{self, catch_panic, without_side_effects};
use crate::guard;
use crate::intercept::linker;
use crate::intercept::span::Span;
use crate::link::entry::{Incoming, export_stub, handler};
use crate::link::rebind;
use crate::runtime::Runtime;

/// The calls that programs make by the million get a handler with their arguments' places compiled in.
/// Without the optimiser such a handler is no quicker, and is slow to compile.
const fn specialisation(call: MpiCall, form: Form) -> usize {
    use MpiCall::*;
    let is_frequent = matches!(call, Send | Ssend | Recv | Isend | Issend | Irecv | Sendrecv | Probe | Iprobe)
        || matches!(call, Start | Startall | Wait | Waitany | Waitsome | Waitall)
        || matches!(call, Test | Testany | Testsome | Testall)
        || matches!(call, Barrier | Bcast | Reduce | Allreduce | Iallreduce)
        || matches!(call, Put | Get | Accumulate | Win_flush);
    if cfg!(optimised) && is_frequent && !form.is_large() { known(call, form) } else { GENERAL }
}

handler! {
    fn handle<const KNOWN: usize>(incoming) {
        if const { KNOWN != GENERAL } {
            let (id, spec, form) = (Call::<KNOWN>::ID, Call::<KNOWN>::SPEC, Call::<KNOWN>::FORM);
            // Fortran's forms share a handler.
            let real = if form.is_fortran() { Entry(incoming.key) } else { Entry::of(id, form) }.known_real();
            if real != 0 && crate::lifecycle::records_mpi_by_counter() {
                if let Some(span) = Span::enter_outermost(incoming.stack) {
                    // SAFETY: the stub of this call jumped here, and MPI is not recorded before it is learnt.
                    return perform(unsafe { Call::<KNOWN>::new(&incoming, spec, id, form, Mpi::learnt(), real) }, span);
                }
                if !form.is_fortran() && nesting::is_known_inner_call(incoming.stack, incoming.return_address()) {
                    // SAFETY: the call is forwarded as it came.
                    return unsafe { incoming.arguments(spec.args.len()).call(real) };
                }
            }
        }
        // SAFETY: a stub jumped here.
        unsafe { handle_any(incoming) }
    }
}

/// # Safety
/// `incoming` is a call of the entry that its key names.
#[inline(never)]
unsafe fn handle_any(incoming: Incoming) -> usize {
    let entry = Entry(incoming.key);
    let (spec, form, caller) = (entry.spec(), entry.form(), incoming.return_address());
    // SAFETY: by this function's contract.
    let arguments = || unsafe { incoming.arguments(form.words(spec)) };
    let Some(real) = entry.real(caller) else {
        // SAFETY: as above.
        return unsafe { refuse(entry, &arguments().words) };
    };
    if let Effect::Life(event) = spec.effect {
        if matches!(event, LifecycleEvent::Init | LifecycleEvent::Finalize | LifecycleEvent::SessionFinalize) {
            linker::catch_up();
        }
        // SAFETY: as above.
        return unsafe { lifecycle::perform(event, entry, &incoming, real) };
    }
    if let Some(mpi) = Mpi::get().filter(|_| crate::lifecycle::records_mpi())
        && let Some(span) = nesting::enter(incoming.stack, caller)
    {
        // SAFETY: as above.
        let mut call = unsafe { Call::<GENERAL>::new(&incoming, spec, entry.call(), form, mpi, real) };
        if let Some(line) = catch_panic(|| Runtime::get().aggregation.script_site(caller)).flatten() {
            call.head = call.head.with_address(line);
        }
        return perform(call, span);
    }
    // SAFETY: the call is forwarded as it came.
    unsafe { arguments().call(real) }
}

#[inline(always)]
fn perform<const KNOWN: usize>(call: Call<KNOWN>, span: Span) -> usize {
    match call.spec().effect {
        Effect::Complete => completion::perform(call, span),
        Effect::Start | Effect::Cancel | Effect::FreeRequest => changes::perform(call, span),
        _ => operation::perform(call, span),
    }
}

/// The program found one of our names, and its MPI has no such function: it gets an error.
///
/// # Safety
/// `words` are the arguments of a call of `entry`.
#[cold]
unsafe fn refuse(entry: Entry, words: &[usize]) -> usize {
    let code = guard::without_recording(|| {
        without_side_effects(|| {
            rebind::correct_linking();
            fault::warn(&format!("the program called {}, which its MPI lacks", entry.form().symbol(entry.spec().name)));
            Mpi::learn().map(|mpi| mpi.abi.err_other)
        })
    });
    let code = code.flatten().unwrap_or(1);
    let error = words[entry.spec().error_position];
    if entry.form().is_fortran() && error != 0 && entry.spec().returns_error() {
        // SAFETY: it is Fortran's `ierror`.
        unsafe { (error as *mut i32).write(code) };
    }
    code as usize
}

macro_rules! export_form {
    ($name:ident, $form:ident, $symbol:expr) => {
        export_stub!(
            $symbol,
            Entry::new(MpiCall::$name, Form::$form).0,
            handle::<{ specialisation(MpiCall::$name, Form::$form) }>
        );
    };
}

macro_rules! export_fortran {
    ($name:ident, $($form:ident $suffix:literal),*) => {
        $(export_form!($name, $form, concat!("mpi_", pastey::paste!(stringify!([<$name:lower>])), $suffix));)*
    };
}

macro_rules! export_further {
    ($name:ident c) => {
        export_form!($name, LargeC, concat!("MPI_", stringify!($name), "_c"));
        export_fortran!($name, LargeF08 "_c_f08_", LargeF08Descriptors "_c_f08ts_");
        export_fortran!($name, EarlyLargeF08 "_f08_large_", EarlyLargeF08Descriptors "_f08ts_large_");
    };
    ($name:ident cptr) => {
        export_fortran!($name, FortranPointer "_cptr_");
    };
}

// Fortran names without an underscore are left out: C programs have their own `mpi_init`.
macro_rules! export_all {
    ($($name:ident $([$($further:ident)*])? ($($arg:ident),*) => $effect:expr;)*) => {$(
        export_form!($name, C, concat!("MPI_", stringify!($name)));
        export_fortran!($name, Fortran "_", FortranTwoUnderscores "__", FortranDescriptors "_fts_");
        export_fortran!($name, F08 "_f08_", F08Descriptors "_f08ts_");
        $($(export_further!($name $further);)*)?
    )*};
}
with_mpi_calls!(export_all);
