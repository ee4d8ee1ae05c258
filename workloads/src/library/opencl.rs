//! The rig for OpenCL.

use std::hint::black_box;
use std::ptr;

use anyhow::{Result, ensure};
use gputime_measure::{Queue, Resource};

use super::foreign::{Functions, NULL, c};
use super::rig::*;
use crate::vulkan::require;

const ALL_DEVICES: u64 = 0xFFFF_FFFF;
const DEVICE_TYPE: u32 = 0x1000;
const CPU: u64 = 2;
const OUT_OF_ORDER: u64 = 1;
const PROFILING: u64 = 2;
const READ_WRITE: u64 = 1;
const STATUS: u32 = 0x11D3;
const START: u32 = 0x1282;
const END: u32 = 0x1283;

const SOURCE: &str = "kernel void spin(global uint *out, uint size) {
    uint x = get_global_id(0);
    for (uint i = 0; i < size; i++) x = (x ^ x >> 7) * 2654435761u + 1;
    out[get_global_id(0)] = x;
}\0";

/// Calls a function that must succeed.
macro_rules! cl {
    ($functions:expr, $name:ident $arguments:tt) => {
        crate::streams::driver::check(stringify!($name), c!($functions, $name $arguments -> i32))
    };
}

/// Calls a function that makes an object.
macro_rules! create {
    ($functions:expr, $name:ident($($argument:expr),*)) => {{
        let mut status = 0_i32;
        let object = c!($functions, $name($($argument,)* &mut status) -> usize);
        crate::streams::driver::check(stringify!($name), status).map(|()| object)
    }};
}

#[derive(Clone, Copy)]
struct Context {
    cl: Functions,
    device: usize,
    handle: usize,
    kernel: usize,
    output: usize,
    /// For the API's own readings.
    profiled: usize,
}

impl Context {
    fn new(cl: Functions, device: usize) -> Result<Self> {
        let handle = create!(cl, clCreateContext(NULL, 1, &device, NULL, NULL))?;
        let program = create!(cl, clCreateProgramWithSource(handle, 1, &SOURCE.as_ptr(), NULL))?;
        cl!(cl, clBuildProgram(program, 0, NULL, NULL, NULL, NULL))?;
        let kernel = create!(cl, clCreateKernel(program, c"spin".as_ptr()))?;
        let output = create!(cl, clCreateBuffer(handle, READ_WRITE, 4096_usize, NULL))?;
        cl!(cl, clSetKernelArg(kernel, 0, size_of::<usize>(), &output))?;
        let profiled = create!(cl, clCreateCommandQueue(handle, device, PROFILING))?;
        Ok(Self { cl, device, handle, kernel, output, profiled })
    }

    fn lane(self, properties: u64) -> Result<ClQueue> {
        let handle = create!(self.cl, clCreateCommandQueue(self.handle, self.device, properties))?;
        let lane = ClQueue { context: self, handle, queue: unsafe { Queue::opencl(handle as _) }? };
        lane.work(1).and_then(|()| lane.finish()).map(|()| lane)
    }

    fn launch(self, queue: usize, size: u32, event: *mut usize) -> Result<()> {
        let Self { cl, kernel, .. } = self;
        cl!(cl, clSetKernelArg(kernel, 1, size_of::<u32>(), &size))?;
        cl!(
            cl,
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &32_usize, &32_usize, 0, NULL, event)
        )
    }

    fn time(self, event: usize, which: u32) -> Result<u64> {
        let mut ns = 0_u64;
        cl!(self.cl, clGetEventProfilingInfo(event, which, 8_usize, &mut ns, NULL)).map(|()| ns)
    }
}

struct ClQueue {
    context: Context,
    handle: usize,
    queue: Queue,
}

impl ClQueue {
    fn stall_until(&self, status: i32) -> Result<Release> {
        let cl = self.context.cl;
        let event = create!(cl, clCreateUserEvent(self.context.handle))?;
        // PoCL 3 aborts when a command fails whose event nobody holds.
        cl!(cl, clEnqueueBarrierWithWaitList(self.handle, 1, &event, &mut 0_usize))?;
        Ok(Box::new(move || c!(cl, clSetUserEventStatus(event, status))))
    }
}

impl Lane for ClQueue {
    fn queue(&self) -> &Queue {
        &self.queue
    }

    fn work(&self, size: u32) -> Result<()> {
        self.context.launch(self.handle, size, ptr::null_mut())
    }

    fn drain(&self) -> Result<()> {
        cl!(self.context.cl, clFinish(self.handle))
    }

    fn own_reading_ns(&self, size: u32) -> Result<f64> {
        let (context, mut event) = (self.context, NULL);
        context.launch(context.profiled, size, &mut event)?;
        cl!(context.cl, clWaitForEvents(1, &event))?;
        Ok((context.time(event, END)? - context.time(event, START)?) as f64)
    }

    fn witness(&self) -> Result<Witness<'_>> {
        let (cl, mut event) = (self.context.cl, NULL);
        cl!(cl, clEnqueueMarkerWithWaitList(self.handle, 0, NULL, &mut event))?;
        cl!(cl, clFlush(self.handle))?;
        Ok(Box::new(move || {
            let mut status = 1;
            c!(cl, clGetEventInfo(event, STATUS, 4_usize, &mut status, NULL));
            status == 0
        }))
    }

    fn stall(&self) -> Result<Release> {
        self.stall_until(0)
    }

    /// OpenCL tells of a reset by ending commands with an error.
    fn doom(&self) -> Result<Release> {
        self.stall_until(-5)
    }
}

pub struct OpenCl {
    main: ClQueue,
    sibling: ClQueue,
    foreign: ClQueue,
    is_cpu: bool,
}

impl OpenCl {
    pub fn new(profiles: bool) -> Result<Self> {
        let (cl, mut platform, mut device, mut kind) =
            (Functions::open("libOpenCL.so.1")?, NULL, NULL, 0);
        require(cl!(cl, clGetPlatformIDs(1, &mut platform, NULL)).is_ok(), "an OpenCL platform")?;
        cl!(cl, clGetDeviceIDs(platform, ALL_DEVICES, 1, &mut device, NULL))?;
        cl!(cl, clGetDeviceInfo(device, DEVICE_TYPE, 8_usize, &mut kind, NULL))?;
        let (context, properties) =
            (Context::new(cl, device)?, if profiles { PROFILING } else { 0 });
        Ok(Self {
            main: context.lane(properties)?,
            sibling: context.lane(properties)?,
            foreign: Context::new(cl, device)?.lane(properties)?,
            is_cpu: kind & CPU != 0,
        })
    }
}

impl Rig for OpenCl {
    fn main(&self) -> &dyn Lane {
        &self.main
    }

    fn sibling(&self) -> Option<&dyn Lane> {
        Some(&self.sibling)
    }

    fn foreign(&self) -> Option<&dyn Lane> {
        Some(&self.foreign)
    }

    fn long(&self) -> u32 {
        if self.is_cpu { 100_000 } else { 400_000 }
    }

    fn check_peculiarities(&self) -> Result<()> {
        let (context, queue) = (self.main.context, self.main.queue());
        let surface =
            |kind, handle: usize| unsafe { queue.surface(kind, handle as u64, ptr::null()) };
        same!(unsafe { queue.kernel(context.kernel as u64) }.name.as_deref(), Some("spin"));
        let (region, cl) = (0x1220, context.cl);
        let part =
            create!(cl, clCreateSubBuffer(context.output, READ_WRITE, region, &[1024_usize, 256]))?;
        let part = surface(Resource::Buffer, part)?;
        same!((part.bytes, part.offset, part.address), (Some(256), Some(1024), None));
        let (rgba_floats, flat) = ([0x10B5_u32, 0x10DE], [0x10F1_usize, 64, 32, 0, 0, 0, 0, 0, 0]);
        let image =
            create!(cl, clCreateImage(context.handle, READ_WRITE, &rgba_floats, &flat, NULL))?;
        let image = surface(Resource::Image, image)?;
        same!((image.extent, image.format.as_deref()), (Some([64, 32, 0]), Some("RGBA FLOAT")));

        // Where commands may run in any order, events must still enclose them.
        let unordered = context.lane(OUT_OF_ORDER | PROFILING)?;
        let (start, mut event) = (unordered.queue().record()?, NULL);
        context.launch(unordered.handle, self.long(), &mut event)?;
        let stop = unordered.queue().record()?;
        stop.wait_timeout(AMPLE)?;
        let own_ns = context.time(event, END)? - context.time(event, START)?;
        let ns = start.elapsed_ns(&stop)?;
        ensure!(
            ns >= own_ns as i64 * 99 / 100,
            "events {ns} ns apart lay round a kernel of {own_ns}"
        );

        // The library keeps a queue that the program has let go of.
        cl!(cl, clReleaseCommandQueue(unordered.handle))?;
        Ok(unordered.queue().record()?.wait_timeout(AMPLE)?)
    }

    fn raw_events(&self) -> Result<RawEvents<'_>> {
        let (context, mut events) = (self.main.context, Vec::new());
        Ok(Box::new(move |count| {
            events.resize(count, NULL);
            for event in &mut events {
                cl!(context.cl, clEnqueueMarkerWithWaitList(context.profiled, 0, NULL, event))?;
            }
            cl!(context.cl, clWaitForEvents(1, &events[count - 1]))?;
            events.drain(..).try_for_each(|event| {
                black_box(context.time(event, END)?);
                cl!(context.cl, clReleaseEvent(event))
            })
        }))
    }
}
