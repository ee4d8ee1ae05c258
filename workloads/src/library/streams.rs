//! The rig for CUDA and HIP.

use std::any::Any;
use std::cell::Cell;
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use anyhow::{Result, ensure};
use gputime_driver_abi::call_address;
use gputime_measure::{Error, Event, Flags, IpcHandle, Queue, Resource, Tiling};

use super::cost::MOST_EVENTS;
use super::rig::*;
use super::table::{Events, Outcome};
use crate::streams::driver::{Api, Driver, Way};
use crate::streams::gpu::{Gpu, Handle, Launch, NOT_READY};
use crate::streams::ptx::Body;

const NO_TIMING: u32 = 2;
const REGISTERS: u32 = 4;
const NOT_SUPPORTED_HERE: &str = "the driver lacks that call; update it";

struct Stream {
    gpu: Gpu,
    handle: Handle,
    queue: Queue,
    kernel: Launch,
    trap: Launch,
    /// A stall waits until this word of host memory has reached its number.
    word: usize,
    stalls: AtomicU32,
    exec: Cell<Option<Handle>>,
}

pub struct Streams {
    main: Stream,
    sibling: Stream,
    foreign: Option<Stream>,
}

fn wrap(gpu: Gpu, stream: Handle) -> Result<Queue> {
    let wrap = if gpu.is_hip() { Queue::hip } else { Queue::cuda };
    Ok(unsafe { wrap(stream as _) }?)
}

impl Stream {
    fn new(gpu: Gpu) -> Result<Self> {
        let (handle, kernel) = (gpu.enter()?.stream()?, gpu.kernel("spin")?);
        let trap = gpu.load("fault", Body::Trap)?;
        gpu.launch(kernel, handle).and_then(|()| gpu.wait(handle))?;
        let (queue, word) = (wrap(gpu, handle)?, gpu.pinned(4)?);
        Ok(Self {
            gpu,
            handle,
            queue,
            kernel,
            trap,
            word,
            stalls: AtomicU32::new(0),
            exec: Cell::new(None),
        })
    }
}

impl Lane for Stream {
    fn queue(&self) -> &Queue {
        let _ = self.gpu.enter();
        &self.queue
    }

    fn stream(&self) -> usize {
        self.handle
    }

    fn work(&self, size: u32) -> Result<()> {
        self.gpu.enter()?.launch(self.kernel.lasting(size), self.handle)
    }

    /// Launches take turns with replays of a graph.
    fn burst(&self, commands: u32, round: u64) -> Result<()> {
        const NODES: u32 = 50;
        let gpu = self.gpu.enter()?;
        let launch = |times| gpu.repeat(times, self.kernel.lasting(0), self.handle);
        if round.is_multiple_of(2) || !commands.is_multiple_of(NODES) {
            return launch(commands);
        }
        let exec = self.exec.get().map_or_else(|| gpu.record(self.handle, || launch(NODES)), Ok)?;
        self.exec.set(Some(exec));
        gpu.replay(commands / NODES, exec, self.handle)
    }

    fn drain(&self) -> Result<()> {
        self.gpu.wait(self.handle)
    }

    /// The kernel watches the clock.
    fn own_reading_ns(&self, size: u32) -> Result<f64> {
        Ok(f64::from(size) * 1000.0)
    }

    fn witness(&self) -> Result<Witness<'_>> {
        let (gpu, event) = (self.gpu, self.gpu.enter()?.event()?);
        call!(gpu, cuEventRecord(event, self.handle))?;
        Ok(Box::new(move || status!(gpu, cuEventQuery(event)) == 0))
    }

    fn stall(&self) -> Result<Release> {
        let (gpu, word, number) =
            (self.gpu.enter()?, self.word, self.stalls.fetch_add(1, SeqCst) + 1);
        call!(gpu, cuStreamWaitValue32_v2(self.handle, word, number, 0, u32::MAX))?;
        Ok(Box::new(move || unsafe { AtomicU32::from_ptr(word as _) }.store(number, SeqCst)))
    }

    fn doom(&self) -> Result<Release> {
        // Asking loads the kernel, which waits for the device.
        call!(self.gpu.enter()?, cuFuncGetAttribute(&mut 0, REGISTERS, self.trap.function))?;
        let release = self.stall()?;
        self.gpu.launch(self.trap, self.handle).map(|()| release)
    }
}

impl Streams {
    pub fn new(api: Api) -> Result<Self> {
        let gpu = Gpu::new(Driver::open(api, Way::default())?, 0)?;
        // With one GPU, CUDA's contexts are as far apart as devices are.
        let another_context =
            || make!(gpu, cuCtxCreate_v2(0, 0)).map(|context| gpu.with_context(context));
        let foreign = gpu.other(1).ok().or_else(|| (!gpu.is_hip()).then(another_context)?.ok());
        let foreign = foreign.map(Stream::new).transpose()?;
        Ok(Self { foreign, sibling: Stream::new(gpu)?, main: Stream::new(gpu)? })
    }

    fn check_descriptions(&self) -> Result<()> {
        let (gpu, queue) = (self.main.gpu, self.main.queue());
        let kernel = unsafe { queue.kernel(self.main.kernel.function as u64) };
        same!(kernel.name.as_deref(), Some("spin"));
        let address = gpu.memory(4096)? as u64 + 96;
        let buffer = unsafe { queue.surface(Resource::Buffer, address, std::ptr::null()) }?;
        same!((buffer.bytes, buffer.offset, buffer.address), (Some(4000), Some(96), Some(address)));
        same!((buffer.format, buffer.tiling), (None, None));
        if self.lacks("cuArray3DCreate_v2") {
            return Ok(());
        }
        let (float, channels) = (0x20, 2 << 32);
        let array = make!(gpu, cuArray3DCreate_v2(&[64_u64, 32, 0, float | channels, 0]))?;
        let image = unsafe { queue.surface(Resource::Image, array as u64, std::ptr::null()) }?;
        same!((image.extent, image.format.as_deref()), (Some([64, 32, 0]), Some("FLOAT x 2")));
        same!((image.bytes, image.tiling), (Some(64 * 32 * 8), Some(Tiling::Optimal)));
        Ok(())
    }

    /// As the simulated driver and the tests' HIP may.
    fn lacks(&self, function: &str) -> bool {
        self.main.gpu.find(function).is_none()
    }

    fn check_another_process(&self) -> Result<()> {
        let mut event = Event::new(self.main.queue(), Flags::INTERPROCESS | Flags::NO_TIMING)?;
        if self.lacks("cuIpcGetEventHandle") {
            same!(event.ipc_handle(), Err(Error::Unsupported(NOT_SUPPORTED_HERE)));
            return Ok(());
        }
        let handle = serde_json::to_string(&event.ipc_handle()?.0[..])?;
        let release = self.main.stall()?;
        event.record(self.main.queue())?;
        let mut opener = Command::new(std::env::current_exe()?);
        let mut opener =
            opener.args(["library", "cuda", "opener", &handle]).stdout(Stdio::piped()).spawn()?;
        let first_line = opener.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        release();
        same!(first_line.transpose()?.as_deref(), Some("Ok(false)"));
        ensure!(opener.wait()?.success(), "the other process never saw the event finish");
        println!("another process waited");
        Ok(())
    }

    fn check_default_stream(&self) -> Result<()> {
        let (api, main) = (self.main.queue().api(), &self.main);
        let elsewhere = || {
            let queue = unsafe { Queue::of_stream(api, std::ptr::null_mut(), Some(0)) }?;
            let event = queue.record()?;
            event.wait_timeout(AMPLE).map(|()| event)
        };
        let start = std::thread::scope(|scope| scope.spawn(elsewhere).join()).expect("no panic")?;
        let stop = main.queue().record()?;
        stop.wait_timeout(AMPLE)?;
        ensure!(start.elapsed_ns(&stop)? > 0, "a thread with no context got another device");
        Ok(())
    }

    fn check_capture(&self) -> Result<()> {
        let (main, sibling) = (&self.main, &self.sibling);
        let graph = main.gpu.record(main.handle, || {
            sibling.queue().wait_for(&main.queue().record()?)?;
            sibling.work(1)?;
            main.queue().wait_for(&sibling.queue().record()?)?;
            let refused = gputime_measure::bench(main.queue(), || {});
            ensure!(matches!(refused, Err(Error::Unsupported(_))), "in a capture: {refused:?}");
            Ok(())
        })?;
        let before = sibling.kernel.result();
        main.gpu.replay(1, graph, main.handle).and_then(|()| main.finish())?;
        ensure!(sibling.kernel.result() != before, "the other stream did not join the capture");
        Ok(())
    }

    /// It destroys the driver's events, which must then not be touched.
    fn check_context_reset(&self) -> Result<()> {
        let (gpu, event) = (self.main.gpu, self.main.queue().record()?);
        call!(gpu, cuDevicePrimaryCtxReset_v2(0))?;
        same!(event.query(), Err(Error::Lost));
        let gpu = gpu.other(0)?;
        same!((event.wait(), event.elapsed_ns(&event)), (Err(Error::Lost), Err(Error::Lost)));
        drop(event);
        Ok(wrap(gpu, gpu.stream()?)?.record()?.wait_timeout(AMPLE)?)
    }
}

pub fn open_event(rig: &dyn Rig, handle: &str) -> Result<()> {
    let handle = IpcHandle(serde_json::from_str::<Vec<u8>>(handle)?[..].try_into()?);
    let event = Event::from_ipc_handle(rig.main().queue(), &handle)?;
    println!("{:?}", event.query());
    Ok(event.wait_timeout(AMPLE)?)
}

impl Rig for Streams {
    fn main(&self) -> &dyn Lane {
        &self.main
    }

    fn sibling(&self) -> Option<&dyn Lane> {
        Some(&self.sibling)
    }

    fn foreign(&self) -> Option<&dyn Lane> {
        self.foreign.as_ref().map(|lane| lane as _)
    }

    fn long(&self) -> u32 {
        4000
    }

    fn native_events(&self) -> Result<Box<dyn Events + '_>> {
        Ok(Box::new(self.main.gpu))
    }

    fn check_peculiarities(&self) -> Result<()> {
        self.check_descriptions()?;
        self.check_another_process()?;
        self.check_default_stream()?;
        self.check_capture()?;
        if self.main.gpu.is_hip() { Ok(()) } else { self.check_context_reset() }
    }

    fn raw_events(&self) -> Result<RawEvents<'_>> {
        let (gpu, stream) = (self.main.gpu.enter()?, self.main.handle);
        let events = (0..MOST_EVENTS).map(|_| gpu.event()).collect::<Result<Vec<_>>>()?;
        let [record, wait, elapsed] = ["cuEventRecord", "cuEventSynchronize", "cuEventElapsedTime"]
            .map(|name| gpu.address(name));
        Ok(Box::new(move |count| unsafe {
            let (mut status, mut ms) = (0, 0_f32);
            events[..count]
                .iter()
                .for_each(|&event| status |= call_address!(record, event, stream));
            status |= call_address!(wait, events[count - 1]);
            for pair in events[..count].chunks(2) {
                status |= call_address!(elapsed, black_box(&mut ms), pair[0], pair[1]);
            }
            crate::streams::driver::check("an event", status)
        }))
    }
}

fn outcome(status: i32) -> Outcome<()> {
    match status {
        0 => Ok(()),
        400 => Err("InvalidHandle".into()),
        NOT_READY => Err("NotReady".into()),
        719 => Err("Lost".into()),
        _ => Err(format!("status {status}")),
    }
}

fn native(event: &dyn Any) -> Handle {
    *event.downcast_ref().expect("the driver made it")
}

impl Events for Gpu {
    fn make(&self, lane: &dyn Lane, timed: bool) -> Result<Box<dyn Any>> {
        lane.queue();
        Ok(Box::new(make!(self, cuEventCreate(if timed { 0 } else { NO_TIMING }))?))
    }

    fn record(&self, event: &mut dyn Any, lane: &dyn Lane) -> Outcome<()> {
        outcome(status!(self, cuEventRecord(native(event), lane.stream())))
    }

    fn query(&self, event: &dyn Any) -> Outcome<bool> {
        match status!(self, cuEventQuery(native(event))) {
            NOT_READY => Ok(false),
            status => outcome(status).map(|()| true),
        }
    }

    fn wait(&self, event: &dyn Any) -> Outcome<()> {
        outcome(status!(self, cuEventSynchronize(native(event))))
    }

    fn elapsed_ns(&self, start: &dyn Any, stop: &dyn Any) -> Outcome<i64> {
        let mut ms = 0_f32;
        outcome(status!(self, cuEventElapsedTime(&mut ms, native(start), native(stop))))?;
        Ok((f64::from(ms) * 1e6) as i64)
    }

    fn follow(&self, lane: &dyn Lane, event: &dyn Any) -> Outcome<()> {
        outcome(status!(self, cuStreamWaitEvent(lane.stream(), native(event), 0)))
    }
}
