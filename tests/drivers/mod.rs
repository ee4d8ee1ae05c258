//! Other layers and odd drivers, played by the layer in `tests/layer`.

mod clocks;
mod layers;

use gputime_tests::Program;

const COMMANDS: u64 = 20;
const SUBMISSIONS: u64 = 30;

/// A workload of `COMMANDS * SUBMISSIONS` dispatches, in a row named `serial-dispatch`.
fn dispatches(recording: &str) -> Program {
    Program::workload(&format!(
        "bench serial-dispatch --commands {COMMANDS} --submissions {SUBMISSIONS} \
         --recording {recording}"
    ))
    .comparing(gputime_tests::without_bench_times)
}
