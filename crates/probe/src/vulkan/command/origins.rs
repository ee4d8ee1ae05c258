//! Where the program recorded the commands of a log, for the twins that will time them.
//!
//! The log is cut into stretches, and one draw decides whether a stretch's commands get stacks.
//! Those of the other stretches stay on the quick path.

use crate::session::Session;
use crate::stacks::{Recorded, Taken};

/// In the log's words, of which a draw takes three.
const STRETCH: usize = 256;

#[derive(Default)]
pub struct Origins {
    stretch_end: usize,
    /// Of the chance that this stretch had, if it was drawn.
    halvings: Option<u8>,
    /// In order, each with its command's place in the log.
    pub taken: Vec<(usize, Taken)>,
}

impl Origins {
    /// Commands that end before this place need not be shown to [`Self::note`].
    pub fn quiet_until(&self) -> usize {
        if self.halvings.is_some() { 0 } else { self.stretch_end }
    }

    pub fn note(&mut self, session: &Session, place: usize, may_be_timed: bool) {
        if place >= self.stretch_end {
            self.stretch_end = place + STRETCH;
            self.halvings = session.draw_recorded(Recorded::CommandBuffer);
        }
        if let Some(halvings) = self.halvings.filter(|_| may_be_timed) {
            let taken = session.stack_of_recorded(Recorded::CommandBuffer, halvings);
            self.taken.extend(taken.map(|taken| (place, taken)));
        }
    }
}
