//! The timeline of an exhaustive mode, as INTEL_MEASURE divides it.

use serde::{Deserialize, Serialize};

use crate::named::named;
use crate::{Mode, ProgramId, QueueId};

named! {
    /// What a row starts with, under INTEL_MEASURE's name where it has one.
    EventType {
        Draw = "draw",
        DrawIndexed = "draw indexed",
        DrawMulti = "draw multi",
        DrawIndexedMulti = "draw indexed multi",
        DrawIndirect = "draw indirect",
        DrawIndexedIndirect = "draw indexed indirect",
        DrawIndirectCount = "draw indirect count",
        DrawIndexedIndirectCount = "draw indexed indirect count",
        DrawIndirectByteCount = "draw indirect byte count",
        DrawMesh = "draw mesh",
        DrawMeshIndirect = "draw mesh indirect",
        DrawMeshIndirectCount = "draw mesh indirect count",
        Compute = "compute",
        ComputeIndirect = "compute indirect",
        TraceRays = "trace rays",
        TraceRaysIndirect = "trace rays indirect",
        Copy = "copy",
        Blit = "blit",
        ColorClear = "slow color clear",
        DepthClear = "slow depth clear",
        Build = "build acceleration structure",
        Generated = "generated commands",
        DecodeVideo = "decode video",
        EncodeVideo = "encode video",
        /// A graph that was timed only as a whole.
        Graph = "graph",
        /// It has the time of the rows that follow it, whose draws the driver ran together.
        RenderPass = "render pass",
        Other = "other",
    }
}

/// Rows of one queue and frame, in the order in which they ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub queue: QueueId,
    pub mode: Mode,
    /// Where there is a swapchain, this counts acquires and not presents.
    pub frame: u64,
    pub tick_ns: f64,
    /// The queue's clock wraps at this width.
    pub tick_bits: u32,
    /// No later row continues the last one's batch.
    pub ends_batch: bool,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// It is a further part of the queue's last row.
    pub continues: bool,
    /// The row starts that are merged in it.
    pub events: u32,
    pub event: EventType,
    /// Vertices, invocations, rays or draws, by the type.
    pub count: u64,
    pub program: Option<ProgramId>,
    /// Serials from 1 within the process. `pass` is 0 outside one.
    pub batch: u64,
    pub pass: u64,
    /// 0 for the batch itself, and from 1 for the secondary command buffers that it runs.
    pub buffer: u32,
    pub framebuffer: u64,
    pub time: RowTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RowTime {
    Absent,
    /// In ticks. `gap` counts, with wrapping, from the end of the record's last such row or from 0.
    Gpu {
        gap: i64,
        length: u64,
    },
    /// When it was recorded, in nanoseconds of the host's monotonic clock.
    Host(u64),
}
