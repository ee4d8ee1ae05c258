//! Ratios of step time between groups of processes that took turns.
//!
//! Each turn is divided by the mean of the bare turns in its round, which cancels slow drift. Two
//! processes of one program differ for their whole lives, so the unit of the interval is the
//! process: more rounds cannot narrow it beyond that.

use std::{fmt, thread};

use gputime_analysis::estimate::student_quantile;
use serde::Serialize;

use super::results::verdict;

pub const MOST_SAMPLE_PERCENT: f64 = 2.0;

/// For each process, its mean step time in each round.
pub type Group = Vec<Vec<f64>>;

#[derive(Clone, Copy, Serialize)]
pub struct Overhead {
    pub percent: f64,
    /// Half the width of the 95% interval. Absent if no group has two processes.
    pub margin: Option<f64>,
}

impl Overhead {
    /// Says whether it is within a limit, and whether the interval leaves that open.
    pub fn judge(self, limit: f64) -> String {
        let sure = self.margin.is_some_and(|margin| (self.percent - limit).abs() > margin);
        let doubt = if sure { "" } else { ", but within the noise" };
        format!("{}{doubt}", verdict(self.percent <= limit))
    }
}

impl fmt::Display for Overhead {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:+.2}", self.percent)?;
        self.margin.map_or(Ok(()), |margin| write!(f, " ±{margin:.2}"))
    }
}

pub struct Turns {
    bare_by_round: Vec<f64>,
    /// Of a process about its group's mean, relative to that mean, and its degrees of freedom.
    variance: Option<(f64, f64)>,
}

/// Where turns are taken by default.
pub fn last_core() -> Option<usize> {
    Some(thread::available_parallelism().ok()?.get() - 1)
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl Turns {
    /// `groups` includes `bare`. No group is empty, and all have the same rounds.
    pub fn new<'a>(bare: &Group, groups: impl Iterator<Item = &'a Group>) -> Self {
        let in_round = |round| mean(bare.iter().map(|process| process[round]));
        let bare_by_round = (0..bare[0].len()).map(in_round).collect();
        let turns = Self { bare_by_round, variance: None };
        let (mut squares, mut freedom) = (0.0, 0.0);
        for group in groups {
            let middle = turns.group_ratio(group);
            let square = |process: &Vec<f64>| (turns.ratio(process) / middle - 1.0).powi(2);
            squares += group.iter().map(square).sum::<f64>();
            freedom += group.len() as f64 - 1.0;
        }
        Self { variance: (freedom > 0.0).then(|| (squares / freedom, freedom)), ..turns }
    }

    /// Of one process to the bare ones.
    pub fn ratio(&self, process: &[f64]) -> f64 {
        mean(process.iter().zip(&self.bare_by_round).map(|(time, bare)| time / bare))
    }

    pub fn overhead(&self, group: &[Vec<f64>], baseline: &[Vec<f64>]) -> Overhead {
        let ratio = self.group_ratio(group) / self.group_ratio(baseline);
        let shares = 1.0 / group.len() as f64 + 1.0 / baseline.len() as f64;
        let margin = self.variance.map(|(variance, freedom)| {
            100.0 * ratio * student_quantile(freedom) * (variance * shares).sqrt()
        });
        Overhead { percent: 100.0 * (ratio - 1.0), margin }
    }

    fn group_ratio(&self, group: &[Vec<f64>]) -> f64 {
        mean(group.iter().map(|process| self.ratio(process)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_holds_the_true_overhead_despite_drift_and_unequal_processes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |width: f64| 1.0 + width * (random.f64() - random.f64());
        let mut trial = || {
            let drift: Vec<_> = (0..5).map(|_| noise(0.5)).collect();
            let [bare, slow] = [1.0, 1.1].map(|cost| -> Group {
                let mut process = || {
                    let own = cost * noise(0.05);
                    drift.iter().map(|drift| drift * own * noise(0.02)).collect()
                };
                (0..6).map(|_| process()).collect()
            });
            let found = Turns::new(&bare, [&bare, &slow].into_iter()).overhead(&slow, &bare);
            (found.percent - 10.0).abs() <= found.margin.unwrap()
        };
        let covered = (0..1000).filter(|_| trial()).count();
        assert!((925..=975).contains(&covered), "{covered}");
    }
}
