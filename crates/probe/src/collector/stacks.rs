//! Defines stacks in a segment, each frame and module once.

use std::ptr;

use gputime_trace::{ModuleId, Record, StackFrame, StackFrameId, StackId, Stacks, Taken, Wait};
use rustc_hash::FxHashMap;

use super::segment::Segment;
use crate::stacks::{self, Frame, Stack};

/// By their addresses in the probe.
#[derive(Default)]
pub struct Defined {
    modules: FxHashMap<usize, ModuleId>,
    frames: FxHashMap<[usize; 2], StackFrameId>,
    stacks: FxHashMap<usize, StackId>,
}

impl Segment {
    /// For the samples of the record that is pushed next.
    pub fn stacks_of_samples(&mut self, all: impl Iterator<Item = Option<stacks::Taken>> + Clone) {
        if all.clone().any(|taken| taken.is_some()) {
            let mut define = |Taken { stack, halvings, is_lasting }| Taken {
                stack: self.stack(stack),
                halvings,
                is_lasting,
            };
            let all = all.map(|taken| taken.map(&mut define)).collect();
            self.push(Record::Stacks(Stacks::OfSamples(all)));
        }
    }

    pub fn wait(&mut self, Wait { stack, call, slice, frame, took, probability }: stacks::Wait) {
        let stack = self.stack(stack);
        self.push(Record::Stacks(Stacks::Wait(Wait {
            stack,
            call,
            slice,
            frame,
            took,
            probability,
        })));
    }

    fn stack(&mut self, stack: &'static Stack) -> StackId {
        let known = &mut self.defined_stacks().stacks;
        let next = StackId(known.len() as u32);
        let id = *known.entry(ptr::from_ref(stack).addr()).or_insert(next);
        if id == next {
            let frames = stack.0.iter().map(|&frame| self.stack_frame(frame)).collect();
            self.push(Record::Stacks(Stacks::Stack(frames)));
        }
        id
    }

    fn stack_frame(&mut self, frame: Frame) -> StackFrameId {
        let known = &mut self.defined_stacks().frames;
        let next = StackFrameId(known.len() as u32);
        let id = *known.entry(frame.identity()).or_insert(next);
        if id == next {
            let record = match frame {
                Frame::Native(loaded, address) => StackFrame::Native {
                    module: self.module(&loaded.record),
                    address: address as u64,
                },
                Frame::Python(line) => StackFrame::Python(line.clone()),
                Frame::Generated => StackFrame::Generated,
                Frame::Cut => StackFrame::Cut,
            };
            self.push(Record::Stacks(Stacks::Frame(record)));
        }
        id
    }

    fn module(&mut self, module: &'static gputime_trace::Module) -> ModuleId {
        let known = &mut self.defined_stacks().modules;
        let next = ModuleId(known.len() as u32);
        let id = *known.entry(ptr::from_ref(module).addr()).or_insert(next);
        if id == next {
            self.push(Record::Stacks(Stacks::Module(module.clone())));
        }
        id
    }
}
