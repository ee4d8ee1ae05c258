//! A context, its streams, and the markers that live and die with it.

use std::sync::Arc;

use gputime_measure::stream::{
    Context as Handle, DeviceInfo, GATE_BYTES, Gates, Leader, Pair, Stream,
};
use gputime_measure::sync::{Mutex, RwLock};
use gputime_trace as trace;
use gputime_trace::{DeviceId, QueueId};
use rustc_hash::FxHashMap;

use super::runtime::Runtime;
use crate::os;

/// Later streams share one row.
const MAX_STREAMS: usize = 1024;

/// Bounds our events when the GPU is far behind. Few drivers queue this much.
const MAX_PAIRS: usize = 50_000;

pub struct Context {
    pub runtime: &'static Runtime,
    pub handle: Handle,
    pub device: DeviceInfo,
    pub record: trace::Device,
    /// Absent if the driver cannot gate.
    pub gates: Option<Arc<Gates>>,
    pub leader: Option<Leader>,
    /// Held for reading by whatever uses our handles outside a call on this context.
    pub alive: RwLock<bool>,
    /// Events tell only differences, so each pair is placed by the last one read, and its start.
    pub anchor: Mutex<Option<(Pair, f64)>>,
    pairs: Mutex<Pairs>,
    streams: Mutex<FxHashMap<(Stream, usize), &'static StreamInfo>>,
}

#[derive(Default)]
struct Pairs {
    free: Vec<Pair>,
    made: usize,
}

/// A handle that the program reuses stays the same row.
pub struct StreamInfo {
    pub context: Arc<Context>,
    pub record: trace::Queue,
}

impl Context {
    /// `handle` must be current. This comes before its first command, since registering memory
    /// may wait for the device.
    pub fn new(runtime: &'static Runtime, handle: Handle) -> Option<Self> {
        let device = runtime.driver.device().ok()?;
        let gates = runtime.watchdog().and_then(|watchdog| {
            let gates = Arc::new(Gates::new(&runtime.driver, os::shared_words(GATE_BYTES)?).ok()?);
            watchdog.watch(&gates);
            Some(gates)
        });
        let record = trace::Device {
            id: DeviceId(runtime.session.new_id()),
            api: runtime.api,
            name: device.name.clone(),
            driver: device.driver.clone(),
            uuid: device.uuid,
            application: String::new(),
            engine: String::new(),
            times_draws: true,
        };
        let leader = gates.as_ref().and_then(|_| Leader::new(&runtime.driver));
        let (anchor, pairs, streams) = Default::default();
        Some(Self {
            runtime,
            handle,
            device,
            record,
            gates,
            leader,
            alive: RwLock::new(true),
            anchor,
            pairs,
            streams,
        })
    }

    pub fn stream(self: &Arc<Self>, handle: Stream) -> &'static StreamInfo {
        let mut streams = self.streams.lock();
        let index = streams.len();
        let (key, name) = match handle {
            Stream::DEFAULT | Stream::LEGACY => ((Stream::DEFAULT, 0), Some("default")),
            Stream::PER_THREAD => ((handle, os::thread_handle()), Some("per-thread")),
            _ => ((handle, 0), None),
        };
        let crowded = index >= MAX_STREAMS && !streams.contains_key(&key);
        let (key, name) =
            if crowded { ((Stream::LEGACY, 0), Some("(other streams)")) } else { (key, name) };
        streams.entry(key).or_insert_with(|| {
            let record = trace::Queue {
                id: QueueId(self.runtime.session.new_id()),
                device: self.record.id,
                family: 0,
                index: index as u32,
                name: name.map(Into::into),
                untimed: None,
            };
            Box::leak(Box::new(StreamInfo { context: self.clone(), record }))
        })
    }

    pub fn take_pair(&self) -> Option<Pair> {
        let mut pairs = self.pairs.lock();
        if pairs.free.is_empty() && pairs.made < MAX_PAIRS {
            pairs.made += 1;
            drop(pairs);
            let driver = &self.runtime.driver;
            return driver.within(self.handle, || Pair::new(driver).ok()).ok()?;
        }
        pairs.free.pop()
    }

    pub fn give_back(&self, pair: Pair) {
        self.pairs.lock().free.push(pair);
    }

    /// Runs `work` unless the context is gone, or may be going.
    pub fn if_alive<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        self.alive.try_read().filter(|alive| **alive).map(|_alive| work())
    }

    pub fn is_gone(&self) -> bool {
        self.alive.try_read().is_some_and(|alive| !*alive)
    }
}
