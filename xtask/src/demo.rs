//! `cargo xtask demo`.

use std::process::Command;

use anyhow::Result;

use crate::{setup, shell};

pub fn run() -> Result<()> {
    let driver = setup::best_driver()?;
    let binaries = shell::build_release()?;
    let trace = shell::target()?.join("demo.gputime");
    if trace.exists() {
        std::fs::remove_dir_all(&trace)?;
    }
    let gputime = binaries.join("gputime");
    let mut record = Command::new(&gputime);
    record.envs(driver).args(["record", "-o"]).arg(&trace);
    shell::run(record.arg("--").arg(binaries.join("gputime-workload")).arg("demo"))?;
    eprintln!("\nNext, try: {} report {} --by label", gputime.display(), trace.display());
    Ok(())
}
