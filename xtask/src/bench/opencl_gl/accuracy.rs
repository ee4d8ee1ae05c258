//! gputime's times against the program's own, from steady runs that have the GPU alone.

use anyhow::{Context, Result};
use gputime_tests::Report;
use serde_json::{Value, json};

use super::session::{Issued, Outcome, OwnTime, Session, Variant, row_of};
use super::{Bench, add_row, title};
use crate::bench::in_parallel;
use crate::bench::results::{Results, align, verdict};

const TOLERANCE: f64 = 0.05;

const LEGEND: &str = "\
Times are in ns. median: gputime's, from `timed` samples. each, few: the median of the program's own
events or timestamp pairs in bare runs, on every command and on a random one in 32. A median passes
within 5% or one timer step of `each`; a step is the least difference between two of those readings.
busy: gputime's busy time over the program's clock, which is judged where the verdict is `gpu`.
clock: that clock for each command. stated: the report's overhead, with the allowance at the start";

struct Runs {
    profiled: Outcome,
    each: Outcome,
    few: Outcome,
}

pub fn check(bench: &Bench, workloads: &[&str], results: &mut Results) -> Result<()> {
    let headings = ["median", "timed", "each", "error %", "few", "error %", "step"];
    println!("{LEGEND}\n{} {}", title("workload", "row"), columns(headings.map(Into::into)));
    let mut device = None;
    for workload in workloads {
        match run(bench, workload) {
            Ok(runs) => {
                let report = runs.profiled.report.as_ref().expect("it ran under gputime");
                for (index, Issued { name, .. }) in runs.profiled.account.rows.iter().enumerate() {
                    let own = [&runs.each, &runs.few].map(|run| run.account.rows[index].own);
                    let what = if runs.profiled.account.rows.len() > 1 { name } else { "median" };
                    add_row(results, [workload, what], median(report, name, own))?;
                }
                add_row(results, [workload, "busy"], Ok(busy(report, &runs.profiled)))?;
                device = Some(runs.profiled.account.device);
            }
            Err(error) => add_row(results, [workload, "all"], Err(error))?,
        }
    }
    device.inspect(|device| println!("on {device}"));
    Ok(())
}

fn run(bench: &Bench, workload: &str) -> Result<Runs> {
    let options = bench.options;
    let profiled = if options.mode == "command" { Variant::Command } else { Variant::Sample };
    let variants = [profiled, Variant::OwnEach, Variant::OwnFew];
    // Setting up and ending are host work, so they can be done all at once.
    let sessions =
        in_parallel(variants, |variant| Session::spawn(bench, "steady", workload, variant));
    let mut sessions = sessions.into_iter().collect::<Result<Vec<_>>>()?;
    for (session, part) in sessions.iter_mut().zip([1.0, 0.1, 0.1]) {
        session.start()?;
        session.worker.run(1, part * options.steady_seconds, None)?;
    }
    let mut outcomes = in_parallel(sessions, Session::finish).into_iter();
    let mut next = || outcomes.next().expect("each variant has an outcome");
    let runs = Runs { profiled: next()?, each: next()?, few: next()? };
    runs.profiled.expect_output_of(&runs.each)?;
    Ok(runs)
}

fn median(
    report: &Report,
    name: &str,
    [each, few]: [Option<OwnTime>; 2],
) -> Result<(String, Value)> {
    let row = row_of(report, name).context("the report has no such row")?;
    let each = each.context("the program timed none")?;
    let error = |own: OwnTime| Some(100.0 * (row.median_ns? / own.median_ns - 1.0));
    let whole = |ns: Option<f64>| ns.map_or("-".into(), |ns| format!("{ns:.0}"));
    let signed = |percent: Option<f64>| percent.map_or("-".into(), |pct| format!("{pct:+.1}"));
    let cells = columns([
        whole(row.median_ns),
        row.timed.to_string(),
        whole(Some(each.median_ns)),
        signed(error(each)),
        whole(few.map(|few| few.median_ns)),
        signed(few.and_then(error)),
        whole(Some(each.timer_step_ns)),
    ]);
    let agrees = |own: OwnTime| {
        Some(
            (row.median_ns? - own.median_ns).abs()
                <= own.timer_step_ns.max(TOLERANCE * own.median_ns),
        )
    };
    let (met, met_by_few) = (agrees(each), few.and_then(agrees));
    let figures = json!({"row": row.json, "each": each, "few": few, "met": met});
    let remark =
        if (met, met_by_few) == (Some(false), Some(true)) { ", but agrees with `few`" } else { "" };
    Ok((format!("{cells}  {}{remark}", met.map_or("not timed", verdict)), figures))
}

fn busy(report: &Report, outcome: &Outcome) -> (String, Value) {
    // The first step also compiles, so it is reckoned at the pace of the others.
    let steps = outcome.account.steps as f64;
    let step_ns = outcome.worked_ns / (steps - 1.0);
    let ratio = report.busy_ns.map(|busy_ns| busy_ns / (step_ns * steps));
    let judged = &report.json["devices"][0]["verdict"];
    let bound = judged["bound"].as_str().unwrap_or("none");
    let mut text = format!(
        "{}, verdict {bound}{}, clock {:.1}, stated {}",
        ratio.map_or("absent".into(), |ratio| format!("{:.1}%", 100.0 * ratio)),
        if judged["sure"] == false { " (unsure)" } else { "" },
        step_ns / outcome.commands_per_step(),
        report.overhead_pct.map_or("-".into(), |percent| format!("{percent:.2}%")),
    );
    if bound == "gpu" {
        text += "  ";
        text += verdict(ratio.is_some_and(|ratio| (ratio - 1.0).abs() <= TOLERANCE));
    }
    let figures = json!({
        "busy_ns": report.busy_ns, "clock_ns": step_ns * steps, "verdict": judged,
        "stated": report.overhead_pct,
    });
    (text, figures)
}

fn columns(cells: [String; 7]) -> String {
    align(cells, [9, 8, 9, 8, 9, 8, 5])
}
