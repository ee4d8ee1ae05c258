//! What a reader must know before trusting the rows.

use gputime_analysis::{Dimension, InFlight, PendingCommand, Query, Report, Row, short_name};

use super::names::fit_kernel;
use super::table;
use super::text::{Sheet, counted, duration, number, shorten};

const LARGE_OVERLAP: f64 = 1.5;
const WIDE_INTERVAL: f64 = 1.1;
const UNEVEN_MEAN: f64 = 1.5;
const NOTABLE_SHARE: f64 = 0.05;
const NOTABLE_UNATTRIBUTED: f64 = 0.05;

pub fn overhead(report: &Report, sheet: &mut Sheet) {
    let spent = report.overhead_pct.map_or("unknown".into(), |pct| format!("{pct:.1}% of the run"));
    if report.mode != "sample" {
        let has_notice = |topic| report.notices.iter().any(|notice| notice.topic == topic);
        let only_cuda = report.devices.iter().all(|device| device.api == "cuda");
        let warning = if only_cuda && has_notice("cupti") && !has_notice("no_cupti") {
            "CUPTI slows every launch, which this figure may leave out, so the GPU may idle more"
        } else if has_no_command_times(report) {
            "markers round each submission stop it from overlapping the next"
        } else if ["shader", "pass"].contains(&report.mode) {
            "work does not overlap across markers, which distorts busy and frame times, and may cost more than this"
        } else {
            "timing every command stops commands from overlapping, so it distorts busy and frame \
             times, and may cost far more than this"
        };
        return sheet.entry("Overhead", &format!("{spent}, in {} mode: {warning}", report.mode));
    }
    let budget = report.processes.iter().map(|process| process.budget_pct).fold(0.0, f64::max);
    let over = report.overhead_pct.is_some_and(|pct| pct > budget);
    let excuse = match report.notices.iter().any(|notice| notice.topic == "counters_took") {
        true => ", plus what counters took",
        false if over => ", plus an allowance at the start",
        false => "",
    };
    let whole = if report.complete { "; nothing was lost" } else { "" };
    sheet.entry("Overhead", &format!("{spent} (budget {budget}%{excuse}){whole}"));
}

pub fn is_by_submission(report: &Report) -> bool {
    ["submit", "frame"].contains(&report.mode)
}

fn has_no_command_times(report: &Report) -> bool {
    is_by_submission(report) && report.rows.iter().all(|row| row.timed == 0)
}

pub fn caveats(report: &Report, query: &Query, sheet: &mut Sheet) {
    let mut notes = Vec::new();
    if let (Some(low), Some(high)) = (report.busy_ns_low, report.busy_ns_high)
        && high as f64 > WIDE_INTERVAL * low as f64
    {
        let [low, high] = [low, high].map(duration);
        notes.push(format!("busy time is itself an estimate: {low} to {high}"));
    }
    if let Some(overlap) = report.overlap.filter(|&overlap| overlap >= LARGE_OVERLAP) {
        notes.push(format!(
            "commands overlap: run alone they take {overlap:.1}x the busy time; shares allow for it"
        ));
    }
    if let Some((rest, busy)) = report.unattributed_ns.zip(report.busy_ns)
        && !has_no_command_times(report)
        && rest as f64 > NOTABLE_UNATTRIBUTED * busy as f64
    {
        let percent = 100.0 * rest as f64 / busy as f64;
        notes.push(format!(
            "{percent:.0}% of the busy time is in no row: barriers, gaps or untimed work"
        ));
    }
    let unsampled = report.rows.iter().map(|row| match row.total_ns {
        Some(_) => row.left_out.unwrap_or(0),
        None => row.count.saturating_sub(row.timed_as_pass.unwrap_or(0)),
    });
    // A filter may have taken them out of the rows.
    let small = if query.filter.is_none() { report.untimed_small_transfers } else { 0 };
    if small > 0 {
        notes.push(format!(
            "no time for {} under 1 MiB: those that block the host are timed only by CUPTI",
            counted(small, "transfer")
        ));
    }
    let short = if query.filter.is_none() { report.untimed_short_commands } else { 0 };
    if has_no_command_times(report) {
        let more = "see --by frame, or export --format intel-measure";
        notes.push(format!("{} mode times whole submissions, and no command; {more}", report.mode));
    } else if let left_out @ 1.. =
        unsampled.fold(0, u64::saturating_add).saturating_sub(small.saturating_add(short))
    {
        let is_explained = report.queues.iter().all(|queue| queue.untimed.is_some())
            || report.notices.iter().any(|notice| notice.topic == "untimed" && !notice.minor);
        let remedy = match query.by[..] {
            _ if !report.in_flight.is_empty() || is_explained || report.mode != "sample" => "",
            [Dimension::Name] => "; run for longer, or raise --budget",
            _ => "; group by less, or raise --budget",
        };
        notes.push(format!(
            "totals leave out {} with no sample{remedy}",
            counted(left_out, "command")
        ));
    }
    let explained = report.untimed_small_transfers.saturating_add(report.untimed_short_commands);
    let commands = report.untimed_commands.saturating_sub(explained);
    for (count, noun) in
        [(report.untimed_submissions, "untimed submission"), (commands, "untimed command")]
    {
        if count > 0 && report.busy_ns.is_some() {
            notes.push(format!("busy time and shares leave out {}", counted(count, noun)));
        }
    }
    notes.extend(report.rows.iter().filter_map(uneven_kernel).take(2));
    sheet.list("Note", usize::MAX, notes);
    let notices = report.notices.iter().filter(|notice| !notice.minor);
    let notices = notices.map(|notice| match notice.remedy {
        Some(remedy) => format!("{}; {remedy}", notice.text),
        None => notice.text.clone(),
    });
    sheet.list("Notice", 5, notices);
    let untimed = report.queues.iter().filter_map(|queue| {
        let reason = queue.untimed.as_ref()?;
        Some(format!("{} of pid {} is only counted: {reason}", queue_title(&queue.name), queue.pid))
    });
    sheet.list("Untimed", 3, untimed);
    sheet.append(losses(report));
    sheet.list("In flight", 3, report.in_flight.iter().map(in_flight));
    if !report.in_flight.is_empty() {
        sheet.more("(not seen to finish, though it may have)");
    }
}

/// Of a kernel whose launches should be alike, but whose total comes from a few long ones.
fn uneven_kernel(row: &Row) -> Option<String> {
    let shape = table::shape(row)?;
    let has_one_shape = row.shapes == Some(1) && !shape.varies;
    let all_have_times = row.left_out.or(row.timed_as_pass).is_none();
    let (mean, median) = (row.total_ns? / row.count.max(1), row.median_ns?);
    let is_uneven = mean as f64 > UNEVEN_MEAN * median.max(1000) as f64;
    let name = kernel_name(row.group.name.as_ref()?, row.symbol.is_some());
    (has_one_shape && all_have_times && is_uneven && row.share? >= NOTABLE_SHARE).then(|| {
        format!(
            "{name} usually takes {}, but long launches raise its mean to {}: its work varies, or \
             other processes took turns on the GPU",
            duration(median),
            duration(mean)
        )
    })
}

fn queue_title(name: &str) -> String {
    let says_what_it_is = name.starts_with("queue ") || name.starts_with("context ");
    format!("{}{}", if says_what_it_is { "" } else { "queue " }, shorten(name, 30))
}

fn kernel_name(name: &str, is_demangled: bool) -> String {
    if is_demangled { fit_kernel(&short_name(name), 40) } else { shorten(name, 40) }
}

/// Why the report is not complete; empty if it is.
pub fn missing_data(report: &Report) -> String {
    losses(report).text
}

fn losses(report: &Report) -> Sheet {
    let mut sheet = Sheet::default();
    let losses = report.losses.iter();
    let losses =
        losses.map(|loss| format!("{} {}; {}", number(loss.count), loss.cause, loss.remedy));
    sheet.list("Lost", 5, losses);
    let damaged = report.damaged.iter().map(|damage| {
        format!("{} from byte {}; only what is readable is shown", damage.file, damage.offset)
    });
    sheet.list("Damaged", 3, damaged);
    let unended: Vec<_> = report.processes.iter().filter(|process| !process.ended).collect();
    let why =
        "killed, replaced by exec, still running or out of disk; its last work may be missing";
    match &unended[..] {
        [] if report.complete || !sheet.text.is_empty() => {}
        [] => {
            sheet.entry("Cut short", "a file ends before its first record; its process is missing")
        }
        [_] if !report.damaged.is_empty() && report.processes.len() == 1 => {}
        [one] => sheet.entry("Cut short", &format!("pid {} was {why}", one.pid)),
        all => sheet.entry("Cut short", &format!("each of {} processes was {why}", all.len())),
    }
    sheet
}

fn in_flight(work: &InFlight) -> String {
    const NAMED: usize = 3;
    let name = |command: &PendingCommand| kernel_name(&command.name, command.symbol.is_some());
    let named = work.commands.iter().take(NAMED);
    let mut parts: Vec<_> = named
        .clone()
        .map(|command| format!("{} x {}", number(command.count), name(command)))
        .collect();
    let unnamed =
        named.fold(work.command_count, |left, command| left.saturating_sub(command.count));
    if unnamed > 0 || parts.is_empty() {
        parts.push(counted(unnamed, if parts.is_empty() { "command" } else { "other command" }));
    }
    let (queue, at) = (queue_title(&work.queue), duration(work.submitted_ns));
    let mut line =
        format!("{} on {queue} of pid {}, submitted at {at}", parts.join(", "), work.pid);
    if work.waits_on_semaphore {
        line += ", behind a semaphore";
    }
    if work.followed_by > 0 {
        line += &format!(", then {}", counted(work.followed_by, "more submission"));
    }
    line
}

/// Says why grouping by frame or label gave nothing.
pub fn unmarked_streams(report: &Report, query: &Query, sheet: &mut Sheet) {
    if query.is_windowed() || query.filter.is_some() {
        return;
    }
    if query.has(Dimension::Frame) && report.frames == 0 {
        let how = "record with --frame-marker NAME to end one at each range or kernel of that name";
        sheet.entry("Hint", &format!("no frame ended; {how}"));
    }
    if query.has(Dimension::Label) && report.rows.iter().all(|row| row.group.label.is_none()) {
        let how = "in PyTorch, torch.cuda.nvtx.range(NAME) makes one";
        sheet.entry("Hint", &format!("no work ran in an NVTX or ROCTx range; {how}"));
    }
}

pub fn hints(report: &Report, sheet: &mut Sheet) {
    let lines = report.hints.iter();
    let lines = lines.map(|hint| {
        let caveat = hint.caveat.map(|caveat| format!(" ({caveat})")).unwrap_or_default();
        format!("{} labels its work if you set {}{caveat}", hint.engine, hint.variable)
    });
    sheet.list("Hint", usize::MAX, lines);
}
