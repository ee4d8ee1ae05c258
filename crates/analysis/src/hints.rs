//! Advice for the user: how to get labels, how to avoid each loss, and what each notice means.

use gputime_trace::{Device, LossCause, Nanos, Topic};

use crate::{Hint, LossSummary, NoticeSummary};

/// For an engine that leaves its labels off unless asked.
pub fn label_hint(device: &Device) -> Option<Hint> {
    let (engine, variable) = match (device.application.as_str(), device.engine.as_str()) {
        ("ggml-vulkan", _) => ("llama.cpp", "GGML_VK_DEBUG_MARKERS=1"),
        (_, "DXVK") => ("DXVK", "DXVK_DEBUG=markers"),
        (_, "vkd3d") => ("vkd3d-proton", "VKD3D_CONFIG=debug_utils"),
        (_, "wgpu-hal") => ("wgpu", "WGPU_DEBUG=1"),
        _ => return None,
    };
    // wgpu-py takes that variable as a request for a debug library that it does not ship.
    let caveat = (engine == "wgpu").then_some("in Python, set its Debug flag instead");
    Some(Hint { engine, variable, caveat })
}

pub fn describe_loss(cause: &LossCause, count: u64) -> LossSummary {
    let (cause, remedy) = match cause {
        LossCause::WriteFailed(reason) => (
            format!("records could not be written ({reason})"),
            "free some space, or record to another disk with -o",
        ),
        LossCause::Backlog => (
            "submissions were not counted, as the probe's writer fell behind".into(),
            "record to a faster disk, or in sample mode",
        ),
        LossCause::NoMarkers => (
            "samples were not taken, as the driver refused queries or memory".into(),
            "lower --budget, or free GPU memory",
        ),
        LossCause::BadTimestamps => {
            ("samples ended before they started, by the GPU's clock".into(), "update the driver")
        }
        LossCause::DeviceLost => (
            "samples were never read, as the device was lost".into(),
            "look at the work that was in flight",
        ),
        LossCause::NoTwin(obstacle) => (
            format!("commands could not be timed, as their buffer cannot be copied ({obstacle})"),
            "use --mode command",
        ),
        LossCause::Unhooked(what) => {
            (format!("ways to the GPU that are not recorded ({what})"), "update gputime")
        }
        LossCause::CuptiDropped => {
            ("commands have no time, as CUPTI dropped them".into(), "record fewer frames")
        }
        LossCause::ConditionalNodes => (
            "launches of graphs whose conditional nodes' commands are not counted".into(),
            "use --mode command",
        ),
        LossCause::NotSaved(reason) => (
            format!("shaders could not be saved ({reason})"),
            "free some space, or give --dump-shaders another folder",
        ),
        LossCause::Internal(message) => {
            (format!("faults in the probe ({message})"), "report this as a bug in gputime")
        }
    };
    LossSummary { count, cause, remedy }
}

pub fn describe_notice(topic: &Topic, count: u64, is_sampled: bool) -> NoticeSummary {
    let (topic, text, remedy) = match topic {
        Topic::Window { start, count: frames } => {
            let last = frames.map(|frames| start.saturating_add(frames.saturating_sub(1)));
            let last = last.map_or("the end".into(), |last| last.to_string());
            let text = format!("recording was limited to frames {start} to {last}");
            ("window", text, Some("for the whole run, drop --start and --count"))
        }
        Topic::Period { delay, duration } => {
            let seconds = |time: &Nanos| format!("{} s", time.0 as f64 / 1e9);
            let length = duration.as_ref().map_or("the rest of the run".into(), seconds);
            let text = format!("recording was limited to {length}, after {}", seconds(delay));
            ("window", text, Some("for the whole run, drop --delay and --duration"))
        }
        Topic::Closeups(mode) => {
            let text = format!("windows that were timed in {} mode: {count}", mode.name());
            ("closeups", text, Some("export --format intel-measure lists their commands"))
        }
        Topic::SkippedFrames => {
            ("skipped_frames", format!("frames that were not recorded: {count}"), None)
        }
        Topic::Captures => ("captures", format!("captures by another tool: {count}"), None),
        Topic::NoCapture(reason) => {
            ("no_capture", format!("nothing was captured, as {reason}"), None)
        }
        Topic::NoStatistics(reason) => {
            ("no_statistics", format!("pipelines with no statistics, as {reason}: {count}"), None)
        }
        Topic::Bindings => (
            "bindings",
            "bindings were asked for, and the overhead leaves out what they cost".into(),
            Some("report --bindings lists them"),
        ),
        Topic::NoCounters(reason) => ("no_counters", format!("counters: {reason}"), None),
        Topic::CountersTook => (
            "counters_took",
            format!("counters took {:.1} ms, which is part of the overhead", count as f64 / 1e6),
            Some("to judge idle time and frame times, record without --counters"),
        ),
        Topic::StacksLack(what) => ("stacks_lack", format!("call stacks lack {what}"), None),
        Topic::Cupti(library) => ("cupti", format!("CUDA times came from CUPTI ({library})"), None),
        Topic::NoCupti(reason) => (
            "no_cupti",
            format!("CUDA times came from event pairs, and not from CUPTI ({reason})"),
            Some("for exact times, install CUPTI 12 or 13 and let no other profiler use it"),
        ),
        Topic::UpperBounds => (
            "upper_bounds",
            format!(
                "samples thrown away, as the GPU may have waited for the host in them: {count}"
            ),
            is_sampled.then_some("if a row has too few left, raise --budget or use --mode command"),
        ),
        Topic::Untimed(reason) => {
            ("untimed", format!("samples left out, as {reason}: {count}"), None)
        }
        Topic::WholeGraphs(reason) => (
            "whole_graphs",
            format!("launches of graphs timed only as a whole ({reason}): {count}"),
            Some("on CUDA, --mode command times their kernels through CUPTI"),
        ),
    };
    NoticeSummary { topic, count, text, remedy, minor: false }
}

pub fn describe_short_commands(count: u64) -> NoticeSummary {
    let text = format!(
        "commands with no time, as they are shorter than the flush that this software driver needs for a timestamp: {count}"
    );
    NoticeSummary {
        topic: "too_short",
        count,
        text,
        remedy: Some("use a GPU, or --mode command"),
        minor: false,
    }
}
