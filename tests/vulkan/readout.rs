//! Queries that are reset and read by the host, as on desktop GPUs.

use gputime_tests::TestLayer;

use super::{Run, scenario};

/// lavapipe waits for the device to read a query, so none of these holds work back.
const SCENARIOS: [&str; 7] =
    ["dispatches", "resubmit", "recycled", "secondaries", "multiview", "own-queries", "threads"];

#[test]
fn the_host_reads_every_marker() {
    for name in SCENARIOS {
        println!("{name}");
        let Some(layer) = TestLayer::below(&["one-call-at-a-time"]) else { return };
        let program = scenario(name).mode("command").with(&layer);
        let program = program.env("GPUTIME_TEST_ASSUME", "host-readout,immediate-draws");
        let Some(run) = Run::of(&program) else { return };
        run.expect_times();
    }
}
