//! `record --counters` on the simulated driver, with a stand-in for CUPTI's range profiler. There
//! a kernel has an instruction for each nanosecond, and reads 4 bytes in each thread.

use std::fs;
use std::os::unix::fs::symlink;

use gputime_tests::{Running, cc, locate};
use serde_json::json;
use tempfile::TempDir;

use super::cupti::toolkit;
use super::linking::build;
use super::*;

const IN_THREE_PASSES: &str = "compute_invocations,instructions,dram_read_bytes";
const INSUFFICIENT_PRIVILEGES: u32 = 35;

/// The folder with the stand-in, and with the program of `c/turns.c`.
struct StandIn(TempDir);

impl StandIn {
    fn new(api: Api) -> Option<Self> {
        Self::refusing(api, 0)
    }

    fn refusing(api: Api, status: u32) -> Option<Self> {
        let (folder, driver) = (TempDir::new().unwrap(), locate::built("libgputime_test_cuda.so")?);
        let include = format!("-I{}/include", toolkit()?.display());
        // One of CUPTI's headers includes this from C++, and uses nothing of it.
        fs::write(folder.path().join("string"), "").unwrap();
        let own = format!("-I{}", folder.path().display());
        let (refusal, soname) = (format!("-DREFUSAL={status}"), "-Wl,-soname,libcupti.so.13");
        let options = ["-shared", "-fPIC", soname, &include, &own, &refusal, driver.to_str()?];
        let source = include_str!("c/range_profiler.c");
        let library = cc(source, folder.path().join("libcupti.so.13"), &options)?;
        symlink(library, folder.path().join("libnvperf_host.so")).unwrap();
        build(api, include_str!("c/turns.c"), folder.path().join("turns"), &[])?;
        Some(Self(folder))
    }

    fn under(&self, program: Program) -> Program {
        program.env("LD_PRELOAD", self.0.path().join("libcupti.so.13"))
    }

    fn turns(&self, words: &str) -> Program {
        self.under(Program::new(self.0.path().join("turns")).args(words.split(' ')))
    }

    fn counting(&self, words: &str) -> Program {
        self.turns(words).record_option("--counters", IN_THREE_PASSES)
    }
}

/// The row has all its counters, for blocks of 64 threads.
#[track_caller]
fn expect_means(row: &Row, blocks: f64, nanos: f64) {
    let (row, threads) = (&row.json, blocks * 64.0);
    let means = json!({
        "compute_invocations": threads, "instructions": nanos, "dram_read_bytes": 4.0 * threads,
    });
    let is_marked = !row["counters_incomplete"].is_null() || !row["counters_vary"].is_null();
    assert!(row["counters"] == means && !is_marked, "{row:#}");
}

impl Run<'_> {
    fn launches_profiled(&self) -> u64 {
        fs::metadata(self.streams.folder().join("ranges")).map_or(0, |file| file.len())
    }

    #[track_caller]
    fn expect_told(&self, text: &str) {
        let told = Vec::from_iter(self.output.stderr.split_whitespace()).join(" ");
        assert!(told.contains(text), "{}", self.output.stderr);
    }
}

pub fn counters_are_exact_means_per_execution(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    let program = cupti.counting("40 small:2:3000 large:50:9000 sizes:1:1000 sizes:7:4000");
    in_ways(&[WAYS[0], WAYS[2]], program, |run| {
        run.expect_kernels(&[("small", 40), ("large", 40), ("sizes", 80)]);
        expect_means(run.rows.row("small"), 2.0, 3000.0);
        expect_means(run.rows.row("large"), 50.0, 9000.0);
        expect_means(run.rows.row("sizes"), 4.0, 2500.0);
        assert_eq!(run.notice("no_counters"), None);
        run.expect_told("counters took");
    });
}

pub fn profiling_stops_once_there_are_enough_counters(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    for turns in [20, 2000] {
        sampled(cupti.counting(&format!("{turns} first:2:3000 second:3:5000")), |run| {
            expect_means(run.rows.row("second"), 3.0, 5000.0);
            // Each kernel needs three passes, and one of them twice.
            let profiled = run.launches_profiled();
            assert!((8..=16).contains(&profiled), "{profiled} in {turns} turns");
            run.expect_median("second", 5.0);
        });
    }
}

pub fn counters_are_weighted_by_how_often_arguments_recur(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    for (steps, mean) in
        [("k:2:1000 k:2:5000", 3000.0), ("k:2:1000 k:2:1000 k:2:5000 k:2:1000", 2000.0)]
    {
        let program = cupti.counting(&format!("32 {steps}"));
        sampled(program, |run| expect_means(run.rows.row("k"), 2.0, mean));
    }
}

pub fn counters_of_work_that_keeps_changing_are_marked(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    sampled(cupti.counting("60 growing:2:1000:500 steady:3:2000"), |run| {
        let row = &run.rows.row("growing").json;
        assert!(row["counters_vary"] == true && row["counters_incomplete"].is_null(), "{row:#}");
        expect_means(run.rows.row("steady"), 3.0, 2000.0);
    });
}

pub fn too_few_launches_leave_counters_incomplete(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    // A first launch is left alone.
    for (turns, passes_left) in [(1, 3), (3, 1)] {
        sampled(cupti.counting(&format!("{turns} rare:2:3000")), |run| {
            let row = &run.rows.row("rare").json;
            assert!(row["counters"].is_null() && row["counters_incomplete"] == true, "{row:#}");
            assert_eq!(row["counters_passes_left"], passes_left);
            run.expect_told("--rerun");
        });
    }
}

/// Reruns two kernels that each run once, with counters that take this many passes.
fn rerun(api: Api, counters: &str, passes: usize) -> Option<Report> {
    let (cupti, streams) = (StandIn::new(api)?, Streams::new()?);
    let program = streams.run(cupti.turns("1 once:2:3000 also:5:7000"));
    let program = program.record_option("--counters", counters).record_flag("--rerun");
    let trace = streams.folder().join("trace");
    let output = Running::start(&mut program.record_command(&trace)?).finish().expect_success();
    let report = Report::of(&trace, &[]);
    // A run for each pass, and the counts of one.
    assert_eq!((output.stdout.lines().count(), report.count("dispatch")), (passes, 2), "{output}");
    Some(report)
}

pub fn reruns_complete_the_counters(api: Api) {
    let Some(report) = rerun(api, "compute_invocations,instructions", 2) else { return };
    for (name, threads, nanos) in [("once", 128.0, 3000.0), ("also", 320.0, 7000.0)] {
        let means = json!({"compute_invocations": threads, "instructions": nanos});
        assert_eq!(report.row(name).json["counters"], means);
    }
}

/// That pass is wanted twice, but a run that only repeated it would end the reruns.
pub fn reruns_go_past_the_counters_pass_that_has_instructions(api: Api) {
    let Some(report) = rerun(api, IN_THREE_PASSES, 3) else { return };
    expect_means(report.row("once"), 2.0, 3000.0);
    expect_means(report.row("also"), 5.0, 7000.0);
}

pub fn refused_counters_leave_times_and_a_remedy(api: Api) {
    let Some(cupti) = StandIn::refusing(api, INSUFFICIENT_PRIVILEGES) else { return };
    sampled(cupti.counting("40 k:2:5000").record_option("--only", "k"), |run| {
        run.expect_kernels(&[("k", 40)]);
        run.expect_median("k", 5.0);
        assert!(!run.output.stderr.contains("nothing named"), "{}", run.output);
        assert!(
            run.rows.row("k").json["counters"].is_null() && run.notice("no_counters").is_some()
        );
        run.expect_told("NVreg_RestrictProfilingToAdminUsers=0");
    });
}

pub fn only_the_chosen_kernels_get_counters(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    let program = cupti.counting("40 before:1:1000 chosen:2:3000 after:3:5000");
    sampled(program.record_option("--only", "cho*"), |run| {
        expect_means(run.rows.row("chosen"), 2.0, 3000.0);
        for row in ["before", "after"].map(|name| &run.rows.row(name).json) {
            assert!(row["counters"].is_null() && row["counters_incomplete"].is_null(), "{row:#}");
        }
    });
}

pub fn launches_with_counters_are_not_timed(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    let (words, timed) = ("5 k:2:2000000", |run: &Run| run.rows.row("k").timed);
    sampled(cupti.turns(words), |run| assert!(timed(run) > 1, "{}", run.output));
    sampled(cupti.counting(words), |run| {
        assert!(run.launches_profiled() == 4 && timed(run) <= 1, "{}", run.output);
    });
}

pub fn graphs_have_no_counters_and_spoil_none(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    sampled(cupti.counting("40 before:2:3000 replayed:9:8000 after:3:5000"), |run| {
        run.expect_kernels(&[("before", 40), ("replayed", 40), ("after", 40)]);
        expect_means(run.rows.row("before"), 2.0, 3000.0);
        expect_means(run.rows.row("after"), 3.0, 5000.0);
        assert!(run.rows.row("replayed").json["counters"].is_null());
        run.expect_median("replayed", 8.0);
        run.expect_told("kernels in CUDA graphs have none");
    });
}

/// On the stand-in, memory is 1% busy for each 100 ns and arithmetic for each block. Eight blocks
/// fill the GPU.
pub fn counters_give_each_kernel_a_verdict(api: Api) {
    let Some(cupti) = StandIn::new(api) else { return };
    let program = cupti.turns("20 copies:10:9000 sums:90:1000 tiny:2:1000 stalls:32:2000");
    sampled(program.record_option("--counters", "verdict"), |run| {
        for (name, verdict, text) in [
            ("copies", "memory", "bound by memory: 90% of peak, arithmetic 10%"),
            ("sums", "arithmetic", "bound by arithmetic: 90% of peak, memory 10%"),
            ("tiny", "too_small", "too small: fills 25% of the GPU"),
            ("stalls", "latency", "waits on latency: memory 20% of peak, arithmetic 32%"),
        ] {
            assert_eq!(run.rows.row(name).json["verdict"], verdict);
            run.expect_told(&format!("{name} {text}"));
        }
    });
}

/// The library's sessions. This one also runs on a real GPU, with the machine's CUPTI.
pub fn a_cuda_session_counts_each_samples_invocations(api: Api) {
    let Some(streams) = Streams::new() else { return };
    let program = streams.run(Program::workload("library cuda counters invocations"));
    if !Streams::are_simulated() {
        program.may_lack_feature().bare();
    } else if let Some(cupti) = StandIn::new(api) {
        cupti.under(program).bare();
    }
}
