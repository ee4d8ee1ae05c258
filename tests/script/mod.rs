//! Programs that a test spells out, so that what they do can be read beside what is expected.
//!
//! | word | on | does |
//! |---|---|---|
//! | `a:N`, `b:N` | all | runs the kernel of that name, with N (or 1) workgroups of 4 |
//! | `upload`, `readback`, `copy` | all | copies to, from or within the device |
//! | `submit` | all | ends the batch and waits for it |
//! | `tell:TEXT` | all | writes a line to the FIFO |
//! | `sleep:MS`, `until:MS` | all | waits so long, or until the program is so old |
//! | `by:MS` | all | prints `late` if the program is older |
//! | `exit`, `kill` | all | leaves with nothing destroyed, or by SIGKILL |
//! | `abort` | Vulkan, CUDA, HIP | |
//! | `pass`, `end` | Vulkan, OpenGL | brackets a pass; they take turns on two framebuffers |
//! | `c:N`, `d:N` | Vulkan, OpenGL | draws N vertices; the two differ in their fragment shader |
//! | `clear`, `flush`, `swap`, `upload-texels`, `read-pixels` | OpenGL | |
//! | `push:L`, `pop`, `mark:L`; the same after `queue-` | Vulkan | labels |
//! | `secondary`, `execute`; `next-buffer` | Vulkan | brackets a secondary; starts a primary |
//! | `reusable`, `simultaneous`; `again` | Vulkan | sets later buffers' usage; resubmits |
//! | `submit-last` | Vulkan | submits with VK_EXT_frame_boundary's end of a frame |
//! | `no-debug-utils` | Vulkan | leaves that extension off |
//! | `graph:N` | CUDA, HIP | launches a graph of `a:N a:N b:N` twice |
//! | `spin:NAME:US` | CUDA, HIP | runs a kernel of that name for so many microseconds |
//! | `profiler-start`, `profiler-stop` | CUDA | |

mod api;
mod rows;
mod subject;

pub use api::Api;
pub(crate) use api::on_apis;
pub use rows::Rows;
pub use subject::Subject;

/// Frames for `--frame-marker b`. Frame `n` has `a:n+1`, and before that what `extra` gives it.
pub fn marked_frames(frames: u32, extra: &[(u32, &str)]) -> String {
    let frame = |frame| {
        let words = extra.iter().filter(|word| word.0 == frame).map(|word| word.1);
        format!("{} a:{} b submit ", Vec::from_iter(words).join(" "), frame + 1)
    };
    (0..frames).map(frame).collect()
}

/// Cycles of three batches. Cycle `n` has `a:n+1`.
pub fn cycles(count: u32) -> String {
    (1..=count).map(|groups| format!("upload submit a:{groups} submit readback submit ")).collect()
}
