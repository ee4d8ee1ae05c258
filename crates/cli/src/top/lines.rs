//! The rows of all processes, filtered, grouped and sorted as the user has chosen.

use std::collections::HashMap;
use std::ops::Add;

use gputime_analysis::live::{Moment, Rates};
use gputime_analysis::{Dimension, Filter, Group, ProcessSummary, Row};
use gputime_trace::Kind;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Now,
    Rate,
    Each,
    Total,
    Count,
}

impl Order {
    pub fn next(self) -> Self {
        match self {
            Self::Now => Self::Rate,
            Self::Rate => Self::Each,
            Self::Each => Self::Total,
            Self::Total => Self::Count,
            Self::Count => Self::Now,
        }
    }
}

/// Only the figures that add up are set.
#[derive(Default)]
pub struct Line {
    pub row: Row,
    pub now: Option<Rates>,
    /// The part of `now.count` that has a time.
    timed_per_second: f64,
}

fn sum<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(Add::add)
}

impl Line {
    /// The bounds are summed, which can only widen the interval.
    fn add(&mut self, row: &Row, now: Option<Rates>) {
        let ours = &mut self.row;
        // Where kinds are not told apart, a pass or graph is with the commands that it stands for.
        let is_mixed = ours.group.kind.is_none();
        let is_whole =
            [Kind::Pass, Kind::Graph].iter().any(|kind| row.group.kind == Some(kind.name()));
        let is_counted = !(is_mixed && is_whole);
        ours.count = ours.count.saturating_add(if is_counted { row.count } else { 0 });
        ours.provisional |= row.provisional;
        if ours.group.name.is_some() && ours.symbol.is_none() {
            ours.symbol.clone_from(&row.symbol);
        }
        for (ours, theirs) in [
            (&mut ours.elapsed_ns, row.elapsed_ns),
            (&mut ours.total_ns, row.total_ns),
            (&mut ours.total_ns_low, row.total_ns_low),
            (&mut ours.total_ns_high, row.total_ns_high),
            (&mut ours.left_out, row.left_out),
        ] {
            *ours = ours.iter().copied().chain(theirs).reduce(u64::saturating_add);
        }
        if !is_mixed {
            ours.timed_as_pass = sum(ours.timed_as_pass, row.timed_as_pass);
        }
        if let Some(theirs) = now {
            let ours = self.now.get_or_insert_default();
            ours.total = sum(ours.total, theirs.total);
            ours.elapsed = sum(ours.elapsed, theirs.elapsed);
            let has_time = theirs.total.is_some() || is_mixed && row.timed_as_pass.is_some();
            let count = if is_counted { theirs.count } else { 0.0 };
            ours.count += count;
            self.timed_per_second += if has_time { count } else { 0.0 };
        }
    }

    /// The recent mean.
    pub fn each_ns(&self) -> Option<f64> {
        let total = self.now?.total.filter(|&total| total > 0.0 && self.timed_per_second > 0.0)?;
        Some(1e9 * total / self.timed_per_second)
    }

    fn figure(&self, order: Order) -> f64 {
        let figure = match order {
            Order::Now => self.now.and_then(|now| now.elapsed),
            Order::Rate => self.now.map(|now| now.count),
            Order::Each => self.each_ns(),
            Order::Total => self.row.total_ns.map(|ns| ns as f64),
            Order::Count => Some(self.row.count as f64),
        };
        figure.unwrap_or(0.0)
    }
}

fn regroup(group: &Group, process: &ProcessSummary, by: &[Dimension]) -> Group {
    let has = |dimension| by.contains(&dimension);
    let kept = |dimension, text: &Option<String>| text.as_ref().filter(|_| has(dimension)).cloned();
    let has_kind = has(Dimension::Name) || has(Dimension::Kind);
    Group {
        rank: process.rank.filter(|_| has(Dimension::Rank)),
        host: has(Dimension::Process).then(|| process.host.clone()),
        process: has(Dimension::Process).then_some(process.pid),
        device: kept(Dimension::Queue, &group.device),
        uuid: kept(Dimension::Queue, &group.uuid),
        queue: kept(Dimension::Queue, &group.queue),
        label: kept(Dimension::Label, &group.label),
        pass: kept(Dimension::Pass, &group.pass),
        api: group.api.filter(|_| has_kind),
        kind: group.kind.filter(|_| has_kind),
        name: kept(Dimension::Name, &group.name),
        size: kept(Dimension::Size, &group.size),
        ..Group::default()
    }
}

pub fn lines(
    processes: &[Moment],
    by: &[Dimension],
    filter: Option<&Filter>,
    order: Order,
) -> Vec<Line> {
    let matches = |Group { name, label, pass, .. }: &Group| {
        let mut texts = [name, label, pass].into_iter().flatten();
        filter.is_none_or(|filter| texts.any(|text| filter.matches(text)))
    };
    let mut grouped = HashMap::<Group, Line>::new();
    for moment in processes {
        for (row, now) in moment.rows().into_iter().filter(|(row, _)| matches(&row.group)) {
            let empty = |group: &Group| Line {
                row: Row { group: group.clone(), ..Row::default() },
                ..Line::default()
            };
            let group = regroup(&row.group, moment.process(), by);
            grouped.entry(group).or_insert_with_key(empty).add(row, now);
        }
    }
    let busy_ns: f64 =
        processes.iter().flat_map(|one| one.report.busy_ns).map(|ns| ns as f64).sum();
    let mut lines: Vec<_> = grouped.into_values().collect();
    for Line { row, .. } in &mut lines {
        row.share = row.elapsed_ns.filter(|_| busy_ns > 0.0).map(|ns| ns as f64 / busy_ns);
    }
    lines.sort_by(|a, b| {
        let by_figure = |order| b.figure(order).total_cmp(&a.figure(order));
        by_figure(order).then(by_figure(Order::Total)).then_with(|| a.row.group.cmp(&b.row.group))
    });
    lines
}
