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
                ShaderStage::Task => ("TASK_EXT", (1, 4)),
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
            let code = patch(&spv::write_vec(&module, &info, &options, Some(&only))?, entry.stage);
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

/// Edits the instructions that naga wrote.
fn patch(code: &[u32], stage: ShaderStage) -> Vec<u32> {
    const HEADER_WORDS: usize = 5;
    // The first word of an instruction is its length and its operation.
    const OP_CONSTANT: u32 = 4 << 16 | 43;
    const OP_SPEC_CONSTANT: u32 = 4 << 16 | 50;
    const OP_DECORATE: u32 = 4 << 16 | 71;
    const OP_MEMBER_DECORATE: u32 = 5 << 16 | 72;
    const SPEC_ID: u32 = 1;
    const ARRAY_STRIDE: u32 = 6;
    const OFFSET: u32 = 35;

    let mut patched = code[..HEADER_WORDS].to_vec();
    let mut rest = &code[HEADER_WORDS..];
    let mut decorations_at = 0;
    while let Some(first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        if *first == OP_DECORATE {
            decorations_at = patched.len();
        }
        match *instruction {
            // naga lays out a mesh shader's workgroup memory, which Vulkan forbids.
            [OP_DECORATE, _, ARRAY_STRIDE, _] | [OP_MEMBER_DECORATE, _, _, OFFSET, _]
                if stage == ShaderStage::Mesh => {}
            [OP_CONSTANT, of_type, id, SPECIALISED_LITERAL] => {
                patched.extend([OP_SPEC_CONSTANT, of_type, id, SPECIALISED_LITERAL]);
                patched.splice(decorations_at..decorations_at, [OP_DECORATE, id, SPEC_ID, 0]);
            }
            _ => patched.extend(instruction),
        }
    }
    patched
}
