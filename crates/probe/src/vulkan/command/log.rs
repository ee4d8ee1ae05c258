//! The commands of a reusable command buffer, kept so that twins can be recorded from them.

use std::mem::{self, MaybeUninit};

use bumpalo::Bump;
use vulkanalia::vk::{self, Handle};

use super::copier::{Copier, Deep};
use super::origins::Origins;
use super::{Command, Handler};
use crate::session::Session;
use crate::stacks::LOST;
use crate::vulkan::device::Device;
use crate::vulkan::pinned::Pins;
use crate::vulkan::recorder::Recorder;

type Word = MaybeUninit<u64>;

/// Replays the command stored at the pointer, and returns its size in words.
type Replay = unsafe fn(&mut Recorder, *const Word) -> usize;

/// Commands and their arguments together may take this much.
const MAX_BYTES: usize = 256 << 20;

/// Any other secondary ignores these, so their pointers may hold anything.
const FOR_DYNAMIC_RENDERING: &[vk::StructureType] = &[
    vk::StructureType::COMMAND_BUFFER_INHERITANCE_RENDERING_INFO,
    vk::StructureType::ATTACHMENT_SAMPLE_COUNT_INFO_AMD,
    vk::StructureType::CUSTOM_RESOLVE_CREATE_INFO_EXT,
    vk::StructureType::RENDERING_ATTACHMENT_LOCATION_INFO,
    vk::StructureType::RENDERING_INPUT_ATTACHMENT_INDEX_INFO,
];

const fn words_of<T>() -> usize {
    size_of::<T>().div_ceil(size_of::<Word>())
}

#[derive(Default)]
pub struct Log {
    open: bool,
    /// For each command, its [`Replay`] and then its arguments.
    words: Vec<Word>,
    /// The quick path may fill this many. There is room for them.
    quick_words: usize,
    /// Absent if the buffer is expected to be used once.
    origins: Option<Box<Origins>>,
    arena: Bump,
    pins: Pins,
    begin: vk::CommandBufferBeginInfo,
    /// What made the log useless, if anything has.
    obstacle: Option<String>,
}

// SAFETY: its pointers lead into its own arena, which is changed only through `&mut self`.
unsafe impl Send for Log {}
// SAFETY: as above.
unsafe impl Sync for Log {}

impl Log {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Why no twin can be made, if so.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// Empties the log but keeps its memory.
    pub fn clear(&mut self) {
        self.words.clear();
        self.arena.reset();
        self.pins.clear();
        (self.open, self.obstacle, self.origins, self.quick_words) = Default::default();
    }

    /// Starts logging. `begin` must have a null inheritance pointer unless that is in use.
    pub unsafe fn open(&mut self, device: &Device, mut begin: vk::CommandBufferBeginInfo) {
        (self.open, self.quick_words) = (true, self.words.capacity());
        self.arena.set_allocation_limit(Some(MAX_BYTES));
        let continues = begin.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
        // SAFETY: the caller vouches for the struct.
        unsafe {
            let dynamic =
                begin.inheritance_info.as_ref().is_some_and(|from| from.render_pass.is_null());
            let ignored = if continues && dynamic { &[] } else { FOR_DYNAMIC_RENDERING };
            self.deepen(device, &mut begin, ignored, "vkBeginCommandBuffer");
        }
        self.begin = begin;
    }

    /// For a log that has just been opened.
    pub fn keep_origins(&mut self) {
        (self.origins, self.quick_words) = (Some(Box::default()), 0);
    }

    /// Of the command that is about to be pushed.
    #[inline]
    pub fn note_origin(&mut self, session: &Session, may_be_timed: bool) {
        if let Some(origins) = &mut self.origins {
            origins.note(session, self.words.len(), may_be_timed);
        }
    }

    pub fn begin_info(&self) -> vk::CommandBufferBeginInfo {
        self.begin
    }

    pub fn give_up(&mut self, obstacle: &str) {
        if self.open {
            *self = Self { obstacle: Some(obstacle.into()), ..Self::default() };
        }
    }

    /// Takes the finished log, if there is a whole one.
    pub fn close(&mut self) -> Option<Self> {
        mem::take(&mut self.open).then(|| mem::take(self))
    }

    #[inline(always)]
    pub fn can_push_plain<C: Command>(&self) -> bool {
        C::PLAIN && self.words.len() + words_of::<C>() < self.quick_words
    }

    /// # Safety
    /// There must be room, and all that the command points to must live as long as the log.
    #[inline(always)]
    pub unsafe fn push_plain<C: Command, H: Handler<C>, const SLOT: usize>(&mut self, command: C) {
        const { assert!(align_of::<C>() <= align_of::<Word>()) };
        let len = self.words.len();
        // SAFETY: the caller vouches for the room.
        unsafe {
            let entry = self.words.as_mut_ptr().add(len);
            entry.cast::<Replay>().write(replay::<C, H, SLOT>);
            entry.add(1).cast::<C>().write(command);
            self.words.set_len(len + 1 + words_of::<C>());
        }
    }

    /// # Safety
    /// The arguments must be valid for the command.
    #[inline]
    pub unsafe fn push<C: Command, H: Handler<C>, const SLOT: usize>(
        &mut self,
        device: &Device,
        mut command: C,
    ) {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.deepen(device, &mut command, &[], C::NAME) };
        if size_of_val(&self.words[..]) > MAX_BYTES
            || self.words.try_reserve(1 + words_of::<C>()).is_err()
        {
            self.give_up("a command buffer too large to copy");
        }
        if self.open {
            // SAFETY: there is room, and the command now points into the arena.
            unsafe { self.push_plain::<C, H, SLOT>(command) };
            let quiet = self.origins.as_ref().map_or(usize::MAX, |origins| origins.quiet_until());
            self.quick_words = self.words.capacity().min(quiet);
        }
    }

    #[inline]
    unsafe fn deepen(
        &mut self,
        device: &Device,
        value: &mut impl Deep,
        skipped: &[vk::StructureType],
        command: &str,
    ) {
        let mut copier = Copier {
            arena: &self.arena,
            pinned: &device.pinned,
            pins: &mut self.pins,
            skipped,
            refused: false,
        };
        // SAFETY: the caller vouches for the value.
        unsafe { value.deepen(&mut copier) };
        if copier.refused {
            self.give_up(command);
        }
    }

    /// # Safety
    /// The logged command buffer must still be valid, and the recorder's begun like it.
    pub unsafe fn replay(&self, recorder: &mut Recorder) {
        let (mut place, taken) =
            (0, self.origins.as_ref().map_or(&[][..], |origins| &origins.taken));
        let otherwise = recorder
            .device
            .session
            .stacks
            .as_ref()
            .and(Some(LOST))
            .filter(|_| self.origins.is_none());
        let mut replay_until = |end: usize, origin| {
            recorder.replayed_origin = origin;
            while place < end {
                // SAFETY: each entry was written by `push_plain`.
                unsafe {
                    let entry = self.words.as_ptr().add(place);
                    place += 1 + entry.cast::<Replay>().read()(recorder, entry.add(1));
                }
            }
        };
        for &(at, origin) in taken {
            replay_until(at, None);
            replay_until(at + 1, Some(origin));
        }
        replay_until(self.words.len(), otherwise);
    }
}

unsafe fn replay<C: Command, H: Handler<C>, const SLOT: usize>(
    recorder: &mut Recorder,
    stored: *const Word,
) -> usize {
    // SAFETY: a `C` was stored here, and its arguments are still valid.
    unsafe { super::run::<C, H, SLOT>(recorder, stored.cast::<C>().read()) };
    words_of::<C>()
}
