//! Turns the sums of one scanned file into that process's part of the report.

use gputime_trace::{Process, QueueId, Topic};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::estimate::Total;
use crate::gpu::{Gpu, TimedQueue};
use crate::grouping::Grouping;
use crate::hints::label_hint;
use crate::merge::Partial;
use crate::names::uuid_text;
use crate::ranks::Ranks;
use crate::report::{decimal, whole_ns};
use crate::scan::{Container, Role, Scan, add, cover};
use crate::shares::{QueueBusy, Shares};
use crate::steady::Activity;
use crate::{DeviceSummary, HostCalls, ProcessSummary, QueueSummary};

struct Settler<'a> {
    scan: &'a Scan<'a>,
    process: &'a Process,
    totals: &'a [Total],
    shares: &'a Shares,
}

/// What is worked out for each series of a scan.
pub struct Estimates {
    pub contexts: Vec<Context>,
    pub totals: Vec<Total>,
    shares: Shares,
}

impl Estimates {
    pub fn of(scan: &Scan) -> Self {
        let series = &scan.tally.series.values;
        let totals = |contexts: &[Context]| -> Vec<_> {
            series.iter().zip(contexts).map(|(one, context)| context.total(&one.stratum)).collect()
        };
        let mut contexts = Context::all(scan);
        let shares = Shares::divide(scan, &totals(&contexts));
        for (index, context) in contexts.iter_mut().enumerate() {
            let count = series[index].stratum.count().max(1) as f64;
            context.hidden_ns = shares.hidden_ns[index] / count;
            context.suspected_ns = shares.suspected_ns[index] / count;
        }
        Self { totals: totals(&contexts), contexts, shares }
    }

    /// Absent for a scan that has read nothing.
    pub fn grouping<'a>(&'a self, scan: &'a Scan<'a>) -> Option<Grouping<'a>> {
        let Self { contexts, totals, shares: Shares { elapsed_ns, .. } } = self;
        Some(Grouping { scan, process: scan.process.as_ref()?, contexts, totals, elapsed_ns })
    }
}

/// All but the rows. `ended` says whether the file has its end record.
pub fn settle(scan: &Scan, estimates: &Estimates, ended: bool) -> Partial {
    let mut partial = Partial { unended: !ended, work: scan.work, ..Partial::default() };
    partial.draws = scan.draws;
    partial.losses = scan.losses.clone();
    partial.notices = scan.notices.clone();
    if let Some(grouping) = estimates.grouping(scan) {
        let Estimates { contexts, totals, shares } = estimates;
        let short = scan.tally.series.iter().zip(contexts).filter(|((role, _), context)| {
            context.is_unresolved && matches!(role, Role::Direct { .. })
        });
        short.for_each(|((_, series), _)| add(&mut partial.short_commands, series.stratum.count()));
        partial.ranks = Ranks::of(&grouping);
        partial.lines = scan.origins.as_ref().map(|all| grouping.lines(all)).unwrap_or_default();
        let settler = Settler { scan, process: grouping.process, totals, shares };
        settler.add_queues(&mut partial);
        settler.add_frames_and_host_calls(&mut partial);
        settler.add_process(&mut partial, ended);
    }
    partial.report.in_flight = scan.in_flight.clone();
    partial
}

impl Settler<'_> {
    fn add_queues(&self, partial: &mut Partial) {
        let Scan { catalog, queues, .. } = self.scan;
        partial.run_alone_ns = self.shares.run_alone_ns;
        partial.attributed_ns = self.shares.elapsed_ns.iter().flatten().sum();
        let started = self.process.started_unix_ns;
        let mut streams = Activity::of_streams(self.scan, started, &self.shares.total_ns);
        for (id, state) in queues.iter() {
            let (Some(active), Some(QueueBusy { work, total })) =
                (&state.active, self.shares.queues.get(&id))
            else {
                continue;
            };
            let (queue, device) = (&catalog.queues[&id], catalog.device_of(id));
            let estimate = total.estimate();
            partial.busy_limit_ns += self.scan.busy_limit_ns(id);
            partial.busy.merge(total);
            partial.busy_work.merge(*work);
            partial.report.queues.push(QueueSummary {
                pid: self.process.pid,
                device: device.name.clone(),
                name: catalog.queue_name(id),
                family: queue.family,
                index: queue.index,
                submissions: work.submissions,
                direct_commands: (catalog.is_stream(id) || work.direct_commands > 0)
                    .then_some(work.direct_commands),
                busy_ns: estimate.map(|estimate| whole_ns(estimate.total_ns)),
                approximate_starts: state.approximate_starts,
                out_of_order: state.covered.is_some(),
                untimed: queue.untimed.clone(),
            });
            // A frame's last kernels may be followed by idle time that is still the frame's.
            let mut active = Some(active.clone());
            let frames = self.scan.chosen_frames().filter(|_| catalog.is_stream(id));
            frames.into_iter().for_each(|frames| cover(&mut active, frames));
            let sure_part = state.sure_part(total.value_ns());
            let active = active.map(|span| self.unix_ns(span.start)..self.unix_ns(span.end));
            let timed = estimate.zip(active.clone()).map(|(busy, active)| TimedQueue {
                least_ns: busy.total_ns * sure_part,
                least_low_ns: busy.low_ns.min(busy.total_ns * sure_part),
                active,
            });
            partial.add_gpu(Gpu {
                summary: DeviceSummary {
                    api: device.api.name(),
                    name: device.name.clone(),
                    driver: device.driver.clone(),
                    host: self.process.host.clone(),
                    uuid: uuid_text(device.uuid),
                    times_draws: device.times_draws,
                    ..DeviceSummary::default()
                },
                active,
                queues: timed.into_iter().collect(),
                busy: *total,
                launches: work.submissions.saturating_add(work.direct_commands),
                untimed: total
                    .left_out
                    .saturating_add(work.untimed_commands - work.untimed_small_transfers),
                activity: streams.remove(&id).unwrap_or_default().with_sure_part(sure_part),
            });
            partial.report.hints.extend(label_hint(device).filter(|_| !catalog.names_its_work));
        }
        partial.gpus.iter_mut().for_each(|gpu| gpu.activity.add_host(self.scan, started));
    }

    fn unix_ns(&self, ns: u64) -> u64 {
        self.process.started_unix_ns.saturating_add(ns)
    }

    fn add_frames_and_host_calls(&self, partial: &mut Partial) {
        let Scan { catalog, tally, frames, host, .. } = self.scan;
        let pid = self.process.pid;
        let describe = |container: Container| {
            let largest = || match tally.series.key(*self.shares.largest.get(&container)?) {
                Role::Commands { site, .. } => Some(catalog.site_name(site).short()),
                Role::StandIn(inner, _) => Some(catalog.pass_name(inner.pass?)),
                _ => None,
            };
            let name = container.pass.map(|pass| catalog.pass_name(pass)).or_else(largest);
            name.unwrap_or_else(|| format!("queue {}", catalog.queue_name(container.queue)))
        };
        partial.frame_times = frames.times.clone();
        partial.report.slow_frames = frames.explain(pid, catalog, tally, describe);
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
        for ((role, series), total) in self.scan.tally.series.iter().zip(self.totals) {
            match role {
                Role::Commands { .. } => add(&mut commands, series.stratum.count()),
                Role::Lifetime(container, _) => {
                    *lifetime_busy_ns.entry(container.queue).or_default() += total.value_ns();
                }
                _ => {}
            }
        }
        let busiest_ns = lifetime_busy_ns.into_values().fold(0.0, f64::max);
        if let Some(progress) = self.scan.progress.filter(|_| self.scan.work > 0) {
            let (run, gpu) = (progress.now.0 as f64, progress.gpu_overhead.0 as f64);
            // What a flight recorder dropped is taken to be like the rest.
            let kept = progress.now.since(self.scan.dropped_before).0.max(1) as f64;
            let idle = (run - busiest_ns * run / kept).max(0.0);
            let counters = self.scan.notices.get(&Topic::CountersTook).map_or(0.0, |&ns| ns as f64);
            partial.overhead.spent_ns = gpu + idle.min(progress.host_overhead.0 as f64) + counters;
            partial.overhead.run_ns = run;
        }
        let now = self.scan.progress.map_or(0, |progress| progress.now.0);
        cover(&mut partial.run, self.unix_ns(self.scan.dropped_before.0)..self.unix_ns(now));
        partial.modes.insert(self.process.mode);
        partial.report.processes.push(ProcessSummary {
            pid: self.process.pid,
            command: self.process.command.join(" "),
            host: self.process.host.clone(),
            rank: self.scan.rank(),
            ended,
            commands,
            frames: self.scan.frames.count,
            budget_pct: decimal(self.process.budget_pct),
            overhead_pct: partial.overhead.percent(),
        });
    }
}
