//! `record --join` and `report --by rank`.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use gputime_tests::locate;
use gputime_tests::{Output, Program, Report, Running, Streams, gputime, skip_anywhere};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::engines::{STRAGGLERS, SUMMARY, Tables, assert_same_ns, assert_same_summary};

const STEPS: usize = 200;

/// Every rank's step takes 1.5 ms, as each waits in the collective for the last.
fn step(gemm_us: u32, late_us: u32) -> String {
    let waits_us = 1400 - gemm_us - late_us;
    format!("spin:gemm:{gemm_us} spin:norm:100 spin:ncclDevKernel_AllReduce:{waits_us} submit ")
}

fn joining(program: Program, trace: &Path) -> Option<Command> {
    program.record_flag("--join").record_command(trace)
}

fn table(trace: &Path, options: &[&str]) -> Output {
    let words = ["report", "--by", "rank"].iter().chain(options).map(OsStr::new);
    gputime(words.chain([trace.as_os_str()])).unwrap()
}

#[test]
fn report_duckdb_and_spark_agree_on_a_job_of_64_ranks() {
    if !Streams::are_simulated() {
        return skip_anywhere("ranks that share a GPU take turns on it").unwrap_or(());
    }
    let (Some(streams), folder) = (Streams::new(), TempDir::new().unwrap()) else { return };
    let trace = folder.path().join("jobs/7.gputime");
    let start = |rank: u32| {
        // At the default budget, so short a run would leave these two only suspects.
        let (step, budget) = match rank {
            37 => (step(1300, 0), "50"),
            5 => (step(1000, 200), "50"),
            _ => (step(1000, 0), "2"),
        };
        let program = Program::workload(&format!("cuda script {}", step.repeat(STEPS)));
        let program =
            streams.run(program).env("RANK", rank.to_string()).record_option("--budget", budget);
        Running::start(&mut joining(program, &trace).unwrap())
    };
    for first in (0..64).step_by(8) {
        for (rank, running) in Vec::from_iter((first..first + 8).map(|rank| (rank, start(rank)))) {
            let output = running.finish().expect_success();
            assert_eq!(output.stderr.lines().count(), usize::from(rank == 0), "{output}");
        }
    }

    let report = Report::of(&trace, &[]);
    let gemm = report.row("gemm");
    assert_eq!((report.processes.len(), gemm.count), (64, 64 * STEPS as u64));
    assert!(report.complete && gemm.timed < gemm.count, "{:#}", report.json);

    let ranks = Report::of(&trace, &["--by", "rank"]).json["ranks"].take();
    let stragglers = ranks.as_array().unwrap().iter().filter(|rank| rank["straggler"].is_object());
    let [late, slow] = Vec::from_iter(stragglers)[..] else { panic!("{ranks:#}") };
    assert_eq!([&late["rank"], &late["straggler"]["cause"]], [&json!(5), &json!("late")]);
    assert_eq!([&slow["rank"], &slow["straggler"]["cause"]], [&json!(37), &json!("gpu")]);
    let [kernel] = &slow["straggler"]["kernels"].as_array().unwrap()[..] else {
        panic!("{slow:#}")
    };
    let excess_ns = slow["straggler"]["excess_ns"].as_f64().unwrap();
    assert!(kernel["name"] == "gemm" && (excess_ns / 60e6 - 1.0).abs() < 0.03, "{slow:#}");
    let text = table(&trace, &[]).expect_success().stdout;
    assert!(
        text.lines().nth(1).unwrap().contains("* 37") && text.contains("in gemm: 200 × 1.30"),
        "{text}"
    );
    let lines = Vec::from_iter(text.lines().filter(|line| line.starts_with("Straggler")));
    assert_eq!(lines.len(), 2, "{text}");
    crate::view::browse(&trace, &[], "stragglers.js", json!({ "lines": lines }));

    let same_stragglers = |rows: &[Value]| {
        assert_eq!(rows.len(), 2, "{rows:#?}");
        for (row, rank) in rows.iter().zip([slow, late]) {
            let straggler = &rank["straggler"];
            let wanted = [&rank["rank"], &straggler["cause"], &straggler["kernels"][0]["name"]];
            assert_eq!(["rank", "cause", "kernel"].map(|key| &row[key]), wanted);
            assert_same_ns(&row["excess_ns"], &straggler["excess_ns"]);
            ["work_ns", "collective_ns"]
                .iter()
                .for_each(|&key| assert_same_ns(&row[key], &rank[key]));
        }
    };
    let tables = Tables::of(&trace, &[]).unwrap();
    let Some(summary) = tables.duckdb(SUMMARY) else { return };
    assert_same_summary(&summary, &report);
    same_stragglers(&tables.duckdb(STRAGGLERS).unwrap());
    let Some([summary, stragglers]) = tables.spark() else { return };
    assert_same_summary(&summary, &report);
    same_stragglers(&stragglers);
}

#[test]
fn mpiexec_gives_ranks_whether_it_is_outside_gputime_or_inside() {
    let (Some(mpiexec), Some(gputime)) =
        (locate::on_path("mpiexec.hydra"), locate::built("gputime"))
    else {
        return;
    };
    let (folder, workload) = (TempDir::new().unwrap(), locate::built("gputime-workload").unwrap());
    let [outside, inside] = ["outside", "inside"].map(|name| folder.path().join(name));
    let launcher =
        Program::new(mpiexec).args(["-launcher", "fork", "-hosts", "127.0.0.1", "-n", "3"]);
    let work =
        |program: Program| program.args([&workload]).args(["scenario", "script", "a", "submit"]);
    let record = launcher.clone().args([gputime]).args(["record", "--join", "-o"]).args([&outside]);
    for command in [work(record).command(), work(launcher).record_command(&inside)] {
        Running::start(&mut command.unwrap()).finish().expect_success();
    }
    for trace in [outside, inside] {
        let rows = Report::of(&trace, &["--by", "rank,name"]).rows;
        let mut found =
            Vec::from_iter(rows.iter().map(|row| (row.json["rank"].as_u64(), row.count)));
        found.sort();
        assert_eq!(found, [0, 1, 2].map(|rank| (Some(rank), 1)));
    }
}

#[test]
fn joining_harms_no_other_rank_and_says_what_is_amiss() {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("job");
    let join = |program: Program| Some(Running::start(&mut joining(program, &trace)?).finish());
    let work = || Program::workload("scenario script a submit");

    let Some(unranked) = join(work()) else { return };
    assert!(unranked.stderr.contains("--by rank"), "{unranked}");
    let refused = table(&trace, &[]);
    assert!(refused.status.code() == Some(2) && refused.stderr.contains("torchrun"), "{refused}");

    // `srun torchrun` sets both.
    join(work().env("SLURM_PROCID", "1").env("RANK", "3")).unwrap().expect_success();
    let first = join(work().env("SLURM_PROCID", "0")).unwrap();
    let again = join(work().env("OMPI_COMM_WORLD_RANK", "0")).unwrap();
    assert!(
        !first.stderr.contains("earlier run") && again.stderr.contains("earlier run"),
        "{again}"
    );
    let idle = join(Program::new("true")).unwrap();
    assert!(idle.stderr.contains("no GPU work was recorded. "), "{idle}");
    assert_eq!(join(Program::new("/nowhere")).unwrap().status.code(), Some(127));

    assert_eq!(Report::of(&trace, &[]).processes.len(), 4);
    let text = table(&trace, &[]).stdout;
    assert!(text.contains("2 ranks recorded no work here; the first is rank 1"), "{text}");
    let csv = table(&trace, &["--format", "csv"]).stdout;
    assert!(csv.lines().next().unwrap().ends_with("collective_ns,straggler"), "{csv}");

    std::fs::write(trace.join("thesis.tex"), "").unwrap();
    let refused = join(work()).unwrap();
    assert!(refused.status.code() == Some(125) && refused.stderr.contains("more than a trace"));
}
