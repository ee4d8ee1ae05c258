//! Frame times, and what made the slowest frames slow.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use gputime_trace::{ClassId, HostCall, HostTime, ThreadId};
use rustc_hash::FxHashMap;

use crate::report::whole_ns;
use crate::scan::{Catalog, Container, Role, Tally, add};
use crate::{Cause, Histogram, SlowFrame};

pub const SLOW_FRAMES_KEPT: usize = 5;
/// A frame is slow if it takes this many times the median.
pub const SLOW_FACTOR: f64 = 1.5;
/// Work on the GPU can delay a present this many frames later.
const FRAMES_IN_FLIGHT: u64 = 3;
/// A cause must account for this part of a frame's delay.
const LEAST_CAUSE: f64 = 0.2;
/// Bounds the details held for frames whose end is not yet known.
const MAX_OPEN_FRAMES: usize = 100_000;
/// A host can run far ahead of a stream, so this many of the longest samples are kept by their times.
const LONGEST_KEPT: usize = 16;
/// Host calls that are only a symptom when the GPU's own work was slow.
const WAITS: [HostCall; 4] = [HostCall::Wait, HostCall::Copy, HostCall::Acquire, HostCall::Present];

#[derive(Default)]
struct Details {
    host_ns: BTreeMap<(ThreadId, HostCall), f64>,
    /// By the series of the pass, submission or direct commands.
    gpu_ns: BTreeMap<usize, f64>,
    /// Submissions and direct commands.
    launches: u64,
    timed_launches: u64,
}

struct LongSample {
    span: Range<u64>,
    frame: u64,
    series: usize,
}

#[derive(Default)]
pub struct FrameLog {
    pub count: u64,
    pub times: Histogram,
    /// Each frame's time, if asked for.
    each: Option<FxHashMap<u64, u64>>,
    /// Times, numbers and ends, the longest first.
    slowest: Vec<(Reverse<u64>, u64, u64)>,
    /// The longest first.
    longest: Vec<LongSample>,
    /// Only for the slowest frames, those just before them, and frames that may yet be either.
    details: BTreeMap<u64, Details>,
    open_from: u64,
    /// Over all frames but the first, which includes loading.
    host_ns: FxHashMap<(ThreadId, HostCall), f64>,
}

/// The frames whose work on the GPU can delay this one.
pub fn lead_up(frame: u64) -> std::ops::RangeInclusive<u64> {
    frame.saturating_sub(FRAMES_IN_FLIGHT)..=frame
}

fn precedes_any(slowest: &[(Reverse<u64>, u64, u64)], frame: u64) -> bool {
    slowest.iter().any(|&(_, slow, _)| lead_up(slow).contains(&frame))
}

impl FrameLog {
    pub fn new(keep_each: bool) -> Self {
        Self { each: keep_each.then(FxHashMap::default), ..Self::default() }
    }

    pub fn time_of(&self, frame: u64) -> Option<u64> {
        self.each.as_ref()?.get(&frame).copied()
    }

    fn details(&mut self, frame: u64) -> Option<&mut Details> {
        let open = frame >= self.open_from && self.details.len() < MAX_OPEN_FRAMES;
        (open || precedes_any(&self.slowest, frame)).then(|| self.details.entry(frame).or_default())
    }

    pub fn count_launches(&mut self, frames: Range<u64>, each: u64) {
        for frame in frames {
            if let Some(details) = self.details(frame) {
                add(&mut details.launches, each);
            }
        }
    }

    pub fn add_gpu_time(&mut self, frame: u64, series: usize, is_launch: bool, ns: f64) {
        if let Some(details) = self.details(frame) {
            *details.gpu_ns.entry(series).or_default() += ns;
            details.timed_launches += u64::from(is_launch);
        }
    }

    pub fn add_stream_time(&mut self, frame: u64, series: usize, span: Range<u64>) {
        let length = |span: &Range<u64>| span.end - span.start;
        if self.longest.get(LONGEST_KEPT - 1).is_none_or(|last| length(&last.span) < length(&span))
        {
            let at = self.longest.partition_point(|other| length(&other.span) >= length(&span));
            self.longest.insert(at, LongSample { span, frame, series });
            self.longest.truncate(LONGEST_KEPT);
        }
    }

    pub fn add_host_time(&mut self, time: &HostTime) {
        let (key, ns) = ((time.thread, time.call), time.total.0 as f64);
        if time.frame > 0 {
            *self.host_ns.entry(key).or_default() += ns;
        }
        if let Some(details) = self.details(time.frame) {
            *details.host_ns.entry(key).or_default() += ns;
        }
    }

    pub fn end_frame(&mut self, frame: u64, ns: Option<u64>, end: u64) {
        self.count += 1;
        let Some(ns) = ns else { return };
        self.times.add(ns as f64, 1.0);
        if let Some(each) = &mut self.each {
            each.insert(frame, ns);
        }
        let entry = (Reverse(ns), frame, end);
        self.slowest.insert(self.slowest.partition_point(|&other| other < entry), entry);
        self.slowest.truncate(SLOW_FRAMES_KEPT);
    }

    /// Drops the details that cannot explain a slow frame, now that all before `next` have ended.
    pub fn forget_before(&mut self, next: u64) {
        self.open_from = *lead_up(next).start();
        let open = self.details.split_off(&self.open_from);
        self.details.retain(|&frame, _| precedes_any(&self.slowest, frame));
        self.details.extend(open);
    }

    pub fn explain(
        &self,
        pid: u32,
        catalog: &Catalog,
        tally: &Tally,
        name_of: impl Fn(Container) -> String,
    ) -> Vec<SlowFrame> {
        let Some(typical_ns) = self.times.quantile(0.5) else { return Vec::new() };
        let slow = self.slowest.iter().filter(|(ns, ..)| ns.0 as f64 > SLOW_FACTOR * typical_ns);
        slow.map(|&(Reverse(frame_ns), frame, end)| {
            let least_ns = whole_ns(LEAST_CAUSE * (frame_ns as f64 - typical_ns)).max(1);
            let mut causes = self.host_causes(frame, catalog);
            causes.extend(self.gpu_causes(frame, end - frame_ns..end, catalog, tally, &name_of));
            causes.retain(|cause| excess_ns(cause) >= least_ns);
            let is_wait = |cause: &Cause| {
                cause.thread.is_some() && WAITS.map(HostCall::name).contains(&&*cause.name)
            };
            causes.sort_by_key(|cause| (is_wait(cause), Reverse(excess_ns(cause))));
            let mut lead_up = self.details.range(lead_up(frame));
            let gpu_timed = lead_up.all(|(_, one)| one.timed_launches >= one.launches);
            SlowFrame { pid, frame, frame_ns, typical_ns: whole_ns(typical_ns), gpu_timed, causes }
        })
        .collect()
    }

    fn host_causes(&self, frame: u64, catalog: &Catalog) -> Vec<Cause> {
        let other_frames = (self.times.weight() - 1.0).max(1.0);
        let calls = self.details.get(&frame).into_iter().flat_map(|details| &details.host_ns);
        let cause = |(key @ &(thread, call), &ns): (&(ThreadId, HostCall), &f64)| Cause {
            kind: "host",
            name: call.name().to_owned(),
            thread: Some(catalog.thread_name(thread)),
            frame,
            total_ns: whole_ns(ns),
            typical_ns: whole_ns(self.host_ns.get(key).map_or(0.0, |all| all - ns) / other_frames),
        };
        calls.map(cause).collect()
    }

    fn gpu_causes(
        &self,
        slow_frame: u64,
        span: Range<u64>,
        catalog: &Catalog,
        tally: &Tally,
        name_of: impl Fn(Container) -> String,
    ) -> Vec<Cause> {
        let mut found = Vec::new();
        let lately = self.details.range(lead_up(slow_frame)).flat_map(|(&frame, details)| {
            details.gpu_ns.iter().map(move |(&series, &ns)| (frame, series, ns))
        });
        let earlier = self.longest.iter().filter(|long| {
            let overlap =
                long.span.end.min(span.end).saturating_sub(long.span.start.max(span.start));
            long.frame < *lead_up(slow_frame).start()
                && 2 * overlap > long.span.end - long.span.start
        });
        let earlier = earlier.map(|it| (it.frame, it.series, (it.span.end - it.span.start) as f64));
        for (frame, index, ns) in lately.chain(earlier) {
            let series = &tally.series.values[index];
            let (container, kind, name, executions) = match tally.series.key(index) {
                Role::Container(of) => {
                    let kind = match of.pass {
                        _ if catalog.is_stream(of.queue) => "graph",
                        Some(_) => "pass",
                        None => "submission",
                    };
                    (of, kind, name_of(of), executions(tally, of))
                }
                Role::Direct { site, queue } => {
                    let of = Container { queue, class: ClassId::DIRECT, pass: None };
                    (of, "command", catalog.site_name(site).short(), series.stratum.count())
                }
                _ => continue,
            };
            // Rounded, as work that most frames lack takes no time in a typical one.
            let per_frame = (executions as f64 / self.count as f64).round();
            let cause = Cause {
                kind,
                name,
                thread: None,
                frame,
                total_ns: whole_ns(ns),
                typical_ns: whole_ns(series.histogram.quantile(0.5).unwrap_or(0.0) * per_frame),
            };
            found.push((container, cause));
        }
        let is_explained_by_its_passes = |submission: Container, whole: &Cause| {
            let passes = found.iter().filter(|(pass, cause)| {
                pass.pass.is_some()
                    && Container { pass: None, ..*pass } == submission
                    && cause.frame == whole.frame
            });
            let explained: f64 = passes.map(|(_, cause)| excess_ns(cause) as f64).sum();
            explained >= excess_ns(whole) as f64 / 2.0
        };
        let kept = found.iter().filter(|(container, cause)| {
            container.pass.is_some() || !is_explained_by_its_passes(*container, cause)
        });
        kept.map(|(_, cause)| cause.clone()).collect()
    }
}

/// Of a class of submissions, or of a pass in whichever class it ran.
fn executions(tally: &Tally, of: Container) -> u64 {
    let alike = |other: Container| other == of || of.pass.is_some() && other.pass == of.pass;
    let all = tally
        .series
        .iter()
        .filter(|(role, _)| matches!(*role, Role::Container(other) if alike(other)));
    all.map(|(_, series)| series.stratum.count()).fold(0, u64::saturating_add)
}

fn excess_ns(cause: &Cause) -> u64 {
    cause.total_ns.saturating_sub(cause.typical_ns)
}
