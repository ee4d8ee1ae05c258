//! A map from handles to pointers that takes no lock.
//!
//! Every recorded command looks up its command buffer, so a hit costs one cache line. Nodes are
//! reused and never freed, which makes reading safe beside any change to other keys.

use std::alloc::{self, Layout};
use std::iter;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

const BUCKET_BITS: u32 = 13;
const FREE: u64 = 0;

#[repr(align(32))]
struct Node<T> {
    key: AtomicU64,
    value: AtomicPtr<T>,
    next: AtomicPtr<Node<T>>,
}

impl<T> Node<T> {
    const fn new(key: u64, value: *mut T) -> Self {
        let next = AtomicPtr::new(ptr::null_mut());
        Self { key: AtomicU64::new(key), value: AtomicPtr::new(value), next }
    }

    #[inline]
    fn chain(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: linked nodes live as long as the map.
        iter::successors(Some(self), |node| unsafe { node.next.load(Acquire).as_ref() })
    }
}

/// It does not own its values. Key 0, the null handle, is never present. Changes to one key must
/// not race with each other.
pub struct HandleMap<T> {
    buckets: [Node<T>; 1 << BUCKET_BITS],
}

impl<T> HandleMap<T> {
    pub const fn new() -> Self {
        Self { buckets: [const { Node::new(FREE, ptr::null_mut()) }; 1 << BUCKET_BITS] }
    }

    /// The map is too large for a small thread's stack, so it is built in place.
    pub fn boxed() -> Box<Self> {
        let layout = Layout::new::<Self>();
        // SAFETY: all zeroes is the empty map, and the layout is the box's own.
        unsafe {
            let map = alloc::alloc_zeroed(layout);
            if map.is_null() {
                alloc::handle_alloc_error(layout);
            }
            Box::from_raw(map.cast())
        }
    }

    #[inline]
    fn bucket(&self, key: u64) -> &Node<T> {
        &self.buckets[(key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BUCKET_BITS)) as usize]
    }

    #[inline]
    fn node(&self, key: u64) -> Option<&Node<T>> {
        self.bucket(key).chain().find(|node| node.key.load(Acquire) == key)
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<NonNull<T>> {
        NonNull::new(self.node(key)?.value.load(Acquire)).filter(|_| key != FREE)
    }

    /// As [`Self::get`] for a key that is not null, but misses one that lost a collision.
    #[inline(always)]
    pub fn get_if_first(&self, key: u64) -> Option<NonNull<T>> {
        let first = self.bucket(key);
        (first.key.load(Acquire) == key).then(|| NonNull::new(first.value.load(Acquire)))?
    }

    /// Returns the value that the key had.
    pub fn insert(&self, key: u64, value: NonNull<T>) -> Option<NonNull<T>> {
        if key == FREE {
            return None;
        }
        let bucket = self.bucket(key);
        let claim = |node: &&Node<T>| node.key.compare_exchange(FREE, key, AcqRel, Relaxed).is_ok();
        if let Some(node) = self.node(key).or_else(|| bucket.chain().find(claim)) {
            return NonNull::new(node.value.swap(value.as_ptr(), AcqRel));
        }
        let node = Box::leak(Box::new(Node::new(key, value.as_ptr())));
        let link = |first| {
            node.next.store(first, Relaxed);
            Some(ptr::from_ref(node).cast_mut())
        };
        let _ = bucket.next.fetch_update(Release, Acquire, link);
        None
    }

    pub fn remove(&self, key: u64) -> Option<NonNull<T>> {
        let node = self.node(key).filter(|_| key != FREE)?;
        let value = node.value.swap(ptr::null_mut(), AcqRel);
        node.key.store(FREE, Release);
        NonNull::new(value)
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> {
        let keys = self.buckets.iter().flat_map(Node::chain).map(|node| node.key.load(Acquire));
        keys.filter(|&key| key != FREE)
    }
}

impl<T> Drop for HandleMap<T> {
    fn drop(&mut self) {
        for bucket in &mut self.buckets {
            let mut next = *bucket.next.get_mut();
            while !next.is_null() {
                // SAFETY: `insert` leaked this node, and nothing else can reach it now.
                next = unsafe { Box::from_raw(next) }.next.into_inner();
            }
        }
    }
}

/// A [`HandleMap`] that owns its values, for state that lives as long as an API object.
pub struct Objects<T>(Box<HandleMap<T>>);

impl<T> Default for Objects<T> {
    fn default() -> Self {
        Self(HandleMap::boxed())
    }
}

impl<T> Objects<T> {
    pub fn insert(&self, handle: u64, value: T) {
        if handle != FREE {
            drop(self.0.insert_boxed(handle, value));
        }
    }

    /// # Safety
    /// The handle must not be removed or inserted again while the result is in use.
    #[inline]
    pub unsafe fn get(&self, handle: u64) -> Option<&T> {
        // SAFETY: the value is boxed until it is removed, which the caller rules out.
        self.0.get(handle).map(|value| unsafe { value.as_ref() })
    }

    pub fn remove(&self, handle: u64) {
        drop(self.0.remove_boxed(handle));
    }
}

impl<T> Drop for Objects<T> {
    fn drop(&mut self) {
        self.0.keys().for_each(|handle| self.remove(handle));
    }
}

/// For maps in which every value is a box.
impl<T> HandleMap<T> {
    pub fn insert_boxed(&self, key: u64, value: T) -> Option<Box<T>> {
        let previous = self.insert(key, NonNull::from(Box::leak(Box::new(value))))?;
        // SAFETY: it was boxed by an earlier call, and is no longer in the map.
        Some(unsafe { Box::from_raw(previous.as_ptr()) })
    }

    pub fn remove_boxed(&self, key: u64) -> Option<Box<T>> {
        // SAFETY: it was boxed by `insert_boxed`, and is no longer in the map.
        self.remove(key).map(|value| unsafe { Box::from_raw(value.as_ptr()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_keep_their_own_keys_through_collisions_and_reuse() {
        let objects = Objects::<u64>::default();
        std::thread::scope(|scope| {
            for thread in 0..4u64 {
                let objects = &objects;
                scope.spawn(move || {
                    for round in 0..3 {
                        let keys = || (1..20_000).map(|n| (n * 4 + thread) * 64 + round);
                        keys().for_each(|key| objects.insert(key, !key));
                        // SAFETY: only this thread removes these keys.
                        let value = |key| unsafe { objects.get(key).copied() };
                        assert!(keys().all(|key| value(key) == Some(!key)));
                        keys().for_each(|key| objects.remove(key));
                        assert!(keys().all(|key| value(key).is_none()));
                    }
                });
            }
        });
        let nodes = objects.0.buckets.iter().flat_map(Node::chain).count();
        assert!(nodes < 160_000, "{nodes} nodes for at most 80,000 live keys");
        assert_eq!(objects.0.keys().count(), 0);
    }

    #[test]
    fn the_null_handle_is_never_present() {
        let objects = Objects::default();
        objects.insert(0, 1);
        assert!(objects.0.get(0).is_none());
    }
}
