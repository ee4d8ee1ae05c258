//! The lines of the user's code that gave the GPU its work, and that waited for it.

use std::path::Path;

use gputime_analysis::stacks::UNKNOWN;
use gputime_analysis::{LineSummary, Query, Report, WaitSummary};

use super::text::{Sheet, counted, cut, duration, prose_width};

const LINES_SHOWN: usize = 3;
const WAITS_SHOWN: usize = 2;

/// A line with less of the GPU's time is not worth the summary's room.
const LEAST_SHARE: f64 = 0.01;

/// From the working directory or from its package, if it is in either.
pub fn short_path(line: &str) -> &str {
    let in_package = line.rsplit_once("-packages/").map(|(_, rest)| rest);
    let nearby = || Path::new(line).strip_prefix(std::env::current_dir().ok()?).ok()?.to_str();
    in_package.or_else(nearby).unwrap_or(line)
}

/// With the rest of its sentence, on one line.
fn beside(line: &str, rest: &str) -> String {
    let room = prose_width().saturating_sub(rest.len() + 12).max(20);
    cut(short_path(line), room, room - 1)
}

pub fn summary(report: &Report, sheet: &mut Sheet) {
    let is_worth_room = |line: &&LineSummary| line.share.is_none_or(|share| share >= LEAST_SHARE);
    let lines = report.lines.iter().flatten().filter(is_worth_room).take(LINES_SHOWN).map(|it| {
        let share = it.share.map(|share| format!("{:.1}%, ", 100.0 * share)).unwrap_or_default();
        let figures =
            format!("{share}{}{}", if it.provisional { "~" } else { "" }, duration(it.total_ns));
        format!("{}: {figures}", beside(&it.line, &figures))
    });
    sheet.list("Lines", LINES_SHOWN, lines);
    let waits = report.waits.iter().flatten().filter(|wait| wait.line != UNKNOWN);
    sheet.list("Waits", WAITS_SHOWN, waits.take(WAITS_SHOWN).map(wait));
}

fn wait(wait: &WaitSummary) -> String {
    let about = if wait.sampled == wait.count { "" } else { "about " };
    let rest = format!(
        "blocked for {about}{} in {about}{}",
        duration(wait.total_ns),
        counted(wait.count, "call")
    );
    format!("{} {rest}", beside(&wait.line, &rest))
}

pub fn legend(report: &Report, query: &Query, sheet: &mut Sheet) {
    if !query.needs_stacks() {
        return;
    }
    let any = |has: fn(&str) -> bool| {
        report.rows.iter().any(|row| row.group.line.as_deref().is_some_and(has))
    };
    if report.rows.iter().any(|row| row.count_is_estimate.is_some()) {
        sheet.legend("~ on a count: it is an estimate, as only timed commands have stacks");
    }
    if any(|line| line == UNKNOWN) {
        sheet.legend("unknown: no command like these was timed with a stack");
    }
    if any(|line| line.contains("+0x")) {
        sheet.legend(
            "an address stands where there is no line; build with -g, or in Rust with debug = 1",
        );
    }
}
