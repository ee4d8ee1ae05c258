//! Each command's type and count in a row.

use std::any::Any;

use gputime_trace::{EventType, Kind};
use vulkanalia::vk;

use super::array;
use super::command::{self, Command, by_type};
use crate::catalog::Traits;

/// `size` is the command's own, and `views` those of its pass.
///
/// # Safety
/// The arguments must be valid for the command.
pub unsafe fn describe<C: Command>(
    command: &C,
    kind: Kind,
    size: u64,
    views: u32,
    traits: Traits,
) -> (EventType, u64) {
    use EventType::*;
    let (vertices, invocations) =
        (size.saturating_mul(views.into()), size.saturating_mul(traits.local_size.into()));
    let instances = |count: u32, instances: u32| {
        (u64::from(count) * u64::from(instances)).saturating_mul(views.into())
    };
    // SAFETY: the caller vouches for the arrays.
    let known = unsafe {
        by_type! { command;
            Draw => |_| (Draw, vertices),
            DrawIndexed => |_| (DrawIndexed, vertices),
            DrawMultiEXT => |it| {
                let first = array(it.vertex_info, it.draw_count.min(1)).first();
                (DrawMulti, first.map_or(0, |first| instances(first.vertex_count, it.instance_count)))
            },
            DrawMultiIndexedEXT => |it| {
                let first = array(it.index_info, it.draw_count.min(1)).first();
                (DrawIndexedMulti, first.map_or(0, |first| instances(first.index_count, it.instance_count)))
            },
            DrawIndirect => |it| (DrawIndirect, it.draw_count.into()),
            DrawIndexedIndirect => |it| (DrawIndexedIndirect, it.draw_count.into()),
            DrawIndirectCount => |_| (DrawIndirectCount, 0),
            DrawIndexedIndirectCount => |_| (DrawIndexedIndirectCount, 0),
            DrawIndirectByteCountEXT => |it| (DrawIndirectByteCount, instances(1, it.instance_count)),
            DrawMeshTasksIndirectEXT | DrawMeshTasksIndirectNV => |it| (DrawMeshIndirect, it.draw_count.into()),
            DrawClusterIndirectHUAWEI => |_| (DrawMeshIndirect, 1),
            DrawMeshTasksIndirectCountEXT | DrawMeshTasksIndirectCountNV => |_| (DrawMeshIndirectCount, 0),
            DispatchIndirect => |_| (ComputeIndirect, 0),
            TraceRaysIndirectKHR | TraceRaysIndirect2KHR => |_| (TraceRaysIndirect, 0),
            BlitImage | BlitImage2 | ResolveImage | ResolveImage2 => |_| (Blit, 0),
            ClearDepthStencilImage => |_| (DepthClear, 0),
            ClearAttachments => |it| {
                let is_color = |one: &vk::ClearAttachment| one.aspect_mask.contains(vk::ImageAspectFlags::COLOR);
                (if array(it.attachments, it.attachment_count).iter().any(is_color) { ColorClear } else { DepthClear }, 0)
            },
            BuildAccelerationStructuresKHR | BuildAccelerationStructuresIndirectKHR => |it| (Build, it.info_count.into()),
            BuildAccelerationStructureNV => |_| (Build, 1),
            BuildClusterAccelerationStructureIndirectNV | BuildPartitionedAccelerationStructuresNV => |_| (Build, 0),
            ExecuteGeneratedCommandsEXT | ExecuteGeneratedCommandsNV => |_| (Generated, 0),
            DecodeVideoKHR => |_| (DecodeVideo, 0),
            EncodeVideoKHR => |_| (EncodeVideo, 0),
        }
    };
    known.unwrap_or(match kind {
        Kind::Mesh => (DrawMesh, size),
        Kind::Dispatch => (Compute, invocations),
        Kind::Rays => (TraceRays, size),
        Kind::Copy => (Copy, 0),
        Kind::Clear => (ColorClear, 0),
        _ => (Other, 0),
    })
}

/// A multi-draw as one command for each of its draws. Empty for any other command.
///
/// # Safety
/// The arguments must be valid for the command.
pub unsafe fn sub_draws<C: Command>(command: &C) -> Vec<C> {
    let counts = by_type! { command; DrawMultiEXT | DrawMultiIndexedEXT => |it| (it.draw_count, it.stride), };
    let (draws, stride) = counts.unwrap_or_default();
    let sub_draw = |index| {
        let (mut one, offset) = (*command, index as usize * stride as usize);
        let any: &mut dyn Any = &mut one;
        // SAFETY: the array has this many entries, this far apart.
        unsafe {
            if let Some(it) = any.downcast_mut::<command::DrawMultiEXT>() {
                (it.draw_count, it.vertex_info) = (1, it.vertex_info.byte_add(offset));
            } else if let Some(it) = any.downcast_mut::<command::DrawMultiIndexedEXT>() {
                (it.draw_count, it.index_info) = (1, it.index_info.byte_add(offset));
            }
        }
        one
    };
    (0..draws).map(sub_draw).collect()
}

/// Where generated commands find their shaders, unless the GPU chooses those too.
///
/// # Safety
/// The arguments must be valid for the command.
#[inline(always)]
pub unsafe fn generated_bind_point<C: Command>(command: &C) -> Option<vk::PipelineBindPoint> {
    use vk::{Handle, PipelineBindPoint as Point, ShaderStageFlags as Stages};
    // SAFETY: the caller vouches for the structs.
    let point = unsafe {
        by_type! { command;
            ExecuteGeneratedCommandsNV => |it| Some((*it.generated_commands_info).pipeline_bind_point),
            ExecuteGeneratedCommandsEXT => |it| {
                let info = &*it.generated_commands_info;
                info.indirect_execution_set.is_null().then_some(match info.shader_stages {
                    stages if stages.intersects(Stages::ALL_GRAPHICS | Stages::MESH_EXT) => Point::GRAPHICS,
                    stages if stages.contains(Stages::COMPUTE) => Point::COMPUTE,
                    _ => Point::RAY_TRACING_KHR,
                })
            },
        }
    };
    point.flatten()
}
