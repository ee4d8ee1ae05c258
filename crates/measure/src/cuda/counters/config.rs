//! Some metrics, as CUPTI divides them among passes.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Image;
use super::calls::{Names, call};
use super::chip::Host;
use crate::counters::Result;
use crate::sync::Mutex;

pub struct Config {
    pub names: Vec<String>,
    pub passes: usize,
    pub(super) metrics: Names,
    pub(super) image: Vec<u8>,
    host: Mutex<Host>,
    knows_device: AtomicBool,
}

impl Config {
    pub(super) fn new(chip: &str, names: &[&str]) -> Result<Self> {
        let (own, metrics) = (Host::new(chip)?, Names::new(names));
        let host = own.0;
        // All at once: added one by one, they take twice the passes.
        call!(AddMetrics, host, names: metrics.as_ptr(), count: metrics.count())?;
        let size = call!(ConfigSize, host)?.size;
        let mut image = vec![0; size];
        let config = image.as_mut_ptr();
        call!(WriteConfig, host, size, config)?;
        let passes = call!(PassCount, size, config)?.passes.max(1);
        let names = names.iter().map(|&name| name.into()).collect();
        let (host, knows_device) = (Mutex::new(own), AtomicBool::new(false));
        Ok(Self { names, passes, metrics, image, host, knows_device })
    }

    /// CUPTI finds no values in a tally until it has evaluated an image that the GPU filled.
    pub(super) fn learn_device(&self, pass: &Image) -> Result<()> {
        if !self.knows_device.load(Ordering::Relaxed) && pass.ranges()? > 0 {
            self.values(pass, 0, &self.metrics)?;
            self.knows_device.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// One of its metrics for a range, if the range's pass collects it.
    pub fn value(&self, image: &Image, range: usize, name: &str) -> Result<Option<f64>> {
        Ok(self.values(image, range, &Names::new(&[name]))?[0])
    }

    pub(super) fn values(
        &self,
        image: &Image,
        range: usize,
        names: &Names,
    ) -> Result<Vec<Option<f64>>> {
        let (host, mut values) = (self.host.lock(), vec![f64::NAN; names.count()]);
        call!(
            Evaluate, host: host.0, image: image.0.as_ptr(), size: image.0.len(), range,
            names: names.as_ptr(), count: names.count(), values: values.as_mut_ptr()
        )?;
        Ok(values.into_iter().map(|value| value.is_finite().then_some(value)).collect())
    }
}
