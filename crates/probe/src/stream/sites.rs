//! Gives each command its site.
//!
//! A program's first few shapes or sizes are each a site, so that their times are alike. Later
//! ones are folded by size class.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use gputime_measure::stream::{Command, Driver, Function, Kernel, KernelInfo, Route, Shape};
use gputime_measure::sync::Mutex;
use gputime_trace::{Api, Kind, Launch, ProgramId, SiteId, SizeClass};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::context::Context;
use super::recorder::{self, Handles};
use crate::catalog::{Identity, Program, Site};
use crate::counters::Request;
use crate::sampler::Mean;
use crate::session::Session;

const EXACT_SITES_PER_PROGRAM: u32 = 16;
const MAX_NAME_BYTES: usize = 1 << 16;

/// A fill up to this size is written by the stream itself, with no kernel.
const LARGEST_INLINE_FILL: u64 = 4096;

/// After this many gates in a row had to be opened, a site is gated no more rarely.
const MAX_STRIKES: u32 = 12;

/// A command, as far as it decides the site.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Kernel(Kernel, Shape),
    Copy(Route, u64),
    Fill(u64),
}

impl Key {
    #[inline]
    pub fn of(command: &Command, context: &Context) -> Self {
        match *command {
            Command::Kernel(kernel, shape) => Self::Kernel(kernel, shape),
            Command::Copy(ref copy) => Self::Copy(context.runtime.driver.route(copy), copy.bytes),
            Command::Fill { bytes } => Self::Fill(bytes),
        }
    }
}

/// An OpenCL kernel's sizes, as [`Launch`] has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WorkSizes {
    pub global: [u64; 3],
    pub local: [u32; 3],
}

/// What tells a program's sites apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    Shape(Shape),
    Work(WorkSizes),
    Bytes(u64),
    Class(SizeClass),
}

impl Size {
    /// A kernel's threads, or 0.
    pub fn invocations(self) -> u64 {
        let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul);
        match self {
            Self::Shape(shape) => {
                shape.blocks().saturating_mul(product(shape.block.map(u64::from)))
            }
            Self::Work(sizes) => product(sizes.global),
            Self::Bytes(_) | Self::Class(_) => 0,
        }
    }

    pub fn class(self) -> SizeClass {
        match self {
            Self::Shape(shape) => SizeClass::of(shape.blocks()),
            Self::Work(_) => SizeClass::of(self.invocations()),
            Self::Bytes(bytes) => SizeClass::of(bytes),
            Self::Class(class) => class,
        }
    }
}

/// A kernel or a fixed operation.
#[derive(Clone, Copy)]
pub struct Operation {
    program: &'static Program,
    kind: Kind,
    info: KernelInfo,
    pub name_hash: u64,
    pub is_collective: bool,
    pub ends_frame: bool,
    pub wants_counters: bool,
}

pub struct StreamSite {
    pub site: &'static Site,
    pub operation: Operation,
    pub size: Size,
    /// The least that its ungated readings can have been.
    pub lower_bound_ns: Mean,
    pub backoff: Backoff,
}

impl StreamSite {
    pub fn is_inline_fill(&self) -> bool {
        let bytes = match self.size {
            Size::Bytes(bytes) => Some(bytes),
            other => other.class().range().map(|sizes| *sizes.end()),
        };
        self.operation.kind == Kind::Clear && bytes.is_some_and(|all| all <= LARGEST_INLINE_FILL)
    }
}

/// Keeps gates from a site whose launches block.
#[derive(Default)]
pub struct Backoff {
    /// Its last gate was shut until we opened it.
    held: AtomicBool,
    strikes: AtomicU32,
    samples_to_skip: AtomicU32,
}

impl Backoff {
    pub fn allows_gate(&self) -> bool {
        self.samples_to_skip.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err()
    }

    pub fn has_held(&self) -> bool {
        self.held.load(Relaxed)
    }

    /// A first launch may block for once, so one strike is free.
    pub fn note(&self, blocked: bool) {
        let strikes = if blocked { (self.strikes.load(Relaxed) + 1).min(MAX_STRIKES) } else { 0 };
        self.held.store(!blocked, Relaxed);
        self.strikes.store(strikes, Relaxed);
        self.samples_to_skip.store(if strikes > 1 { 1 << (strikes + 2) } else { 0 }, Relaxed);
    }
}

#[derive(Default)]
struct Known {
    kernels: FxHashMap<Kernel, Operation>,
    parameter_sizes: FxHashMap<Kernel, Arc<[usize]>>,
    /// From lookups by name, for drivers that cannot name a function.
    names: FxHashMap<Function, Box<[u8]>>,
    sites: FxHashMap<(ProgramId, Size), &'static StreamSite>,
    exact_sites: FxHashMap<ProgramId, u32>,
}

pub struct Sites {
    session: &'static Session,
    api: Api,
    known: Mutex<Known>,
}

pub fn name_of(route: Route) -> &'static str {
    match route {
        Route::HostToDevice => "copy host to device",
        Route::DeviceToHost => "copy device to host",
        Route::DeviceToDevice => "copy device to device",
        Route::HostToHost => "copy host to host",
        Route::BetweenDevices => "copy between devices",
        Route::Batch => "copy batch",
    }
}

pub const FILL: &str = "fill";

impl Sites {
    pub fn new(session: &'static Session, api: Api) -> Self {
        Self { session, api, known: Mutex::default() }
    }

    /// A new kernel is loaded into the current context.
    pub fn site(&self, context: &Context, key: Key) -> &'static StreamSite {
        let fixed = |kind, name: &str| self.operation(kind, name.as_bytes(), None);
        let (operation, size) = match key {
            Key::Kernel(kernel, shape) => (self.kernel(context, kernel), Size::Shape(shape)),
            Key::Copy(route, bytes) => (fixed(Kind::Copy, name_of(route)), Size::Bytes(bytes)),
            Key::Fill(bytes) => (fixed(Kind::Clear, FILL), Size::Bytes(bytes)),
        };
        let occupancy = || match key {
            Key::Kernel(kernel, shape) => {
                context.runtime.driver.occupancy(&context.device, kernel, &shape)
            }
            _ => None,
        };
        self.sized(operation, size, occupancy)
    }

    /// For work that has no handle of CUDA's or HIP's.
    pub fn site_named(&self, kind: Kind, name: &[u8], size: Size) -> &'static StreamSite {
        self.sized(self.operation(kind, name, None), size, || None)
    }

    fn kernel(&self, context: &Context, kernel: Kernel) -> Operation {
        if let Some(&known) = self.known.lock().kernels.get(&kernel) {
            return known;
        }
        let (driver, session) = (&context.runtime.driver, context.runtime.session);
        let info = session.time_host(gputime_trace::HostCall::Load, || driver.load(kernel));
        let name = driver.kernel_name(kernel);
        let name = name.or_else(|| self.remembered_name(kernel.handle()));
        let text = name.as_deref().unwrap_or(b"(unnamed kernel)");
        let operation = self.operation(Kind::Dispatch, text, Some(info));
        self.known.lock().kernels.insert(kernel, operation);
        operation
    }

    fn operation(&self, kind: Kind, name: &[u8], info: Option<KernelInfo>) -> Operation {
        self.operation_from(0, kind, name, info)
    }

    /// Kernels of one name from different sources have different sites, and one row.
    pub fn operation_from(
        &self,
        source: u32,
        kind: Kind,
        name: &[u8],
        info: Option<KernelInfo>,
    ) -> Operation {
        let (info, name_hash) = (info.unwrap_or_default(), xxh3_64(name));
        let numbers = [info.registers, info.static_shared_bytes].map(Option::unwrap_or_default);
        let traits =
            [self.api as u32, kind as u32, source, numbers[0], numbers[1]].map(u32::to_le_bytes);
        let text = || String::from_utf8_lossy(&name[..name.len().min(MAX_NAME_BYTES)]);
        let key = xxh3_64_with_seed(traits.as_flattened(), name_hash);
        let is_kernel = kind == Kind::Dispatch;
        Operation {
            program: self.session.catalog.shared_program(key, || Identity::named(&text())),
            kind,
            info,
            name_hash,
            // Other ranks wait for it, and must not also wait for our gate.
            is_collective: is_kernel && gputime_trace::is_collective(&text()),
            wants_counters: is_kernel && Request::get().is_some_and(|it| it.wants(name)),
            ends_frame: is_kernel
                && self
                    .session
                    .frames
                    .marker
                    .as_ref()
                    .is_some_and(|marker| marker.matches_kernel(name)),
        }
    }

    pub fn sized(
        &self,
        operation: Operation,
        exact: Size,
        occupancy: impl FnOnce() -> Option<f32>,
    ) -> &'static StreamSite {
        let (program, known) = (operation.program, self.known.lock());
        let is_exact = known.sites.contains_key(&(program.id, exact))
            || known.exact_sites.get(&program.id).is_none_or(|&all| all < EXACT_SITES_PER_PROGRAM);
        let size = if is_exact { exact } else { Size::Class(exact.class()) };
        if let Some(site) = known.sites.get(&(program.id, size)) {
            return site;
        }
        drop(known);
        let launch = |grid, block, dynamic_shared_bytes| Launch {
            site: SiteId(0),
            grid,
            block,
            dynamic_shared_bytes,
            varies: !is_exact,
            registers: operation.info.registers,
            static_shared_bytes: operation.info.static_shared_bytes,
            occupancy: occupancy(),
        };
        let launch = match exact {
            Size::Shape(shape) => {
                Some(launch(shape.grid.map(u64::from), shape.block, shape.shared_bytes))
            }
            Size::Work(sizes) => Some(launch(sizes.global, sizes.local, 0)),
            Size::Bytes(_) | Size::Class(_) => None,
        };
        let mut known = self.known.lock();
        *known.exact_sites.entry(program.id).or_default() += 1;
        known.sites.entry((program.id, size)).or_insert_with(|| {
            let catalog = &self.session.catalog;
            let site = catalog.new_site(self.api, operation.kind, program, size.class(), launch);
            let (lower_bound_ns, backoff) = Default::default();
            Box::leak(Box::new(StreamSite { site, operation, size, lower_bound_ns, backoff }))
        })
    }

    pub fn parameter_sizes(&self, driver: &Driver, kernel: Kernel) -> Arc<[usize]> {
        let ask = || driver.parameter_sizes(kernel).into();
        self.known.lock().parameter_sizes.entry(kernel).or_insert_with(ask).clone()
    }

    pub fn remember_name(&self, function: Function, name: Box<[u8]>) {
        self.known.lock().names.insert(function, name);
    }

    pub fn remembered_name(&self, function: Function) -> Option<Box<[u8]>> {
        self.known.lock().names.get(&function).cloned()
    }

    /// The driver may now give a kernel's handle to another.
    pub fn forget_handles(&self) {
        self.known.lock().kernels.clear();
        self.known.lock().parameter_sizes.clear();
        recorder::forget(Handles::Kernels);
    }
}
