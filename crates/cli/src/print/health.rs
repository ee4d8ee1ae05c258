//! A GPU's clocks, throttling and memory, in one line.

use gputime_analysis::{Clock, Health, Report};

use super::text::{Sheet, bytes, counted};

pub fn health(health: &Health) -> String {
    let clock = |Clock { least, mean, most }| match least < most {
        true => format!("{mean:.0} MHz ({least:.0} to {most:.0})"),
        false => format!("{mean:.0} MHz"),
    };
    let throttled = health.throttled.as_ref().map(|reasons| match reasons.values().max() {
        Some(most) => {
            let readings = counted(health.readings.into(), "reading");
            format!("THROTTLED in {most} of {readings} ({})", health.reasons())
        }
        None => "not throttled".into(),
    });
    let parts = [
        (health.readings == 0).then(|| "idle at every reading".into()),
        health.clock_mhz.map(clock),
        health.memory_clock_mhz.map(|it| format!("memory {}", clock(it))),
        throttled,
        health.memory_bytes.map(|most| format!("up to {} in use", bytes(most))),
        health.most_celsius.map(|most| format!("{most} °C")),
        health.most_watts.map(|most| format!("{most} W")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

pub fn of_devices(report: &Report, sheet: &mut Sheet) {
    let lines = report.devices.iter().filter_map(|device| {
        let line = health(device.health.as_ref()?);
        Some(if report.devices.len() > 1 { format!("{:.8}: {line}", device.uuid) } else { line })
    });
    sheet.list("Clocks", 4, lines);
}
