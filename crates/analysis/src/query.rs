//! What a report should cover, and how it is divided.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use gputime_trace::Slice;
use regex_lite::Regex;

/// Something by which rows can be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// Implies the API and the kind.
    Name,
    /// A set of shaders. Implies the API and the kind.
    Shader,
    /// Implies the API.
    Kind,
    Size,
    Label,
    Pass,
    Frame,
    Queue,
    Process,
    /// In a job of several processes.
    Rank,
    /// Of the innermost frame that is the user's own.
    Line,
    Function,
    /// The whole call stack. It is for exports: its rows have no true intervals or medians.
    Stack,
}

impl Dimension {
    pub const ALL: &[Self] = &[
        Self::Name,
        Self::Kind,
        Self::Size,
        Self::Label,
        Self::Pass,
        Self::Frame,
        Self::Queue,
        Self::Process,
        Self::Rank,
        Self::Shader,
        Self::Line,
        Self::Function,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Shader => "shader",
            Self::Kind => "kind",
            Self::Size => "size",
            Self::Label => "label",
            Self::Pass => "pass",
            Self::Frame => "frame",
            Self::Queue => "queue",
            Self::Process => "process",
            Self::Rank => "rank",
            Self::Line => "line",
            Self::Function => "function",
            Self::Stack => "stack",
        }
    }
}

/// A regular expression, searched for in a command's name, label path and pass.
#[derive(Clone, Debug)]
pub struct Filter(Regex);

impl FromStr for Filter {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        Regex::new(pattern).map(Self).map_err(|error| {
            format!("{error}; it is a regular expression, so put \\ before any of ()[]{{}}*+?.|")
        })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Filter {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

#[derive(Clone, Debug)]
pub struct Query {
    pub by: Vec<Dimension>,
    pub filter: Option<Filter>,
    /// Seconds since the first process started.
    pub seconds: Option<Range<f64>>,
    pub frames: Option<Range<u64>>,
    /// Paths of libraries whose frames count as the user's own.
    pub own: Option<Filter>,
}

impl Default for Query {
    fn default() -> Self {
        Self { by: vec![Dimension::Name], filter: None, seconds: None, frames: None, own: None }
    }
}

impl Query {
    pub fn has(&self, dimension: Dimension) -> bool {
        self.by.contains(&dimension)
    }

    pub fn shows_kind(&self) -> bool {
        self.tells_programs_apart() || self.has(Dimension::Kind)
    }

    pub fn tells_programs_apart(&self) -> bool {
        self.has(Dimension::Name) || self.has(Dimension::Shader)
    }

    pub fn needs_stacks(&self) -> bool {
        [Dimension::Line, Dimension::Function, Dimension::Stack].iter().any(|&it| self.has(it))
    }

    /// Rows hold whole submissions, so each has a busy time.
    pub fn rows_hold_submissions(&self) -> bool {
        self.filter.is_none() && !self.has(Dimension::Pass) && !self.divides_passes()
    }

    /// Rows hold whole passes, so each has the pass's own time.
    pub fn rows_hold_passes(&self) -> bool {
        self.has(Dimension::Pass) && !self.divides_passes()
    }

    fn divides_passes(&self) -> bool {
        self.shows_kind()
            || self.has(Dimension::Size)
            || self.has(Dimension::Label)
            || self.needs_stacks()
    }

    pub fn is_windowed(&self) -> bool {
        self.seconds.is_some() || self.frames.is_some()
    }

    /// Those of `frames` that are in the window, for a process that started `late_ns` after the
    /// first.
    pub(crate) fn select(&self, late_ns: u64, slice: Slice, frames: Range<u64>) -> Range<u64> {
        let middle = (late_ns as f64 + (slice.start().0 + Slice::LENGTH.0 / 2) as f64) / 1e9;
        if self.seconds.as_ref().is_some_and(|seconds| !seconds.contains(&middle)) {
            return 0..0;
        }
        match &self.frames {
            Some(wanted) => frames.start.max(wanted.start)..frames.end.min(wanted.end),
            None => frames,
        }
    }
}
