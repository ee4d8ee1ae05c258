//! The options that choose a part of a trace.

use std::ops::Range;

use anyhow::{Result, ensure};
use clap::Args;
use gputime_analysis::Query;

use super::values::{frames, seconds};

#[derive(Args)]
pub struct Window {
    /// Leave out work submitted before this time, counted from the first use of a GPU API
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    from: Option<f64>,
    /// Leave out work submitted after this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    to: Option<f64>,
    /// Keep frames from A up to but not including B; either can be left out
    #[arg(long, value_name = "A..B", value_parser = frames)]
    frames: Option<Range<u64>>,
}

impl Window {
    /// The default one, within the window.
    pub fn query(&self) -> Result<Query> {
        let seconds = self.from.unwrap_or(0.0)..self.to.unwrap_or(f64::INFINITY);
        ensure!(!seconds.is_empty(), "the window is empty: --to must be later than --from");
        let seconds = self.from.or(self.to).map(|_| seconds);
        Ok(Query { seconds, frames: self.frames.clone(), ..Query::default() })
    }
}
