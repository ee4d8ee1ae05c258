//! Compares the ranks of a job, and finds those that the others wait for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gputime_trace::is_collective;
use rustc_hash::FxHashMap;

use crate::estimate::{Estimate, Total};
use crate::grouping::Grouping;
use crate::report::whole_ns;
use crate::scan::{Role, add};
use crate::{Dimension, RankSummary, SlowKernel, Straggler};

/// A rank that differs from the median by less than this part is like the others.
const LEAST_EXCESS: f64 = 0.05;
/// A kernel with less than this part of a straggler's excess is not named.
const LEAST_KERNEL_PART: f64 = 0.05;
const KERNELS_NAMED: usize = 5;

#[derive(Default)]
struct Kernel {
    symbol: Option<String>,
    count: u64,
    total: Total,
}

#[derive(Default)]
struct Rank {
    host: String,
    processes: u32,
    work: Total,
    collectives: Total,
    /// All but the collectives, by name.
    kernels: FxHashMap<String, Kernel>,
}

#[derive(Default)]
pub struct Ranks(BTreeMap<u32, Rank>);

impl Ranks {
    /// Empty unless the query is by rank, and the process has one.
    pub fn of(grouping: &Grouping) -> Self {
        let (scan, catalog) = (grouping.scan, &grouping.scan.catalog);
        let Some(number) = scan.rank().filter(|_| scan.query.has(Dimension::Rank)) else {
            return Self::default();
        };
        let mut rank = Rank { host: grouping.process.host.clone(), ..Rank::default() };
        for ((role, series), total) in scan.tally.series.iter().zip(grouping.totals) {
            let (name, symbol) = match role {
                Role::Commands { site, in_opaque_pass: false, .. } => {
                    let name = catalog.site_name(site);
                    (Some(name.whole.clone()), name.symbol.clone())
                }
                Role::StandIn(of, _) => (of.pass.map(|pass| catalog.pass_name(pass)), None),
                _ => continue,
            };
            let Some(name) = name.filter(|_| grouping.group(role).is_some()) else { continue };
            if matches!(role, Role::Commands { .. }) && is_collective(&name) {
                rank.collectives.merge(total);
            } else {
                rank.work.merge(total);
                rank.add(name, Kernel { symbol, count: series.stratum.count(), total: *total });
            }
        }
        rank.processes = (!rank.kernels.is_empty()).into();
        Self([(number, rank)].into())
    }

    pub fn merge(&mut self, other: Ranks) {
        for (number, theirs) in other.0 {
            let ours = self.0.entry(number).or_default();
            ours.host = theirs.host;
            ours.processes += theirs.processes;
            ours.work.merge(&theirs.work);
            ours.collectives.merge(&theirs.collectives);
            theirs.kernels.into_iter().for_each(|(name, kernel)| ours.add(name, kernel));
        }
    }

    /// In the order of their numbers.
    pub fn finish(&self) -> Option<Vec<RankSummary>> {
        // Of two ranks, the healthy one works the less and waits the more.
        let typical_work = self.typical(|rank| &rank.work, |ns| ns);
        let typical_wait = self.typical(|rank| &rank.collectives, Reverse);
        let processes = median_by(self.0.values().map(|rank| rank.processes).collect(), |&it| it);
        let summary = |(&number, rank): (&u32, &Rank)| {
            let (work, wait) = (rank.work.estimate(), rank.collectives.estimate());
            let slow = work
                .zip(typical_work)
                .and_then(|(ours, typical)| self.excess(ours, typical, typical.total_ns));
            let late = wait.zip(typical_wait).and_then(|(ours, typical)| {
                self.excess(typical, ours, typical.total_ns + typical_work?.total_ns)
            });
            let behind = slow.or(late).map(|Excess { ns, .. }| Straggler {
                cause: if slow.is_some() { "gpu" } else { "late" },
                excess_ns: ns,
                kernels: slow.map(|_| self.slow_kernels(rank, ns)).unwrap_or_default(),
            });
            // One that was started again has its work twice.
            let is_sure = [slow, late].iter().flatten().any(|excess| excess.is_sure)
                && Some(rank.processes) <= processes;
            let (straggler, suspect) = if is_sure { (behind, None) } else { (None, behind) };
            RankSummary {
                rank: number,
                host: rank.host.clone(),
                processes: rank.processes,
                work_ns: work.map(|work| whole_ns(work.total_ns)),
                work_ns_low: work.map(|work| whole_ns(work.low_ns)),
                work_ns_high: work.map(|work| whole_ns(work.high_ns)),
                collective_ns: wait.map(|wait| whole_ns(wait.total_ns)),
                suspect,
                straggler,
            }
        };
        (!self.0.is_empty()).then(|| self.0.iter().map(summary).collect())
    }

    /// The median rank's total. It rests on all ranks' samples, so it has the margins of their sum.
    fn typical<K: Ord>(&self, part: fn(&Rank) -> &Total, order: fn(u64) -> K) -> Option<Estimate> {
        let (all, mut sum) = (|| self.0.values().map(part), Total::default());
        all().for_each(|total| sum.merge(total));
        let times = all().filter_map(|total| Some(total.estimate()?.total_ns));
        let (total_ns, sum) =
            (median_by(times.collect(), |&ns| order(whole_ns(ns)))?, sum.estimate()?);
        let scale = total_ns / sum.total_ns.max(1.0);
        Some(Estimate { total_ns, low_ns: sum.low_ns * scale, high_ns: sum.high_ns * scale, ..sum })
    }

    /// Absent if it is small beside `whole_of_ns`.
    fn excess(&self, more: Estimate, less: Estimate, whole_of_ns: f64) -> Option<Excess> {
        let ns = more.total_ns - less.total_ns;
        let margins_ns = (more.total_ns - more.low_ns) + (less.high_ns - less.total_ns);
        // One of many ranks leaves its 95% interval by chance. This is near Bonferroni's factor.
        let widening = (1.0 + (self.0.len() as f64).ln() / 2.0).sqrt();
        let is_sure = ns > widening * margins_ns;
        (ns > LEAST_EXCESS * whole_of_ns).then(|| Excess { ns: whole_ns(ns), is_sure })
    }

    fn slow_kernels(&self, rank: &Rank, excess_ns: u64) -> Vec<SlowKernel> {
        let least_ns = (LEAST_KERNEL_PART * excess_ns as f64) as u64;
        let time = |kernel: &Kernel| whole_ns(kernel.total.value_ns());
        let compare = |(name, kernel): (&String, &Kernel)| {
            let typical = |figure: &dyn Fn(&Kernel) -> u64| {
                let all = self.0.values().map(|rank| rank.kernels.get(name).map_or(0, figure));
                median_by(all.collect(), |&it| it).unwrap_or_default()
            };
            SlowKernel {
                name: name.clone(),
                symbol: kernel.symbol.clone(),
                count: kernel.count,
                total_ns: time(kernel),
                typical_count: typical(&|kernel| kernel.count),
                typical_ns: typical(&time),
            }
        };
        let extra_ns = |kernel: &SlowKernel| kernel.total_ns.saturating_sub(kernel.typical_ns);
        let large = rank.kernels.iter().filter(|(_, kernel)| time(kernel) > least_ns);
        let mut kernels: Vec<_> = large.map(compare).filter(|it| extra_ns(it) > least_ns).collect();
        kernels.sort_by(|a, b| (extra_ns(b), &a.name).cmp(&(extra_ns(a), &b.name)));
        kernels.truncate(KERNELS_NAMED);
        kernels
    }
}

impl Rank {
    fn add(&mut self, name: String, more: Kernel) {
        let kernel = self.kernels.entry(name).or_default();
        kernel.symbol = more.symbol;
        add(&mut kernel.count, more.count);
        kernel.total.merge(&more.total);
    }
}

#[derive(Clone, Copy)]
struct Excess {
    ns: u64,
    is_sure: bool,
}

/// Of two in the middle, the first.
fn median_by<T: Copy, K: Ord>(mut values: Vec<T>, key: impl Fn(&T) -> K) -> Option<T> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by_key(middle, key).1)
}
