//! Copies of the layer in `tests/layer`, above or below the probe.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use crate::{Report, locate};

pub struct TestLayer {
    folder: TempDir,
    above: bool,
}

impl TestLayer {
    /// It sees what the program does. `tricks` are named in the layer's source.
    pub fn above(tricks: &[&str]) -> Option<Self> {
        Self::create(true, tricks)
    }

    /// It sees what the driver is given, and can stand in for an odd one.
    pub fn below(tricks: &[&str]) -> Option<Self> {
        Self::create(false, tricks)
    }

    fn create(above: bool, tricks: &[&str]) -> Option<Self> {
        let layer = Self { folder: TempDir::new().unwrap(), above };
        // A copy has statics of its own.
        let library = layer.folder().join("layer.so");
        fs::copy(locate::built("libgputime_test_layer.so")?, &library).unwrap();
        fs::write(layer.folder().join("tricks"), tricks.join("\n")).unwrap();
        // The loader lists an implicit layer's extensions as the device's, and hides them from it.
        let boundary = json!({"name": "VK_EXT_frame_boundary", "spec_version": "1"});
        let extensions = Vec::from_iter(tricks.contains(&"frame-boundary").then_some(boundary));
        let manifest = json!({
            "file_format_version": "1.1.2",
            "layer": {
                "name": layer.name(),
                "type": "GLOBAL",
                "library_path": library,
                "api_version": "1.4.0",
                "implementation_version": "1",
                "description": "For gputime's tests",
                "device_extensions": extensions,
                "disable_environment": {"GPUTIME_TEST_LAYER_OFF": "1"},
            },
        });
        fs::create_dir_all(layer.manifest_folder()).unwrap();
        fs::write(layer.manifest_folder().join("layer.json"), manifest.to_string()).unwrap();
        Some(layer)
    }

    /// How many of these the profiled run executed: `draw`, `dispatch`, `transfer` (copies and
    /// clears), `timestamp`, `present` or `unknown`.
    pub fn count(&self, kind: &str) -> u64 {
        let tally = fs::read_to_string(self.folder().join("tally")).expect("the layer saw no work");
        let counts = tally.lines().filter_map(|line| line.strip_prefix(kind));
        counts.map(|count| count.trim().parse::<u64>().unwrap()).sum()
    }

    /// The queue labels since the last call, and between them each submission's workgroups.
    pub fn take_journal(&self) -> Vec<String> {
        let file = self.folder().join("journal");
        let journal = fs::read_to_string(&file).expect("the layer saw no work");
        fs::remove_file(file).unwrap();
        journal.lines().map(String::from).collect()
    }

    /// For a layer above the probe.
    #[track_caller]
    pub fn expect_same_counts(&self, report: &Report) {
        let transfers = report.count("copy") + report.count("clear");
        let frames = report.frames.unwrap_or(0);
        assert_eq!(
            [report.count("draw"), report.count("dispatch"), transfers, frames],
            ["draw", "dispatch", "transfer", "present"].map(|kind| self.count(kind)),
            "draws, dispatches, transfers and frames: reported, then witnessed\n{:#}",
            report.json
        );
    }

    pub(crate) fn is_above_probe(&self) -> bool {
        self.above
    }

    pub(crate) fn name(&self) -> &'static str {
        if self.above { "VK_LAYER_GPUTIME_test_above" } else { "VK_LAYER_GPUTIME_test_below" }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn manifest_folder(&self) -> PathBuf {
        self.folder().join(if self.above { "vulkan/implicit_layer.d" } else { "explicit" })
    }
}
