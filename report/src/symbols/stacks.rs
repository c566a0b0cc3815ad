//! Gives names and lines to the frames of sampled call paths.

use super::binary::Scope;
use super::{Symbols, file_name};
use rankfold_archive::call_tree::{Frame, Library};
use rankfold_reducer::calls::{CallInfo, Site};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FunctionKind {
    /// As far as names tell, it is part of the user's program.
    Program,
    /// It is in a library that many programs share, or has no name.
    Library,
    /// An MPI or I/O call.
    Call,
    /// Not a function: a thread waited in an OpenMP runtime.
    Idle,
    /// Not a function: frames are missing here.
    Gap,
}

#[derive(Debug, PartialEq)]
pub struct Function {
    /// Counts from 0 among those that one [`Symbols`] has named.
    pub id: usize,
    pub name: String,
    /// The path of its binary or script.
    pub module: Option<String>,
    pub kind: FunctionKind,
}

/// A place in a function.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub function: Arc<Function>,
    /// As [`super::Location::label`].
    pub site: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A call path with its names.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// Outermost first, with inlined callers. The last is the function that ran, or the call that was made.
    pub steps: Vec<Arc<Step>>,
    /// What was inlined into that function at the sampled instruction, outermost first.
    pub inlined: Vec<Arc<Step>>,
}

impl Stack {
    /// The steps, then the user's routines that are inlined at the end.
    pub fn with_inlined(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.steps.iter().chain(self.inlined.iter().filter(|step| step.function.kind == FunctionKind::Program))
    }

    /// The innermost line that is the user's, or else the last step.
    pub fn line(&self) -> Option<&Arc<Step>> {
        self.with_inlined().last()
    }
}

#[derive(Default)]
pub(super) struct Named {
    functions: FxHashMap<(String, Option<String>), Arc<Function>>,
    pub steps: FxHashMap<Frame, Vec<Arc<Step>>>,
}

impl Named {
    fn bare(&mut self, name: &str, kind: FunctionKind) -> Vec<Arc<Step>> {
        vec![Arc::new(Step {
            function: self.function(name.to_owned(), None, kind),
            site: None,
            file: None,
            line: None,
        })]
    }

    fn function(&mut self, name: String, module: Option<String>, kind: FunctionKind) -> Arc<Function> {
        let id = self.functions.len();
        let entry = self.functions.entry((name, module));
        entry
            .or_insert_with_key(|(name, module)| {
                Arc::new(Function { id, name: name.clone(), module: module.clone(), kind })
            })
            .clone()
    }
}

impl Symbols {
    pub fn stack(&mut self, path: &[Frame], calls: &[CallInfo]) -> Stack {
        let mut stack = Stack::default();
        for (position, frame) in path.iter().enumerate() {
            let is_refined =
                matches!((frame, path.get(position + 1)), (Frame::Function(_), Some(Frame::Instruction(_))));
            match (frame, self.steps(*frame, calls)) {
                _ if is_refined => {}
                (Frame::Instruction(_), [function, inlined @ ..]) => {
                    stack.steps.push(function.clone());
                    stack.inlined = inlined.to_vec();
                }
                (_, steps) => stack.steps.extend_from_slice(steps),
            }
        }
        stack
    }

    /// The path without the frames of the C library that start every thread.
    pub fn without_start<'a>(&self, path: &'a [Frame]) -> &'a [Frame] {
        let is_system =
            |frame: &&Frame| matches!(frame, Frame::Caller(site) if self.library(*site) == Some(Library::System));
        match path {
            [Frame::Caller(_), rest @ ..] => match rest.iter().take_while(is_system).count() {
                0 => path,
                count if count == rest.len() => path,
                count => &rest[count..],
            },
            _ => path,
        }
    }

    pub fn library(&self, site: Site) -> Option<Library> {
        Library::of(&self.modules.get(&site.module)?.path)
    }

    /// A frame's function, then those that are inlined into it there. Never empty.
    pub fn steps(&mut self, frame: Frame, calls: &[CallInfo]) -> &[Arc<Step>] {
        if !self.named.steps.contains_key(&frame) {
            let steps = match frame {
                Frame::Cut => self.named.bare("(cut)", FunctionKind::Gap),
                Frame::Shortened => self.named.bare("(left out)", FunctionKind::Gap),
                Frame::Idle => self.named.bare("(idle in OpenMP)", FunctionKind::Idle),
                Frame::Call(call) => self.named.bare(&calls[call.index()].name, FunctionKind::Call),
                Frame::Caller(site) | Frame::Instruction(site) => self.steps_at(site, false),
                Frame::Function(site) => self.steps_at(site, true),
            };
            self.named.steps.insert(frame, steps);
        }
        &self.named.steps[&frame]
    }

    fn steps_at(&mut self, site: Site, is_start: bool) -> Vec<Arc<Step>> {
        let Some(module) = self.module(site) else { return self.named.bare("(unknown code)", FunctionKind::Library) };
        let (library, short_name) = (Library::of(&module.path), file_name(&module.path));
        let mut scopes = match (module.python_function(), self.binary(&module)) {
            (Some(name), _) => {
                let line = Some((module.path.clone(), site.offset)).filter(|_| site.offset > 0);
                vec![Scope { name: Some(name.to_owned()), start: None, line }]
            }
            // The C library's lines help nobody, and take long to read.
            (_, Some(binary)) => binary.scopes(site.offset, library != Some(Library::System)),
            (_, None) => vec![Scope::default()],
        };
        scopes.truncate(if is_start { 1 } else { usize::MAX });
        let step = |Scope { name, start, line }| {
            let is_from_header = line.as_ref().is_some_and(|(file, _): &(String, u32)| {
                file.starts_with("/usr/include/") || file.contains("/include/c++/")
            });
            let kind = if library.is_none() && name.is_some() && !is_from_header {
                FunctionKind::Program
            } else {
                FunctionKind::Library
            };
            let label = match (&line, name.as_ref().zip(start)) {
                (Some((file, line)), _) => format!("{}:{line}", file_name(file)),
                _ if module.python_function().is_some() => short_name.to_owned(),
                (None, Some((name, start))) => format!("{name}+{:#x}", u64::from(site.offset) - start),
                (None, None) => format!("{short_name}+{:#x}", site.offset),
            };
            let name = name.unwrap_or_else(|| {
                start.map_or_else(|| format!("({short_name})"), |start| format!("{short_name}+{start:#x}"))
            });
            let (file, line) = line.unzip();
            Arc::new(Step {
                function: self.named.function(name, Some(module.path.clone()), kind),
                site: Some(label),
                file,
                line,
            })
        };
        scopes.into_iter().map(step).collect()
    }
}
