//! The first reading of the events, which finds the tracks and the frames.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use gputime_analysis::events::{Event, Level, Work, replay};
use gputime_analysis::{Query, Report, window_start};
use gputime_trace::{Nanos, Origin, Process, QueueId};
use indicatif::ProgressBar;
use rustc_hash::FxHashMap;

use super::frames::FrameTimes;
use super::names::queue_title;
use crate::print::page::shorten;

const TITLE_WIDTH: usize = 60;
/// The starts of up to this many slices show when the work was done.
const MOST_STARTS: usize = 4096;

/// The files, which are read twice, on a clock that starts with the first of them.
pub struct Source<'a> {
    files: &'a [PathBuf],
    query: &'a Query,
    first_started: u64,
    progress: ProgressBar,
}

impl<'a> Source<'a> {
    pub fn new(files: &'a [PathBuf], query: &'a Query, progress: ProgressBar) -> Result<Self> {
        let always = Query { seconds: Some(0.0..f64::INFINITY), ..Query::default() };
        progress.inc_length(progress.length().unwrap_or(0));
        progress.tick();
        Ok(Self { files, query, first_started: window_start(files, &always)?, progress })
    }

    pub fn replay(&self, file: usize, mut take: impl FnMut(Event)) -> Result<()> {
        let done = replay(&self.files[file], self.first_started, self.query, |event| {
            match event {
                Event::Read(bytes) => self.progress.inc(bytes),
                other => take(other),
            }
            Ok(())
        });
        done.map(drop)
    }
}

/// The work of one level on one queue.
pub struct TrackSurvey {
    pub queue: String,
    pub count: u64,
    pub timed: u64,
    pub slices: u64,
    /// On the page's clock.
    pub span: Range<u64>,
}

pub struct ProcessSurvey {
    pub file: usize,
    pub pid: u32,
    rank: Option<u32>,
    pub title: String,
    /// How long after the first process it started.
    late_ns: u64,
    pub tracks: FxHashMap<(QueueId, Level), TrackSurvey>,
    pub frames: FrameTimes,
}

impl ProcessSurvey {
    /// One of its times, on the page's clock.
    pub fn time(&self, time: Nanos) -> u64 {
        self.late_ns.saturating_add(time.0)
    }

    fn track(&mut self, work: &Work, span: Range<Nanos>) -> &mut TrackSurvey {
        let span = self.time(span.start)..self.time(span.end);
        let track = self.tracks.entry((work.queue, work.level)).or_insert_with(|| {
            let [queue, device] =
                [&queue_title(work), &work.device].map(|it| shorten(it, TITLE_WIDTH));
            let queue = format!("{queue} · {device}");
            TrackSurvey { queue, count: 0, timed: 0, slices: 0, span: span.clone() }
        });
        track.span = track.span.start.min(span.start)..track.span.end.max(span.end);
        track
    }
}

#[derive(Default)]
pub struct Survey {
    /// By rank, and then by start.
    pub processes: Vec<ProcessSurvey>,
    pub has_labels: bool,
    /// Of every so many slices, in order of time.
    pub starts: Vec<u64>,
    slices: u64,
    /// One slice in two to this power is among `starts`.
    halvings: u32,
}

impl Survey {
    pub fn read(source: &Source, report: &Report) -> Result<Self> {
        let with_frames = report.processes.iter().filter(|it| it.frames > 0).count();
        let many_hosts = report.processes.iter().any(|it| it.host != report.processes[0].host);
        let mut survey = Self::default();
        for file in 0..source.files.len() {
            let mut found = None;
            source.replay(file, |event| match (event, &mut found) {
                (Event::Process(process, origin), _) => {
                    found = Some(ProcessSurvey {
                        file,
                        pid: process.pid,
                        rank: origin.and_then(|origin| origin.rank),
                        title: title(process, origin, many_hosts),
                        late_ns: process.started_unix_ns.saturating_sub(source.first_started),
                        tracks: FxHashMap::default(),
                        frames: FrameTimes::new(with_frames),
                    })
                }
                (event, Some(process)) => survey.take(process, event),
                (_, None) => {}
            })?;
            survey.processes.extend(found);
        }
        survey.processes.sort_by_key(|process| (process.rank, process.late_ns));
        survey.starts.sort_unstable();
        Ok(survey)
    }

    /// With their indices.
    pub fn with_frames(&self) -> impl Iterator<Item = (usize, &ProcessSurvey)> {
        self.processes.iter().enumerate().filter(|(_, process)| process.frames.count > 0)
    }

    fn take(&mut self, process: &mut ProcessSurvey, event: Event) {
        match event {
            Event::Timed(work, timed) => {
                let end = Nanos(timed.start.0.saturating_add(timed.duration.0));
                let track = process.track(work, timed.start..end);
                track.timed += u64::from(timed.executions);
                track.slices += 1;
                self.note_start(process.time(timed.start));
            }
            Event::Counted(work, counted) => {
                self.has_labels |= !work.labels.is_empty();
                if !work.is_timed_as_pass {
                    let frames = counted.frames.end - counted.frames.start;
                    let track = process.track(work, counted.submitted);
                    let more = counted.in_each_frame.saturating_mul(frames);
                    track.count = track.count.saturating_add(more);
                }
            }
            Event::Frame { number, start: Some(start), end } => {
                process.frames.add(number, process.time(start), end.since(start).0);
            }
            _ => {}
        }
    }

    fn note_start(&mut self, start: u64) {
        if self.slices.trailing_zeros() >= self.halvings {
            self.starts.push(start);
        }
        self.slices += 1;
        if self.starts.len() == MOST_STARTS {
            self.starts = self.starts.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }
}

fn title(process: &Process, origin: Option<Origin>, shows_host: bool) -> String {
    let rank = origin.and_then(|origin| origin.rank).map(|rank| format!("rank {rank}, "));
    let host = shows_host.then(|| format!(" on {}", shorten(&process.host, TITLE_WIDTH)));
    let program = process.command.first().and_then(|path| path.rsplit('/').next());
    let program = shorten(program.unwrap_or_default(), TITLE_WIDTH);
    let [rank, host] = [rank, host].map(Option::unwrap_or_default);
    format!("{rank}{program} (pid {}{host})", process.pid)
}
