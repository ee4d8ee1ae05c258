//! Finds and reads the runs that paths name.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::summary::Summary;
use super::{Both, Error, Side, baseline, measure};
use crate::{Query, analyse, is_trace_file};

enum Source {
    Trace(PathBuf),
    Stored(PathBuf, Side),
}

/// Each path is a trace, a baseline, a report's JSON, or a folder of those.
pub fn load(paths: &[impl AsRef<Path>]) -> Result<Side, Error> {
    let sources = sources(paths)?;
    let as_reports = has_reports(&sources);
    join(sources, as_reports)
}

/// Beside a stored report, traces too are read as their reports, so that like meets like.
pub fn load_both(paths: Both<&[PathBuf]>) -> Result<Both<Side>, Error> {
    let (base, new) = (sources(paths[0])?, sources(paths[1])?);
    let as_reports = has_reports(&base) || has_reports(&new);
    Ok([join(base, as_reports)?, join(new, as_reports)?])
}

fn has_reports(sources: &[Source]) -> bool {
    sources.iter().any(|source| matches!(source, Source::Stored(_, side) if side.is_from_reports))
}

fn sources(paths: &[impl AsRef<Path>]) -> Result<Vec<Source>, Error> {
    let mut sources = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        for run in runs_in(path).map_err(|error| error.within(path))? {
            sources.push(if run.is_dir() || is_trace_file(&run) {
                Source::Trace(run)
            } else {
                let side = baseline::read(&run).map_err(|error| error.within(&run))?;
                Source::Stored(run, side)
            });
        }
    }
    Ok(sources)
}

fn runs_in(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut found = Vec::new();
    if path.is_dir() {
        found = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<_, Error>>()?;
    }
    let is_trace = found.iter().any(|entry| is_trace_file(entry));
    found.retain(|entry| entry.is_dir() || entry.extension().is_some_and(|end| end == "json"));
    found.sort();
    Ok(if is_trace || found.is_empty() { vec![path.to_owned()] } else { found })
}

fn join(sources: Vec<Source>, as_reports: bool) -> Result<Side, Error> {
    let read = |source| match source {
        Source::Stored(path, side) => (Ok(side), path),
        Source::Trace(path) if as_reports => (whole_run(&path), path),
        Source::Trace(path) => (measure::measure(&path), path),
    };
    let read: Vec<_> = match sources.len() {
        1 => sources.into_iter().map(read).collect(),
        _ => sources.into_par_iter().map(read).collect(),
    };
    let mut all = Side::default();
    for (side, path) in read {
        let added = side.and_then(|side| if all.holds(&side) { Ok(()) } else { all.append(side) });
        added.map_err(|error| error.within(path))?;
    }
    Ok(all)
}

fn whole_run(trace: &Path) -> Result<Side, Error> {
    Summary::of(&analyse(&[trace], &Query::default())?).whole_run()
}
