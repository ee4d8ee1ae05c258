//! The output of `gputime report --format json`.

use std::ffi::OsStr;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

/// The documented fields, with all of the JSON beside them.
#[derive(Debug, Deserialize)]
pub struct Report {
    pub mode: String,
    pub complete: bool,
    pub dropped: u64,
    pub overhead_pct: Option<f64>,
    pub frames: Option<u64>,
    pub busy_ns: Option<f64>,
    pub processes: Vec<Process>,
    pub rows: Vec<Row>,
    #[serde(skip)]
    pub json: Value,
}

#[derive(Debug, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub command: String,
}

/// `kind` and `name` are empty when the report is grouped without them.
#[derive(Debug, Deserialize)]
pub struct Row {
    #[serde(default)]
    pub kind: String,
    #[serde(default)]
    pub name: String,
    pub count: u64,
    pub timed: u64,
    pub share: Option<f64>,
    pub total_ns: Option<f64>,
    pub total_ns_low: Option<f64>,
    pub total_ns_high: Option<f64>,
    pub median_ns: Option<f64>,
    #[serde(skip)]
    pub json: Value,
}

impl Report {
    pub fn from_json(json: Value) -> serde_json::Result<Self> {
        let mut report = Self::deserialize(&json)?;
        for (index, row) in report.rows.iter_mut().enumerate() {
            row.json = json["rows"][index].clone();
        }
        report.json = json;
        Ok(report)
    }

    /// Runs `gputime report` on a trace, with further options.
    #[track_caller]
    pub fn of(trace: &Path, options: &[&str]) -> Self {
        let words = ["report", "--format", "json"].iter().chain(options).map(OsStr::new);
        let output = crate::gputime(words.chain([trace.as_os_str()])).unwrap().expect_success();
        serde_json::from_str(&output.stdout)
            .and_then(Self::from_json)
            .unwrap_or_else(|error| panic!("{error}\n{output}"))
    }

    /// The only row of this name.
    #[track_caller]
    pub fn row(&self, name: &str) -> &Row {
        self.row_with("name", name)
    }

    /// The only row in which a field, such as a key of `--by`, has this value.
    #[track_caller]
    pub fn row_with(&self, field: &str, value: impl Into<Value>) -> &Row {
        let value = value.into();
        let rows: Vec<_> = self.rows.iter().filter(|row| row.json[field] == value).collect();
        assert!(rows.len() == 1, "{} rows have {field} {value}: {:#}", rows.len(), self.json);
        rows[0]
    }

    pub fn rows_of_kind(&self, kind: &str) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.kind == kind)
    }

    /// The number of commands of one kind.
    pub fn count(&self, kind: &str) -> u64 {
        self.rows_of_kind(kind).map(|row| row.count).sum()
    }
}
