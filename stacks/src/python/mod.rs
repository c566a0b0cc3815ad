//! Reads a thread's Python frames from the interpreter's memory, without its lock and without calling it.
//!
//! A signal may find a frame half made, so every object's type is checked before its fields are believed.

mod layouts;
mod lines;

use crate::memory::Memory;
use layouts::{Entries, Layout, OWNED_BY_INTERPRETER, Position};

/// These are the same in every version.
const TYPE: u64 = 8;
const LENGTH: u64 = 16;
const BYTES: u64 = 32;
const STRING_STATE: u64 = 32;

const MAX_CHARACTERS: u64 = 1024;
const MAX_LINE_TABLE: u64 = 1 << 20;

pub struct Python {
    layout: &'static Layout,
    code_type: u64,
    string_type: u64,
}

/// A place in a function. It includes all that its line is made from, because code objects come and go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instruction {
    file: u64,
    name: u64,
    lines: u64,
    first_line: i32,
    /// In bytes.
    position: i32,
}

#[derive(Clone, Copy)]
pub struct PythonFrame {
    pub instruction: Instruction,
    /// Whether native code entered the interpreter for it, so that it is the outermost that one native frame runs.
    pub is_entry: bool,
}

pub struct SourceLine {
    pub file: String,
    pub function: String,
    pub line: u32,
}

impl Python {
    /// `version` is `sys.version`, and the others are the addresses of `PyCode_Type` and `PyUnicode_Type`.
    pub fn new(version: &str, code_type: u64, string_type: u64) -> Option<Self> {
        Some(Self { layout: layouts::of(version)?, code_type, string_type })
    }

    /// Gives `visit` a thread's frames, innermost first, until it returns false. `None` if one could not be read.
    pub fn walk(
        &self,
        thread: u64,
        memory: &mut impl Memory,
        mut visit: impl FnMut(PythonFrame) -> bool,
    ) -> Option<()> {
        /// Frames that are not shown count too, so a chain that loops ends.
        const MOST: usize = 1024;
        let layout = self.layout;
        let mut frame = layout.to_frame.iter().try_fold(thread, |at, field| memory.word(at.checked_add(*field)?))?;
        for _ in 0..MOST {
            if frame == 0 {
                return Some(());
            }
            let previous = memory.word(frame.checked_add(layout.previous)?)?;
            let (is_shown, is_entry) = match layout.entries {
                Entries::All => (true, true),
                Entries::Flagged(flag) => (true, memory.array(frame + flag)? != [0]),
                Entries::AfterOwner(owner) => {
                    let mut is_python =
                        |frame: u64| Some(memory.array(frame.checked_add(owner)?)? < [OWNED_BY_INTERPRETER]);
                    (is_python(frame)?, previous == 0 || !is_python(previous)?)
                }
            };
            let instruction = if is_shown { self.instruction(frame, memory)? } else { Instruction::default() };
            // The interpreter's own helpers have no source.
            if instruction.first_line > 0 && !visit(PythonFrame { instruction, is_entry }) {
                return Some(());
            }
            frame = previous;
        }
        None
    }

    fn instruction(&self, frame: u64, memory: &mut impl Memory) -> Option<Instruction> {
        let layout = self.layout;
        // From Python 3.14 the lowest bits are a tag.
        let code = memory.word(frame + layout.code)? & !3;
        memory.word(code.checked_add(TYPE)?).filter(|kind| *kind == self.code_type)?;
        let position = match layout.position {
            Position::Index { field, unit } => i64::from(i32::from_ne_bytes(memory.array(frame + field)?)) * unit,
            Position::Pointer { field, instructions } => {
                memory.word(frame + field)?.wrapping_sub(code + instructions) as i64
            }
        };
        Some(Instruction {
            file: memory.word(code + layout.file)?,
            name: memory.word(code + layout.name)?,
            lines: memory.word(code + layout.lines)?,
            first_line: i32::from_ne_bytes(memory.array(code + layout.first_line)?),
            position: i32::try_from(position.max(0)).ok()?,
        })
    }

    /// For an instruction of a frame that is still running.
    pub fn describe(&self, instruction: &Instruction, memory: &mut impl Memory) -> Option<SourceLine> {
        let (file, function) = (self.string(instruction.file, memory)?, self.string(instruction.name, memory)?);
        let length = memory.word(instruction.lines.checked_add(LENGTH)?)?.min(MAX_LINE_TABLE);
        let table = (instruction.lines + BYTES..).take(length as usize).map_while(|at| Some(memory.array::<1>(at)?[0]));
        let line =
            i64::from(instruction.first_line) + self.layout.line_table.distance(instruction.position.into(), table);
        Some(SourceLine { file, function, line: line.max(1).try_into().ok()? })
    }

    fn string(&self, object: u64, memory: &mut impl Memory) -> Option<String> {
        memory.word(object.checked_add(TYPE)?).filter(|kind| *kind == self.string_type)?;
        let [state] = memory.array(object + STRING_STATE)?;
        let (width, is_compact, is_ascii) = (usize::from(state >> 2 & 7), state & 0x20 != 0, state & 0x40 != 0);
        let length = memory.word(object + LENGTH)?.min(MAX_CHARACTERS) as usize;
        let start = (is_compact && (1..=4).contains(&width))
            .then(|| object + self.layout.characters[usize::from(!is_ascii)])?;
        let character = |at| {
            let mut bytes = [0; 4];
            memory.read(at, &mut bytes[..width])?;
            Some(char::from_u32(u32::from_le_bytes(bytes)).unwrap_or(char::REPLACEMENT_CHARACTER))
        };
        (start..).step_by(width).take(length).map(character).collect()
    }
}
