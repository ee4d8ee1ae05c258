//! `gputime report`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use gputime_analysis::{Dimension, Query, analyse};

use crate::args::{ReportArgs, ReportFormat};
use crate::print;

pub fn run(args: &ReportArgs, out: &mut dyn Write) -> Result<()> {
    let query = query(args)?;
    let report = analyse(&args.traces, &query)?;
    match args.format {
        ReportFormat::Table if args.bindings => {
            return Ok(out.write_all(print::bindings(&report, args.top).as_bytes())?);
        }
        ReportFormat::Table if args.by.is_empty() => {
            return Ok(out.write_all(print::summary(&report, &query, args.top).as_bytes())?);
        }
        ReportFormat::Table => {
            return Ok(out.write_all(print::grouped(&report, &query, args.top).as_bytes())?);
        }
        ReportFormat::Json => print::json(&report, out)?,
        ReportFormat::Csv => print::csv(&report, &query, out)?,
    }
    // These formats go to programs, so a person would not otherwise hear of what is missing.
    let _ = io::stderr().write_all(print::missing_data(&report).as_bytes());
    Ok(())
}

fn query(args: &ReportArgs) -> Result<Query> {
    let is_csv = args.format == ReportFormat::Csv;
    ensure!(!(args.bindings && is_csv), "CSV has no bindings; use --format json");
    let (filter, own) = (args.filter.clone(), args.own.clone());
    let mut query = Query { by: Vec::new(), filter, own, ..args.window.query()? };
    for &dimension in if args.by.is_empty() { Query::default().by } else { args.by.clone() }.iter()
    {
        if !query.has(dimension) {
            query.by.push(dimension);
        }
    }
    query.by.extend((args.bindings && !query.tells_programs_apart()).then_some(Dimension::Name));
    ensure!(
        !(args.bindings && query.needs_stacks()),
        "bindings are not known by line or function; drop one"
    );
    Ok(query)
}
