//! Gets the probe into a program, through its environment.

mod layer;
mod platforms;
mod preload;
mod renderdoc;
mod steam;
mod unpack;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result};
use gputime_measure::capture::Tool;
use gputime_measure::counters::PATH_VARIABLE;
use gputime_trace::{Api, settings};

use crate::args::{Purpose, Settings};
use crate::private::Sharing;
use crate::trace_dir;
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

    /// Adds to the head of a list, as it will be after the changes so far.
    fn put_first(&mut self, name: &'static str, entry: &OsStr) {
        let changed =
            self.0.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value.clone());
        let rest = changed.unwrap_or_else(|| current(name));
        self.set(name, rest.map_or(entry.into(), |rest| [entry, &rest].join(":".as_ref())));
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

impl Variables {
    fn choose_frames(&mut self, chosen: &Settings) -> Result<()> {
        self.set_or_unset(settings::FRAME_MARKER, chosen.program.frame_marker.as_ref());
        let cycle = chosen
            .program
            .frame_cycle
            .then_some("always")
            .or(chosen.needs_frames().then_some("auto"));
        self.set_or_unset(settings::FRAME_CYCLE, cycle);
        self.set_or_unset(settings::START, chosen.start.map(|frame| frame.to_string()));
        self.set_or_unset(settings::COUNT, chosen.count.map(|count| count.to_string()));
        for (name, time) in [
            (settings::DELAY, chosen.delay),
            (settings::DURATION, chosen.duration),
            (settings::KEEP_LAST, chosen.keep_last),
            (settings::SLOWER_THAN, chosen.slower_than),
        ] {
            self.set_or_unset(name, time.map(|time| time.as_nanos().to_string()));
        }
        self.unset(settings::STARTED);
        self.set_or_unset(
            settings::CONTROL,
            chosen.control.as_ref().map(std::path::absolute).transpose()?,
        );
        self.set_or_unset(settings::PROFILER_API, chosen.cuda_profiler_api.then_some("1"));
        Ok(())
    }

    fn set_purpose(&mut self, purpose: &Purpose) {
        let (mut clock, mut rows, mut name, mut trigger, mut path) = Default::default();
        match purpose {
            Purpose::Record => {}
            Purpose::Measure { interval, on_host } => {
                (clock, rows) =
                    (Some(if *on_host { "cpu" } else { "gpu" }), Some(interval.to_string()));
            }
            Purpose::Capture { tool, label, output } => {
                (name, trigger, path) = (Some(tool.name()), label.as_ref(), output.as_ref())
            }
        }
        self.set_or_unset(settings::MEASURE, clock);
        self.set_or_unset(settings::INTERVAL, rows);
        self.set_or_unset(settings::TOOL, name);
        self.set_or_unset(settings::LABEL, trigger);
        self.set_or_unset(settings::TOOL_OUTPUT, path);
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
        variables.set(settings::PROBE, self.dir.join(unpack::LIBRARY));
        variables.set(settings::MODE, chosen.mode.name());
        variables.set(settings::BUDGET, chosen.budget.to_string());
        let apis: Vec<_> = chosen.program.api.iter().map(|api| api.name()).collect();
        variables.set_or_unset(settings::APIS, (!apis.is_empty()).then(|| apis.join(",")));
        variables.choose_frames(chosen)?;
        variables.set_purpose(&chosen.purpose);
        let folder = chosen
            .dump_shaders
            .clone()
            .map(|given| given.unwrap_or(trace.join(trace_dir::SHADERS)));
        let folder = folder.map(std::path::absolute).transpose()?;
        if let Some(folder) = &folder {
            let remedy = || {
                format!(
                    "cannot make the folder {} for --dump-shaders (if that is the program, put -- before it)",
                    folder.display()
                )
            };
            Sharing::Group.builder().recursive(true).create(folder).with_context(remedy)?;
            Sharing::Group.check(folder).with_context(remedy)?;
        }
        variables.set_or_unset(
            settings::SHADER_STATS,
            (chosen.shader_stats || folder.is_some()).then_some("1"),
        );
        let control = chosen.control.as_ref().map(std::path::absolute).transpose()?;
        let written = [Some(trace), folder.as_deref(), control.as_deref()];
        steam::share(&self.dir, written.into_iter().flatten(), &mut variables);
        variables.set_or_unset(settings::DUMP_SHADERS, folder);
        variables.set_or_unset(settings::BINDINGS, chosen.bindings.then_some("1"));
        variables.set_or_unset(settings::NO_STACKS, chosen.no_stacks.then_some("1"));
        let counters = (!chosen.counters.is_empty()).then(|| chosen.counters.join(","));
        variables.set_or_unset(settings::COUNTERS, counters);
        variables.set_or_unset(settings::COUNTERS_ONLY, chosen.only.as_ref());
        variables.set_or_unset(settings::COUNTERS_STATE, chosen.counters_state.as_ref());
        if let Some(list) = current(PATH_VARIABLE).filter(|_| !chosen.counters.is_empty()) {
            // The program may change its directory before the probe reads them.
            let paths = env::split_paths(&list).filter_map(|path| std::path::absolute(path).ok());
            variables.set(PATH_VARIABLE, env::join_paths(paths).unwrap_or(list));
        }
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
        if let Purpose::Capture { tool: Tool::RenderDoc, .. } = chosen.purpose {
            renderdoc::activate(&self.dir, chosen.apis(), &mut variables)?;
        }
        Ok(variables)
    }
}
