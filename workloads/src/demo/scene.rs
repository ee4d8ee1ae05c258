//! The shadow pass and the main pass.

use anyhow::Result;

use crate::shaders::*;
use crate::vulkan::*;

/// Every object is a square grid with this many cells along a side.
const GRID_CELLS: u32 = 10;
const SHADOW_MAP_SIDE: u32 = 256;
const GROUND_TILES: [[f32; 3]; 4] =
    [[-4.0, 0.0, -4.0], [4.0, 0.0, -4.0], [-4.0, 0.0, 4.0], [4.0, 0.0, 4.0]];
const GRID_BINDING: vk::VertexInputBindingDescription = vk::VertexInputBindingDescription {
    binding: 0,
    stride: 8,
    input_rate: vk::VertexInputRate::VERTEX,
};
const GRID_ATTRIBUTE: vk::VertexInputAttributeDescription = vk::VertexInputAttributeDescription {
    location: 0,
    binding: 0,
    format: vk::Format::R32G32_SFLOAT,
    offset: 0,
};

pub struct Scene<'a> {
    pub color: Image,
    gpu: &'a Gpu,
    layout: Layout,
    set: vk::DescriptorSet,
    clock: vk::Buffer,
    vertices: vk::Buffer,
    indices: vk::Buffer,
    shadow_pass: Pass,
    main_pass: Pass,
    sky: vk::Pipeline,
    shadow_casters: Vec<Batch>,
    objects: Vec<Batch>,
}

/// Objects that share a pipeline.
struct Batch {
    label: &'static str,
    pipeline: vk::Pipeline,
    centres: Vec<[f32; 3]>,
}

impl<'a> Scene<'a> {
    pub fn new(gpu: &'a Gpu, width: u32, height: u32) -> Result<Self> {
        type Use = vk::ImageUsageFlags;
        let (size, shadow_size) = ([width, height, 1], [SHADOW_MAP_SIDE, SHADOW_MAP_SIDE, 1]);
        let color_use = Use::COLOR_ATTACHMENT | Use::SAMPLED;
        let depth_use = Use::DEPTH_STENCIL_ATTACHMENT | Use::SAMPLED;
        let color = gpu.image("scene color", vk::Format::R16G16B16A16_SFLOAT, size, color_use)?;
        let depth = gpu.image("scene depth", vk::Format::D16_UNORM, size, depth_use)?;
        let shadows = gpu.image("shadow map", vk::Format::D16_UNORM, shadow_size, depth_use)?;
        let shadow_plan = PassPlan { depth: Some(&shadows), ..Default::default() };
        let main_plan = PassPlan { color: Some(&color), depth: Some(&depth), ..Default::default() };

        let clock = gpu.device_buffer(4)?;
        let layout = gpu
            .new_layout(&[vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::SAMPLED_IMAGE])?;
        let bindings = [Binding::Buffer(clock), Binding::Sampled(shadows.view)];
        let mut scene = Self {
            color,
            gpu,
            layout,
            set: gpu.descriptor_set(layout, &bindings)?,
            clock,
            vertices: upload(gpu, &grid_vertices())?,
            indices: upload(gpu, &grid_indices())?,
            shadow_pass: gpu.pass("shadow pass", shadow_plan)?,
            main_pass: gpu.pass("main pass", main_plan)?,
            sky: vk::Pipeline::null(),
            shadow_casters: Vec::new(),
            objects: Vec::new(),
        };
        let backdrop = Raster {
            layout: layout.handle,
            pass: scene.main_pass.handle,
            color: Some(color.format),
            ..Default::default()
        };
        scene.sky = gpu.graphics_pipeline("sky", &[PAINT_COVER, SCENE_SKY], backdrop)?;
        let balls: Vec<_> = (0..12u8)
            .map(|i| [3 * (i % 4), 1, 3 * (i / 4)].map(f32::from))
            .map(|[x, y, z]| [x - 4.5, y, z - 3.0])
            .collect();
        scene.add_solid("balls", SCENE_BALL, &balls)?;
        scene.add_solid("terrain", SCENE_HILLS, &GROUND_TILES)?;
        Ok(scene)
    }

    pub fn add_water(&mut self) -> Result<()> {
        self.add("water", [SCENE_HILLS, SCENE_RIPPLED], &[[0.0, 0.1, -4.0]])
    }

    fn add_solid(
        &mut self,
        label: &'static str,
        shape: Shader,
        centres: &[[f32; 3]],
    ) -> Result<()> {
        let raster = self.raster(&self.shadow_pass, None);
        let pipeline = self.gpu.graphics_pipeline(&format!("{label} shadow"), &[shape], raster)?;
        self.shadow_casters.push(Batch { label, pipeline, centres: centres.to_vec() });
        self.add(label, [shape, SCENE_MATTE], centres)
    }

    fn add(
        &mut self,
        label: &'static str,
        shaders: [Shader; 2],
        centres: &[[f32; 3]],
    ) -> Result<()> {
        let raster = self.raster(&self.main_pass, Some(self.color.format));
        let pipeline = self.gpu.graphics_pipeline(label, &shaders, raster)?;
        self.objects.push(Batch { label, pipeline, centres: centres.to_vec() });
        Ok(())
    }

    fn raster(&self, pass: &Pass, color: Option<vk::Format>) -> Raster<'static> {
        Raster {
            layout: self.layout.handle,
            pass: pass.handle,
            color,
            depth_test: true,
            vertex_bindings: &[GRID_BINDING],
            vertex_attributes: &[GRID_ATTRIBUTE],
            ..Default::default()
        }
    }

    pub fn render(&self, cmd: Cmd, seconds: f32) {
        let gpu = self.gpu;
        unsafe {
            gpu.cmd_update_buffer(cmd, self.clock, 0, &seconds.to_ne_bytes());
            gpu.barrier(cmd);
            gpu.cmd_bind_vertex_buffers(cmd, 0, &[self.vertices], &[0]);
            gpu.cmd_bind_index_buffer(cmd, self.indices, 0, vk::IndexType::UINT32);
        }
        gpu.bind_set(cmd, GRAPHICS, self.layout, self.set);
        gpu.labelled(cmd, "shadows", || {
            gpu.in_pass(cmd, &self.shadow_pass, || self.draw(cmd, &self.shadow_casters, true));
        });
        gpu.labelled(cmd, "lighting", || {
            gpu.in_pass(cmd, &self.main_pass, || unsafe {
                gpu.cmd_bind_pipeline(cmd, GRAPHICS, self.sky);
                gpu.cmd_draw(cmd, 3, 1, 0, 0);
                self.draw(cmd, &self.objects, false);
            });
        });
    }

    fn draw(&self, cmd: Cmd, batches: &[Batch], seen_from_light: bool) {
        let gpu = self.gpu;
        for batch in batches {
            gpu.labelled(cmd, batch.label, || unsafe {
                gpu.cmd_bind_pipeline(cmd, GRAPHICS, batch.pipeline);
                for centre in &batch.centres {
                    let [x, y, z] = centre.map(f32::to_bits);
                    gpu.push(cmd, self.layout, &[x, y, z, seen_from_light.into()]);
                    gpu.cmd_draw_indexed(cmd, 6 * GRID_CELLS * GRID_CELLS, 1, 0, 0, 0);
                }
            });
        }
    }
}

fn upload(gpu: &Gpu, words: &[u32]) -> Result<vk::Buffer> {
    let staging = gpu.host_buffer(words)?;
    let buffer = gpu.device_buffer(size_of_val(words) as u64)?;
    gpu.run_once(|cmd| {
        gpu.labelled(cmd, "load", || gpu.copy_words(cmd, staging.handle, buffer, words.len()));
    })?;
    Ok(buffer)
}

fn grid_vertices() -> Vec<u32> {
    let side = GRID_CELLS + 1;
    let steps = (0..side * side).flat_map(|vertex| [vertex % side, vertex / side]);
    steps.map(|step| (step as f32 / GRID_CELLS as f32).to_bits()).collect()
}

fn grid_indices() -> Vec<u32> {
    let side = GRID_CELLS + 1;
    let corners = (0..GRID_CELLS * GRID_CELLS).map(|cell| cell + cell / GRID_CELLS);
    corners.flat_map(|at| [at, at + 1, at + side, at + 1, at + side + 1, at + side]).collect()
}
