//! A thread's general registers, by their numbers in DWARF.

use std::arch::asm;

#[cfg(target_arch = "x86_64")]
mod numbers {
    pub const STACK: u16 = 7;
    pub const FRAME: u16 = 6;
    /// rbx, from which some compilers address a frame that they have aligned.
    pub const BASE: u16 = 3;
    pub const RETURN: u16 = 16;
}

#[cfg(target_arch = "aarch64")]
mod numbers {
    pub const STACK: u16 = 31;
    pub const FRAME: u16 = 29;
    pub const BASE: u16 = 19;
    pub const RETURN: u16 = 30;
}

pub(crate) use numbers::*;

#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub(crate) instruction: u64,
    values: [u64; 32],
    /// A bit for each value.
    known: u32,
}

impl Registers {
    #[inline]
    pub(crate) fn get(&self, number: u16) -> Option<u64> {
        self.values.get(usize::from(number)).copied().filter(|_| self.known >> number & 1 == 1)
    }

    #[inline]
    pub(crate) fn set(&mut self, number: u16, value: Option<u64>) {
        self.values[usize::from(number)] = value.unwrap_or(0);
        self.known = self.known & !(1 << number) | u32::from(value.is_some()) << number;
    }

    /// A caller has only these, and the stack pointer.
    #[inline]
    pub(crate) fn forget_all_but(&mut self, numbers: [u16; 2]) {
        self.known &= 1 << numbers[0] | 1 << numbers[1];
    }

    pub fn stack(&self) -> u64 {
        self.values[usize::from(STACK)]
    }

    fn of(instruction: u64, values: impl IntoIterator<Item = (u16, u64)>) -> Self {
        let mut registers = Self { instruction, ..Self::default() };
        values.into_iter().for_each(|(number, value)| registers.set(number, Some(value)));
        registers
    }

    /// All that the kernel tells of a thread that is blocked.
    pub fn of_blocked(instruction: u64, stack: u64) -> Self {
        Self::of(instruction, [(STACK, stack)])
    }

    /// They describe the function that this is inlined into, for as long as that has not returned.
    #[inline(always)]
    pub fn here() -> Self {
        let (instruction, stack, frame, base): (u64, u64, u64, u64);
        // SAFETY: it only copies registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", "mov rsi, rbx",
                out("rax") instruction, out("rcx") stack, out("rdx") frame, out("rsi") base,
                options(nomem, preserves_flags),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "adr x0, .", "mov x1, sp", "mov x2, x29", "mov x3, x19",
                out("x0") instruction, out("x1") stack, out("x2") frame, out("x3") base,
                options(nomem, preserves_flags),
            );
        }
        Self::of(instruction, [(STACK, stack), (FRAME, frame), (BASE, base)])
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    /// The general registers in perf's own numbering, which [`Registers::of_perf`] takes in that order.
    pub const PERF_MASK: u64 = 0xff_01ff;

    pub fn of_perf(word: impl Fn(usize) -> u64) -> Self {
        const POSITIONS: [usize; 16] = [0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16];
        Self::of(word(8), (0..).zip(POSITIONS.map(word)))
    }

    /// A linkage stub's rule depends on the instruction pointer.
    pub(crate) fn special(&self, number: u16) -> Option<u64> {
        (number == RETURN).then_some(self.instruction)
    }

    /// Those of the code that a signal interrupted.
    pub fn of_signal(context: &libc::mcontext_t) -> Self {
        const POSITIONS: [usize; 16] = [13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7];
        let word = |position: usize| context.gregs[position] as u64;
        Self::of(word(libc::REG_RIP as usize), (0..).zip(POSITIONS.map(word)))
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    /// The general registers in perf's own numbering, which [`Registers::of_perf`] takes in that order.
    pub const PERF_MASK: u64 = (1 << 33) - 1;

    pub fn of_perf(word: impl Fn(usize) -> u64) -> Self {
        Self::of(word(32), (0..32).map(|number| (number, word(number.into()))))
    }

    /// The rule of a frame with SVE registers in it depends on their length in words.
    pub(crate) fn special(&self, number: u16) -> Option<u64> {
        const VECTOR_WORDS: u16 = 46;
        const PR_SVE_GET_VL: libc::c_int = 51;
        // SAFETY: it only asks.
        let length = (number == VECTOR_WORDS).then(|| unsafe { libc::prctl(PR_SVE_GET_VL) })?;
        Some((u64::try_from(length).ok()? & 0xffff) / 8)
    }

    /// Those of the code that a signal interrupted.
    pub fn of_signal(context: &libc::mcontext_t) -> Self {
        Self::of(context.pc, (0..).zip(context.regs).chain([(STACK, context.sp)]))
    }
}
