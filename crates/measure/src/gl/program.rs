//! What a context says of its programs.

use gputime_trace::Stage;

use super::Driver;
use super::calls::fetched;

pub const SHADER_TYPE: u32 = 0x8B4F;
pub const LINK_STATUS: u32 = 0x8B82;
pub const SHADER_SOURCE_LENGTH: u32 = 0x8B88;
pub const CURRENT_PROGRAM: u32 = 0x8B8D;

/// Each stage's type of shader, in the order of their bits in `glUseProgramStages`.
pub const STAGES: [(u32, Stage); 8] = [
    (0x8B31, Stage::Vertex),
    (0x8B30, Stage::Fragment),
    (0x8DD9, Stage::Geometry),
    (0x8E88, Stage::TessellationControl),
    (0x8E87, Stage::TessellationEvaluation),
    (0x91B9, Stage::Compute),
    (0x9559, Stage::Mesh),
    (0x955A, Stage::Task),
];

pub fn stage_of(shader_type: u32) -> Stage {
    STAGES.iter().find(|(known, _)| *known == shader_type).map_or(Stage::Other, |&(_, stage)| stage)
}

pub struct Attached {
    pub shader: u32,
    pub stage: Stage,
    /// It says nothing of a shader that was given as a binary.
    pub source: Vec<u8>,
}

impl Driver {
    pub fn current_program(&self) -> u32 {
        if self.info.has_programs { self.calls.integer(CURRENT_PROGRAM) } else { 0 }
    }

    pub fn is_program(&self, program: u32) -> bool {
        self.info.has_programs && self.calls.is_program(program) != 0
    }

    /// It waits for the linker.
    pub fn is_linked(&self, program: u32) -> bool {
        self.is_program(program)
            && fetched(|it| self.calls.get_program(program, LINK_STATUS, it)) != 0
    }

    pub fn attached_shaders(&self, program: u32) -> Vec<Attached> {
        /// Asking how many there are would wait for the linker.
        const ROOM: usize = 256;
        let (calls, mut shaders) = (&self.calls, [0; ROOM]);
        let list =
            |count: &mut u32| calls.get_attached(program, ROOM as u32, count, shaders.as_mut_ptr());
        let count = if self.is_program(program) { fetched(list) } else { 0 };
        let describe = |shader| {
            let ask = |name| fetched(|value| calls.get_shader(shader, name, value));
            let mut source = vec![0; ask(SHADER_SOURCE_LENGTH) as usize];
            let (room, start) = (source.len() as u32, source.as_mut_ptr());
            source
                .truncate(fetched(|length| calls.get_source(shader, room, length, start)) as usize);
            Attached { shader, stage: stage_of(ask(SHADER_TYPE)), source }
        };
        shaders.into_iter().take(count as usize).map(describe).collect()
    }
}
