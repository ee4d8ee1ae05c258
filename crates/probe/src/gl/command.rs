//! What a hook knows of a command.

use gputime_trace::{EventType, Kind, SizeClass};

#[derive(Clone, Copy)]
pub enum Size {
    Exact(u64),
    /// It makes this many indirect draws.
    Draws(u32),
    Unknown,
}

impl Size {
    #[inline(always)]
    pub fn class(self) -> SizeClass {
        if let Self::Exact(size) = self { SizeClass::of(size) } else { SizeClass::UNKNOWN }
    }
}

#[derive(Clone, Copy)]
pub struct Command {
    pub kind: Kind,
    pub size: Size,
    pub function: &'static str,
    /// It does not run the bound program, and goes by its function's name.
    pub is_fixed: bool,
    /// It writes to the bound framebuffer.
    pub is_in_pass: bool,
    /// Present where its arguments decide its type in a row.
    pub event: Option<EventType>,
}

impl Command {
    pub const fn programmed(function: &'static str, kind: Kind, size: Size) -> Self {
        Self {
            kind,
            size,
            function,
            is_fixed: false,
            is_in_pass: !matches!(kind, Kind::Dispatch),
            event: None,
        }
    }

    pub fn fixed(function: &'static str, kind: Kind, size: Size) -> Self {
        Self { kind, size, function, is_fixed: true, is_in_pass: false, event: None }
    }

    /// Its type in a row, as for the like of it in Vulkan.
    pub fn event_type(&self) -> EventType {
        use EventType::*;
        let has = |word| self.function.contains(word);
        let by_indexing = |plain, indexed| if has("Elements") { indexed } else { plain };
        let is_counted = has("Indirect") && has("Count");
        self.event.unwrap_or_else(|| match self.kind {
            Kind::Draw if is_counted => by_indexing(DrawIndirectCount, DrawIndexedIndirectCount),
            Kind::Draw if has("Indirect") => by_indexing(DrawIndirect, DrawIndexedIndirect),
            Kind::Draw if has("Multi") => by_indexing(DrawMulti, DrawIndexedMulti),
            Kind::Draw if has("TransformFeedback") => DrawIndirectByteCount,
            Kind::Draw => by_indexing(Draw, DrawIndexed),
            Kind::Mesh if is_counted => DrawMeshIndirectCount,
            Kind::Mesh if has("Indirect") => DrawMeshIndirect,
            Kind::Mesh => DrawMesh,
            Kind::Dispatch if has("Indirect") => ComputeIndirect,
            Kind::Dispatch => Compute,
            Kind::Clear => ColorClear,
            _ if has("Blit") || has("Mipmap") => Blit,
            Kind::Copy => Copy,
            _ => Other,
        })
    }
}
