//! The side list of a command buffer: what it holds, in order, and where the markers lie.
//!
//! Markers are not numbered. Each step says how many it wrote, and their readings come back in
//! the same order.

use std::sync::Arc;

use crate::bindings::BoundCommands;
use crate::catalog::{PassSite, Site};
use crate::rows::Entry;
use crate::sampler::Draw;
use crate::stacks::Taken;

/// Longer labels are cut.
pub const MAX_LABEL_BYTES: usize = 256;

/// Deeper labels are left out, so labels that are never closed cannot pile up.
pub const MAX_LABEL_DEPTH: usize = 32;

/// What stands just before something timed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Follows {
    UntimedWork,
    TimedCommand,
    /// The marker that closed the command before also opens this one.
    SharedMarker,
}

/// A marker at the start of something timed.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// `None` if it is timed whenever its submission is.
    pub draw: Option<Draw>,
    /// This many more markers stand just before it, to measure what a marker costs.
    pub calibrations: u8,
    pub follows: Follows,
    pub stack: Option<Taken>,
}

impl Opening {
    pub fn certain(follows: Follows) -> Self {
        Self { draw: Some(Draw::alone(1.0)), calibrations: 0, follows, stack: None }
    }

    /// How many markers it adds.
    pub fn markers(self) -> usize {
        usize::from(self.calibrations) + usize::from(self.follows != Follows::SharedMarker)
    }
}

pub enum Step {
    /// Untimed commands of one site. Neighbouring runs may have been interleaved.
    Run {
        site: &'static Site,
        count: u64,
    },
    /// One command between an opening and a closing marker. `unfenced_sides` counts the
    /// neighbours, before and after, that it might have overlapped.
    Timed {
        site: &'static Site,
        opening: Opening,
        unfenced_sides: u8,
        /// For markers that are not round one whole command: how many commands they count.
        run: Option<u32>,
    },
    /// With `opaque`, it stands in for its commands even where draws can be timed.
    BeginPass {
        site: &'static PassSite,
        opening: Option<Opening>,
        opaque: bool,
    },
    EndPass {
        marked: bool,
    },
    /// Ends a part of a pass that an earlier submission has counted.
    LeavePass {
        marked: bool,
    },
    /// One that only rows use.
    Marker,
    PushLabel {
        start: usize,
        len: u16,
    },
    PopLabel,
    Nested(Arc<Work>),
}

#[derive(Default)]
pub struct Work {
    pub steps: Vec<Step>,
    pub label_text: Vec<u8>,
    pub commands: u64,
    /// The union of its sites' bits.
    pub signature: u64,
    pub rows: Vec<Entry>,
    /// How many it writes.
    pub markers: u32,
    /// In order, each with the number of steps that came before or with its commands.
    pub bound: Vec<(usize, BoundCommands)>,
}

impl Work {
    pub fn label(&self, start: usize, len: u16) -> &[u8] {
        &self.label_text[start..][..usize::from(len)]
    }
}
