//! Reads an `MPI_Status`, of the C or the Fortran binding.

use super::descriptor::Family;
use super::{CommRank, Mpi};
use std::ffi::c_int;

/// Room for a status of any ABI, even with 8-byte Fortran integers.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct StatusSpace([c_int; 16]);

#[derive(Clone, Copy)]
pub struct Status {
    mpi: &'static Mpi,
    words: *const c_int,
}

impl Status {
    /// # Safety
    /// `array` points to more than `index` statuses, which outlive the result.
    #[inline(always)]
    pub unsafe fn at(mpi: &'static Mpi, array: usize, index: usize) -> Self {
        Self { mpi, words: (array as *const c_int).wrapping_add(index * mpi.abi.status.length) }
    }

    #[inline(always)]
    fn word(self, index: usize) -> c_int {
        // SAFETY: callers below pass indices within the layout, and `at` vouches for the status.
        unsafe { self.words.add(index).read() }
    }

    #[inline(always)]
    pub fn source(self) -> CommRank {
        CommRank(self.word(self.mpi.abi.status.source))
    }

    #[inline(always)]
    pub fn tag(self) -> i32 {
        self.word(self.mpi.abi.status.tag)
    }

    pub fn error(self) -> c_int {
        self.word(self.mpi.abi.status.error)
    }

    /// The older ABIs publish where the size is in their headers; the standard one hides it.
    #[inline(always)]
    pub fn bytes(self) -> u64 {
        let unsigned = |index| u64::from(self.word(index) as u32);
        match self.mpi.abi.family {
            Family::OpenMpi => unsigned(4) | unsigned(5) << 32,
            Family::Mpich => unsigned(0) | (unsigned(1) >> 1) << 32,
            Family::Standard => {
                // SAFETY: a status and a datatype, then an `MPI_Count`.
                let count = unsafe { self.mpi.pmpi.get_elements.ask::<i64, 2>([self.words as usize, self.mpi.byte.0]) };
                count.unwrap_or(0).max(0) as u64
            }
        }
    }

    pub fn was_cancelled(self) -> bool {
        // SAFETY: a status, then an `int`.
        unsafe { self.mpi.pmpi.test_cancelled.ask::<c_int, 1>([self.words as usize]) }.is_ok_and(|flag| flag != 0)
    }
}
