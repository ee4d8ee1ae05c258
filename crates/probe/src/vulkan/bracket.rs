//! Command buffers of our own round a batch: its markers, and the readout of all inside it.

use std::sync::Arc;

use gputime_measure::sync::Mutex;
use gputime_measure::vulkan::{
    self as measure, Calibrator, MarkerPool, Markers, Placement, Readout,
};
use gputime_trace::Nanos;
use smallvec::SmallVec;
use vulkanalia::vk;

use super::family::{Family, OwnBuffer};
use super::recording::Recording;
use crate::submission::{Bracket, Readback, Readings};

/// Several, so that a short program has a figure that one stall cannot spoil.
const EMPTY_PAIRS: u8 = 4;

/// Two markers, and the seams between the command buffers.
const COST_IN_MARKERS: f32 = 2.5;

impl Readback for measure::Readback {
    fn poll(&self) -> Readings {
        match measure::Readback::poll(self) {
            measure::Readings::Pending => Readings::Pending,
            measure::Readings::Ready(readings) => Readings::Ready(readings.to_vec()),
            measure::Readings::Lost => Readings::DeviceLost,
        }
    }
}

/// A command buffer of ours, recorded by `record`.
fn own_buffer(
    family: &Arc<Family>,
    record: impl FnOnce(vk::CommandBuffer),
) -> Result<OwnBuffer, vk::Result> {
    // SAFETY: a primary needs nothing in its begin info.
    let mut buffer =
        unsafe { family.begin_buffer(vk::CommandBufferLevel::PRIMARY, &Default::default()) }?;
    record(buffer.handle());
    buffer.end().map(|()| buffer)
}

/// The buffers that open and close a batch. Recording them costs far more than running them, so
/// they are reused.
struct MarkerPair {
    halves: [(OwnBuffer, Markers); 2],
    calibrations: u8,
}

impl MarkerPair {
    fn record(
        family: &Arc<Family>,
        pool: &Arc<MarkerPool>,
        calibrations: u8,
    ) -> Result<Self, vk::Result> {
        let mut markers = Markers::default();
        markers.reserve(pool, Placement::OutsidePass, 2 + u32::from(calibrations))?;
        let mut half = |count: u8| {
            // SAFETY: the buffer is recording, and `Around` makes a readback for each use.
            let buffer = own_buffer(family, |buffer| unsafe {
                match family.calibrator.as_ref().filter(|_| count > 1) {
                    Some(calibrator) => calibrator.record(buffer, &mut markers),
                    None => (0..count)
                        .filter_map(|_| markers.next(Placement::OutsidePass))
                        .for_each(|one| one.record(buffer)),
                }
            });
            buffer.map(|buffer| (buffer, markers.split_off()))
        };
        Ok(Self { halves: [half(1 + calibrations)?, half(1)?], calibrations })
    }
}

/// Pairs that are not pending.
#[derive(Default)]
pub struct MarkerPairs(Mutex<Vec<MarkerPair>>);

impl MarkerPairs {
    fn take(&self, calibrations: u8) -> Option<MarkerPair> {
        let mut idle = self.0.lock();
        let index = idle.iter().rposition(|pair| pair.calibrations == calibrations)?;
        Some(idle.swap_remove(index))
    }

    pub fn clear(&self) {
        let idle = std::mem::take(&mut *self.0.lock());
        drop(idle);
    }
}

/// Hold it until its batch has finished.
pub struct Around {
    family: Arc<Family>,
    pair: Option<MarkerPair>,
    /// The closing half of each goes between two of the program's buffers.
    seams: Vec<MarkerPair>,
    /// For [`Readout::Copied`]: the reset before everything, and the copy after.
    readout: Option<[OwnBuffer; 2]>,
    readback: Arc<measure::Readback>,
}

impl Around {
    /// # Safety
    /// The recordings must be about to be submitted, in order, between [`Self::buffers`], with one
    /// of [`Self::seams`] after each that `is_parted`.
    pub unsafe fn new(
        family: &Arc<Family>,
        recordings: &[&Recording],
        is_parted: &[bool],
    ) -> Result<Self, vk::Result> {
        let pool = family.markers.as_ref().ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)?;
        let seam =
            |_| family.marker_pairs.take(0).map_or_else(|| MarkerPair::record(family, pool, 0), Ok);
        let seams = is_parted
            .iter()
            .filter(|&&is_parted| is_parted)
            .map(seam)
            .collect::<Result<Vec<_>, _>>()?;
        let calibrations = match &family.calibrator {
            _ if !family.calibrates_next_bracket() => 0,
            Some(calibrator) if calibrator.claim() => Calibrator::MARKERS as u8 - 1,
            // It is busy on another queue, or this one.
            Some(_) => 0,
            None => EMPTY_PAIRS,
        };
        let idle = family.marker_pairs.take(calibrations);
        let claimed = family.calibrator.as_ref().filter(|_| calibrations > 0);
        let release = |_: &vk::Result| claimed.into_iter().for_each(Calibrator::release);
        let record = || MarkerPair::record(family, pool, calibrations);
        let pair = idle.map_or_else(record, Ok).inspect_err(release)?;

        let mut markers = Markers::default();
        markers.append(&pair.halves[0].1);
        let mut unused = seams.iter();
        for (recording, &is_parted) in recordings.iter().zip(is_parted) {
            markers.append(&recording.markers);
            unused
                .by_ref()
                .take(is_parted.into())
                .for_each(|seam| markers.append(&seam.halves[1].1));
        }
        markers.append(&pair.halves[1].1);
        // SAFETY: none of the markers is pending, and our buffers enclose them all.
        unsafe {
            let readback = measure::Readback::new(markers);
            let readout = match pool.readout() {
                Readout::Host => None,
                Readout::Copied => Some([
                    own_buffer(family, |buffer| readback.record_before(buffer))
                        .inspect_err(release)?,
                    own_buffer(family, |buffer| readback.record_after(buffer))
                        .inspect_err(release)?,
                ]),
            };
            Ok(Self { family: family.clone(), pair: Some(pair), seams, readout, readback })
        }
    }

    /// Those that run before the program's, and those that run after.
    pub fn buffers(&self) -> [SmallVec<[vk::CommandBuffer; 2]>; 2] {
        let marker = |half: usize| self.pair.as_ref().map(|pair| pair.halves[half].0.handle());
        let readout = |half: usize| self.readout.as_ref().map(|both| both[half].handle());
        [[readout(0), marker(0)], [marker(1), readout(1)]]
            .map(|two| two.into_iter().flatten().collect())
    }

    pub fn seams(&self) -> impl Iterator<Item = vk::CommandBuffer> {
        self.seams.iter().map(|seam| seam.halves[1].0.handle())
    }

    pub fn describe(&self, probability: Option<f32>, host_cost: Nanos, per_copy: f32) -> Bracket {
        let calibrations = self.pair.as_ref().map_or(0, |pair| pair.calibrations);
        let copy = if self.readout.is_some() { per_copy } else { 0.0 };
        let gpu_cost_in_markers = COST_IN_MARKERS + copy + self.seams.len() as f32;
        let dispatches = calibrations > 0 && self.family.calibrator.is_some();
        Bracket {
            readback: self.readback.clone(),
            probability,
            calibrations,
            costs_from_gaps: dispatches.then_some(Calibrator::costs),
            host_cost: Some(host_cost),
            gpu_cost_in_markers,
        }
    }
}

impl Drop for Around {
    fn drop(&mut self) {
        let pair = self.pair.take();
        if pair.as_ref().is_some_and(|pair| pair.calibrations > 0) {
            self.family.calibrator.iter().for_each(|calibrator| calibrator.release());
        }
        self.family.marker_pairs.0.lock().extend(pair.into_iter().chain(self.seams.drain(..)));
    }
}
