//! How much of each step of time a track's slices cover, for where they are left out.

use std::ops::Range;

use serde::Serialize;

#[derive(Clone, Copy, Default)]
struct Step {
    covered_ns: f32,
    /// By a majority vote, which is right if any row has half of the time.
    main_row: Option<u32>,
    lead_ns: f32,
}

pub struct Load {
    start: u64,
    step_ns: u64,
    steps: Vec<Step>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadData {
    start: u64,
    step_ns: u64,
    percent: Vec<u8>,
    name: Vec<i64>,
}

impl Load {
    pub fn new(span: &Range<u64>, steps: usize) -> Self {
        let step_ns = span.end.saturating_sub(span.start) / steps as u64 + 1;
        Self { start: span.start, step_ns, steps: vec![Step::default(); steps] }
    }

    pub fn add(&mut self, start: u64, ns: u64, row: Option<u32>) {
        let (mut from, mut left) = (start.saturating_sub(self.start), ns.max(1));
        while left > 0
            && let Some(step) = self.steps.get_mut((from / self.step_ns) as usize)
        {
            let inside = left.min(self.step_ns - from % self.step_ns);
            step.covered_ns += inside as f32;
            step.lead_ns += if step.main_row == row { inside as f32 } else { -(inside as f32) };
            if step.lead_ns < 0.0 {
                (step.main_row, step.lead_ns) = (row, -step.lead_ns);
            }
            (from, left) = (from.saturating_add(inside), left - inside);
        }
    }

    pub fn data(&self) -> LoadData {
        let percent =
            |step: &Step| (100.0 * step.covered_ns / self.step_ns as f32).ceil().min(100.0);
        LoadData {
            start: self.start,
            step_ns: self.step_ns,
            percent: self.steps.iter().map(|step| percent(step) as u8).collect(),
            name: self.steps.iter().map(|step| step.main_row.map_or(-1, i64::from)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_are_shared_between_the_steps_that_they_touch() {
        let mut load = Load::new(&(1000..1399), 4);
        for (start, ns, row) in [(1000, 10, 7), (1050, 175, 3), (1230, 50, 7)] {
            load.add(start, ns, Some(row));
        }
        let LoadData { percent, name, .. } = load.data();
        assert_eq!((percent, name), (vec![60, 100, 75, 0], vec![3, 3, 7, -1]));
    }
}
