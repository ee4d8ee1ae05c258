//! Turns the sums of one scanned file into that process's part of the report.

use gputime_trace::{Kind, Process, ProgramId, QueueId, SiteId, SizeClass};
use rustc_hash::FxHashMap;

use crate::estimate::{Guess, Pool, Total};
use crate::hints::label_hint;
use crate::merge::{Gpu, Partial};
use crate::names::{queue_name, size_name};
use crate::report::whole_ns;
use crate::scan::{Catalog, Container, PassShape, Place, Role, Scan, add, cover};
use crate::shares::Shares;
use crate::{DeviceSummary, Dimension, Group, HostCalls, ProcessSummary, QueueSummary};

/// Series that may lend each other a mean.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kin {
    Site(SiteId),
    Pass(QueueId, PassShape),
}

fn kin_of(role: Role, catalog: &Catalog) -> Option<Kin> {
    match role {
        Role::Commands { site, in_opaque_pass: false, .. } => Some(Kin::Site(site)),
        Role::StandIn(Container { queue, pass, .. }, _) => {
            Some(Kin::Pass(queue, catalog.passes.values[pass?].shape))
        }
        _ => None,
    }
}

/// The total of each series, with borrowed times where it has no random sample.
fn totals(scan: &Scan) -> Vec<Total> {
    let (catalog, all) = (&scan.catalog, &scan.tally.series);
    let mut pools = FxHashMap::<Kin, Pool>::default();
    for (role, series) in all.iter() {
        if let Some(kin) = kin_of(role, catalog) {
            pools.entry(kin).or_default().merge(series.stratum.pool());
        }
    }
    let own = |kin| pools.get(&kin).and_then(Pool::guess);
    let mut sizes = FxHashMap::<(ProgramId, Kind), Vec<(SizeClass, Guess)>>::default();
    for site in catalog.sites.values() {
        if let Some(guess) = own(Kin::Site(site.id)) {
            sizes.entry((site.program, site.kind)).or_default().push((site.size, guess));
        }
    }
    let nearest_size = |kin| {
        let Kin::Site(site) = kin else { return None };
        let site = &catalog.sites[&site];
        let others = sizes.get(&(site.program, site.kind))?.iter();
        let others = others.map(|&(size, guess)| (size_ratio(size, site.size), size, guess));
        let (ratio, _, guess) = others.min_by_key(|&(ratio, size, _)| (ratio, size))?;
        Some(guess.widened(ratio as f64))
    };
    let borrowed = |role| kin_of(role, catalog).and_then(|kin| own(kin).or(nearest_size(kin)));
    all.iter().map(|(role, series)| series.stratum.total(borrowed(role))).collect()
}

/// How many times larger one size may be than the other.
fn size_ratio(a: SizeClass, b: SizeClass) -> u64 {
    const IF_UNKNOWN: u64 = 16;
    match a.range().and(b.range()) {
        Some(_) => 1 << a.index().abs_diff(b.index()),
        None => IF_UNKNOWN,
    }
}

struct Settler<'a> {
    scan: &'a Scan<'a>,
    process: &'a Process,
    totals: Vec<Total>,
    shares: Shares,
}

/// `ended` says whether the file has its end record.
pub fn settle(mut scan: Scan, ended: bool) -> Partial {
    let mut partial = Partial { unended: !ended, work: scan.work, ..Partial::default() };
    partial.losses = std::mem::take(&mut scan.losses);
    partial.report.in_flight = std::mem::take(&mut scan.in_flight);
    if let Some(process) = &scan.process {
        let totals = totals(&scan);
        let shares = Shares::divide(&scan.tally, &totals);
        let settler = Settler { scan: &scan, process, totals, shares };
        settler.add_rows(&mut partial);
        settler.add_queues(&mut partial);
        settler.add_frames_and_host_calls(&mut partial);
        settler.add_process(&mut partial, ended);
    }
    partial
}

impl Settler<'_> {
    fn add_rows(&self, partial: &mut Partial) {
        let Scan { query, catalog, tally, frames, .. } = self.scan;
        for (index, (role, series)) in tally.series.iter().enumerate() {
            let (queue, place) = match role {
                Role::Commands { queue, place, .. } => (queue, place),
                Role::StandIn(container, place) | Role::Whole(container, place) => {
                    (container.queue, place)
                }
                Role::Container(_) | Role::Lifetime(_) => continue,
            };
            // A pipeline can get its name after its first use.
            let renamed_to_match = matches!((role, &query.filter),
                (Role::Commands { site, .. }, Some(filter)) if filter.matches(catalog.site_name(site)));
            if !place.selected && !renamed_to_match {
                continue;
            }
            let (count, total) = (series.stratum.count(), &self.totals[index]);
            let row = partial.rows.entry(self.group(role, queue, place)).or_default();
            row.frame_ns = place.frame.and_then(|frame| frames.each.as_ref()?.get(&frame).copied());
            row.add_elapsed(self.shares.elapsed_ns[index]);
            let sums = match role {
                Role::Whole(Container { pass: Some(_), .. }, _) => {
                    &mut **row.passes.get_or_insert_default()
                }
                Role::Whole(..) => &mut **row.submissions.get_or_insert_default(),
                _ => &mut row.work,
            };
            // Beside its own commands, a pass adds time but not to their count.
            if query.shows_kind() || !matches!(role, Role::StandIn(..)) {
                add(&mut sums.count, count);
            }
            match role {
                Role::Commands { in_opaque_pass: true, .. } => add(&mut row.timed_as_pass, count),
                _ => sums.add_time(series, total),
            }
        }
    }

    fn name_of(&self, role: Role) -> Option<String> {
        match role {
            Role::Commands { site, .. } => Some(self.scan.catalog.site_name(site).to_owned()),
            Role::StandIn(container, _) => Some(self.scan.catalog.pass_name(container.pass?)),
            _ => None,
        }
    }

    fn group(&self, role: Role, queue: QueueId, place: Place) -> Group {
        let Scan { query, catalog, .. } = self.scan;
        let device = catalog.device_of(queue);
        let site = match role {
            Role::Commands { site, .. } => Some(&catalog.sites[&site]),
            _ => None,
        };
        Group {
            host: query.has(Dimension::Process).then(|| self.process.host.clone()),
            process: query.has(Dimension::Process).then_some(self.process.pid),
            frame: place.frame,
            device: query.has(Dimension::Queue).then(|| device.name.clone()),
            queue: query.has(Dimension::Queue).then(|| queue_name(&catalog.queues[&queue])),
            label: place.label.map(|label| catalog.paths.values[label].clone()),
            pass: place.pass.map(|pass| catalog.pass_name(pass)),
            api: query.shows_kind().then(|| site.map_or(device.api, |site| site.api).name()),
            kind: query.shows_kind().then(|| site.map_or(Kind::Pass, |site| site.kind).name()),
            name: query.has(Dimension::Name).then(|| self.name_of(role)).flatten(),
            size: site.filter(|_| query.has(Dimension::Size)).map(|site| size_name(site.size)),
        }
    }

    fn add_queues(&self, partial: &mut Partial) {
        let Scan { catalog, queues, .. } = self.scan;
        partial.run_alone_ns = self.shares.run_alone_ns;
        partial.attributed_ns = self.shares.elapsed_ns.iter().flatten().sum();
        for (id, state) in queues.iter() {
            let (Some(active), Some(busy)) = (&state.active, self.shares.queues.get(&id)) else {
                continue;
            };
            let (queue, device) = (&catalog.queues[&id], catalog.device_of(id));
            let busy_ns = busy.total.estimate().map(|estimate| estimate.total_ns);
            partial.busy.merge(&busy.total);
            partial.report.queues.push(QueueSummary {
                pid: self.process.pid,
                device: device.name.clone(),
                name: queue_name(queue),
                family: queue.family,
                index: queue.index,
                submissions: busy.submissions,
                busy_ns: busy_ns.map(whole_ns),
                untimed: queue.untimed.clone(),
            });
            partial.add_gpu(Gpu {
                summary: DeviceSummary {
                    api: device.api.name(),
                    name: device.name.clone(),
                    driver: device.driver.clone(),
                    host: self.process.host.clone(),
                    uuid: format!("{:032x}", u128::from_be_bytes(device.uuid)),
                    times_draws: device.times_draws,
                    ..DeviceSummary::default()
                },
                active: Some(self.unix_ns(active.start)..self.unix_ns(active.end)),
                queue_busy_ns: busy_ns.into_iter().collect(),
                submissions: busy.submissions,
                untimed_submissions: busy.total.left_out,
            });
            partial.report.hints.extend(label_hint(device).filter(|_| !catalog.names_its_work));
        }
    }

    fn unix_ns(&self, ns: u64) -> u64 {
        self.process.started_unix_ns.saturating_add(ns)
    }

    fn add_frames_and_host_calls(&self, partial: &mut Partial) {
        let Scan { catalog, tally, frames, host, .. } = self.scan;
        let pid = self.process.pid;
        let name_of = |container: Container| {
            let largest = || self.name_of(tally.series.key(*self.shares.largest.get(&container)?));
            let name = container.pass.map(|pass| catalog.pass_name(pass)).or_else(largest);
            name.unwrap_or_else(|| {
                format!("queue {}", queue_name(&catalog.queues[&container.queue]))
            })
        };
        partial.frame_times = frames.times.clone();
        partial.report.slow_frames = frames.explain(pid, catalog, tally, name_of);
        partial.report.host_calls.extend(host.iter().map(|(&(thread, call), sum)| HostCalls {
            pid,
            tid: thread.0,
            thread: catalog.thread_name(thread),
            call: call.name(),
            count: sum.calls,
            total_ns: sum.total_ns,
            longest_ns: sum.longest_ns,
        }));
    }

    fn add_process(&self, partial: &mut Partial, ended: bool) {
        let mut commands = 0;
        let mut lifetime_busy_ns = FxHashMap::<QueueId, f64>::default();
        for ((role, series), total) in self.scan.tally.series.iter().zip(&self.totals) {
            match role {
                Role::Commands { .. } => add(&mut commands, series.stratum.count()),
                Role::Lifetime(container) => {
                    *lifetime_busy_ns.entry(container.queue).or_default() += total.value_ns();
                }
                _ => {}
            }
        }
        let busiest_ns = lifetime_busy_ns.into_values().fold(0.0, f64::max);
        if let Some(progress) = self.scan.progress.filter(|_| self.scan.work > 0) {
            let (run, gpu) = (progress.now.0 as f64, progress.gpu_overhead.0 as f64);
            let idle = (run - busiest_ns).max(0.0);
            partial.overhead.spent_ns = gpu + idle.min(progress.host_overhead.0 as f64);
            partial.overhead.run_ns = run;
        }
        let now = self.scan.progress.map_or(0, |progress| progress.now.0);
        cover(&mut partial.run, self.unix_ns(0)..self.unix_ns(now));
        partial.modes.insert(self.process.mode);
        partial.report.processes.push(ProcessSummary {
            pid: self.process.pid,
            command: self.process.command.join(" "),
            host: self.process.host.clone(),
            ended,
            commands,
            frames: self.scan.frames.count,
            // Widening the binary fraction would print 0.1 as 0.10000000149.
            budget_pct: (f64::from(self.process.budget_pct) * 1e4).round() / 1e4,
            overhead_pct: partial.overhead.percent(),
        });
    }
}
