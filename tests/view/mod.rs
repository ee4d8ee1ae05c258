//! `gputime view`. Each test makes a page, which a script in `browser/` uses in headless Chromium.

mod command;
mod handmade;
mod programs;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Report, Running, gputime};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Runs a script on the page of a trace. It gets the trace's reports, and what else is `given`.
#[track_caller]
pub fn browse(trace: &Path, options: &[&str], script: &str, given: Value) -> Option<()> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    locate::existing(tests.join("../crates/cli/page/node_modules"))?;
    let (node, chromium) = (Tools::Node.program("node")?, locate::on_path("chromium")?);
    let folder = TempDir::new().unwrap();
    let (page, facts) = (folder.path().join("a page.html"), folder.path().join("facts.json"));
    let words = ["view".as_ref(), trace.as_os_str(), "-o".as_ref(), page.as_os_str()];
    let output = gputime(words.into_iter().chain(options.iter().map(OsStr::new)))?.expect_success();
    assert_eq!((&*output.stdout, &*output.stderr), ("", ""));

    let report = Report::of(trace, options).json;
    let all = json!({ "chromium": chromium, "page": page, "report": report, "given": given });
    fs::write(&facts, all.to_string()).unwrap();
    let script = tests.join("view/browser").join(script);
    Running::start(Command::new(node).arg(script).arg(facts)).finish().expect_success();
    Some(())
}
