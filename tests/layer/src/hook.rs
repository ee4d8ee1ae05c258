//! Wrapping the next layer's functions.

use std::sync::Mutex;

use vulkanalia_sys as vk;

/// A function of the next layer, of type `F`.
pub struct Next<F>(Mutex<Option<F>>);

impl<F: Copy> Next<F> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// # Safety
    /// The function must really be of type `F`.
    pub unsafe fn set(&self, function: vk::PFN_vkVoidFunction) {
        // SAFETY: the caller vouches for the type.
        *self.0.lock().unwrap() = function.map(|f| unsafe { std::mem::transmute_copy(&f) });
    }

    pub fn try_get(&self) -> Option<F> {
        *self.0.lock().unwrap()
    }

    pub fn get(&self) -> F {
        self.try_get().expect("the next layer lacks a function")
    }
}

/// # Safety
/// `function` must be the address of a function.
pub unsafe fn erase(function: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller vouches for the address, and Vulkan's users cast it back before a call.
    unsafe { std::mem::transmute(function) }
}

/// Defines a function that, given a command's name and the next layer's function for it, returns
/// our wrapper if there is one. A wrapper's body calls the next layer through `$forward()`.
macro_rules! hooks {
    ($wrap:ident, $forward:ident; $(
        $($name:literal)|+ ($($arg:ident: $type:ty),*) $(-> $result:ty)? => $body:expr,
    )*) => {
        /// # Safety
        /// `next` must be the Vulkan command of that name.
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $wrap(name: &str, next: unsafe extern "system" fn()) -> vk::PFN_vkVoidFunction {
            match name {
                $($($name)|+ => {
                    type Function = unsafe extern "system" fn($($type),*) $(-> $result)?;
                    static NEXT: $crate::hook::Next<Function> = $crate::hook::Next::new();
                    unsafe extern "system" fn wrapper($($arg: $type),*) $(-> $result)? {
                        // SAFETY: Vulkan's rules for the command bind our caller.
                        unsafe {
                            let $forward = || NEXT.get()($($arg),*);
                            $body
                        }
                    }
                    // SAFETY: the wrapper was declared with this command's signature.
                    unsafe {
                        NEXT.set(Some(next));
                        $crate::hook::erase(wrapper as *const ())
                    }
                })*
                _ => None,
            }
        }
    };
}
pub(crate) use hooks;

/// # Safety
/// `first` must point to `count` items, unless there are none.
pub unsafe fn items<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller vouches for the items.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}
