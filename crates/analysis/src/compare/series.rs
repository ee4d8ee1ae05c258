//! A row's figures as one value for each run of each side.

use super::basis::Amounts;
use super::matching::Cell;
use super::measure::WARM_UP;
use super::shift::median;
use super::{Both, Reading, Sides};

/// A percentile of fewer samples is no steadier than a mean.
const ENOUGH_SAMPLES: u64 = 5;

pub type Values = Both<Vec<f64>>;

/// Times by the executions' means, which add up, and by their tenth percentiles, which resist load.
#[derive(Clone)]
pub struct Times {
    pub mean: Values,
    pub p10: Values,
}

#[derive(Clone)]
pub struct Series {
    pub count: Values,
    /// For each unit of the basis.
    pub time: Times,
    /// For each execution, with the base's mix of the sizes that both sides timed. NaN where a run
    /// timed none of those.
    pub each: Times,
    /// Over all runs: the part of `time.p10` that rests on few samples.
    thin_ns: f64,
    /// Of the new side: each size's time in all runs, times the time that a sample stands for.
    exposure: f64,
}

const FIGURES: [fn(&Reading) -> u64; 2] = [|reading| reading.mean_ns, |reading| reading.p10_ns];

fn usual(readings: &[Reading], figure: fn(&Reading) -> u64) -> Option<f64> {
    median(readings.iter().map(figure).filter(|&ns| ns > 0).map(|ns| ns as f64).collect())
}

fn combine(sums: &mut Values, more: &Values, how: impl Fn(f64, f64) -> f64) {
    let all = sums.iter_mut().flatten().zip(more.iter().flatten());
    all.for_each(|(sum, &more)| *sum = how(*sum, more));
}

impl Series {
    pub fn empty(runs: Both<usize>) -> Self {
        let zeros = runs.map(|runs| vec![0.0; runs]);
        let times = Times { mean: zeros.clone(), p10: zeros.clone() };
        Self { count: zeros, time: times.clone(), each: times, thin_ns: 0.0, exposure: 0.0 }
    }

    pub fn of(cells: &[Cell], amounts: &Amounts, runs: Both<usize>) -> Self {
        let mut series = Self::empty(runs);
        let amounts: Vec<_> = cells.iter().map(|cell| amounts.of(cell)).collect();
        for (cell, amounts) in cells.iter().zip(&amounts) {
            combine(&mut series.count, amounts, |sum, more| sum + more);
            series.add_time(cell, amounts);
        }
        let [mean, p10] = FIGURES.map(|figure| like_for_like(cells, &amounts, figure, runs));
        Self { each: Times { mean, p10 }, ..series }
    }

    fn add_time(&mut self, cell: &Cell, amounts: &Values) {
        let Times { mean, p10 } = &mut self.time;
        for (sums, figure) in [mean, p10].into_iter().zip(FIGURES) {
            // Work that has no time in one run did not become free. A stand-in from its own side
            // would repeat that side's luck, and pass for further evidence.
            let stand_in = usual(&cell.concat(), figure).unwrap_or(0.0);
            for (side, readings) in cell.iter().enumerate() {
                for (run, reading) in readings.iter().enumerate() {
                    let ns = if reading.mean_ns > 0 { figure(reading) as f64 } else { stand_in };
                    sums[side][run] += amounts[side][run] * ns;
                }
            }
        }
        let all = cell.iter().flatten().zip(amounts.iter().flatten());
        let thin = all.filter(|(reading, _)| reading.timed < ENOUGH_SAMPLES);
        self.thin_ns += thin.map(|(it, amount)| amount * it.p10_ns as f64).sum::<f64>();

        let sum =
            |figure: fn(&Reading) -> u64| cell[1].iter().map(|it| figure(it) as f64).sum::<f64>();
        // The warm-up and each run's first sample are left out, though they were timed.
        let seen = sum(|it| it.timed.saturating_add(1)) / ((1.0 - WARM_UP) * sum(|it| it.count));
        let ns: f64 = cell[1].iter().zip(&amounts[1]).map(|(it, n)| n * it.mean_ns as f64).sum();
        self.exposure += ns * ns * (1.0 - seen).max(0.0) / sum(|it| it.timed).max(1.0);
    }

    /// Adds the time of another row.
    pub fn add(&mut self, other: &Series) {
        combine(&mut self.time.mean, &other.time.mean, |sum, more| sum + more);
        combine(&mut self.time.p10, &other.time.p10, |sum, more| sum + more);
        self.thin_ns += other.thin_ns;
        self.exposure += other.exposure;
    }

    pub fn scale_means(&mut self, factors: &Values) {
        combine(&mut self.time.mean, factors, |sum, factor| sum * factor);
    }

    /// Each side's time in a usual run.
    pub fn usual_ns(&self) -> Both<f64> {
        self.time.mean.clone().map(|runs| median(runs).unwrap_or(0.0))
    }

    pub fn runs_ns(&self) -> Sides<Vec<f64>> {
        self.time.mean.each_ref().map(|runs| runs.iter().map(|ns| ns.round()).collect()).into()
    }

    /// Of the new side's time in all its runs. It is 0 if every execution was timed.
    pub fn part_per_sample(&self) -> f64 {
        self.exposure / self.time.mean[1].iter().sum::<f64>().max(1.0).powi(2)
    }

    pub fn is_thin(&self) -> bool {
        self.thin_ns > self.time.p10.iter().flatten().sum::<f64>() / 2.0
    }

    /// When undisturbed, its executions are alike, so that the quick ones can speak for them all.
    pub fn is_even(&self) -> bool {
        const MOST_MEAN_OVER_P10: f64 = 1.1;
        let Times { mean, p10 } = &self.time;
        let is_even = |(mean, p10): (&f64, &f64)| *mean <= MOST_MEAN_OVER_P10 * p10;
        (0..2).all(|side| mean[side].iter().zip(&p10[side]).any(is_even))
    }
}

/// Each run's sizes are set against their usual times, so a size that one run lacks moves nothing.
fn like_for_like(
    cells: &[Cell],
    amounts: &[Values],
    figure: fn(&Reading) -> u64,
    runs: Both<usize>,
) -> Values {
    let zeros = runs.map(|runs| vec![0.0; runs]);
    let (mut found, mut expected) = (zeros.clone(), zeros);
    let (mut executions, mut all_ns) = (0.0, 0.0);
    let is_timed = |reading: &Reading| reading.timed > 0 && figure(reading) > 0;
    for (cell, amounts) in cells.iter().zip(amounts) {
        let is_on_both = cell.iter().all(|side| side.iter().any(is_timed));
        let Some(usual_ns) = usual(&cell[0], figure).filter(|_| is_on_both) else { continue };
        let weight = amounts[0].iter().sum::<f64>();
        executions += weight;
        all_ns += weight * usual_ns;
        for (side, readings) in cell.iter().enumerate() {
            for (run, reading) in readings.iter().enumerate().filter(|(_, it)| is_timed(it)) {
                found[side][run] += weight * figure(reading) as f64;
                expected[side][run] += weight * usual_ns;
            }
        }
    }
    combine(&mut found, &expected, |found, expected| found / expected * all_ns / executions);
    found
}
