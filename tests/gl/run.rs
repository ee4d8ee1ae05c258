//! What is checked of a profiled run.

use std::collections::BTreeMap;

use gputime_tests::{Profile, Report, Row};
use serde_json::Value;

use super::{Stack, Way};

/// The number of commands for each row's values, which are joined by `|`.
pub type Counts = BTreeMap<String, u64>;

/// One profiled run, which matched the bare run.
pub struct Run {
    pub profile: Profile,
    /// By name and label.
    pub rows: Report,
    stack: Stack,
    way: Way,
}

impl Run {
    pub fn new(profile: Profile, stack: Stack, way: Way) -> Self {
        assert!(profile.trace.exists(), "nothing was recorded: {}", profile.output);
        Self { rows: profile.report_by("name,label"), profile, stack, way }
    }

    fn is_only_counted(&self) -> bool {
        self.way == Way::Deferred || self.stack == Stack::Zink && !self.way.is_immediate()
    }

    /// Every command that the program waits for should have a true time.
    pub fn times_everything(&self) -> bool {
        self.way == Way::Command && !self.is_only_counted()
    }

    fn untimed(&self) -> u64 {
        self.rows.rows.iter().map(|row| row.count - row.timed).sum()
    }

    pub fn noticed(&self, topic: &str) -> u64 {
        let notices = self.rows.json["notices"].as_array().unwrap().iter();
        let notices = notices.filter(|notice| notice["topic"] == topic);
        notices.map(|notice| notice["count"].as_u64().unwrap()).sum()
    }

    /// The commands by these keys, of one kind or of all.
    pub fn counts(&self, keys: &str, kind: Option<&str>) -> Counts {
        let is_known = keys.split(',').all(|key| ["api", "kind", "name", "label"].contains(&key));
        let other = (!is_known).then(|| {
            let more = if keys.contains("kind") { "" } else { ",kind" };
            self.profile.report_by(&format!("{keys}{more}"))
        });
        let rows = other.as_ref().unwrap_or(&self.rows).rows.iter();
        let values = |row: &Row| {
            keys.split(',').map(|key| text(&row.json[key])).collect::<Vec<_>>().join("|")
        };
        let rows = rows.filter(|row| kind.is_none_or(|kind| row.kind == kind));
        summed(rows.map(|row| (values(row), row.count)))
    }

    /// These are all the draws.
    #[track_caller]
    pub fn expect_draws(&self, keys: &str, expected: &[(&str, u64)]) {
        let expected = summed(expected.iter().map(|&(values, count)| (values.into(), count)));
        assert_eq!(self.counts(keys, Some("draw")), expected, "counted, then true");
    }

    /// The commands are those that the program printed with `EXPECT`.
    #[track_caller]
    pub fn expect_as_printed(&self, keys: &str) {
        let lines = self.profile.output.stdout.lines();
        let printed = lines.filter_map(|line| line.strip_prefix("expect ")?.split_once(' '));
        let printed =
            summed(printed.map(|(count, values)| (values.into(), count.parse().unwrap())));
        let counted = self.counts(keys, None);
        let wrong = printed.keys().chain(counted.keys());
        let wrong: BTreeMap<_, _> = wrong
            .map(|values| (values, (counted.get(values), printed.get(values))))
            .filter(|(_, (counted, printed))| counted != printed)
            .collect();
        assert!(wrong.is_empty() && !printed.is_empty(), "counted, then true: {wrong:?}");
    }

    /// The name of the only row with this label.
    #[track_caller]
    pub fn name_in(&self, label: &str) -> &str {
        &self.rows.row_with("label", label).name
    }

    /// As much was timed as the way promises to a program that waits for its work.
    #[track_caller]
    pub fn expect_times(&self) {
        let Self { rows, way, .. } = self;
        assert!(rows.rows.iter().all(|row| row.json["api"] == "gl"), "{:#}", rows.json);
        // Times that llvmpipe gives on the path for desktop GPUs may be thrown away.
        let is_whole = rows.complete && rows.dropped == 0;
        assert!(is_whole || way.is_immediate(), "data was lost: {}", self.profile.output.stderr);
        if self.times_everything() {
            // A real GPU can be seen to wait for the host inside a few pairs.
            let (untimed, all) =
                (self.untimed(), rows.rows.iter().map(|row| row.count).sum::<u64>());
            assert!(
                untimed == self.noticed("upper_bounds") && untimed <= all.div_ceil(4),
                "{:#}",
                rows.json
            );
        } else if self.is_only_counted() {
            self.expect_no_times();
        } else if self.stack == Stack::Zink {
            assert_eq!(self.untimed(), self.noticed("upper_bounds"), "{:#}", rows.json);
        } else if *way == Way::Sample {
            assert!(rows.rows.iter().any(|row| row.timed > 0), "{:#}", rows.json);
        }
    }

    /// As `expect_times`, for a program that costs samples. Notices account for those, but for at
    /// most `unexplained`.
    #[track_caller]
    pub fn expect_times_or_notices(&self, unexplained: u64) {
        if !self.times_everything() {
            return self.expect_times();
        }
        let Report { rows, json, complete, .. } = &self.rows;
        let (untimed, noticed) =
            (self.untimed(), self.noticed("untimed") + self.noticed("upper_bounds"));
        assert!(
            *complete && (noticed..=noticed + unexplained).contains(&untimed),
            "{untimed} are untimed, and notices tell of {noticed}: {}",
            self.profile.output.stderr
        );
        assert!(rows.iter().any(|row| row.timed > 0), "{json:#}");
    }

    /// Nothing has a time, and each queue says why.
    #[track_caller]
    pub fn expect_no_times(&self) {
        let Report { rows, json, .. } = &self.rows;
        assert!(rows.iter().all(|row| row.timed == 0 && row.total_ns.is_none()), "{json:#}");
        let queues = json["queues"].as_array().unwrap();
        let says_why = |queue: &Value| !text(&queue["untimed"]).is_empty();
        assert!(!queues.is_empty() && queues.iter().all(says_why), "{json:#}");
    }
}

pub fn summed(counts: impl IntoIterator<Item = (String, u64)>) -> Counts {
    counts.into_iter().fold(Counts::new(), |mut sums, (values, count)| {
        *sums.entry(values).or_default() += count;
        sums
    })
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
