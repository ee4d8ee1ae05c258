//! Reads the GPUs' clocks, throttling and memory while a program runs, from outside it.

mod drm;
mod nvml;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use gputime_analysis::{HEALTH_EXTENSION, Health, Maker, Monitored, is_trace_file};
use gputime_trace::{Reader, Record, UNFINISHED_EXTENSION};
use tempfile::TempPath;

/// Readings start this far apart, and slow down to the second.
const INTERVALS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];
const SLOWING: f32 = 1.1;
/// A file's first devices are defined within this many records.
const OPENING_RECORDS: usize = 256;

struct Sensor {
    gpu: Monitored,
    read: Box<dyn Fn() -> Health>,
}

impl Sensor {
    fn new(maker: Maker, uuid: Option<String>, read: impl Fn() -> Health + 'static) -> Self {
        Self { gpu: Monitored { maker, uuid, health: Health::default() }, read: Box::new(read) }
    }
}

/// Dropping it waits for no driver, and nothing is written after that.
pub struct Watch {
    _stop: Sender<()>,
    may_write: Arc<Mutex<bool>>,
}

impl Watch {
    pub fn start(trace: &Path) -> Self {
        let (stop, stopped) = mpsc::channel();
        let may_write = Arc::new(Mutex::new(true));
        let (trace, shared) = (trace.to_owned(), Arc::clone(&may_write));
        // Without the thread, the trace only lacks these readings.
        let _ = thread::Builder::new().spawn(move || watch(&trace, &shared, &stopped));
        Self { _stop: stop, may_write }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.may_write.lock().into_iter().for_each(|mut may_write| *may_write = false);
    }
}

fn watch(trace: &Path, may_write: &Mutex<bool>, stopped: &Receiver<()>) {
    // The ranks of a job share the folder.
    let unique = RandomState::new().hash_one(std::process::id());
    let path = trace.join(format!("{unique:016x}.{HEALTH_EXTENSION}"));
    let (mut known_files, mut makers) = (BTreeSet::new(), BTreeSet::new());
    let mut sensors: Vec<Sensor> = Vec::new();
    let mut interval = INTERVALS[0];
    while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        // Opening a sensor can wake a sleeping GPU, so that waits until its maker's are in use.
        for maker in new_makers(trace, &mut known_files) {
            sensors.extend(match maker {
                _ if !makers.insert(maker) => continue,
                Maker::Nvidia => nvml::sensors(),
                _ => drm::sensors(Path::new(drm::CARDS), maker),
            });
        }
        if !known_files.is_empty() {
            interval = interval.mul_f32(SLOWING).min(INTERVALS[1]);
        }
        for Sensor { gpu, read } in &mut sensors {
            gpu.health = std::mem::take(&mut gpu.health).merged(read());
        }
        if !sensors.is_empty()
            && let Ok(true) = may_write.lock().as_deref()
        {
            let _ = save(&path, &sensors);
        }
    }
}

/// Only the sums are kept, so the file does not grow.
fn save(path: &Path, sensors: &[Sensor]) -> io::Result<()> {
    let gpus = Vec::from_iter(sensors.iter().map(|sensor| &sensor.gpu));
    let unfinished = TempPath::try_from_path(path.with_extension(UNFINISHED_EXTENSION))?;
    gputime_analysis::create_in_trace(&unfinished)?.write_all(&serde_json::to_vec(&gpus)?)?;
    Ok(unfinished.persist(path)?)
}

/// Those of the devices in files that are new.
fn new_makers(trace: &Path, known_files: &mut BTreeSet<PathBuf>) -> Vec<Maker> {
    let mut makers = Vec::new();
    for path in fs::read_dir(trace).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if known_files.contains(&path) || !is_trace_file(&path) {
            continue;
        }
        let Some(mut reader) = File::open(&path).ok().and_then(|it| Reader::new(it).ok()) else {
            continue;
        };
        for record in std::iter::from_fn(|| reader.next_record().ok()?).take(OPENING_RECORDS) {
            if let Record::Device(device) = record {
                makers.extend(Maker::of(device.api.name(), &device.name, &device.driver));
                known_files.insert(path.clone());
            }
        }
    }
    makers
}
