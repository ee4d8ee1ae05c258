//! The GPU time of each whole stack, for flame graphs.

use std::path::Path;
use std::sync::Arc;

use super::{Frame, UNKNOWN};
use crate::{Dimension, Error, Group, Query, Row, analyse, short_name};

pub struct StackTime {
    /// Outermost first. The last stands for the command itself, and has its name.
    pub frames: Vec<Arc<Frame>>,
    /// The command's API, kind and whole name.
    pub group: Group,
    pub count: u64,
    pub total_ns: u64,
    pub is_estimate: bool,
}

/// One for each stack and name that has a time, within the query's window and filter.
pub fn stack_times(traces: &[impl AsRef<Path>], query: Query) -> Result<Vec<StackTime>, Error> {
    let query = Query { by: vec![Dimension::Stack, Dimension::Name], ..query };
    Ok(analyse(traces, &query)?.rows.into_iter().filter_map(StackTime::of).collect())
}

impl StackTime {
    fn of(row: Row) -> Option<Self> {
        let total_ns = row.total_ns.or(row.borrowed_ns).filter(|&ns| ns > 0)?;
        let named = |function: String| Arc::new(Frame { function, ..Frame::default() });
        let (mut frames, name) = (row.group.stack.as_ref()?.to_vec(), row.group.name.clone()?);
        // A driver's nameless frames say no more together than one does.
        frames.dedup_by(|a, b| !a.has_name() && a.function == b.function);
        frames.extend(frames.is_empty().then(|| named(UNKNOWN.into())));
        frames.push(named(format!(
            "[GPU] {}",
            if row.symbol.is_some() { short_name(&name) } else { name }
        )));
        let (count, is_estimate) = (row.count, row.timed < row.count);
        Some(Self { frames, group: row.group, count, total_ns, is_estimate })
    }

    pub fn titles(&self) -> Vec<String> {
        self.frames.iter().map(|frame| frame.title()).collect()
    }
}
