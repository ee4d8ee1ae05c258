//! The calls that give a queue a command. The tables leave out the events that end each call.

use std::cell::Cell;

use gputime_measure::opencl::{Event, Image, Kernel, Queue};
use gputime_measure::stream::Status;
use gputime_trace::Kind::{Clear, Copy, Dispatch, Map};

use super::enqueue::{Attempt, Command, Enqueue};
use crate::os::hook::{hook, hook_table};

type Region<'a> = Option<&'a [usize; 3]>;

/// For [`hook_table`]. A call that has a result gives its status through one more argument.
macro_rules! enqueuing {
    ($name:ident, $call:ident, {($($argument:ident: $type:ty),*), $body:expr}) => {
        hook!(hot, $name($($argument: $type,)* waits: u32, list: usize, event: *mut Event) -> Status, |original| {
            #[cold]
            #[inline(never)]
            #[allow(clippy::too_many_arguments, reason = "they are the API's")]
            fn long_way($($argument: $type,)* waits: u32, list: usize, event: *mut Event, original: Original) -> Status {
                // SAFETY: it is the program's call, but for the place of the event.
                let pass = &|event| unsafe { original($($argument,)* waits, list, event) };
                let $call = Enqueue { name: stringify!($name), original: original as usize, event, pass };
                $body
            }
            // SAFETY: it is the program's call.
            let $call = Attempt { name: stringify!($name), pass: move || unsafe { original($($argument,)* waits, list, event) } };
            match $body {
                Some(status) => status,
                None => long_way($($argument,)* waits, list, event, original),
            }
})
    };
    ($name:ident, $call:ident, {($($argument:ident: $type:ty),*) -> $result:ty, $body:expr}) => {
        hook!(several, $name($($argument: $type,)* waits: u32, list: usize, event: *mut Event, error: Option<&Cell<Status>>) -> $result, |original| {
            let (result, ours) = (Cell::default(), Cell::new(0));
            let status = error.unwrap_or(&ours);
            let pass = &|event| {
                // SAFETY: it is the program's call, but for the places of the event and the status.
                result.set(unsafe { original($($argument,)* waits, list, event, Some(status)) });
                status.get()
            };
            let $call = Attempt { name: stringify!($name), pass: || pass(event) };
            if $body.is_none() {
                let $call = Enqueue { name: stringify!($name), original: original as usize, event, pass };
                $body;
            }
            result.get()
        })
    };
}

hook_table! { HOOKS, enqueuing, |call|
    clEnqueueNDRangeKernel
        (queue: Queue, kernel: Kernel, axes: u32, offset: usize, global: *const usize, local: *const usize)
        => call.of(queue, Command::kernel(kernel, axes, global, local));
    clEnqueueTask (queue: Queue, kernel: Kernel) => call.of(queue, Command::kernel(kernel, 1, &1, &1));
    clEnqueueNativeKernel
        (queue: Queue, function: usize, data: usize, size: usize, count: u32, objects: usize, places: usize)
        => call.of(queue, Command::of_bytes(Dispatch, 0));

    clEnqueueReadBuffer | clEnqueueWriteBuffer
        (queue: Queue, buffer: usize, blocks: u32, offset: usize, size: usize, host: usize)
        => call.blocking(queue, blocks, Command::of_bytes(Copy, size));
    clEnqueueReadBufferRect | clEnqueueWriteBufferRect
        (queue: Queue, buffer: usize, blocks: u32, origin: usize, host_origin: usize, region: Region,
         row: usize, slice: usize, host_row: usize, host_slice: usize, host: usize)
        => call.blocking(queue, blocks, Command::of_region(Copy, region));
    clEnqueueReadImage | clEnqueueWriteImage
        (queue: Queue, image: Image, blocks: u32, origin: usize, region: Region, row: usize, slice: usize,
         host: usize)
        => call.blocking(queue, blocks, Command::of_image(Copy, image, region));
    clEnqueueCopyBuffer (queue: Queue, from: usize, to: usize, offset: usize, to_offset: usize, size: usize)
        => call.of(queue, Command::of_bytes(Copy, size));
    clEnqueueCopyBufferRect
        (queue: Queue, from: usize, to: usize, origin: usize, to_origin: usize, region: Region,
         row: usize, slice: usize, to_row: usize, to_slice: usize)
        => call.of(queue, Command::of_region(Copy, region));
    clEnqueueCopyImage (queue: Queue, from: Image, to: Image, origin: usize, to_origin: usize, region: Region)
        => call.of(queue, Command::of_image(Copy, from, region));
    clEnqueueCopyImageToBuffer (queue: Queue, from: Image, to: usize, origin: usize, region: Region, offset: usize)
        => call.of(queue, Command::of_image(Copy, from, region));
    clEnqueueCopyBufferToImage (queue: Queue, from: usize, to: Image, offset: usize, origin: usize, region: Region)
        => call.of(queue, Command::of_image(Copy, to, region));
    clEnqueueSVMMemcpy | clEnqueueSVMMemcpyARM | clEnqueueMemcpyINTEL
        (queue: Queue, blocks: u32, to: usize, from: usize, size: usize)
        => call.blocking(queue, blocks, Command::of_bytes(Copy, size));
    clEnqueueMigrateMemObjects | clEnqueueMigrateMemObjectEXT (queue: Queue, count: u32, objects: usize, flags: u64)
        => call.of(queue, Command::of_bytes(Copy, 0));
    clEnqueueSVMMigrateMem (queue: Queue, count: u32, addresses: usize, sizes: usize, flags: u64)
        => call.of(queue, Command::of_bytes(Copy, 0));
    clEnqueueMigrateMemINTEL (queue: Queue, address: usize, size: usize, flags: u64)
        => call.of(queue, Command::of_bytes(Copy, 0));

    clEnqueueFillBuffer (queue: Queue, buffer: usize, pattern: usize, length: usize, offset: usize, size: usize)
        => call.of(queue, Command::of_bytes(Clear, size));
    clEnqueueFillImage (queue: Queue, image: Image, colour: usize, origin: usize, region: Region)
        => call.of(queue, Command::of_image(Clear, image, region));
    clEnqueueSVMMemFill | clEnqueueSVMMemFillARM | clEnqueueMemFillINTEL
        (queue: Queue, address: usize, pattern: usize, length: usize, size: usize)
        => call.of(queue, Command::of_bytes(Clear, size));
    clEnqueueMemsetINTEL (queue: Queue, address: usize, value: i32, size: usize)
        => call.of(queue, Command::of_bytes(Clear, size));

    clEnqueueMapBuffer (queue: Queue, buffer: usize, blocks: u32, flags: u64, offset: usize, size: usize) -> usize
        => call.blocking(queue, blocks, Command::of_bytes(Map, size));
    clEnqueueMapImage
        (queue: Queue, image: Image, blocks: u32, flags: u64, origin: usize, region: Region, row: usize,
         slice: usize) -> usize
        => call.blocking(queue, blocks, Command::of_image(Map, image, region));
    clEnqueueSVMMap | clEnqueueSVMMapARM (queue: Queue, blocks: u32, flags: u64, address: usize, size: usize)
        => call.blocking(queue, blocks, Command::of_bytes(Map, size));
    clEnqueueUnmapMemObject (queue: Queue, object: usize, address: usize)
        => call.of(queue, Command::of_bytes(Map, 0));
    clEnqueueSVMUnmap | clEnqueueSVMUnmapARM (queue: Queue, address: usize)
        => call.of(queue, Command::of_bytes(Map, 0));
}
