//! Runs of a fixed number of steps, whose outputs and kernel counts must agree. They share the
//! machine, as their speed does not matter.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::programs::Workload;
use super::session::{Outcome, Session};
use super::variant::Variant;
use super::{Bench, in_parallel, name};
use crate::bench::recording::expect_complete;

pub fn check(bench: &Bench, workloads: &[Workload]) {
    in_parallel(workloads, |&workload| {
        compare(bench, workload, Variant::Bare, &bench.options.modes());
    });
}

pub fn check_coexistence(bench: &Bench, workload: Workload) {
    let variants = [Variant::SampleTorch, Variant::CommandTorch];
    compare(bench, workload, Variant::TorchProfiler, &variants);
}

/// Each variant must give the outputs of `baseline`, and the counts of a run under CUPTI.
fn compare(bench: &Bench, workload: Workload, baseline: Variant, variants: &[Variant]) {
    let outcomes = in_parallel([baseline, Variant::Cupti].iter().chain(variants), |&variant| {
        bench.survivor(workload, variant, run(bench, workload, variant))
    });
    let (baseline, cupti) = (outcomes[0].as_ref(), outcomes[1].as_ref());
    for (&variant, outcome) in variants.iter().zip(&outcomes[2..]) {
        let Some(outcome) = outcome else { continue };
        let counts = same_counts(outcome, cupti);
        let recount = counts.is_err() && variant == Variant::Sample && cupti.is_some();
        let row = row([same_output(outcome, baseline, cupti), counts]);
        bench.add_row(workload, &name(&variant), row);
        if recount {
            recount_in_one_process(bench, workload);
        }
    }
}

/// Tells a miscount from a program whose kernels vary from run to run.
fn recount_in_one_process(bench: &Bench, workload: Workload) {
    let both = run(bench, workload, Variant::SampleCupti);
    let row = both.and_then(|both| row([same_counts(&both, Some(&both))]));
    bench.add_row(workload, &name(&Variant::SampleCupti), row);
}

fn run(bench: &Bench, workload: Workload, variant: Variant) -> Result<Outcome> {
    let mut session = Session::spawn(bench, "correctness", workload, variant)?.start()?;
    session.run(bench.options.steps, 0.0, None)?;
    session.finish()
}

/// Every finding is shown, even when another is a failure.
fn row<const N: usize>(findings: [Result<String>; N]) -> Result<(String, Value)> {
    let passed = findings.iter().all(Result::is_ok);
    let texts = findings.map(|finding| finding.unwrap_or_else(|error| format!("{error:#}")));
    let text = texts.join("; ");
    ensure!(passed, text);
    Ok((text, json!(texts.as_slice())))
}

fn same_output(ours: &Outcome, bare: Option<&Outcome>, cupti: Option<&Outcome>) -> Result<String> {
    let bare = bare.context("no run without gputime to compare with")?;
    let varies = cupti.is_some_and(|cupti| cupti.checksum != bare.checksum);
    let aside = if varies { ", as it does without gputime" } else { "" };
    ensure!(ours.checksum == bare.checksum, "the output differs{aside}");
    let (seen, alone) = (ours.peer_kernels, bare.peer_kernels);
    ensure!(seen == alone, "torch.profiler saw {seen} kernels, and {alone} by itself");
    Ok(match seen {
        0 => "same output".into(),
        _ => format!("same output; torch.profiler saw all its {seen} kernels"),
    })
}

fn same_counts(ours: &Outcome, cupti: Option<&Outcome>) -> Result<String> {
    let reference = cupti.and_then(|cupti| cupti.reference.as_ref());
    let report = ours.report.as_ref().context("gputime was not in use")?;
    let counts = reference.context("no CUPTI run to compare with")?.expect_counts(report)?;
    expect_complete(report).with_context(|| counts.clone())?;
    let timed: u64 = report.rows_of_kind("dispatch").map(|row| row.timed).sum();
    Ok(format!("{counts}, {timed} timed"))
}
