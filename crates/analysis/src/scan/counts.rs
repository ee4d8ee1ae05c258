//! Adds counts of executions and of bytes to the sums.

use std::ops::Range;

use gputime_trace::{Counts, Subject};

use super::catalog::require;
use super::tally::{FrameCounts, Tally};
use super::{Binding, Inconsistent, Scan, add, cover};

/// No program presents this often in one slice. The limit bounds what one record can cost.
const MAX_FRAMES_PER_RECORD: u32 = 100_000;

/// When some of a record's frames were submitted. They are taken to be evenly spaced.
pub fn submits(counts: &Counts, frames: &Range<u64>) -> Range<u64> {
    let time_of = |frame: u64| {
        let length = counts.last_submitted.since(counts.first_submitted).0 as f64;
        let part = (frame - counts.first_frame) as f64 / f64::from(counts.frames);
        counts.first_submitted.0.saturating_add((length * part) as u64)
    };
    time_of(frames.start)..time_of(frames.end)
}

impl Scan<'_> {
    /// Checks a record, and returns those of its frames that are in the window.
    fn frames_of(&self, counts: &Counts) -> Result<Range<u64>, Inconsistent> {
        counts.counts.iter().try_for_each(|&(key, _)| self.binding(key).map(Binding::warm))?;
        self.chosen_frames_of(counts)
    }

    /// The same, without checking its keys.
    pub fn chosen_frames_of(&self, counts: &Counts) -> Result<Range<u64>, Inconsistent> {
        require(counts.frames <= MAX_FRAMES_PER_RECORD)?;
        let end = counts.first_frame.checked_add(counts.frames.into()).ok_or(Inconsistent)?;
        Ok(self.select(counts.first_submitted.slice(), counts.first_frame..end))
    }

    pub(super) fn count(&mut self, counts: &Counts) -> Result<(), Inconsistent> {
        let frames = self.frames_of(counts)?;
        let (all, chosen) = (u64::from(counts.frames), frames.end.saturating_sub(frames.start));
        let mut frame_counts = Vec::new();
        let mut launches = 0;
        for &(key, count) in &counts.counts {
            let binding = &mut self.bindings[key.0 as usize];
            add(&mut binding.unadded[0], count.saturating_mul(all));
            add(&mut binding.unadded[1], count.saturating_mul(chosen));
            if binding.lifetime.is_some() {
                add(&mut launches, count);
            }
            if binding.key.subject != Subject::Submission {
                add(&mut self.work, count.saturating_mul(all));
            }
            if chosen == 0 {
                continue;
            }
            cover(&mut self.queues.values[binding.queue].active, submits(counts, &frames));
            let targets = binding.targets(&mut self.tally);
            if self.by_frame.is_some() {
                frame_counts.extend(targets.rows.into_iter().flatten().map(|row| (row, count)));
            }
            if let Some(series) =
                binding.lifetime.and(targets.container).filter(|_| binding.on_stream)
            {
                // The timeline keeps frame 0 apart.
                let split = frames.start.max(1);
                for part in [frames.start..split, split..frames.end] {
                    if let count @ 1.. = count.saturating_mul(part.end - part.start) {
                        self.timeline.count(series, part.start, submits(counts, &part), count);
                    }
                }
            }
        }
        if let Some(by_frame) = self.by_frame.as_mut().filter(|_| !frame_counts.is_empty()) {
            by_frame
                .counts
                .push(FrameCounts { frames: frames.clone(), counts: frame_counts.into() });
        }
        self.frames.count_launches(frames, launches);
        Ok(())
    }

    /// Counts wait with their keys, since the sums of many keys do not stay in the cache.
    pub(super) fn add_counts(&mut self) {
        let Tally { series, cells } = &mut self.tally;
        for binding in &mut self.bindings {
            let [all, chosen] = std::mem::take(&mut binding.unadded);
            binding.lifetime.into_iter().for_each(|at| series.values[at].stratum.add_count(all));
            if let Some(targets) = binding.known_targets() {
                targets.series().for_each(|at| series.values[at].stratum.add_count(chosen));
                targets.cell.into_iter().for_each(|at| add(&mut cells.values[at].count, chosen));
            }
        }
    }

    pub(super) fn count_bytes(&mut self, bytes: &Counts) -> Result<(), Inconsistent> {
        let frames = self.frames_of(bytes)?;
        require(bytes.counts.iter().all(|(key, _)| self.bindings[key.0 as usize].is_command()))?;
        if frames.is_empty() {
            return Ok(());
        }
        let mut rows = Vec::new();
        for &(key, each) in &bytes.counts {
            if let [Some(row), _] = self.bindings[key.0 as usize].targets(&mut self.tally).rows {
                let all = each.saturating_mul(frames.end - frames.start);
                add(&mut self.tally.series.values[row].bytes, all);
                rows.push((row, each));
            }
        }
        if let Some(by_frame) = &mut self.by_frame {
            by_frame.bytes.push(FrameCounts { frames, counts: rows.into() });
        }
        Ok(())
    }
}
