//! The names that users see.

mod demangle;
mod short;

use gputime_trace::{Api, Program, Queue, SizeClass, Stage};

pub use demangle::function_name;
pub use short::{short_name, short_names};

pub struct ProgramName {
    pub whole: String,
    /// The mangled name, where `whole` is the demangled one.
    pub symbol: Option<String>,
}

impl ProgramName {
    pub fn of(program: &Program) -> Self {
        match given(&program.name).and_then(demangle::demangle) {
            Some(whole) => Self { whole, symbol: program.name.clone() },
            None => Self { whole: program_name(program), symbol: None },
        }
    }

    pub fn short(&self) -> String {
        if self.symbol.is_some() { short_name(&self.whole) } else { self.whole.clone() }
    }
}

/// The debug name; else what the shaders say of themselves, or their stages, with a short hash.
fn program_name(program: &Program) -> String {
    if let Some(name) = given(&program.name) {
        return name.to_owned();
    }
    let mut shaders: Vec<_> = program.shaders.iter().collect();
    shaders.sort_by_key(|shader| shader.stage);
    let mut parts: Vec<&str> = Vec::new();
    for shader in &shaders {
        let file = given(&shader.name).and_then(|name| name.rsplit(['/', '\\']).next());
        for part in [file.unwrap_or(""), shader.entry_point.as_str()] {
            if !["", "main"].contains(&part) && !parts.contains(&part) && parts.len() < MAX_PARTS {
                parts.push(part);
            }
        }
    }
    if parts.is_empty() {
        parts = shaders.iter().map(|shader| Stage::name(shader.stage)).collect();
        parts.dedup();
    }
    let stem = if parts.is_empty() { "pipeline".to_owned() } else { parts.join("+") };
    format!("{stem} {:08x}", program.hash >> 32)
}

/// A ray tracing pipeline can have thousands of shaders.
const MAX_PARTS: usize = 4;

pub fn queue_name(queue: &Queue, api: Api) -> String {
    match given(&queue.name) {
        Some(name) => name.to_owned(),
        None if api == Api::OpenCl => format!("queue {}", queue.index),
        None if api == Api::Gl => format!("context {}", queue.index),
        None if api.has_streams() => format!("stream {}", queue.index),
        None => format!("{}.{}", queue.family, queue.index),
    }
}

pub fn uuid_text(uuid: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(uuid))
}

pub fn size_name(size: SizeClass) -> String {
    match size.range().map(|range| range.into_inner()) {
        None => "unknown".to_owned(),
        Some((least, u64::MAX)) => format!("{least}+"),
        Some((least, most)) if least == most => least.to_string(),
        Some((least, most)) => format!("{least}-{most}"),
    }
}

/// A name that is present and not empty.
pub fn given(name: &Option<String>) -> Option<&str> {
    name.as_deref().filter(|name| !name.is_empty())
}
