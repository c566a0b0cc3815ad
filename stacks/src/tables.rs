//! Finds out from a module's `.eh_frame` how to get from a frame to its caller's.

use crate::memory::{Memory, is_readable};
use crate::registers::{BASE, FRAME, RETURN, Registers, STACK};
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, Evaluation, EvaluationResult, FrameDescriptionEntry,
    NativeEndian, Register, RegisterRule, UnwindExpression, UnwindSection, UnwindTableRow, Value,
};
use std::ops::Range;

type Bytes = EndianSlice<'static, NativeEndian>;

/// Smaller than gimli's own, whose rows would take kilobytes of a thread's stack.
pub(crate) struct Storage;

impl gimli::UnwindContextStorage<usize> for Storage {
    type Rules = [(Register, RegisterRule<usize>); if cfg!(target_arch = "x86_64") { 20 } else { 44 }];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

impl gimli::EvaluationStorage<Bytes> for Storage {
    type Stack = [Value; 8];
    type ExpressionStack = [(Bytes, Bytes); 0];
    type Result = [gimli::Piece<Bytes>; 1];
}

pub(crate) type Context = gimli::UnwindContext<usize, Storage>;

/// How a frame's caller is found, in a form that is quick to follow.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Rule {
    /// The code has no tables.
    #[default]
    Unknown,
    /// The caller's stack pointer is a register plus an offset. From there, `saved` has the offsets of the
    /// return address, the frame pointer and the base pointer, with 0 for one that is not saved.
    Simple { register: u16, offset: i32, saved: [i32; 3] },
    /// It takes expressions, as where a compiler has aligned the stack.
    Complex,
    /// The same for the frame that the kernel makes for a signal handler.
    Signal,
}

#[derive(Clone, Copy)]
pub struct UnwindTables {
    header: Bytes,
    frames: EhFrame<Bytes>,
    frames_start: u64,
}

impl UnwindTables {
    /// `header` is the module's `PT_GNU_EH_FRAME` segment, and `segments` are those that it has loaded.
    ///
    /// # Safety
    /// The module is not unloaded while the result is in use. It may have been before this, or before a use
    /// that [`UnwindTables::are_mapped`] guards.
    pub unsafe fn new(header: Range<usize>, segments: &[Range<usize>]) -> Option<Self> {
        let bytes = |range: Range<usize>| {
            let is_there = !range.is_empty() && is_readable(range.start as u64) && is_readable(range.end as u64 - 1);
            // SAFETY: it lies in one segment, which is mapped and stays so by this function's contract.
            is_there
                .then(|| Bytes::new(unsafe { std::slice::from_raw_parts(range.start as _, range.len()) }, NativeEndian))
        };
        let (bases, header) = (BaseAddresses::default().set_eh_frame_hdr(header.start as u64), bytes(header)?);
        let start = EhFrameHdr::from(header).parse(&bases, 8).ok()?.eh_frame_ptr().direct().ok()? as usize;
        let mut frames = EhFrame::from(bytes(start..segments.iter().find(|segment| segment.contains(&start))?.end)?);
        frames.set_vendor(if cfg!(target_arch = "aarch64") { gimli::Vendor::AArch64 } else { gimli::Vendor::Default });
        Some(Self { header, frames, frames_start: start as u64 })
    }

    pub fn are_mapped(&self) -> bool {
        is_readable(self.frames_start)
    }

    fn row<'a>(
        &self,
        address: u64,
        context: &'a mut Context,
    ) -> Option<(FrameDescriptionEntry<Bytes>, &'a UnwindTableRow<usize, Storage>)> {
        let bases =
            BaseAddresses::default().set_eh_frame_hdr(self.header.as_ptr() as u64).set_eh_frame(self.frames_start);
        let header = EhFrameHdr::from(self.header).parse(&bases, 8).ok()?;
        let function = header.table()?.fde_for_address(&self.frames, &bases, address, EhFrame::cie_from_offset).ok()?;
        let row = function.unwind_info_for_address(&self.frames, &bases, context, address).ok()?;
        Some((function, row))
    }

    /// The start of the function that holds `address`, and its rule there.
    pub(crate) fn rule(&self, address: u64, context: &mut Context) -> Option<(u64, Rule)> {
        let (function, row) = self.row(address, context)?;
        let saved = |number| match row.register(Register(number)) {
            RegisterRule::Undefined | RegisterRule::SameValue => Some(0),
            RegisterRule::Offset(offset) => i32::try_from(offset).ok().filter(|offset| *offset != 0),
            _ => None,
        };
        let simple = || {
            let CfaRule::RegisterAndOffset { register: Register(register), offset } = *row.cfa() else { return None };
            let saved = [saved(RETURN)?, saved(FRAME)?, saved(BASE)?];
            Some(Rule::Simple { register, offset: offset.try_into().ok()?, saved })
        };
        let rule = if function.is_signal_trampoline() { Rule::Signal } else { simple().unwrap_or(Rule::Complex) };
        Some((function.initial_address(), rule))
    }

    /// The caller's registers, for a rule that is not simple.
    pub(crate) fn evaluate(
        &self,
        address: u64,
        registers: &Registers,
        memory: &mut impl Memory,
        context: &mut Context,
    ) -> Option<Registers> {
        let (function, row) = self.row(address, context)?;
        let value_of = |expression: &UnwindExpression<usize>, cfa: Option<u64>, memory: &mut _| {
            let evaluation = Evaluation::new_in(expression.get(&self.frames).ok()?.0, function.cie().encoding());
            run(evaluation, cfa, registers, memory)
        };
        let cfa = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => registers.get(register.0)?.wrapping_add_signed(*offset),
            CfaRule::Expression(expression) => value_of(expression, None, memory)?,
        };
        let mut callers = *registers;
        callers.forget_all_but([FRAME, BASE]);
        for (Register(number), rule) in row.registers().filter(|(register, _)| register.0 < 32) {
            let value = match rule {
                RegisterRule::SameValue => registers.get(*number),
                RegisterRule::Offset(offset) => memory.word(cfa.wrapping_add_signed(*offset)),
                RegisterRule::ValOffset(offset) => Some(cfa.wrapping_add_signed(*offset)),
                RegisterRule::Register(other) => registers.get(other.0),
                RegisterRule::Expression(place) => value_of(place, Some(cfa), memory).and_then(|at| memory.word(at)),
                RegisterRule::ValExpression(expression) => value_of(expression, Some(cfa), memory),
                _ => None,
            };
            callers.set(*number, value);
        }
        callers.set(STACK, Some(cfa));
        callers.instruction = callers.get(RETURN)?;
        Some(callers)
    }
}

fn run(
    mut evaluation: Evaluation<Bytes, Storage>,
    cfa: Option<u64>,
    registers: &Registers,
    memory: &mut impl Memory,
) -> Option<u64> {
    evaluation.set_max_iterations(64);
    cfa.inspect(|cfa| evaluation.set_initial_value(*cfa));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                evaluation.resume_with_memory(Value::Generic(memory.word(address)?))
            }
            EvaluationResult::RequiresRegister { register: Register(number), .. } => {
                let value = registers.get(number).or_else(|| registers.special(number))?;
                evaluation.resume_with_register(Value::Generic(value))
            }
            _ => return None,
        };
    }
}
