//! Takes passes on one context, which must be current for every call.

use std::ffi::CString;
use std::sync::Arc;

use super::calls::call;
use super::{Config, Tally};
use crate::counters::Result;
use crate::stream::Context;
use crate::sync::Lazy;

const AUTO_RANGE: u32 = 1;
const USER_RANGE: u32 = 2;
const USER_REPLAY: u32 = 3;

/// Raw counts for some ranges.
#[derive(Clone, Default)]
pub struct Image(pub(super) Vec<u8>);

impl Image {
    pub fn ranges(&self) -> Result<usize> {
        Ok(call!(RangeCount, image: self.0.as_ptr(), size: self.0.len())?.ranges)
    }
}

#[derive(Clone, Copy)]
pub enum Ranges {
    /// Each kernel runs alone, and is one.
    Kernels,
    /// They lie between [`Profiler::push`] and [`Profiler::pop`].
    Marked,
}

pub struct Profiler {
    pub config: Arc<Config>,
    object: usize,
    ranges: Ranges,
    /// CUPTI lets us choose only the first pass. From there they go round.
    next: Option<usize>,
    is_running: bool,
    /// Of the last pass. Its memory is used again, as fresh pages cost more than the launches.
    image: Image,
    /// The ranges that CUPTI was last asked the size for. It makes images of only that kind.
    sized_for: usize,
    blank: Image,
}

impl Profiler {
    /// An image takes about a megabyte for each range, and is slow to clear.
    pub const MOST_RANGES: usize = 256;

    pub fn enable(config: Arc<Config>, context: Context, ranges: Ranges) -> Result<Self> {
        let object = call!(Enable, context: context.0)?.profiler;
        let (next, is_running, image, sized_for, blank) = Default::default();
        let mut new = Self { config, object, ranges, next, is_running, image, sized_for, blank };
        new.clear(1)?;
        new.blank = new.image.clone();
        Ok(new)
    }

    pub fn tally(&self) -> Result<Tally> {
        Tally::new(self.config.clone(), self.blank.clone())
    }

    /// The pass that is quickest to start. `None` while any is.
    pub fn next_pass(&self) -> Option<usize> {
        self.next
    }

    /// With room for that many ranges. None may be running.
    pub fn start(&mut self, pass: usize, room: usize) -> Result<()> {
        while let Some(unwanted) = self.next.filter(|&next| next != pass) {
            self.start_next(unwanted, 1)?;
            self.stop()?;
        }
        self.start_next(pass, room)
    }

    fn start_next(&mut self, pass: usize, room: usize) -> Result<()> {
        self.clear(room.next_multiple_of(8).min(Self::MOST_RANGES))?;
        let (profiler, config, image) = (self.object, &self.config.image, &mut self.image);
        let range = match self.ranges {
            Ranges::Kernels => AUTO_RANGE,
            Ranges::Marked => USER_RANGE,
        };
        // The limit of the first pass holds for all.
        let ranges = Self::MOST_RANGES;
        call!(
            SetConfig, profiler, config: config.as_ptr(), config_size: config.len(),
            image: image.0.as_mut_ptr(), size: image.0.len(), range, replay: USER_REPLAY, ranges,
            levels: 1, least_level: 1, pass, level: 1
        )?;
        call!(Start, profiler)?;
        (self.is_running, self.next) = (true, Some((pass + 1) % self.config.passes));
        Ok(())
    }

    /// Waits for the pass's work, if one is running.
    pub fn stop(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_running) {
            call!(Stop, profiler: self.object)?;
            call!(Decode, profiler: self.object)?;
            self.config.learn_device(&self.image)?;
        }
        Ok(())
    }

    /// Of the pass that was last stopped.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// `number` must be new in this pass, and within its room.
    pub fn push(&self, number: usize) -> Result<()> {
        // CUPTI does not promise to copy a name before the pass is decoded.
        static NAMES: Lazy<Vec<CString>> = Lazy::new(|| {
            (0..Profiler::MOST_RANGES).flat_map(|it| CString::new(it.to_string())).collect()
        });
        call!(Push, profiler: self.object, name: NAMES[number].as_ptr()).map(drop)
    }

    pub fn pop(&self) -> Result<()> {
        call!(Pop, profiler: self.object).map(drop)
    }

    fn clear(&mut self, ranges: usize) -> Result<()> {
        let (profiler, metrics, image) = (self.object, &self.config.metrics, &mut self.image.0);
        let (names, count, nodes) = (metrics.as_ptr(), metrics.count(), ranges as u32);
        let mut size = image.len();
        if self.sized_for != ranges {
            size = call!(ImageSize, profiler, names, count, ranges, nodes)?.size;
            self.sized_for = ranges;
        }
        image.clear();
        image.resize(size, 0);
        call!(NewImage, profiler, size, image: image.as_mut_ptr()).map(drop)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let _ = self.stop();
        let _ = call!(Disable, profiler: self.object);
    }
}
