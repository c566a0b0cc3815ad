//! Protocol Buffers, written straight into a buffer: building a message first would cost more
//! than all the rest of the export.

use prost::encoding::{WireType, encode_varint};

#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// A key and a number. With a constant field, little of this is left to do at run time.
    #[inline(always)]
    fn keyed(&mut self, field: u32, wire_type: WireType, value: u64) {
        let key = field << 3 | wire_type as u32;
        match (u8::try_from(key), u8::try_from(value)) {
            (Ok(key @ ..0x80), Ok(value @ ..0x80)) => self.0.extend_from_slice(&[key, value]),
            _ => self.keyed_long(key, value),
        }
    }

    /// Copying a fixed number of bytes and dropping the rest is quicker than copying just enough.
    #[inline(always)]
    fn keyed_long(&mut self, key: u32, value: u64) {
        const ROOM: usize = 16;
        let start = self.0.len();
        self.0.extend_from_slice(&[0; ROOM]);
        let room = &mut self.0[start..start + ROOM];
        let mut length = 0;
        for mut number in [key.into(), value] {
            while number >= 0x80 {
                room[length] = number as u8 | 0x80;
                (length, number) = (length + 1, number >> 7);
            }
            room[length] = number as u8;
            length += 1;
        }
        self.0.truncate(start + length);
    }

    #[inline(always)]
    pub fn number(&mut self, field: u32, value: u64) {
        self.keyed(field, WireType::Varint, value);
    }

    pub fn double(&mut self, field: u32, value: f64) {
        prost::encoding::double::encode(field, &value, &mut self.0);
    }

    pub fn text(&mut self, field: u32, text: &str) {
        self.keyed(field, WireType::LengthDelimited, text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        self.keyed(field, WireType::LengthDelimited, 0);
        let length_at = self.0.len() - 1;
        fill(self);
        match self.0.len() - length_at - 1 {
            short @ ..0x80 => self.0[length_at] = short as u8,
            long => self.widen_length(length_at, long),
        }
    }

    #[cold]
    fn widen_length(&mut self, at: usize, length: usize) {
        let mut encoded = Vec::new();
        encode_varint(length as u64, &mut encoded);
        self.0.splice(at..=at, encoded);
    }
}
