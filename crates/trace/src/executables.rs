//! What a driver says of the code that it compiled.

use serde::{Deserialize, Serialize};

use crate::{ProgramId, Stage};

/// It follows the program's definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Executables {
    pub program: ProgramId,
    pub executables: Vec<Executable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Executable {
    pub name: String,
    pub stages: Vec<Stage>,
}
