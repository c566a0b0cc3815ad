//! Events as they are stored: a thread's consecutive entries, as a table of shapes and three columns.
//!
//! Programs repeat themselves, so all of an entry but its times is a number in the table. A column
//! is 16 bits wide and is laid out as two planes of bytes, which an entropy coder does well on.

use integer_encoding::VarInt;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::units::Nanos;

/// A column's value for "the next number in the overflow list".
pub const OVERFLOW: u16 = u16::MAX;

/// [`Shape::peer`] where there is none, it is not known yet, or it is outside this world.
pub const NO_PEER: i32 = -1;

/// [`Shape::tag`] where there is none or it is not known yet.
pub const NO_TAG: i32 = -1;

/// [`Header::thread`] of a chunk that holds the stack samples of all threads.
pub const SAMPLE_THREAD: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    #[default]
    Call = 0,
    /// `repeat` polls that found nothing. The duration is the time spent polling.
    FailedPolls = 1,
    /// A call inside another, such as `pwrite` beneath MPI-IO. It comes before the call around it,
    /// and the next gap is still counted from the end of the last entry that was not nested.
    Nested = 2,
    /// These three are no calls. `object` is a name.
    RegionBegin = 3,
    RegionEnd = 4,
    /// `bytes_out` holds the bits of an `f64`.
    Value = 5,
    /// Only in chunks of [`SAMPLE_THREAD`], whose gaps are in microseconds. `object` is a node of the
    /// rank's call paths, `request` a thread, and `bytes_out` the nanoseconds that it stands for.
    Sample = 6,

    // The rest are details of the last call before them. Their gap and duration are 0, and their
    // `call` and `site` are those that their bytes count at.
    /// The receiving half of a blocking `MPI_Sendrecv`.
    Received = 8,
    /// A persistent request was started.
    SendStarted = 9,
    ReceiveStarted = 10,
    OtherStarted = 11,
    /// A request completed. A receive's true peer, tag and size are here.
    SendDone = 12,
    ReceiveDone = 13,
    OtherDone = 14,
    /// A request was cancelled, failed, or was freed before it completed.
    Abandoned = 15,
}

impl Kind {
    #[inline]
    pub fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            0 => Self::Call,
            1 => Self::FailedPolls,
            2 => Self::Nested,
            3 => Self::RegionBegin,
            4 => Self::RegionEnd,
            5 => Self::Value,
            6 => Self::Sample,
            8 => Self::Received,
            9 => Self::SendStarted,
            10 => Self::ReceiveStarted,
            11 => Self::OtherStarted,
            12 => Self::SendDone,
            13 => Self::ReceiveDone,
            14 => Self::OtherDone,
            15 => Self::Abandoned,
            _ => return None,
        })
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::FailedPolls | Self::Nested)
    }

    #[inline]
    pub fn is_detail(self) -> bool {
        self as u8 >= Self::Received as u8
    }
}

/// All of an entry but its times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: Kind,
    pub call: CallId,
    pub site: Site,
    /// A world rank, or [`NO_PEER`].
    pub peer: i32,
    pub tag: i32,
    /// A number in the rank's definitions, or 0: a file if the call's activity is I/O, else a
    /// communicator.
    pub object: u32,
    /// Links a non-blocking call to its completion, or 0. Numbers are reused after that.
    pub request: u32,
    pub bytes_out: u64,
    pub bytes_in: u64,
    pub repeat: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub thread: u32,
    /// How many entries the thread made before these. A jump shows that some were not kept.
    pub sequence: u64,
    /// The time that the first gap is counted from.
    pub start: Nanos,
    /// The end of the last entry.
    pub end: Nanos,
    /// The sum of `repeat` over the entries that are calls.
    pub calls: u64,
}

/// An entry's position in the table of shapes, the nanoseconds since the last entry ended, and
/// its duration. Each [`OVERFLOW`] takes the next number of the overflow list, in this order.
pub type Row = [u16; 3];

/// A chunk that has not been compressed yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chunk {
    pub header: Header,
    pub shapes: Vec<Shape>,
    pub rows: Vec<Row>,
    pub overflow: Vec<u64>,
}

impl Chunk {
    /// Readers refuse more rows than this.
    pub const MAX_ROWS: usize = 1 << 20;

    /// Appends an entry of the shape at position `shape`.
    #[inline]
    pub fn push(&mut self, shape: usize, gap: u64, duration: u64) {
        let row = [shape as u64, gap, duration].map(|value| match u16::try_from(value) {
            Ok(narrow) if narrow != OVERFLOW => narrow,
            _ => {
                self.overflow.push(value);
                OVERFLOW
            }
        });
        self.rows.push(row);
    }

    pub fn bytes_in_memory(&self) -> usize {
        size_of::<Self>()
            + self.shapes.capacity() * size_of::<Shape>()
            + self.rows.capacity() * size_of::<Row>()
            + self.overflow.capacity() * size_of::<u64>()
    }

    /// The header, shapes and overflow list as variable-length integers, then the six planes.
    /// Each part has its own statistics, so the compressor starts a block at each.
    pub(crate) fn parts(&self) -> [Vec<u8>; 7] {
        let mut numbers = Numbers::with_room_for(8 + 11 * self.shapes.len() + self.overflow.len());
        let header = &self.header;
        numbers.put(header.thread);
        numbers.put(header.sequence);
        numbers.put_signed(header.start.0);
        numbers.put_signed(header.end.0);
        numbers.put(header.calls);
        numbers.put(self.shapes.len() as u64);
        numbers.put(self.rows.len() as u64);
        numbers.put(self.overflow.len() as u64);
        for shape in &self.shapes {
            numbers.put(shape.kind as u8);
            numbers.put(shape.call.0);
            numbers.put(shape.site.module);
            numbers.put(shape.site.offset);
            numbers.put_signed(shape.peer);
            numbers.put_signed(shape.tag);
            numbers.put(shape.object);
            numbers.put(shape.request);
            numbers.put(shape.repeat);
            numbers.put(shape.bytes_out);
            numbers.put(shape.bytes_in);
        }
        for value in &self.overflow {
            numbers.put(*value);
        }
        let mut planes = [(); 6].map(|()| vec![0; self.rows.len()]);
        let [a, b, c, d, e, f] = planes.each_mut().map(|plane| &mut plane[..self.rows.len()]);
        for (index, [shape, gap, duration]) in self.rows.iter().enumerate() {
            [a[index], b[index]] = shape.to_le_bytes();
            [c[index], d[index]] = gap.to_le_bytes();
            [e[index], f[index]] = duration.to_le_bytes();
        }
        let [a, b, c, d, e, f] = planes;
        numbers.bytes.truncate(numbers.length);
        [numbers.bytes, a, b, c, d, e, f]
    }
}

/// Variable-length integers, written into room that is made once.
struct Numbers {
    bytes: Vec<u8>,
    length: usize,
}

impl Numbers {
    fn with_room_for(count: usize) -> Self {
        Self { bytes: vec![0; count * 10], length: 0 }
    }

    #[inline(always)]
    fn put(&mut self, value: impl Into<u64>) {
        self.length += value.into().encode_var(&mut self.bytes[self.length..]);
    }

    #[inline(always)]
    fn put_signed(&mut self, value: impl Into<i64>) {
        self.length += value.into().encode_var(&mut self.bytes[self.length..]);
    }
}
