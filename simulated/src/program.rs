//! The made-up program: its calls, their sites, and what each does in a window.

use crate::{MESSAGE_BYTES, NEIGHBOURS};
use rankfold_archive::records::{Communicator, Definitions, Module, RankRun};
use rankfold_reducer::calls::{Activity, CallId, CallInfo, Counters, Role, Site};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::window::{RankWindow, Stretch, TimeSplit};

pub const NAME: &str = "simulated-stencil";
pub const CHECKPOINT_PATH: &str = "/simulated/checkpoint.dat";
pub const CHECKPOINT_BYTES: u64 = 64 << 20;
pub const REDUCED_BYTES: u64 = 8;
/// The numbers of `MPI_COMM_WORLD` and of the checkpoint file.
pub const WORLD: u32 = 1;
pub const CHECKPOINT: u32 = 1;

pub const IRECV: CallId = CallId(0);
pub const ISEND: CallId = CallId(1);
pub const WAITALL: CallId = CallId(2);
pub const ALLREDUCE: CallId = CallId(3);
pub const WRITE: CallId = CallId(4);

const MODULE_KEY: u32 = 1;
/// How long it takes to start a request.
const POSTING: Nanos = Nanos(800);
/// A rank's time in `MPI_Waitall` in a window.
const HALO_WAIT: Nanos = Nanos::from_millis(40);
const CHECKPOINT_TIME: Nanos = Nanos::from_millis(200);

pub fn calls() -> Vec<CallInfo> {
    [
        ("MPI_Irecv", Activity::PointToPoint, Role::Receive),
        ("MPI_Isend", Activity::PointToPoint, Role::Send),
        ("MPI_Waitall", Activity::PointToPoint, Role::Complete),
        ("MPI_Allreduce", Activity::Collective, Role::Collective),
        ("write", Activity::FileIo, Role::Write),
    ]
    .map(|(name, activity, role)| CallInfo { name: name.into(), activity, role })
    .into()
}

pub fn site(call: CallId) -> Site {
    Site { module: MODULE_KEY, offset: 0x1200 + 0x40 * u32::from(call.0) }
}

pub fn module() -> Module {
    Module { key: MODULE_KEY, path: format!("/simulated/{NAME}"), ..Module::default() }
}

pub fn definitions(ranks: u32) -> Definitions {
    let world = Communicator { members: vec![RankRun { first: 0, stride: 1, count: ranks }], ..Default::default() };
    Definitions {
        modules: vec![module()],
        communicators: [(WORLD, world)].into(),
        files: [(CHECKPOINT, CHECKPOINT_PATH.into())].into(),
        ..Definitions::default()
    }
}

/// A stretch of a rank's life, by what went into it. `MPI_Allreduce` takes the time that is left.
#[derive(Clone, Copy)]
pub struct Work {
    pub windows: u32,
    pub steps: u64,
    pub checkpoints: u64,
    pub compute: Nanos,
}

impl Work {
    pub fn counters(self) -> RankWindow {
        let times = |time: Nanos, count: u64| Nanos(time.0 * count as i64);
        let messages = self.steps * NEIGHBOURS as u64;
        let wall = times(crate::INTERVAL, self.windows.into());
        let posting = times(POSTING, messages);
        let waiting = times(HALO_WAIT, self.windows.into());
        let writing = times(CHECKPOINT_TIME, self.checkpoints);
        let reducing = wall - self.compute - posting - posting - waiting - writing;

        let mut time = TimeSplit { wall, ..TimeSplit::default() };
        time.activities[Activity::PointToPoint as usize] = posting + posting + waiting;
        time.activities[Activity::Collective as usize] = reducing;
        time.activities[Activity::FileIo as usize] = writing;
        let reduced = self.steps * REDUCED_BYTES;
        let calls = [
            (IRECV, messages, posting, 0, messages * MESSAGE_BYTES),
            (ISEND, messages, posting, messages * MESSAGE_BYTES, 0),
            (WAITALL, self.steps, waiting, 0, 0),
            (ALLREDUCE, self.steps, reducing, reduced, reduced),
            (WRITE, self.checkpoints, writing, self.checkpoints * CHECKPOINT_BYTES, 0),
        ]
        .into_iter()
        .filter(|(_, count, ..)| *count > 0)
        .map(|(call, count, time, bytes_out, bytes_in)| (call, Counters { count, time, bytes_out, bytes_in }))
        .collect();
        let stretches = vec![Stretch { from: site(ALLREDUCE), to: site(IRECV), time: self.compute }];
        RankWindow { time, calls, stretches, ..RankWindow::default() }
    }
}
