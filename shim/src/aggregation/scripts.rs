//! Turns the places at which Python frames stand into sites.

use super::Aggregation;
use crate::link::python::Interpreter;
use crate::wait::lock;
use crate::{fault, lifecycle};
use rankfold_archive::records::Module;
use rankfold_reducer::calls::Site;
use rankfold_stacks::memory::{Memory, Probed, Trusted};
use rankfold_stacks::python::{Instruction, SourceLine};
use rustc_hash::FxHashMap;
use std::sync::{Mutex, OnceLock};

/// With more, they are all looked up again.
const MOST_INSTRUCTIONS: usize = 3500;

#[derive(Default)]
pub(super) struct Scripts {
    interpreter: OnceLock<Interpreter>,
    /// Each with the alias of its site, or 0 until a call is made there.
    sites: Mutex<FxHashMap<Instruction, (Site, usize)>>,
}

impl Aggregation {
    /// On the thread that has started MPI, before calls are recorded.
    pub fn find_python(&self) {
        let checked = Interpreter::find().map(|found| {
            found.and_then(|interpreter| match can_be_read(&interpreter) {
                true => Ok(interpreter),
                false => Err("in this build".to_owned()),
            })
        });
        match checked {
            Some(Ok(interpreter)) => {
                self.scripts
                    .interpreter
                    .get_or_init(|| interpreter)
                    .has_bindings()
                    .then(lifecycle::use_general_handlers);
            }
            Some(Err(version)) => fault::note_quietly(format!(
                "the frames of Python {version} cannot be read, so only native functions and sites are shown; \
                 the usual builds of CPython 3.9 to 3.14 can be"
            )),
            None => {}
        }
    }

    #[inline]
    pub(super) fn interpreter(&self) -> Option<&Interpreter> {
        self.scripts.interpreter.get()
    }

    /// An address that stands for the script's line, if an MPI call that returns to `caller` was made for one.
    #[inline]
    pub fn script_site(&self, caller: usize) -> Option<usize> {
        let interpreter = self.interpreter().filter(|interpreter| interpreter.is_binding(caller))?;
        // SAFETY: the thread is in a call that its innermost frame has made, so that frame is whole.
        let (mut memory, mut innermost) = (unsafe { Trusted::new() }, None);
        interpreter.frames.walk(interpreter.thread_state(), &mut memory, |frame| innermost.replace(frame).is_some());
        let instruction = innermost?.instruction;
        if let Some((_, alias @ 1..)) = lock(&self.scripts.sites).get(&instruction) {
            return Some(*alias);
        }
        let site = self.script_line(&instruction, &mut memory).filter(|site| *site != Site::UNKNOWN)?;
        let alias = self.alias(site);
        lock(&self.scripts.sites).insert(instruction, (site, alias));
        (alias != 0).then_some(alias)
    }

    pub(super) fn script_line(&self, instruction: &Instruction, memory: &mut impl Memory) -> Option<Site> {
        if let Some((site, _)) = lock(&self.scripts.sites).get(instruction) {
            return Some(*site);
        }
        let SourceLine { file, function, line } = self.interpreter()?.frames.describe(instruction, memory)?;
        let module = self.definitions.add_module(Module::of_python(file, &function));
        let site = if module == 0 { Site::UNKNOWN } else { Site { module, offset: line } };
        let mut sites = lock(&self.scripts.sites);
        if sites.len() >= MOST_INSTRUCTIONS {
            sites.clear();
        }
        sites.insert(*instruction, (site, 0));
        Some(site)
    }
}

/// Tries the calling thread's frames, so that a build with another layout is never trusted.
fn can_be_read(interpreter: &Interpreter) -> bool {
    // SAFETY: they are this thread's own frames.
    let (mut memory, mut frames, state) = (unsafe { Probed::new() }, Vec::new(), interpreter.thread_state());
    let walked = interpreter.frames.walk(state, &mut memory, |frame| {
        frames.push(frame);
        true
    });
    state == 0
        || walked.is_some()
            && frames.iter().all(|frame| interpreter.frames.describe(&frame.instruction, &mut memory).is_some())
}
