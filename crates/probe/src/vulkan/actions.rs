//! The commands that do work: their kind, their program and their size.

use gputime_trace::{Api, Kind, SizeClass};
use vulkanalia::vk::{self, Handle};

use super::bindings::Follow;
use super::command::{self, Command, Handler, Observe};
use super::counters::Surround;
use super::device::Device;
use super::recorder::{Recorder, Trailing};
use super::shaders::{OBJECT_STAGES, object_slot};
use super::{RawFn, array, events};
use crate::catalog::{Identity, Program, Site};
use crate::rows::Grain;
use crate::tally::Shape;

/// Where a command's program comes from.
#[derive(Clone, Copy)]
pub enum Runs {
    Graphics,
    Compute,
    Rays,
    /// It runs none of the program's shaders, and goes by this name.
    Fixed(&'static str),
}

use Runs::{Compute, Fixed, Graphics, Rays};

impl Runs {
    #[inline(always)]
    fn bind_point(self) -> Option<usize> {
        match self {
            Graphics => Some(0),
            Compute => Some(1),
            Rays => Some(2),
            Fixed(_) => None,
        }
    }

    #[inline(always)]
    fn at(bind_point: vk::PipelineBindPoint) -> Option<Self> {
        match bind_point {
            vk::PipelineBindPoint::GRAPHICS => Some(Graphics),
            vk::PipelineBindPoint::COMPUTE => Some(Compute),
            vk::PipelineBindPoint::RAY_TRACING_KHR => Some(Rays),
            _ => None,
        }
    }
}

#[inline(always)]
pub fn index_of(bind_point: vk::PipelineBindPoint) -> Option<usize> {
    Runs::at(bind_point).and_then(Runs::bind_point)
}

#[derive(Default)]
pub struct Bound {
    /// By bind point. `None` where shader objects are bound and no command has run since.
    programs: [Option<&'static Program>; 3],
    /// Compute comes last.
    shaders: Box<[vk::ShaderEXT; OBJECT_STAGES.len()]>,
}

impl Bound {
    pub fn clear(&mut self) {
        (self.programs, *self.shaders) = Default::default();
    }
    fn program(&mut self, device: &Device, runs: Runs) -> &'static Program {
        let (graphics, compute) = self.shaders.split_at(OBJECT_STAGES.len() - 1);
        let (slot, shaders) = match runs {
            Graphics => (0, graphics),
            Compute => (1, compute),
            Rays => (2, &[][..]),
            Fixed(name) => {
                let key = (name.as_ptr().addr() as u64) << 1;
                return device.session.catalog.shared_program(key, || Identity::named(name));
            }
        };
        self.programs[slot].get_or_insert_with(|| device.modules.program_of(device, shaders))
    }
}

pub trait Action: Command {
    const KIND: Kind;
    const RUNS: Runs;

    /// # Safety
    /// The arguments must be valid for the command.
    unsafe fn shape(&self) -> Shape;
}

struct Count;

impl Count {
    /// `TWIN` must be true unless the recorder is the program's own.
    #[inline(always)]
    unsafe fn untimed<C: Action, const TWIN: bool>(recorder: &mut Recorder, command: &C) -> bool {
        let program = C::RUNS.bind_point().and_then(|slot| recorder.bound.programs[slot]);
        // SAFETY: the caller vouches for the arguments.
        let shape = || unsafe { command.shape() };
        let missed =
            |site: &Site| !recorder.sampling || recorder.dice.skip_if_miss::<TWIN>(&site.rate);
        program.is_some_and(|program| recorder.tally.try_count(program, shape(), missed))
    }
}

impl<C: Action> Handler<C> for Count {
    const ENDS_TIMED: bool = true;
    const MAY_BE_TIMED: bool = true;
    #[inline(always)]
    unsafe fn try_quickly(recorder: &mut Recorder, command: &C) -> bool {
        // SAFETY: the caller's contract is the same.
        unsafe { Self::untimed::<C, false>(recorder, command) }
    }

    #[inline]
    unsafe fn handle(recorder: &mut Recorder, command: C, next: RawFn) {
        let buffer = recorder.handle;
        // SAFETY: the caller's contract is the same.
        unsafe {
            if recorder.trailing == Trailing::Nothing
                && Self::untimed::<C, true>(recorder, &command)
            {
                return command.call(next, buffer);
            }
            let runs = events::generated_bind_point(&command).and_then(Runs::at).unwrap_or(C::RUNS);
            let program = recorder.bound.program(&recorder.device, runs);
            if C::KIND == Kind::Copy && recorder.device.session.frames.are_cycles() {
                recorder.copies.extend(recorder.device.staging.ends_of(&command));
            }
            let shape = command.shape();
            let site = site_of(recorder, C::KIND, program, shape);
            match recorder.rows {
                Some(_) => recorder.command_in_rows(site, shape, command, next),
                None => recorder.command(site, shape, || command.call(next, buffer)),
            }
        }
    }
}

#[inline(always)]
fn site_of(
    recorder: &Recorder,
    kind: Kind,
    program: &'static Program,
    shape: Shape,
) -> &'static Site {
    let is_in_run = recorder.rows.as_ref().is_some_and(|rows| rows.log.grain == Grain::Run);
    let size = if is_in_run { SizeClass::UNKNOWN } else { shape.size() };
    recorder.device.session.catalog.site(Api::Vulkan, kind, program, size)
}

/// For a command that runs the bound shaders.
///
/// # Safety
/// The arguments must be valid for the command.
pub unsafe fn identify<C: Action>(recorder: &mut Recorder, command: &C) -> (&'static Site, Shape) {
    // SAFETY: the caller's contract is the same.
    let (shape, program) =
        (unsafe { command.shape() }, recorder.bound.program(&recorder.device, C::RUNS));
    (site_of(recorder, C::KIND, program, shape), shape)
}

impl<C: Action> Handler<C> for Follow {
    const ENDS_TIMED: bool = true;
    const MAY_BE_TIMED: bool = true;

    unsafe fn handle(recorder: &mut Recorder, command: C, next: RawFn) {
        // SAFETY: the caller's contract is the same.
        let (site, _) = unsafe {
            Count::handle(recorder, command, next);
            identify(recorder, &command)
        };
        let steps = recorder.tally.steps();
        if let (Some(tracker), Some(point)) = (&mut recorder.bindings, C::RUNS.bind_point()) {
            let session = recorder.device.session;
            session.guard(|| tracker.count(&session.binding_sets, point, site, steps));
        }
    }
}

impl Handler<command::BindPipeline> for Observe {
    #[inline(always)]
    unsafe fn try_quickly(recorder: &mut Recorder, command: &command::BindPipeline) -> bool {
        // SAFETY: a pipeline that is being bound is alive.
        let program = unsafe { recorder.device.pipelines.known_program(command.pipeline) };
        let slot = index_of(command.pipeline_bind_point);
        if let (Some(slot), Some(_)) = (slot, program) {
            recorder.bound.programs[slot] = program;
        }
        program.is_some()
    }

    unsafe fn handle(recorder: &mut Recorder, command: command::BindPipeline, next: RawFn) {
        // SAFETY: the caller's contract is the same.
        unsafe {
            if let Some(slot) = index_of(command.pipeline_bind_point) {
                recorder.bound.programs[slot] =
                    Some(recorder.device.pipelines.program(&recorder.device, command.pipeline));
            }
            command.call(next, recorder.handle);
        }
    }
}

impl Handler<command::BindShadersEXT> for Observe {
    unsafe fn handle(recorder: &mut Recorder, command: command::BindShadersEXT, next: RawFn) {
        // SAFETY: the caller's contract is the same.
        unsafe {
            let shaders = array(command.shaders, command.stage_count);
            for (index, &stage) in array(command.stages, command.stage_count).iter().enumerate() {
                if let Some(slot) = object_slot(stage) {
                    recorder.bound.shaders[slot] =
                        shaders.get(index).copied().unwrap_or(vk::ShaderEXT::null());
                    recorder.bound.programs[usize::from(stage == vk::ShaderStageFlags::COMPUTE)] =
                        None;
                }
            }
            command.call(next, recorder.handle);
        }
    }
}

const UNKNOWN: Shape = Shape::UNKNOWN;

#[inline(always)]
fn product<const N: usize>(factors: [u32; N]) -> Shape {
    let factor = |index| factors.get(index).copied().unwrap_or(1);
    Shape::product(factor(0), factor(1), factor(2))
}

/// The summed size of a command's regions.
unsafe fn total<T>(regions: *const T, count: u32, size: impl Fn(&T) -> u64) -> Shape {
    // SAFETY: the caller vouches for the array.
    Shape::total(unsafe { array(regions, count) }.iter().map(size).fold(0, u64::saturating_add))
}

fn texels(extent: vk::Extent3D) -> u64 {
    (u64::from(extent.width) * u64::from(extent.height)).saturating_mul(extent.depth.into())
}

fn texels_between([a, b]: [vk::Offset3D; 2]) -> u64 {
    texels(vk::Extent3D {
        width: a.x.abs_diff(b.x),
        height: a.y.abs_diff(b.y),
        depth: a.z.abs_diff(b.z),
    })
}

/// Lists commands as `Kind, program => commands, size`. Sizes are unsafe code that may assume
/// valid arguments. `Fixed` alone names each command after itself.
macro_rules! actions {
    (@runs Fixed, $command:ident) => { Fixed(<command::$command as Command>::NAME) };
    (@runs $runs:tt, $command:ident) => { $runs };
    ($($kind:ident, $runs:tt => $($command:ident)|+, |$it:pat_param| $size:expr;)*) => {
        $($(impl Action for command::$command {
            const KIND: Kind = Kind::$kind;
            const RUNS: Runs = actions!(@runs $runs, $command);

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn shape(&self) -> Shape {
                let $it = self;
                // SAFETY: the arguments are valid for the command.
                unsafe { $size }
            }
        })+)*

        pub fn add_hooks(hooks: &mut Vec<(&'static str, RawFn)>) {
            command::BindPipeline::hooks::<Observe>(hooks);
            command::BindShadersEXT::hooks::<Observe>(hooks);
            $($(command::$command::hooks::<Count>(hooks);)+)*
        }

        /// For `--bindings` and `--counters`, in place of the hooks of the commands that run shaders.
        pub fn add_shading_hooks(hooks: &mut Vec<(&'static str, RawFn)>, bindings: bool, counters: bool) {
            $($(if <command::$command as Action>::RUNS.bind_point().is_some() {
                match (bindings, counters) {
                    (false, false) => {}
                    (true, false) => command::$command::hooks::<Follow>(hooks),
                    (false, true) => command::$command::hooks::<Surround<Count>>(hooks),
                    (true, true) => command::$command::hooks::<Surround<Follow>>(hooks),
                }
            })+)*
        }
    };
}

// The second version of a transfer goes by the name of the first.
const COPY_BUFFER: Runs = Fixed(command::CopyBuffer::NAME);
const COPY_IMAGE: Runs = Fixed(command::CopyImage::NAME);
const BUFFER_TO_IMAGE: Runs = Fixed(command::CopyBufferToImage::NAME);
const IMAGE_TO_BUFFER: Runs = Fixed(command::CopyImageToBuffer::NAME);
const BLIT: Runs = Fixed(command::BlitImage::NAME);
const RESOLVE: Runs = Fixed(command::ResolveImage::NAME);

actions! {
    Draw, Graphics => Draw, |it| product([it.vertex_count, it.instance_count]);
    Draw, Graphics => DrawIndexed, |it| product([it.index_count, it.instance_count]);
    Draw, Graphics => DrawIndirect | DrawIndexedIndirect | DrawIndirectCount
        | DrawIndexedIndirectCount | DrawIndirectByteCountEXT | DrawMultiEXT | DrawMultiIndexedEXT,
        |_| UNKNOWN;

    Mesh, Graphics => DrawMeshTasksEXT | DrawClusterHUAWEI,
        |it| product([it.group_count_x, it.group_count_y, it.group_count_z]);
    Mesh, Graphics => DrawMeshTasksNV, |it| product([it.task_count]);
    Mesh, Graphics => DrawMeshTasksIndirectEXT | DrawMeshTasksIndirectCountEXT
        | DrawMeshTasksIndirectNV | DrawMeshTasksIndirectCountNV | DrawClusterIndirectHUAWEI,
        |_| UNKNOWN;

    Dispatch, Compute => Dispatch | DispatchBase,
        |it| product([it.group_count_x, it.group_count_y, it.group_count_z]);
    Dispatch, Compute => DispatchIndirect | DispatchTileQCOM, |_| UNKNOWN;
    Dispatch, Fixed => CuLaunchKernelNVX | DispatchDataGraphARM | SubpassShadingHUAWEI, |_| UNKNOWN;

    Rays, Rays => TraceRaysKHR | TraceRaysNV, |it| product([it.width, it.height, it.depth]);
    Rays, Rays => TraceRaysIndirectKHR | TraceRaysIndirect2KHR, |_| UNKNOWN;

    Copy, Fixed => CopyBuffer, |it| total(it.regions, it.region_count, |one| one.size);
    Copy, Fixed => CopyImage | ResolveImage,
        |it| total(it.regions, it.region_count, |one| texels(one.extent));
    Copy, Fixed => CopyBufferToImage | CopyImageToBuffer,
        |it| total(it.regions, it.region_count, |one| texels(one.image_extent));
    Copy, Fixed => BlitImage,
        |it| total(it.regions, it.region_count, |one| texels_between(one.dst_offsets));
    Copy, Fixed => UpdateBuffer, |it| Shape::total(it.data_size);
    Copy, COPY_BUFFER => CopyBuffer2, |it| {
        let info = &*it.copy_buffer_info;
        total(info.regions, info.region_count, |one| one.size)
    };
    Copy, COPY_IMAGE => CopyImage2, |it| {
        let info = &*it.copy_image_info;
        total(info.regions, info.region_count, |one| texels(one.extent))
    };
    Copy, RESOLVE => ResolveImage2, |it| {
        let info = &*it.resolve_image_info;
        total(info.regions, info.region_count, |one| texels(one.extent))
    };
    Copy, BUFFER_TO_IMAGE => CopyBufferToImage2, |it| {
        let info = &*it.copy_buffer_to_image_info;
        total(info.regions, info.region_count, |one| texels(one.image_extent))
    };
    Copy, IMAGE_TO_BUFFER => CopyImageToBuffer2, |it| {
        let info = &*it.copy_image_to_buffer_info;
        total(info.regions, info.region_count, |one| texels(one.image_extent))
    };
    Copy, BLIT => BlitImage2, |it| {
        let info = &*it.blit_image_info;
        total(info.regions, info.region_count, |one| texels_between(one.dst_offsets))
    };
    Copy, Fixed => CopyMemoryIndirectNV | CopyMemoryIndirectKHR | CopyMemoryToImageIndirectNV
        | CopyMemoryToImageIndirectKHR | CopyTensorARM | CopyAccelerationStructureKHR
        | CopyAccelerationStructureNV | CopyAccelerationStructureToMemoryKHR
        | CopyMemoryToAccelerationStructureKHR | CopyMicromapEXT | CopyMicromapToMemoryEXT
        | CopyMemoryToMicromapEXT, |_| UNKNOWN;

    Clear, Fixed => FillBuffer,
        |it| if it.size == vk::WHOLE_SIZE { UNKNOWN } else { Shape::total(it.size) };
    Clear, Fixed => ClearAttachments, |it| total(it.rects, it.rect_count, |one| {
        u64::from(one.rect.extent.width) * u64::from(one.rect.extent.height)
    });
    Clear, Fixed => ClearColorImage | ClearDepthStencilImage, |_| UNKNOWN;

    Other, Fixed => BuildAccelerationStructuresKHR | BuildAccelerationStructuresIndirectKHR
        | BuildAccelerationStructureNV | BuildClusterAccelerationStructureIndirectNV
        | BuildPartitionedAccelerationStructuresNV | BuildMicromapsEXT
        | ExecuteGeneratedCommandsEXT | ExecuteGeneratedCommandsNV
        | PreprocessGeneratedCommandsEXT | PreprocessGeneratedCommandsNV | DecompressMemoryEXT
        | DecompressMemoryIndirectCountEXT | DecompressMemoryNV | DecompressMemoryIndirectCountNV
        | ConvertCooperativeVectorMatrixNV | DecodeVideoKHR | EncodeVideoKHR | OpticalFlowExecuteNV,
        |_| UNKNOWN;
}
