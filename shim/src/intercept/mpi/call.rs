//! Reads a call's arguments by their meaning, whichever binding passed them.

use super::form::Form;
use super::handles::{Given, Object};
use crate::abi::sentinels::Sentinels;
use crate::abi::status::{Status, StatusSpace};
use crate::abi::{CommRank, Handle, Mpi, SUCCESS};
use crate::calls::mpi::{MpiCall, SPECS};
use crate::calls::spec::{Arg, Spec};
use crate::intercept::span::Span;
use crate::link::entry::{Incoming, MAX_WORDS, call_with};
use crate::record::Head;
use rankfold_reducer::calls::CallId;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// The parameter of a [`Call`] that is only known at run time.
pub const GENERAL: usize = usize::MAX;

/// Calls with more requests than this save their handles on the heap.
pub const FEW_REQUESTS: usize = 32;

/// The parameter of a [`Call`] whose arguments' places are compiled in. It has no large counts, and
/// its buffers are not looked at, which is all that the forms of one binding differ in.
pub const fn known(call: MpiCall, form: Form) -> usize {
    2 * call as usize + form.is_fortran() as usize
}

/// A call whose arguments are those that its [`Spec`] declares.
///
/// Pointers among them are followed only as MPI itself would: arrays and results after the call
/// has succeeded, and never what the standard says is ignored.
#[derive(Clone, Copy)]
pub struct Call<const KNOWN: usize = GENERAL> {
    spec: &'static Spec,
    form: Form,
    pub mpi: &'static Mpi,
    pub head: Head,
    words: [usize; MAX_WORDS],
    real: usize,
}

impl<const KNOWN: usize> Call<KNOWN> {
    pub const ID: CallId = CallId((KNOWN / 2 % SPECS.len()) as u16);
    pub const SPEC: &'static Spec = &SPECS[Self::ID.0 as usize];
    pub const FORM: Form = if KNOWN % 2 == 1 { Form::Fortran } else { Form::C };

    #[inline(always)]
    pub fn spec(&self) -> &'static Spec {
        if KNOWN == GENERAL { self.spec } else { Self::SPEC }
    }

    #[inline(always)]
    pub fn form(&self) -> Form {
        if KNOWN == GENERAL { self.form } else { Self::FORM }
    }

    /// A copy for code that is not inlined. A reference would force the call out of registers.
    #[inline(always)]
    pub fn general(&self) -> Call {
        Call {
            spec: self.spec(),
            form: self.form(),
            mpi: self.mpi,
            head: self.head,
            // Words that the call does not have need not be kept across it.
            words: std::array::from_fn(
                #[inline(always)]
                |position| if position < self.form().words(self.spec()) { self.words[position] } else { 0 },
            ),
            real: self.real,
        }
    }

    /// # Safety
    /// `incoming` is a call of `spec` in this form, and `real` is the function that it was meant for.
    #[inline(always)]
    pub unsafe fn new(
        incoming: &Incoming,
        spec: &'static Spec,
        id: CallId,
        form: Form,
        mpi: &'static Mpi,
        real: usize,
    ) -> Self {
        let head = Head::new(incoming.return_address(), id, spec.activity);
        // SAFETY: by this function's contract.
        Self { spec, form, mpi, head, words: unsafe { incoming.arguments(form.words(spec)) }.words, real }
    }

    /// Makes the real call. Returns what it returned, and its error code.
    #[inline(always)]
    pub fn forward(&mut self, span: &mut Span) -> (usize, c_int) {
        let mut own_error: c_int = SUCCESS;
        let position = self.spec().error_position;
        // `ierror` is optional in `mpi_f08`.
        if self.form().is_fortran() && self.words[position] == 0 {
            self.words[position] = &raw mut own_error as usize;
        }
        let (words, count, real) = (&self.words, self.form().words(self.spec()), self.real);
        let (head, binding) = (self.head, self.form().binding());
        let returned = span.time_by(
            KNOWN != GENERAL,
            head,
            binding,
            #[inline(always)]
            // SAFETY: the arguments are the program's, or stand in for ones that it left out.
            move || unsafe { call_with(real, words, count) },
        );
        let code = if self.form().is_fortran() { read(self.words[position], 0) } else { returned as c_int };
        (returned, code)
    }

    #[inline(always)]
    pub fn has(&self, arg: Arg) -> bool {
        self.spec().has(arg)
    }

    /// The argument's word, or 0 if the call has none.
    #[inline(always)]
    pub fn word(&self, arg: Arg) -> usize {
        match self.spec().position(arg) {
            Some(position) => self.words[position % MAX_WORDS],
            None => 0,
        }
    }

    /// An `int` that C passes by value.
    #[inline(always)]
    pub fn int(&self, arg: Arg) -> c_int {
        if self.form().is_fortran() { read(self.word(arg), 0) } else { self.word(arg) as c_int }
    }

    #[inline(always)]
    pub fn rank(&self, arg: Arg) -> Option<CommRank> {
        if self.has(arg) { Some(CommRank(self.int(arg))) } else { None }
    }

    /// An `int` behind a pointer in every binding.
    #[inline(always)]
    pub fn int_at(&self, arg: Arg, index: usize) -> c_int {
        read(self.word(arg), index)
    }

    #[inline(always)]
    pub fn count(&self, arg: Arg) -> u64 {
        let is_wide = self.form().is_large() || self.has(Arg::Partitions) && !self.form().is_fortran();
        let count: i64 = match (is_wide, self.form().is_fortran()) {
            (false, _) => self.int(arg).into(),
            (true, false) => self.word(arg) as i64,
            (true, true) => read(self.word(arg), 0),
        };
        count.max(0) as u64
    }

    #[inline(always)]
    pub fn count_at(&self, arg: Arg, index: usize) -> u64 {
        let count: i64 =
            if self.form().is_large() { read(self.word(arg), index) } else { self.int_at(arg, index).into() };
        count.max(0) as u64
    }

    /// A handle that C passes by value.
    #[inline(always)]
    pub fn handle(&self, arg: Arg) -> Given {
        match arg {
            _ if self.form().is_fortran() => self.handle_at(arg, 0),
            // A file is a pointer in every ABI.
            Arg::File => Given(self.word(arg)),
            _ => Given(self.mpi.handle(self.word(arg)).0),
        }
    }

    /// A handle behind a pointer in every binding.
    #[inline(always)]
    pub fn handle_at(&self, arg: Arg, index: usize) -> Given {
        let array = self.word(arg);
        if self.form().is_fortran() {
            Given::from_fortran(read(array, index))
        } else if self.mpi.abi.has_int_handles() && !matches!(arg, Arg::NewFile | Arg::OldFile) {
            Given(read::<u32>(array, index) as usize)
        } else {
            Given(read(array, index))
        }
    }

    /// An input array of `count` integers or handles. Empty if it is null or not aligned.
    pub fn array<T: Copy>(&self, arg: Arg, count: usize) -> &[T] {
        let array = self.word(arg) as *const T;
        // SAFETY: MPI is about to read that many, and the program does not change them during its call.
        if array.is_null() || !array.is_aligned() { &[] } else { unsafe { std::slice::from_raw_parts(array, count) } }
    }

    /// Of a call on requests.
    #[inline(always)]
    pub fn request_count(&self) -> usize {
        if self.has(Arg::Request) { 1 } else { self.int(Arg::Length).max(0) as usize }
    }

    #[inline(always)]
    pub fn request_at(&self, index: usize) -> Handle {
        self.c_handle_at(if self.has(Arg::Request) { Arg::Request } else { Arg::Requests }, index, Object::Request)
    }

    /// Copies the requests' handles, which the call may overwrite, and shows `each` their places.
    #[inline(always)]
    pub fn save_requests<'a>(
        &self,
        room: &'a mut [MaybeUninit<Handle>],
        mut each: impl FnMut(usize, Handle),
    ) -> &'a [Handle] {
        for (place, handle) in room.iter_mut().enumerate() {
            each(place, *handle.write(self.request_at(place)));
        }
        // SAFETY: all were just written.
        unsafe { &*(std::ptr::from_ref(room) as *const [Handle]) }
    }

    #[inline(always)]
    pub fn c_handle_at(&self, arg: Arg, index: usize, object: Object) -> Handle {
        let given = self.handle_at(arg, index);
        if self.form().is_fortran() { given.to_c(self.mpi, object) } else { Handle(given.0) }
    }

    /// Whether it is a poll, which tells by a flag or a count whether it found anything.
    #[inline(always)]
    pub fn is_poll(&self) -> bool {
        let id = if KNOWN == GENERAL { self.head.call() } else { Self::ID };
        self.has(Arg::Flag) || self.has(Arg::OutCount) && id.index() != MpiCall::Waitsome as usize
    }

    /// Of a call that has succeeded.
    #[inline(always)]
    pub fn is_failed_poll(&self) -> bool {
        self.is_poll() && self.int_at(if self.has(Arg::Flag) { Arg::Flag } else { Arg::OutCount }, 0) == 0
    }

    /// The first string among the arguments. Fortran's has no terminator, and may be padded.
    pub fn text(&self) -> &[u8] {
        let text = self.word(Arg::Text) as *const u8;
        if text.is_null() {
            return &[];
        }
        // SAFETY: the string is the program's argument, and Fortran's length follows `ierror`.
        unsafe {
            if self.form().is_fortran() {
                std::slice::from_raw_parts(text, self.words[self.spec().error_position + 1] as u32 as usize)
                    .trim_ascii()
            } else {
                std::ffi::CStr::from_ptr(text.cast()).to_bytes()
            }
        }
    }

    pub fn is_in_place(&self, arg: Arg) -> bool {
        let buffer = self.word(arg);
        match self.form() {
            Form::C | Form::LargeC => buffer == self.mpi.abi.in_place,
            // A descriptor starts with the buffer's address.
            Form::FortranDescriptors
            | Form::F08Descriptors
            | Form::LargeF08Descriptors
            | Form::EarlyLargeF08Descriptors => Sentinels::get(self.mpi).in_place.contains(&read(buffer, 0)),
            _ => Sentinels::get(self.mpi).in_place.contains(&buffer),
        }
    }

    #[inline(always)]
    pub fn ignores(&self, statuses: Arg) -> bool {
        let word = self.word(statuses);
        if self.form().is_fortran() {
            let [a, b, c, d] = Sentinels::get(self.mpi).ignored;
            word == a || word == b || word == c || word == d
        } else {
            word == self.mpi.abi.status_ignore
        }
    }

    /// Has MPI fill `space` in place of statuses that the program ignores. The space must be large
    /// enough for them, and outlive the use of this call.
    #[inline(always)]
    pub fn supply(&mut self, statuses: Arg, space: &mut [MaybeUninit<StatusSpace>]) {
        if let Some(position) = self.spec().position(statuses) {
            self.words[position] = space.as_mut_ptr() as usize;
        }
    }

    /// A status that the call has filled.
    #[inline(always)]
    pub fn status(&self, statuses: Arg, index: usize) -> Status {
        // SAFETY: it is the program's array, or the one supplied for it.
        unsafe { Status::at(self.mpi, self.word(statuses), index) }
    }
}

/// Reads an element of an argument's array. A null array, which MPI refuses, reads as zeros.
#[inline(always)]
fn read<T: Copy + Default>(array: usize, index: usize) -> T {
    // SAFETY: the callers pass arguments that are pointers to `T`, as `Call` says.
    if array == 0 { T::default() } else { unsafe { (array as *const T).add(index).read_unaligned() } }
}
