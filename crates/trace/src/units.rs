//! Times, sizes and ids, as distinct types.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Nanoseconds: a duration, or a time since [`Process::started_unix_ns`](crate::Process).
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Nanos(pub u64);

impl Nanos {
    /// The time from `earlier` to this one, or zero if this one came first.
    pub fn since(self, earlier: Nanos) -> Nanos {
        Nanos(self.0.saturating_sub(earlier.0))
    }

    /// The slice that holds this time.
    pub fn slice(self) -> Slice {
        Slice((self.0 / Slice::LENGTH.0) as u32)
    }
}

/// A reading of a GPU's clock, which has its own period and may wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticks(pub u64);

/// One of the equal periods into which a process's time is cut. Counts are stored per slice, so
/// a time window selects whole slices: counts and samples then cover the same commands.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Slice(pub u32);

impl Slice {
    pub const LENGTH: Nanos = Nanos(100_000_000);

    pub fn start(self) -> Nanos {
        Nanos(u64::from(self.0) * Self::LENGTH.0)
    }
}

/// A command's size, to a factor of two. The unit follows the kind: vertices times instances for
/// a draw, workgroups for a dispatch or mesh draw (work-items in OpenCL), rays, and bytes or
/// texels for a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SizeClass(u8);

impl SizeClass {
    /// The number of classes.
    pub const COUNT: usize = 64;
    /// The size is not known on the host, as for an indirect command.
    pub const UNKNOWN: SizeClass = SizeClass(63);
    const LARGEST: u8 = 62;

    #[inline]
    pub fn of(size: u64) -> SizeClass {
        SizeClass((size.min(1 << (Self::LARGEST - 1)) * 2 + 1).ilog2() as u8)
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    /// The sizes in this class.
    pub fn range(self) -> Option<RangeInclusive<u64>> {
        match self.0 {
            0 => Some(0..=0),
            Self::LARGEST => Some(1 << (Self::LARGEST - 1)..=u64::MAX),
            bits if bits < Self::LARGEST => Some(1 << (bits - 1)..=(1 << bits) - 1),
            _ => None,
        }
    }
}

/// Names a shader or a kernel by its content. Zero stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShaderId(u32);

impl ShaderId {
    pub fn of(parts: &[&[u8]]) -> Self {
        Self(crc32fast::hash(&parts.concat()).max(1))
    }

    /// A kernel's code is not seen, so it goes by its symbol.
    pub fn of_kernel(symbol: &str) -> Self {
        Self::of(&[symbol.as_bytes()])
    }
}

impl fmt::Display for ShaderId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#x}", self.0)
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        pub struct $name(pub u32);
    )*};
}

ids! {
    /// Names one device throughout a file.
    DeviceId,
    /// Names one queue throughout a file.
    QueueId,
    /// Names one program throughout a file.
    ProgramId,
    /// Names one site throughout a file.
    SiteId,
    /// Names a class of submissions that hold alike work, throughout a file. It has no record.
    ClassId,
    /// Names one set of bindings throughout a file.
    BindingSetId,
    /// The operating system's id of a thread.
    ThreadId,
    /// Names a label path within one segment. Ids count up from 0 in each.
    LabelId,
    /// Names a render pass within one segment. Ids count up from 0 in each.
    PassId,
    /// Names a key within one segment. Ids count up from 0 in each.
    KeyId,
    /// Names a program or library in the same way.
    ModuleId,
    /// Names a frame of a call stack in the same way.
    StackFrameId,
    /// Names a call stack in the same way.
    StackId,
}

impl ClassId {
    /// Commands given to a queue one by one. It has no submissions: its time is theirs.
    pub const DIRECT: ClassId = ClassId(u32::MAX);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_lies_in_the_range_of_its_class() {
        let sizes = (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit]);
        for size in sizes.chain([u64::MAX]) {
            assert!(SizeClass::of(size).range().unwrap().contains(&size));
        }
        assert_eq!(SizeClass::of(1000).range(), Some(512..=1023));
        assert_eq!(SizeClass::UNKNOWN.range(), None);
    }
}
