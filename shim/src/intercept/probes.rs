//! What `include/rankfold.h` and the Fortran module call: named regions and values.

use super::span::Span;
use crate::clock::Ticks;
use crate::fault::{catch_panic, keeping_errno};
use crate::lifecycle;
use crate::link::entry::{Incoming, export_stub, handler};
use crate::record::{Facts, Head};
use crate::runtime::Runtime;
use rankfold_archive::chunk::Kind;
use rankfold_reducer::calls::{Activity, CallId};
use rankfold_reducer::names;

// `void rankfold_probe_1(int what, const char *name, size_t length, const double *value)`
export_stub!("rankfold_probe_1", 0, probe);

handler! {
    fn probe(incoming) {
        if lifecycle::records_io() && let Some(mut span) = Span::enter(incoming.stack) {
            // Time inside an MPI call is that call's, so a probe in a callback marks nothing.
            if !span.is_nested() {
                // SAFETY: the header and the module pass these arguments.
                keeping_errno(|| catch_panic(|| unsafe { record(&mut span, &incoming) }));
            }
            span.leave();
        }
        0
    }
}

/// # Safety
/// The call's arguments are as declared above.
unsafe fn record(span: &mut Span, incoming: &Incoming) {
    let [what, name, length, value, ..] = incoming.registers;
    let Some(kind) = [Kind::RegionBegin, Kind::RegionEnd, Kind::Value].get(what as u32 as usize).filter(|_| name != 0)
    else {
        return;
    };
    // SAFETY: by this function's contract; only a value has the last argument.
    let (name, value) = unsafe {
        let value = if *kind == Kind::Value { (value as *const f64).read() } else { 0.0 };
        (std::slice::from_raw_parts(name as *const u8, length), value)
    };
    let facts = Facts {
        object: Runtime::get().aggregation.definitions.name_number(&names::of_probe(name)),
        bytes_out: value.to_bits(),
        ..Facts::NONE
    };
    span.set_moment(Ticks::now());
    span.record(Head::new(incoming.return_address(), CallId(0), Activity::OtherMpi).with_kind(*kind), facts);
}
