//! Reads CPython's frames, without the GIL.
//!
//! A thread's frames stand still while it is in a native call, but a shutdown on another thread may
//! free them, and an interpreter may not be what its version says. So no read here can fault.

mod code;
pub mod layout;
mod line_table;

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::num::NonZeroUsize;

use super::table::Frame;
use crate::os;
use crate::os::loaded::weak_symbols;
use crate::os::memory::Memory;
use code::{Header, Lines};
use layout::{Entry, FIRST_SHIM_OWNER, LAYOUTS, Layout, THREAD_NEXT};

const MAX_FRAMES: usize = 200;
const MAX_THREADS: usize = 256;

/// How PyTorch's names for the threads that run backward passes start.
const AUTOGRAD_THREAD: &str = "pt_autograd";

/// Each is a function in that folder, which waits for those threads.
const AUTOGRAD_CALLS: [&str; 3] = ["_engine_run_backward", "backward", "grad"];
const AUTOGRAD_FOLDER: &str = "torch/autograd/";

// None of these functions takes a lock.
weak_symbols!(CPYTHON: Cpython {
    version = "Py_GetVersion": extern "C" fn() -> *const c_char,
    is_running = "Py_IsInitialized": extern "C" fn() -> c_int,
    this_thread = "PyGILState_GetThisThreadState": extern "C" fn() -> usize,
    main_interpreter = "PyInterpreterState_Main": extern "C" fn() -> Option<NonZeroUsize>,
    newest_thread = "PyInterpreterState_ThreadHead": extern "C" fn(NonZeroUsize) -> usize,
    code_type = "PyCode_Type": NonZeroUsize,
});

#[derive(Clone, Copy)]
pub struct PythonFrame {
    pub frame: Frame,
    /// An address in the native frame that runs it, or the highest if that is not on this stack.
    pub runs_at: usize,
}

struct RawFrame {
    code: usize,
    /// Of its instruction, in bytes.
    offset: usize,
    runs_at: usize,
}

pub struct Interpreter {
    layout: Layout,
    lines: Lines,
    raw: Vec<RawFrame>,
}

impl Interpreter {
    /// `None` if the process has no CPython. An error says what stacks will lack.
    pub fn find() -> Option<Result<Self, String>> {
        // SAFETY: it gives a static string.
        let version = unsafe { CStr::from_ptr(CPYTHON.version?()) }.to_string_lossy();
        let is_ours = |layout: &Layout| version.starts_with(&format!("3.{}.", layout.minor));
        let number = version.split(' ').next().unwrap_or_default();
        Some(match LAYOUTS.into_iter().find(is_ours) {
            _ if version.contains("free-threading") => {
                Err(format!("the frames of free-threaded Python {number}"))
            }
            Some(layout) => Ok(Self { layout, lines: Lines::default(), raw: Vec::new() }),
            None => Err(format!("the frames of Python {number}, which is not one of 3.10 to 3.14")),
        })
    }

    /// Adds the calling thread's, innermost first. On an autograd thread, those of the thread that
    /// it works for follow.
    pub fn read_frames(
        &mut self,
        memory: &mut Memory,
        frames: &mut Vec<PythonFrame>,
    ) -> Option<()> {
        let own = (CPYTHON.is_running?() != 0).then_some(CPYTHON.this_thread?)?();
        self.read_thread(memory, own, MAX_FRAMES, frames);
        if is_autograd_thread() {
            let caller = self.caller_of_backward(memory, own)?;
            frames.extend(caller.into_iter().map(|one| PythonFrame { runs_at: usize::MAX, ..one }));
        }
        Some(())
    }

    /// `None` if several threads are in such a call, as the work may then be any of theirs.
    fn caller_of_backward(&mut self, memory: &mut Memory, own: usize) -> Option<Vec<PythonFrame>> {
        let in_autograd = |one: &PythonFrame, functions: Option<&[&str]>| {
            matches!(one.frame, Frame::Python(line) if line.file.contains(AUTOGRAD_FOLDER)
                && functions.is_none_or(|names| names.contains(&line.function.as_str())))
        };
        let (mut thread, mut found) = (CPYTHON.newest_thread?(CPYTHON.main_interpreter?()?), None);
        for _ in 0..MAX_THREADS {
            let Some(next) = memory.word(thread.wrapping_add(THREAD_NEXT)) else { break };
            let mut frames = Vec::new();
            self.read_thread(memory, thread, 1, &mut frames);
            if thread != own
                && frames.first().is_some_and(|it| in_autograd(it, Some(&AUTOGRAD_CALLS)))
            {
                frames.clear();
                self.read_thread(memory, thread, MAX_FRAMES, &mut frames);
                // Another autograd thread can be in a nested backward pass.
                let is_nested = frames.last().is_some_and(|outermost| in_autograd(outermost, None));
                if !is_nested && found.replace(frames).is_some() {
                    return None;
                }
            }
            thread = next;
        }
        found
    }

    fn read_thread(
        &mut self,
        memory: &mut Memory,
        thread: usize,
        most: usize,
        frames: &mut Vec<PythonFrame>,
    ) {
        self.raw.clear();
        let is_cut = self.follow_frames(memory, thread, most).is_some();
        if self.raw.is_empty() {
            return;
        }
        let headers: Vec<Header> = memory.peek.gather(self.raw.iter().map(|raw| raw.code));
        let code_type = CPYTHON.code_type.map(NonZeroUsize::get);
        for (raw, header) in self.raw.iter().zip(&headers) {
            if code::type_of(header) != code_type {
                return;
            }
            let line = self.lines.at((&self.layout, memory.peek), (raw.code, header), raw.offset);
            frames.extend(
                line.map(|line| PythonFrame { frame: Frame::Python(line), runs_at: raw.runs_at }),
            );
        }
        frames.extend(is_cut.then_some(PythonFrame { frame: Frame::Cut, runs_at: usize::MAX }));
    }

    /// Returns `Some` if it stopped because it had `most` frames.
    fn follow_frames(&mut self, memory: &mut Memory, thread: usize, most: usize) -> Option<()> {
        let layout = &self.layout;
        let mut call =
            layout.calls.and_then(|calls| field(memory, thread, calls.innermost)).unwrap_or(0);
        let mut frame = match layout.thread_frame {
            Some(offset) => field(memory, thread, offset)?,
            None => field(memory, call, layout.calls?.frame?)?,
        };
        let mut placed = 0;
        for _ in 0..2 * most + 1 {
            if frame == 0 {
                return None;
            }
            let mut byte = |offset| memory.array(frame.wrapping_add(offset)).map(u8::from_ne_bytes);
            let (is_shim, is_last_of_call) = match layout.entry {
                Entry::EveryFrame => (false, true),
                Entry::Flagged(offset) => (false, byte(offset)? != 0),
                Entry::Shim(offset) => (byte(offset)? >= FIRST_SHIM_OWNER, false),
            };
            if !is_shim {
                if self.raw.len() == most {
                    break;
                }
                self.raw.push(RawFrame::read(layout, memory, frame)?);
            }
            if is_shim || is_last_of_call {
                let runs_at = if is_shim { frame } else { call };
                self.raw[placed..].iter_mut().for_each(|raw| raw.runs_at = runs_at);
                placed = self.raw.len();
            }
            if is_last_of_call {
                call = field(memory, call, layout.calls?.previous).unwrap_or(0);
            }
            frame = field(memory, frame, layout.frame_previous)?;
        }
        Some(())
    }
}

impl RawFrame {
    fn read(layout: &Layout, memory: &mut Memory, frame: usize) -> Option<Self> {
        // From 3.14, the low bits say how the reference is counted.
        let code = field(memory, frame, layout.frame_code)? & !3;
        let instruction = field(memory, frame, layout.frame_instruction)?;
        let offset = match layout.code_instructions {
            Some(start) => instruction.saturating_sub(code.wrapping_add(start)),
            None => 2 * (instruction as i32).max(0) as usize,
        };
        Some(Self { code, offset, runs_at: usize::MAX })
    }
}

fn field(memory: &mut Memory, object: usize, offset: usize) -> Option<usize> {
    memory.word(NonZeroUsize::new(object)?.get().checked_add(offset)?)
}

fn is_autograd_thread() -> bool {
    thread_local! {
        static KNOWN: Cell<Option<bool>> = const { Cell::new(None) };
    }
    let is = KNOWN.get().unwrap_or_else(|| os::current_thread().1.starts_with(AUTOGRAD_THREAD));
    KNOWN.set(Some(is));
    is
}
