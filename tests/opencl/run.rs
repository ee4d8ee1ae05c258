//! Runs a program on each platform and in each mode, and checks the report's rows.

use gputime_tests::{Driver, Profile, Program, Report};
use serde_json::Value;

use super::platform::{Platform, Workshop};

/// Names, each with a count.
pub type Counts<'a> = &'a [(&'a str, u64)];

/// What `finish` in `common.h` adds to a program's counts.
pub const RESULT: (&str, u64) = ("clEnqueueReadBuffer", 1);

pub const BOTH_MODES: &[&str] = &["sample", "command"];

/// A program, and the ways in which to run it.
pub struct Case {
    workshop: Workshop,
    /// `None` if the test is skipped.
    program: Option<Program>,
    platforms: &'static [Platform],
    modes: &'static [&'static str],
}

impl Case {
    pub fn new(prepare: impl FnOnce(&Workshop) -> Option<Program>) -> Self {
        let workshop = Workshop::new();
        let program = prepare(&workshop);
        Self { workshop, program, platforms: Platform::usual(), modes: BOTH_MODES }
    }

    /// One of the `SCENARIOS` in a C source.
    pub fn scenario(source: &str, name: &str) -> Self {
        Self::new(|workshop| Some(Program::new(workshop.link(name, source, &[])?).args([name])))
    }

    pub fn with(self, change: impl FnOnce(Program) -> Program) -> Self {
        Self { program: self.program.map(change), ..self }
    }

    pub fn on(self, platforms: &'static [Platform]) -> Self {
        Self { platforms, ..self }
    }

    pub fn in_modes(self, modes: &'static [&'static str]) -> Self {
        Self { modes, ..self }
    }

    pub fn check(self, check: impl Fn(&Run)) {
        for &platform in self.platforms {
            self.check_on(platform, &check);
        }
    }

    /// For a program in which only the counts and the output matter.
    pub fn counts_are(self, counts: Counts) {
        self.check(|run| {
            run.expect_counts(counts);
            run.expect_times();
        });
    }

    fn check_on(&self, platform: Platform, check: &impl Fn(&Run)) -> Option<()> {
        println!("on {platform:?}");
        let program = self.workshop.on(platform, self.program.clone()?)?;
        let bare = program.bare()?;
        for mode in self.modes {
            println!("in {mode} mode");
            let profile = program.clone().mode(mode).profile_against(&bare)?;
            check(&Run { report: profile.report_with(&[]), profile });
        }
        Some(())
    }
}

/// One profiled run, which matched the bare run.
pub struct Run {
    pub profile: Profile,
    pub report: Report,
}

impl Run {
    /// These are all the commands, and nothing was lost.
    #[track_caller]
    pub fn expect_counts(&self, expected: Counts) {
        let report = &self.report;
        assert!(report.complete && report.dropped == 0, "data was lost: {:#}", report.json);
        self.expect_rows(expected);
    }

    /// These are all the commands that were counted.
    #[track_caller]
    pub fn expect_rows(&self, expected: Counts) {
        let rows = &self.report.rows;
        assert!(rows.iter().all(|row| row.json["api"] == "opencl"), "{:#}", self.report.json);
        let found = rows.iter().map(|row| (row.name.as_str(), row.count));
        assert_eq!(sorted(found), sorted(expected.iter().copied()));
    }

    /// Every command was timed, or in a sampled run some command was.
    #[track_caller]
    pub fn expect_times(&self) {
        // NVIDIA's driver gives no times for these where they have nothing to do.
        let may_be_idle = |name: &str| {
            Driver::chosen() == Driver::Machine
                && ["Unmap", "Migrate"].iter().any(|part| name.contains(part))
        };
        let mut rows = self.report.rows.iter().filter(|row| !may_be_idle(&row.name)).peekable();
        let timed = match self.report.mode.as_str() {
            "command" => rows.all(|row| row.timed == row.count && row.median_ns.is_some()),
            _ => rows.peek().is_none() || rows.any(|row| row.median_ns.is_some()),
        };
        assert!(timed, "{:#}", self.report.json);
    }

    /// The counts of one command for each value of a key, the least first.
    pub fn counts_by(&self, key: &str, name: &str) -> Vec<u64> {
        let report = self.profile.report_by(&format!("{key},name"));
        sorted(report.rows.iter().filter(|row| row.name == name).map(|row| row.count))
    }

    /// A list in the report, which JSON leaves out if it is empty.
    pub fn list(&self, field: &str) -> &[Value] {
        self.report.json[field].as_array().map_or(&[], Vec::as_slice)
    }

    /// The rest of each line of the program's output that starts with `prefix`.
    pub fn lines_after(&self, prefix: &str) -> Vec<&str> {
        self.profile.output.stdout.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
    }
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

/// For [`Program::comparing`]: the lines that do not hold `word`.
pub fn lines_without(text: &str, word: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.contains(word)).collect()
}
