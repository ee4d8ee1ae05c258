//! Sorts samples and waits by where in the program they came from.

use std::sync::Arc;

use gputime_trace::*;
use rustc_hash::FxHashMap;

use super::catalog::require;
use super::sampled_waits::SampledWaits;
use super::{Inconsistent, Interner, Scan};
use crate::estimate::{Division, Draw, Observation};
use crate::stacks::{CallStack, Frame, Symbols, UNKNOWN, own_frame};
use crate::{Dimension, Query};

/// As much of a stack as the query tells apart. With none of these dimensions, that is its line.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Source {
    pub line: Option<String>,
    pub function: Option<String>,
    pub stack: Option<CallStack>,
}

impl Source {
    pub fn of(stack: CallStack, query: &Query) -> Self {
        let own = own_frame(&stack, query.own.as_ref());
        let describe = |text: fn(&Frame) -> String| own.map_or(UNKNOWN.into(), text);
        Self {
            line: (query.has(Dimension::Line) || !query.needs_stacks())
                .then(|| describe(Frame::line)),
            function: query.has(Dimension::Function).then(|| describe(|own| own.function.clone())),
            stack: query.has(Dimension::Stack).then(|| stack.clone()),
        }
    }
}

/// What the ids of the segment stand for.
#[derive(Default)]
struct Defined {
    modules: Vec<Module>,
    /// Each with its inlined calls, innermost first.
    frames: Vec<Vec<Arc<Frame>>>,
    /// Indices into all the origins.
    stacks: Vec<usize>,
}

pub struct Origins {
    pub symbols: Symbols,
    pub all: Interner<Source>,
    /// By the series of a row.
    pub divisions: FxHashMap<usize, Division>,
    pub waits: SampledWaits,
    defined: Defined,
    /// For the next samples.
    pending: Vec<Option<Taken<StackId>>>,
}

impl Origins {
    pub fn new(symbols: Symbols) -> Self {
        let (all, divisions, waits, defined, pending) = Default::default();
        Self { symbols, all, divisions, waits, defined, pending }
    }

    pub(super) fn start_segment(&mut self) {
        (self.defined, self.pending) = Default::default();
    }

    pub(super) fn take_pending(&mut self) -> Vec<Option<Taken<StackId>>> {
        std::mem::take(&mut self.pending)
    }

    pub(super) fn observe(
        &mut self,
        series: usize,
        taken: Taken<StackId>,
        (sample, draw): (Observation, Draw),
        shown_ns: Option<f64>,
    ) {
        let sample = Observation { probability: sample.probability * taken.chance(), ..sample };
        let division = self.divisions.entry(series).or_default();
        division.observe(self.defined.stacks[taken.stack.0 as usize], sample, draw, shown_ns);
        if taken.is_lasting {
            division.doubt(sample, taken.chance());
        }
    }

    fn define_frame(&mut self, frame: StackFrame) -> Result<(), Inconsistent> {
        let named = |name: &str| vec![Frame { function: name.into(), ..Frame::default() }];
        let frames = match frame {
            StackFrame::Native { module, address } => {
                let module = self.defined.modules.get(module.0 as usize).ok_or(Inconsistent)?;
                self.symbols.frames_at(module, address)
            }
            StackFrame::Python(line) => vec![Frame::python(line)],
            StackFrame::Generated => named("[generated code]"),
            StackFrame::Cut => named("[more frames]"),
        };
        self.defined.frames.push(frames.into_iter().map(Arc::new).collect());
        Ok(())
    }

    fn define_stack(&mut self, ids: &[StackFrameId], query: &Query) -> Result<(), Inconsistent> {
        let frames = &self.defined.frames;
        require(
            ids.len() <= MAX_STACK_FRAMES && ids.iter().all(|id| (id.0 as usize) < frames.len()),
        )?;
        let stack = ids.iter().flat_map(|id| &frames[id.0 as usize]).rev().cloned().collect();
        self.defined.stacks.push(self.all.intern(Source::of(stack, query)));
        Ok(())
    }
}

impl Scan<'_> {
    pub(super) fn take_stacks(&mut self, record: Stacks) -> Result<(), Inconsistent> {
        let is_in_window =
            matches!(record, Stacks::Wait(wait) if self.selects(wait.slice, wait.frame));
        let Some(origins) = &mut self.origins else { return Ok(()) };
        let origin_of = |stack: StackId| origins.defined.stacks.get(stack.0 as usize).copied();
        match record {
            Stacks::Module(module) => origins.defined.modules.push(module),
            Stacks::Frame(frame) => origins.define_frame(frame)?,
            Stacks::Stack(frames) => origins.define_stack(&frames, self.query)?,
            Stacks::OfSamples(all) => {
                let is_sound = |it: &Taken<StackId>| {
                    origin_of(it.stack).is_some() && it.halvings <= MAX_HALVINGS
                };
                require(all.iter().flatten().all(is_sound))?;
                origins.pending = all;
            }
            Stacks::Wait(wait) => {
                require(wait.probability > 0.0 && wait.probability <= 1.0)?;
                let origin = origin_of(wait.stack).ok_or(Inconsistent)?;
                if is_in_window {
                    origins.waits.add(origin, &wait);
                }
            }
        }
        Ok(())
    }
}
