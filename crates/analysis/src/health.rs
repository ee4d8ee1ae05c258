//! A GPU's clocks, throttling and memory during a run, which `record` keeps beside the trace's files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::DeviceSummary;

/// That of a file with a JSON list of [`Monitored`].
pub const HEALTH_EXTENSION: &str = "gpt-health";
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub least: f64,
    pub mean: f64,
    pub most: f64,
}

/// One reading, or the sum of many. What the driver does not give is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    /// Those that found the GPU at work. The clocks and the throttling are of these alone.
    pub readings: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<Clock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_clock_mhz: Option<Clock>,
    /// For each reason, the readings that had it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throttled: Option<BTreeMap<String, u32>>,
    /// The most that all processes together used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_celsius: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_watts: Option<u32>,
}

/// One GPU, whether the program used it or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Monitored {
    pub maker: Maker,
    /// As a device has it. The kernel's files give none.
    pub uuid: Option<String>,
    pub health: Health,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    Nvidia,
    Amd,
    Intel,
}

impl Maker {
    /// Absent for a software driver, though it may name the maker of the CPU.
    pub fn of(api: &str, name: &str, driver: &str) -> Option<Self> {
        let text = format!("{api} {name} {driver}").to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        let makers: [(_, &[_]); 3] = [
            (Self::Nvidia, &["cuda", "nvidia"]),
            (Self::Amd, &["amd", "radeon"]),
            (Self::Intel, &["intel"]),
        ];
        let found = makers.into_iter().find(|(_, words)| has(words));
        found.filter(|_| !has(&["llvmpipe", "pocl", "cpu"])).map(|(maker, _)| maker)
    }
}

impl Clock {
    pub fn at(mhz: u32) -> Self {
        let mhz = mhz.into();
        Self { least: mhz, mean: mhz, most: mhz }
    }
}

impl Health {
    pub fn merged(self, other: Self) -> Self {
        let readings = self.readings.saturating_add(other.readings);
        let theirs = f64::from(other.readings) / f64::from(readings.max(1));
        let clock = |a: Option<Clock>, b: Option<Clock>| {
            a.into_iter().chain(b).reduce(|a, b| Clock {
                least: a.least.min(b.least),
                mean: a.mean + theirs * (b.mean - a.mean),
                most: a.most.max(b.most),
            })
        };
        let throttled =
            self.throttled.into_iter().chain(other.throttled).reduce(|mut all, more| {
                for (reason, readings) in more {
                    let sum = all.entry(reason).or_default();
                    *sum = sum.saturating_add(readings);
                }
                all
            });
        Self {
            readings,
            clock_mhz: clock(self.clock_mhz, other.clock_mhz),
            memory_clock_mhz: clock(self.memory_clock_mhz, other.memory_clock_mhz),
            throttled,
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            most_celsius: self.most_celsius.max(other.most_celsius),
            most_watts: self.most_watts.max(other.most_watts),
        }
    }

    pub fn is_throttled(&self) -> bool {
        self.throttled.as_ref().is_some_and(|reasons| !reasons.is_empty())
    }

    pub fn reasons(&self) -> String {
        Vec::from_iter(self.throttled.iter().flatten().map(|(reason, _)| &**reason)).join(", ")
    }
}

pub fn is_health_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == HEALTH_EXTENSION) && path.is_file()
}

/// Gives each device the readings that lie beside the trace's files. Where GPUs of one maker
/// cannot be told apart, it is taken to be the one that was most often at work.
pub(crate) fn attach(files: &[PathBuf], devices: &mut [DeviceSummary]) {
    let folders = BTreeSet::from_iter(files.iter().map(|file| file.with_file_name(".")));
    let read = |path: PathBuf| -> Option<Vec<Monitored>> {
        serde_json::from_reader(BufReader::new(File::open(path).ok()?.take(MOST_BYTES))).ok()
    };
    let in_folder = |folder: PathBuf| -> Vec<_> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| is_health_file(path)).filter_map(read).flatten().collect()
    };
    let runs: Vec<_> = folders.into_iter().map(in_folder).collect();
    for device in devices {
        let maker = Maker::of(device.api, &device.name, &device.driver);
        let has_uuid = device.uuid.bytes().any(|digit| digit != b'0');
        let may_be_it = |gpu: &&Monitored| match gpu.uuid.as_ref().filter(|_| has_uuid) {
            Some(uuid) => *uuid == device.uuid,
            None => Some(gpu.maker) == maker,
        };
        let likeliest = |gpus: &Vec<Monitored>| {
            let gpu = gpus.iter().filter(may_be_it).max_by_key(|gpu| gpu.health.readings)?;
            Some(gpu.health.clone())
        };
        device.health = runs.iter().filter_map(likeliest).reduce(Health::merged);
    }
}
