//! The SPIR-V that `build.rs` makes from `shaders/`.

use std::ffi::CStr;

use vulkanalia::vk;

#[derive(Clone, Copy)]
pub struct Shader {
    pub stage: vk::ShaderStageFlags,
    pub entry: &'static CStr,
    pub code: &'static [u32],
}

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
