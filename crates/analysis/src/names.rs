//! The names that users see.

use gputime_trace::{Program, Queue, SizeClass, Stage};

/// The debug name; else what the shaders say of themselves, or their stages, with a short hash.
pub fn program_name(program: &Program) -> String {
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

pub fn queue_name(queue: &Queue) -> String {
    given(&queue.name).map_or_else(|| format!("{}.{}", queue.family, queue.index), str::to_owned)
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
