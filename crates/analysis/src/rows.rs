//! The sums behind one row of a report, which merge across processes.

use std::cmp::Reverse;

use gputime_trace::{Api, Launch};

use crate::bindings::BindingSums;
use crate::counters::CounterSums;
use crate::estimate::Total;
use crate::report::{decimal, whole_ns};
use crate::scan::{Series, add};
use crate::shaders::CodeSums;
use crate::waits::Waits;
use crate::{Group, Histogram, Launches, Row, Shape};

/// A row lists this many of its launch shapes.
const SHAPES_LISTED: usize = 16;

/// Its entries lie in one list, so that a large table has no slack and can shrink as it is emptied.
pub type Rows = indexmap::IndexMap<Group, RowSums, rustc_hash::FxBuildHasher>;

/// A count, with the total and distribution of the times.
#[derive(Default)]
pub struct Timed {
    pub count: u64,
    total: Total,
    histogram: Histogram,
    /// The weight in the histogram that is a mean, for want of single times.
    below_resolution: f64,
    shows_readings: bool,
    waits: Option<Box<Waits>>,
}

impl Timed {
    pub fn add_time(&mut self, series: &Series, total: &Total) {
        self.total.merge(total);
        if total.timed == 0 {
            return;
        }
        // Exact counts weigh strata better than their samples' weights do, but certain samples
        // stand only for themselves.
        let stands_for = if total.borrowed_ns > 0.0 { 0 } else { series.stratum.count() };
        let weight = stands_for.max(total.timed) as f64;
        self.shows_readings |= series.shows_readings;
        series
            .waits
            .iter()
            .for_each(|waits| self.waits.get_or_insert_default().merge(waits, weight));
        if total.is_below_resolution() && !series.shows_readings && series.histogram.weight() > 0.0
        {
            self.histogram.add(total.value_ns() / series.stratum.count().max(1) as f64, weight);
            self.below_resolution += weight;
        } else {
            self.histogram.merge(&series.histogram, weight);
        }
    }

    fn merge(&mut self, other: &Timed) {
        add(&mut self.count, other.count);
        self.total.merge(&other.total);
        self.below_resolution += other.below_resolution;
        self.shows_readings |= other.shows_readings;
        if let Some(waits) = &other.waits {
            self.waits.get_or_insert_default().merge(waits, waits.weight());
        }
        self.histogram.merge(&other.histogram, other.histogram.weight());
    }

    fn quantile_ns(&self, part: f64) -> Option<u64> {
        self.histogram.quantile(part).map(whole_ns)
    }
}

#[derive(Default)]
pub struct Transfers {
    bytes: u64,
    /// The bytes of those that have a time, and that time.
    timed_bytes: u64,
    ns: f64,
    has_sample: bool,
}

impl Transfers {
    pub fn add_bytes(&mut self, bytes: u64, have_time: bool) {
        add(&mut self.bytes, bytes);
        add(&mut self.timed_bytes, if have_time { bytes } else { 0 });
    }

    pub fn add_time(&mut self, total: &Total) {
        self.ns += total.value_ns();
        self.has_sample |= total.timed > 0;
    }

    fn merge(&mut self, other: &Transfers) {
        add(&mut self.bytes, other.bytes);
        add(&mut self.timed_bytes, other.timed_bytes);
        self.ns += other.ns;
        self.has_sample |= other.has_sample;
    }

    fn gb_per_s(&self) -> Option<f64> {
        (self.has_sample && self.ns > 0.0).then(|| self.timed_bytes as f64 / self.ns)
    }
}

#[derive(Default)]
pub struct RowSums {
    pub transfers: Transfers,
    symbol: Option<String>,
    launches: Vec<Launches>,
    pub code: Option<Box<CodeSums>>,
    pub bindings: Option<Box<BindingSums>>,
    pub counters: Option<Box<CounterSums>>,
    pub work: Timed,
    pub timed_as_pass: u64,
    pub elapsed_ns: Option<f64>,
    pub passes: Option<Box<Timed>>,
    pub submissions: Option<Box<Timed>>,
    pub frame_ns: Option<u64>,
}

impl RowSums {
    pub fn add_elapsed(&mut self, ns: Option<f64>) {
        if let Some(ns) = ns {
            *self.elapsed_ns.get_or_insert(0.0) += ns;
        }
    }

    /// Symbols in anonymous namespaces can have one name. The row then shows the least.
    pub fn add_symbol(&mut self, symbol: Option<&String>) {
        if symbol.is_some() && (self.symbol.is_none() || symbol < self.symbol.as_ref()) {
            self.symbol = symbol.cloned();
        }
    }

    pub fn add_launches(&mut self, api: Api, launch: &Launch, count: u64, ns: Option<f64>) {
        let (is_range, block) = (api == Api::OpenCl, launch.block.map(u64::from));
        let shape = Shape {
            grid: (!is_range).then_some(launch.grid),
            block: (!is_range).then_some(block),
            global_size: is_range.then_some(launch.grid),
            local_size: (is_range && block != [0; 3]).then_some(block),
            varies: launch.varies,
            registers: launch.registers,
            static_shared_bytes: launch.static_shared_bytes,
            dynamic_shared_bytes: (!is_range).then_some(launch.dynamic_shared_bytes),
            occupancy: launch.occupancy.map(decimal),
        };
        self.merge_launches(Launches { shape, count, total_ns: ns.map(whole_ns) });
    }

    fn merge_launches(&mut self, more: Launches) {
        let Some(known) = self.launches.iter_mut().find(|known| known.shape == more.shape) else {
            // Most rows have one shape, and a list would grow by four.
            self.launches.reserve_exact(self.launches.is_empty().into());
            return self.launches.push(more);
        };
        add(&mut known.count, more.count);
        more.total_ns.into_iter().for_each(|ns| add(known.total_ns.get_or_insert(0), ns));
    }

    pub fn merge(&mut self, other: RowSums) {
        self.transfers.merge(&other.transfers);
        self.add_symbol(other.symbol.as_ref());
        other.launches.into_iter().for_each(|launches| self.merge_launches(launches));
        other.code.into_iter().for_each(|code| self.code.get_or_insert_default().merge(*code));
        other
            .bindings
            .into_iter()
            .for_each(|all| self.bindings.get_or_insert_default().merge(*all));
        other
            .counters
            .into_iter()
            .for_each(|all| self.counters.get_or_insert_default().merge(*all));
        self.work.merge(&other.work);
        add(&mut self.timed_as_pass, other.timed_as_pass);
        self.add_elapsed(other.elapsed_ns);
        for (ours, theirs) in
            [(&mut self.passes, other.passes), (&mut self.submissions, other.submissions)]
        {
            if let Some(theirs) = theirs {
                ours.get_or_insert_default().merge(&theirs);
            }
        }
        self.frame_ns = self.frame_ns.max(other.frame_ns);
    }

    pub fn finish(mut self, group: Group, busy_ns: f64) -> Row {
        let total = &self.work.total;
        let estimate = total.estimate();
        let pass = self.passes.as_ref().and_then(|passes| passes.total.estimate());
        let submissions = self.submissions.map(|submissions| submissions.total);
        let elapsed_ns = self.elapsed_ns.filter(|_| estimate.is_some() && busy_ns > 0.0);
        let nonzero = |value: u64| (value > 0).then_some(value);
        let shapes = self.launches.len() as u64;
        self.launches.sort_by_key(|one| {
            (Reverse((one.total_ns, one.count)), one.shape.grid.or(one.shape.global_size))
        });
        self.launches.truncate(SHAPES_LISTED);
        if estimate.is_none() {
            self.launches.iter_mut().for_each(|launches| launches.total_ns = None);
        }
        let [queued_median_ns, submitted_median_ns, wait_median_ns] =
            self.work.waits.as_ref().map(|waits| waits.medians_ns()).unwrap_or_default();
        let is_divided = group.line.is_some() || group.function.is_some();
        let mut row = Row {
            group,
            symbol: self.symbol,
            count: self.work.count,
            count_is_estimate: (is_divided && total.timed < self.work.count).then_some(true),
            timed: total.timed,
            share: elapsed_ns.map(|ns| (ns / busy_ns).min(1.0)),
            elapsed_ns: elapsed_ns.map(whole_ns),
            total_ns: estimate.map(|estimate| whole_ns(estimate.total_ns)),
            total_ns_low: estimate.map(|estimate| whole_ns(estimate.low_ns)),
            total_ns_high: estimate.map(|estimate| whole_ns(estimate.high_ns)),
            median_ns: self.work.quantile_ns(0.5),
            p99_ns: self.work.quantile_ns(0.99),
            queued_median_ns,
            submitted_median_ns,
            wait_median_ns,
            median_is_reading: self.work.shows_readings.then_some(true),
            provisional: estimate.is_some_and(|estimate| estimate.provisional),
            below_resolution: self.work.below_resolution > self.work.histogram.weight() / 2.0,
            borrowed_ns: nonzero(whole_ns(total.borrowed_ns)),
            left_out: nonzero(total.left_out),
            timed_as_pass: nonzero(self.timed_as_pass),
            passes: self.passes.as_ref().map(|passes| passes.count),
            pass_ns: pass.map(|pass| whole_ns(pass.total_ns)),
            pass_ns_low: pass.map(|pass| whole_ns(pass.low_ns)),
            pass_ns_high: pass.map(|pass| whole_ns(pass.high_ns)),
            pass_median_ns: self.passes.and_then(|passes| passes.quantile_ns(0.5)),
            busy_ns: submissions
                .filter(|total| total.timed > 0 && total.left_out == 0)
                .map(|total| whole_ns(total.value_ns())),
            frame_ns: self.frame_ns,
            bytes: nonzero(self.transfers.bytes),
            gb_per_s: self.transfers.gb_per_s(),
            shapes: nonzero(shapes),
            launches: (shapes > 0).then_some(self.launches),
            ..Row::default()
        };
        row.histogram = row.median_ns.map(|_| self.work.histogram);
        self.code.into_iter().for_each(|code| code.describe_in(&mut row));
        self.bindings.into_iter().for_each(|all| all.describe_in(&mut row));
        self.counters.into_iter().for_each(|all| all.describe_in(&mut row));
        row
    }
}
