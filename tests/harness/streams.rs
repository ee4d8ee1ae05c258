//! The CUDA and HIP libraries that programs run on, and C programs that use them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::driver::prepended;
use crate::{Driver, Program, Running, locate};

/// The HIP forwarder, over the simulated CUDA driver or the machine's own.
pub struct Streams {
    folder: TempDir,
}

impl Streams {
    pub fn new() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let mut names = vec![("libgputime_test_hip.so", "libamdhip64.so.7")];
        if Self::are_simulated() {
            names.push(("libgputime_test_cuda.so", "libcuda.so.1"));
        }
        for (file, soname) in names {
            symlink(locate::built(file)?, folder.path().join(soname)).unwrap();
        }
        Some(Self { folder })
    }

    pub fn are_simulated() -> bool {
        Driver::chosen() != Driver::Machine
    }

    /// It is on the library path, and has room for a test's own files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn run(&self, program: Program) -> Program {
        program
            .driver(Driver::Machine)
            .without_validation()
            .env("LD_LIBRARY_PATH", prepended("LD_LIBRARY_PATH", self.folder()))
            .env("GPUTIME_TEST_TRUTH", self.folder())
    }

    /// What the simulated driver saw in the only process since the last call.
    #[track_caller]
    pub fn take_truth(&self) -> Option<Value> {
        let names = self.folder().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let pids: Vec<u32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        assert!(pids.len() == 1 || !Self::are_simulated(), "{pids:?}");
        let truth = self.truth(*pids.first()?);
        fs::remove_file(self.folder().join(pids[0].to_string())).unwrap();
        truth
    }

    /// What the simulated driver saw in a process.
    #[track_caller]
    pub fn truth(&self, pid: u32) -> Option<Value> {
        let read = || fs::read(self.folder().join(pid.to_string())).unwrap();
        Self::are_simulated().then(|| serde_json::from_slice(&read()).unwrap())
    }
}

/// Compiles C into `output`. The options follow the source, so they can name libraries.
#[track_caller]
pub fn cc(source: &str, output: PathBuf, options: &[&str]) -> Option<PathBuf> {
    let file = output.with_extension("c");
    fs::write(&file, source).unwrap();
    let mut command = Command::new(locate::on_path("cc")?);
    Running::start(command.arg(file).arg("-o").arg(&output).args(options))
        .finish()
        .expect_success();
    Some(output)
}
