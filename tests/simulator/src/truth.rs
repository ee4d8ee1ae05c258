//! What really happened, for tests to compare a report with.

use std::path::Path;
use std::{env, fs, process};

use serde_json::{Map, json};

use crate::Driver;

impl Driver {
    /// Writes a file for this process into the folder that `GPUTIME_TEST_TRUTH` names.
    pub fn write_truth(&self) {
        let Some(folder) = env::var_os("GPUTIME_TEST_TRUTH") else { return };
        let kernels = self.gpu.ran.iter().map(|(name, (count, total_ns))| {
            (name.clone(), json!({ "count": count, "total_ns": total_ns }))
        });
        let truth = json!({
            "kernels": kernels.collect::<Map<_, _>>(),
            "gates": self.gpu.waits_on_values,
            "profiled": self.gpu.profiler.ranges,
            "peak_events": self.events.peak(),
            "peak_graphs": self.graphs.peak(),
            "peak_execs": self.execs.peak(),
        });
        fs::write(Path::new(&folder).join(process::id().to_string()), truth.to_string()).unwrap();
    }
}
