//! A thread's room for the handles and statuses of a call on many requests.

use super::call::Call;
use super::requests::Requests;
use crate::abi::Handle;
use crate::abi::status::StatusSpace;
use crate::calls::spec::Arg;
use crate::intercept::thread::Thread;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// Room for more is given back after each call, since it is outside `--memory`.
const MOST_KEPT: usize = 8192;

#[derive(Default)]
pub struct Room {
    handles: Vec<Handle>,
    /// Only its capacity is used.
    statuses: Vec<StatusSpace>,
    /// Fortran's handles that `handles` were converted from, and how many records the thread had made by then.
    converted: (Vec<c_int>, u64),
}

impl Room {
    /// Copies the call's `count` handles, which it may overwrite, and gives space for so many `statuses`.
    pub fn fill(
        &mut self,
        call: &Call,
        thread: &'static Thread,
        count: usize,
        statuses: usize,
    ) -> (&[Handle], &mut [MaybeUninit<StatusSpace>]) {
        if call.form().is_fortran() {
            self.convert(call, thread, count);
        } else {
            self.converted.0.clear();
            self.handles.clear();
            if call.mpi.abi.has_int_handles() {
                self.handles.extend(call.array::<u32>(Arg::Requests, count).iter().map(|word| Handle(*word as usize)));
            } else {
                self.handles.extend_from_slice(call.array(Arg::Requests, count));
            }
            // For an array that MPI will refuse.
            let copied = self.handles.len();
            self.handles.extend((copied..count).map(|place| call.request_at(place)));
        }
        self.statuses.reserve(statuses);
        (&self.handles, &mut self.statuses.spare_capacity_mut()[..statuses])
    }

    /// Each conversion is a call of MPI. Polls in a row share theirs, if no request can have ended in between.
    fn convert(&mut self, call: &Call, thread: &'static Thread, count: usize) {
        let (given, records) = (call.array::<c_int>(Arg::Requests, count), thread.slot().ring.pushed());
        let is_only_user = Requests::of(thread).pending().is_some();
        let (earlier, earlier_records) = &mut self.converted;
        if is_only_user && *earlier_records == records && given.len() == count && *earlier == given {
            return;
        }
        given.clone_into(earlier);
        *earlier_records = records;
        self.handles.clear();
        self.handles.extend((0..count).map(|place| call.request_at(place)));
    }

    pub fn if_worth_keeping(self: Box<Self>) -> Option<Box<Self>> {
        (self.handles.capacity().max(self.statuses.capacity()) <= MOST_KEPT).then_some(self)
    }
}
