//! Clocks, throttling and memory, from a stand-in for NVML.

use gputime_tests::cc;
use serde_json::json;

use super::Bench;

/// It lasts until the GPU has been read.
const PROGRAM: &str =
    "./turns 30 gemm:8:60000; : >waiting; while [ -e waiting ]; do sleep 0.02; done";

fn bench() -> Option<Bench> {
    let bench = Bench::simulated()?;
    let library = bench.streams.as_ref()?.folder().join("libnvidia-ml.so.1");
    cc(include_str!("nvml.c"), library, &["-shared", "-fPIC"])?;
    Some(bench)
}

#[test]
fn a_trace_keeps_the_readings_of_the_gpu_that_was_used() {
    let Some(bench) = bench() else { return };
    bench.ending(0, &["record", "sleep", "0.3"]);
    assert!(!bench.path("opened").exists());
    for _ in 0..2 {
        let summary =
            bench.ending(0, &["record", "--force", "-o", "run", "sh", "-c", PROGRAM]).stderr;
        let line = "Clocks    1980 MHz, memory 2619 MHz, not throttled, up to 2.00 GB in use\n";
        assert!(summary.contains(line), "{summary}");
        // The trace, its symbols and its readings.
        assert_eq!(bench.path("run").read_dir().unwrap().count(), 3);
    }
    let health = &bench.json(0, &["report", "run"])["devices"][0]["health"];
    assert_eq!(health["clock_mhz"], json!({"least": 1980.0, "mean": 1980.0, "most": 1980.0}));
}

#[test]
fn throttled_runs_are_pointed_out() {
    let Some(bench) = bench() else { return };
    let [base, new] = ["rm -f capped", ": >capped"].map(|first| format!("{first}; {PROGRAM}"));
    let result = bench.json(0, &["compare", "--runs", "2", "--warmup", "0", &base, &new]);
    let notes = [
        "the GPU was throttled (power cap) in every run of the new side",
        "the GPU's mean clock was 1980 MHz on the base side and 1500 MHz on the new",
    ];
    assert_eq!(
        (&result["notes"], &result["new"]["throttled_runs"]),
        (&json!(notes), &json!([1, 2]))
    );
}
