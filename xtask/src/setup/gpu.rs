//! Whether the machine has a GPU to run on.

use std::path::Path;
use std::process::Command;

/// A cheap first look, which spares a machine without one from installing anything for it.
pub fn is_present() -> bool {
    ["/dev/dri", "/dev/nvidiactl", "/dev/dxg"].iter().any(|node| Path::new(node).exists())
}

pub fn has_vulkan_driver() -> bool {
    Command::new("vulkaninfo").arg("--summary").output().is_ok_and(|output| {
        let summary = String::from_utf8_lossy(&output.stdout);
        summary.lines().any(|line| line.contains("deviceType") && line.ends_with("_GPU"))
    })
}
