//! Little-endian cursors over the buffers that ranks exchange.
//!
//! They run inside the program's own MPI calls, so neither can panic: past the end of its buffer a
//! reader yields zeros and a writer writes nothing.

pub(crate) struct Reader<'a>(pub &'a [u8]);

pub(crate) struct Writer<'a>(pub &'a mut [u8]);

impl<'a> Reader<'a> {
    /// Splits off the next `length` bytes, however many of them are then read.
    pub fn section(&mut self, length: usize) -> Reader<'a> {
        let (section, rest) = self.0.split_at(length.min(self.0.len()));
        self.0 = rest;
        Reader(section)
    }

    /// Reads a count, and that many items from a section with room for `capacity` of them.
    pub fn list<T>(&mut self, capacity: usize, item_bytes: usize, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let count = usize::from(self.u16());
        let mut items = self.section(capacity * item_bytes);
        (0..count.min(items.0.len() / item_bytes)).map(|_| read(&mut items.section(item_bytes))).collect()
    }
}

impl<'a> Writer<'a> {
    /// Splits off the next `length` bytes, however many of them are then written.
    pub fn section(&mut self, length: usize) -> Writer<'a> {
        let all = std::mem::take(&mut self.0);
        let (section, rest) = all.split_at_mut(length.min(all.len()));
        self.0 = rest;
        Writer(section)
    }

    pub fn list<T>(&mut self, capacity: usize, item_bytes: usize, items: &[T], write: impl Fn(&T, &mut Self)) {
        self.u16(items.len().min(capacity) as u16);
        let mut room = self.section(capacity * item_bytes);
        for item in items {
            write(item, &mut room.section(item_bytes));
        }
    }
}

pub(crate) const fn list_bytes(capacity: usize, item_bytes: usize) -> usize {
    2 + capacity * item_bytes
}

/// A buffer of `length` bytes, as `write` fills it.
pub(crate) fn written(length: usize, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut bytes = vec![0; length];
    write(&mut Writer(&mut bytes));
    bytes
}

macro_rules! numbers {
    ($($number:ident),*) => {
        impl Reader<'_> {$(
            #[inline]
            pub fn $number(&mut self) -> $number {
                let (bytes, rest) = self.0.split_first_chunk().unwrap_or((&[0; size_of::<$number>()], &[]));
                self.0 = rest;
                $number::from_le_bytes(*bytes)
            }
        )*}

        impl Writer<'_> {$(
            #[inline]
            pub fn $number(&mut self, value: $number) {
                if let Some((bytes, rest)) = std::mem::take(&mut self.0).split_first_chunk_mut() {
                    *bytes = value.to_le_bytes();
                    self.0 = rest;
                }
            }
        )*}
    };
}

numbers!(u8, u16, u32, u64, i64, f32, f64);
