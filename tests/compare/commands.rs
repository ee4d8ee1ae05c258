//! How the commands run programs, and how they end.

use std::fs;

use gputime_tests::{Running, wait_until};

use super::{Bench, at_fault};

const BASE: &str = "./turns 30 gemm:8:60000 norm:8:40000";
const SLOWER: &str = "./turns 30 gemm:8:60000 norm:8:42000";

#[test]
fn a_slower_kernel_is_named_as_soon_as_that_is_clear() {
    let Some(bench) = Bench::simulated() else { return };
    let [base, new] =
        [("a", BASE), ("b", SLOWER)].map(|(it, rest)| format!("printf {it} >>order; {rest}"));
    let result = bench.json(1, &["compare", "--keep", "kept", &base, &new]);
    assert_eq!(at_fault(&result), ["norm"]);
    assert!((result["regressions"][0]["each"]["change_pct"].as_f64().unwrap() - 5.0).abs() < 0.1);
    assert!(result["base"]["runs"] == 4 && result["interleaved"] == true, "{result:#}");
    let order = fs::read_to_string(bench.path("order")).unwrap();
    let is_balanced = |at: usize| ["abba", "baab"].contains(&&order[at..at + 4]);
    assert!(order.len() == 10 && is_balanced(2) && is_balanced(6), "{order}");

    assert_eq!(bench.json(1, &["diff", "kept/base", "kept/new"])["rows"], result["rows"]);
    bench.ending(0, &["diff", "kept/new", "kept/base"]);
    bench.ending(0, &["diff", "kept/base", "kept/new", "--only", "gemm"]);
    bench.ending(0, &["diff", "kept/base", "kept/new", "--threshold", "10%"]);
    bench.ending(3, &["diff", "kept/base/001.gputime", "kept/new/001.gputime"]);
    let [a, b, c, d] =
        ["base/001", "base/002", "new/003", "new/004"].map(|it| format!("kept/{it}.gputime"));
    assert_eq!(at_fault(&bench.json(1, &["diff", "--base", &a, &b, "--new", &c, &d])), ["norm"]);
    bench.expect_error(&["compare", "--keep", "kept", BASE, BASE], "kept already exists");
}

#[test]
fn a_slow_first_run_is_left_out() {
    let Some(bench) = Bench::simulated() else { return };
    let cold =
        format!("if [ -e cache ]; then {BASE}; else touch cache; ./turns 1 compile:1:9000000; fi");
    let result = bench.json(0, &["compare", BASE, &cold]);
    assert_eq!(result["rows"].as_array().unwrap().len(), 2, "{result:#}");
}

#[test]
fn a_committed_baseline_gates_later_runs() {
    let Some(bench) = Bench::simulated() else { return };
    let keep = |file, command: &str| {
        let options = ["baseline", "--runs", "3", "--frame-marker", "norm", "-o", file, "--"];
        bench.run(&Vec::from_iter(options.into_iter().chain(command.split(' '))))
    };
    keep("base.json", BASE).expect_success();
    keep("new.json", SLOWER).expect_success();
    let kept = fs::read_to_string(bench.path("base.json")).unwrap();
    assert!(kept.len() < 1500, "{kept}");
    let result = bench.json(1, &["diff", "base.json", "new.json"]);
    assert_eq!((at_fault(&result), result["per"].as_str()), (vec!["norm"], Some("frame")));
    assert!((result["total"]["mean"]["base_ns"].as_f64().unwrap() - 1e5).abs() < 100.0);

    assert!(keep("base.json", SLOWER).stderr.contains("--force"));
    assert_eq!(bench.ending(0, &["baseline", "base.json"]).stdout, kept);
}

#[test]
fn what_cannot_be_compared_is_an_error_with_its_reason() {
    let Some(bench) = Bench::simulated() else { return };
    bench.expect_error(&["compare", BASE, "echo no such model; exit 1"], "| no such model");
    bench.expect_error(&["compare", BASE, "true"], "`true` gave no work to a GPU");
    bench.expect_error(&["compare", BASE, BASE, "--only", "blur"], "matches --only");
    bench.expect_error(&["compare", BASE, BASE, "--per", "frame"], "--frame-marker");
    bench.expect_error(&["compare", BASE, BASE, "--threshold", "-1"], "give a percentage");
    for mode in ["sample", "submit"] {
        bench.ending(0, &["record", "-o", mode, "--mode", mode, "sh", "-c", BASE]);
    }
    bench.expect_error(&["diff", "sample", "submit"], "different modes");
    bench.expect_error(&["diff", "sample", "absent"], "absent: No such file");
    bench.expect_error(&["diff", "sample", "turns"], "turns: it is no trace");
    bench.expect_error(&["diff", "sample", "sample", "-o", "rows.csv"], "has no CSV");
    bench.expect_error(&["compare", "sample", "submit"], "`gputime diff` compares traces");
    bench.expect_error(&["baseline", "./turns"], "put -- before it");
    bench.expect_error(&["diff", "sample", "sample", "sample"], "--base TRACE...");
    let file =
        fs::File::options().write(true).open(gputime_tests::only_file(&bench.path("sample")));
    file.and_then(|file| file.set_len(file.metadata()?.len() - 1)).unwrap();
    bench.expect_error(&["diff", "sample", "sample"], "cut short");
}

#[test]
fn an_interrupted_comparison_gives_no_verdict_and_leaves_nothing() {
    let Some(bench) = Bench::new(|gputime| gputime) else { return };
    fs::create_dir(bench.path("scratch")).unwrap();
    let mut command = bench.command(&["compare", ": >started; exec sleep 100", "true"]);
    let running = Running::start(command.env("TMPDIR", bench.path("scratch")));
    assert!(wait_until(|| bench.path("started").exists()));
    running.signal(libc::SIGTERM);
    let output = running.finish();
    assert!(output.status.code() == Some(2) && output.stderr.contains("interrupted"), "{output}");
    assert_eq!(bench.path("scratch").read_dir().unwrap().count(), 0);
}
