//! The calls that start and stop each vendor's tool.

use std::ffi::{CStr, c_void};
use std::{mem, ptr, thread};

use renderdoc_sys::{RENDERDOC_API_1_1_2, eRENDERDOC_API_Version_1_1_2, pRENDERDOC_GetAPI};
use vulkanalia::vk::{self, DispatchableHandle};

use crate::stream::{Context, Error, Lookup, entry_points};

/// CUDA's status for a system call that failed.
const OPERATING_SYSTEM: Error = Error(304);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// AMD's Radeon GPU Profiler.
    Rgp,
    RenderDoc,
    /// Nsight Compute or Nsight Systems.
    Nsight,
}

impl Tool {
    pub const ALL: &[Self] = &[Self::Rgp, Self::RenderDoc, Self::Nsight];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rgp => "rgp",
            Self::RenderDoc => "renderdoc",
            Self::Nsight => "nsight",
        }
    }
}

/// The queue labels that AMD's driver takes for the ends of frames.
#[derive(Clone, Copy)]
pub struct RgpLabels(pub vk::PFN_vkQueueInsertDebugUtilsLabelEXT);

impl RgpLabels {
    /// Ends a frame, and begins another.
    ///
    /// # Safety
    /// The caller must have the use of the queue, whose instance has `VK_EXT_debug_utils`.
    pub unsafe fn boundary(self, queue: vk::Queue) {
        // SAFETY: the caller's contract is the same.
        unsafe {
            self.end(queue);
            self.insert(queue, c"AmdFrameBegin");
        }
    }

    /// # Safety
    /// As for [`Self::boundary`].
    pub unsafe fn end(self, queue: vk::Queue) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.insert(queue, c"AmdFrameEnd") }
    }

    unsafe fn insert(self, queue: vk::Queue, name: &CStr) {
        let label = vk::DebugUtilsLabelEXT { label_name: name.as_ptr(), ..Default::default() };
        // SAFETY: the caller vouches for the queue.
        unsafe { self.0(queue, &label) }
    }
}

/// The RenderDoc that is loaded in this process.
#[derive(Clone, Copy)]
pub struct RenderDoc(&'static RENDERDOC_API_1_1_2);

impl RenderDoc {
    pub fn find() -> Option<Self> {
        let mut api = ptr::null_mut();
        // SAFETY: the function has this type, and the handle keeps its table loaded for good.
        unsafe {
            let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD;
            let library = ptr::NonNull::new(libc::dlopen(c"librenderdoc.so".as_ptr(), flags))?;
            let get = libc::dlsym(library.as_ptr(), c"RENDERDOC_GetAPI".as_ptr());
            let get = mem::transmute::<*mut c_void, pRENDERDOC_GetAPI>(get)?;
            (get(eRENDERDOC_API_Version_1_1_2, &mut api) == 1).then_some(())?;
            api.cast::<RENDERDOC_API_1_1_2>().as_ref().map(Self)
        }
    }

    /// RenderDoc adds a number and `.rdc` to it.
    pub fn set_path(self, prefix: &CStr) {
        // SAFETY: both names in the union are of one function, which copies the string.
        unsafe {
            self.0.__bindgen_anon_2.SetCaptureFilePathTemplate.map(|set| set(prefix.as_ptr()))
        };
    }

    /// What RenderDoc knows a Vulkan instance by.
    ///
    /// # Safety
    /// The instance must be alive.
    pub unsafe fn device_of(instance: vk::Instance) -> usize {
        // SAFETY: the caller's contract is the same.
        unsafe { instance.dispatch_key() }
    }

    /// Returns whether a capture is now running.
    ///
    /// # Safety
    /// `device` must be from [`Self::device_of`], or a current OpenGL context, or 0 for any.
    pub unsafe fn start(self, device: usize) -> bool {
        // SAFETY: the caller vouches for the device.
        unsafe {
            self.0.StartFrameCapture.inspect(|start| start(device as *mut c_void, ptr::null_mut()));
            self.0.IsFrameCapturing.is_some_and(|ask| ask() == 1)
        }
    }

    /// Returns whether the capture was saved.
    ///
    /// # Safety
    /// It must have been started for this device, which must be alive.
    pub unsafe fn end(self, device: usize) -> bool {
        // SAFETY: the caller's contract is the same.
        self.0
            .EndFrameCapture
            .is_some_and(|end| unsafe { end(device as *mut c_void, ptr::null_mut()) } == 1)
    }
}

entry_points!(ProfilerCalls, PROFILER_ENTRY_POINTS {
    start = "cuProfilerStart" ();
    stop = "cuProfilerStop" ();
    context = "cuCtxGetCurrent" (context: &mut Context);
    set_context = "cuCtxSetCurrent" (context: Context);
});

/// `cuProfilerStart` and `cuProfilerStop`, which act on the current context.
pub struct CudaProfiler(ProfilerCalls);

impl CudaProfiler {
    /// # Safety
    /// `lookup` must give the functions of a libcuda that stays loaded.
    pub unsafe fn load(lookup: Lookup) -> Self {
        // SAFETY: the caller's contract is the same.
        Self(unsafe { ProfilerCalls::load(lookup, 0) })
    }

    /// The call is made by another thread. Nsight Compute wraps the functions that a program links
    /// to or gets from `dlsym`, and ignores whatever their thread calls from inside one.
    pub fn set_running(&self, is_running: bool) -> Result<(), Error> {
        let (calls, mut context) = (&self.0, Context::default());
        calls.context(&mut context)?;
        let call = || {
            calls.set_context(context)?;
            if is_running { calls.start() } else { calls.stop() }
        };
        thread::scope(|scope| {
            let caller = thread::Builder::new().spawn_scoped(scope, call).ok();
            caller.and_then(|caller| caller.join().ok()).unwrap_or(Err(OPERATING_SYSTEM))
        })
    }
}
