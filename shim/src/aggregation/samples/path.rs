//! Makes one call path from a thread's native and Python frames.

use super::code::{Met, Modules, Owner, Place};
use super::plan::Plan;
use crate::aggregation::Aggregation;
use crate::link::modules;
use rankfold_archive::call_tree::{Frame, Library};
use rankfold_reducer::calls::{CallId, Site};
use rankfold_stacks::memory::Memory;
use rankfold_stacks::python::PythonFrame;
use rankfold_stacks::{MAX_FRAMES, NativeFrame, Registers, Walker};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doing {
    Computing,
    /// Waiting in an OpenMP runtime.
    Idle,
    /// In a call, or in rankfold's own code. The path has only the callers.
    InCall,
    /// The sample is of the call's wall time.
    EndingCall,
}

#[derive(Default)]
pub struct PathFinder {
    /// Outermost first.
    pub path: Vec<Frame>,
    walker: Walker<Place>,
    met: Met,
    generation: u32,
    unresolved: Vec<PythonFrame>,
    /// Innermost first, each with whether it is an entry.
    python: Vec<(Site, bool)>,
    /// The interpreter's function that runs bytecode, and the OpenMP runtime's clocks.
    evaluator: Option<usize>,
    openmp_clocks: [Option<usize>; 2],
}

fn function_of(frame: &NativeFrame<Place>) -> Option<usize> {
    Some(frame.address as usize - frame.into_function as usize)
}

impl PathFinder {
    /// `python_state` is the thread's, or 0. True if the walk reached the start of the thread.
    pub fn walk(
        &mut self,
        registers: Registers,
        memory: &mut impl Memory,
        python_state: u64,
        plan: &Plan,
        shared: &Aggregation,
    ) -> bool {
        let generation = modules::generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.walker.forget();
            self.met = Met::default();
        }
        let is_whole = self.walker.walk(registers, memory, &mut Modules { shared, met: &mut self.met });
        self.python.clear();
        self.openmp_clocks = plan.openmp_clocks;
        let Some(interpreter) = shared.interpreter().filter(|_| python_state != 0) else { return is_whole };
        self.evaluator = Some(interpreter.evaluator);
        self.unresolved.clear();
        let walked = interpreter.frames.walk(python_state, memory, |frame| {
            self.unresolved.push(frame);
            self.unresolved.len() < MAX_FRAMES
        });
        let lines = self
            .unresolved
            .iter()
            .map_while(|frame| Some((shared.script_line(&frame.instruction, memory)?, frame.is_entry)));
        self.python.extend(lines);
        is_whole && walked.is_some() && self.python.len() == self.unresolved.len() && self.python.len() < MAX_FRAMES
    }

    /// From the latest walk. `call` is given if that began in the wrapper of a call that is ending.
    pub fn make_path(&mut self, call: Option<CallId>, is_whole: bool) -> Doing {
        let (doing, skipped) = self.doing(call.is_some(), is_whole);
        self.path.clear();
        self.path.extend(call.map(Frame::Call).or((doing == Doing::Idle).then_some(Frame::Idle)));
        let (path, native, mut python) = (&mut self.path, &self.walker.frames[skipped..], &self.python[..]);
        let add = |path: &mut Vec<Frame>, site: Site, function: u32| match doing == Doing::Computing && path.is_empty()
        {
            true => path.extend([Frame::Instruction(site), Frame::Function(Site { offset: function, ..site })]),
            false => path.push(Frame::Caller(site)),
        };
        let outermost = native.iter().rposition(|frame| frame.place.owner == Owner::Interpreter);
        for (position, frame) in native.iter().enumerate().filter(|(_, frame)| !frame.is_signal()) {
            let Place { site, owner } = frame.place;
            match owner {
                Owner::Interpreter if !self.python.is_empty() => {
                    // A compiler may have split the evaluator, so the outermost frame takes what is left.
                    let count = match python.iter().position(|(_, is_entry)| *is_entry) {
                        _ if Some(position) == outermost => python.len(),
                        Some(entry) if function_of(frame) == self.evaluator => entry + 1,
                        _ => 0,
                    };
                    python.split_off(..count).into_iter().flatten().for_each(|(site, _)| add(path, *site, 0));
                }
                Owner::Binding
                    if doing != Doing::Computing && !python.is_empty() && python.len() == self.python.len() => {}
                Owner::Rankfold => {}
                _ => add(path, site, site.offset.saturating_sub(frame.into_function)),
            }
        }
        python.iter().for_each(|(site, _)| add(path, *site, 0));
        path.extend((!is_whole || path.is_empty()).then_some(Frame::Cut));
        path.reverse();
        doing
    }

    /// What the thread was doing, and how many of the innermost frames are no part of its path.
    fn doing(&self, is_ending_call: bool, is_whole: bool) -> (Doing, usize) {
        let frames = &self.walker.frames[..];
        let owners = || frames.iter().map(|frame| frame.place.owner);
        if is_ending_call {
            return (Doing::EndingCall, 0);
        }
        if let Some(wrapper) = owners().rposition(|owner| owner == Owner::Rankfold) {
            return (Doing::InCall, wrapper + 1);
        }
        // On a whole stack, MPI's code without a wrapper is that of a call that counts as computation, such as `MPI_Wtime`.
        if !is_whole && owners().any(|owner| owner == Owner::Library(Library::Mpi)) {
            return (Doing::InCall, frames.len());
        }
        let in_system = owners().take_while(|owner| *owner == Owner::Library(Library::System)).count();
        let in_runtime = owners().skip(in_system).take_while(|owner| *owner == Owner::Library(Library::OpenMp)).count();
        let runtime = &frames[in_system..][..in_runtime];
        match runtime.is_empty() || runtime.iter().any(|frame| self.openmp_clocks.contains(&function_of(frame))) {
            true => (Doing::Computing, 0),
            false => (Doing::Idle, in_system + in_runtime),
        }
    }
}
