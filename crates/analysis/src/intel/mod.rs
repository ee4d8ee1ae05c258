//! Turns the rows of one process's trace into INTEL_MEASURE's, as they come.

mod line;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use gputime_trace::{
    Api, DeviceId, EventType, Mode, Nanos, Program, ProgramId, QueueId, Record, RowTime, Rows,
};
use rustc_hash::FxHashMap;

pub use line::Header;
use line::{Line, Shaders, Span};

/// A frame's row does not wait for a queue that has been silent for this long.
const SILENCE: Nanos = Nanos(1_000_000_000);

#[derive(Clone)]
pub struct Layout {
    pub header: Header,
    /// How many row starts, or frames, are merged.
    pub interval: u32,
    pub frames: Range<u64>,
    pub skips_gl: bool,
}

/// What one queue's next row depends on.
#[derive(Default)]
struct Lane {
    open: Option<Line>,
    /// A pass's own row, until it is known to hold more than the open one.
    holder: Option<Line>,
    last_end: Option<u64>,
    /// The batch, its rows so far, and the same for its latest secondary.
    batch: (u64, u32),
    secondary: (u32, u32),
    /// In frame mode: the device and group of frames that it is in, and when it last had a row.
    latest: Option<(DeviceId, u64, Nanos)>,
}

pub struct Converter {
    layout: Layout,
    apis: FxHashMap<DeviceId, Api>,
    devices: FxHashMap<QueueId, DeviceId>,
    programs: FxHashMap<ProgramId, Program>,
    lanes: BTreeMap<QueueId, Lane>,
    frames: BTreeMap<(u64, DeviceId), Line>,
    first_frame: Option<u64>,
    now: Nanos,
    pub mode: Option<Mode>,
    /// The first and the last that had rows, wanted or not.
    pub frames_seen: Option<(u64, u64)>,
}

impl Converter {
    pub fn new(layout: Layout) -> Self {
        let (apis, devices, programs, lanes, frames) = Default::default();
        Self {
            layout,
            apis,
            devices,
            programs,
            lanes,
            frames,
            first_frame: None,
            now: Nanos(0),
            mode: None,
            frames_seen: None,
        }
    }

    /// Writes the rows that the record completes. `None` is the end of the file.
    pub fn take(&mut self, record: Option<Record>, out: &mut dyn Write) -> io::Result<()> {
        let Some(record) = record else { return self.finish(out) };
        match record {
            Record::Device(device) => drop(self.apis.insert(device.id, device.api)),
            Record::Queue(queue) => drop(self.devices.insert(queue.id, queue.device)),
            Record::Program(program) => drop(self.programs.insert(program.id, program)),
            Record::Rows(rows) => self.add(rows, out)?,
            Record::Progress(progress) => {
                self.now = progress.now;
                self.write_frames(false, out)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes the rows that more parts could still have joined.
    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let header = self.layout.header;
        self.lanes.values_mut().try_for_each(|lane| lane.close(header, None, out))?;
        self.write_frames(true, out)
    }

    fn add(&mut self, rows: Rows, out: &mut dyn Write) -> io::Result<()> {
        let Layout { header, interval, ref frames, skips_gl } = self.layout;
        let (first, last) = self.frames_seen.unwrap_or((rows.frame, rows.frame));
        self.frames_seen = Some((first.min(rows.frame), last.max(rows.frame)));
        let known = self
            .devices
            .get(&rows.queue)
            .and_then(|device| Some((*device, *self.apis.get(device)?)));
        let is_wanted =
            |&(_, api): &_| frames.contains(&rows.frame) && !(skips_gl && api == Api::Gl);
        let Some((device, api)) = known.filter(is_wanted) else { return Ok(()) };
        self.mode = Some(rows.mode);
        let (lane, mut end) = (self.lanes.entry(rows.queue).or_default(), 0u64);
        let (mask, tick_ns) = (u64::MAX >> (64 - rows.tick_bits.clamp(1, 64)), rows.tick_ns);
        let mut known_shaders = FxHashMap::default();
        for row in rows.rows {
            let span = if let RowTime::Gpu { gap, length } = row.time {
                let start = end.wrapping_add_signed(gap);
                end = start.wrapping_add(length);
                // A row that overlaps the one before it left the queue no idle time.
                let idle = lane.last_end.replace(end).map(|last| start.wrapping_sub(last) & mask);
                let idle_ns = idle.filter(|&idle| idle <= mask / 2).unwrap_or(0) as f64 * tick_ns;
                Some(Span { start, end, idle_ns, time_ns: (length & mask) as f64 * tick_ns })
            } else {
                None
            };
            let describe =
                || Shaders::of(row.program.and_then(|id| self.programs.get(&id)), api, row.event);
            let shaders = *known_shaders.entry(row.program).or_insert_with(describe);
            let line =
                Line { row, frame: rows.frame, index: 0, last_pass: row.pass, shaders, span };
            if rows.mode == Mode::Frame {
                let group = rows.frame.saturating_sub(*self.first_frame.get_or_insert(rows.frame))
                    / u64::from(interval);
                lane.latest = Some((device, group, self.now));
                self.frames
                    .entry((group, device))
                    .and_modify(|open| open.absorb(&line))
                    .or_insert(line);
            } else if let Some(open) =
                lane.open.as_mut().filter(|open| merges(open, &line, rows.mode, interval))
            {
                open.absorb(&line);
            } else {
                lane.close(header, Some(&line), out)?;
                lane.open(line);
            }
        }
        let is_full = lane.open.as_ref().is_some_and(|open| open.row.events >= interval);
        let is_complete = match rows.mode {
            Mode::Submit => rows.ends_batch && is_full,
            mode => rows.ends_batch || mode == Mode::Command && is_full,
        };
        if is_complete { lane.close(header, None, out) } else { Ok(()) }
    }

    fn write_frames(&mut self, all: bool, out: &mut dyn Write) -> io::Result<()> {
        let is_over = |&(group, device): &(u64, DeviceId)| {
            let lanes = || {
                self.lanes
                    .values()
                    .filter_map(|lane| lane.latest)
                    .filter(|latest| latest.0 == device)
            };
            lanes().any(|(_, latest, _)| latest > group)
                && lanes()
                    .all(|(_, latest, heard)| latest > group || self.now.since(heard) > SILENCE)
        };
        let over: Vec<_> = self.frames.keys().copied().filter(|key| all || is_over(key)).collect();
        over.iter()
            .filter_map(|key| self.frames.remove(key))
            .try_for_each(|line| line.write(self.layout.header, out))
    }
}

fn merges(open: &Line, next: &Line, mode: Mode, interval: u32) -> bool {
    let is_alike = (open.row.batch, open.row.buffer, open.span.is_some())
        == (next.row.batch, next.row.buffer, next.span.is_some())
        && next.row.event != EventType::RenderPass;
    let may_merge = match mode {
        Mode::Submit => open.frame == next.frame,
        Mode::Shader | Mode::Pass => is_alike && [0, open.last_pass].contains(&next.row.pass),
        _ => is_alike,
    };
    next.row.continues || may_merge && open.row.events < interval
}

impl Lane {
    fn open(&mut self, line: Line) {
        if self.batch.0 != line.row.batch {
            (self.batch, self.secondary) = ((line.row.batch, 0), (0, 0));
        }
        if line.row.buffer != 0 && self.secondary.0 != line.row.buffer {
            self.secondary = (line.row.buffer, 0);
        }
        let next = if line.row.buffer == 0 { &mut self.batch.1 } else { &mut self.secondary.1 };
        let line = Some(Line { index: *next, ..line });
        if line.is_some_and(|line| line.row.event == EventType::RenderPass) {
            self.holder = line;
        } else {
            (self.open, *next) = (line, next.saturating_add(1));
        }
    }

    fn close(
        &mut self,
        header: Header,
        next: Option<&Line>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let Some(mut line) = self.open.take() else { return Ok(()) };
        match self.holder.take() {
            Some(holder) if next.is_some_and(|next| next.row.pass == holder.row.pass) => {
                holder.write(header, out)?
            }
            Some(holder) => line.span = holder.span,
            None => {}
        }
        line.write(header, out)
    }
}
