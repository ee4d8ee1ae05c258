//! Gets the probe into a program, through its environment.

mod layer;
mod preload;
mod unpack;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;
use gputime_trace::{Api, settings};

use crate::args::Settings;
pub use unpack::Probe;

/// Changes to our own environment.
#[derive(Default)]
pub struct Variables(Vec<(&'static str, Option<OsString>)>);

impl Variables {
    /// A variable with no value is to be removed.
    pub fn changes(&self) -> impl Iterator<Item = (&'static str, Option<&OsStr>)> {
        self.0.iter().map(|(name, value)| (*name, value.as_deref()))
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.0.push((name, Some(value.into())));
    }

    fn unset(&mut self, name: &'static str) {
        if env::var_os(name).is_some() {
            self.0.push((name, None));
        }
    }

    fn set_or_unset(&mut self, name: &'static str, value: Option<impl Into<OsString>>) {
        match value {
            Some(value) => self.set(name, value),
            None => self.unset(name),
        }
    }
}

fn current(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

impl Probe {
    /// The variables that record a program into `trace`, whatever an outer run has set.
    pub fn recording(&self, trace: &Path, chosen: &Settings) -> Result<Variables> {
        let mut variables = Variables::default();
        variables.set(settings::TRACE, trace);
        variables.set(settings::MODE, chosen.mode.name());
        variables.set(settings::BUDGET, chosen.budget.to_string());
        let apis: Vec<_> = chosen.api.iter().map(|api| api.name()).collect();
        variables.set_or_unset(settings::APIS, (!apis.is_empty()).then(|| apis.join(",")));
        variables.set_or_unset(settings::FRAME_MARKER, chosen.frame_marker.as_ref());
        variables.set_or_unset(settings::START, chosen.start.map(|frame| frame.to_string()));
        variables.set_or_unset(settings::COUNT, chosen.count.map(|count| count.to_string()));
        let folder =
            chosen.dump_shaders.clone().map(|given| given.unwrap_or(trace.join("shaders")));
        let folder = folder.map(std::path::absolute).transpose()?;
        folder.iter().try_for_each(std::fs::create_dir_all)?;
        variables.set_or_unset(
            settings::SHADER_STATS,
            (chosen.shader_stats || folder.is_some()).then_some("1"),
        );
        variables.set_or_unset(settings::DUMP_SHADERS, folder);
        variables.unset(settings::DISABLE);

        if chosen.apis().contains(&Api::Vulkan) {
            layer::activate(&self.dir, &mut variables)?;
        } else {
            layer::deactivate(&mut variables);
        }
        if chosen.apis().iter().any(|&api| api != Api::Vulkan) {
            preload::activate(&self.dir, &mut variables);
        } else {
            preload::deactivate(&mut variables);
        }
        Ok(variables)
    }
}
