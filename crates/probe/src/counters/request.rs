//! The counters that the command line asked for.

use std::env;
use std::path::PathBuf;

use gputime_measure::counters::Definitions;
use gputime_measure::sync::Lazy;
use gputime_trace::{Mode, settings};

use super::only::Only;
use crate::catalog::Program;
use crate::options;

pub struct Request {
    /// Of counters and presets.
    pub names: Vec<String>,
    pub definitions: Definitions,
    /// Under `--rerun`, the folder that keeps passes from one run to the next.
    pub state: Option<PathBuf>,
    only: Option<Only>,
}

impl Request {
    /// It is read once, since hooks that were installed for it cannot be taken back.
    pub fn get() -> Option<&'static Self> {
        static REQUEST: Lazy<Option<Request>> = Lazy::new(Request::read);
        REQUEST.as_ref()
    }

    fn read() -> Option<Self> {
        let is_sampled = options::mode() == Mode::Sample && options::tool().is_none();
        let list = env::var(settings::COUNTERS).ok().filter(|_| is_sampled)?;
        let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        Some(Self {
            names: names.map(String::from).collect(),
            // The command has checked the files. Names from one that has gone are noted as unknown.
            definitions: Definitions::standard().unwrap_or_else(|_| Definitions::built_in()),
            state: env::var_os(settings::COUNTERS_STATE).map(PathBuf::from),
            only: env::var(settings::COUNTERS_ONLY).ok().map(|pattern| Only::new(&pattern)),
        })
    }

    /// The name may be mangled.
    pub fn wants(&self, kernel_name: &[u8]) -> bool {
        self.only.as_ref().is_none_or(|only| only.matches_kernel(kernel_name))
    }

    pub(super) fn wants_program(&self, program: &Program) -> bool {
        self.only.as_ref().is_none_or(|only| only.matches_program(&program.record()))
    }
}
