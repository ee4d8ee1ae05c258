//! AMD's and Intel's GPUs, through the kernel's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gputime_analysis::{Clock, Health, Maker};

use super::Sensor;

pub const CARDS: &str = "/sys/class/drm";

/// For i915 and for xe: the file of the actual clock, and how those of the reasons start.
const INTEL_FILES: [[&str; 2]; 2] = [
    ["gt/gt0/rps_act_freq_mhz", "gt/gt0/throttle_reason_"],
    ["device/tile0/gt0/freq0/act_freq", "device/tile0/gt0/freq0/throttle/reason_"],
];
const INTEL_REASONS: [(&str, &str); 8] = [
    ("pl1", "power cap"),
    ("pl2", "power cap"),
    ("pl4", "current limit"),
    ("vr_tdc", "current limit"),
    ("thermal", "heat"),
    ("prochot", "heat"),
    ("ratl", "heat"),
    ("vr_thermalert", "heat"),
];

pub fn sensors(cards: &Path, maker: Maker) -> Vec<Sensor> {
    let (vendor, read): (_, fn(&Path) -> Health) =
        if maker == Maker::Amd { ("0x1002", read_amd) } else { ("0x8086", read_intel) };
    // The other entries are connectors and render nodes.
    let is_card = |path: &PathBuf| {
        let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("card"));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
            && text(&path.join("device/vendor")).as_deref() == Some(vendor)
    };
    let sensor = |card: PathBuf| {
        // Reading any other file would wake it.
        let is_asleep = |card: &Path| {
            text(&card.join("device/power/runtime_status")).as_deref() == Some("suspended")
        };
        Sensor::new(
            maker,
            None,
            move || if is_asleep(&card) { Health::default() } else { read(&card) },
        )
    };
    entries(cards).filter(is_card).map(sensor).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn number(folder: &Path, file: &str) -> Option<u64> {
    text(&folder.join(file))?.parse().ok()
}

/// Its reasons for throttling are only in a table whose layout changes from chip to chip.
fn read_amd(card: &Path) -> Health {
    let device = card.join("device");
    let monitor = entries(&device.join("hwmon")).next();
    let scaled = |file, unit: u64| u32::try_from(number(monitor.as_ref()?, file)? / unit).ok();
    let is_at_work = number(&device, "gpu_busy_percent") != Some(0);
    let clock = |file| is_at_work.then(|| scaled(file, 1_000_000).map(Clock::at)).flatten();
    Health {
        readings: is_at_work.into(),
        clock_mhz: clock("freq1_input"),
        memory_clock_mhz: clock("freq2_input"),
        throttled: None,
        memory_bytes: number(&device, "mem_info_vram_used"),
        most_celsius: scaled("temp1_input", 1000),
        most_watts: scaled("power1_average", 1_000_000)
            .or_else(|| scaled("power1_input", 1_000_000)),
    }
}

fn read_intel(card: &Path) -> Health {
    let found =
        INTEL_FILES.iter().find_map(|[clock, reasons]| Some((number(card, clock)?, reasons)));
    // At rest its clock reads zero.
    let Some((mhz @ 1.., start)) = found else { return Health::default() };
    let mut throttled: Option<BTreeMap<_, _>> = None;
    for (file, reason) in INTEL_REASONS {
        if let Some(flag) = number(card, &format!("{start}{file}")) {
            throttled.get_or_insert_default().extend((flag > 0).then(|| (reason.to_owned(), 1)));
        }
    }
    let clock_mhz = u32::try_from(mhz).ok().map(Clock::at);
    Health { readings: 1, clock_mhz, throttled, ..Health::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(maker: Maker, files: &[(&str, &str)]) -> Vec<Health> {
        let cards = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = cards.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        sensors(cards.path(), maker).iter().map(|sensor| (sensor.read)()).collect()
    }

    #[test]
    fn an_amd_card_is_read_in_our_units_unless_it_sleeps() {
        let mut files = vec![
            ("card0/device/vendor", "0x8086"),
            ("card1-DP-1/device/vendor", "0x1002"),
            ("card1/device/vendor", "0x1002"),
            ("card1/device/gpu_busy_percent", "97"),
            ("card1/device/mem_info_vram_used", "4096"),
            ("card1/device/hwmon/hwmon4/freq1_input", "2310000000"),
            ("card1/device/hwmon/hwmon4/temp1_input", "61000"),
            ("card1/device/hwmon/hwmon4/power1_input", "187000000"),
        ];
        let expected = Health {
            readings: 1,
            clock_mhz: Some(Clock::at(2310)),
            memory_bytes: Some(4096),
            most_celsius: Some(61),
            most_watts: Some(187),
            ..Health::default()
        };
        assert_eq!(read(Maker::Amd, &files), [expected]);
        files.push(("card1/device/power/runtime_status", "suspended"));
        assert_eq!(read(Maker::Amd, &files), [Health::default()]);
    }

    #[test]
    fn both_of_intel_s_drivers_give_the_clock_and_the_reasons() {
        for [clock, reasons] in INTEL_FILES {
            let files = [clock, &format!("{reasons}pl1"), &format!("{reasons}thermal")];
            let [clock, power, heat] = files.map(|file| format!("card0/{file}"));
            let files =
                [("card0/device/vendor", "0x8086"), (&clock, "900"), (&power, "1"), (&heat, "0")];
            let health = &read(Maker::Intel, &files)[0];
            assert_eq!((health.clock_mhz, &*health.reasons()), (Some(Clock::at(900)), "power cap"));
        }
    }
}
