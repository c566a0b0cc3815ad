//! rankfold's private communicators, and the messages of start-up and finish.
//!
//! These wait by testing and yielding, because some MPIs spin and ranks may share cores. Buffers
//! are leaked when a wait is given up: MPI may still use them.

use crate::abi::functions::MpiError;
use crate::abi::status::{Status, StatusSpace};
use crate::abi::{CommRank, Handle, Mpi, UNDEFINED};
use crate::wait::nap;
use rankfold_reducer::units::Nanos;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ffi::c_int;
use std::fmt;
use std::mem::ManuallyDrop;

#[derive(Clone, Copy)]
pub enum Tag {
    Clock = 1,
    ClockReading,
    Totals,
    /// A rank cannot go on with the exchange, so nobody may wait for it.
    Abandon,
}

#[derive(Debug)]
pub enum Failure {
    Mpi(MpiError),
    Abandoned,
    /// As between different versions of rankfold.
    Garbled,
    Panicked,
    /// Windows that the exchange needs do not come back from the spill file.
    Spill,
}

impl From<MpiError> for Failure {
    fn from(error: MpiError) -> Self {
        Self::Mpi(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mpi(error) => error.fmt(out),
            Self::Abandoned => out.write_str("a rank had to leave the exchange"),
            Self::Panicked => out.write_str("an internal error"),
            Self::Spill => out.write_str("the temporary file cannot be read"),
            Self::Garbled => out.write_str("a message cannot be read; do all ranks load the same librankfold.so?"),
        }
    }
}

pub type Outcome<T> = Result<T, Failure>;

fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("rankfold's messages can be encoded")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Outcome<T> {
    rmp_serde::from_slice(bytes).map_err(|_| Failure::Garbled)
}

/// Gives the processor away, and for longer the longer a wait has lasted.
#[derive(Default)]
pub struct Patience(u32);

impl Patience {
    pub fn wait(&mut self) {
        self.0 = self.0.saturating_add(1);
        match self.0 {
            0..500 => std::thread::yield_now(),
            500..700 => nap(Nanos(50_000)),
            _ => nap(Nanos(500_000)),
        }
    }

    /// True now and then in a long wait.
    pub fn is_worn(&self) -> bool {
        self.0 % 64 == 63
    }
}

/// A communicator of ours: errors are returned, and position 0 is the root of every collective.
#[derive(Clone, Copy)]
pub struct Comm {
    pub mpi: &'static Mpi,
    pub handle: Handle,
    pub position: CommRank,
    pub size: usize,
}

impl Comm {
    fn adopt(mpi: &'static Mpi, handle: Handle) -> Outcome<Self> {
        // SAFETY: `handle` is a communicator that was just made.
        unsafe {
            mpi.pmpi.comm_set_errhandler.call([handle.0, mpi.errors_return.0])?;
            let position = CommRank(mpi.pmpi.comm_rank.ask([handle.0])?);
            Ok(Self { mpi, handle, position, size: mpi.pmpi.comm_size.ask::<c_int, 1>([handle.0])? as usize })
        }
    }

    pub fn copy_of_world(mpi: &'static Mpi) -> Outcome<Self> {
        // SAFETY: MPI is initialised.
        Self::adopt(mpi, unsafe { mpi.pmpi.comm_dup.ask([mpi.world.0]) }?)
    }

    pub fn duplicate(&self) -> Outcome<Self> {
        // SAFETY: the handle is a live communicator.
        Self::adopt(self.mpi, unsafe { self.mpi.pmpi.comm_dup.ask([self.handle.0]) }?)
    }

    /// `seat` is a group's number and this rank's position in it.
    pub fn split(&self, seat: Option<(u32, u32)>) -> Outcome<Option<Self>> {
        let (colour, key) = seat.map_or((UNDEFINED, 0), |(group, position)| (group as c_int, position));
        // SAFETY: the handle is a live communicator.
        let handle = unsafe { self.mpi.pmpi.comm_split.ask([self.handle.0, colour as usize, key as usize]) }?;
        seat.map(|_| Self::adopt(self.mpi, handle)).transpose()
    }

    pub fn free(mut self) {
        // SAFETY: the handle is a live communicator, which its holder does not use again.
        let _ = unsafe { self.mpi.pmpi.comm_free.call([&raw mut self.handle as usize]) };
    }

    pub fn is_root(&self) -> bool {
        self.position == CommRank(0)
    }

    /// The sender and size of a message that has arrived. `from` is `None` for any.
    fn arrival(&self, from: Option<CommRank>, tag: Tag) -> Outcome<Option<(CommRank, usize)>> {
        let (mut flag, mut space) = (0 as c_int, StatusSpace::default());
        let (source, status) = (from.map_or(self.mpi.abi.any_source, |from| from.0), &raw mut space as usize);
        // SAFETY: the flag and the status are writable, and the status is filled if the flag is set.
        unsafe {
            self.mpi.pmpi.iprobe.call([
                source as usize,
                tag as usize,
                self.handle.0,
                &raw mut flag as usize,
                status,
            ])?;
            let status = Status::at(self.mpi, status, 0);
            Ok((flag != 0).then(|| (status.source(), status.bytes() as usize)))
        }
    }

    /// One step of a wait for other ranks.
    pub fn bide(&self, patience: &mut Patience) -> Outcome<()> {
        patience.wait();
        if patience.is_worn() && self.arrival(None, Tag::Abandon)?.is_some() { Err(Failure::Abandoned) } else { Ok(()) }
    }

    /// Tells every other rank not to wait for this one. It does not wait either.
    pub fn abandon(&self) {
        for rank in (0..self.size).filter(|rank| *rank != self.position.0 as usize) {
            let arguments = [0, 0, self.mpi.byte.0, rank, Tag::Abandon as usize, self.handle.0];
            // SAFETY: an empty message needs no buffer.
            if let Ok(request) = unsafe { self.mpi.pmpi.isend.ask::<Handle, 6>(arguments) } {
                let _ = self.test(&mut { request });
            }
        }
    }

    fn test(&self, request: &mut Handle) -> Outcome<bool> {
        let mut flag: c_int = 0;
        let arguments = [&raw mut *request as usize, &raw mut flag as usize, self.mpi.abi.status_ignore];
        // SAFETY: a live request, a flag and no status.
        unsafe { self.mpi.pmpi.test.call(arguments) }?;
        Ok(flag != 0)
    }

    /// Waits for `request`, and gives back the buffers that it used.
    fn complete<B>(&self, mut request: Handle, buffers: B) -> Outcome<B> {
        let (buffers, mut patience) = (ManuallyDrop::new(buffers), Patience::default());
        while !self.test(&mut request)? {
            self.bide(&mut patience)?;
        }
        Ok(ManuallyDrop::into_inner(buffers))
    }

    /// If `synchronous`, it returns only once the receiver has room for the message.
    pub fn send(&self, to: CommRank, tag: Tag, value: &impl Serialize, synchronous: bool) -> Outcome<()> {
        let (bytes, pmpi) = (encode(value), &self.mpi.pmpi);
        let arguments =
            [bytes.as_ptr() as usize, bytes.len(), self.mpi.byte.0, to.0 as usize, tag as usize, self.handle.0];
        // SAFETY: `complete` keeps the bytes for as long as the request.
        let request = unsafe { if synchronous { pmpi.issend } else { pmpi.isend }.ask(arguments) }?;
        self.complete(request, bytes).map(drop)
    }

    pub fn receive<T: DeserializeOwned>(&self, from: Option<CommRank>, tag: Tag) -> Outcome<(CommRank, T)> {
        let mut patience = Patience::default();
        let (from, length) = loop {
            match self.arrival(from, tag)? {
                Some(arrival) => break arrival,
                None => self.bide(&mut patience)?,
            }
        };
        let mut bytes = vec![0u8; length];
        let arguments =
            [bytes.as_mut_ptr() as usize, length, self.mpi.byte.0, from.0 as usize, tag as usize, self.handle.0];
        // SAFETY: `complete` keeps the bytes for as long as the request.
        let request = unsafe { self.mpi.pmpi.irecv.ask(arguments) }?;
        Ok((from, decode(&self.complete(request, bytes)?)?))
    }

    /// # Safety
    /// `bytes` stays where it is until the request completes.
    pub unsafe fn start_broadcast(&self, bytes: &mut [u8]) -> Result<Handle, MpiError> {
        // SAFETY: by this function's contract.
        unsafe {
            self.mpi.pmpi.ibcast.ask([bytes.as_mut_ptr() as usize, bytes.len(), self.mpi.byte.0, 0, self.handle.0])
        }
    }

    /// # Safety
    /// Both arguments' buffers stay where they are until the request completes.
    pub unsafe fn start_gather(&self, own: &[u8], all: &mut Pieces) -> Result<Handle, MpiError> {
        let (byte, [bytes, counts, offsets]) = (self.mpi.byte.0, all.addresses());
        // SAFETY: by this function's contract; the root's `all` has a piece for each rank.
        unsafe {
            self.mpi.pmpi.igatherv.ask([
                own.as_ptr() as usize,
                own.len(),
                byte,
                bytes,
                counts,
                offsets,
                byte,
                0,
                self.handle.0,
            ])
        }
    }

    pub fn broadcast_bytes(&self, mut bytes: Vec<u8>) -> Outcome<Vec<u8>> {
        // SAFETY: `complete` keeps the bytes for as long as the request.
        let request = unsafe { self.start_broadcast(&mut bytes) }?;
        self.complete(request, bytes)
    }

    /// Every rank gives the same number of bytes. Only the root gets any.
    pub fn gather_bytes(&self, own: Vec<u8>) -> Outcome<Vec<u8>> {
        let mut all = Pieces::zeroed(std::iter::repeat_n(own.len() as u32, if self.is_root() { self.size } else { 0 }));
        // SAFETY: `complete` keeps both for as long as the request.
        let request = unsafe { self.start_gather(&own, &mut all) }?;
        Ok(self.complete(request, (own, all))?.1.bytes)
    }

    /// The root gives one value for all ranks, and one for each.
    pub fn deal<A, E>(&self, from_root: Option<(A, Vec<E>)>) -> Outcome<(A, E)>
    where
        A: Serialize + DeserializeOwned,
        E: Serialize + DeserializeOwned,
    {
        let (mut common, each) = from_root.map_or_else(Default::default, |(common, each)| (encode(&common), each));
        let each: Vec<Vec<u8>> = each.iter().map(encode).collect();
        let lengths = [common.len(), each.iter().map(Vec::len).max().unwrap_or(0)].map(usize::to_le_bytes);
        let lengths = self.broadcast_bytes(lengths.concat())?;
        let [common_length, piece_length] = [0, 1].map(|index| usize::from_le_bytes(lengths.as_chunks().0[index]));
        common.resize(common_length, 0);
        let common = self.broadcast_bytes(common)?;

        // The decoder stops at the end of a value, so the pieces may be padded to one length.
        let mut all = Pieces::zeroed(each.iter().map(|_| piece_length as u32));
        for (room, piece) in all.bytes.chunks_mut(piece_length.max(1)).zip(&each) {
            room[..piece.len()].copy_from_slice(piece);
        }
        let (mut own, byte, [bytes, counts, offsets]) = (vec![0u8; piece_length], self.mpi.byte.0, all.addresses());
        let arguments = [bytes, counts, offsets, byte, own.as_mut_ptr() as usize, piece_length, byte, 0, self.handle.0];
        // SAFETY: `complete` keeps both for as long as the request.
        let request = unsafe { self.mpi.pmpi.iscatterv.ask(arguments) }?;
        Ok((decode(&common)?, decode(&self.complete(request, (own, all))?.0)?))
    }
}

/// A root's buffer with a piece for each rank.
#[derive(Default)]
pub struct Pieces {
    pub bytes: Vec<u8>,
    counts: Vec<c_int>,
    offsets: Vec<c_int>,
}

impl Pieces {
    pub fn zeroed(lengths: impl Iterator<Item = u32>) -> Self {
        let counts: Vec<c_int> = lengths.map(|length| length as c_int).collect();
        let mut total = 0;
        let mut offsets = Vec::with_capacity(counts.len());
        for count in &counts {
            offsets.push(total);
            total += count;
        }
        Self { bytes: vec![0; total as usize], counts, offsets }
    }

    fn addresses(&mut self) -> [usize; 3] {
        [self.bytes.as_mut_ptr() as usize, self.counts.as_ptr() as usize, self.offsets.as_ptr() as usize]
    }
}
