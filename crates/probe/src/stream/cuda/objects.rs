//! Waits, memory, modules, and the ends of streams and contexts.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gputime_measure::stream::{Context, Function, Kernel, Status, Stream};
use gputime_trace::HostCall::{Allocate, Load, Wait};

use crate::stream::call::{Call, hooks};
use crate::stream::runtime::Runtime;

type NewFunction<'a> = Option<&'a Cell<Function>>;

fn retain_primary(call: Call, context: Option<&Cell<Context>>, device: c_int) -> Status {
    call.recorded(|runtime, _| {
        let mut status = 0;
        runtime.retaining(device, || {
            status = call.pass();
            context.filter(|_| status == 0).map(Cell::get)
        });
        status
    })
}

/// Drivers before 12.3 cannot name a function, so we note the name that it was found by.
fn name(
    call: Call,
    function: NewFunction,
    name: impl FnOnce(&Runtime) -> Option<Box<[u8]>>,
) -> Status {
    static DRIVER_NAMES_THEM: AtomicBool = AtomicBool::new(false);
    let Some(function) = function.filter(|_| !DRIVER_NAMES_THEM.load(Relaxed)) else {
        return call.timed(Load);
    };
    call.then(|runtime| {
        if runtime.driver.kernel_name(Kernel::Handle(function.get())).is_some() {
            DRIVER_NAMES_THEM.store(true, Relaxed);
        } else if let Some(name) = name(runtime) {
            runtime.sites.remember_name(function.get(), name);
        }
    })
}

fn text(name: *const c_char) -> Option<Box<[u8]>> {
    // SAFETY: the driver has just found a kernel by it.
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes().into())
}

hooks! { HOOKS, |call|
    cuStreamSynchronize | cuStreamSynchronize_ptsz (stream: Stream) => call.wait(Some(stream));
    cuCtxSynchronize () => call.wait(None);
    cuCtxSynchronize_v2 (context: Context) => call.wait(None);
    cuEventSynchronize (event: usize) => call.timed(Wait);

    cuProfilerStart () => call.then(|runtime| runtime.session.note_profiler(true));
    cuProfilerStop () => call.then(|runtime| runtime.session.note_profiler(false));

    cuMemAlloc_v2 | cuMemAllocHost_v2 (address: usize, bytes: usize) => call.timed(Allocate);
    cuMemUnmap (address: usize, bytes: usize) => call.free_memory();
    cuMemHostAlloc | cuMemAllocManaged | cuMemHostRegister_v2 (address: usize, bytes: usize, flags: u32)
        => call.timed(Allocate);
    cuMemAllocPitch_v2 (address: usize, pitch: usize, x: usize, y: usize, element: u32)
        => call.timed(Allocate);
    cuMemAllocAsync | cuMemAllocAsync_ptsz (address: usize, bytes: usize, stream: Stream)
        => call.timed(Allocate);
    cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz | cuMemCreate | cuMemSetAccess
        (a: usize, b: usize, c: usize, d: usize) => call.timed(Allocate);
    cuMemFree_v2 | cuMemFreeHost | cuMemHostUnregister | cuMemRelease (address: usize)
        => call.free_memory();

    cuModuleLoad | cuModuleLoadData | cuModuleLoadFatBinary (module: usize, from: usize)
        => call.timed(Load);
    cuModuleLoadDataEx (module: usize, from: usize, count: u32, options: usize, values: usize)
        => call.timed(Load);
    cuLibraryLoadData | cuLibraryLoadFromFile (
        library: usize, from: usize, jit_options: usize, jit_values: usize, jit_count: u32,
        options: usize, values: usize, count: u32
    ) => call.timed(Load);
    cuLibraryGetModule (module: usize, library: usize) => call.timed(Load);
    cuModuleGetFunction | cuLibraryGetKernel (found: NewFunction, owner: usize, called: *const c_char)
        => name(call, found, |_| text(called));
    cuKernelGetFunction (found: NewFunction, kernel: Function)
        => name(call, found, |runtime| runtime.sites.remembered_name(kernel));
    cuModuleUnload | cuLibraryUnload (module: usize) => call.unload();

    cuStreamDestroy | cuStreamDestroy_v2 (stream: Stream) => call.free_stream(stream);
    cuCtxDestroy | cuCtxDestroy_v2 | cuCtxDetach (context: Context)
        => call.destroy_context(|_| Some(context), |_| true);
    cuGreenCtxDestroy (green: usize)
        => call.destroy_context(|runtime| runtime.driver.context_of_green(green), |_| true);
    cuDevicePrimaryCtxRetain (context: Option<&Cell<Context>>, device: c_int)
        => retain_primary(call, context, device);
    cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2 (device: c_int)
        => call.destroy_context(|runtime| runtime.primary(device), |driver| !driver.primary_is_active(device));
    cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2 (device: c_int)
        => call.destroy_context(|runtime| runtime.primary(device), |_| true);
}
