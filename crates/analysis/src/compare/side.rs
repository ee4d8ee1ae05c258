//! The runs of one side, reduced to what a comparison needs. A baseline file holds just this.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::Error;
use crate::Health;

/// A row keeps this many of the label paths under which it ran.
const LABELS_KEPT: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub command: String,
    pub mode: String,
    pub devices: BTreeSet<Device>,
    /// Its figures are those of plain reports, which have warm-up in them and no sizes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_reports: bool,
    /// What its traces lack, though their counts are whole.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub losses: BTreeSet<String>,
    pub runs: Vec<Run>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub driver: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Absent from a plain report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_unix_us: Option<u64>,
    /// From the first submit to the last submit or finish.
    pub active_ns: u64,
    /// Those after the warm-up. Zero if frames do not describe its work.
    pub frames: u64,
    /// The busy time over the rows' time: above 1 with gaps, and below 1 with overlap.
    pub busy_factor: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub health: Vec<Health>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub api: String,
    pub kind: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_demangled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(flatten)]
    pub code: Code,
    pub sizes: Vec<Size>,
}

/// What is known of a row's shaders or kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Code {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shaders: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spills: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub size: String,
    /// One for each of the side's runs.
    pub runs: Vec<Reading>,
}

/// The commands of one row and size in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 5]", into = "[u64; 5]")]
pub struct Reading {
    pub count: u64,
    /// Those in the run's `frames`.
    pub in_frames: u64,
    /// The samples behind the two times. With none, the times are borrowed, or zero if unknown.
    pub timed: u64,
    pub mean_ns: u64,
    pub p10_ns: u64,
}

impl From<[u64; 5]> for Reading {
    fn from([count, in_frames, timed, mean_ns, p10_ns]: [u64; 5]) -> Self {
        Self { count, in_frames, timed, mean_ns, p10_ns }
    }
}

impl From<Reading> for [u64; 5] {
    fn from(Reading { count, in_frames, timed, mean_ns, p10_ns }: Reading) -> Self {
        [count, in_frames, timed, mean_ns, p10_ns]
    }
}

impl Reading {
    /// Of both sets of commands as one.
    pub(super) fn merged(self, other: Self) -> Self {
        let weight = |one: Self| if one.mean_ns > 0 { one.count as f64 } else { 0.0 };
        let theirs = weight(other) / (weight(self) + weight(other)).max(1.0);
        let mix = |a: u64, b: u64| (a as f64 * (1.0 - theirs) + b as f64 * theirs).round() as u64;
        Self {
            count: self.count.saturating_add(other.count),
            in_frames: self.in_frames.saturating_add(other.in_frames),
            timed: self.timed.saturating_add(other.timed),
            mean_ns: mix(self.mean_ns, other.mean_ns),
            p10_ns: mix(self.p10_ns, other.p10_ns),
        }
    }
}

impl Run {
    pub(super) const BUSY_FACTORS: RangeInclusive<f64> = 1e-4..=1e9;

    /// It is 1 if either time is unknown.
    pub(super) fn set_busy_factor(&mut self, busy_ns: f64, rows_ns: f64) {
        let factor = (1e4 * busy_ns / rows_ns).round() / 1e4;
        self.busy_factor = if Self::BUSY_FACTORS.contains(&factor) { factor } else { 1.0 };
    }
}

impl Row {
    pub(super) fn key(&self) -> [&str; 3] {
        [&self.api, &self.kind, &self.name]
    }

    pub(super) fn add_label(&mut self, label: impl FnOnce() -> String) {
        if self.labels.len() < LABELS_KEPT {
            let label = label();
            if !label.is_empty() && !self.labels.contains(&label) {
                self.labels.push(label);
            }
        }
    }

    /// `other` is the same row in the runs that follow the first `earlier`.
    fn append(&mut self, other: Row, earlier: usize) {
        other.labels.into_iter().for_each(|label| self.add_label(|| label));
        if self.code.registers.is_none() {
            self.code = other.code;
        }
        let mut sizes: BTreeMap<_, _> = self.sizes.drain(..).map(|it| (it.size, it.runs)).collect();
        for Size { size, runs } in other.sizes {
            let known = sizes.entry(size).or_default();
            known.resize(earlier, Reading::default());
            known.extend(runs);
        }
        self.sizes.extend(sizes.into_iter().map(|(size, runs)| Size { size, runs }));
    }
}

impl Side {
    pub const MOST_RUNS: usize = 1000;

    /// Adds further runs, unless they were measured in another way.
    pub fn append(&mut self, other: Side) -> Result<(), Error> {
        if self.runs.is_empty() {
            *self = other;
            return Ok(());
        }
        self.check_alike(&other)?;
        let earlier = self.runs.len();
        if earlier + other.runs.len() > Self::MOST_RUNS {
            return Err(Error::TooManyRuns(Self::MOST_RUNS));
        }
        self.devices.extend(other.devices);
        self.losses.extend(other.losses);
        self.runs.extend(other.runs);
        let key = |row: &Row| row.key().map(String::from);
        let mut rows: BTreeMap<_, _> = self.rows.drain(..).map(|row| (key(&row), row)).collect();
        for row in other.rows {
            let empty = || Row { sizes: Vec::new(), ..row.clone() };
            rows.entry(key(&row)).or_insert_with(empty).append(row, earlier);
        }
        self.rows.extend(rows.into_values());
        for size in self.rows.iter_mut().flat_map(|row| &mut row.sizes) {
            size.runs.resize(self.runs.len(), Reading::default());
        }
        Ok(())
    }

    /// Whether it has all the runs of `other` already. Copies would look like runs with no noise.
    pub(super) fn holds(&self, other: &Side) -> bool {
        other.runs.iter().all(|run| self.runs.contains(run))
    }

    pub fn check_alike(&self, other: &Side) -> Result<(), Error> {
        let sides = [self, other];
        let [ours, theirs] =
            sides.map(|side| side.devices.iter().map(Device::model).collect::<BTreeSet<_>>());
        if ours != theirs {
            let [ours, theirs] = sides.map(|side| {
                let names = BTreeSet::from_iter(side.devices.iter().map(|it| it.name.as_str()));
                Vec::from_iter(names).join(" with ")
            });
            return Err(Error::Devices(ours, theirs));
        }
        if self.mode != other.mode {
            return Err(Error::Modes(self.mode.clone(), other.mode.clone()));
        }
        if self.is_from_reports != other.is_from_reports {
            return Err(Error::Origins);
        }
        Ok(())
    }
}

impl Device {
    /// Its name, less the versions of LLVM and the kernel that Mesa puts in it.
    fn model(&self) -> Vec<&str> {
        let is_version = |word: &&str| word.starts_with(char::is_numeric) && word.contains('.');
        self.name.split(' ').filter(|word| !is_version(word)).collect()
    }
}
