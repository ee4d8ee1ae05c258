//! The result of an analysis. Its fields are those of `report --format json`, where a value that
//! was not measured is left out. `docs/reference.md` describes each.

use serde::Serialize;

use crate::stacks::CallStack;
use crate::{Counters, Health, Histogram, Limit, Statistics};

/// Declares structs that serialise without their absent fields.
macro_rules! sparse {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize)]
        pub struct $name {$(
            $(#[$doc])*
            #[serde(skip_serializing_if = "Field::is_absent")]
            pub $field: $type,
        )*}
    )*};
}

trait Field {
    fn is_absent(&self) -> bool {
        false
    }
}

impl<T> Field for Option<T> {
    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

impl<T> Field for Vec<T> {}
impl Field for &str {}
impl Field for String {}
impl Field for Group {}
impl Field for Shape {}
impl Field for Bound {}
impl Field for Statistics {}

impl Field for bool {}
impl Field for u32 {}
impl Field for u64 {}
impl Field for f64 {}

/// What limits a program's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Gpu,
    Both,
    /// The GPU often idles. The next five are told apart only on streams.
    Host,
    Launch,
    Wait,
    Copy,
    Allocate,
    Load,
    #[default]
    Unknown,
}

sparse! {
    Report {
        /// `mixed` if the processes differ.
        mode: &'static str,
        complete: bool,
        dropped: u64,
        overhead_pct: Option<f64>,
        frames: u64,
        /// From the start of the first process to the last write, whatever the window.
        duration_ns: u64,
        /// Summed over queues.
        busy_ns: Option<u64>,
        busy_ns_low: Option<u64>,
        busy_ns_high: Option<u64>,
        /// Submissions that `busy_ns` leaves out.
        untimed_submissions: u64,
        /// The same for direct commands on streams, and those of them that are small transfers.
        untimed_commands: u64,
        untimed_small_transfers: u64,
        /// Those of them that a software driver of OpenGL cannot time, as they are too short.
        untimed_short_commands: u64,
        /// Busy time that is in no row's share: gaps, barriers and commands with no time.
        unattributed_ns: Option<u64>,
        /// Run-alone times, over the time of the passes and submissions that hold them.
        overlap: Option<f64>,
        processes: Vec<ProcessSummary>,
        devices: Vec<DeviceSummary>,
        queues: Vec<QueueSummary>,
        frame_time: Option<FrameTime>,
        slow_frames: Vec<SlowFrame>,
        host_calls: Vec<HostCalls>,
        /// Those with the most GPU time, unless the rows are by line or function.
        lines: Option<Vec<LineSummary>>,
        waits: Option<Vec<WaitSummary>>,
        losses: Vec<LossSummary>,
        notices: Vec<NoticeSummary>,
        damaged: Vec<Damage>,
        in_flight: Vec<InFlight>,
        hints: Vec<Hint>,
        /// For `--by rank`.
        ranks: Option<Vec<RankSummary>>,
        rows: Vec<Row>,
    }

    /// What tells one row from another. Only the dimensions asked for are present.
    #[derive(Eq, Hash, PartialOrd, Ord)]
    Group {
        rank: Option<u32>,
        host: Option<String>,
        process: Option<u32>,
        frame: Option<u64>,
        device: Option<String>,
        uuid: Option<String>,
        queue: Option<String>,
        label: Option<String>,
        pass: Option<String>,
        api: Option<&'static str>,
        kind: Option<&'static str>,
        name: Option<String>,
        shader: Option<String>,
        size: Option<String>,
        line: Option<String>,
        function: Option<String>,
        #[serde(skip)]
        stack: Option<CallStack>,
    }

    Row {
        #[serde(flatten)]
        group: Group,
        /// The mangled form of a name that was demangled.
        symbol: Option<String>,
        count: u64,
        /// Only timed commands have stacks, so by line or function the others are shared out.
        count_is_estimate: Option<bool>,
        timed: u64,
        share: Option<f64>,
        /// `share` times the busy time.
        elapsed_ns: Option<u64>,
        /// The sum of the commands' times when each runs alone.
        total_ns: Option<u64>,
        total_ns_low: Option<u64>,
        total_ns_high: Option<u64>,
        median_ns: Option<u64>,
        p99_ns: Option<u64>,
        #[serde(skip)]
        histogram: Option<Histogram>,
        /// Those two are as the program's own markers would read, and keep the markers' cost.
        median_is_reading: Option<bool>,
        /// In OpenCL: from queued to submitted, from submitted to started, and both together.
        queued_median_ns: Option<u64>,
        submitted_median_ns: Option<u64>,
        wait_median_ns: Option<u64>,
        provisional: bool,
        /// Most of its draws are shorter than a marker, so its median is their mean, from their pass.
        below_resolution: bool,
        /// Time taken from samples of like commands. It is part of the total, if there is one.
        borrowed_ns: Option<u64>,
        /// Commands whose time is in no total.
        left_out: Option<u64>,
        /// Commands whose time is that of their pass.
        timed_as_pass: Option<u64>,
        /// For rows that hold whole passes: how many, and their measured time.
        passes: Option<u64>,
        pass_ns: Option<u64>,
        pass_ns_low: Option<u64>,
        pass_ns_high: Option<u64>,
        pass_median_ns: Option<u64>,
        /// For rows that hold whole submissions.
        busy_ns: Option<u64>,
        frame_ns: Option<u64>,
        /// What its copies and fills moved, and the rate of those that have a time.
        bytes: Option<u64>,
        gb_per_s: Option<f64>,
        /// How many shapes a kernel had, and those that took the most time.
        shapes: Option<u64>,
        launches: Option<Vec<Launches>>,
        shaders: Option<Vec<ShaderSummary>>,
        /// The names of those that have these shaders, the one that took the most time first.
        pipelines: Option<Vec<String>>,
        /// In the order of their pipelines.
        executables: Option<Vec<ExecutableSummary>>,
        /// The set that most commands had comes first.
        bindings: Option<Vec<BindingSummary>>,
        /// Commands whose set is not among them.
        bindings_left_out: Option<u64>,
        /// Means per execution, over the work that had all its passes.
        counters: Option<Counters>,
        /// Some work lacks this many passes in all. The means are of this part of `count`.
        counters_incomplete: Option<bool>,
        counters_passes_left: Option<u64>,
        counters_covered: Option<f64>,
        /// Repeats that looked alike did different work, so the means are of a sample.
        counters_vary: Option<bool>,
        /// What holds a kernel back, where its counters tell.
        verdict: Option<Limit>,
    }

    /// What some of a row's commands had bound.
    BindingSummary {
        count: u64,
        resources: Vec<BoundResource>,
        /// Descriptors that are not among them, as there were too many.
        left_out: Option<u64>,
        unseen: Option<Vec<&'static str>>,
    }

    BoundResource {
        set: Option<u32>,
        binding: Option<u32>,
        element: Option<u32>,
        argument: Option<u32>,
        resource: &'static str,
        usage: &'static str,
        name: Option<String>,
        bytes: Option<u64>,
        offset: Option<u64>,
        address: Option<String>,
        /// It had other offsets or addresses too.
        moves: Option<bool>,
        width: Option<u32>,
        height: Option<u32>,
        /// Or layers.
        depth: Option<u32>,
        format: Option<String>,
        level: Option<u32>,
        plane: Option<u32>,
        row_pitch: Option<u64>,
        slice_pitch: Option<u64>,
        tiling: Option<&'static str>,
    }

    #[derive(Eq, Hash, PartialOrd, Ord)]
    ShaderSummary {
        stage: &'static str,
        id: String,
        name: Option<String>,
        entry_point: Option<String>,
    }

    /// One piece of a pipeline's machine code.
    ExecutableSummary {
        pipeline: String,
        name: String,
        stages: Vec<&'static str>,
        subgroup_size: Option<u32>,
        /// These three are picked from the statistics, where we know the driver's name for them.
        registers: Option<u64>,
        spills: Option<u64>,
        code_bytes: Option<u64>,
        statistics: Statistics,
        files: Vec<String>,
    }

    Launches {
        #[serde(flatten)]
        shape: Shape,
        count: u64,
        total_ns: Option<u64>,
    }

    Shape {
        grid: Option<[u64; 3]>,
        block: Option<[u64; 3]>,
        /// In OpenCL, in place of those. The local size is absent if the driver chose it.
        global_size: Option<[u64; 3]>,
        local_size: Option<[u64; 3]>,
        /// It stands for several shapes of like size, and is the first of them.
        varies: bool,
        registers: Option<u32>,
        static_shared_bytes: Option<u32>,
        dynamic_shared_bytes: Option<u32>,
        /// Theoretical, from 0 to 1.
        occupancy: Option<f64>,
    }

    ProcessSummary {
        pid: u32,
        command: String,
        host: String,
        rank: Option<u32>,
        /// Its file has an end record.
        ended: bool,
        commands: u64,
        frames: u64,
        budget_pct: f64,
        overhead_pct: Option<f64>,
    }

    RankSummary {
        rank: u32,
        host: String,
        /// Those that did work of their own.
        processes: u32,
        /// The time of all but its collectives.
        work_ns: Option<u64>,
        work_ns_low: Option<u64>,
        work_ns_high: Option<u64>,
        /// Most of this is spent waiting for other ranks.
        collective_ns: Option<u64>,
        /// Present if the others wait for it.
        straggler: Option<Straggler>,
        /// It looks like one, but has too few samples to tell, or more processes than the others.
        suspect: Option<Straggler>,
    }

    Straggler {
        /// `gpu` if its work takes longer; `late` if only its collectives show that it comes last.
        cause: &'static str,
        /// Beside the median rank: its extra work, or how much less it waits.
        excess_ns: u64,
        /// Those that make up the extra work, the largest part first.
        kernels: Vec<SlowKernel>,
    }

    SlowKernel {
        name: String,
        symbol: Option<String>,
        count: u64,
        total_ns: u64,
        /// The medians over ranks.
        typical_count: u64,
        typical_ns: u64,
    }

    /// One GPU, over all the processes that used it.
    DeviceSummary {
        api: &'static str,
        name: String,
        driver: String,
        host: String,
        uuid: String,
        times_draws: bool,
        /// From the first submit to the last submit or finish.
        active_ns: u64,
        /// The part of the active span that the busiest queue had, or queues that took turns.
        busy_pct_min: Option<f64>,
        /// The part if no two queues ever ran together. Absent if some work was not timed.
        busy_pct_max: Option<f64>,
        /// The same two bounds, widened by the queues' 95% intervals.
        busy_pct_low: Option<f64>,
        busy_pct_high: Option<f64>,
        verdict: Option<Verdict>,
        /// Over the whole run, whatever the window.
        health: Option<Health>,
    }

    Verdict {
        bound: Bound,
        /// The whole of the 95% interval gives this verdict, and start-up does not blur it.
        sure: bool,
        /// On streams: the span of steady work that was judged, and the streams at work in it.
        steady_from_ns: Option<u64>,
        steady_ns: Option<u64>,
        streams: Option<u64>,
        /// The idle part of that span, if no two streams ran together, and by the busiest alone.
        idle_pct_min: Option<f64>,
        idle_pct_max: Option<f64>,
        /// The part of the span that a thread spent in the calls that `bound` blames.
        cause_pct: Option<f64>,
    }

    QueueSummary {
        pid: u32,
        device: String,
        name: String,
        family: u32,
        index: u32,
        submissions: u64,
        /// Commands given to a stream outside any graph.
        direct_commands: Option<u64>,
        busy_ns: Option<u64>,
        /// The GPU's clock was placed on the host's by bounds alone. Durations are not affected.
        approximate_starts: bool,
        /// Its commands may run together, so `busy_ns` is an upper bound unless all were timed.
        out_of_order: bool,
        /// Why it is only counted.
        untimed: Option<String>,
    }

    FrameTime {
        p50_ns: u64,
        p90_ns: u64,
        p99_ns: u64,
        max_ns: u64,
    }

    SlowFrame {
        pid: u32,
        frame: u64,
        frame_ns: u64,
        /// The process's median frame time.
        typical_ns: u64,
        /// Every submission and direct command that could have delayed it was timed.
        gpu_timed: bool,
        /// The largest first, but waits last. Empty if neither host calls nor timed GPU work explain it.
        causes: Vec<Cause>,
    }

    /// Something that took longer than it does in a typical frame.
    Cause {
        /// `host`, `pass` or `submission`, or on a stream `command` or `graph`.
        kind: &'static str,
        /// The family of host calls, the pass, or the submission's largest part.
        name: String,
        thread: Option<String>,
        frame: u64,
        total_ns: u64,
        typical_ns: u64,
    }

    HostCalls {
        pid: u32,
        tid: u32,
        thread: String,
        call: &'static str,
        count: u64,
        total_ns: u64,
        longest_ns: u64,
    }

    LineSummary {
        line: String,
        share: Option<f64>,
        total_ns: u64,
        total_ns_low: u64,
        total_ns_high: u64,
        provisional: bool,
    }

    /// The calls in which a line waited for the GPU. Unless all were sampled, the sums are estimates.
    WaitSummary {
        line: String,
        count: u64,
        sampled: u64,
        total_ns: u64,
        longest_ns: u64,
    }

    LossSummary {
        count: u64,
        cause: String,
        remedy: &'static str,
    }

    /// Something to know, though nothing was lost.
    NoticeSummary {
        topic: &'static str,
        count: u64,
        text: String,
        remedy: Option<&'static str>,
        /// It changes no figure by much, so tables leave it out.
        minor: bool,
    }

    Damage {
        file: String,
        offset: u64,
    }

    /// A submission that was not seen to finish.
    InFlight {
        pid: u32,
        queue: String,
        frame: u64,
        /// Since its process started.
        submitted_ns: u64,
        /// From then until its process last wrote to the trace.
        pending_ns: u64,
        waits_on_semaphore: bool,
        /// The first few distinct commands, of `command_count` in all.
        commands: Vec<PendingCommand>,
        command_count: u64,
        followed_by: u64,
    }

    PendingCommand {
        kind: &'static str,
        name: String,
        symbol: Option<String>,
        label: Option<String>,
        count: u64,
    }

    /// How to make an engine name its work.
    Hint {
        engine: &'static str,
        variable: &'static str,
        caveat: Option<&'static str>,
    }
}

impl Shape {
    /// For each block.
    pub fn shared_bytes(&self) -> Option<u64> {
        Some(u64::from(self.static_shared_bytes?) + u64::from(self.dynamic_shared_bytes?))
    }
}

/// Widening the binary fraction would print 0.1 as 0.10000000149.
pub(crate) fn decimal(value: f32) -> f64 {
    (f64::from(value) * 1e4).round() / 1e4
}

pub(crate) fn whole_ns(ns: f64) -> u64 {
    ns.round() as u64
}
