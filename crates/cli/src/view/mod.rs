//! `gputime view`. The page's own code is in `crates/cli/page`, whose `types.d.ts` describes the
//! data that is written here.

#![allow(non_camel_case_types, reason = "`columns!` names each field's type after the field")]

#[macro_use]
mod blocks;
mod differences;
mod flame;
mod frames;
mod html;
mod load;
mod names;
mod rows;
mod selection;
mod survey;
mod timeline;

use std::path::{Path, PathBuf};

use anyhow::Result;
use gputime_analysis::events::Event;
use gputime_analysis::{Dimension, Query, Report, analyse, find_files};
use serde_json::{Value, json};

use crate::args::ViewArgs;
use crate::output::{create_file, progress_bar};
use crate::print::{page, shell_word, tell};
use blocks::Blocks;
use differences::Differences;
use names::{Names, Texts};
use survey::{Source, Survey};
use timeline::Timeline;

const COMMAND_WIDTH: usize = 200;
const UNLABELLED: &str = "This trace has none. Debug labels, NVTX and ROCTx ranges, and the event \
                          library's scopes show here as a flame graph.";

pub fn run(args: &ViewArgs) -> Result<()> {
    let (files, query) = (find_files(&args.traces)?, args.window.query()?);
    let path = args.output.clone().unwrap_or_else(|| fresh_name(&args.traces[0]));
    create_file(&path, args.force, |out| Ok(html::write(&gather(&files, &query)?, out)?))?;
    if args.output.is_none() {
        let name = shell_word(&path);
        tell(&match opener::open_browser(std::path::absolute(&path)?) {
            Ok(()) => format!("wrote {name}"),
            Err(error) => format!("no browser started ({error}); open {name} yourself"),
        });
    }
    Ok(())
}

/// In the working folder, as browsers in a sandbox cannot read the temporary one.
fn fresh_name(trace: &Path) -> PathBuf {
    let stem = trace.file_stem().unwrap_or("gputime".as_ref()).to_string_lossy();
    let numbered = (2..).map(|number| format!("{stem}-{number}.html"));
    let mut names = [format!("{stem}.html")].into_iter().chain(numbered).map(PathBuf::from);
    names.find(|path| !path.exists()).expect("the numbers do not run out")
}

fn gather(files: &[PathBuf], query: &Query) -> Result<Blocks> {
    let source = Source::new(files, query, progress_bar("Making the page", files))?;
    let mut report = analyse(files, query)?;
    let mut ranks = report.processes.iter().filter_map(|process| process.rank);
    if ranks.next().is_some_and(|first| ranks.any(|rank| rank != first)) {
        report.ranks = analyse(files, &Query { by: vec![Dimension::Rank], ..query.clone() })?.ranks;
    }
    let survey = Survey::read(&source, &report)?;
    let mut blocks = Blocks::default();

    let labels = survey.has_labels.then(|| flame::of_labels(files, query, &report)).transpose()?;
    let stacks =
        report.lines.as_ref().map(|_| flame::of_stacks(files, query, &report)).transpose()?;
    let flames = Vec::from_iter(labels.into_iter().chain(stacks).filter(|flame| !flame.is_empty()));
    blocks.add("summary", &summary(&report, query, &survey))?;
    flame::add_to(&mut blocks, flames)?;
    add_events(&mut blocks, &source, &survey, &report)?;
    rows::add_to(&mut blocks, &report, query)?;
    Ok(blocks)
}

fn summary(report: &Report, query: &Query, survey: &Survey) -> Value {
    let busiest = report.processes.iter().rev().max_by_key(|process| process.commands);
    json!({
        "program": page::shorten(busiest.map_or("", |process| &process.command), COMMAND_WIDTH),
        "verdict": page::verdict(report),
        "entries": page::entries(report, query),
        "tiles": page::tiles(report),
        "processes": Vec::from_iter(survey.processes.iter().map(|process| &process.title)),
        "rowCount": report.rows.len(),
        "legends": Vec::from_iter(page::marks(report, &report.rows)),
        "unlabelled": (!survey.has_labels).then_some(UNLABELLED),
    })
}

/// The second reading of the events, now that the survey says which of them to keep.
fn add_events(
    blocks: &mut Blocks,
    source: &Source,
    survey: &Survey,
    report: &Report,
) -> Result<()> {
    let (mut names, mut timeline) = (Names::new(&report.rows), Timeline::new(survey));
    let with_frames = survey.with_frames().count();
    let mut details = Vec::new();
    for (index, process) in survey.processes.iter().enumerate() {
        let mut differences = Differences::new(process, with_frames, report.rows.len());
        source.replay(process.file, |event| match event {
            Event::Segment => names.start_segment(),
            Event::Timed(work, timed) => {
                let named = names.of(work);
                timeline.add(index, work, named, &timed);
                differences.add_time(named, &timed);
            }
            Event::Counted(work, counted) => differences.add_count(names.of(work), &counted),
            Event::Host(time, thread) => differences.add_host_time(time, thread),
            _ => {}
        })?;
        details.extend(differences.finish(report));
    }
    frames::add_to(blocks, survey)?;
    differences::add_to(blocks, &details)?;
    let mut texts = Texts::default();
    timeline.add_to(blocks, &mut texts, report.rows.len())?;
    texts.add_to(blocks)
}
