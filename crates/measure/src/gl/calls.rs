//! The entry points that we call.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use crate::stream::{EntryPoint, Lookup};

/// A second name is OpenGL ES's. A function that is missing does nothing.
macro_rules! entry_points {
    ($($field:ident = $($name:literal)|+ ($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Calls {
            $($field: Option<unsafe extern "C" fn($($type),*) $(-> $result)?>,)*
        }

        pub const ENTRY_POINTS: &[EntryPoint] =
            &[$(EntryPoint { names: &[$($name),+], argument_sizes: &[$(size_of::<$type>()),*] }),*];

        impl Calls {
            /// # Safety
            /// As for `Driver::new`.
            pub(super) unsafe fn load(lookup: Lookup, is_es: bool) -> Self {
                let find = |names: &[&str]| lookup(names[if is_es { names.len() - 1 } else { 0 }]);
                Self {$($field: find(&[$($name),+]).map(|address| {
                    // SAFETY: the caller vouches that the name has its documented type.
                    unsafe {
                        std::mem::transmute::<NonNull<c_void>, unsafe extern "C" fn($($type),*) $(-> $result)?>(address)
                    }
                }),)*}
            }

            $(#[inline]
            pub(super) fn $field(&self, $($argument: $type),*) $(-> $result)? {
                // SAFETY: each caller gives room for what the function writes.
                self.$field.map(|call| unsafe { call($($argument),*) }).unwrap_or_default()
            })*
        }
    };
}

entry_points! {
    get_string = "glGetString" (name: u32) -> Option<NonNull<c_char>>;
    get_string_at = "glGetStringi" (name: u32, index: u32) -> Option<NonNull<c_char>>;
    get_integer = "glGetIntegerv" (name: u32, value: &mut u32);
    get_integer_64 = "glGetInteger64v" (name: u32, value: &mut u64);
    flush = "glFlush" ();
    get_error = "glGetError" () -> u32;
    bind_buffer = "glBindBuffer" (target: u32, buffer: u32);

    new_queries = "glGenQueries" | "glGenQueriesEXT" (count: u32, names: *mut u32);
    delete_queries = "glDeleteQueries" | "glDeleteQueriesEXT" (count: u32, names: *const u32);
    query_counter = "glQueryCounter" | "glQueryCounterEXT" (name: u32, target: u32);
    get_query = "glGetQueryiv" | "glGetQueryivEXT" (target: u32, name: u32, value: &mut u32);
    get_query_state = "glGetQueryObjectuiv" | "glGetQueryObjectuivEXT" (query: u32, name: u32, value: &mut u32);
    get_query_result = "glGetQueryObjectui64v" | "glGetQueryObjectui64vEXT" (query: u32, name: u32, value: &mut u64);

    is_program = "glIsProgram" (program: u32) -> u8;
    get_program = "glGetProgramiv" (program: u32, name: u32, value: &mut u32);
    get_program_sizes = "glGetProgramiv" (program: u32, name: u32, values: &mut [u32; 3]);
    get_attached = "glGetAttachedShaders" (program: u32, room: u32, count: &mut u32, shaders: *mut u32);
    get_shader = "glGetShaderiv" (shader: u32, name: u32, value: &mut u32);
    get_source = "glGetShaderSource" (shader: u32, room: u32, length: &mut u32, source: *mut u8);
}

impl Calls {
    pub(super) fn integer(&self, name: u32) -> u32 {
        fetched(|value| self.get_integer(name, value))
    }
}

pub(super) fn fetched<T: Default>(get: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    get(&mut value);
    value
}

pub(super) fn text(string: Option<NonNull<c_char>>) -> Option<String> {
    // SAFETY: the driver has just given a string.
    Some(unsafe { CStr::from_ptr(string?.as_ptr()) }.to_string_lossy().into_owned())
}
