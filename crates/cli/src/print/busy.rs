//! How busy each GPU was, and the verdict on what limits the speed.

use gputime_analysis::{Bound, DeviceSummary, Query, Report, Verdict};

use super::text::{Sheet, duration, shorten};

/// Work is often in flight for a moment when a program is killed.
const LEAST_HANG_NS: u64 = 500_000_000;

pub fn gpus(report: &Report, query: &Query, sheet: &mut Sheet) {
    let is_whole_run =
        !query.is_windowed() && report.notices.iter().all(|notice| notice.topic != "window");
    let hang = hang(report);
    let verdict = |device| stream_verdict(device).filter(|_| hang.is_none());
    if let [device] = &report.devices[..] {
        sheet.entry("GPU", &shorten(&format!("{}, {}", device.name, device.driver), 90));
        sheet.entry("Busy", &busy(device, report.busy_ns, is_whole_run));
        sheet.list("Verdict", 1, verdict(device));
    } else {
        let line = |device| {
            let verdict = verdict(device).map(|text| format!("; {text}")).unwrap_or_default();
            format!("{}: busy {}{verdict}", title(report, device), busy(device, None, false))
        };
        sheet.list("GPUs", 4, report.devices.iter().map(line));
    }
    let mut bounds: Vec<_> = stream_verdicts(report).map(|verdict| verdict.bound).collect();
    bounds.dedup();
    match (hang, &bounds[..]) {
        (Some(hang), _) => sheet.entry("Verdict", &hang),
        (None, &[bound]) => {
            let has_graphs = report.devices.iter().any(|device| device.api != "opencl");
            sheet.list("Try", 1, advice(bound, has_graphs).map(String::from))
        }
        _ => {}
    }
}

fn title(report: &Report, device: &DeviceSummary) -> String {
    match report.devices.iter().filter(|other| other.name == device.name).count() {
        1 => device.name.clone(),
        _ => format!("{} ({}, {:.8})", device.name, device.api, device.uuid),
    }
}

fn stream_verdicts(report: &Report) -> impl Iterator<Item = &Verdict> {
    let verdicts = report.devices.iter().filter_map(|device| device.verdict.as_ref());
    verdicts.filter(|verdict| verdict.steady_ns.is_some())
}

fn busy(device: &DeviceSummary, busy_ns: Option<u64>, is_whole_run: bool) -> String {
    let Some(least) = device.busy_pct_min else {
        return "unknown: nothing that makes up busy time was timed".into();
    };
    let verdict = device.verdict.as_ref();
    let on_streams = verdict.is_some_and(|verdict| verdict.steady_ns.is_some());
    let part = match device.busy_pct_max {
        Some(most) if most.round() == least.round() => format!("{least:.0}%"),
        Some(most) => {
            let queues = match device.api {
                "opencl" => "commands",
                _ if on_streams => "streams",
                _ => "queues",
            };
            format!("{least:.0}% to {most:.0}% ({queues} can overlap)")
        }
        None => format!("at least {least:.0}%"),
    };
    let time = busy_ns.filter(|_| on_streams || device.busy_pct_max == Some(least));
    let time = time.map(|ns| duration(ns) + ", ").unwrap_or_default();
    let active = duration(device.active_ns);
    match (on_streams, is_whole_run) {
        (true, true) => {
            format!("{time}{part} of the {active} from first work to last, with start-up")
        }
        (true, false) => format!("{time}{part} of {active}"),
        (false, _) => {
            let headline = verdict.map(|verdict| format!(": {}", headline(verdict)));
            format!("{time}{part} of {active} active{}", headline.unwrap_or_default())
        }
    }
}

/// Work that never finished has no time, so it would otherwise pass for idling.
pub fn hang(report: &Report) -> Option<String> {
    let steady_ns = stream_verdicts(report).filter_map(|verdict| verdict.steady_ns).max()?;
    let pending_ns = report.in_flight.iter().map(|work| work.pending_ns).max()?;
    (pending_ns >= LEAST_HANG_NS.max(steady_ns / 2)).then(|| {
        let pending = duration(pending_ns);
        format!("perhaps hung: the work in flight (below) had not finished after {pending}")
    })
}

fn advice(bound: Bound, has_graphs: bool) -> Option<&'static str> {
    Some(match bound {
        Bound::Gpu => "speeding up the top rows",
        Bound::Both => "speeding up the top rows, and launching or synchronising less often",
        Bound::Launch if !has_graphs => {
            "fusion or larger batches; faster kernels alone will not help"
        }
        Bound::Launch => "graphs, fusion or larger batches; faster kernels alone will not help",
        Bound::Wait => "reading results less often; check that no other process uses the GPU",
        Bound::Copy => "pinned memory and asynchronous copies",
        Bound::Allocate => "reusing memory, or a caching allocator",
        Bound::Load => "keeping kernels and graphs loaded, and their shapes fixed",
        Bound::Host => "a CPU profiler, to see what the host does between launches",
        Bound::Unknown => return None,
    })
}

pub fn headline(verdict: &Verdict) -> String {
    let text = match verdict.bound {
        Bound::Unknown => return "the GPU may be the bottleneck".into(),
        Bound::Gpu if !verdict.sure => return "the GPU is probably the bottleneck".into(),
        Bound::Gpu => "the GPU is the bottleneck",
        Bound::Both => "the GPU and the host both limit the speed",
        Bound::Host if verdict.steady_ns.is_none() => {
            "the GPU is not the bottleneck, as it often idles"
        }
        Bound::Host => "host-bound",
        Bound::Launch => "launch-bound",
        Bound::Wait => "sync-bound",
        Bound::Copy => "copy-bound",
        Bound::Allocate => "allocation-bound",
        Bound::Load => "load-bound",
    };
    format!("{}{text}", if verdict.sure { "" } else { "probably " })
}

/// Absent for a GPU that has no streams.
fn stream_verdict(device: &DeviceSummary) -> Option<String> {
    let verdict = device.verdict.as_ref()?;
    let (headline, span) = (headline(verdict), duration(verdict.steady_ns?));
    if verdict.bound == Bound::Unknown && !verdict.sure {
        return Some(format!("{headline}, but its busy time is too uncertain to tell"));
    }
    let idle = match (verdict.bound, verdict.idle_pct_min) {
        (Bound::Gpu | Bound::Unknown, _) | (_, None) => {
            let is_exact = verdict.idle_pct_min == verdict.idle_pct_max;
            let at_most = if is_exact { "" } else { "at most " };
            format!("it is idle {at_most}{:.0}%", verdict.idle_pct_max?)
        }
        (_, Some(least)) => {
            let at_least = if verdict.streams > Some(1) { "at least " } else { "" };
            format!("the GPU is idle {at_least}{least:.0}%")
        }
    };
    let blame =
        |calls| Some(format!("; a thread spends {:.0}% of that time {calls}", verdict.cause_pct?));
    let why = match verdict.bound {
        Bound::Wait => blame("synchronising"),
        Bound::Copy => blame("in copies that block it"),
        Bound::Allocate => blame("allocating and freeing"),
        Bound::Load => blame("loading kernels and graphs"),
        Bound::Host => Some("; launches are over 1 ms apart".into()),
        _ => None,
    };
    let from = duration(verdict.steady_from_ns?);
    Some(format!(
        "{headline}: {idle} of the time (in {span} of steady work, from {from} on){}",
        why.unwrap_or_default()
    ))
}
