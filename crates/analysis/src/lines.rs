//! Divides rows among the lines that gave their commands, and sums up each line's time and waits.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gputime_trace::SiteId;
use rustc_hash::FxHashMap;

use crate::estimate::{Division, Part, Pools, Total};
use crate::grouping::Grouping;
use crate::report::whole_ns;
use crate::rows::Rows;
use crate::scan::{Origins, Role, Series, Source, WaitSum};
use crate::stacks::UNKNOWN;
use crate::{Group, LineSummary, NoticeSummary, Report, WaitSummary};

/// A report lists this many lines apart from its rows, and as many that waited.
const LINES_LISTED: usize = 20;

/// What every report says of lines, whatever its rows are.
#[derive(Default)]
pub struct Lines {
    /// Each with its part of the busy time.
    totals: FxHashMap<String, (Total, f64)>,
    waits: FxHashMap<String, WaitSum>,
    unreadable: BTreeSet<String>,
    pub has_stacks: bool,
}

impl Grouping<'_> {
    /// Visits each origin's part of each series that is in a row.
    fn each_part(&self, origins: &Origins, mut visit: impl FnMut(usize, &Group, &Source, Part)) {
        let (all, unknown) = (&self.scan.tally.series, Source::of([].into(), self.scan.query));
        let site_of = |index| {
            if let Role::Commands { site, .. } = all.key(index) { Some(site) } else { None }
        };
        let mut lenders = FxHashMap::<SiteId, Pools>::default();
        for (&index, division) in &origins.divisions {
            site_of(index).inspect(|&site| division.lend_to(lenders.entry(site).or_default()));
        }
        let (undivided, no_pools) = (Division::default(), Pools::new());
        for (index, (role, series)) in all.iter().enumerate() {
            let is_work = matches!(role, Role::Commands { .. } | Role::StandIn(..));
            let Some(group) = is_work.then(|| self.group(role)).flatten() else { continue };
            let (count, total) = (series.stratum.count(), self.totals[index]);
            let lent = site_of(index).and_then(|site| lenders.get(&site)).unwrap_or(&no_pools);
            let parts =
                origins.divisions.get(&index).unwrap_or(&undivided).parts(count, &total, lent);
            if parts.is_empty() {
                let histogram = series.histogram.clone();
                visit(index, &group, &unknown, Part { origin: 0, count, total, histogram });
            }
            parts
                .into_iter()
                .for_each(|part| visit(index, &group, &origins.all.values[part.origin], part));
        }
    }

    pub fn rows_by_origin(&self, origins: &Origins) -> Rows {
        let mut rows = Rows::default();
        self.each_part(origins, |index, group, origin, Part { count, total, histogram, .. }| {
            let (Source { line, function, stack }, whole) =
                (origin.clone(), &self.scan.tally.series.values[index]);
            let name = group.name.clone().or_else(|| line.clone()).or_else(|| function.clone());
            let row =
                rows.entry(Group { name, line, function, stack, ..group.clone() }).or_default();
            let mut part =
                Series { histogram, shows_readings: whole.shows_readings, ..Series::default() };
            part.stratum.add_count(count);
            self.add(row, index, &part, &total);
            let bytes = whole.bytes as f64 * count as f64 / whole.stratum.count().max(1) as f64;
            row.transfers.add_bytes(bytes.round() as u64, self.has_time(index));
        });
        rows
    }

    pub fn lines(&self, origins: &Origins) -> Lines {
        let has_stacks = !origins.all.values.is_empty();
        let mut lines =
            Lines { unreadable: origins.symbols.missing.clone(), has_stacks, ..Lines::default() };
        if has_stacks && !self.scan.query.needs_stacks() {
            self.each_part(origins, |index, _, origin, part| {
                let (total, elapsed_ns) =
                    lines.totals.entry(origin.line.clone().unwrap_or_default()).or_default();
                if !matches!(
                    self.scan.tally.series.key(index),
                    Role::Commands { in_opaque_pass: true, .. }
                ) {
                    total.merge(&part.total);
                    *elapsed_ns += self.elapsed_of(index, &part.total).unwrap_or(0.0);
                }
            });
        }
        for (origin, sum) in origins.waits.within(&self.scan.host) {
            let line = origins.all.values[origin].line.clone();
            line.into_iter().for_each(|line| lines.waits.entry(line).or_default().merge(sum));
        }
        lines
    }
}

impl Lines {
    pub fn merge(&mut self, other: Lines) {
        for (line, (total, elapsed_ns)) in other.totals {
            let ours = self.totals.entry(line).or_default();
            ours.0.merge(&total);
            ours.1 += elapsed_ns;
        }
        other
            .waits
            .into_iter()
            .for_each(|(line, sum)| self.waits.entry(line).or_default().merge(sum));
        self.unreadable.extend(other.unreadable);
        self.has_stacks |= other.has_stacks;
    }

    pub fn describe_in(self, report: &mut Report, busy_ns: f64) {
        let summarise = |(line, (total, elapsed_ns)): (String, (Total, f64))| {
            let estimate = total.estimate()?;
            Some(LineSummary {
                line,
                share: (busy_ns > 0.0).then(|| (elapsed_ns / busy_ns).min(1.0)),
                total_ns: whole_ns(estimate.total_ns),
                total_ns_low: whole_ns(estimate.low_ns),
                total_ns_high: whole_ns(estimate.high_ns),
                provisional: estimate.provisional,
            })
        };
        let lines =
            self.totals.into_iter().filter(|(line, _)| line != UNKNOWN).filter_map(summarise);
        report.lines = largest(lines.collect(), |it| (it.total_ns, it.line.clone()));
        let waits = self.waits.into_iter().map(|(line, sum)| WaitSummary {
            line,
            count: sum.calls.round() as u64,
            sampled: sum.sampled,
            total_ns: whole_ns(sum.total_ns),
            longest_ns: sum.longest_ns,
        });
        report.waits = largest(waits.collect(), |it| (it.total_ns, it.line.clone()));
        report.notices.extend(self.unreadable.into_iter().map(|path| NoticeSummary {
            topic: "no_symbols",
            count: 1,
            text: format!("no names or lines in {path}, which has changed since the run or is not on this machine"),
            remedy: Some("read the trace once where that build is, and copy the whole folder"),
            minor: false,
        }));
    }
}

fn largest<T>(mut all: Vec<T>, key: fn(&T) -> (u64, String)) -> Option<Vec<T>> {
    all.sort_by_cached_key(|one| Reverse(key(one)));
    all.truncate(LINES_LISTED);
    (!all.is_empty()).then_some(all)
}
