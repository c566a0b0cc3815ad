//! The little-endian layout of the buffers that ranks exchange.
//!
//! A type lists its fields once, in [`wire_fields`], and its size, encoder and decoder follow.
//! They run inside the program's own MPI calls, so none can panic: past the end of its buffer a
//! reader yields zeros and a writer writes nothing.

use crate::calls::{CallId, Site};
use crate::units::{Nanos, Rank};
use std::array;

/// A value whose size on the wire depends only on `capacity`, the number of items that its lists have room for.
pub(crate) trait Wire: Sized {
    fn bytes(capacity: usize) -> usize;
    fn write(&self, capacity: usize, out: &mut Writer);
    fn read(capacity: usize, input: &mut Reader) -> Self;
}

pub(crate) struct Reader<'a>(pub &'a [u8]);

pub(crate) struct Writer<'a> {
    room: &'a mut [u8],
    /// Counts also the bytes that did not fit.
    position: usize,
}

impl<'a> Reader<'a> {
    /// Splits off the next `length` bytes, however many of them are then read.
    pub fn section(&mut self, length: usize) -> Reader<'a> {
        let (section, rest) = self.0.split_at(length.min(self.0.len()));
        self.0 = rest;
        Reader(section)
    }

    /// Reads a value that has no list of varying capacity.
    #[inline]
    pub fn take<T: Wire>(&mut self) -> T {
        T::read(0, self)
    }
}

impl<'a> Writer<'a> {
    pub fn new(room: &'a mut [u8]) -> Self {
        Self { room, position: 0 }
    }

    /// Splits off the next `length` bytes, however many of them are then written.
    #[inline]
    fn section(&mut self, length: usize) -> Writer<'a> {
        let all = std::mem::take(&mut self.room);
        let (section, rest) = all.split_at_mut(length.min(all.len()));
        (self.room, self.position) = (rest, self.position + length);
        Writer::new(section)
    }

    /// Writes a value that has no list of varying capacity.
    #[inline]
    pub fn put<T: Wire>(&mut self, value: T) {
        value.write(0, self);
    }
}

/// The size of a value that has no list of varying capacity.
#[inline]
pub(crate) fn size<T: Wire>() -> usize {
    T::bytes(0)
}

/// How many bytes `write` writes.
pub(crate) fn measured(write: impl FnOnce(&mut Writer)) -> usize {
    let mut out = Writer::new(&mut []);
    write(&mut out);
    out.position
}

/// A buffer of `length` bytes, as `write` fills it.
pub(crate) fn written(length: usize, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut bytes = vec![0; length];
    write(&mut Writer::new(&mut bytes));
    bytes
}

/// Lets [`wire_fields`] find a field's type from its name.
#[inline]
pub(crate) fn field_bytes<S, T: Wire>(_field: fn(&S) -> &T, capacity: usize) -> usize {
    T::bytes(capacity)
}

/// Implements [`Wire`] for a struct, with its fields in the order given. One that is left out does not compile.
///
/// A list that always has room for `N` items is written `field[N]`.
macro_rules! wire_fields {
    ($type:ty { $($field:tt $([$fixed:expr])?),+ $(,)? }) => {
        #[allow(unused_variables, reason = "a type's lists may all have a fixed capacity")]
        impl $crate::wire::Wire for $type {
            #[inline]
            fn bytes(capacity: usize) -> usize {
                use $crate::wire::field_bytes;
                [$(field_bytes(|all: &Self| &all.$field, wire_fields!(@first $($fixed,)? capacity))),+].iter().sum()
            }

            #[inline]
            fn write(&self, capacity: usize, out: &mut $crate::wire::Writer) {
                $($crate::wire::Wire::write(&self.$field, wire_fields!(@first $($fixed,)? capacity), out);)+
            }

            #[inline]
            fn read(capacity: usize, input: &mut $crate::wire::Reader) -> Self {
                Self { $($field: $crate::wire::Wire::read(wire_fields!(@first $($fixed,)? capacity), input)),+ }
            }
        }
    };
    (@first $first:expr $(, $other:expr)?) => {
        $first
    };
}
pub(crate) use wire_fields;

macro_rules! numbers {
    ($($number:ident),*) => {$(
        impl Wire for $number {
            #[inline]
            fn bytes(_: usize) -> usize {
                size_of::<Self>()
            }

            #[inline]
            fn write(&self, _: usize, out: &mut Writer) {
                if let Some(bytes) = out.section(size_of::<Self>()).room.first_chunk_mut() {
                    *bytes = self.to_le_bytes();
                }
            }

            #[inline]
            fn read(_: usize, input: &mut Reader) -> Self {
                let (bytes, rest) = input.0.split_first_chunk().unwrap_or((&[0; size_of::<Self>()], &[]));
                input.0 = rest;
                Self::from_le_bytes(*bytes)
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, i64, f32, f64);

/// Implements [`Wire`] for a type that travels as another.
macro_rules! wire_as {
    ($type:ty, $carrier:ty, $to:expr, $from:expr) => {
        impl Wire for $type {
            #[inline]
            fn bytes(_: usize) -> usize {
                size::<$carrier>()
            }

            #[inline]
            fn write(&self, _: usize, out: &mut Writer) {
                out.put::<$carrier>($to(*self));
            }

            #[inline]
            fn read(_: usize, input: &mut Reader) -> Self {
                $from(input.take::<$carrier>())
            }
        }
    };
}

wire_as!(bool, u8, u8::from, |byte| byte != 0);
wire_as!(Option<u32>, u32, |value: Self| value.unwrap_or(u32::MAX), |word| (word != u32::MAX).then_some(word));
wire_as!(Site, u64, u64::from, Site::from);
wire_as!(Nanos, i64, |time: Self| time.0, Nanos);
wire_as!(Rank, u32, |rank: Self| rank.0, Rank);
wire_as!(CallId, u16, |call: Self| call.0, CallId);

impl<A: Wire, B: Wire> Wire for (A, B) {
    #[inline]
    fn bytes(capacity: usize) -> usize {
        A::bytes(capacity) + B::bytes(capacity)
    }

    #[inline]
    fn write(&self, capacity: usize, out: &mut Writer) {
        self.0.write(capacity, out);
        self.1.write(capacity, out);
    }

    #[inline]
    fn read(capacity: usize, input: &mut Reader) -> Self {
        (A::read(capacity, input), B::read(capacity, input))
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    #[inline]
    fn bytes(capacity: usize) -> usize {
        N * T::bytes(capacity)
    }

    #[inline]
    fn write(&self, capacity: usize, out: &mut Writer) {
        self.iter().for_each(|item| item.write(capacity, out));
    }

    #[inline]
    fn read(capacity: usize, input: &mut Reader) -> Self {
        array::from_fn(|_| T::read(capacity, input))
    }
}

/// A count, and room for `capacity` items. Those that do not fit are left out.
impl<T: Wire> Wire for Vec<T> {
    #[inline]
    fn bytes(capacity: usize) -> usize {
        size::<u16>() + capacity * size::<T>()
    }

    fn write(&self, capacity: usize, out: &mut Writer) {
        out.put(self.len().min(capacity) as u16);
        let mut room = out.section(capacity * size::<T>());
        self.iter().take(capacity).for_each(|item| item.write(0, &mut room));
    }

    fn read(capacity: usize, input: &mut Reader) -> Self {
        let count = usize::from(input.take::<u16>());
        let mut items = input.section(capacity * size::<T>());
        (0..count.min(items.0.len() / size::<T>())).map(|_| items.take()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    struct Sample {
        flag: bool,
        fixed: Vec<(u8, Nanos)>,
        varying: Vec<Rank>,
        last: [Option<u32>; 2],
    }

    wire_fields!(Sample { flag, fixed[2], varying, last });

    fn sample(varying: u32) -> Sample {
        Sample {
            flag: true,
            fixed: vec![(7, Nanos(-1))],
            varying: (0..varying).map(Rank).collect(),
            last: [None, Some(9)],
        }
    }

    #[test]
    fn size_encoder_and_decoder_agree() {
        assert_eq!(Sample::bytes(3), 1 + (2 + 2 * 9) + (2 + 3 * 4) + 8);
        for items in 0..6 {
            assert_eq!(measured(|out| sample(items).write(3, out)), Sample::bytes(3));
            let bytes = written(Sample::bytes(3), |out| sample(items).write(3, out));
            assert_eq!(Sample::read(3, &mut Reader(&bytes)), sample(items.min(3)));
        }
    }

    #[test]
    fn a_short_buffer_gives_only_whole_items() {
        for length in 0..Sample::bytes(3) {
            let bytes = written(length, |out| sample(3).write(3, out));
            assert!(sample(3).varying.starts_with(&Sample::read(3, &mut Reader(&bytes)).varying));
        }
    }
}
