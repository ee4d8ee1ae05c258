//! A pprof profile: gzipped protobuf, with each command as the innermost frame of its stack.

use std::hash::Hash;
use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use gputime_analysis::stacks::{Frame, StackTime, stack_times};
use prost::Message;
use rustc_hash::FxHashMap;

use crate::args::ExportArgs;

#[derive(Message)]
struct Profile {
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
    strings: Vec<String>,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
}

/// The only one. It tells readers that there is nothing left to look up.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_files: bool,
    #[prost(bool, tag = "9")]
    has_lines: bool,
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

#[derive(Clone, PartialEq, Eq, Hash, Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint32, tag = "2")]
    line: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

/// Numbers values from 1, as 0 means none.
#[derive(Default)]
struct Numbered<T>(FxHashMap<T, u64>);

impl<T: Eq + Hash> Numbered<T> {
    fn number(&mut self, value: T) -> u64 {
        let next = self.0.len() as u64 + 1;
        *self.0.entry(value).or_insert(next)
    }

    fn in_order(self) -> impl Iterator<Item = (T, u64)> {
        let mut all = Vec::from_iter(self.0);
        all.sort_unstable_by_key(|(_, number)| *number);
        all.into_iter()
    }
}

#[derive(Default)]
struct Tables {
    strings: Numbered<String>,
    functions: Numbered<[u64; 2]>,
    locations: Numbered<Line>,
}

impl Tables {
    fn location(&mut self, frame: &Frame) -> u64 {
        let module = frame.code.as_ref().map(|(module, _)| (module.clone(), 0));
        let (file, line) = frame.source.clone().or(module).unzip();
        let file = file.map_or(0, |file| self.strings.number(file));
        let function = self.functions.number([self.strings.number(frame.function.clone()), file]);
        self.locations.number(Line { function, line: line.unwrap_or(0) })
    }

    fn sample(&mut self, one: &StackTime) -> Sample {
        let locations = one.frames.iter().rev().map(|frame| self.location(frame)).collect();
        Sample { locations, values: vec![one.count, one.total_ns] }
    }
}

pub fn write(args: &ExportArgs, out: &mut dyn Write) -> Result<()> {
    ensure!(
        args.output.is_some() || !io::stdout().is_terminal(),
        "a pprof profile is not text; name a file with -o"
    );
    let mut tables = Tables::default();
    let samples = stack_times(&args.traces, args.window.query()?)?
        .iter()
        .map(|one| tables.sample(one))
        .collect();
    let sample_types = [["commands", "count"], ["gpu", "nanoseconds"]].map(|names| {
        let [name, unit] = names.map(|name| tables.strings.number(name.into()));
        ValueType { name, unit }
    });
    let Tables { strings, functions, locations } = tables;
    let profile = Profile {
        sample_types: sample_types.into(),
        samples,
        mappings: vec![Mapping { id: 1, has_functions: true, has_files: true, has_lines: true }],
        locations: locations
            .in_order()
            .map(|(line, id)| Location { id, mapping: 1, lines: vec![line] })
            .collect(),
        functions: functions
            .in_order()
            .map(|([name, file], id)| Function { id, name, file })
            .collect(),
        strings: [String::new()]
            .into_iter()
            .chain(strings.in_order().map(|(text, _)| text))
            .collect(),
    };
    let mut zipped = GzEncoder::new(out, Compression::default());
    zipped.write_all(&profile.encode_to_vec())?;
    Ok(zipped.try_finish()?)
}
