//! Generates the probe's table of `vkCmd` commands from the Vulkan registry.

mod model;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const TABLE: &str = "../crates/probe/src/vulkan/command/table.rs";

#[derive(clap::Args)]
pub struct Options {
    /// vk.xml, no newer than the version that vulkanalia was made from
    registry: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let path = options.registry.display();
    let xml =
        fs::read_to_string(&options.registry).with_context(|| format!("cannot read {path}"))?;
    let document =
        roxmltree::Document::parse(&xml).with_context(|| format!("{path} is not XML"))?;
    let table = table::generate(&model::Registry::read(&document))?;
    Ok(fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(TABLE), table)?)
}
