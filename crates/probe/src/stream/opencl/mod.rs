//! The hooks of OpenCL's loaders. They sit above any layer, and a process may have several loaders.

mod commands;
mod enqueue;
mod events;
mod objects;
mod queues;
mod rows;

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use gputime_measure::opencl::{Driver, Kernel};
use gputime_measure::sync::Mutex;
use gputime_trace::{Api, Kind};
use rustc_hash::FxHashMap;

use super::sites::{Operation, Sites};
use super::thread::Inside;
use crate::handle_map::HandleMap;
use crate::os::interpose::Library;
use crate::per_session::PerSession;
use crate::session::Session;
pub use events::TimedEvent;
pub use rows::QueueRow;

/// Python's wheels put a hash after the name.
pub static LIBRARY: Library = Library::new(
    &["libOpenCL.so", "libOpenCL-"],
    &[
        commands::HOOKS,
        events::HOOKS,
        events::OTHERS,
        objects::HOOKS,
        objects::KERNEL_LISTS,
        queues::HOOKS,
        queues::CREATION,
    ],
);

static RUNTIME: PerSession<Runtime> = PerSession::new(Api::OpenCl);

pub struct Runtime {
    session: &'static Session,
    sites: Sites,
    queues: queues::Queues,
    rows: rows::Rows,
    kernels: Box<HandleMap<Operation>>,
    /// By name. It is held while `kernels` is changed.
    operations: Mutex<FxHashMap<String, &'static Operation>>,
    /// By the address of each function through which the program has reached us.
    drivers: Mutex<FxHashMap<usize, &'static Driver>>,
    shared_events: events::Shared,
    /// The program wants to know when a context is destroyed.
    has_context_callback: AtomicBool,
}

/// `None` if the call is made by another hooked call, or nothing is recorded.
fn enter() -> Option<(&'static Runtime, Inside)> {
    let inside = Inside::enter()?;
    Some((
        RUNTIME.get().or_else(|| RUNTIME.start(|session| Some(Runtime::new(session)), drop))?,
        inside,
    ))
}

impl Runtime {
    fn new(session: &'static Session) -> Self {
        Self {
            session,
            sites: Sites::new(session, Api::OpenCl),
            queues: queues::Queues::new(),
            rows: rows::Rows::default(),
            kernels: HandleMap::boxed(),
            operations: Mutex::default(),
            drivers: Mutex::default(),
            shared_events: events::Shared::default(),
            has_context_callback: AtomicBool::new(false),
        }
    }

    /// The loader that has a function. An extension's function is in none, so any will do.
    fn driver(&self, function: usize) -> Option<&'static Driver> {
        if let Some(&known) = self.drivers.lock().get(&function) {
            return Some(known);
        }
        let loader = LIBRARY.pin_at(function).or_else(|| LIBRARY.pin())?;
        // SAFETY: the loader is pinned, and handles are the program's, passed on as it uses them.
        let driver = unsafe { Driver::new(&|name| loader.original(name)) };
        Some(self.drivers.lock().entry(function).or_insert_with(|| Box::leak(Box::new(driver))))
    }

    #[inline(always)]
    fn known_kernel(&self, kernel: Kernel) -> Option<&'static Operation> {
        // SAFETY: operations are leaked.
        self.kernels.get(kernel.0 as u64).map(|operation| unsafe { operation.as_ref() })
    }

    fn kernel(&self, driver: &Driver, kernel: Kernel) -> Option<&'static Operation> {
        self.known_kernel(kernel).or_else(|| {
            let name = driver.kernel_name(kernel)?;
            let mut operations = self.operations.lock();
            let operation = *operations.entry(name).or_insert_with_key(|name| {
                Box::leak(Box::new(self.sites.operation(Kind::Dispatch, name.as_bytes(), None)))
            });
            self.kernels.insert(kernel.0 as u64, NonNull::from(operation));
            Some(operation)
        })
    }

    /// The handle may have been another kernel's.
    fn created_kernel(&self, kernel: Kernel) {
        let _changing = self.operations.lock();
        self.kernels.remove(kernel.0 as u64);
    }
}
