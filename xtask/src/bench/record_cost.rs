//! What the default mode adds to the CPU time of recording a draw into a buffer used once.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Results;
use super::runner::{Pair, Runner, Variant};
use super::spread::{Spread, median, with_range};

/// Enough that the median is not one of the buffers that the start allowance times whole.
const BUFFERS: u32 = 300;

/// What `gputime-workload record-cost` prints.
#[derive(Serialize, Deserialize)]
struct Figures {
    ns_per_draw: f64,
    submit_ns_per_draw: f64,
}

pub fn table(runner: &Runner, results: &mut Results) -> Result<()> {
    let headings = ["driver ns", "added ns", "added / driver", "added at submit"];
    println!("\nCPU time for each recorded draw, in the default mode");
    println!("threads recording draws {}", columns(headings.map(Into::into)));
    for threads in &runner.options.threads {
        for recording in runner.options.recordings.iter().filter(|name| *name != "resubmit") {
            for (draws, flag) in [("same", ""), ("mixed", " --mixed")] {
                let args = format!(
                    "record-cost --threads {threads} --recording {recording} --buffers {BUFFERS}{flag}"
                );
                let row = runner.pairs(&args, Variant::Sample).map(|pairs| row(&args, &pairs));
                results.add(&format!("{threads:7} {recording:9} {draws:5}"), row)?;
            }
        }
    }
    Ok(())
}

fn row(args: &str, pairs: &[Pair<Figures>]) -> (String, Value) {
    let spread = |figure: fn(&Figures, &Figures) -> f64| {
        Spread::of(pairs, |pair| Some(figure(&pair.bare.figures, &pair.profiled.figures)))
    };
    let driver = spread(|bare, _| bare.ns_per_draw);
    let added = spread(|bare, profiled| profiled.ns_per_draw - bare.ns_per_draw);
    let fraction = spread(|bare, profiled| profiled.ns_per_draw / bare.ns_per_draw - 1.0);
    let at_submit = spread(|bare, profiled| profiled.submit_ns_per_draw - bare.submit_ns_per_draw);
    let cells =
        [median(driver, 1), with_range(added, 1), with_range(fraction, 2), median(at_submit, 1)];
    let summary = json!({
        "driver_ns": driver, "added_ns": added, "added_fraction": fraction,
        "added_at_submit_ns": at_submit,
    });
    (columns(cells), json!({"workload": args, "summary": summary, "pairs": pairs}))
}

fn columns([driver, added, fraction, at_submit]: [String; 4]) -> String {
    format!("{driver:>9} {added:>20} {fraction:>20} {at_submit:>15}")
}
