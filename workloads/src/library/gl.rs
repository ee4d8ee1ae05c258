//! The rig for OpenGL, on EGL with no display.

use std::cell::OnceCell;
use std::ffi::CStr;
use std::hint::black_box;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::{Result, ensure};
use gputime_measure::{Error, Queue, Resource};

use super::cost::MOST_EVENTS;
use super::foreign::{Functions, NULL, c};
use super::rig::*;
use crate::vulkan::require;

const PLATFORM_DEVICE: u32 = 0x313F;
const PLATFORM_SURFACELESS: u32 = 0x31DD;
const OPENGL_API: u32 = 0x30A2;
/// Version 4.5, core.
const CONTEXT_ATTRIBUTES: [i32; 7] = [0x3098, 4, 0x30FB, 5, 0x30FD, 1, 0x3038];

const TRIANGLES: u32 = 4;
const BLEND: u32 = 0x0BE2;
const TEXTURE_2D: u32 = 0x0DE1;
const RGBA16F: u32 = 0x881A;
const PROGRAM: u32 = 0x82E2;
const FRAMEBUFFER: u32 = 0x8D40;
const COLOR_ATTACHMENT: u32 = 0x8CE0;
const COMMANDS_COMPLETE: u32 = 0x9117;
const TIMEOUT_EXPIRED: u32 = 0x911B;
const TIMESTAMP: u32 = 0x8E28;
const QUERY_RESULT: u32 = 0x8866;
const GUILTY_RESET: u32 = 0x8253;

pub const SIDE: u32 = 64;
/// llvmpipe ends a loop after 65,535 turns.
const MOST_TURNS: u32 = 50_000;
const STALL_SECONDS: f64 = 1.0;

const VERTEX: (u32, &CStr) = (
    0x8B31,
    c"#version 450
    void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }",
);
pub const FRAGMENT: (u32, &CStr) = (
    0x8B30,
    c"#version 450
    layout(location = 0) uniform uint size;
    out vec4 color;
    void main() {
        uint x = uint(gl_FragCoord.x);
        for (uint i = 0; i < size; i++) x = (x ^ x >> 7) * 2654435761u + 1u;
        color = vec4(x >> 31) / 2.0;
    }",
);
const COMPUTE: (u32, &CStr) =
    (0x91B9, c"#version 450\nlayout(local_size_x = 8, local_size_y = 4) in; void main() {}");

/// No driver here can be made to reset, so the call that tells of one is replaced.
static IS_RESET: AtomicBool = AtomicBool::new(false);

extern "C" fn reset_status() -> u32 {
    let real = || c!(Functions::open("libEGL.so.1").expect("it is loaded"), glGetGraphicsResetStatusARB() -> u32);
    if IS_RESET.swap(false, SeqCst) { GUILTY_RESET } else { real() }
}

pub fn link(gl: Functions, shaders: &[(u32, &CStr)]) -> u32 {
    let program = c!(gl, glCreateProgram() -> u32);
    for &(stage, source) in shaders {
        let shader = c!(gl, glCreateShader(stage) -> u32);
        c!(gl, glShaderSource(shader, 1, &source.as_ptr(), NULL));
        c!(gl, glCompileShader(shader));
        c!(gl, glAttachShader(program, shader));
    }
    c!(gl, glLinkProgram(program));
    program
}

struct Context {
    gl: Functions,
    display: usize,
    handle: usize,
    queue: Queue,
    texture: u32,
    /// How many of the longest draws make a stall.
    stall_draws: u32,
}

impl Context {
    fn new(gl: Functions, display: usize, shares_with: Option<&Self>) -> Result<Self> {
        let share = shares_with.map_or(NULL, |other| other.handle);
        let handle = c!(gl, eglCreateContext(display, NULL, share, &CONTEXT_ATTRIBUTES) -> usize);
        require(handle != NULL, "OpenGL 4.5")?;
        c!(gl, eglMakeCurrent(display, NULL, NULL, handle));
        let (mut texture, mut framebuffer, mut array) = (0_u32, 0_u32, 0_u32);
        c!(gl, glCreateTextures(TEXTURE_2D, 1, &mut texture));
        c!(gl, glTextureStorage2D(texture, 1, RGBA16F, SIDE, SIDE));
        c!(gl, glCreateFramebuffers(1, &mut framebuffer));
        c!(gl, glNamedFramebufferTexture(framebuffer, COLOR_ATTACHMENT, texture, 0));
        c!(gl, glBindFramebuffer(FRAMEBUFFER, framebuffer));
        c!(gl, glCreateVertexArrays(1, &mut array));
        c!(gl, glBindVertexArray(array));
        c!(gl, glViewport(0, 0, SIDE, SIDE));
        // Otherwise a driver may leave out a draw that the next one covers.
        c!(gl, glEnable(BLEND));
        c!(gl, glBlendFunc(1, 1));
        c!(gl, glUseProgram(link(gl, &[VERTEX, FRAGMENT])));

        let lookup = |name: &str| match name.starts_with("glGetGraphicsResetStatus") {
            true => NonNull::new(reset_status as *mut _),
            false => NonNull::new(gl.address(name) as *mut _),
        };
        let queue = unsafe { Queue::gl_through(lookup, shares_with.map(|other| &other.queue)) }?;
        Ok(Self { gl, display, handle, queue, texture, stall_draws: 1 })
    }

    fn enter(&self) -> Functions {
        if c!(self.gl, eglGetCurrentContext() -> usize) != self.handle {
            c!(self.gl, eglMakeCurrent(self.display, NULL, NULL, self.handle));
        }
        self.gl
    }

    fn draw(&self, size: u32, times: u32) {
        c!(self.enter(), glUniform1ui(0, size));
        (0..times).for_each(|_| c!(self.gl, glDrawArrays(TRIANGLES, 0, 3)));
    }

    /// By the quickest of some short draws, which other processes are the least likely to delay.
    fn fit_stalls(&mut self) -> Result<()> {
        let readings = (0..20).map(|_| self.own_reading_ns(MOST_TURNS / 10));
        let quickest_ns =
            readings.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min);
        self.stall_draws = (STALL_SECONDS * 1e9 / (10.0 * quickest_ns)).ceil() as u32;
        Ok(())
    }
}

impl Lane for Context {
    fn queue(&self) -> &Queue {
        self.enter();
        &self.queue
    }

    fn work(&self, size: u32) -> Result<()> {
        self.draw(size, 1);
        Ok(())
    }

    fn burst(&self, commands: u32, _round: u64) -> Result<()> {
        let address = self.enter().address("glDrawArrays");
        let draw: extern "C" fn(u32, i32, i32) = unsafe { std::mem::transmute(address) };
        (0..commands).for_each(|_| draw(TRIANGLES, 0, 0));
        Ok(())
    }

    fn drain(&self) -> Result<()> {
        c!(self.enter(), glFinish());
        Ok(())
    }

    fn own_reading_ns(&self, size: u32) -> Result<f64> {
        let (gl, mut queries, mut ns) = (self.enter(), [0_u32; 2], [0_u64; 2]);
        c!(gl, glGenQueries(2, &mut queries));
        // The first draw keeps a GPU busy, and without the flush llvmpipe misses the second.
        self.draw(size.max(2000), 1);
        c!(gl, glQueryCounter(queries[0], TIMESTAMP));
        c!(gl, glFlush());
        self.draw(size, 1);
        c!(gl, glQueryCounter(queries[1], TIMESTAMP));
        (0..2).for_each(|at| c!(gl, glGetQueryObjectui64v(queries[at], QUERY_RESULT, &mut ns[at])));
        c!(gl, glDeleteQueries(2, &queries));
        Ok((ns[1] - ns[0]) as f64)
    }

    fn witness(&self) -> Result<Witness<'_>> {
        let fence = c!(self.enter(), glFenceSync(COMMANDS_COMPLETE, 0) -> usize);
        c!(self.gl, glFlush());
        Ok(Box::new(move || {
            let before = c!(self.gl, eglGetCurrentContext() -> usize);
            let is_done =
                c!(self.enter(), glClientWaitSync(fence, 0, 0_u64) -> u32) != TIMEOUT_EXPIRED;
            if before != self.handle {
                c!(self.gl, eglMakeCurrent(self.display, NULL, NULL, before));
            }
            is_done
        }))
    }

    fn stall(&self) -> Result<Release> {
        self.draw(MOST_TURNS, self.stall_draws);
        c!(self.gl, glFlush());
        Ok(Box::new(|| {}))
    }

    fn doom(&self) -> Result<Release> {
        self.stall().map(|_| Box::new(|| IS_RESET.store(true, SeqCst)) as Release)
    }
}

pub fn is_software() -> bool {
    std::env::var_os("LIBGL_ALWAYS_SOFTWARE").is_some()
}

pub struct Gl {
    main: Context,
    /// Made when first wanted, as from then on each event has a fence and a flush.
    others: OnceCell<[Context; 2]>,
    is_software: bool,
}

impl Gl {
    pub fn new() -> Result<Self> {
        let mut rig = Self::without_stalls()?;
        rig.main.fit_stalls().map(|()| rig)
    }

    /// It is much quicker to make.
    pub fn without_stalls() -> Result<Self> {
        let (gl, mut device) = (Functions::open("libEGL.so.1")?, NULL);
        let is_software = is_software();
        if !is_software {
            c!(gl, eglQueryDevicesEXT(1, &mut device, &mut 0));
        }
        let platform = if is_software { PLATFORM_SURFACELESS } else { PLATFORM_DEVICE };
        let display = c!(gl, eglGetPlatformDisplay(platform, device, NULL) -> usize);
        require(c!(gl, eglInitialize(display, NULL, NULL) -> u32) != 0, "an EGL device")?;
        c!(gl, eglBindAPI(OPENGL_API));
        let main = Context::new(gl, display, None)?;
        Ok(Self { main, others: OnceCell::new(), is_software })
    }

    fn others(&self) -> &[Context; 2] {
        let Context { gl, display, .. } = self.main;
        let new = |shares_with| Context::new(gl, display, shares_with).expect("another context");
        self.others.get_or_init(|| [Some(&self.main), None].map(new))
    }
}

impl Rig for Gl {
    fn main(&self) -> &dyn Lane {
        &self.main
    }

    fn sibling(&self) -> Option<&dyn Lane> {
        Some(&self.others()[0])
    }

    fn foreign(&self) -> Option<&dyn Lane> {
        Some(&self.others()[1])
    }

    fn long(&self) -> u32 {
        if self.is_software { 5000 } else { 400_000 }
    }

    fn check_peculiarities(&self) -> Result<()> {
        let (gl, queue, mut buffer) = (self.main.enter(), self.main.queue(), 0_u32);
        let surface = |kind, name: u32| unsafe { queue.surface(kind, name.into(), ptr::null()) };
        let image = surface(Resource::Image, self.main.texture)?;
        same!((image.extent, image.format.as_deref()), (Some([SIDE, SIDE, 0]), Some("RGBA16F")));
        c!(gl, glCreateBuffers(1, &mut buffer));
        c!(gl, glNamedBufferStorage(buffer, 4000_usize, NULL, 0));
        same!(surface(Resource::Buffer, buffer)?.bytes, Some(4000));
        ensure!(
            surface(Resource::Buffer, 9999).is_err(),
            "it described a buffer that is not there"
        );
        let program = link(gl, &[COMPUTE]);
        c!(gl, glObjectLabel(PROGRAM, program, -1, c"blur".as_ptr()));
        let kernel = unsafe { queue.kernel(program.into()) };
        same!((kernel.name.as_deref(), kernel.local_size), (Some("blur"), Some([8, 4, 1])));

        // Wrapped again, by the library's own lookup, it is the same device.
        let (start, stop) = (queue.record()?, unsafe { Queue::gl(None) }?.record()?);
        stop.wait_timeout(AMPLE)?;
        ensure!(start.elapsed_ns(&stop)? >= 0, "time ran backwards");
        let unseen = queue.record()?;
        same!(c!(gl, glGetError() -> u32), 0);
        self.others()[1].enter();
        same!(
            (unseen.query(), queue.record().err()),
            (Err(Error::NotCurrent), Some(Error::NotCurrent))
        );
        same!((stop.query(), start.elapsed_ns(&stop).is_ok()), (Ok(true), true));
        c!(gl, eglMakeCurrent(self.main.display, NULL, NULL, NULL));
        same!(unsafe { Queue::gl(None) }.err(), Some(Error::NotCurrent));
        Ok(())
    }

    fn raw_events(&self) -> Result<RawEvents<'_>> {
        let (gl, mut queries) = (self.main.enter(), [0_u32; MOST_EVENTS]);
        c!(gl, glGenQueries(MOST_EVENTS as u32, &mut queries));
        Ok(Box::new(move |count| {
            queries[..count].iter().for_each(|&query| c!(gl, glQueryCounter(query, TIMESTAMP)));
            for &query in queries[..count].iter().rev() {
                c!(gl, glGetQueryObjectui64v(query, QUERY_RESULT, black_box(&mut 0_u64)));
            }
            Ok(())
        }))
    }
}
