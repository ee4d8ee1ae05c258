//! Counts commands as they are submitted in a profiled run, as lines of `KIND COUNT`.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::sync::Mutex;

use vulkanalia_sys::{self as vk, CommandBuffer as Cmd, Handle};

use crate::hook::{Next, hooks, items};
use crate::turns::in_turn;
use crate::{FOLDER, has_trick, journal};

type Tally = BTreeMap<&'static str, u64>;
/// An argument that is only passed on: a pointer, or else a handle or a size.
type Ptr = *const c_void;

static RECORDED: Mutex<BTreeMap<usize, Tally>> = Mutex::new(BTreeMap::new());

/// A command from after the probe's time, which a layer further down offers.
pub static UNKNOWN: Next<unsafe extern "system" fn(Cmd, u64, f32)> = Next::new();
const UNKNOWN_ARGUMENTS: (u64, f32) = (0x0123_4567_89ab_cdef, 1.5);

pub extern "system" fn unknown(cmd: Cmd, integer: u64, float: f32) {
    assert_eq!((integer, float), UNKNOWN_ARGUMENTS, "the arguments were changed on the way");
    add(cmd, "unknown", 1);
}

fn add(cmd: Cmd, kind: &'static str, count: u64) {
    *RECORDED.lock().unwrap().entry(cmd.as_raw()).or_default().entry(kind).or_default() += count;
}

fn recorded_in(cmd: Cmd) -> Tally {
    RECORDED.lock().unwrap().get(&cmd.as_raw()).cloned().unwrap_or_default()
}

fn note(cmd: Cmd, kind: &'static str, forward: impl Fn()) {
    add(cmd, kind, 1);
    forward();
    if kind == "transfer" && has_trick("hazard-when-profiled") && is_profiled() {
        // The same write again, with no barrier between.
        forward();
    }
    if kind == "dispatch" && has_trick("call-unknown") {
        add(cmd, "unknown", 1);
        // SAFETY: the buffer is being recorded, and this is the command's signature.
        unsafe { UNKNOWN.get()(cmd, UNKNOWN_ARGUMENTS.0, UNKNOWN_ARGUMENTS.1) };
    }
}

fn is_profiled() -> bool {
    std::env::var_os("GPUTIME_TRACE").is_some()
}

fn write(counts: impl IntoIterator<Item = (&'static str, u64)>) {
    if !is_profiled() {
        return;
    }
    let lines: String = counts.into_iter().map(|(kind, n)| format!("{kind} {n}\n")).collect();
    let mut file = File::options().create(true).append(true).open(FOLDER.join("tally")).unwrap();
    file.write_all(lines.as_bytes()).unwrap();
}

/// The journal gets the number of workgroups, of a submission that dispatches or copies.
fn submit(buffers: impl Iterator<Item = Cmd>, forward: impl Fn() -> vk::Result) -> vk::Result {
    let counts: Vec<_> = buffers.flat_map(recorded_in).collect();
    let total = |kind| counts.iter().filter(|it| it.0 == kind).map(|it| it.1).sum::<u64>();
    if total("dispatch") + total("transfer") > 0 {
        journal::write(&total("workgroup").to_string());
    }
    write(counts);
    journal::unless_lost(in_turn(forward))
}

hooks! { wrap, forward;
    "vkBeginCommandBuffer"(cmd: Cmd, info: Ptr) -> vk::Result => {
        RECORDED.lock().unwrap().remove(&cmd.as_raw());
        forward()
    },
    "vkCmdExecuteCommands"(cmd: Cmd, count: u32, secondaries: *const Cmd) => {
        let inside = items(secondaries, count).iter().copied().flat_map(recorded_in);
        inside.for_each(|(kind, count)| add(cmd, kind, count));
        forward()
    },
    "vkQueueSubmit"(queue: Ptr, count: u32, infos: *const vk::SubmitInfo, fence: u64)
        -> vk::Result => {
        let buffers = items(infos, count).iter()
            .flat_map(|info| items(info.command_buffers, info.command_buffer_count));
        submit(buffers.copied(), forward)
    },
    "vkQueueSubmit2" | "vkQueueSubmit2KHR"
        (queue: Ptr, count: u32, infos: *const vk::SubmitInfo2, fence: u64) -> vk::Result => {
        let buffers = items(infos, count).iter()
            .flat_map(|info| items(info.command_buffer_infos, info.command_buffer_info_count));
        submit(buffers.map(|info| info.command_buffer), forward)
    },
    "vkQueuePresentKHR"(queue: Ptr, info: Ptr) -> vk::Result => {
        write([("present", 1)]);
        forward()
    },

    "vkCmdWriteTimestamp"(cmd: Cmd, stage: u32, pool: u64, query: u32)
        => note(cmd, "timestamp", forward),
    "vkCmdWriteTimestamp2" | "vkCmdWriteTimestamp2KHR"(cmd: Cmd, stage: u64, pool: u64, query: u32)
        => note(cmd, "timestamp", forward),

    "vkCmdDraw"(cmd: Cmd, a: u32, b: u32, c: u32, d: u32) => note(cmd, "draw", forward),
    "vkCmdDrawIndexed"(cmd: Cmd, a: u32, b: u32, c: u32, d: i32, e: u32)
        => note(cmd, "draw", forward),
    "vkCmdDrawIndirect"(cmd: Cmd, a: u64, b: u64, c: u32, d: u32) => note(cmd, "draw", forward),
    "vkCmdDispatch"(cmd: Cmd, x: u32, y: u32, z: u32) => {
        add(cmd, "workgroup", [x, y, z].map(u64::from).iter().product());
        note(cmd, "dispatch", forward)
    },
    "vkCmdDispatchIndirect"(cmd: Cmd, a: u64, b: u64) => note(cmd, "dispatch", forward),

    "vkCmdCopyBuffer"(cmd: Cmd, a: u64, b: u64, c: u32, d: Ptr) => note(cmd, "transfer", forward),
    "vkCmdCopyImage"(cmd: Cmd, a: u64, b: i32, c: u64, d: i32, e: u32, f: Ptr)
        => note(cmd, "transfer", forward),
    "vkCmdBlitImage"(cmd: Cmd, a: u64, b: i32, c: u64, d: i32, e: u32, f: Ptr, g: i32)
        => note(cmd, "transfer", forward),
    "vkCmdCopyBufferToImage"(cmd: Cmd, a: u64, b: u64, c: i32, d: u32, e: Ptr)
        => note(cmd, "transfer", forward),
    "vkCmdCopyImageToBuffer"(cmd: Cmd, a: u64, b: i32, c: u64, d: u32, e: Ptr)
        => note(cmd, "transfer", forward),
    "vkCmdUpdateBuffer"(cmd: Cmd, a: u64, b: u64, c: u64, d: Ptr) => note(cmd, "transfer", forward),
    "vkCmdFillBuffer"(cmd: Cmd, a: u64, b: u64, c: u64, d: u32) => note(cmd, "transfer", forward),
    "vkCmdClearColorImage"(cmd: Cmd, a: u64, b: i32, c: Ptr, d: u32, e: Ptr)
        => note(cmd, "transfer", forward),
}
