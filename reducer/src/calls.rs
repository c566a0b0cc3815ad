//! Calls, where they are made, and what is counted of them.

use crate::units::Nanos;
use serde::{Deserialize, Serialize};

/// A position in the run's own list of [`CallInfo`]. It means nothing in another run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub u16);

impl CallId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallInfo {
    /// The plain C name: `MPI_Send` also for Fortran and `MPI_Send_c`, `open` also for `open64`.
    pub name: String,
    pub activity: Activity,
    pub role: Role,
}

/// What a rank is doing when it is not computing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Activity {
    PointToPoint,
    Collective,
    OneSided,
    /// `MPI_File_*`: MPI time in the efficiencies, I/O in the features.
    MpiIo,
    OtherMpi,
    /// POSIX and stdio calls.
    FileIo,
}

impl Activity {
    pub const ALL: [Self; 6] =
        [Self::PointToPoint, Self::Collective, Self::OneSided, Self::MpiIo, Self::OtherMpi, Self::FileIo];

    pub fn is_mpi(self) -> bool {
        self != Self::FileIo
    }

    /// Whether this activity's bytes are written and read, rather than sent and received.
    pub fn is_io(self) -> bool {
        matches!(self, Self::MpiIo | Self::FileIo)
    }
}

/// What a call means to a reader of events. An event with a request is the non-blocking form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Init,
    Finalize,
    Send,
    Receive,
    SendReceive,
    Probe,
    /// Makes a persistent request, and moves nothing yet.
    Prepare,
    /// Starts persistent requests.
    Start,
    /// `MPI_Wait*` and `MPI_Test*`.
    Complete,
    /// Moves data among, or synchronises, a communicator. The event's peer is the root, if any.
    Collective,
    /// Puts, gets or accumulates. The event's peer is the target.
    RemoteAccess,
    Read,
    Write,
    Other,
}

/// A return address as a module and an offset in it, so that it is the same on every rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "u64", into = "u64")]
pub struct Site {
    /// The key of a module that the run describes. Never 0 for a known site.
    pub module: u32,
    /// The address in the module's ELF file. The call instruction ends here.
    pub offset: u32,
}

impl Site {
    pub const UNKNOWN: Self = Self { module: 0, offset: 0 };
}

impl From<u64> for Site {
    fn from(word: u64) -> Self {
        Self { module: (word >> 32) as u32, offset: word as u32 }
    }
}

impl From<Site> for u64 {
    fn from(site: Site) -> Self {
        u64::from(site.module) << 32 | u64::from(site.offset)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// Calls, each unsuccessful poll included.
    pub count: u64,
    /// Summed over threads.
    pub time: Nanos,
    /// Sent, or written if the call's activity is I/O.
    pub bytes_out: u64,
    /// Received, or read if the call's activity is I/O.
    pub bytes_in: u64,
}

impl Counters {
    pub fn absorb(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.time += other.time;
        self.bytes_out = self.bytes_out.saturating_add(other.bytes_out);
        self.bytes_in = self.bytes_in.saturating_add(other.bytes_in);
    }
}
