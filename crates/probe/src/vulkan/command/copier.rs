//! Copies what a command's arguments point to, so that it can be recorded again later.
//!
//! Each method takes a field that points into the program's memory, and repoints it at a copy.
//! They are unsafe in one way: unless null, the field must point to what the method expects.

use std::alloc::Layout;
use std::ffi::{c_char, c_void};
use std::{ptr, slice};

use bumpalo::Bump;
use vulkanalia::vk::{self, Handle};

use crate::vulkan::bytes_of;
use crate::vulkan::pinned::{Pinned, Pins};

/// A value that may point to more.
pub trait Deep: Copy + 'static {
    /// It points to nothing, and names no object that must be pinned.
    const PLAIN: bool = false;

    /// # Safety
    /// The value must be valid as an argument of a Vulkan command.
    unsafe fn deepen(&mut self, copier: &mut Copier);
}

pub struct Copier<'a> {
    pub arena: &'a Bump,
    pub pinned: &'a Pinned,
    pub pins: &'a mut Pins,
    /// Chained structs of these types are left out.
    pub skipped: &'a [vk::StructureType],
    /// Something was met that cannot be copied.
    pub refused: bool,
}

/// A field that holds a pointer. The bindings make some `pNext` fields mutable.
pub trait Pointer {
    fn as_const(&mut self) -> &mut *const c_void;
}

impl<T> Pointer for *const T {
    fn as_const(&mut self) -> &mut *const c_void {
        // SAFETY: thin pointers have one representation.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}

impl<T> Pointer for *mut T {
    fn as_const(&mut self) -> &mut *const c_void {
        // SAFETY: thin pointers have one representation.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}

impl<'a> Copier<'a> {
    /// Returns the copy, or null if there was nothing to copy.
    #[inline]
    unsafe fn raw<T>(&mut self, field: &mut *const T, size: usize) -> *mut T {
        if field.is_null() || size == 0 {
            return ptr::null_mut();
        }
        let layout = Layout::from_size_align(size, align_of::<T>().max(8));
        let Some(copy) = layout.ok().and_then(|layout| self.arena.try_alloc_layout(layout).ok())
        else {
            self.refused = true;
            return ptr::null_mut();
        };
        // SAFETY: the source has `size` bytes, and the copy is fresh.
        unsafe { ptr::copy_nonoverlapping(field.cast::<u8>(), copy.as_ptr(), size) };
        *field = copy.as_ptr().cast();
        copy.as_ptr().cast()
    }

    #[inline]
    pub unsafe fn many<T: Copy>(&mut self, field: &mut *const T, count: usize) -> &'a mut [T] {
        // SAFETY: the copy has `count` items, and lives as long as the arena.
        unsafe {
            let copy = self.raw(field, count * size_of::<T>());
            if copy.is_null() { &mut [] } else { slice::from_raw_parts_mut(copy, count) }
        }
    }

    #[inline]
    pub unsafe fn deep_many<T: Deep>(&mut self, field: &mut *const T, count: usize) {
        // SAFETY: the copies are as valid as the originals.
        unsafe { self.many(field, count).iter_mut().for_each(|item| item.deepen(self)) }
    }

    #[inline]
    pub unsafe fn one<T: Copy + 'a>(&mut self, field: &mut *const T) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.many(field, 1) };
    }

    #[inline]
    pub unsafe fn deep_one<T: Deep>(&mut self, field: &mut *const T) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.deep_many(field, 1) }
    }

    pub unsafe fn within(&mut self, field: &mut impl Deep) {
        // SAFETY: the caller's contract is the same.
        unsafe { field.deepen(self) }
    }

    #[inline]
    pub unsafe fn bytes(&mut self, field: &mut *const c_void, size: usize) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.raw(field, size) };
    }

    pub unsafe fn strided<T>(&mut self, field: &mut *const T, count: usize, stride: usize) {
        let size = count.checked_sub(1).map_or(0, |gaps| gaps * stride + size_of::<T>());
        // SAFETY: the caller's contract is the same.
        unsafe { self.raw(field, size) };
    }

    pub unsafe fn text(&mut self, field: &mut *const c_char) {
        // SAFETY: a string is followed by its terminator.
        unsafe { self.raw(field, bytes_of(*field).len() + 1) };
    }

    #[inline]
    pub unsafe fn chain(&mut self, field: &mut impl Pointer) {
        let head = field.as_const();
        // SAFETY: the caller's contract is the same.
        unsafe {
            while let Some(link) = head.cast::<vk::BaseInStructure>().as_ref() {
                if !self.skipped.contains(&link.s_type) {
                    self.refused |= !super::copy_chained(self, head);
                    break;
                }
                *head = link.next.cast();
            }
        }
    }

    /// Copies the head of a chain, which is a `T`, and so the rest.
    pub unsafe fn link<T: Deep>(&mut self, head: &mut *const c_void) {
        let mut typed = head.cast::<T>();
        // SAFETY: the caller's contract is the same.
        unsafe { self.deep_one(&mut typed) };
        *head = typed.cast();
    }

    #[inline]
    pub fn layout(&mut self, layout: &mut vk::PipelineLayout) {
        if !layout.is_null() {
            self.refused |= !self.pins.hold_layout(self.pinned, *layout);
        }
    }

    pub fn refuse<T>(&mut self, _: &mut T) {
        self.refused = true;
    }

    pub fn refuse_unless_null(&mut self, field: &mut impl Pointer) {
        self.refused |= !field.as_const().is_null();
    }
}
