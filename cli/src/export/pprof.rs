//! Writes the sampled stacks as a compressed pprof profile. Field numbers are those of `profile.proto`.

use crate::events::source::Source;
use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rankfold_report::profile::Profile;
use rankfold_report::symbols::Step;
use rankfold_report::text::printable;
use rustc_hash::FxHashMap;
use std::io::{self, Write};

#[derive(Message)]
struct Pprof {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    texts: Vec<String>,
    #[prost(int64, tag = "9")]
    started_unix_nanos: i64,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

/// One stands for the whole program, and tells pprof that the names are there already.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "5")]
    file: i64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    file: i64,
}

/// The profile so far, and the ids of what it has.
#[derive(Default)]
struct Builder {
    pprof: Pprof,
    texts: FxHashMap<String, i64>,
    functions: FxHashMap<(usize, i64), u64>,
    locations: FxHashMap<(u64, u32), u64>,
}

impl Builder {
    fn text(&mut self, text: &str) -> i64 {
        *self.texts.entry(printable(text).into_owned()).or_insert_with_key(|text| {
            self.pprof.texts.push(text.clone());
            self.pprof.texts.len() as i64 - 1
        })
    }

    fn location(&mut self, step: &Step) -> u64 {
        let name = self.text(&step.function.name);
        let file = self.text(step.file.as_ref().or(step.function.module.as_ref()).map_or("", String::as_str));
        let Pprof { functions, locations, .. } = &mut self.pprof;
        let function = *self.functions.entry((step.function.id, file)).or_insert_with(|| {
            functions.push(Function { id: functions.len() as u64 + 1, name, file });
            functions.len() as u64
        });
        let line = step.line.unwrap_or(0);
        *self.locations.entry((function, line)).or_insert_with(|| {
            let lines = vec![Line { function, line: line.into() }];
            locations.push(Location { id: locations.len() as u64 + 1, mapping: 1, lines });
            locations.len() as u64
        })
    }
}

pub fn write(source: &mut Source<'_>, profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let (mut builder, manifest) = (Builder::default(), source.run.manifest());
    // The format wants the empty text first.
    builder.text("");
    for (name, unit) in [("samples", "count"), ("time", "microseconds")] {
        let sample_type = ValueType { name: builder.text(name), unit: builder.text(unit) };
        builder.pprof.sample_types.push(sample_type);
    }
    let file = builder.text(&source.run.layout().programs.join(" + "));
    builder.pprof.mappings.push(Mapping { id: 1, file, has_functions: true });
    builder.pprof.started_unix_nanos = manifest.started_unix_nanos;
    for (stack, weight) in profile.stacks(&mut source.symbols, &manifest.calls, true) {
        let locations = stack.steps.iter().rev().map(|step| builder.location(step)).collect();
        let values = [weight.samples, weight.micros].map(|value| value.try_into().unwrap_or(i64::MAX)).into();
        builder.pprof.samples.push(Sample { locations, values });
    }
    let mut compressed = GzEncoder::new(out, Compression::default());
    compressed.write_all(&builder.pprof.encode_to_vec())?;
    compressed.finish()?.flush()
}
