//! A program that has run bare, and is then run under `gputime` in several ways.

use std::fs;
use std::path::PathBuf;

use gputime_tests::{Baseline, Driver, Output, Program, Report, Running, Streams, gputime};

use super::api::Home;
use super::{Api, Rows};

/// In every method, words are separated by spaces, and `@` stands for a scratch folder. The FIFO
/// of `tell` is `@/fifo`.
pub struct Subject {
    pub bare: Baseline,
    home: Home,
}

impl Subject {
    #[track_caller]
    pub fn new(program: Program) -> Option<Self> {
        Self::at(Home::new(), program)
    }

    #[track_caller]
    pub fn script(api: Api, script: &str) -> Option<Self> {
        Self::script_with(api, script, |program| program)
    }

    #[track_caller]
    pub fn script_with(
        api: Api,
        script: &str,
        change: impl FnOnce(Program) -> Program,
    ) -> Option<Self> {
        let mut home = Home::new();
        let program = home.program(api)?.env("SCRIPT_FIFO", home.folder.path().join("fifo"));
        Self::at(home, change(program.args(script.split_whitespace())))
    }

    #[track_caller]
    fn at(home: Home, program: Program) -> Option<Self> {
        let bare = program.baseline()?;
        assert!(bare.validation_ids().is_empty(), "validation: {:?}", bare.validation_ids());
        Some(Self { bare, home })
    }

    /// Makes the probe take the path for other drivers. An empty path is the driver's own.
    pub fn assuming(mut self, path: &str) -> Self {
        self.bare.program = self.bare.program.env("GPUTIME_TEST_ASSUME", path);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.folder.path().join(name)
    }

    pub fn streams(&self) -> &Streams {
        self.home.streams.as_ref().unwrap()
    }

    fn words(&self, text: &str) -> Vec<String> {
        println!("gputime {text}");
        let folder = self.home.folder.path().to_str().unwrap();
        text.split_whitespace().map(|word| word.replace('@', folder)).collect()
    }

    /// The run must match the bare one.
    #[track_caller]
    pub fn under(&self, words: &str) -> Output {
        self.bare.under(&Vec::from_iter(self.words(words).iter().map(String::as_str)))
    }

    /// Adds to the script what would be too slow, or too deadly, to run bare as well.
    pub fn start(&self, words: &str, more_script: &str) -> Running {
        let program = self.bare.program.clone().args(more_script.split_whitespace());
        Running::start(&mut program.command_under(self.words(words)).unwrap())
    }

    /// The last word is the list of options.
    #[track_caller]
    pub fn measure(&self, words: &str) -> Rows {
        self.until_timed(|| {
            self.under(&format!("measure {words},file=@/rows.csv"));
            self.rows_in("rows.csv")
        })
    }

    /// A launch on a stream, or a real GPU's OpenGL command, gets no time if a busy machine holds
    /// up its thread. Such a run is repeated, a few times at most.
    pub fn until_timed(&self, run: impl Fn() -> Rows) -> Rows {
        let may_be_held = self.home.streams.is_some() || Driver::chosen() == Driver::Machine;
        let repeats = if may_be_held { 3 } else { 0 };
        (0..repeats).map(|_| run()).find(|rows| rows.untimed() == 0).unwrap_or_else(run)
    }

    #[track_caller]
    pub fn rows_in(&self, name: &str) -> Rows {
        Rows::parse(&fs::read_to_string(self.path(name)).unwrap())
    }

    /// Replaces the trace `@/trace`, in which nothing may be lost.
    #[track_caller]
    pub fn record(&self, options: &str) -> Report {
        self.under(&format!("record -o @/trace --force {options}"));
        let report = self.report("");
        assert!(report.complete && report.dropped == 0, "data was lost: {:#}", report.json);
        report
    }

    #[track_caller]
    pub fn report(&self, options: &str) -> Report {
        Report::of(&self.path("trace"), &Vec::from_iter(options.split_whitespace()))
    }

    pub fn try_export(&self, options: &str) -> Output {
        gputime(self.words(&format!("export @/trace --format intel-measure {options}"))).unwrap()
    }

    #[track_caller]
    pub fn export(&self, options: &str) -> Rows {
        Rows::parse(&self.try_export(options).expect_success().stdout)
    }
}
