//! `export --format perfetto`, read by Perfetto's own trace processor.

mod layout;
mod programs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::locate::Tools;
use gputime_tests::{Output, Running, gputime};
use serde_json::Value;
use tempfile::TempDir;

const PROBLEMS: &str = "select name, value from stats where value > 0 and severity != 'info'";
const UNENDED: &str = "select name from slice where dur < 0";

fn try_export(trace: &Path, file: &Path, options: &[&str]) -> Option<Output> {
    let [trace, file] = [trace, file].map(|path| path.to_str().unwrap());
    gputime(["export", trace, "--format", "perfetto", "-o", file].iter().chain(options))
}

struct Exported {
    file: PathBuf,
    folder: TempDir,
}

impl Exported {
    #[track_caller]
    fn of(trace: &Path, options: &[&str]) -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("run.pftrace");
        try_export(trace, &file, options)?.expect_success();
        Some(Self { file, folder })
    }

    /// The rows of each query. The import must have had no error, and left no slice open.
    #[track_caller]
    fn query<const N: usize>(&self, queries: [&str; N]) -> Option<[Value; N]> {
        let node = Tools::Node.program("node")?;
        let script = self.folder.path().join("query.py");
        fs::write(&script, include_str!("query.py")).unwrap();
        fs::write(script.with_file_name("engine.cjs"), include_str!("engine.cjs")).unwrap();
        let mut python = Command::new(Tools::Python.program("python")?);
        python.arg(script).arg(node).arg(&self.file).args([PROBLEMS, UNENDED]).args(queries);
        let output = Running::start(&mut python).finish().expect_success();
        let mut answers: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
        for faults in answers.drain(..2) {
            assert_eq!(faults, Value::Array(Vec::new()), "{}", output.stderr);
        }
        Some(answers.try_into().unwrap())
    }
}
