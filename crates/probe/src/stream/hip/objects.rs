//! Waits, memory, modules, lookups, and the ends of streams and devices.

use std::cell::Cell;
use std::ffi::c_int;

use gputime_measure::stream::{Status, Stream};
use gputime_trace::HostCall::{Allocate, Load, Wait};

use crate::stream::call::{Call, hooks};

type Found<'a> = Option<&'a Cell<usize>>;

fn look_up(call: Call, found: Found) -> Status {
    let status = call.pass();
    if let Some(found) = found.filter(|found| status == 0 && found.get() != 0) {
        super::LIBRARY.stand_in_for(found.get()).inspect(|&stand_in| found.set(stand_in));
    }
    status
}

hooks! { HOOKS, |call|
    hipGetProcAddress (name: usize, found: Found, version: c_int, flags: u64, why: usize)
        => look_up(call, found);
    hipGetDriverEntryPoint | hipGetDriverEntryPoint_spt (name: usize, found: Found, flags: u64, why: usize)
        => look_up(call, found);

    hipStreamSynchronize | hipStreamSynchronize_spt (stream: Stream) => call.wait(Some(stream));
    hipDeviceSynchronize | hipCtxSynchronize () => call.wait(None);
    hipEventSynchronize (event: usize) => call.timed(Wait);

    hipMalloc (address: usize, bytes: usize) => call.timed(Allocate);
    hipMemUnmap (address: usize, bytes: usize) => call.free_memory();
    hipHostMalloc | hipHostAlloc | hipMallocManaged | hipExtMallocWithFlags | hipHostRegister
        (address: usize, bytes: usize, flags: u32) => call.timed(Allocate);
    hipMallocAsync (address: usize, bytes: usize, stream: Stream) => call.timed(Allocate);
    hipMallocPitch | hipMallocFromPoolAsync | hipMemCreate | hipMemSetAccess
        (a: usize, b: usize, c: usize, d: usize) => call.timed(Allocate);
    hipFree | hipHostFree | hipHostUnregister | hipMemRelease (address: usize) => call.free_memory();

    hipModuleLoad | hipModuleLoadData | hipModuleLoadFatBinary (module: usize, from: usize)
        => call.timed(Load);
    hipModuleLoadDataEx (module: usize, from: usize, count: u32, options: usize, values: usize)
        => call.timed(Load);
    hipModuleUnload (module: usize) => call.unload();

    hipStreamDestroy (stream: Stream) => call.free_stream(stream);
    hipDeviceReset () => call.destroy_context(|runtime| runtime.driver.current_context().ok(), |_| true);
}
