//! The records. They are stored by position, so a change to a released type, other than a new
//! last variant, needs a new format version.

use serde::{Deserialize, Serialize};

use crate::named::named;
use crate::units::*;
use crate::{Bindings, Executables, Origin, Rows, SiteCounters, Stacks};

/// One fact from the probe. A segment opens with [`Record::Process`] and defines every id before
/// using it. An id that lasts for the file may be defined again, and the newest definition holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Process(Process),
    Device(Device),
    Queue(Queue),
    Program(Program),
    Site(Site),
    Label(Label),
    Pass(Pass),
    Key(Key),
    Thread(Thread),
    Counts(Counts),
    MarkerCost(MarkerCost),
    Timings(Timings),
    Frames(Frames),
    HostTime(HostTime),
    /// Submissions not yet seen to finish, oldest first. Replaces the previous list.
    InFlight(Vec<Unfinished>),
    Loss(Loss),
    Progress(Progress),
    /// The process is exiting, and everything so far is written. A file is whole if it ends
    /// with this; exit handlers that use the GPU add more records and another `End`.
    End,
    Completion(Completion),
    Launch(Launch),
    /// The bytes that copies and fills moved. Each key is also in the [`Record::Counts`] of the
    /// same frames.
    Bytes(Counts),
    Notice(Notice),
    QueueTraits(QueueTraits),
    Enqueued(Enqueued),
    /// Certain samples that each cover as many executions as the second list says. One that
    /// covers none adds to the time of those before it.
    Runs(Timings, Vec<u32>),
    Rows(Rows),
    Executables(Executables),
    /// A flight recorder has dropped what was submitted before this time.
    DroppedBefore(Nanos),
    Bindings(Bindings),
    Counters(SiteCounters),
    Origin(Origin),
    Stacks(Stacks),
}

named! {
    /// What is timed: a sample of the commands, or everything in pieces of some size.
    Mode {
        Sample = "sample",
        Command = "command",
        Shader = "shader",
        Pass = "pass",
        Submit = "submit",
        Frame = "frame",
    }
}

named! {
    Api {
        Vulkan = "vulkan",
        Cuda = "cuda",
        Hip = "hip",
        OpenCl = "opencl",
        Gl = "gl",
    }
}

impl Api {
    /// Its queues are streams, which take commands one by one. Such commands are in
    /// [`ClassId::DIRECT`], and only the launch of a graph is a submission.
    pub fn has_streams(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip | Self::OpenCl)
    }
}

named! {
    /// What a command does.
    Kind {
        Draw = "draw",
        Mesh = "mesh",
        Dispatch = "dispatch",
        Rays = "rays",
        Copy = "copy",
        Clear = "clear",
        /// No site has this kind: it is for the report rows of opaque passes.
        Pass = "pass",
        Other = "other",
        /// As `Pass`, on a stream: a graph that is timed only as a whole.
        Graph = "graph",
        Map = "map",
    }
}

named! {
    /// A shader stage, under its customary short name.
    Stage {
        Vertex = "vs",
        TessellationControl = "tcs",
        TessellationEvaluation = "tes",
        Geometry = "gs",
        Task = "ts",
        Mesh = "ms",
        Fragment = "fs",
        Compute = "cs",
        RayGeneration = "rgen",
        /// Any other ray tracing stage, or one that we do not know.
        Other = "shader",
    }
}

named! {
    /// A family of host calls that can leave the GPU without work.
    HostCall {
        Compile = "compile",
        Allocate = "allocate",
        Wait = "wait",
        Acquire = "acquire",
        Present = "present",
        /// Loading modules and kernels, and instantiating graphs.
        Load = "load",
        /// Copies that can block until the GPU has made them.
        Copy = "copy",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub host: String,
    pub command: Vec<String>,
    /// When the probe started, on the wall clock. Every time in the file counts from here.
    pub started_unix_ns: u64,
    pub mode: Mode,
    pub budget_pct: f32,
}

/// A logical device. Several can stand on one GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    pub api: Api,
    pub name: String,
    pub driver: String,
    /// Tells GPUs of the same name apart.
    pub uuid: [u8; 16],
    /// The names that the program gave itself and its engine, or empty.
    pub application: String,
    pub engine: String,
    /// False where the driver defers draws, so that only whole passes have true times.
    pub times_draws: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub id: QueueId,
    pub device: DeviceId,
    pub family: u32,
    pub index: u32,
    /// The program's debug name for it.
    pub name: Option<String>,
    /// Why nothing on this queue is timed, if so. Its commands are still counted.
    pub untimed: Option<String>,
}

/// How a queue differs from the usual. It follows the queue's definition.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueTraits {
    pub queue: QueueId,
    /// Its commands may run together, so their sum only bounds its busy time.
    pub out_of_order: bool,
    /// Its markers are those that programs use themselves, so medians keep the markers' cost.
    pub shows_readings: bool,
}

/// What a command runs: a pipeline, a set of shader objects, or a fixed operation such as a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub id: ProgramId,
    /// The debug name, a kernel's name as the driver has it (so perhaps mangled), or the
    /// command's name for a fixed operation.
    pub name: Option<String>,
    /// Covers the shaders and their specialisation, and is the same in every run.
    pub hash: u64,
    /// Empty for a fixed operation, and for a pipeline made from a driver's binary.
    pub shaders: Vec<Shader>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shader {
    pub stage: Stage,
    /// Of the code, or of the identifier that stands in for it.
    pub hash: u64,
    pub entry_point: String,
    /// The module's debug name, else the source file named in its code.
    pub name: Option<String>,
}

impl Shader {
    /// What users know it by. It is the same in every run, and for every specialisation.
    pub fn id(&self) -> ShaderId {
        ShaderId::of(&[
            &self.hash.to_le_bytes(),
            self.stage.name().as_bytes(),
            self.entry_point.as_bytes(),
        ])
    }
}

/// Commands that are expected to take about the same time, and are sampled at one rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub id: SiteId,
    pub api: Api,
    pub kind: Kind,
    pub program: ProgramId,
    pub size: SizeClass,
}

/// How a site's kernel is launched. It follows the site's definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub site: SiteId,
    /// In OpenCL, the global and the local work size. A local size of zeroes is the driver's choice.
    pub grid: [u64; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// The kernel has too many shapes for each to be a site. These are of the site's first launch.
    pub varies: bool,
    pub registers: Option<u32>,
    pub static_shared_bytes: Option<u32>,
    /// The part of a multiprocessor's threads that can be resident at once, from 0 to 1.
    pub occupancy: Option<f32>,
}

/// The last step of a label path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub id: LabelId,
    pub parent: Option<LabelId>,
    pub text: String,
}

/// Render pass instances that look alike. On a stream it is always opaque: the launches of a graph
/// whose nodes cannot be timed, with the number of its commands as `width`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub id: PassId,
    /// The debug name of the render pass, or else of its framebuffer.
    pub name: Option<String>,
    /// The labels open when it began.
    pub label: Option<LabelId>,
    pub width: u32,
    pub height: u32,
    /// The program of its first draw.
    pub first_program: Option<ProgramId>,
    /// Nothing inside it is timed, because the driver defers draws or it holds no command. The
    /// pass then stands in for its contents, as a row of kind `pass`.
    pub opaque: bool,
}

/// What is counted and timed under one id.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub id: KeyId,
    pub subject: Subject,
    pub queue: QueueId,
    /// The class of the submission that is, or holds, the subject.
    pub class: ClassId,
    pub label: Option<LabelId>,
    /// The pass that is, or holds, the subject.
    pub pass: Option<PassId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    /// One batch of work on a queue, without its semaphore waits. On one queue these never
    /// overlap, so they add up to its busy time.
    Submission,
    Pass,
    Command(SiteId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub id: ThreadId,
    pub name: String,
}

/// Exact numbers of executions, noted when submitted. Records add up, also within one frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// The earliest and latest submit time, both in one slice.
    pub first_submitted: Nanos,
    pub last_submitted: Nanos,
    /// A frame's number is the number of frames that ended before it.
    pub first_frame: u64,
    /// Each of this many consecutive frames had all of `counts`.
    pub frames: u32,
    pub counts: Vec<(KeyId, u64)>,
}

/// How much too long a pair of markers reads. It holds for the samples that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MarkerCost {
    pub queue: QueueId,
    /// For commands inside a pass; otherwise for all other samples.
    pub in_pass: bool,
    pub cost_ns: f32,
    /// Half the width of the range in which the true cost lies. It does not average out.
    pub uncertainty_ns: f32,
}

impl MarkerCost {
    /// What a command took if its markers read `duration`, and how far off that may be.
    ///
    /// Inside a pass a marker is pipelined with the draws: its cost adds to a draw that is short,
    /// and hides behind one that is long. The part that is taken off is then wholly in doubt.
    pub fn correct(&self, duration: Nanos) -> (f64, f64) {
        let (read, cost) = (duration.0 as f64, f64::from(self.cost_ns));
        let showing = if self.in_pass && read > cost { cost * cost / read } else { cost };
        let doubt = if self.in_pass { showing } else { 0.0 };
        (read - showing, f64::from(self.uncertainty_ns) + doubt)
    }
}

/// Samples from one submission that were drawn together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timings {
    pub submitted: Nanos,
    pub frame: u64,
    /// The probability of the draw that all the samples depended on; 1 if they are independent.
    pub shared_probability: f32,
    /// The time from which the first sample's `start_delta_ns` counts.
    pub origin: Nanos,
    /// The GPU's clock was placed on the host's by bounds alone. Durations are not affected.
    pub approximate_origin: bool,
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub key: KeyId,
    /// Its start, less the start of the sample before it.
    pub start_delta_ns: i64,
    /// With the [`MarkerCost`] still in it.
    pub duration: Nanos,
    /// The probability with which it was drawn, the shared draw included. Never zero.
    pub probability: f32,
}

/// More about a timed OpenCL command. It follows the [`Timings`] that hold its one sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enqueued {
    /// From queued to submitted, and from submitted to started. Absent if the driver's times are
    /// out of order.
    pub waits: Option<[Nanos; 2]>,
    /// As in [`Launch`], and zeroes for a command that is no kernel.
    pub global_size: [u64; 3],
    pub local_size: [u32; 3],
}

/// The ends of consecutive frames: the times at which each present was called.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    pub first_frame: u64,
    /// The end of the frame before `first_frame`; absent for frame 0, which includes loading.
    pub previous_end: Option<Nanos>,
    pub ends: Vec<Nanos>,
}

/// The time that one thread spent in one family of calls, in one frame and slice. A call belongs
/// to the frame and slice in which it returned, so a present delays the frame after the one that
/// it shows. Records add up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostTime {
    pub thread: ThreadId,
    pub call: HostCall,
    pub slice: Slice,
    pub frame: u64,
    pub calls: u64,
    pub total: Nanos,
    pub longest: Nanos,
}

impl HostTime {
    pub fn of_one_call(
        thread: ThreadId,
        call: HostCall,
        slice: Slice,
        frame: u64,
        took: Nanos,
    ) -> Self {
        Self { thread, call, slice, frame, calls: 1, total: took, longest: took }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub queue: QueueId,
    pub submitted: Nanos,
    pub frame: u64,
    pub waits_on_semaphore: bool,
    /// Its first few distinct commands and their counts, in order.
    pub commands: Vec<(KeyId, u64)>,
    /// All of its commands.
    pub command_count: u64,
    /// Later unfinished submissions on this queue that are left off the list.
    pub followed_by: u64,
}

/// The latest time at which the program had to wait for a queue's work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub queue: QueueId,
    pub frame: u64,
    pub at: Nanos,
}

/// Something that the trace should hold and does not. Records add up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub cause: LossCause,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LossCause {
    /// Records that could not be written, with the system's reason.
    WriteFailed(String),
    /// Submissions not counted, because the collector fell too far behind.
    Backlog,
    /// Samples not taken, because the driver refused us queries, memory or a command buffer.
    NoMarkers,
    /// Samples whose end was read before their start.
    BadTimestamps,
    /// Samples never read, because the device was lost.
    DeviceLost,
    /// Commands that were counted but had no chance of being timed, because their reusable
    /// command buffer could not be copied. Names what was in the way.
    NoTwin(String),
    /// Faults in the probe itself, with the message.
    Internal(String),
    /// Entry points or libraries that we could not hook, so that their work is not counted.
    Unhooked(String),
    /// Records that CUPTI dropped. Their commands are still counted.
    CuptiDropped,
    /// Launches of graphs with conditional nodes, whose bodies ran an unknown number of times.
    ConditionalNodes,
    /// Files of shaders or of their disassembly that could not be saved, with the reason.
    NotSaved(String),
}

/// Something that readers should know, though nothing is lost. Records add up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub topic: Topic,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    /// Only these frames were recorded. `count` is absent where the window has no end.
    Window { start: u64, count: Option<u64> },
    /// [`Mode::Command`] took its times from this CUPTI library.
    Cupti(String),
    /// [`Mode::Command`] on CUDA used event pairs, for this reason.
    NoCupti(String),
    /// Samples thrown away, as the GPU may have waited for the host between their markers.
    UpperBounds,
    /// Launches of graphs that could be timed only as a whole, for this reason.
    WholeGraphs(String),
    /// Commands that were drawn and have no time, for this reason.
    Untimed(String),
    /// Recording was limited to some seconds.
    Period { delay: Nanos, duration: Option<Nanos> },
    /// Windows of a sampled run in which everything was timed.
    Closeups(Mode),
    /// Frames that ended while nothing was recorded.
    SkippedFrames,
    /// Times that a capture tool was started.
    Captures,
    /// Times that it could not be, for this reason.
    NoCapture(String),
    /// Pipelines or shader objects for which the driver gave no statistics, for this reason.
    NoStatistics(String),
    /// Bindings were asked for.
    Bindings,
    /// Some counters were not collected, for this reason, which has the remedy.
    NoCounters(String),
    /// Nanoseconds of the program's time that went on counters.
    CountersTook,
    /// Stacks are without these frames, for the reason that follows.
    StacksLack(String),
}

/// Closes each write. Figures are totals since the probe started.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub now: Nanos,
    /// GPU time added by markers and by the overlap that they broke.
    pub gpu_overhead: Nanos,
    /// Time spent on the program's threads while the GPU had no work queued to hide it.
    pub host_overhead: Nanos,
}
