//! Loads RenderDoc into the program.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use gputime_trace::Api;
use serde_json::Value;

use super::layer::MANIFESTS;
use super::{Variables, current};

const LAYER: &str = "VK_LAYER_RENDERDOC_Capture";

pub fn activate(apis: &[Api], variables: &mut Variables) -> Result<()> {
    let library = find_library().context(
        "RenderDoc's Vulkan layer is not registered; install RenderDoc, or run `renderdoccmd vulkanlayer --register --user`",
    )?;
    if apis.contains(&Api::Vulkan) {
        // Named here it comes below the probe, which must not call it from inside its own calls.
        variables.unset("ENABLE_VULKAN_RENDERDOC_CAPTURE");
        variables.put_first("VK_INSTANCE_LAYERS", LAYER.as_ref());
    }
    if apis.contains(&Api::Gl) {
        variables.put_first("LD_PRELOAD", library.as_os_str());
    }
    Ok(())
}

/// From its manifest, where the Vulkan loader looks for that.
fn find_library() -> Option<PathBuf> {
    let lists = [("XDG_CONFIG_DIRS", "/etc/xdg"), ("XDG_DATA_DIRS", "/usr/local/share:/usr/share")];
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
