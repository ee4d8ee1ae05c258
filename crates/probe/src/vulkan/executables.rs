//! Asks a driver for the statistics and disassembly of the pipelines that it compiles.

use std::ptr;

use bumpalo::Bump;
use gputime_measure::vulkan::enumerate;
use gputime_trace::{Executable, Shader, Stage, Statistic};
use vulkanalia::vk::{
    self, PipelineCreateFlags2 as Flags, PipelineExecutableStatisticFormatKHR as Format,
};
use xxhash_rust::xxh3::xxh3_64;

use super::create_info::CreateInfo;
use super::device::Device;
use super::shaders::stage_of;
use crate::dump;

/// A ray tracing pipeline can have thousands.
const MAX_EXECUTABLES: usize = 64;
const MAX_NAME_IN_FILE: usize = 40;

/// Whether statistics can be had, and if not, why.
pub type Availability = Result<(), &'static str>;

/// What the driver was told to keep of one pipeline.
#[derive(Clone, Copy, Default)]
pub struct Capture {
    pub statistics: bool,
    representations: bool,
}

/// Returns a copy of `info` with the flags that make the driver keep what we want.
///
/// # Safety
/// `info` must be valid.
pub unsafe fn ask<Info: CreateInfo>(
    info: &Info,
    arena: &Bump,
) -> Result<(Info, Capture), &'static str> {
    // SAFETY: the caller's contract is the same.
    unsafe {
        let flags = info.flags();
        // Our flags could turn a hit in the cache into a failure. Module identifiers come this way.
        if flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) {
            return Err("they had to come from a cache");
        }
        // A binary is valid only with the flags that it was made with, also in a later run.
        if flags.contains(Flags::CAPTURE_DATA_KHR) || !info.binaries().is_empty() {
            return Err("they are made from or for pipeline binaries");
        }
        // Libraries that are linked must agree on this flag, and some cannot be given it.
        let is_whole = !flags.contains(Flags::LIBRARY_KHR) && info.libraries().is_empty();
        let representations = is_whole && dump::is_wanted();
        let mut added = Flags::CAPTURE_STATISTICS_KHR;
        added.set(Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR, representations);
        let copy =
            info.with_flags(added, arena).ok_or("their create info has an unknown struct")?;
        Ok((copy, Capture { statistics: true, representations }))
    }
}

/// # Safety
/// The pipeline must be alive, and made as [`ask`] said.
pub unsafe fn read(
    device: &Device,
    pipeline: vk::Pipeline,
    capture: Capture,
    shaders: &[Shader],
) -> Vec<Executable> {
    let list = device.commands().get_pipeline_executable_properties_khr;
    let info = vk::PipelineInfoKHR { pipeline, ..Default::default() };
    // SAFETY: the caller vouches for the pipeline, and the output is sized as asked.
    let all = listed(|count, out| unsafe { list(device.gpu.handle, &info, count, out) });
    let describe = |(executable_index, one): (u32, &vk::PipelineExecutablePropertiesKHR)| {
        let info =
            vk::PipelineExecutableInfoKHR { pipeline, executable_index, ..Default::default() };
        let stages = stages_in(one.stages);
        // Stages of no known kind can be many, so they do not tell whose code this is.
        let is_its =
            |shader: &&Shader| shader.stage != Stage::Other && stages.contains(&shader.stage);
        let shader = shaders.iter().find(is_its).or(shaders.first());
        // SAFETY: the pipeline has this executable, and was made to keep what is asked for.
        unsafe {
            let shader = shader.filter(|_| capture.representations);
            let files = shader.map(|shader| save_representations(device, &info, shader));
            Executable {
                name: one.name.to_string_lossy().into_owned(),
                stages,
                subgroup_size: one.subgroup_size,
                statistics: statistics(device, &info),
                files: files.unwrap_or_default(),
            }
        }
    };
    (0..).zip(&all).take(MAX_EXECUTABLES).map(describe).collect()
}

/// Empty if the driver fails.
fn listed<T: Clone + Default>(list: impl Fn(&mut u32, *mut T) -> vk::Result) -> Vec<T> {
    enumerate(|count, out| {
        if list(count, out).as_raw() < 0 {
            *count = 0;
        }
    })
}

fn stages_in(flags: vk::ShaderStageFlags) -> Vec<Stage> {
    let bits = (0..u32::BITS).map(|bit| vk::ShaderStageFlags::from_bits_truncate(1 << bit));
    let mut stages: Vec<_> = bits.filter(|&bit| flags.intersects(bit)).map(stage_of).collect();
    stages.sort();
    stages.dedup();
    stages
}

unsafe fn statistics(
    device: &Device,
    info: &vk::PipelineExecutableInfoKHR,
) -> Vec<(String, Statistic)> {
    let list = device.commands().get_pipeline_executable_statistics_khr;
    // SAFETY: the caller vouches for the executable, and the format names the union's field.
    unsafe {
        let describe = |one: &vk::PipelineExecutableStatisticKHR| {
            let value = match one.format {
                Format::BOOL32 => Statistic::Bool(one.value.b32 != vk::FALSE),
                Format::INT64 => Statistic::Signed(one.value.i64),
                // NVIDIA's driver puts something else in this one's upper half.
                Format::UINT64 if one.name.as_bytes() == b"Local Memory Size" => {
                    Statistic::Unsigned(one.value.u64 & u64::from(u32::MAX))
                }
                Format::UINT64 => Statistic::Unsigned(one.value.u64),
                Format::FLOAT64 => Statistic::Float(one.value.f64.to_bits()),
                _ => return None,
            };
            Some((one.name.to_string_lossy().into_owned(), value))
        };
        let all = listed(|count, out| list(device.gpu.handle, info, count, out));
        all.iter().filter_map(describe).collect()
    }
}

/// Returns the files' names.
unsafe fn save_representations(
    device: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    shader: &Shader,
) -> Vec<String> {
    let list = device.commands().get_pipeline_executable_internal_representations_khr;
    // SAFETY: the caller vouches for the executable, and each output is sized as asked.
    let list = |count: &mut u32, out| unsafe { list(device.gpu.handle, info, count, out) };
    let mut all = listed(list);
    let mut contents: Vec<_> = all.iter().map(|one| vec![0u8; one.data_size]).collect();
    for (one, bytes) in all.iter_mut().zip(&mut contents) {
        one.data = if bytes.is_empty() { ptr::null_mut() } else { bytes.as_mut_ptr().cast() };
    }
    if all.is_empty() || list(&mut (all.len() as u32), all.as_mut_ptr()) != vk::Result::SUCCESS {
        return Vec::new();
    }
    let save = |(one, bytes): (&vk::PipelineExecutableInternalRepresentationKHR, &Vec<u8>)| {
        let (bytes, extension) = match one.is_text {
            vk::FALSE => (bytes.get(..one.data_size), "bin"),
            _ => (bytes.split(|&byte| byte == 0).next(), "txt"),
        };
        let bytes = bytes.filter(|bytes| !bytes.is_empty())?;
        // One shader compiles differently in each pipeline, and on each driver.
        let (name, hash) = (fit_for_file(&one.name.to_string_lossy()), xxh3_64(bytes) as u32);
        dump::save(shader, &format!("{name}.{hash:08x}.{extension}"), bytes)
    };
    all.iter().zip(&contents).filter_map(save).collect()
}

fn fit_for_file(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut fit = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    fit.truncate(MAX_NAME_IN_FILE);
    fit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_the_driver_cannot_leave_the_folder() {
        assert_eq!(fit_for_file("../NIR Shader(s)/é"), "nir-shader-s");
    }

    #[test]
    fn a_pipeline_that_must_not_be_compiled_is_left_alone() {
        let asks = |flags| {
            let info = vk::ComputePipelineCreateInfo { flags, ..Default::default() };
            // SAFETY: only its flags and its empty chain are read.
            unsafe { ask(&info, &Bump::new()) }.is_ok()
        };
        assert!(asks(vk::PipelineCreateFlags::empty()));
        assert!(!asks(vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED));
    }
}
