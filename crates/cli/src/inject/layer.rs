//! Makes the Vulkan loader load the probe.
//!
//! It is an implicit layer, found through `XDG_DATA_DIRS`. So it sits above explicit layers such
//! as validation, works with old loaders, and survives a program's own `VK_LAYER_PATH`.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use gputime_trace::settings;

use super::unpack::{LIBRARY, PROBE_HASH};
use super::{Variables, current};

pub const MANIFESTS: &str = "vulkan/implicit_layer.d";
pub const MANIFEST: &str = "gputime.json";
pub const DEFAULT_DATA_DIRS: &str = "/usr/local/share:/usr/share";

/// Holds the hash of the one probe to load, so that nested runs of different builds load one.
const ENABLE: &str = "GPUTIME_LAYER";

/// Activates the layer that was unpacked in `dir`.
pub fn activate(dir: &Path, variables: &mut Variables) -> Result<()> {
    let data_dirs = current("XDG_DATA_DIRS").unwrap_or(DEFAULT_DATA_DIRS.into());
    variables.set(ENABLE, PROBE_HASH);
    variables.set("XDG_DATA_DIRS", put_first(dir, &data_dirs)?);
    // Where it is set, newer loaders search this in place of the standard folders.
    if let Some(path) = env::var_os("VK_IMPLICIT_LAYER_PATH") {
        variables.set("VK_IMPLICIT_LAYER_PATH", put_first(&dir.join(MANIFESTS), &path)?);
    }
    if current("VK_LOADER_LAYERS_DISABLE").is_some() {
        let mut allowed = OsString::from(settings::VULKAN_LAYER);
        if let Some(others) = current("VK_LOADER_LAYERS_ALLOW") {
            allowed.extend([",".into(), others]);
        }
        variables.set("VK_LOADER_LAYERS_ALLOW", allowed);
    }
    Ok(())
}

/// Turns off the layer of an outer run.
pub fn deactivate(variables: &mut Variables) {
    variables.unset(ENABLE);
}

pub fn manifest() -> String {
    let manifest = serde_json::json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": settings::VULKAN_LAYER,
            "type": "GLOBAL",
            "library_path": format!("../../{LIBRARY}"),
            "library_arch": usize::BITS.to_string(),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "gputime: counts GPU commands and times a sample",
            "enable_environment": { ENABLE: PROBE_HASH },
            "disable_environment": { settings::DISABLE: "1" },
        },
    });
    format!("{manifest:#}\n")
}

/// Puts `ours` at the head of a search path, and drops the probes of outer runs from it.
fn put_first(ours: &Path, path: &OsString) -> Result<OsString> {
    let holds_probe =
        |dir: &Path| [dir, &dir.join(MANIFESTS)].iter().any(|dir| dir.join(MANIFEST).exists());
    let others =
        env::split_paths(path).filter(|dir| !dir.as_os_str().is_empty() && !holds_probe(dir));
    env::join_paths([ours.to_owned()].into_iter().chain(others)).context("cannot set a search path")
}
