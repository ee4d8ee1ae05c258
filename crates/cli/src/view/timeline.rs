//! The timeline's tracks, thinned where a trace has more slices than a page can hold.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;
use gputime_analysis::events::{Level, Timed, Work};
use gputime_trace::QueueId;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::blocks::{Blocks, Steps};
use super::load::{Load, LoadData};
use super::names::{Name, Named, Texts};
use super::selection::Selection;
use super::survey::{Survey, TrackSurvey};

/// In the order of their tracks, each with its title and the most slices that are kept of it.
const LEVELS: [(Level, &str, usize); 3] = [
    (Level::Submission, "submissions", 25_000),
    (Level::Pass, "passes", 25_000),
    (Level::Command, "commands", 150_000),
];
const MOST_TRACKS: usize = 2000;
/// The steps of the tracks' loads: in all, and for one.
const MOST_STEPS: [usize; 2] = [160_000, 16_384];
const SPIKES_KEPT: usize = 6;
const STRETCHES_SPREAD: usize = 12;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Slice {
    track: usize,
    frame: u64,
    one_in: u32,
    named: Rc<Named>,
}

struct Track<'a> {
    process: usize,
    queue: QueueId,
    /// An index into `LEVELS`.
    level: usize,
    survey: &'a TrackSurvey,
    /// Present if its level is thinned.
    load: Option<Load>,
}

pub struct Timeline<'a> {
    survey: &'a Survey,
    tracks: Vec<Track<'a>>,
    tracks_left_out: usize,
    found: FxHashMap<(usize, QueueId, Level), usize>,
    /// One for each level.
    selections: Vec<Selection<Slice>>,
}

impl<'a> Timeline<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let mut tracks = Vec::new();
        for (process, found) in survey.processes.iter().enumerate() {
            tracks.extend(found.tracks.iter().filter_map(|(&(queue, level), survey)| {
                let level = LEVELS.iter().position(|known| known.0 == level)?;
                Some(Track { process, queue, level, survey, load: None })
            }));
        }
        tracks.sort_by_key(|track| (Reverse(track.survey.slices), track.process));
        let tracks_left_out = tracks.drain(MOST_TRACKS.min(tracks.len())..).count();
        tracks.sort_by_key(|track| (track.process, track.queue, track.level));

        let steps = (MOST_STEPS[0] / tracks.len().max(1)).min(MOST_STEPS[1]);
        let mut selections = Vec::new();
        for (level, (.., room)) in LEVELS.into_iter().enumerate() {
            let own = Vec::from_iter(tracks.iter_mut().filter(|track| track.level == level));
            if own.iter().map(|track| track.survey.slices).sum::<u64>() <= room as u64 {
                selections.push(Selection::new(vec![(0, room)], 0));
                continue;
            }
            own.into_iter()
                .for_each(|track| track.load = Some(Load::new(&track.survey.span, steps)));
            selections.push(Selection::new(stretches(survey, room - room / 10), room / 10));
        }
        let key = |track: &Track| (track.process, track.queue, LEVELS[track.level].0);
        let found = tracks.iter().enumerate().map(|(index, track)| (key(track), index)).collect();
        Self { survey, tracks, tracks_left_out, found, selections }
    }

    pub fn add(&mut self, process: usize, work: &Work, named: &Rc<Named>, timed: &Timed) {
        let Some(&track) = self.found.get(&(process, work.queue, work.level)) else { return };
        let (start, ns) = (self.survey.processes[process].time(timed.start), timed.duration.0);
        let Track { level, load, .. } = &mut self.tracks[track];
        if let Some(load) = load {
            load.add(
                start,
                ns,
                if let Name::Row(row) = named.name { Some(row as u32) } else { None },
            );
        }
        self.selections[*level].offer(start, ns, || {
            let one_in = if timed.is_certain { 0 } else { timed.weight.round().max(1.0) as u32 };
            Slice { track, frame: timed.frame, one_in, named: named.clone() }
        });
    }

    /// Names that are no row's are numbered from `rows` on.
    pub fn add_to(self, blocks: &mut Blocks, texts: &mut Texts, rows: usize) -> Result<()> {
        let whole = Vec::from_iter(self.selections.iter().map(Selection::whole_spans));
        let mut slices = Vec::from_iter(self.tracks.iter().map(|_| Vec::new()));
        for slice in self.selections.into_iter().flat_map(Selection::into_slices) {
            slices[slice.2.track].push(slice);
        }
        let tracks = self.tracks.iter().zip(slices).map(|(track, mut slices)| {
            slices.sort_unstable();
            let TrackSurvey { queue, count, timed, span, .. } = track.survey;
            let spans = whole[track.level].iter().map(|it| [it.start, it.end]);
            let (mut starts, mut frames) = (Steps::default(), Steps::default());
            TrackData {
                process: track.process,
                queue_id: track.queue,
                queue,
                level: LEVELS[track.level].1,
                count: *count,
                timed: *timed,
                span: [span.start, span.end],
                thinned: (track.load.as_ref())
                    .map(|load| Thinned { load: load.data(), whole: spans.collect() }),
                slices: columns!(slices, |(start, ns, slice)|
                    start: starts.to(start),
                    ns: ns,
                    name: match &slice.named.name {
                        Name::Row(row) => *row,
                        Name::Text(kind @ "submission", _) => rows + texts.number(kind),
                        Name::Text(_, text) => rows + texts.number(text),
                    },
                    label: slice.named.label.as_ref().map_or(-1, |it| texts.number(it) as i64),
                    frame: frames.to(slice.frame),
                    one_in: slice.one_in,
                ),
            }
        });
        let data = TimelineData { tracks: tracks.collect(), tracks_left_out: self.tracks_left_out };
        blocks.add("timeline", &data)
    }
}

/// Shares out the room: most of it to the worst spikes, and the rest to stretches that are spread
/// over the work.
fn stretches(survey: &Survey, room: usize) -> Vec<(u64, usize)> {
    let spikes = survey.processes.iter().flat_map(|process| {
        let spikes = process.frames.spikes().into_iter().take(SPIKES_KEPT);
        spikes.map(|spike| (spike, process.frames.usual_ns() as u64))
    });
    let mut spikes = Vec::from_iter(spikes);
    spikes.sort_by_key(|(spike, _)| Reverse(spike.ns));
    // The frames before a spike have their own room, or they could take all of it.
    let mut parts = Vec::new();
    for (spike, usual_ns) in spikes.into_iter().take(SPIKES_KEPT) {
        parts.extend([
            (spike.start.saturating_sub(usual_ns.saturating_mul(2)), 1),
            (spike.start, 3),
        ]);
    }
    let spread = survey.starts.iter().step_by(survey.starts.len().div_ceil(STRETCHES_SPREAD));
    parts.extend(spread.map(|&start| (start, 1)));
    let all: usize = parts.iter().map(|(_, part)| part).sum();
    parts.into_iter().map(|(start, part)| (start, room * part / all)).collect()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TimelineData<'a, Slices> {
    tracks: Vec<TrackData<'a, Slices>>,
    tracks_left_out: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TrackData<'a, Slices> {
    process: usize,
    queue_id: QueueId,
    queue: &'a str,
    level: &'static str,
    count: u64,
    timed: u64,
    span: [u64; 2],
    slices: Slices,
    thinned: Option<Thinned>,
}

#[derive(Serialize)]
struct Thinned {
    load: LoadData,
    whole: Vec<[u64; 2]>,
}
