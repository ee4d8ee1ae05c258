//! The amount of work for which times are compared.

use serde::Serialize;

use super::matching::Cell;
use super::shift::median;
use super::{Both, Reading, Side};

/// Runs that last a fixed time are this alike in length, as a logarithm.
const SAME_LENGTH: f64 = 0.02;
/// Counts that vary by less than this part are those of fixed work, with some polling.
const LEAST_VARIATION: f64 = 0.002;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Frame,
    Run,
    /// The base's numbers of executions on both sides: a program that runs for a fixed time
    /// launches a faster kernel more often.
    Execution,
}

impl Basis {
    pub const ALL: &[Self] = &[Self::Frame, Self::Run, Self::Execution];

    pub fn name(self) -> &'static str {
        match self {
            Self::Frame => "frame",
            Self::Run => "run",
            Self::Execution => "execution",
        }
    }

    pub(super) fn suited_to(sides: Both<&Side>, shared: &Shared) -> Self {
        if have_frames(sides) {
            return Self::Frame;
        }
        let lengths = sides.map(|side| side.runs.iter().map(|run| run.active_ns as f64).collect());
        let [length, work, time] = [&lengths, &shared.work, &shared.time].map(|sides| {
            let [base, new] = sides.clone().map(|runs| median(runs).unwrap_or(0.0).max(1.0));
            (new / base).ln()
        });
        let differs = |a: f64, b: f64| (a - b).abs() > LEAST_VARIATION * a;
        let varies = shared.work.iter().any(|runs| runs.iter().any(|&work| differs(work, runs[0])));
        let lasts_as_long = length.abs() < SAME_LENGTH.max(work.abs() / 2.0);
        // Either the counts follow the speed from run to run, or they make up for a change in it.
        let compensates = work.abs() > SAME_LENGTH && time / work < 0.5;
        let is_fixed_time = lasts_as_long && (varies || compensates);
        if is_fixed_time { Self::Execution } else { Self::Run }
    }
}

pub fn have_frames(sides: Both<&Side>) -> bool {
    sides.iter().flat_map(|side| &side.runs).all(|run| run.frames > 0)
}

/// For each run, sums over the sizes that both sides have.
pub struct Shared {
    /// Their counts, each weighed by a time that is the same in all runs.
    work: Both<Vec<f64>>,
    time: Both<Vec<f64>>,
}

fn is_shared(cell: &Cell) -> bool {
    cell.iter().all(|side| side.iter().any(|reading| reading.count > 0))
}

impl Shared {
    pub fn of<'a>(cells: impl Iterator<Item = &'a Cell>, runs: Both<usize>) -> Self {
        let zeros = runs.map(|runs| vec![0.0; runs]);
        let (mut work, mut time) = (zeros.clone(), zeros);
        for cell in cells.filter(|cell| is_shared(cell)) {
            let usual_ns = cell[0].iter().map(|reading| reading.p10_ns as f64);
            let usual_ns = median(usual_ns.collect()).unwrap_or(0.0);
            for (side, readings) in cell.iter().enumerate() {
                for (run, reading) in readings.iter().enumerate() {
                    work[side][run] += reading.count as f64 * usual_ns;
                    time[side][run] += reading.count as f64 * reading.p10_ns as f64;
                }
            }
        }
        Self { work, time }
    }
}

/// Turns counts into executions for each unit of the basis.
pub struct Amounts {
    basis: Basis,
    /// For each run: how many units it held.
    units: Both<Vec<f64>>,
}

impl Amounts {
    pub fn new(basis: Basis, sides: Both<&Side>, shared: &Shared) -> Self {
        let usual_work = median(shared.work[0].clone()).filter(|&work| work > 0.0);
        let units = |side: usize, run: usize| match basis {
            Basis::Frame => sides[side].runs[run].frames as f64,
            Basis::Run => 1.0,
            Basis::Execution => {
                usual_work.map_or(1.0, |usual| shared.work[side][run].max(1.0) / usual)
            }
        };
        let of_side =
            |side: usize| (0..sides[side].runs.len()).map(|run| units(side, run)).collect();
        Self { basis, units: [0, 1].map(of_side) }
    }

    pub fn of(&self, cell: &Cell) -> Both<Vec<f64>> {
        let count = |it: &Reading| if self.basis == Basis::Frame { it.in_frames } else { it.count };
        let mut amounts: Both<Vec<f64>> = [0, 1].map(|side| {
            let runs = cell[side].iter().zip(&self.units[side]);
            runs.map(|(reading, units)| count(reading) as f64 / units).collect()
        });
        let is_everywhere = cell.iter().flatten().all(|reading| reading.count > 0);
        if self.basis == Basis::Execution && is_everywhere {
            let usual = median(cell[0].iter().map(|reading| reading.count as f64).collect());
            amounts.iter_mut().for_each(|runs| runs.fill(usual.unwrap_or(0.0)));
        }
        amounts
    }
}
