//! What differs between the two APIs: their programs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::bench::process;

pub struct Api {
    pub workloads: &'static [&'static str],
    source: &'static str,
    libraries: &'static [&'static str],
}

pub const OPENCL: Api = Api {
    workloads: &["tiny", "tiny-event", "tiny-finish", "small-read", "medium", "long"],
    source: include_str!("../../../../workloads/opencl/commands.c"),
    libraries: &["-lOpenCL"],
};

pub const GL: Api = Api {
    workloads: &["empty-draw", "tiny-draw", "scene", "short-draw", "long-draw", "dispatch"],
    source: include_str!("../../../../workloads/gl/commands.c"),
    libraries: &["-lEGL", "-lOpenGL"],
};

impl Api {
    /// The sources are part of xtask, so they travel with it.
    pub fn build(&self, folder: &Path) -> Result<PathBuf> {
        fs::write(folder.join("harness.h"), include_str!("harness.h"))?;
        fs::write(folder.join("harness.c"), include_str!("harness.c"))?;
        fs::write(folder.join("commands.c"), self.source)?;
        process::compile(
            folder,
            "commands",
            &[&["harness.c", "commands.c"], self.libraries].concat(),
        )
    }
}
