//! `export --format parquet`: a folder of tables, partitioned by host and process.

mod file;
mod tables;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use gputime_analysis::events::{Counted, Event, Level, Timed, Work, replay};
use gputime_analysis::{analyse, find_files, window_start};
use gputime_trace::{HostTime, Integrity, Process};
use parquet::data_type::ByteArray;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;

use crate::args::ExportArgs;
use crate::output::{create_folder, progress_bar};
use crate::print;
use file::{Column, TableFile};
use tables::{Frame, Named, OfWork, Row};

const TABLES: &[&str] = &["commands", "counts", "submissions", "frames", "host_calls", "processes"];
const ESCAPED_IN_FOLDERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

fn is_exported(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    TABLES.iter().any(|table| file.starts_with(table))
        && name.starts_with("part-")
        && name.ends_with(".parquet")
}

pub fn write(args: &ExportArgs) -> Result<()> {
    let folder = args.output.as_ref().context("Parquet tables need a folder; name one with -o")?;
    let (query, files) = (args.window.query()?, find_files(&args.traces)?);
    let first_started = window_start(&files, &query)?;
    let report = create_folder(folder, args.force, is_exported, |folder| {
        let bar = progress_bar("exporting", &files);
        let report = analyse(&files, &query)?;
        let export = |(index, path): (usize, &PathBuf)| {
            let mut writer = None;
            let integrity = replay(path, first_started, &query, |event| {
                match (event, &mut writer) {
                    (Event::Read(bytes), _) => bar.inc(bytes),
                    (Event::Process(process, origin), _) => {
                        let rank = origin.and_then(|origin| origin.rank);
                        writer = Some(Writer::new(
                            Partition::new(folder, process, index),
                            process,
                            rank,
                        )?);
                    }
                    (event, Some(writer)) => writer.take(event)?,
                    (_, None) => {}
                }
                anyhow::Ok(())
            })?;
            writer.map_or(Ok(()), |writer| writer.close(integrity))
        };
        // A thread that waits for its columns takes up other files, and would hold all of them.
        let numbered = Vec::from_iter(files.iter().enumerate());
        for some in numbered.chunks(rayon::current_num_threads()) {
            some.par_iter().copied().try_for_each(export)?;
        }
        Ok(report)
    })?;
    let _ = io::stderr().write_all(print::missing_data(&report).as_bytes());
    Ok(())
}

/// Where one trace file's part of each table goes.
struct Partition<'a> {
    folder: &'a Path,
    within_table: PathBuf,
    name: String,
}

impl<'a> Partition<'a> {
    fn new(folder: &'a Path, process: &Process, index: usize) -> Self {
        let host = utf8_percent_encode(&process.host, ESCAPED_IN_FOLDERS);
        let within_table = format!("host={host}/process={}", process.pid).into();
        // Process ids repeat, so a partition can have several files.
        Self { folder, within_table, name: format!("part-{index:05}.parquet") }
    }

    fn create<R: Sync>(&self, table: &str, columns: Vec<Column<R>>) -> io::Result<TableFile<R>> {
        let folder = self.folder.join(table).join(&self.within_table);
        fs::create_dir_all(&folder)?;
        Ok(TableFile::new(File::create_new(folder.join(&self.name))?, columns)?)
    }
}

struct Writer {
    process: Process,
    rank: Option<u32>,
    /// By key.
    names: Vec<Option<Arc<Named>>>,
    commands: TableFile<OfWork<Timed>>,
    counts: TableFile<OfWork<Counted>>,
    submissions: TableFile<OfWork<Timed>>,
    frames: TableFile<Row<Frame>>,
    host_calls: TableFile<Row<(HostTime, ByteArray)>>,
    processes: TableFile<Row<(Process, Integrity)>>,
}

impl Writer {
    fn new(partition: Partition, process: &Process, rank: Option<u32>) -> io::Result<Self> {
        Ok(Self {
            process: process.clone(),
            rank,
            names: Vec::new(),
            commands: partition.create("commands", tables::samples())?,
            counts: partition.create("counts", tables::counts())?,
            submissions: partition.create("submissions", tables::samples())?,
            frames: partition.create("frames", tables::frames())?,
            host_calls: partition.create("host_calls", tables::host_calls())?,
            processes: partition.create("processes", tables::processes())?,
        })
    }

    fn row<T>(&self, of: T) -> Row<T> {
        Row { started_unix_ns: self.process.started_unix_ns, rank: self.rank, of }
    }

    fn row_of<T>(&mut self, work: &Work, what: T) -> OfWork<T> {
        if self.names.len() <= work.key {
            self.names.resize(work.key + 1, None);
        }
        let named = self.names[work.key].get_or_insert_with(|| Arc::new(Named::new(work))).clone();
        self.row((named, what))
    }

    fn take(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Timed(work, timed) => {
                let (row, is_command) = (self.row_of(work, timed), work.level == Level::Command);
                if is_command { &mut self.commands } else { &mut self.submissions }.push(row)?;
            }
            Event::Counted(work, counted) if work.level == Level::Command => {
                let row = self.row_of(work, counted);
                self.counts.push(row)?;
            }
            Event::Frame { number, start, end } => {
                self.frames.push(self.row(Frame { number, start, end }))?
            }
            Event::Host(&time, thread) => self.host_calls.push(self.row((time, thread.into())))?,
            Event::Segment => self.names.clear(),
            _ => {}
        }
        Ok(())
    }

    fn close(mut self, integrity: Integrity) -> Result<()> {
        let closed = self
            .processes
            .push(self.row((self.process.clone(), integrity)))
            .and_then(|()| self.processes.close())
            .and_then(|()| self.commands.close())
            .and_then(|()| self.counts.close())
            .and_then(|()| self.submissions.close())
            .and_then(|()| self.frames.close())
            .and_then(|()| self.host_calls.close());
        Ok(closed.map_err(io::Error::from)?)
    }
}
