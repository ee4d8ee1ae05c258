//! A sample's markers, which the thread that placed them reads if it can.
//!
//! A driver has one lock for most calls. Reading from another thread contends for it, which costs
//! a busy NVIDIA queue 20 times what the read itself does.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use gputime_trace::Nanos;

use super::opencl::TimedEvent;
use super::sample::Sample;
use crate::session::Session;

/// The collector leaves a sample to its thread for this long.
pub const LEFT_TO_THREAD: Nanos = Nanos(50_000_000);

/// Past this the GPU is far behind, and the collector's reads delay nothing.
const MAX_UNREAD: usize = 1024;

/// A read takes longer only if its thread lost the CPU.
const MAX_READ_COST: Nanos = Nanos(1_000_000);

pub enum Marker {
    Pair(Arc<Sample>),
    Event(Arc<TimedEvent>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Program,
    Collector,
}

impl Reader {
    /// What a read that has just ended cost the program.
    pub fn cost(self, session: &Session, began: Nanos) -> Nanos {
        if self == Self::Program { session.now().since(began).min(MAX_READ_COST) } else { Nanos(0) }
    }
}

pub trait Readable: Send + Sync {
    /// Returns whether it has now been read. It never waits for the GPU.
    fn try_read(&self, reader: Reader) -> bool;

    fn is_read(&self) -> bool;
}

impl Marker {
    pub fn readable(&self) -> Arc<dyn Readable> {
        match self {
            Self::Pair(sample) => sample.clone(),
            Self::Event(event) => event.clone(),
        }
    }
}

/// One thread's samples, oldest first.
#[derive(Default)]
pub struct Unread(VecDeque<Weak<dyn Readable>>);

impl Unread {
    /// Reads those before it that have finished.
    pub fn add(&mut self, marker: &Marker) {
        let is_done =
            |one: &Weak<dyn Readable>| one.upgrade().is_none_or(|it| it.try_read(Reader::Program));
        while self.0.len() >= MAX_UNREAD || self.0.front().is_some_and(is_done) {
            self.0.pop_front();
        }
        self.0.push_back(Arc::downgrade(&marker.readable()));
    }
}
