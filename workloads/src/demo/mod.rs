//! A small renderer: shadows, a lit scene, and bloom.

mod post;
mod scene;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::post::Post;
use self::scene::Scene;
use crate::vulkan::*;

const DURATION: Duration = Duration::from_secs(2);
const SHORTEST_FRAME: Duration = Duration::from_millis(4);
/// The frame in which water comes into view, and its pipelines are compiled.
const WATER_FRAME: u32 = 10;
const WATER_COMPILE_TIME: Duration = Duration::from_millis(150);

pub fn run() -> Result<()> {
    let gpu = &Gpu::for_frames()?;
    let software = gpu.adapter.properties.device_type == vk::PhysicalDeviceType::CPU;
    let [width, height] = if software { [256, 144] } else { [1280, 720] };
    let mut scene = Scene::new(gpu, width, height)?;
    let post = Post::new(gpu, &scene.color)?;
    let mut frames = FrameLoop::new(gpu, post.picture)?;

    let start = Instant::now();
    let mut frame = 0;
    while frame <= WATER_FRAME || start.elapsed() < DURATION {
        let frame_start = Instant::now();
        if frame == WATER_FRAME {
            gpu.compile_variants(WATER_COMPILE_TIME)?;
            scene.add_water()?;
        }
        frames.frame(|cmd| {
            gpu.labelled(cmd, "scene", || scene.render(cmd, start.elapsed().as_secs_f32()));
            gpu.labelled(cmd, "post", || post.render(cmd));
        })?;
        frame += 1;
        thread::sleep(SHORTEST_FRAME.saturating_sub(frame_start.elapsed()));
    }

    let pixels = gpu.read_image(&post.picture)?;
    ensure!(pixels.iter().any(|&pixel| pixel != pixels[0]), "the picture is blank");
    println!("Rendered {frame} frames on {}.", gpu.adapter.properties.device_name);
    Ok(())
}
