//! The events that we hold, and what the program may learn of its own.

use std::ffi::c_void;

use gputime_measure::opencl::*;
use gputime_measure::stream::Status;
use gputime_measure::sync::Mutex;
use gputime_trace::Nanos;
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

use super::{RUNTIME, enter};
use crate::os::hook::{Caught, Hook, catching, hook, hook_table};
use crate::stream::sites::WorkSizes;
use crate::stream::thread;

/// The program's events to which we hold a reference. Each is let go under the lock.
#[derive(Default)]
pub struct Shared(Mutex<FxHashSet<Event>>);

/// A timed command's event, for the collector to read.
pub struct TimedEvent {
    marker: Option<Marker<'static>>,
    shared: Option<&'static Shared>,
    pub probability: f32,
    pub sizes: WorkSizes,
    pub gpu_cost: Nanos,
    pub host_cost: Nanos,
}

impl TimedEvent {
    /// With `shared`, the event is the program's too.
    pub fn new(
        driver: &'static Driver,
        event: Event,
        shared: Option<&'static Shared>,
    ) -> Option<Self> {
        let marker = match shared {
            Some(_) => Marker::share(driver, event)?,
            None => Marker::own(driver, event),
        };
        shared.inspect(|shared| _ = shared.0.lock().insert(event));
        let (sizes, gpu_cost, host_cost) = Default::default();
        Some(Self { marker: Some(marker), shared, probability: 1.0, sizes, gpu_cost, host_cost })
    }

    pub fn read(&self) -> Reading {
        self.marker.as_ref().map_or(Reading::Absent, Marker::read)
    }
}

impl Drop for TimedEvent {
    fn drop(&mut self) {
        if let Some((shared, marker)) = self.shared.zip(self.marker.take()) {
            let mut events = shared.0.lock();
            events.remove(&marker.event);
            drop(marker);
        }
    }
}

hook_table! { HOOKS, catching, |call|
    clGetEventInfo (event: Event, name: u32, room: usize, value: *mut c_void, size: usize) -> Status
        => count_references(call, event, value.cast()), unless name != EVENT_REFERENCE_COUNT;
}

fn count_references(call: Caught<Status>, event: Event, count: *mut u32) -> Status {
    let Some((runtime, _inside)) = enter() else { return (call.pass)() };
    let shared = runtime.shared_events.0.lock();
    let status = (call.pass)();
    if status == 0 && !count.is_null() && shared.contains(&event) {
        // SAFETY: the driver has just written the count there.
        unsafe { count.write_unaligned(count.read_unaligned().saturating_sub(1)) };
    }
    status
}

fn is_hidden(function: usize, event: Event) -> bool {
    let hidden = enter().and_then(|(runtime, _inside)| {
        Some(runtime.queues.hides(runtime.driver(function)?.queue_of(event)?))
    });
    hidden == Some(true)
}

type Callback = unsafe extern "C-unwind" fn(Event, Status, usize);

/// A driver may run a callback inside another call, and what that enqueues must still count.
unsafe extern "C-unwind" fn call_back(event: Event, status: Status, wrapped: usize) {
    // SAFETY: it was boxed below, and a callback runs once.
    unsafe {
        let (callback, data) = *Box::from_raw(wrapped as *mut (Callback, usize));
        thread::as_program(|| callback(event, status, data));
    }
}

pub const OTHERS: &[Hook] = &[
    hook!(several, clGetEventProfilingInfo(event: Event, name: u32, room: usize, value: usize, size: usize) -> Status, |original| {
        match is_hidden(original as usize, event) {
            true => PROFILING_INFO_NOT_AVAILABLE,
            // SAFETY: it is the function that the program meant to call, with its arguments.
            false => unsafe { original(event, name, room, value, size) },
        }
    }, unless RUNTIME.get().is_none_or(|runtime| !runtime.queues.any_hidden.load(Relaxed))),
    hook!(several, clSetEventCallback(event: Event, when: Status, callback: Option<Callback>, data: usize) -> Status, |original| {
        let wrapped = callback.map(|callback| Box::into_raw(Box::new((callback, data))));
        let ours = wrapped.map(|_| call_back as Callback);
        // SAFETY: our callback runs the program's. One that was refused never runs.
        unsafe {
            let status = original(event, when, ours, wrapped.map_or(data, |wrapped| wrapped as usize));
            wrapped.filter(|_| status != 0).inspect(|&unused| drop(Box::from_raw(unused)));
            status
        }
    }),
];
