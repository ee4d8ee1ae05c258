//! Functions of ours that stand in for a library's, and the macros that define them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// One function of an API. Where several libraries offer it, it has a stand-in for each.
pub struct Hook {
    pub name: &'static str,
    pub stand_ins: &'static [*const ()],
    /// The function behind each stand-in, from before that can be called. Zero while it is free.
    pub originals: &'static [AtomicUsize],
    /// For checking against the vendor's header. Absent where the hook reads no argument.
    pub argument_sizes: Option<&'static [usize]>,
}

// SAFETY: the pointers are to code.
unsafe impl Sync for Hook {}

impl Hook {
    /// `None` if all stand in for others. A stand-in is given back as it is.
    pub fn stand_in_for(&self, function: usize) -> Option<usize> {
        if self.original_behind(function).is_some() {
            return Some(function);
        }
        let holds = |original: &AtomicUsize| original.load(Acquire) == function;
        let claim = |original: &AtomicUsize| {
            original.compare_exchange(0, function, AcqRel, Acquire).is_ok() || holds(original)
        };
        let mut originals = self.originals.iter();
        let index = originals.clone().position(holds).or_else(|| originals.position(claim))?;
        Some(self.stand_ins[index].addr())
    }

    pub fn original_behind(&self, stand_in: usize) -> Option<usize> {
        let index = self.stand_ins.iter().position(|ours| ours.addr() == stand_in)?;
        Some(self.originals[index].load(Acquire))
    }

    pub fn first_original(&self) -> Option<usize> {
        self.originals.iter().map(|original| original.load(Acquire)).find(|&address| address != 0)
    }
}

/// A call that a hook has caught.
#[derive(Clone, Copy)]
pub struct Caught<'a, R> {
    pub name: &'static str,
    /// The address of the function that the program meant to call.
    pub original: usize,
    pub pass: &'a dyn Fn() -> R,
}

/// Defines a [`Hook`] with `one` stand-in, or with `several`, which if `hot` each have a copy of the
/// body. That has the original under the name that is given. It is skipped where the `unless`
/// condition holds.
macro_rules! hook {
    (one, $($rest:tt)*) => { $crate::os::hook::hook!([0] #[inline(always)], $($rest)*) };
    (hot, $($rest:tt)*) => { $crate::os::hook::hook!([0 1 2 3 4 5] #[inline(always)], $($rest)*) };
    (several, $($rest:tt)*) => { $crate::os::hook::hook!([0 1 2 3 4 5] #[inline(never)], $($rest)*) };
    (
        [$($copy:literal)+] #[$inline:meta],
        $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?,
        |$original:ident| $body:expr $(, unless $quick:expr)?
    ) => {{
        use std::sync::atomic::{AtomicUsize, Ordering};
        type Original = unsafe extern "C-unwind" fn($($type),*) $(-> $result)?;
        static ORIGINALS: [AtomicUsize; [$($copy),+].len()] =
            [const { AtomicUsize::new(0) }; [$($copy),+].len()];
        #[$inline]
        #[allow(clippy::too_many_arguments, reason = "they are the API's")]
        extern "C-unwind" fn run_body($($argument: $type,)* $original: Original) $(-> $result)? {
            $body
        }
        unsafe extern "C-unwind" fn stand_in<const COPY: usize>($($argument: $type),*) $(-> $result)? {
            // SAFETY: a stand-in is handed out only once it has its original.
            let original = || unsafe {
                std::mem::transmute::<usize, Original>(ORIGINALS[COPY].load(Ordering::Acquire))
            };
            if false $(|| $quick)? {
                // SAFETY: it is the function that the program meant to call, with its arguments.
                return unsafe { original()($($argument),*) };
            }
            run_body($($argument,)* original())
        }
        $crate::os::hook::Hook {
            name: stringify!($name),
            stand_ins: &[$(stand_in::<$copy> as *const ()),+],
            originals: &ORIGINALS,
            argument_sizes: Some(&[$(size_of::<$type>()),*]),
        }
    }};
}
pub(crate) use hook;

/// Defines a table of hooks, each with the macro that is named. That is given a function's name,
/// the name under which the body has the call, and the rest of the entry in braces.
macro_rules! hook_table {
    ($table:ident, $each:path, |$call:ident| $(
        $($name:ident)|+ ($($arguments:tt)*) $(-> $result:ty)? => $body:expr $(, unless $quick:expr)?;
    )*) => {
        $crate::os::hook::hook_table!(@list $table, $each, $call,
            $([$($name)+] {($($arguments)*) $(-> $result)?, $body $(, unless $quick)?})*);
    };
    // The rest of an entry is now one token, so it can be repeated for each name.
    (@list $table:ident, $each:path, $call:ident, $([$($name:ident)+] $rest:tt)*) => {
        pub const $table: &[$crate::os::hook::Hook] = &[$($({ $each!($name, $call, $rest) },)+)*];
    };
}
pub(crate) use hook_table;

/// For [`hook_table`]: a hook with several stand-ins, whose body has the call as a [`Caught`].
macro_rules! catching {
    ($name:ident, $call:ident, {
        ($($argument:ident: $type:ty),*) $(-> $result:ty)?, $body:expr $(, unless $quick:expr)?
    }) => {
        $crate::os::hook::hook!(several, $name($($argument: $type),*) $(-> $result)?, |original| {
            // SAFETY: it is the function that the program meant to call, with its arguments.
            let pass = &|| unsafe { original($($argument),*) };
            let $call = $crate::os::hook::Caught { name: stringify!($name), original: original as usize, pass };
            $body
        } $(, unless $quick)?)
    };
}
pub(crate) use catching;

/// Defines a function that calls `$before` with its own first two arguments, and then jumps to the
/// address that this returns. The target sees all the arguments, and the real caller.
macro_rules! tail_jump {
    ($(#[$attribute:meta])* $name:ident, $before:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "push rdi", "push rsi", "push rdx", "push rcx", "push r8", "push r9", "push rax",
                ".cfi_adjust_cfa_offset 56",
                "call {}",
                "mov r11, rax",
                "pop rax", "pop r9", "pop r8", "pop rcx", "pop rdx", "pop rsi", "pop rdi",
                ".cfi_adjust_cfa_offset -56",
                "jmp r11",
                ".cfi_endproc",
                sym $before,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "stp x29, x30, [sp, #-80]!", "mov x29, sp",
                "stp x0, x1, [sp, #16]", "stp x2, x3, [sp, #32]",
                "stp x4, x5, [sp, #48]", "stp x6, x7, [sp, #64]",
                "bl {}",
                "mov x16, x0",
                "ldp x0, x1, [sp, #16]", "ldp x2, x3, [sp, #32]",
                "ldp x4, x5, [sp, #48]", "ldp x6, x7, [sp, #64]",
                "ldp x29, x30, [sp], #80",
                "br x16",
                sym $before,
            );
        }
    };
}
pub(crate) use tail_jump;

/// Hooks that only call `$notify` first, whatever their arguments are.
macro_rules! notifying_hooks {
    ($notify:path: $($name:literal),*) => {
        &[$({
            use std::sync::atomic::{AtomicUsize, Ordering};
            static ORIGINALS: [AtomicUsize; 1] = [AtomicUsize::new(0)];
            extern "C" fn before() -> usize {
                $notify();
                ORIGINALS[0].load(Ordering::Acquire)
            }
            $crate::os::hook::tail_jump!(stand_in, before);
            let stand_ins = &[stand_in as *const ()];
            $crate::os::hook::Hook { name: $name, stand_ins, originals: &ORIGINALS, argument_sizes: None }
        }),*]
    };
}
pub(crate) use notifying_hooks;
