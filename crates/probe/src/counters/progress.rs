//! How far the counters of one variant have come.

use std::path::Path;
use std::{fs, process};

use gputime_measure::counters::Value;
use gputime_measure::counters::source::Statistic;
use gputime_trace::Kind;

use super::rounds;
use super::scheme::{Scheme, is_witness, is_zero};

/// GPUs count some invocations a little differently each time.
const TOLERANCE: f64 = 0.01;

/// One pass of one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub group: usize,
    pub pass: u32,
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64) {
        *self = Self { sum: self.sum + value * weight, weight: self.weight + weight };
    }

    fn get(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

pub struct Progress {
    pub executions: u64,
    pub varies: bool,
    /// For each of the plan's inputs.
    inputs: Vec<Mean>,
    /// For each statistic.
    witnesses: Vec<Mean>,
    /// For each group: the rounds that have been read in any run, and begun and ended in this one.
    read: Vec<f64>,
    begun: Vec<usize>,
    ended: Vec<usize>,
    /// The next turn of a group that has had only some of its passes.
    open: Option<Turn>,
    /// How many like commands followed the last one that took a turn, in its buffer.
    followers: u64,
    /// Nothing is due until it has had this many executions.
    deferred_until: u64,
}

impl Progress {
    pub fn new(scheme: &Scheme) -> Self {
        Self {
            executions: 0,
            varies: false,
            inputs: vec![Mean::default(); scheme.plan.inputs().len()],
            witnesses: vec![Mean::default(); Statistic::ALL.len()],
            read: vec![0.0; scheme.groups.len()],
            begun: vec![0; scheme.groups.len()],
            ended: vec![0; scheme.groups.len()],
            open: None,
            followers: 0,
            deferred_until: 0,
        }
    }

    /// The turn that is due, after its round: the lower that is, the more it is needed.
    pub fn next(&self) -> Option<(usize, Turn)> {
        (self.executions >= self.deferred_until).then_some(())?;
        if let Some(turn) = self.open {
            return Some((self.begun[turn.group] - 1, turn));
        }
        let groups = 0..self.begun.len();
        let group = groups.min_by_key(|&group| (self.begun[group], self.read[group] as u64))?;
        let round = self.begun[group];
        (self.executions > rounds::execution(round)).then_some((round, Turn { group, pass: 0 }))
    }

    /// Whether a turn that is due falls on a command that so many counted ones follow.
    pub fn falls_before(&self, followers: u64, turn: Turn) -> bool {
        match turn.pass {
            0 => {
                self.executions.saturating_sub(followers)
                    > rounds::execution(self.begun[turn.group])
            }
            _ => followers <= self.followers,
        }
    }

    pub fn take(&mut self, scheme: &Scheme, Turn { group, pass }: Turn, followers: u64) {
        self.followers = followers;
        self.begun[group] += usize::from(pass == 0);
        self.open =
            (pass + 1 < scheme.groups[group].passes).then_some(Turn { group, pass: pass + 1 });
    }

    /// The turn's round will never be read, and is due again.
    pub fn abandon(&mut self, turn: Turn) {
        self.begun[turn.group] = self.begun[turn.group].saturating_sub(1);
        self.open = None;
    }

    /// For when trying was dear and failed, so that work which can never have counters runs freely.
    pub fn defer(&mut self) {
        self.deferred_until = self.executions.saturating_mul(2);
    }

    /// Of the round that is being read.
    fn weight(&self, group: usize) -> f64 {
        rounds::stretch(self.ended[group]) as f64
    }

    pub fn add_statistics(
        &mut self,
        scheme: &Scheme,
        group: usize,
        kind: Kind,
        counts: &[(Statistic, u64)],
    ) {
        let weight = self.weight(group);
        for &(statistic, count) in counts.iter().filter(|(it, _)| is_witness(*it)) {
            let (witness, count) = (&mut self.witnesses[statistic as usize], count as f64);
            self.varies |=
                witness.get().is_some_and(|mean| (count - mean).abs() > TOLERANCE * mean);
            witness.add(count, weight);
        }
        for (mean, input) in self.inputs.iter_mut().zip(scheme.plan.inputs()) {
            let Some(statistic) = Statistic::named(&input.name) else { continue };
            let count = counts.iter().find(|(it, _)| *it == statistic).map(|&(_, count)| count);
            count
                .or(is_zero(statistic, kind).then_some(0))
                .inspect(|&count| mean.add(count as f64, weight));
        }
    }

    pub fn add_group(&mut self, scheme: &Scheme, group: usize, values: &[Option<Value>]) {
        let weight = self.weight(group);
        self.read[group] += 1.0;
        self.ended[group] += 1;
        for (&input, value) in scheme.groups[group].inputs.iter().zip(values) {
            value.inspect(|value| self.inputs[input].add(value.as_f64(), weight));
        }
    }

    pub fn passes_left(&self, scheme: &Scheme) -> u32 {
        let taken =
            |group| self.open.filter(|turn| turn.group == group).map_or(0, |turn| turn.pass);
        let unread = (0..self.read.len()).filter(|&group| self.read[group] == 0.0);
        unread.map(|group| scheme.groups[group].passes - taken(group)).sum()
    }

    pub fn means(&self) -> Vec<Option<Value>> {
        self.inputs.iter().map(|mean| mean.get().map(Value::F64)).collect()
    }

    fn kept_numbers(&mut self) -> Vec<&mut f64> {
        let means = self.inputs.iter_mut().chain(&mut self.witnesses);
        means.flat_map(|mean| [&mut mean.sum, &mut mean.weight]).chain(&mut self.read).collect()
    }

    /// If it fails, the next run makes no progress, which the command reports.
    pub fn save(&mut self, path: &Path) {
        let mut bytes = vec![u8::from(self.varies)];
        bytes.extend(self.kept_numbers().into_iter().flat_map(|number| number.to_le_bytes()));
        let draft = path.with_extension(process::id().to_string());
        let _ = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
    }

    pub fn load(&mut self, path: &Path) {
        let (bytes, numbers) = (fs::read(path).unwrap_or_default(), self.kept_numbers());
        if let Some((&varies, rest)) = bytes.split_first()
            && let (words, []) = rest.as_chunks()
            && words.len() == numbers.len()
        {
            numbers
                .into_iter()
                .zip(words)
                .for_each(|(number, &word)| *number = f64::from_le_bytes(word));
            self.varies = varies != 0;
        }
    }
}
