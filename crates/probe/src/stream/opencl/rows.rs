//! Devices and queues as the trace has them. A handle that the program reuses stays the same row.

use std::sync::OnceLock;

use gputime_measure::opencl::{Device as Handle, DeviceInfo, Driver, FALSE_CLOCK, Queue};
use gputime_measure::sync::Mutex;
use gputime_trace as trace;
use gputime_trace::{Api, DeviceId, QueueId, QueueTraits};
use rustc_hash::FxHashMap;

use crate::session::Session;

/// Later queues of a device share one row.
const MAX_QUEUES: usize = 1024;

pub struct Device {
    pub record: trace::Device,
    pub info: DeviceInfo,
    /// Whether its clock is true, once that is known.
    true_clock: OnceLock<bool>,
    queues: Mutex<FxHashMap<(Queue, Manner), &'static QueueRow>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Manner {
    pub out_of_order: bool,
    pub can_profile: bool,
}

pub struct QueueRow {
    pub device: &'static Device,
    pub traits: QueueTraits,
    index: usize,
    can_profile: bool,
}

#[derive(Default)]
pub struct Rows(Mutex<FxHashMap<Handle, &'static Device>>);

impl Rows {
    pub fn device(
        &self,
        session: &Session,
        driver: &Driver,
        handle: Handle,
    ) -> Option<&'static Device> {
        if let Some(&known) = self.0.lock().get(&handle) {
            return Some(known);
        }
        let info = driver.device_info(handle)?;
        // By now the driver has its own exit handlers, and we must come before them.
        session.finish_before_current_exit_handlers();
        let mut devices = self.0.lock();
        let alike = devices.values().filter(|other| other.info.name == info.name).count();
        let record = trace::Device {
            id: DeviceId(session.new_id()),
            api: Api::OpenCl,
            name: info.name.clone(),
            driver: info.driver.clone(),
            uuid: info.uuid.unwrap_or((alike as u128).to_be_bytes()),
            application: String::new(),
            engine: String::new(),
            times_draws: true,
        };
        let true_clock = if info.has_false_clock { OnceLock::from(false) } else { OnceLock::new() };
        let queues = Mutex::default();
        Some(
            devices.entry(handle).or_insert_with(|| {
                Box::leak(Box::new(Device { record, info, true_clock, queues }))
            }),
        )
    }
}

impl Device {
    pub fn trust_clock(&self) {
        let _ = self.true_clock.set(true);
    }

    /// Returns whether that settled it, as the clock has given no true time so far.
    pub fn doubt_clock(&self) -> bool {
        self.true_clock.set(false).is_ok()
    }

    pub fn has_false_clock(&self) -> bool {
        self.true_clock.get() == Some(&false)
    }

    pub fn row(
        &'static self,
        session: &Session,
        queue: Queue,
        manner: Manner,
    ) -> &'static QueueRow {
        let mut queues = self.queues.lock();
        let index = queues.len();
        let crowded = index >= MAX_QUEUES && !queues.contains_key(&(queue, manner));
        let (queue, manner) = if crowded {
            (Queue(0), Manner { out_of_order: true, ..manner })
        } else {
            (queue, manner)
        };
        queues.entry((queue, manner)).or_insert_with(|| {
            let Manner { out_of_order, can_profile } = manner;
            let traits = QueueTraits {
                queue: QueueId(session.new_id()),
                out_of_order,
                shows_readings: true,
            };
            Box::leak(Box::new(QueueRow { device: self, traits, index, can_profile }))
        })
    }
}

impl QueueRow {
    pub fn untimed(&self) -> Option<&'static str> {
        if self.device.has_false_clock() {
            Some(FALSE_CLOCK)
        } else {
            (!self.can_profile).then_some("profiling could not be switched on for it")
        }
    }

    pub fn record(&self) -> trace::Queue {
        trace::Queue {
            id: self.traits.queue,
            device: self.device.record.id,
            family: 0,
            index: self.index as u32,
            name: (self.index >= MAX_QUEUES).then(|| "(other queues)".into()),
            untimed: self.untimed().map(Into::into),
        }
    }
}
