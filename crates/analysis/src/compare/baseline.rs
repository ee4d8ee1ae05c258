//! The file in which a side is kept, to be committed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::summary::Summary;
use super::{Error, Run, Side};

/// Fields may be added without raising it, if older releases can do without them.
const VERSION: u64 = 1;
const MOST_MB: u64 = 100;

#[derive(Deserialize)]
struct Version {
    gputime_baseline: Option<u64>,
}

/// Reads a baseline, or the JSON of a report.
pub fn read(path: &Path) -> Result<Side, Error> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MOST_MB * 1_000_000 {
        return Err(Error::TooLarge(MOST_MB));
    }
    let mut bytes = Vec::new();
    file.take(MOST_MB * 1_000_000).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let bytes = text.as_bytes();
    let malformed = |error: serde_json::Error| Error::NotABaseline(error.to_string());
    match serde_json::from_slice::<Version>(bytes).map_err(malformed)?.gputime_baseline {
        None => serde_json::from_slice::<Summary>(bytes).map_err(malformed)?.whole_run(),
        Some(version) if version > VERSION => Err(Error::Newer(version, VERSION)),
        Some(_) => check(serde_json::from_slice(bytes).map_err(malformed)?),
    }
}

fn check(side: Side) -> Result<Side, Error> {
    let refuse = |reason: String| Err(Error::NotABaseline(reason));
    let runs = side.runs.len();
    if runs > Side::MOST_RUNS {
        return Err(Error::TooManyRuns(Side::MOST_RUNS));
    }
    if runs == 0 || !side.runs.iter().all(|run| Run::BUSY_FACTORS.contains(&run.busy_factor)) {
        return refuse("it has no runs, or one has an impossible busy_factor".into());
    }
    match side.rows.iter().find(|row| row.sizes.iter().any(|size| size.runs.len() != runs)) {
        Some(row) => refuse(format!("{} lacks figures for each of its {runs} runs", row.name)),
        None => Ok(side),
    }
}

impl Side {
    /// JSON with each run and row on a line of its own, so that changes to it can be reviewed.
    pub fn write_baseline(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{{\n\"gputime_baseline\": {VERSION}")?;
        let Value::Object(fields) = serde_json::to_value(self)? else { unreachable!() };
        let (lists, single): (Vec<_>, Vec<_>) = fields.iter().partition(|(_, it)| it.is_array());
        for (name, value) in single {
            write!(out, ",\n\"{name}\": {value}")?;
        }
        for (name, list) in lists {
            let lines = list.as_array().into_iter().flatten().map(|item| format!("  {item}"));
            write!(out, ",\n\"{name}\": [\n{}\n]", Vec::from_iter(lines).join(",\n"))?;
        }
        writeln!(out, "\n}}")
    }
}
