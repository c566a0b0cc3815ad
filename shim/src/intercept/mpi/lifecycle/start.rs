//! `MPI_Init` and `MPI_Session_init`, the first of which begins the recording.

use super::call::LifecycleCall;
use super::end;
use crate::abi::{Handle, Mpi};
use crate::aggregation::samples;
use crate::calls::mpi::MpiCall;
use crate::calls::spec::{Arg, LifecycleEvent};
use crate::clock::Instant;
use crate::fault;
use crate::guard::as_own_code;
use crate::intercept::mpi::call::Call;
use crate::intercept::mpi::entry::Entry;
use crate::intercept::mpi::handles::Object;
use crate::intercept::mpi::{objects, ownership};
use crate::intercept::span::Span;
use crate::intercept::{load, signals};
use crate::job::{self, Beginning, Joined};
use crate::lifecycle::{self, Phase, local_settings};
use crate::link::{rebind, resolve};
use crate::record::Facts;
use crate::runtime::Runtime;
use crate::wait::wait_until;
use rankfold_reducer::units::Nanos;
use rankfold_reducer::units::Rank;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

// Static, because the calls that start MPI are given no context, and must work when nothing is recorded.
/// Set by the first call that starts MPI.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// The thread that is starting the recording, or 0.
static STARTING_THREAD: AtomicU64 = AtomicU64::new(0);
static HAS_ASKED_FOR_WORLD: AtomicBool = AtomicBool::new(false);
/// The level that the program asked for, where `--progress-thread` got a higher one.
static SHOWN_LEVEL: OnceLock<c_int> = OnceLock::new();

pub fn initialize(call: &LifecycleCall<'_>, event: LifecycleEvent) -> usize {
    // Fortran's form of the call makes the C form again.
    let is_first_world = event == LifecycleEvent::Init && !HAS_ASKED_FOR_WORLD.swap(true, Relaxed);
    // SAFETY: it has no preconditions.
    let this_thread = unsafe { libc::pthread_self() };
    match STARTING_THREAD.compare_exchange(0, this_thread, AcqRel, Acquire) {
        Err(thread) if thread == this_thread => return call.forward(),
        Ok(_) if !HAS_BEGUN.swap(true, Relaxed) => {
            load::prepare();
            let returned = match as_own_code(learn_mpi).flatten() {
                Some(mpi) => begin(call, event, mpi),
                None => call.forward(),
            };
            // Pairs with the Acquires here: the recording has begun, or will not.
            STARTING_THREAD.store(0, Release);
            return returned;
        }
        Ok(_) => STARTING_THREAD.store(0, Release),
        Err(_) => {}
    }
    let returned = start_again(call);
    if is_first_world {
        as_own_code(|| Mpi::get().filter(|mpi| mpi.is_initialized()).map(|mpi| Runtime::get().job.decline_world(mpi)));
    }
    returned
}

/// For a further session, or a world after a session.
fn start_again(call: &LifecycleCall<'_>) -> usize {
    /// `MPI_Init` on another thread may wait for other ranks, and they for this thread.
    const TIMEOUT: Nanos = Nanos::from_millis(10_000);
    Runtime::get().openings.add_session();
    // A session may have a higher thread level than the world.
    ownership::expect_concurrency();
    // Until another thread has started the recording, this one's calls would not be counted.
    wait_until(TIMEOUT, || STARTING_THREAD.load(Acquire) == 0);
    let mut is_open = false;
    let returned = call.recorded(|returned| is_open = call.has_succeeded(returned));
    if !is_open {
        Runtime::get().openings.remove_session();
    }
    returned
}

pub fn query_thread(call: &LifecycleCall<'_>) -> usize {
    let returned = call.forward();
    if let Some(level) = SHOWN_LEVEL.get() {
        call.provide(*level);
    }
    returned
}

fn learn_mpi() -> Option<&'static Mpi> {
    rebind::correct_linking();
    let mpi = Mpi::learn();
    // Serial stubs have no profiling names.
    let has_profiling_names = || resolve::in_known_mpi(c"PMPI_Init").is_some();
    if mpi.is_none() && has_profiling_names() && rankfold_settings::launcher_rank().unwrap_or(0) == 0 {
        fault::warn("this MPI is not Open MPI, of the MPICH family or of the standard ABI: the job goes on unrecorded");
    }
    mpi
}

fn begin(call: &LifecycleCall<'_>, event: LifecycleEvent, mpi: &'static Mpi) -> usize {
    // A child that starts MPI is the rank, and the others will wait for it.
    lifecycle::claim_recording();
    let raises_level = local_settings().progress_thread && as_own_code(|| job::splits_threads(mpi)) == Some(None);
    let forward = || match event {
        LifecycleEvent::Init if raises_level => forward_with_all_threads(call, mpi),
        _ => call.forward(),
    };
    let (mut span, called) = (lifecycle::records_io().then(|| call.outermost_span()).flatten(), Instant::now());
    let returned = match &mut span {
        Some(span) => span.time(call.head(), call.entry.form().binding(), forward),
        None => forward(),
    };
    let beginning = Beginning { called, returned: Instant::now() };
    as_own_code(|| samples::prepare_source(local_settings()));
    let joined = as_own_code(|| match event {
        LifecycleEvent::Init => join_world(mpi, beginning),
        _ if call.has_succeeded(returned) => join_alone(call, mpi, beginning),
        _ => None,
    });
    if let Some(Some(joined)) = &joined {
        let (aggregation, identity) = (Runtime::get().aggregation, joined.identity());
        as_own_code(|| {
            aggregation.find_python();
            aggregation.start_sampling(&identity.settings, identity.manifest.ranks, signals::take_signal);
            aggregation.usage.start();
        });
        span.inspect(|span| span.thread.sample_processor_time());
    }
    span.iter_mut().for_each(Span::extend);
    // Read at once, or a preemption would be this call's time for the rank and computation for the thread.
    // The margin keeps the call out of the first window when its ticks are converted.
    let start = Instant::now().plus(Nanos(5_000));
    if let Some(span) = &span {
        span.record(call.head(), Facts::NONE);
        span.thread.slot().end_call();
    }
    match joined.flatten() {
        Some(joined) => {
            as_own_code(|| Runtime::get().begin(joined, mpi.allows_all_threads(), start));
            as_own_code(signals::watch);
            as_own_code(note_if_forked);
        }
        // Serial stubs may stand in front of a real MPI, which the program may yet start.
        None => HAS_BEGUN.store(event == LifecycleEvent::Init && mpi.is_initialized(), Relaxed),
    }
    if let Some(mut span) = span {
        span.extend();
        span.leave();
    }
    returned
}

fn note_if_forked() {
    if Phase::current() == Phase::ForkedChild {
        fault::note_aloud("this rank was forked from a process with several threads, so it is not recorded".to_owned());
    }
}

/// Makes the call as `MPI_Init_thread` for `MPI_THREAD_MULTIPLE`, and shows the level that was asked for.
fn forward_with_all_threads(call: &LifecycleCall<'_>, mpi: &Mpi) -> usize {
    let form = call.entry.form();
    let Some(real) = Entry::new(MpiCall::Init_thread, form).real(call.incoming.return_address()) else {
        return call.forward();
    };
    let (required, mut provided, mut raised) = (mpi.abi.thread_multiple, 0 as c_int, LifecycleCall { real, ..*call });
    let words = &mut raised.arguments.words;
    if form.is_fortran() {
        words[..3].copy_from_slice(&[&raw const required as usize, &raw mut provided as usize, call.error_word()]);
    } else {
        words[2..4].copy_from_slice(&[required as usize, &raw mut provided as usize]);
    }
    let asked = call.level();
    let returned = raised.forward();
    call.provide(*SHOWN_LEVEL.get_or_init(|| asked.min(provided)));
    returned
}

fn join_world(mpi: &'static Mpi, beginning: Beginning) -> Option<Joined> {
    if !mpi.is_initialized() {
        return None;
    }
    if mpi.allows_all_threads() {
        ownership::expect_concurrency();
    }
    let prepare = || {
        // SAFETY: MPI is initialised, so the world communicator exists.
        unsafe { objects::start(mpi, mpi.pmpi.comm_group.ask([mpi.world.0])?, true) }?;
        end::await_finalize(mpi)
    };
    let readiness = fault::catch_panic(prepare).map(|outcome| outcome.map_err(|error| error.to_string()));
    Runtime::get().job.join_world(mpi, beginning, readiness.unwrap_or_else(|| Err("an internal error".to_owned())))
}

fn join_alone(call: &LifecycleCall<'_>, mpi: &'static Mpi, beginning: Beginning) -> Option<Joined> {
    let entry = call.entry;
    ownership::expect_concurrency();
    // SAFETY: the call has succeeded, so it has made a session.
    let (rank, ranks) = unsafe {
        let made: Call = Call::new(call.incoming, entry.spec(), entry.call(), entry.form(), mpi, call.real);
        let session = made.handle_at(Arg::NewSession, 0).to_c(mpi, Object::Session);
        let world: Handle =
            mpi.pmpi.group_from_session_pset?.ask([session.0, c"mpi://WORLD".as_ptr() as usize]).ok()?;
        objects::start(mpi, world, false).ok()?
    };
    Runtime::get().openings.add_session();
    Some(Runtime::get().job.join_alone(mpi, Rank(rank), ranks, beginning))
}
