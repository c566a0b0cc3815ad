//! Where each version of CPython keeps what is read of it, in bytes from the start of a 64-bit structure.

use super::lines::LineTable;

pub(super) struct Layout {
    /// From the thread's state, each leads through a pointer, and the last to the innermost frame.
    pub to_frame: &'static [u64],
    pub previous: u64,
    pub code: u64,
    pub position: Position,
    pub entries: Entries,
    /// These four are in a code object.
    pub file: u64,
    pub name: u64,
    pub first_line: u64,
    pub lines: u64,
    pub line_table: LineTable,
    /// Where the characters of a string begin, if it is ASCII and if it is not.
    pub characters: [u64; 2],
}

/// How a frame says where in its code it is.
#[derive(Clone, Copy)]
pub(super) enum Position {
    /// An `int` at `field`, in units of so many bytes.
    Index { field: u64, unit: i64 },
    /// A pointer at `field`, into the instructions that the code object has at `instructions`.
    Pointer { field: u64, instructions: u64 },
}

/// How to tell the frames for which the interpreter was entered from native code.
#[derive(Clone, Copy)]
pub(super) enum Entries {
    All,
    /// They have a flag at this place.
    Flagged(u64),
    /// Each follows a frame without code, whose owner at this place is [`OWNED_BY_INTERPRETER`] or later.
    AfterOwner(u64),
}

pub(super) const OWNED_BY_INTERPRETER: u8 = 3;

const PYTHON_3_9: Layout = Layout {
    to_frame: &[24],
    previous: 24,
    code: 32,
    position: Position::Index { field: 104, unit: 1 },
    entries: Entries::All,
    file: 104,
    name: 112,
    first_line: 40,
    lines: 120,
    line_table: LineTable::Steps,
    characters: [48, 72],
};

const PYTHON_3_10: Layout =
    Layout { position: Position::Index { field: 96, unit: 2 }, line_table: LineTable::Ranges, ..PYTHON_3_9 };

const PYTHON_3_11: Layout = Layout {
    to_frame: &[56, 8],
    previous: 48,
    code: 32,
    position: Position::Pointer { field: 56, instructions: 184 },
    entries: Entries::Flagged(68),
    file: 112,
    name: 128,
    first_line: 72,
    lines: 136,
    line_table: LineTable::Locations,
    characters: [48, 72],
};

const PYTHON_3_12: Layout = Layout {
    to_frame: &[56, 0],
    previous: 8,
    code: 0,
    position: Position::Pointer { field: 56, instructions: 192 },
    entries: Entries::AfterOwner(70),
    first_line: 68,
    characters: [40, 56],
    ..PYTHON_3_11
};

const PYTHON_3_13: Layout =
    Layout { to_frame: &[72], position: Position::Pointer { field: 56, instructions: 200 }, ..PYTHON_3_12 };

const PYTHON_3_14: Layout = Layout {
    position: Position::Pointer { field: 56, instructions: 208 },
    entries: Entries::AfterOwner(74),
    ..PYTHON_3_13
};

/// `version` is `sys.version`. Previews and builds without the global lock have other layouts.
pub(super) fn of(version: &str) -> Option<&'static Layout> {
    let (minor, patch) = version.split(' ').next()?.strip_prefix("3.")?.split_once('.')?;
    let is_usual = patch.trim_end_matches('+').parse::<u32>().is_ok() && !version.contains("free-threading");
    let known = &[PYTHON_3_9, PYTHON_3_10, PYTHON_3_11, PYTHON_3_12, PYTHON_3_13, PYTHON_3_14];
    known.get(minor.parse::<usize>().ok()?.checked_sub(9)?).filter(|_| is_usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_releases_with_a_known_layout_are_read() {
        assert!(
            ["3.9.23 | packaged by conda-forge", "3.14.0 (main)", "3.12.3+ (heads/3.12)"]
                .iter()
                .all(|it| of(it).is_some())
        );
        let unknown = [
            "3.8.18 (default)",
            "3.15.0 (main)",
            "3.14.0rc1 (main)",
            "3.14.0 free-threading build (main)",
            "2.7.18",
            "",
        ];
        assert!(unknown.iter().all(|version| of(version).is_none()));
    }
}
