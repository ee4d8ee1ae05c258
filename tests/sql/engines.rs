//! Runs the queries that we ship.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::locate::Tools;
use gputime_tests::{Report, Running, gputime};
use serde_json::Value;
use tempfile::TempDir;

pub const SUMMARY: &str = include_str!("../../queries/summary.sql");
pub const STRAGGLERS: &str = include_str!("../../queries/stragglers.sql");

pub struct Tables {
    scratch: TempDir,
}

impl Tables {
    #[track_caller]
    pub fn of(trace: &Path, options: &[&str]) -> Option<Self> {
        let tables = Self { scratch: TempDir::new().unwrap() };
        let words = ["export", "--format", "parquet"].iter().chain(options).map(OsStr::new);
        let folder = tables.folder();
        gputime(words.chain([trace.as_ref(), "-o".as_ref(), folder.as_ref()]))?.expect_success();
        Some(tables)
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join("some tables")
    }

    #[track_caller]
    pub fn duckdb(&self, query: &str) -> Option<Vec<Value>> {
        let mut python = Command::new(Tools::Python.program("python")?);
        python.args([
            "-c",
            include_str!("duck.py"),
            include_str!("../../queries/tables.duckdb.sql"),
            query,
        ]);
        let output = Running::start(python.current_dir(self.folder())).finish().expect_success();
        Some(serde_json::from_str(&output.stdout).unwrap())
    }

    /// The summary and the stragglers, from a cluster of two executors that must both do work.
    pub fn spark(&self) -> Option<[Vec<Value>; 2]> {
        let (scratch, python) = (self.scratch.path(), Tools::Python.program("python")?);
        fs::write(scratch.join("job.py"), include_str!("../../queries/spark_job.py")).unwrap();
        fs::write(scratch.join("summary.sql"), SUMMARY).unwrap();
        fs::write(scratch.join("stragglers.sql"), STRAGGLERS).unwrap();
        fs::create_dir(scratch.join("events")).unwrap();
        let mut submit = Command::new(Tools::Python.program("spark-submit")?);
        submit
            .current_dir(scratch)
            .env("PYSPARK_PYTHON", python)
            .env("SPARK_LOCAL_IP", "127.0.0.1");
        submit.args(["--master", "local-cluster[2,1,1024]"]);
        for setting in [
            "ui.enabled=false",
            "sql.shuffle.partitions=2",
            "scheduler.minRegisteredResourcesRatio=1",
            "cores.max=2",
            "eventLog.enabled=true",
            "eventLog.compress=false",
            "eventLog.rolling.enabled=false",
            "eventLog.dir=events",
        ] {
            submit.args(["--conf", &format!("spark.{setting}")]);
        }
        // Three virtual machines can take longer to start than the harness waits.
        let output = submit.arg("job.py").arg(self.folder()).args(["-o", "out"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let events = json_lines(&scratch.join("events"));
        let tasks = events.iter().filter(|event| event["Event"] == "SparkListenerTaskEnd");
        let executors =
            BTreeSet::from_iter(tasks.map(|task| task["Task Info"]["Executor ID"].to_string()));
        assert_eq!(executors.len(), 2, "{executors:?}");
        Some(["out/summary", "out/stragglers"].map(|folder| json_lines(&scratch.join(folder))))
    }
}

fn json_lines(folder: &Path) -> Vec<Value> {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_none_or(|ending| ending != "crc"));
    let text: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn assert_same_ns(found: &Value, wanted: &Value) {
    let is_same = match (found.as_f64(), wanted.as_f64()) {
        // Each is rounded, and some are differences.
        (Some(found), Some(wanted)) => (found - wanted).abs() <= 2.0,
        (found, wanted) => found == wanted,
    };
    assert!(is_same, "{found} ns, and the report has {wanted}");
}

#[track_caller]
pub fn assert_same_summary(rows: &[Value], report: &Report) {
    assert_eq!(rows.len(), report.rows.len(), "{rows:#?}");
    for wanted in report.rows.iter().map(|row| &row.json) {
        let is_it =
            |row: &&Value| ["api", "kind", "name"].iter().all(|&key| row[key] == wanted[key]);
        let found = rows.iter().find(is_it).unwrap_or_else(|| panic!("no {wanted} in {rows:#?}"));
        assert_eq!(
            [&found["count"], &found["timed"]],
            [&wanted["count"], &wanted["timed"]],
            "{found}"
        );
        assert_same_ns(&found["total_ns"], &wanted["total_ns"]);
    }
}
