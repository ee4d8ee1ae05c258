//! Sorts one process's series into the rows that the query asks for.

use std::borrow::Borrow;

use gputime_trace::{Kind, Process};

use crate::context::Context;
use crate::estimate::Total;
use crate::names::{size_name, uuid_text};
use crate::rows::{RowSums, Rows};
use crate::scan::{Container, Place, Role, Scan, Series, add};
use crate::shaders::Code;
use crate::{Dimension, Group};

/// One process's series, with what has been worked out for each.
pub struct Grouping<'a> {
    pub scan: &'a Scan<'a>,
    pub process: &'a Process,
    pub contexts: &'a [Context],
    pub totals: &'a [Total],
    pub elapsed_ns: &'a [Option<f64>],
}

impl Grouping<'_> {
    /// Unless they are by frame or by origin. `series` are the scan's own.
    pub fn rows(&self, series: impl IntoIterator<Item: Borrow<Series>>) -> Rows {
        let mut rows = Rows::with_capacity_and_hasher(self.totals.len(), Default::default());
        for (index, series) in series.into_iter().enumerate() {
            if let Some(group) = self.group(self.scan.tally.series.key(index)) {
                let (row, series) = (rows.entry(group).or_default(), series.borrow());
                self.add(row, index, series, &self.totals[index]);
                row.transfers.add_bytes(series.bytes, self.has_time(index));
            }
        }
        for (index, ((series, _), &count)) in self.scan.bound.counts.iter().enumerate() {
            if let Some(group) = self.group(self.scan.tally.series.key(series)) {
                self.add_bound(rows.entry(group).or_default(), index, count);
            }
        }
        rows
    }

    /// `index` is into the scan's counts of bound commands.
    pub fn add_bound(&self, row: &mut RowSums, index: usize, count: u64) {
        let (bound, sums) = (&self.scan.bound, row.bindings.get_or_insert_default());
        sums.add(bound.counts.key(index).1.map(|set| &bound.sets[&set]), count);
    }

    pub fn has_time(&self, index: usize) -> bool {
        self.totals[index].left_out == 0
            && matches!(
                self.scan.tally.series.key(index),
                Role::Commands { in_opaque_pass: false, .. }
            )
    }

    /// What a row says of its commands beyond their number and time.
    fn describe(&self, row: &mut RowSums, index: usize, count: u64, total: &Total) {
        let Scan { query, catalog, tally, .. } = self.scan;
        let Role::Commands { site, .. } = tally.series.key(index) else { return };
        let has_time = self.has_time(index);
        if has_time && self.contexts[index].moves_bytes {
            row.transfers.add_time(total);
        }
        if query.has(Dimension::Shader)
            && let Some(code) = Code::of(catalog, &catalog.sites[&site])
        {
            let ns = if has_time { total.value_ns() } else { 0.0 };
            row.code.get_or_insert_default().add(code, ns, count);
        }
        if query.tells_programs_apart() {
            row.add_symbol(catalog.site_name(site).symbol.as_ref());
            if let Some(variants) = catalog.counters.get(&site).filter(|_| count > 0) {
                row.counters.get_or_insert_default().add(variants, count);
            }
            if let Some(launch) = catalog.launches.get(&site) {
                row.add_launches(
                    catalog.sites[&site].api,
                    launch,
                    count,
                    has_time.then(|| total.value_ns()),
                );
            }
        }
    }

    /// Of the busy time, for a part of the series at `index`.
    pub fn elapsed_of(&self, index: usize, part: &Total) -> Option<f64> {
        let whole_ns = self.totals[index].value_ns();
        let scale = if whole_ns > 0.0 { part.value_ns() / whole_ns } else { 0.0 };
        self.elapsed_ns[index].map(|ns| ns * scale)
    }

    /// Adds all of the series at `index`, or its part in one frame or from one line.
    pub fn add(&self, row: &mut RowSums, index: usize, part: &Series, total: &Total) {
        let role = self.scan.tally.series.key(index);
        row.add_elapsed(self.elapsed_of(index, total));
        self.describe(row, index, part.stratum.count(), total);
        let sums = match role {
            Role::Whole(Container { pass: Some(_), .. }, _) => row.passes.get_or_insert_default(),
            Role::Whole(..) | Role::Direct { .. } => row.submissions.get_or_insert_default(),
            _ => &mut row.work,
        };
        let count = part.stratum.count();
        // Beside its own commands, a pass adds time but not to their count.
        let query = self.scan.query;
        if query.shows_kind() || query.needs_stacks() || !matches!(role, Role::StandIn(..)) {
            add(&mut sums.count, count);
        }
        match role {
            Role::Commands { in_opaque_pass: true, .. } => add(&mut row.timed_as_pass, count),
            Role::Direct { .. } => {
                // As in the queue's busy time, commands with no time leave the rest standing.
                let mut total = *total;
                total.left_out = 0;
                sums.add_time(part, &total);
            }
            _ => sums.add_time(part, total),
        }
    }

    /// Absent for a series that is in no row.
    pub fn group(&self, role: Role) -> Option<Group> {
        let Scan { query, catalog, .. } = self.scan;
        let (queue, place, site, pass) = match role {
            Role::Commands { queue, place, site, .. } => {
                (queue, place, Some(&catalog.sites[&site]), None)
            }
            Role::StandIn(of, place) | Role::Whole(of, place) => (of.queue, place, None, of.pass),
            Role::Direct { queue, .. } if query.rows_hold_submissions() => {
                (queue, Place::ANYWHERE, None, None)
            }
            Role::Direct { .. } | Role::Container(_) | Role::Lifetime(..) => return None,
        };
        let kind = site.map(|site| site.kind).or(pass.map(|pass| catalog.passes.values[pass].kind));
        let name = || match site {
            Some(site) => Some(catalog.site_name(site.id).whole.clone()),
            None => pass.map(|pass| catalog.pass_name(pass)),
        };
        let shader = || site.and_then(|site| Some(Code::of(catalog, site)?.key())).or_else(name);
        // A pipeline can get its name after its first use.
        let renamed_to_match = || {
            let (filter, site) = query.filter.as_ref().zip(site)?;
            Some(filter.matches(&catalog.site_name(site.id).whole))
        };
        let device = catalog.device_of(queue);
        (place.selected || renamed_to_match()?).then(|| Group {
            rank: self.scan.rank().filter(|_| query.has(Dimension::Rank)),
            host: query.has(Dimension::Process).then(|| self.process.host.clone()),
            process: query.has(Dimension::Process).then_some(self.process.pid),
            frame: None,
            device: query.has(Dimension::Queue).then(|| device.name.clone()),
            uuid: query.has(Dimension::Queue).then(|| uuid_text(device.uuid)),
            queue: query.has(Dimension::Queue).then(|| catalog.queue_name(queue)),
            label: place.label.map(|label| catalog.paths.values[label].clone()),
            pass: place.pass.map(|pass| catalog.pass_name(pass)),
            api: query.shows_kind().then(|| site.map_or(device.api, |site| site.api).name()),
            kind: kind.filter(|_| query.shows_kind()).map(Kind::name),
            name: query.has(Dimension::Name).then(name).flatten(),
            shader: query.has(Dimension::Shader).then(shader).flatten(),
            size: site.filter(|_| query.has(Dimension::Size)).map(|site| size_name(site.size)),
            ..Group::default()
        })
    }
}
