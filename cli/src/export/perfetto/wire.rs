//! Protocol Buffers, written straight into a buffer: building a message first would cost more
//! than all the rest of the export.

use prost::encoding::{WireType, encode_key, encode_varint};

#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    #[inline]
    fn key(&mut self, field: u32, wire_type: WireType) {
        self.varint(u64::from(field) << 3 | wire_type as u64);
    }

    #[inline]
    pub fn number(&mut self, field: u32, value: u64) {
        self.key(field, WireType::Varint);
        self.varint(value);
    }

    pub fn double(&mut self, field: u32, value: f64) {
        prost::encoding::double::encode(field, &value, &mut self.0);
    }

    pub fn text(&mut self, field: u32, text: &str) {
        encode_key(field, WireType::LengthDelimited, &mut self.0);
        encode_varint(text.len() as u64, &mut self.0);
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        self.key(field, WireType::LengthDelimited);
        let length_at = self.0.len();
        self.0.push(0);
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
