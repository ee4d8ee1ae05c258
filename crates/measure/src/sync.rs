//! The standard locks, without poisoning: a guest must carry on after a fault of its own.
//!
//! Locks that park threads in a global table will not do. A forked child inherits the table with
//! its parent's sleeping threads in it, and can then hang.

use std::sync::{self, MutexGuard, PoisonError, RwLockReadGuard, RwLockWriteGuard};

use once_cell::race::OnceBox;

#[derive(Default)]
pub struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        unless_blocked(self.0.try_lock())
    }
}

#[derive(Default)]
pub struct RwLock<T>(sync::RwLock<T>);

impl<T> RwLock<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::RwLock::new(value))
    }

    pub fn is_free(&self) -> bool {
        unless_blocked(self.0.try_write()).is_some()
    }

    pub fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        unless_blocked(self.0.try_read())
    }
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unless_blocked<G>(attempt: sync::TryLockResult<G>) -> Option<G> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(sync::TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(sync::TryLockError::WouldBlock) => None,
    }
}

/// A value made at first use. Threads that race each make one, as a forked child would wait for
/// ever on a thread of its parent's.
pub struct Lazy<T>(OnceBox<T>, fn() -> T);

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self(OnceBox::new(), make)
    }
}

impl<T> std::ops::Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get_or_init(|| Box::new(self.1()))
    }
}
