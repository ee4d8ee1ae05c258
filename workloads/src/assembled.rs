//! Shaders for the stages that WGSL lacks, assembled by hand. Names are SPIR-V's.

use vulkanalia::vk::ShaderStageFlags as Stage;

use crate::shaders::Shader;

const OP_EXTENSION: u32 = 10;
const OP_MEMORY_MODEL: u32 = 14;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_VOID: u32 = 19;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_TYPE_VECTOR: u32 = 23;
const OP_TYPE_ARRAY: u32 = 28;
const OP_TYPE_STRUCT: u32 = 30;
const OP_TYPE_POINTER: u32 = 32;
const OP_TYPE_FUNCTION: u32 = 33;
const OP_CONSTANT: u32 = 43;
const OP_CONSTANT_COMPOSITE: u32 = 44;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_END: u32 = 56;
const OP_VARIABLE: u32 = 59;
const OP_STORE: u32 = 62;
const OP_ACCESS_CHAIN: u32 = 65;
const OP_DECORATE: u32 = 71;
const OP_MEMBER_DECORATE: u32 = 72;
const OP_LABEL: u32 = 248;
const OP_RETURN: u32 = 253;

const GEOMETRY: u32 = 2;
const TESSELLATION: u32 = 3;
const MESH_SHADING_NV: u32 = 5266;

const BLOCK: u32 = 2;
const BUILT_IN: u32 = 11;
const OUTPUT: u32 = 3;
const POSITION: u32 = 0;
const TASK_COUNT_NV: u32 = 5274;
const PRIMITIVE_COUNT_NV: u32 = 5275;
const PRIMITIVE_INDICES_NV: u32 = 5276;

const INVOCATIONS: u32 = 0;
const SPACING_EQUAL: u32 = 1;
const VERTEX_ORDER_CW: u32 = 4;
const LOCAL_SIZE: u32 = 17;
const TRIANGLES: u32 = 22;
const OUTPUT_VERTICES: u32 = 26;
const OUTPUT_TRIANGLE_STRIP: u32 = 29;
const OUTPUT_PRIMITIVES_NV: u32 = 5270;
const OUTPUT_TRIANGLES_NV: u32 = 5298;

/// They write nothing, so no primitive may reach them.
pub fn tessellation_and_geometry() -> [Shader; 3] {
    let evaluation: &[&[u32]] = &[&[TRIANGLES], &[SPACING_EQUAL], &[VERTEX_ORDER_CW]];
    let geometry: &[&[u32]] =
        &[&[TRIANGLES], &[INVOCATIONS, 1], &[OUTPUT_TRIANGLE_STRIP], &[OUTPUT_VERTICES, 3]];
    [
        Module::default().finish(Stage::TESSELLATION_CONTROL, &[&[OUTPUT_VERTICES, 3]]),
        Module::default().finish(Stage::TESSELLATION_EVALUATION, evaluation),
        Module::default().finish(Stage::GEOMETRY, geometry),
    ]
}

/// As `twice` in `mesh.wgsl`.
pub fn nv_twice() -> Shader {
    let mut module = Module::default();
    let uint = module.declare(OP_TYPE_INT, &[32, 0]);
    let (count, two) = (module.output(uint, Some(TASK_COUNT_NV)), module.constant(uint, 2));
    module.body.extend(instruction(OP_STORE, &[count, two]));
    module.finish(Stage::TASK_EXT, &[&[LOCAL_SIZE, 1, 1, 1]])
}

/// As `cover` in `mesh.wgsl`.
pub fn nv_cover() -> Shader {
    let mut module = Module::default();
    let (uint, float) =
        (module.declare(OP_TYPE_INT, &[32, 0]), module.declare(OP_TYPE_FLOAT, &[32]));
    let numbers = [0, 1, 2, 3].map(|number| module.constant(uint, number));
    let position = module.declare(OP_TYPE_VECTOR, &[float, 4]);
    let vertex = module.declare(OP_TYPE_STRUCT, &[position]);
    module.decorations.extend(instruction(OP_DECORATE, &[vertex, BLOCK]));
    module.decorations.extend(instruction(OP_MEMBER_DECORATE, &[vertex, 0, BUILT_IN, POSITION]));
    let [vertices, indices] =
        [(vertex, None), (uint, Some(PRIMITIVE_INDICES_NV))].map(|(element, built_in)| {
            let array = module.declare(OP_TYPE_ARRAY, &[element, numbers[3]]);
            module.output(array, built_in)
        });
    let count = module.output(uint, Some(PRIMITIVE_COUNT_NV));
    module.body.extend(instruction(OP_STORE, &[count, numbers[1]]));
    for (index, [x, y]) in numbers.into_iter().zip([[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]) {
        let parts = [x, y, 0.0, 1.0].map(|part: f32| module.constant(float, part.to_bits()));
        let corner = module.value(OP_CONSTANT_COMPOSITE, position, &parts);
        module.store(position, &[vertices, index, numbers[0]], corner);
        module.store(uint, &[indices, index], index);
    }
    let modes: &[&[u32]] = &[
        &[LOCAL_SIZE, 1, 1, 1],
        &[OUTPUT_VERTICES, 3],
        &[OUTPUT_PRIMITIVES_NV, 1],
        &[OUTPUT_TRIANGLES_NV],
    ];
    module.finish(Stage::MESH_EXT, modes)
}

#[derive(Default)]
struct Module {
    last_id: u32,
    outputs: Vec<u32>,
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    body: Vec<u32>,
}

impl Module {
    fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn declare(&mut self, operation: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.declarations.extend(instruction(operation, &[&[id], operands].concat()));
        id
    }

    fn value(&mut self, operation: u32, of_type: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.declarations.extend(instruction(operation, &[&[of_type, id], operands].concat()));
        id
    }

    fn constant(&mut self, of_type: u32, bits: u32) -> u32 {
        self.value(OP_CONSTANT, of_type, &[bits])
    }

    fn output(&mut self, of_type: u32, built_in: Option<u32>) -> u32 {
        let pointer = self.declare(OP_TYPE_POINTER, &[OUTPUT, of_type]);
        let variable = self.value(OP_VARIABLE, pointer, &[OUTPUT]);
        if let Some(built_in) = built_in {
            self.decorations.extend(instruction(OP_DECORATE, &[variable, BUILT_IN, built_in]));
        }
        self.outputs.push(variable);
        variable
    }

    /// `path` is an output, and the indices of a part of it.
    fn store(&mut self, of_type: u32, path: &[u32], value: u32) {
        let (pointer, part) = (self.declare(OP_TYPE_POINTER, &[OUTPUT, of_type]), self.id());
        self.body.extend(instruction(OP_ACCESS_CHAIN, &[&[pointer, part], path].concat()));
        self.body.extend(instruction(OP_STORE, &[part, value]));
    }

    fn finish(mut self, stage: Stage, modes: &[&[u32]]) -> Shader {
        const MAGIC: u32 = 0x0723_0203;
        const VERSION: u32 = 0x0001_0300;
        const LOGICAL_GLSL: [u32; 2] = [0, 1];
        let (capability, model) = match stage {
            Stage::TESSELLATION_CONTROL => (TESSELLATION, 1),
            Stage::TESSELLATION_EVALUATION => (TESSELLATION, 2),
            Stage::GEOMETRY => (GEOMETRY, 3),
            Stage::TASK_EXT => (MESH_SHADING_NV, 5267),
            _ => (MESH_SHADING_NV, 5268),
        };
        let void = self.declare(OP_TYPE_VOID, &[]);
        let signature = self.declare(OP_TYPE_FUNCTION, &[void]);
        let (main, label) = (self.id(), self.id());
        let mut code = vec![MAGIC, VERSION, 0, self.id(), 0];
        code.extend(instruction(OP_CAPABILITY, &[capability]));
        if capability == MESH_SHADING_NV {
            code.extend(instruction(OP_EXTENSION, &literal("SPV_NV_mesh_shader")));
        }
        code.extend(instruction(OP_MEMORY_MODEL, &LOGICAL_GLSL));
        let entry = [vec![model, main], literal("main"), self.outputs].concat();
        code.extend(instruction(OP_ENTRY_POINT, &entry));
        for &mode in modes {
            code.extend(instruction(OP_EXECUTION_MODE, &[&[main], mode].concat()));
        }
        let rest = [
            self.decorations,
            self.declarations,
            instruction(OP_FUNCTION, &[void, main, 0, signature]),
            instruction(OP_LABEL, &[label]),
            self.body,
            instruction(OP_RETURN, &[]),
            instruction(OP_FUNCTION_END, &[]),
        ];
        code.extend(rest.concat());
        Shader { stage, entry: c"main", code: code.leak() }
    }
}

fn instruction(operation: u32, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | operation], operands].concat()
}

fn literal(text: &str) -> Vec<u32> {
    let padded = [text.as_bytes(), &[0; 4]].concat();
    padded.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
