//! What a driver says of the code that it compiled.

use serde::{Deserialize, Serialize};

use crate::{ProgramId, Stage};

/// It follows the program's definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Executables {
    pub program: ProgramId,
    pub executables: Vec<Executable>,
}

/// One piece of a pipeline's machine code. A driver may merge stages, or compile one several times.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Executable {
    pub name: String,
    pub stages: Vec<Stage>,
    /// Zero if it does not run in subgroups.
    pub subgroup_size: u32,
    /// Under the driver's names, and in its order.
    pub statistics: Vec<(String, Statistic)>,
    /// Its disassembly and the like, by their names in the folder of shaders.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Statistic {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    /// The bits of an `f64`.
    Float(u64),
}
