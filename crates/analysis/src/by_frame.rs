//! Rows by frame. A frame's samples count for what the whole run says of their series, so they are
//! read a second time, and added a frame at a time.

use std::fs::File;
use std::io::Seek;

use gputime_trace::{ReadError, Reader};
use rustc_hash::FxHashMap;

use crate::Group;
use crate::grouping::Grouping;
use crate::rows::{RowSums, Rows};
use crate::scan::{ByFrame, FrameSamples, Interner, Scan, Series};

/// The file that was scanned, and a new scan like the first.
pub struct Again<'a> {
    pub file: &'a File,
    pub scan: Scan<'a>,
}

impl Again<'_> {
    /// Gives each frame of `last_draws` once its samples are all there.
    fn read(
        mut self,
        last_draws: &FxHashMap<u64, u64>,
        mut take: impl FnMut(u64, FrameSamples),
    ) -> Result<(), ReadError> {
        let mut frames = FxHashMap::from_iter(last_draws.iter().map(|(&frame, &at)| (at, frame)));
        self.file.rewind()?;
        let mut reader = Reader::new(self.file)?;
        (self.scan.by_frame, self.scan.frame_samples) = (None, Some(FxHashMap::default()));
        while !frames.is_empty()
            && let Some(record) = reader.next_record()?
        {
            if self.scan.take(record).is_err() {
                reader.skip_segment();
            }
            if let Some(frame) = frames.remove(&self.scan.draws) {
                let samples = self.scan.frame_samples.as_mut().and_then(|all| all.remove(&frame));
                take(frame, samples.unwrap_or_default());
            }
        }
        Ok(())
    }
}

impl Grouping<'_> {
    pub fn rows_by_frame(&self, by_frame: &ByFrame, again: Again) -> Result<Rows, ReadError> {
        let ByFrame { counts, bytes, last_draws } = by_frame;
        let mut groups = Interner::default();
        let series = self.scan.tally.series.iter();
        let group_of: Vec<_> =
            series.map(|(role, _)| Some(groups.intern(self.group(role)?))).collect();
        let mut rows = FxHashMap::<(usize, u64), RowSums>::default();
        let mut add = |index: usize, frame, part: &Series| {
            if let Some(&Some(group)) = group_of.get(index) {
                let total = self.contexts[index].total(&part.stratum);
                self.add(rows.entry((group, frame)).or_default(), index, part, &total);
            }
        };
        let mut of_sampled = FxHashMap::<u64, Vec<&[(usize, u64)]>>::default();
        for run in counts {
            for frame in run.frames.clone() {
                if last_draws.contains_key(&frame) {
                    of_sampled.entry(frame).or_default().push(&run.counts);
                    continue;
                }
                for &(index, count) in &run.counts {
                    let mut unsampled = Series::default();
                    unsampled.stratum.add_count(count);
                    add(index, frame, &unsampled);
                }
            }
        }
        again.read(last_draws, |frame, mut parts| {
            for &(index, count) in of_sampled.remove(&frame).into_iter().flatten().flatten() {
                parts.entry(index).or_default().stratum.add_count(count);
            }
            parts.iter().for_each(|(&index, part)| add(index, frame, part));
        })?;
        for run in bytes {
            for &(index, bytes) in &run.counts {
                let Some(group) = group_of[index] else { continue };
                for frame in run.frames.clone() {
                    let row = rows.entry((group, frame)).or_default();
                    row.transfers.add_bytes(bytes, self.has_time(index));
                }
            }
        }
        for run in &self.scan.bound.by_frame {
            for &(index, count) in &run.counts {
                let Some(group) = group_of[self.scan.bound.counts.key(index).0] else { continue };
                for frame in run.frames.clone() {
                    self.add_bound(rows.entry((group, frame)).or_default(), index, count);
                }
            }
        }
        let finish = |((group, frame), mut row): ((usize, u64), RowSums)| {
            row.frame_ns = self.scan.frames.time_of(frame);
            (Group { frame: Some(frame), ..groups.values[group].clone() }, row)
        };
        Ok(rows.into_iter().map(finish).collect())
    }
}
