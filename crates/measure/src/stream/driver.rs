//! One face for both drivers, and the little that each must supply for itself.

use std::ffi::{CStr, c_int};

use super::*;

const CAPTURE_MODE_RELAXED: c_int = 2;
const FUNCTION_SHARED_BYTES: c_int = 1;
const FUNCTION_REGISTERS: c_int = 4;

pub struct DeviceInfo {
    pub name: String,
    pub driver: String,
    pub uuid: [u8; 16],
    pub threads_per_multiprocessor: Option<u32>,
    pub warp_size: Option<u32>,
    pub extras: MarkerExtras,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelInfo {
    pub registers: Option<u32>,
    pub static_shared_bytes: Option<u32>,
}

/// Where the two APIs differ in more than a name.
pub(crate) trait Dialect: Send + Sync {
    fn current_context(&self, calls: &Calls) -> Result<Context, Error>;
    fn context_of(&self, calls: &Calls, stream: Stream) -> Result<Context, Error>;
    fn enter(&self, context: Context) -> Result<(), Error>;
    fn leave(&self, previous: Option<Context>);
    fn primary_is_active(&self, _device: c_int) -> bool {
        false
    }
    /// Makes a device's primary context, if it has none, and keeps it for good.
    fn context_of_device(&self, device: c_int) -> Result<Context, Error>;
    /// It changes when the context is reset, which also destroys its events.
    fn context_id(&self, _context: Context) -> Result<u64, Error> {
        Ok(0)
    }
    fn context_of_green(&self, _green: usize) -> Option<Context> {
        None
    }
    fn describe_device(&self, calls: &Calls, device: c_int) -> DeviceInfo;

    /// Whether the calling thread has an error that the program has yet to fetch.
    fn has_last_error(&self) -> bool;
    fn clear_last_error(&self);

    fn kernel_name(&self, kernel: Kernel) -> Option<Box<[u8]>>;
    /// Also loads the kernel, where the driver loads lazily.
    fn kernel_info(&self, calls: &Calls, kernel: Kernel) -> KernelInfo;
    fn parameter_sizes(&self, _kernel: Kernel) -> Vec<usize> {
        Vec::new()
    }
    fn resident_blocks(&self, calls: &Calls, kernel: Kernel, shape: &Shape) -> Option<u32>;
    fn memory_at(&self, address: usize) -> Memory;
    fn wait_until_at_least(&self, stream: Stream, word: usize, value: u32) -> Result<(), Error>;

    /// See [`Leader`].
    fn needs_leader(&self) -> bool {
        false
    }

    fn read_node(&self, node: Node, kind: c_int) -> Result<NodeKind, Error>;
    /// # Safety
    /// The update's parameters must be valid, and of this API.
    unsafe fn update_node(&self, node: Node, update: NodeUpdate) -> Result<(), Error>;
    fn device_may_update(&self, _kernel: Node) -> bool {
        false
    }
    /// Gives one node the parameters of another of the same type.
    fn assign_node(&self, to: Node, from: Node, like: &Command) -> Result<(), Error>;
    fn edges(&self, calls: &Calls, graph: Graph, remove: bool) -> Result<Vec<Edge>, Obstacle>;
}

pub struct Driver {
    pub(crate) calls: Calls,
    pub(crate) dialect: Box<dyn Dialect>,
}

impl Driver {
    /// # Safety
    /// `lookup` must give the API's own functions, which must stay loaded. Every handle that is
    /// later passed to the driver must be null or live.
    pub(crate) unsafe fn new(lookup: Lookup, column: usize, dialect: Box<dyn Dialect>) -> Self {
        // SAFETY: the caller vouches for both.
        Self { calls: unsafe { Calls::load(lookup, column) }, dialect }
    }

    #[inline]
    pub fn current_context(&self) -> Result<Context, Error> {
        self.dialect.current_context(&self.calls)
    }

    pub fn context_of(&self, stream: Stream) -> Result<Context, Error> {
        if stream.is_implicit() {
            self.current_context()
        } else {
            self.dialect.context_of(&self.calls, stream)
        }
    }

    /// Only CUDA has primary and green contexts.
    pub fn primary_is_active(&self, device: c_int) -> bool {
        self.dialect.primary_is_active(device)
    }

    pub fn context_of_green(&self, green: usize) -> Option<Context> {
        self.dialect.context_of_green(green)
    }

    /// Runs `work` with `context` current.
    pub fn within<R>(&self, context: Context, work: impl FnOnce() -> R) -> Result<R, Error> {
        let previous = self.current_context().ok();
        if previous == Some(context) {
            return Ok(work());
        }
        self.dialect.enter(context)?;
        let result = work();
        self.dialect.leave(previous);
        Ok(result)
    }

    /// Runs calls of ours so that they can neither spoil another thread's capture, nor leave an
    /// error where the program had none.
    pub fn unseen<R>(&self, work: impl FnOnce() -> R) -> R {
        self.keeping_error(|| {
            let mut mode = CAPTURE_MODE_RELAXED;
            let relaxed = self.calls.exchange_capture_mode(&mut mode).is_ok();
            let result = work();
            if relaxed {
                let _ = self.calls.exchange_capture_mode(&mut mode);
            }
            result
        })
    }

    /// As [`Self::unseen`], for calls on graphs, which no capture forbids.
    pub fn keeping_error<R>(&self, work: impl FnOnce() -> R) -> R {
        let (had_error, result) = (self.dialect.has_last_error(), work());
        if !had_error && self.dialect.has_last_error() {
            self.dialect.clear_last_error();
        }
        result
    }

    /// True too where the driver will not say, as for a stream that a capture has made unusable.
    pub fn is_capturing(&self, stream: Stream) -> bool {
        let mut status = 0;
        self.calls.capture_status(stream, &mut status).is_err() || status != 0
    }

    /// The node of the command that a capturing stream has just been given.
    pub fn last_captured(&self, stream: Stream) -> Option<Node> {
        let (mut ends, mut count) = (std::ptr::null(), 0);
        let (mut status, mut id, mut graph) = Default::default();
        self.calls
            .capture_info(stream, &mut status, &mut id, &mut graph, &mut ends, &mut count)
            .ok()?;
        // SAFETY: the driver keeps the list until the next call on the stream.
        if count == 1 { unsafe { ends.as_ref() }.copied() } else { None }
    }

    /// Of the current context.
    pub fn device(&self) -> Result<DeviceInfo, Error> {
        Ok(self.dialect.describe_device(&self.calls, self.device_ordinal()?))
    }

    pub fn device_ordinal(&self) -> Result<c_int, Error> {
        let mut device = 0;
        self.calls.current_device(&mut device).map(|()| device)
    }

    /// Only CUDA tells them, from 12.4 on.
    pub fn parameter_sizes(&self, kernel: Kernel) -> Vec<usize> {
        self.dialect.parameter_sizes(kernel)
    }

    pub fn kernel_name(&self, kernel: Kernel) -> Option<Box<[u8]>> {
        self.dialect.kernel_name(kernel)
    }

    /// Loads the kernel into the current context, as its first launch would.
    pub fn load(&self, kernel: Kernel) -> KernelInfo {
        self.dialect.kernel_info(&self.calls, kernel)
    }

    /// The part of a multiprocessor's threads that such a launch can keep resident.
    pub fn occupancy(&self, device: &DeviceInfo, kernel: Kernel, shape: &Shape) -> Option<f32> {
        let blocks = self.dialect.resident_blocks(&self.calls, kernel, shape)?;
        let threads =
            shape.threads_per_block().checked_next_multiple_of(device.warp_size?.into())?;
        Some((blocks as f32 * threads as f32 / device.threads_per_multiprocessor? as f32).min(1.0))
    }

    pub fn memory_at(&self, end: End) -> Memory {
        match end {
            End::Device | End::OtherDevice => Memory::Device,
            End::Host(address) | End::Anywhere(address) => self.dialect.memory_at(address),
            End::Various => Memory::Pageable,
        }
    }

    /// It calls the driver only for an end that is [`End::Anywhere`].
    pub fn route(&self, Transfer { from, to, .. }: &Transfer) -> Route {
        let on_host = |end: End| match end {
            End::Anywhere(_) => self.memory_at(end) != Memory::Device,
            _ => matches!(end, End::Host(_)),
        };
        match (*to, on_host(*from), on_host(*to)) {
            (End::Various, ..) => Route::Batch,
            (End::OtherDevice, ..) => Route::BetweenDevices,
            (_, true, true) => Route::HostToHost,
            (_, true, false) => Route::HostToDevice,
            (_, false, true) => Route::DeviceToHost,
            (_, false, false) => Route::DeviceToDevice,
        }
    }
}

/// What the dialects share.
impl Calls {
    /// A positive attribute of a device.
    pub(crate) fn device_number(&self, device: c_int, attribute: c_int) -> Option<u32> {
        let mut value = 0;
        self.device_attribute(&mut value, attribute, device).ok()?;
        u32::try_from(value).ok().filter(|&value| value > 0)
    }

    pub(crate) fn device_identity(&self, device: c_int) -> (String, [u8; 16], c_int) {
        let (mut name, mut uuid, mut version) = ([0u8; 256], [0; 16], 0);
        let _ = self.device_name(name.as_mut_ptr().cast(), name.len() as c_int - 1, device);
        let _ = self.driver_version(&mut version);
        if self.device_uuid(&mut uuid, device).is_err() {
            uuid[12..].copy_from_slice(&device.to_be_bytes());
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        (name.to_string_lossy().into_owned(), uuid, version)
    }

    pub(crate) fn function_info(&self, function: Function) -> KernelInfo {
        let read = |attribute| {
            let mut value = 0;
            self.function_attribute(&mut value, attribute, function).ok()?;
            u32::try_from(value).ok()
        };
        let registers = read(FUNCTION_REGISTERS);
        KernelInfo { registers, static_shared_bytes: read(FUNCTION_SHARED_BYTES) }
    }

    pub(crate) fn function_blocks(&self, function: Function, shape: &Shape) -> Option<u32> {
        let (mut blocks, threads) = (0, shape.threads_per_block().try_into().ok()?);
        self.resident_blocks(&mut blocks, function, threads, shape.shared_bytes as usize).ok()?;
        blocks.try_into().ok()
    }
}
