//! Sorts one process's series into the rows that the query asks for.

use gputime_trace::{Kind, Process};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::estimate::Total;
use crate::names::{queue_name, size_name};
use crate::rows::RowSums;
use crate::scan::{ByFrame, Catalog, Container, Interner, Role, Scan, Series, add};
use crate::{Dimension, Group};

/// One process's series, with what has been worked out for each.
pub struct Grouping<'a> {
    pub scan: &'a Scan<'a>,
    pub process: &'a Process,
    pub contexts: &'a [Context],
    pub totals: &'a [Total],
    pub elapsed_ns: &'a [Option<f64>],
}

pub fn name_of(role: Role, catalog: &Catalog) -> Option<String> {
    match role {
        Role::Commands { site, .. } => Some(catalog.site_name(site).to_owned()),
        Role::StandIn(container, _) => Some(catalog.pass_name(container.pass?)),
        _ => None,
    }
}

impl Grouping<'_> {
    pub fn rows(&self, by_frame: Option<ByFrame>) -> FxHashMap<Group, RowSums> {
        if let Some(by_frame) = by_frame {
            return self.rows_by_frame(by_frame);
        }
        let mut rows = FxHashMap::<Group, RowSums>::default();
        for (index, (role, series)) in self.scan.tally.series.iter().enumerate() {
            if let Some(group) = self.group(role) {
                self.add(rows.entry(group).or_default(), index, series, &self.totals[index]);
            }
        }
        rows
    }

    fn rows_by_frame(&self, by_frame: ByFrame) -> FxHashMap<Group, RowSums> {
        let ByFrame { counts, mut sampled } = by_frame;
        let mut groups = Interner::default();
        let series = self.scan.tally.series.iter();
        let group_of: Vec<_> =
            series.map(|(role, _)| Some(groups.intern(self.group(role)?))).collect();
        let mut rows = FxHashMap::<(usize, u64), RowSums>::default();
        let mut add = |index: usize, frame, part: &Series| {
            if let Some(group) = group_of[index] {
                let total = self.contexts[index].total(&part.stratum);
                self.add(rows.entry((group, frame)).or_default(), index, part, &total);
            }
        };
        for run in counts {
            for frame in run.frames {
                for &(index, count) in &run.counts {
                    let mut unsampled = Series::default();
                    let found = sampled.find((index, frame));
                    found
                        .map_or(&mut unsampled, |at| &mut sampled.values[at])
                        .stratum
                        .add_count(count);
                    if found.is_none() {
                        add(index, frame, &unsampled);
                    }
                }
            }
        }
        sampled.iter().for_each(|((index, frame), part)| add(index, frame, part));
        let finish = |((group, frame), mut row): ((usize, u64), RowSums)| {
            row.frame_ns = self.scan.frames.time_of(frame);
            (Group { frame: Some(frame), ..groups.values[group].clone() }, row)
        };
        rows.into_iter().map(finish).collect()
    }

    /// Adds all of the series at `index`, or its part in one frame.
    fn add(&self, row: &mut RowSums, index: usize, part: &Series, total: &Total) {
        let role = self.scan.tally.series.key(index);
        let whole_ns = self.totals[index].value_ns();
        let scale = if whole_ns > 0.0 { total.value_ns() / whole_ns } else { 0.0 };
        row.add_elapsed(self.elapsed_ns[index].map(|ns| ns * scale));
        let sums = match role {
            Role::Whole(Container { pass: Some(_), .. }, _) => row.passes.get_or_insert_default(),
            Role::Whole(..) => row.submissions.get_or_insert_default(),
            _ => &mut row.work,
        };
        let count = part.stratum.count();
        // Beside its own commands, a pass adds time but not to their count.
        if self.scan.query.shows_kind() || !matches!(role, Role::StandIn(..)) {
            add(&mut sums.count, count);
        }
        match role {
            Role::Commands { in_opaque_pass: true, .. } => add(&mut row.timed_as_pass, count),
            _ => sums.add_time(part, total),
        }
    }

    /// Absent for a series that is in no row.
    fn group(&self, role: Role) -> Option<Group> {
        let Scan { query, catalog, .. } = self.scan;
        let (queue, place, site) = match role {
            Role::Commands { queue, place, site, .. } => {
                (queue, place, Some(&catalog.sites[&site]))
            }
            Role::StandIn(container, place) | Role::Whole(container, place) => {
                (container.queue, place, None)
            }
            Role::Container(_) | Role::Lifetime(_) => return None,
        };
        // A pipeline can get its name after its first use.
        let renamed_to_match = || {
            let (filter, site) = query.filter.as_ref().zip(site)?;
            Some(filter.matches(catalog.site_name(site.id)))
        };
        let device = catalog.device_of(queue);
        (place.selected || renamed_to_match()?).then(|| Group {
            host: query.has(Dimension::Process).then(|| self.process.host.clone()),
            process: query.has(Dimension::Process).then_some(self.process.pid),
            frame: None,
            device: query.has(Dimension::Queue).then(|| device.name.clone()),
            queue: query.has(Dimension::Queue).then(|| queue_name(&catalog.queues[&queue])),
            label: place.label.map(|label| catalog.paths.values[label].clone()),
            pass: place.pass.map(|pass| catalog.pass_name(pass)),
            api: query.shows_kind().then(|| site.map_or(device.api, |site| site.api).name()),
            kind: query.shows_kind().then(|| site.map_or(Kind::Pass, |site| site.kind).name()),
            name: query.has(Dimension::Name).then(|| name_of(role, catalog)).flatten(),
            size: site.filter(|_| query.has(Dimension::Size)).map(|site| size_name(site.size)),
        })
    }
}
