//! Loads RenderDoc into the program.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use gputime_trace::Api;
use serde_json::Value;

use super::layer::{DEFAULT_DATA_DIRS, MANIFESTS};
use super::{Variables, current};

const DEFAULT_CONFIG_DIRS: &str = "/etc/xdg";
const LAYER: &str = "VK_LAYER_RENDERDOC_Capture";

pub fn activate(probe: &Path, apis: &[Api], variables: &mut Variables) -> Result<()> {
    let library = find_library().context(
        "RenderDoc's Vulkan layer is not registered; install RenderDoc, or run `renderdoccmd vulkanlayer --register --user`",
    )?;
    if apis.contains(&Api::Vulkan) {
        variables.set("ENABLE_VULKAN_RENDERDOC_CAPTURE", "1");
        // The probe must be found first, wherever RenderDoc is: from below, calling it deadlocks.
        let others = current("XDG_CONFIG_DIRS").unwrap_or(DEFAULT_CONFIG_DIRS.into());
        variables.set("XDG_CONFIG_DIRS", [probe.as_os_str(), &others].join(":".as_ref()));
    }
    if apis.contains(&Api::Gl) {
        variables.put_first("LD_PRELOAD", library.as_os_str());
    }
    Ok(())
}

/// From its manifest, where the Vulkan loader looks for that.
fn find_library() -> Option<PathBuf> {
    let lists = [("XDG_CONFIG_DIRS", DEFAULT_CONFIG_DIRS), ("XDG_DATA_DIRS", DEFAULT_DATA_DIRS)];
    let listed = lists.map(|(name, default)| current(name).unwrap_or(default.into()));
    let roots = [dirs::config_dir(), Some("/etc".into()), dirs::data_dir()].into_iter().flatten();
    let roots = roots.chain(listed.iter().flat_map(env::split_paths));
    let mut manifests =
        roots.filter_map(|root| fs::read_dir(root.join(MANIFESTS)).ok()).flatten().flatten();
    manifests.find_map(|manifest| {
        let json: Value = serde_json::from_slice(&fs::read(manifest.path()).ok()?).ok()?;
        (json["layer"]["name"] == LAYER)
            .then(|| json["layer"]["library_path"].as_str().map(Into::into))?
    })
}
