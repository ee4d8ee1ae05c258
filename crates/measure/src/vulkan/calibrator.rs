//! Measures what markers add to a dispatch, with a dispatch that does next to nothing.
//!
//! An empty pair of markers misses the switch between engines, which is up to half of the cost
//! and differs between machines with the same GPU. So one dispatch is timed in each of the ways
//! that commands are, and in a long run that gives its true time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vulkanalia::vk;

use super::kernel::Kernel;
use super::{Gpu, Markers, Placement};

const REPEATS: usize = 8;
const LONG_RUN: usize = 17;

pub struct Calibrator {
    gpu: Arc<Gpu>,
    kernel: Kernel,
    in_use: AtomicBool,
}

impl Calibrator {
    /// How many markers [`Self::record`] writes.
    pub const MARKERS: usize = 3 * REPEATS + 1;

    /// # Safety
    /// The device must be alive until [`Self::destroy`] has been called.
    pub unsafe fn new(gpu: Arc<Gpu>) -> Result<Self, vk::Result> {
        // SAFETY: the caller's contract is the same.
        Ok(Self { kernel: unsafe { Kernel::new(&gpu) }?, gpu, in_use: AtomicBool::new(false) })
    }

    /// Every run writes the same memory, so only one may be pending. If this returns true, call
    /// [`Self::release`] once the run has finished.
    pub fn claim(&self) -> bool {
        !self.in_use.swap(true, Ordering::AcqRel)
    }

    pub fn release(&self) {
        self.in_use.store(false, Ordering::Release);
    }

    /// Records the measurement. It ends with a marker.
    ///
    /// # Safety
    /// `buffer` must be recording outside a pass, for a compute queue, and the markers reserved.
    pub unsafe fn record(&self, buffer: vk::CommandBuffer, markers: &mut Markers) {
        let gpu = &self.gpu;
        let (write, read) = (vk::AccessFlags::SHADER_WRITE, vk::AccessFlags::SHADER_READ);
        // SAFETY: the caller's contract is the same.
        unsafe {
            let mut dispatch_and_mark = |dispatches: usize| {
                for _ in 0..dispatches {
                    (gpu.commands.cmd_dispatch)(buffer, 1, 1, 1);
                    gpu.barrier(
                        buffer,
                        [vk::PipelineStageFlags::COMPUTE_SHADER; 2],
                        Some([write, write | read]),
                    );
                }
                markers.next(Placement::OutsidePass).into_iter().for_each(|one| one.record(buffer));
            };
            self.kernel.bind(gpu, buffer);
            // The first dispatch after a bind is slow, and may follow one of an earlier batch.
            gpu.isolate(buffer);
            (gpu.commands.cmd_dispatch)(buffer, 1, 1, 1);
            for _ in 0..REPEATS {
                gpu.isolate(buffer);
                dispatch_and_mark(0);
                dispatch_and_mark(1);
            }
            dispatch_and_mark(LONG_RUN);
            (0..REPEATS).for_each(|_| dispatch_and_mark(1));
        }
    }

    /// From the times between its markers, several readings of how much too long a command
    /// reads: when it is isolated, and when it shares a marker with the command before.
    pub fn costs(gaps_ns: &[f64]) -> [Vec<f64>; 2] {
        let Some((isolated, [long_run, chained @ ..])) = gaps_ns.split_at_checked(2 * REPEATS - 1)
        else {
            return Default::default();
        };
        let one = chained.iter().sum::<f64>() / chained.len() as f64;
        let dispatch = (long_run - one) / (LONG_RUN - 1) as f64;
        let cost = |gap: &f64| (gap - dispatch).max(0.0);
        [isolated.iter().step_by(2).map(cost).collect(), chained.iter().map(cost).collect()]
    }

    /// # Safety
    /// Nothing that was recorded may be pending, or be submitted afterwards.
    pub unsafe fn destroy(&self) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.kernel.destroy(&self.gpu) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dispatch_is_taken_out_of_both_costs() {
        let (dispatch, isolated, chained, barrier) = (2200.0, 1000.0, 1300.0, 4000.0);
        let mut gaps = [dispatch + isolated, barrier].repeat(REPEATS);
        gaps.pop();
        gaps.push(LONG_RUN as f64 * dispatch + chained);
        gaps.extend([dispatch + chained; REPEATS]);
        assert_eq!(gaps.len(), Calibrator::MARKERS - 1);
        assert_eq!(Calibrator::costs(&gaps), [vec![isolated; REPEATS], vec![chained; REPEATS]]);
    }
}
