//! Building acceleration structures, and tracing rays through them.

use anyhow::Result;
use vulkanalia::vk::{
    KhrAccelerationStructureExtensionDeviceCommands, KhrRayTracingPipelineExtensionDeviceCommands,
};

use super::arguments::with_scratch;
use super::*;
use crate::shaders::{RAYS_GENERATE, RAYS_HIT, RAYS_MISS};

/// The largest alignment that a device may ask of scratch memory or a shader table.
const ALIGNMENT: u64 = 256;
const TRIANGLE: [f32; 9] = [0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 1.0, 1.0];
const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

/// An acceleration structure of one primitive.
struct Structure {
    handle: vk::AccelerationStructureKHR,
    level: vk::AccelerationStructureTypeKHR,
    geometry: vk::AccelerationStructureGeometryKHR,
    scratch: u64,
}

pub fn run(indirect: bool) -> Result<()> {
    let mut features =
        vec![Feature::DEVICE_ADDRESS, Feature::ACCELERATION_STRUCTURE, Feature::RAY_TRACING];
    features.extend(indirect.then_some(Feature::INDIRECT_RAYS));
    let gpu = &Gpu::new(&features)?;
    let triangle = Structure::triangle(gpu)?;
    let scene = Structure::instance_of(gpu, &triangle)?;
    let sums = gpu.host_buffer(&[0; 2])?;
    let layout = gpu.new_layout(&[
        vk::DescriptorType::STORAGE_BUFFER,
        vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
    ])?;
    let set =
        gpu.descriptor_set(layout, &[Binding::Buffer(sums.handle), Binding::Scene(scene.handle)])?;
    let pipeline = gpu.name(pipeline(gpu, layout)?, "rays")?;
    let table = |group| shader_table(gpu, pipeline, group);
    let tables = [table(0)?, table(1)?, table(2)?, Default::default()];
    let size = place(gpu, &[2, 1, 1])?;
    run_both_ways(gpu, |cmd| unsafe {
        triangle.build(gpu, cmd);
        scene.build(gpu, cmd);
        let point = vk::PipelineBindPoint::RAY_TRACING_KHR;
        gpu.cmd_bind_pipeline(cmd, point, pipeline);
        gpu.bind_set(cmd, point, layout, set);
        with_scratch(tables, |[generate, miss, hit, callable]| match indirect {
            true => gpu.cmd_trace_rays_indirect_khr(cmd, generate, miss, hit, callable, size),
            false => gpu.cmd_trace_rays_khr(cmd, generate, miss, hit, callable, 2, 1, 1),
        });
        gpu.barrier(cmd);
    })?;
    check("rays", &sums.read(), &[RUNS * 100, RUNS])
}

/// Puts words at an aligned address in a new buffer.
fn place(gpu: &Gpu, words: &[u32]) -> Result<u64> {
    let buffer = gpu.host_buffer(&vec![0; words.len() + ALIGNMENT as usize / 4])?;
    let start = gpu.address(buffer.handle);
    let aligned = start.next_multiple_of(ALIGNMENT);
    buffer.write((aligned - start) as usize / 4, words);
    Ok(aligned)
}

fn pipeline(gpu: &Gpu, layout: Layout) -> Result<vk::Pipeline> {
    let stages = [gpu.stage(RAYS_GENERATE)?, gpu.stage(RAYS_MISS)?, gpu.stage(RAYS_HIT)?];
    let empty = vk::RayTracingShaderGroupCreateInfoKHR::builder()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let hit = empty.type_(vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP);
    let groups = [empty.general_shader(0), empty.general_shader(1), hit.closest_hit_shader(2)];
    let infos = [vk::RayTracingPipelineCreateInfoKHR::builder()
        .stages(&stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(1)
        .layout(layout.handle)];
    let (now, no_cache) = Default::default();
    let (made, _) = unsafe { gpu.create_ray_tracing_pipelines_khr(now, no_cache, &infos, None) }?;
    Ok(gpu.own(made[0], Device::destroy_pipeline))
}

fn shader_table(
    gpu: &Gpu,
    pipeline: vk::Pipeline,
    group: u32,
) -> Result<vk::StridedDeviceAddressRegionKHR> {
    // The specification fixes the size of a handle.
    let mut handle = [0; 32];
    unsafe { gpu.get_ray_tracing_shader_group_handles_khr(pipeline, group, 1, &mut handle) }?;
    let words: Vec<_> = handle.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    let size = handle.len() as u64;
    Ok(vk::StridedDeviceAddressRegionKHR {
        device_address: place(gpu, &words)?,
        stride: size,
        size,
    })
}

impl Structure {
    fn triangle(gpu: &Gpu) -> Result<Self> {
        let device_address = place(gpu, &TRIANGLE.map(f32::to_bits))?;
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::builder()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(vk::DeviceOrHostAddressConstKHR { device_address })
            .vertex_stride(12)
            .max_vertex(2)
            .index_type(vk::IndexType::NONE_KHR)
            .build();
        let data = vk::AccelerationStructureGeometryDataKHR { triangles };
        let level = vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL;
        Self::new(gpu, level, vk::GeometryTypeKHR::TRIANGLES, data)
    }

    fn instance_of(gpu: &Gpu, bottom: &Self) -> Result<Self> {
        const VISIBLE_TO_ALL_RAYS: u32 = 0xFF << 24;
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::builder()
            .acceleration_structure(bottom.handle);
        let target = unsafe { gpu.get_acceleration_structure_device_address_khr(&info) };
        let mut instance = IDENTITY.map(f32::to_bits).to_vec();
        instance.extend([VISIBLE_TO_ALL_RAYS, 0, target as u32, (target >> 32) as u32]);
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::builder()
            .data(vk::DeviceOrHostAddressConstKHR { device_address: place(gpu, &instance)? })
            .build();
        let data = vk::AccelerationStructureGeometryDataKHR { instances };
        let level = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
        Self::new(gpu, level, vk::GeometryTypeKHR::INSTANCES, data)
    }

    fn new(
        gpu: &Gpu,
        level: vk::AccelerationStructureTypeKHR,
        geometry_type: vk::GeometryTypeKHR,
        data: vk::AccelerationStructureGeometryDataKHR,
    ) -> Result<Self> {
        let geometry = vk::AccelerationStructureGeometryKHR::builder()
            .geometry_type(geometry_type)
            .geometry(data)
            .flags(vk::GeometryFlagsKHR::OPAQUE)
            .build();
        let geometries = [geometry];
        let plan = vk::AccelerationStructureBuildGeometryInfoKHR::builder()
            .type_(level)
            .geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        unsafe {
            gpu.get_acceleration_structure_build_sizes_khr(on_device, &plan, &[1], &mut sizes)
        };
        let info = vk::AccelerationStructureCreateInfoKHR::builder()
            .buffer(gpu.device_buffer(sizes.acceleration_structure_size)?)
            .size(sizes.acceleration_structure_size)
            .type_(level);
        let handle = unsafe { gpu.create_acceleration_structure_khr(&info, None) }?;
        gpu.own(handle, Device::destroy_acceleration_structure_khr);
        let scratch = gpu.address(gpu.device_buffer(sizes.build_scratch_size + ALIGNMENT)?);
        Ok(Self { handle, level, geometry, scratch: scratch.next_multiple_of(ALIGNMENT) })
    }

    fn build(&self, gpu: &Gpu, cmd: Cmd) {
        let range = vk::AccelerationStructureBuildRangeInfoKHR::builder().primitive_count(1);
        with_scratch([self.geometry], |geometries| {
            let info = vk::AccelerationStructureBuildGeometryInfoKHR::builder()
                .type_(self.level)
                .dst_acceleration_structure(self.handle)
                .geometries(geometries)
                .scratch_data(vk::DeviceOrHostAddressKHR { device_address: self.scratch });
            with_scratch([range.build()], |ranges| unsafe {
                let build = gpu.commands().cmd_build_acceleration_structures_khr;
                build(cmd, 1, &*info, &ranges.as_ptr());
            });
        });
        gpu.barrier(cmd);
    }
}
