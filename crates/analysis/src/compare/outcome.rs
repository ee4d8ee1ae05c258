//! The result of a comparison. Its fields are those of `diff --format json`.

use serde::Serialize;

use super::{Basis, Device};
use crate::Health;

/// In rising order of what decides the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Inconclusive,
    Regression,
}

/// Which figure of each run's executions was compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Figure {
    Mean,
    /// The tenth percentile.
    P10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Slower,
    Faster,
    MoreOften,
    LessOften,
    OtherSizes,
    New,
    Gone,
    /// Its shaders or its name differ.
    Edited,
}

/// With its 95% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change {
    pub by: Figure,
    pub base_ns: f64,
    pub new_ns: f64,
    pub change_pct: f64,
    pub change_pct_low: f64,
    pub change_pct_high: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sides<T> {
    pub base: T,
    pub new: T,
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([base, new]: [T; 2]) -> Self {
        Self { base, new }
    }
}

impl<T> Sides<T> {
    pub fn both(&self) -> [&T; 2] {
        [&self.base, &self.new]
    }
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    pub threshold_pct: f64,
    pub per: Basis,
    pub interleaved: bool,
    /// `--only` chose the rows, so the total is their sum and not the GPU's busy time.
    pub only_chosen: bool,
    #[serde(flatten)]
    pub sides: Sides<SideSummary>,
    pub total: TotalChange,
    pub notes: Vec<String>,
    /// The rows at fault, which are also the first of `rows`.
    pub regressions: Vec<RowChange>,
    pub rows: Vec<RowChange>,
}

#[derive(Debug, Serialize)]
pub struct SideSummary {
    pub command: String,
    pub runs: usize,
    pub devices: Vec<Device>,
    /// Over all its runs and GPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
    /// Counted from 1.
    pub throttled_runs: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub struct TotalChange {
    pub verdict: Verdict,
    pub mean: Change,
    pub p10: Change,
    pub runs_ns: Sides<Vec<f64>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RowChange {
    pub name: String,
    #[serde(skip)]
    pub is_demangled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_name: Option<String>,
    pub api: String,
    pub kind: String,
    pub verdict: Verdict,
    pub causes: Vec<Cause>,
    /// Of the rows' time in the base, from 0 to 1.
    pub share: f64,
    /// Higher for a small row. Absent for one that has no time in the base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_pct: Option<f64>,
    /// Executions for each unit of the basis.
    pub count: Sides<f64>,
    /// Of one execution, at the sizes that both sides have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each: Option<Change>,
    /// Of all its executions in a unit of the basis. Absent unless it has a time in every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Change>,
    /// What it adds to such a unit, with a 95% interval.
    pub added_ns: f64,
    pub added_ns_low: f64,
    pub added_ns_high: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registers: Option<Sides<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spills: Option<Sides<u64>>,
    /// Its time in each run, by means.
    pub runs_ns: Sides<Vec<f64>>,
}
