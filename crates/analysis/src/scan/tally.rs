//! The sums of one process, and which of them each key feeds.

use std::ops::Range;

use gputime_trace::{ClassId, QueueId, SiteId};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::catalog::Interner;
use crate::Histogram;
use crate::estimate::{Draw, Observation, Pool, Stratum};
use crate::waits::Waits;

/// The submissions of one class on one queue, or the instances of one pass within them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    pub queue: QueueId,
    pub class: ClassId,
    /// An index into the catalog's passes.
    pub pass: Option<usize>,
}

/// The dimensions of a row, but for its frame, that its site and queue do not settle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// Indices into the catalog's paths and passes.
    pub label: Option<usize>,
    pub pass: Option<usize>,
    /// The filter matched, or there is none.
    pub selected: bool,
}

impl Place {
    pub const ANYWHERE: Place = Place { label: None, pass: None, selected: true };
}

/// What a series counts and times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// One site's commands in one row. Those in opaque passes have no time of their own.
    /// Those given directly to a stream are sampled apart from those in its graphs.
    Commands { site: SiteId, queue: QueueId, in_opaque_pass: bool, direct: bool, place: Place },
    /// One site's direct commands on a stream throughout the window: a part of its busy time.
    Direct { site: SiteId, queue: QueueId },
    /// An opaque pass that stands in for its commands in one row.
    StandIn(Container, Place),
    /// A container's part in a row that holds it whole.
    Whole(Container, Place),
    /// A container throughout the window.
    Container(Container),
    /// A class of submissions, or a site's direct commands, throughout the run.
    Lifetime(Container, Option<SiteId>),
}

#[derive(Default)]
pub struct Series {
    pub stratum: Stratum,
    pub histogram: Histogram,
    pub bytes: u64,
    /// The histogram has readings, with the markers' cost still in them.
    pub shows_readings: bool,
    pub waits: Option<Box<Waits>>,
}

impl Series {
    #[inline(always)]
    pub fn observe(&mut self, sample: Observation, draw: Draw, reading_ns: Option<f64>) {
        self.stratum.observe(sample, draw);
        if sample.run.is_none() {
            self.histogram.add(reading_ns.unwrap_or(sample.duration_ns), 1.0 / sample.probability);
            self.shows_readings |= reading_ns.is_some();
        }
    }
}

/// The commands of one series that ran in one container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub series: usize,
    pub container: Container,
}

#[derive(Default)]
pub struct CellSums {
    pub count: u64,
    pub samples: Pool,
}

/// Values that are found by key once, and by index from then on.
pub struct Table<K, V> {
    keys: Interner<K>,
    pub values: Vec<V>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { keys: Interner::default(), values: Vec::new() }
    }
}

impl<K: Copy + Eq + std::hash::Hash, V: Default> Table<K, V> {
    pub fn index(&mut self, key: K) -> usize {
        let index = self.keys.intern(key);
        self.values.resize_with(self.keys.values.len(), V::default);
        index
    }

    pub fn find(&self, key: K) -> Option<usize> {
        self.keys.find(&key)
    }

    pub fn key(&self, index: usize) -> K {
        self.keys.values[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.keys.values.iter().copied().zip(&self.values)
    }
}

/// The counts that each of a run of frames added to some series.
pub struct FrameCounts {
    pub frames: Range<u64>,
    pub counts: Box<[(usize, u64)]>,
}

/// The rows' counts, divided by frame.
#[derive(Default)]
pub struct ByFrame {
    pub counts: Vec<FrameCounts>,
    pub bytes: Vec<FrameCounts>,
    /// For each frame that has samples, the last draw that does.
    pub last_draws: FxHashMap<u64, u64>,
}

/// The samples of one frame, by their undivided series.
pub type FrameSamples = IndexMap<usize, Series, FxBuildHasher>;

#[derive(Default)]
pub struct Tally {
    pub series: Table<Role, Series>,
    pub cells: Table<Cell, CellSums>,
}

impl Tally {
    /// Leaves only the roles of the series.
    pub fn take_series(&mut self) -> Vec<Series> {
        self.cells = Table::default();
        std::mem::take(&mut self.series.values)
    }
}
