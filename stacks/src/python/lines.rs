//! Finds the source line of a position in Python's bytecode.

#[derive(Clone, Copy)]
pub(super) enum LineTable {
    /// Python 3.9: pairs of how many bytes to go on, and then how many lines.
    Steps,
    /// Python 3.10: pairs of a range's length in bytes, and its line's distance from the one before.
    Ranges,
    /// From Python 3.11: entries of varying length, whose first byte alone has its highest bit set.
    Locations,
}

impl LineTable {
    /// How far the line at byte `position` is from the function's first. Code without a line has the one before.
    pub fn distance(self, position: i64, mut table: impl Iterator<Item = u8>) -> i64 {
        let (mut end, mut line) = (0, 0);
        while let Some(first) = table.next() {
            let (bytes, lines) = match self {
                Self::Steps => (first.into(), table.next().map_or(0, |lines| lines as i8).into()),
                Self::Ranges => {
                    (first.into(), table.next().filter(|lines| *lines != 0x80).map_or(0, |lines| lines as i8).into())
                }
                Self::Locations if first & 0x80 == 0 => continue,
                Self::Locations => match first >> 3 & 15 {
                    kind @ 10..=12 => (2 * i64::from(first & 7) + 2, i64::from(kind - 10)),
                    13 | 14 => (2 * i64::from(first & 7) + 2, signed_number(&mut table)),
                    _ => (2 * i64::from(first & 7) + 2, 0),
                },
            };
            end += bytes;
            if end > position {
                return if matches!(self, Self::Steps) { line } else { line + lines };
            }
            line += lines;
        }
        line
    }
}

/// Six bits a byte, lowest first, for as long as the next bit is set. The lowest bit of all is the sign.
fn signed_number(table: &mut impl Iterator<Item = u8>) -> i64 {
    let mut number = 0;
    for (shift, byte) in (0..36).step_by(6).zip(table) {
        number |= i64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            break;
        }
    }
    if number & 1 == 1 { -(number >> 1) } else { number >> 1 }
}
