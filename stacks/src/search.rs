//! Finds a frame's caller where the tables need a frame pointer that is not known, as in a blocked thread.
//!
//! A stack also holds old return addresses. So one counts only if its call can have led to this
//! function, and the walk from there reaches the start of the thread.

use crate::memory::Memory;
use crate::registers::{FRAME, Registers};
use crate::tables::Rule;
use crate::walk::{Code, NativeFrame, Walker};

/// The largest frame that is searched.
const REACH: u64 = 64 << 10;
const DIRECT_CALL: u8 = 0xe8;

impl<Place: Copy + Default> Walker<Place> {
    /// `registers` are those of the last frame. True if the walk has now reached the start of the thread.
    pub(crate) fn search(
        &mut self,
        registers: &Registers,
        memory: &mut impl Memory,
        code: &mut impl Code<Place = Place>,
    ) -> bool {
        let (known, Some(&last)) = (self.frames.len(), self.frames.last()) else { return false };
        let needs_frame_pointer = matches!(last.rule, Rule::Simple { register: FRAME, offset: 16, .. });
        if !cfg!(target_arch = "x86_64") || !needs_frame_pointer || registers.get(FRAME).is_some() {
            return false;
        }
        for frame in (registers.stack().next_multiple_of(16)..).step_by(16).take(REACH as usize / 16) {
            let Some((saved, returns_to)) = memory.word(frame).zip(memory.word(frame + 8)) else { break };
            if self.may_have_called(returns_to, &last, memory, code) {
                let mut callers = Registers::of_blocked(returns_to, frame + 16);
                callers.set(FRAME, Some(saved));
                if self.go_on(&mut callers, true, memory, code) {
                    return true;
                }
                self.frames.truncate(known);
            }
        }
        false
    }

    fn may_have_called(
        &mut self,
        returns_to: u64,
        callee: &NativeFrame<Place>,
        memory: &mut impl Memory,
        code: &mut impl Code<Place = Place>,
    ) -> bool {
        let caller = self.frame_at(returns_to.wrapping_sub(1), code);
        // The address of a function is no return address, and neither is any in the thread's first function.
        if matches!(caller.rule, Rule::Unknown | Rule::Simple { saved: [0, ..], .. }) {
            return false;
        }
        let Some([before @ .., a, b, c, d]) = memory.array::<7>(returns_to - 7) else { return false };
        if before[2] != DIRECT_CALL {
            let is_indirect_call = |pair: &[u8]| pair[0] == 0xff && pair[1] & 0x38 == 0x10;
            return [before[0], before[1], before[2], a, b, c, d].windows(2).any(is_indirect_call);
        }
        let target = returns_to.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
        // A call into another module goes through a stub, which jumps to the address in a cell.
        let through_stub = memory.array::<16>(target).and_then(|stub| {
            let jump = [0, 4, 5].into_iter().find(|at| stub[*at..].starts_with(&[0xff, 0x25]))?;
            let distance = i32::from_le_bytes(*stub[jump + 2..].first_chunk()?);
            memory.word((target + jump as u64 + 6).wrapping_add_signed(distance.into()))
        });
        [Some(target), through_stub].contains(&Some(callee.address - u64::from(callee.into_function)))
    }
}
