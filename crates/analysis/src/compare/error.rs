//! Why runs cannot be compared.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] crate::Error),
    #[error("{}: {cause}", .path.display())]
    In { path: PathBuf, cause: Box<Error> },
    #[error("{0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it is cut short: {0}. Its counts cannot be compared, so record it again")]
    CutShort(String),
    #[error(
        "the runs are from different devices, {0} and {1}; record both sides on the same kind of GPU"
    )]
    Devices(String, String),
    #[error(
        "the runs were recorded in different modes, {0} and {1}, which time commands differently; \
         record both sides with the same --mode"
    )]
    Modes(String, String),
    #[error(
        "the JSON of `gputime report` holds warm-up and no sizes, so it cannot be compared with a \
         file from `gputime baseline`; make both sides in the same way"
    )]
    Origins,
    #[error("no row's name or label matches --only; `gputime report --by label,name` lists them")]
    NothingChosen,
    #[error("not every run has frames; record with --frame-marker, or leave out --per frame")]
    NoFrames,
    #[error("nothing to compare has a time; see the notes of `gputime report`")]
    NothingTimed,
    #[error("it is no trace, and no file from `gputime baseline` or `report --format json`: {0}")]
    NotABaseline(String),
    #[error(
        "it is a baseline of version {0}, and this gputime reads up to {1}; use a newer gputime"
    )]
    Newer(u64, u64),
    #[error("it is larger than the {0} MB that a baseline may have; name a trace or a baseline")]
    TooLarge(u64),
    #[error("a side has over {0} runs; name fewer")]
    TooManyRuns(usize),
}

impl Error {
    /// For a path that the user did not name.
    pub fn without_path(self) -> Self {
        if let Self::In { cause, .. } = self { *cause } else { self }
    }

    pub(super) fn within(self, path: impl Into<PathBuf>) -> Self {
        match self {
            Self::Trace(crate::Error::Unreadable { .. } | crate::Error::NoFiles(_)) => self,
            _ => Self::In { path: path.into(), cause: Box::new(self) },
        }
    }
}
