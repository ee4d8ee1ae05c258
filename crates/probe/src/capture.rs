//! Starts and stops RenderDoc or Nsight, just before the first work in or after the chosen frames.

use std::env;
use std::ffi::CString;

use gputime_measure::capture::{CudaProfiler, RenderDoc, Tool};
use gputime_measure::stream::Lookup;
use gputime_measure::sync::Mutex;
use gputime_trace::{Topic, settings};

use crate::frames::{Moment, Phase};
use crate::session::Session;

enum Running {
    /// With its device, and the frame: each is a capture of its own.
    RenderDoc(RenderDoc, usize, u64),
    Nsight(CudaProfiler),
    /// It would not start in this frame.
    Refused(u64),
}

pub struct Capture {
    pub tool: Tool,
    running: Mutex<Option<Running>>,
}

impl Capture {
    pub fn new(tool: Tool) -> Self {
        Self { tool, running: Mutex::default() }
    }

    /// Ends a capture that `moment` is not a part of. Then, if one is due, `start` may begin it.
    /// Returns whether the tool was called.
    fn follow(
        &self,
        session: &Session,
        moment: Moment,
        start: Option<&dyn Fn() -> Result<Running, &'static str>>,
    ) -> bool {
        let (mut running, is_chosen) = (self.running.lock(), moment.phase == Phase::Captured);
        let is_stale = |running: &mut Running| match *running {
            Running::RenderDoc(_, _, frame) | Running::Refused(frame) => {
                !is_chosen || frame != moment.frame
            }
            Running::Nsight(_) => !is_chosen,
        };
        let ended = running.take_if(is_stale);
        let start = start.filter(|_| is_chosen && running.is_none());
        let acts = ended.is_some() || start.is_some();
        match ended {
            // SAFETY: it was started for this device, whose end would have ended it.
            Some(Running::RenderDoc(tool, device, _)) => match unsafe { tool.end(device) } {
                true => session.notice(Topic::Captures, 1),
                false => session.notice(Topic::NoCapture("RenderDoc could not save it".into()), 1),
            },
            Some(Running::Nsight(profiler)) => drop(profiler.set_running(false)),
            Some(Running::Refused(_)) | None => {}
        }
        if let Some(start) = start {
            *running = Some(start().unwrap_or_else(|why| {
                session.notice(Topic::NoCapture(why.into()), 1);
                Running::Refused(moment.frame)
            }));
        }
        acts
    }
}

impl Session {
    pub fn capture_for(&self, tool: Tool) -> Option<&Capture> {
        self.capture.as_ref().filter(|capture| capture.tool == tool && self.is_ours())
    }

    /// Before work of Vulkan's or OpenGL's that belongs to `moment`. This and the next return
    /// whether they called RenderDoc.
    ///
    /// # Safety
    /// As for [`RenderDoc::start`], and [`Self::stop_renderdoc`] must come before the device goes.
    pub unsafe fn follow_with_renderdoc(&self, moment: Moment, device: usize) -> bool {
        let start = || {
            let tool = RenderDoc::find().ok_or("RenderDoc is not loaded in the program")?;
            // Other processes have the same prefix, and RenderDoc knows nothing of our frames.
            let ending = format!("_pid{}_frame{}", std::process::id(), moment.frame);
            let path = env::var_os(settings::TOOL_OUTPUT)
                .map(|prefix| [prefix.as_encoded_bytes(), ending.as_bytes()].concat());
            path.and_then(|path| CString::new(path).ok()).inspect(|path| tool.set_path(path));
            // SAFETY: the caller's contract is the same.
            let is_running = unsafe { tool.start(device) };
            is_running
                .then_some(Running::RenderDoc(tool, device, moment.frame))
                .ok_or("RenderDoc would not start; for OpenGL it needs a core or ES context")
        };
        self.capture_for(Tool::RenderDoc)
            .is_some_and(|capture| capture.follow(self, moment, Some(&start)))
    }

    /// Ends a capture whose frame is over, or with `anyway` any.
    pub fn stop_renderdoc(&self, anyway: bool) -> bool {
        let moment =
            if anyway { Moment { frame: 0, phase: Phase::Off } } else { self.frames.now() };
        self.capture_for(Tool::RenderDoc).is_some_and(|capture| capture.follow(self, moment, None))
    }

    /// Before work of CUDA's.
    ///
    /// # Safety
    /// As for [`CudaProfiler::load`].
    pub unsafe fn follow_with_nsight(&self, lookup: Lookup) {
        let start = || {
            // SAFETY: the caller's contract is the same.
            let profiler = unsafe { CudaProfiler::load(lookup) };
            let profiler = Some(profiler).filter(|profiler| profiler.set_running(true).is_ok());
            self.notice(Topic::Captures, profiler.is_some().into());
            profiler.map(Running::Nsight).ok_or("cuProfilerStart failed")
        };
        self.capture_for(Tool::Nsight)
            .map(|capture| capture.follow(self, self.frames.now(), Some(&start)));
    }
}
