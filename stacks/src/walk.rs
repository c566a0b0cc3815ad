//! Walks a native stack by its modules' unwind tables, so it needs no frame pointers.

use crate::memory::Memory;
use crate::registers::{BASE, FRAME, RETURN, Registers, STACK};
use crate::tables::{Context, Rule, UnwindTables};

/// A deeper stack is cut.
pub const MAX_FRAMES: usize = 256;
const CACHED_RULES: usize = 512;
/// The rest of a return address may be a signature.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

/// The process's modules.
pub trait Code {
    /// What the walk's caller wants to know of an address. It is cached with that address's rule.
    type Place: Copy + Default;

    fn find(&mut self, address: u64) -> (Self::Place, Option<UnwindTables>);
}

#[derive(Clone, Copy, Default)]
pub struct NativeFrame<Place> {
    /// In the instruction that is running, or in the call.
    pub address: u64,
    /// How far before it the function starts. 0 where the code has no tables.
    pub into_function: u32,
    pub place: Place,
    pub(crate) rule: Rule,
}

impl<Place> NativeFrame<Place> {
    /// Whether the kernel made it for a signal handler.
    pub fn is_signal(&self) -> bool {
        self.rule == Rule::Signal
    }
}

pub struct Walker<Place> {
    /// Of the latest walk, innermost first.
    pub frames: Vec<NativeFrame<Place>>,
    cache: Vec<NativeFrame<Place>>,
    context: Box<Context>,
}

pub(crate) enum Step {
    Caller,
    ThreadStart,
}

impl<Place: Copy + Default> Default for Walker<Place> {
    fn default() -> Self {
        let (cache, context) = (vec![NativeFrame::default(); CACHED_RULES], Box::new(Context::new_in()));
        Self { frames: Vec::new(), cache, context }
    }
}

impl<Place: Copy + Default> Walker<Place> {
    /// For when modules have come or gone.
    pub fn forget(&mut self) {
        self.cache.fill(NativeFrame::default());
    }

    /// True if it reached the start of the thread.
    pub fn walk(
        &mut self,
        registers: Registers,
        memory: &mut impl Memory,
        code: &mut impl Code<Place = Place>,
    ) -> bool {
        self.frames.clear();
        let mut registers = registers;
        self.go_on(&mut registers, false, memory, code) || self.search(&registers, memory, code)
    }

    /// Leaves `registers` at the last frame.
    pub(crate) fn go_on(
        &mut self,
        registers: &mut Registers,
        mut is_in_call: bool,
        memory: &mut impl Memory,
        code: &mut impl Code<Place = Place>,
    ) -> bool {
        while self.frames.len() < MAX_FRAMES {
            let frame = self.frame_at((registers.instruction & ADDRESS_BITS).wrapping_sub(is_in_call.into()), code);
            self.frames.push(frame);
            match self.step(&frame, registers, is_in_call, memory, code) {
                None => return false,
                Some(Step::Caller) if registers.instruction != 0 => is_in_call = !frame.is_signal(),
                Some(_) => return true,
            }
        }
        false
    }

    #[inline]
    pub(crate) fn frame_at(&mut self, address: u64, code: &mut impl Code<Place = Place>) -> NativeFrame<Place> {
        let cached = &mut self.cache[(address ^ address >> 9) as usize % CACHED_RULES];
        if cached.address != address {
            let (place, tables) = code.find(address);
            let found = tables.and_then(|tables| tables.rule(address, &mut self.context));
            let (start, rule) = found.unwrap_or((address, Rule::Unknown));
            *cached = NativeFrame { address, into_function: (address - start) as u32, place, rule };
        }
        *cached
    }

    /// Leaves `registers` alone if it fails.
    #[inline]
    fn step(
        &mut self,
        frame: &NativeFrame<Place>,
        registers: &mut Registers,
        is_in_call: bool,
        memory: &mut impl Memory,
        code: &mut impl Code<Place = Place>,
    ) -> Option<Step> {
        let (register, offset, saved) = match frame.rule {
            Rule::Unknown => return None,
            Rule::Simple { register, offset, saved } => (register, offset, saved),
            Rule::Complex | Rule::Signal => {
                *registers =
                    code.find(frame.address).1?.evaluate(frame.address, registers, memory, &mut self.context)?;
                return Some(Step::Caller);
            }
        };
        // On AArch64 a function that has made no call may still have its return address in a register.
        if saved[0] == 0 && (is_in_call || cfg!(target_arch = "x86_64")) {
            return Some(Step::ThreadStart);
        }
        let stack = registers.stack();
        let cfa = registers.get(register)?.checked_add_signed(offset.into()).filter(|cfa| *cfa >= stack)?;
        // An epilogue has restored what lies below the stack pointer, although the tables may not say so.
        let mut restored = |number, offset: i32| match cfa.wrapping_add_signed(offset.into()) {
            place if offset != 0 && place >= stack => memory.word(place),
            _ => registers.get(number),
        };
        let instruction = restored(RETURN, saved[0])?;
        let (frame_pointer, base_pointer) = (restored(FRAME, saved[1]), restored(BASE, saved[2]));
        registers.forget_all_but([FRAME, BASE]);
        registers.instruction = instruction;
        registers.set(STACK, Some(cfa));
        registers.set(FRAME, frame_pointer);
        registers.set(BASE, base_pointer);
        Some(Step::Caller)
    }
}
