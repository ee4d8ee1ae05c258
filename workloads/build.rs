//! Compiles each entry point in `shaders/` to a constant named `FILE_ENTRY`.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use naga::ShaderStage;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// naga cannot write specialisation constants, so this literal is turned into constant 0.
const SPECIALISED_LITERAL: u32 = 0x5BEC;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let mut constants = String::new();
    for file in fs::read_dir("shaders")? {
        let path = file?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_uppercase();
        let source = fs::read_to_string(&path)?;
        let module = naga::front::wgsl::parse_str(&source)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string_with_path(&source, &stem)));
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string_with_path(&source, &stem)));
        for entry in &module.entry_points {
            let (stage, lang_version) = match entry.stage {
                ShaderStage::Vertex => ("VERTEX", (1, 0)),
                ShaderStage::Fragment => ("FRAGMENT", (1, 0)),
                ShaderStage::Compute => ("COMPUTE", (1, 0)),
                ShaderStage::Mesh => ("MESH_EXT", (1, 4)),
                ShaderStage::RayGeneration => ("RAYGEN_KHR", (1, 4)),
                ShaderStage::Miss => ("MISS_KHR", (1, 4)),
                ShaderStage::ClosestHit => ("CLOSEST_HIT_KHR", (1, 4)),
                other => return Err(format!("no Vulkan stage is listed for {other:?}").into()),
            };
            let options = spv::Options {
                lang_version,
                flags: spv::WriterFlags::empty(),
                force_loop_bounding: false,
                ..Default::default()
            };
            let name = &entry.name;
            let only =
                spv::PipelineOptions { shader_stage: entry.stage, entry_point: name.clone() };
            let mut code = spv::write_vec(&module, &info, &options, Some(&only))?;
            make_specialisable(&mut code);
            writeln!(
                constants,
                "pub const {stem}_{}: Shader = Shader {{ stage: vk::ShaderStageFlags::{stage}, \
                 entry: c\"{name}\", code: &{code:?} }};",
                name.to_uppercase(),
            )?;
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("shaders.rs"), constants)?)
}

fn make_specialisable(code: &mut Vec<u32>) {
    const HEADER_WORDS: usize = 5;
    const OP_CONSTANT: u32 = 4 << 16 | 43;
    const OP_SPEC_CONSTANT: u32 = 4 << 16 | 50;
    const OP_DECORATE: u32 = 4 << 16 | 71;
    const SPEC_ID: u32 = 1;
    let next = |&at: &usize| Some(at + (code[at] >> 16) as usize).filter(|&at| at < code.len());
    let find = |wanted: fn(&[u32]) -> bool| {
        std::iter::successors(Some(HEADER_WORDS), next).find(|&at| wanted(&code[at..]))
    };
    let constant = find(|words| matches!(words, [OP_CONSTANT, _, _, SPECIALISED_LITERAL, ..]));
    let decoration = find(|words| words[0] == OP_DECORATE);
    if let (Some(constant), Some(decoration)) = (constant, decoration) {
        code[constant] = OP_SPEC_CONSTANT;
        let id = code[constant + 2];
        code.splice(decoration..decoration, [OP_DECORATE, id, SPEC_ID, 0]);
    }
}
