//! Simulated runs of a program on a noisy machine.

use gputime_analysis::compare::{self, *};

#[derive(Clone, Copy)]
pub struct World {
    /// The time of row n is in proportion to 1/n.
    pub rows: usize,
    /// The deviation from run to run of each row by itself, and of all rows together.
    pub noise: f64,
    /// The machine slows by this much with each run.
    pub drift: f64,
    /// The chance with each run that it jumps between two speeds, 30% apart.
    pub jumps: f64,
    /// The chance that a whole run, and that one row in a run, takes up to three times as long.
    pub outliers: f64,
    /// The chance that a whole run takes 1.8 times as long, as on a core that is shared.
    pub shared: f64,
    /// The new side's noise, over the base's.
    pub new_noise: f64,
    /// The chance that a row has no time in a run.
    pub untimed: f64,
}

pub const QUIET: World = World {
    rows: 10,
    noise: 0.01,
    drift: 0.0,
    jumps: 0.0,
    outliers: 0.0,
    shared: 0.0,
    new_noise: 1.0,
    untimed: 0.0,
};

pub struct Trial {
    world: World,
    random: fastrand::Rng,
    /// Of the first row.
    slowdown: f64,
    sides: Both<Side>,
    has_jumped: bool,
}

impl Trial {
    pub fn new(world: World, slowdown: f64, seed: u64) -> Self {
        let row = |number| Row {
            name: format!("kernel {number}"),
            sizes: vec![Size { size: String::new(), runs: Vec::new() }],
            ..Row::default()
        };
        let side = Side { rows: (1..=world.rows).map(row).collect(), ..Side::default() };
        let random = fastrand::Rng::with_seed(seed);
        Self { world, random, slowdown, sides: [side.clone(), side], has_jumped: false }
    }

    fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.random.f64()).ln()).sqrt();
        radius * (std::f64::consts::TAU * self.random.f64()).cos()
    }

    fn disturbance(&mut self, side: usize) -> f64 {
        let World { noise, outliers, new_noise, .. } = self.world;
        let outlier =
            if self.random.f64() < outliers { 1.0 + 2.0 * self.random.f64() } else { 1.0 };
        (noise * [1.0, new_noise][side] * self.normal()).exp() * outlier
    }

    fn run(&mut self, side: usize) {
        let now = self.sides[0].runs.len() + self.sides[1].runs.len();
        self.has_jumped ^= self.random.f64() < self.world.jumps;
        let level =
            (1.0 + self.world.drift).powi(now as i32) * if self.has_jumped { 1.3 } else { 1.0 };
        let is_shared = self.world.shared > 0.0 && self.random.f64() < self.world.shared;
        let machine = level * if is_shared { 1.8 } else { 1.0 } * self.disturbance(side);
        for index in 0..self.world.rows {
            let planted = if (side, index) == (1, 0) { 1.0 + self.slowdown } else { 1.0 };
            let ns = 1e8 / (index + 1) as f64 * planted * machine * self.disturbance(side);
            let mean_ns = (ns * (1.0 + self.world.noise * self.normal().abs())) as u64;
            let reading =
                Reading { count: 100, in_frames: 0, timed: 50, mean_ns, p10_ns: ns as u64 };
            let is_untimed = self.world.untimed > 0.0 && self.random.f64() < self.world.untimed;
            let reading =
                if is_untimed { Reading { count: 100, ..Reading::default() } } else { reading };
            self.sides[side].rows[index].sizes[0].runs.push(reading);
        }
        let run = Run { started_unix_us: Some(now as u64), busy_factor: 1.0, ..Run::default() };
        self.sides[side].runs.push(run);
    }

    fn judge(&self, risk: Risk) -> Comparison {
        compare::compare(self.sides.each_ref(), &Options::default(), risk).unwrap()
    }

    /// As `gputime compare` runs them.
    pub fn by_turns(mut self, most_runs: usize) -> Comparison {
        let (mut first, mut result) = (0, None);
        for Look { runs, risk } in looks(most_runs) {
            for pair in self.sides[0].runs.len()..runs {
                first = if pair % 2 == 0 { self.random.usize(..2) } else { 1 - first };
                [first, 1 - first].into_iter().for_each(|side| self.run(side));
            }
            if result.insert(self.judge(risk)).verdict != Verdict::Inconclusive {
                break;
            }
        }
        result.unwrap()
    }

    /// All the base's runs, and then all the new side's.
    pub fn apart(mut self, runs: Both<usize>) -> Comparison {
        (0..2).for_each(|side| (0..runs[side]).for_each(|_| self.run(side)));
        self.judge(Risk::WHOLE)
    }
}
