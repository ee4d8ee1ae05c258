//! NVIDIA's GPUs, through the driver's management library.

use std::sync::LazyLock;

use gputime_analysis::{Clock, Health, Maker};
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{self, TemperatureSensor};
use nvml_wrapper::{Device, Nvml};

use super::Sensor;

/// Clocks that were set on purpose are no throttling.
const REASONS: [(ThrottleReasons, &str); 5] = [
    (ThrottleReasons::SW_POWER_CAP, "power cap"),
    (ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN, "power brake"),
    (ThrottleReasons::SW_THERMAL_SLOWDOWN.union(ThrottleReasons::HW_THERMAL_SLOWDOWN), "heat"),
    (ThrottleReasons::HW_SLOWDOWN, "hardware slowdown"),
    (ThrottleReasons::SYNC_BOOST, "another GPU's clock"),
];

/// It is slow to start, so one serves all the runs of a comparison.
static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());

pub fn sensors() -> Vec<Sensor> {
    let Some(nvml) = &*NVML else { return Vec::new() };
    let sensor = |index| {
        let gpu = nvml.device_by_index(index).ok()?;
        let uuid = gpu.uuid().ok().map(|uuid| uuid.trim_start_matches("GPU").replace('-', ""));
        Some(Sensor::new(Maker::Nvidia, uuid, move || read(&gpu)))
    };
    (0..nvml.device_count().unwrap_or(0)).filter_map(sensor).collect()
}

fn read(gpu: &Device) -> Health {
    let at_rest = Health {
        memory_bytes: gpu.memory_info().ok().map(|memory| memory.used),
        most_celsius: gpu.temperature(TemperatureSensor::Gpu).ok(),
        most_watts: gpu.power_usage().ok().map(|milliwatts| milliwatts / 1000),
        ..Health::default()
    };
    let reasons = gpu.current_throttle_reasons().ok();
    if reasons.is_some_and(|reasons| reasons.contains(ThrottleReasons::GPU_IDLE)) {
        return at_rest;
    }
    let clock = |clock| gpu.clock_info(clock).ok().map(Clock::at);
    let throttled = reasons.map(|found| {
        let holding = REASONS.into_iter().filter(|&(reason, _)| found.intersects(reason));
        holding.map(|(_, name)| (name.to_owned(), 1)).collect()
    });
    Health {
        readings: 1,
        clock_mhz: clock(device::Clock::Graphics),
        memory_clock_mhz: clock(device::Clock::Memory),
        throttled,
        ..at_rest
    }
}
