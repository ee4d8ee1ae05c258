//! `gputime measure` and `export`. Expected rows come from INTEL_MEASURE's rules.

mod batches;
mod export;
mod harmless;
mod limits;
mod mistakes;
mod modes;
mod options;
mod passes;
mod reports;
mod times;
mod types;

use gputime_tests::Program;

use crate::script::*;

/// Two batches, in which each mode starts rows at other places.
const MIXED: &str = "a:1 a:2 b:3 copy copy b:4 b:5 submit a:6 submit";

/// The same for draws: three passes in two batches.
const PASSES: &str = "pass c:3 c:6 d:9 end pass d:12 end a:1 a:2 submit pass c:15 end submit";

fn scenario(name: &str) -> Program {
    Program::workload(&format!("scenario {name}"))
}
