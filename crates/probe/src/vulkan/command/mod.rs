//! Intercepts every `vkCmd` command, from a table that is generated from the registry.
//!
//! Each command's arguments become a struct. A [`Handler`] says what the probe does with it
//! besides passing it on, and runs both when the program records it and when a twin replays it.

mod copier;
mod log;
mod origins;
mod special;

use std::ffi::c_void;
use std::mem;

use vulkanalia::vk::{self, Handle};

use super::RawFn;
use super::device::Device;
use super::recorder::{RECORDERS, Recorder, Trailing};
pub use copier::{Copier, Deep};
pub use log::Log;

pub trait Command: Deep + 'static {
    const NAME: &str;
    /// It only sets state, so it may stand between a timed command and its closing marker.
    const SETS_STATE: bool;

    /// # Safety
    /// `next` must be this command, and the arguments valid for it.
    unsafe fn call(self, next: RawFn, buffer: vk::CommandBuffer);

    /// Adds a hook under each of the command's names.
    fn hooks<H: Handler<Self>>(hooks: &mut Vec<(&'static str, RawFn)>);
}

pub trait Handler<C: Command> {
    /// The handler itself deals with a timed command that came just before.
    const ENDS_TIMED: bool = false;
    const MAY_BE_TIMED: bool = false;
    /// Does all that the probe has to do, if that takes no call and no marker. If it returns
    /// false it must have changed nothing. It keeps the usual case free of a stack frame.
    ///
    /// # Safety
    /// The arguments must be valid for the command.
    #[inline(always)]
    unsafe fn try_quickly(_recorder: &mut Recorder, _command: &C) -> bool {
        false
    }

    /// Handles the command, and passes it on.
    ///
    /// # Safety
    /// As for [`Command::call`], on the recorder's buffer.
    unsafe fn handle(recorder: &mut Recorder, command: C, next: RawFn);
}

/// The handler of commands that mean nothing to us.
pub struct Forward;

impl<C: Command> Handler<C> for Forward {
    #[inline(always)]
    unsafe fn try_quickly(_: &mut Recorder, _: &C) -> bool {
        true
    }

    unsafe fn handle(recorder: &mut Recorder, command: C, next: RawFn) {
        // SAFETY: the caller's contract is the same.
        unsafe { command.call(next, recorder.handle) }
    }
}

/// The handler of the commands listed by [`observe`].
pub struct Observe;

/// Implements [`Observe`] for some commands, and defines `add_hooks` to list them. Each body is
/// unsafe code that may assume valid arguments, and must call `forward` once.
macro_rules! observe {
    ($($($command:ident)|+ => |$recorder:ident, $it:pat_param, $forward:ident| $body:expr;)*) => {
        $($(impl $crate::vulkan::command::Handler<$crate::vulkan::command::$command>
            for $crate::vulkan::command::Observe
        {
            #[inline]
            unsafe fn handle(
                $recorder: &mut $crate::vulkan::recorder::Recorder,
                command: $crate::vulkan::command::$command,
                next: $crate::vulkan::RawFn,
            ) {
                let (buffer, $it) = ($recorder.handle, command);
                // SAFETY: the arguments are valid for the command.
                unsafe {
                    let $forward = || $crate::vulkan::command::Command::call(command, next, buffer);
                    $body;
                }
            }
        })+)*

        pub fn add_hooks(hooks: &mut Vec<(&'static str, $crate::vulkan::RawFn)>) {
            use $crate::vulkan::command::{self, Command, Observe};
            $($(command::$command::hooks::<Observe>(hooks);)+)*
        }
    };
}
pub(super) use observe;

/// Matches a command by its type, at no cost when the program runs. It gives `None` for others.
macro_rules! by_type {
    ($command:expr; $($($type:ident)|+ => |$it:pat_param| $value:expr,)*) => {{
        let any: &dyn std::any::Any = $command;
        None$($(.or_else(|| any.downcast_ref::<$crate::vulkan::command::$type>().map(|$it| $value)))+)*
    }};
}
pub(super) use by_type;

/// The next layer's function, if the hook has nothing left to do but call it.
#[inline(always)]
unsafe fn try_quickly<C: Command, H: Handler<C>, const SLOT: usize>(
    buffer: vk::CommandBuffer,
    command: &C,
) -> Option<RawFn> {
    // SAFETY: the program gives one thread at a time the use of a command buffer.
    let recorder = unsafe { RECORDERS.get_if_first(buffer.as_raw() as u64)?.as_mut() };
    if !C::SETS_STATE && recorder.trailing != Trailing::Nothing {
        return None;
    }
    let logging = recorder.log.is_open();
    let loggable = !logging || recorder.log.can_push_plain::<C>();
    // SAFETY: the caller vouches for the arguments.
    if !(loggable && unsafe { H::try_quickly(recorder, command) }) {
        return None;
    }
    if logging {
        // SAFETY: checked just above.
        unsafe { recorder.log.push_plain::<C, H, SLOT>(*command) };
    }
    Some(recorder.next[SLOT])
}

#[inline(always)]
pub unsafe fn intercept<C: Command, H: Handler<C>, const SLOT: usize>(
    buffer: vk::CommandBuffer,
    command: C,
) {
    // SAFETY: the arguments are valid, and the buffer is this thread's alone.
    unsafe {
        let Some(mut recorder) = RECORDERS.get(buffer.as_raw() as u64) else {
            return command.call(Device::of(buffer).next[SLOT], buffer);
        };
        let recorder = recorder.as_mut();
        if recorder.log.is_open() {
            recorder
                .log
                .note_origin(recorder.device.session, H::MAY_BE_TIMED || begins_pass::<C>());
            recorder.log.push::<C, H, SLOT>(&recorder.device, command);
        }
        run::<C, H, SLOT>(recorder, command);
    }
}

#[inline(always)]
fn begins_pass<C: Command>() -> bool {
    C::NAME.starts_with("vkCmdBeginRender")
}

/// Records a command of the program's, or replays one into a twin.
#[inline(always)]
unsafe fn run<C: Command, H: Handler<C>, const SLOT: usize>(recorder: &mut Recorder, command: C) {
    if !C::SETS_STATE && !H::ENDS_TIMED {
        recorder.end_timed_command();
    }
    // SAFETY: the caller vouches for the arguments.
    unsafe { H::handle(recorder, command, recorder.next[SLOT]) }
}

macro_rules! deep {
    ($type:ty {$($field:ident: $how:ident($($sibling:ident),*)),*}) => {
        impl Deep for $type {
            const PLAIN: bool = <[&str]>::is_empty(&[$(stringify!($field)),*]);

            #[inline]
            #[allow(unused_variables, unused_unsafe)]
            unsafe fn deepen(&mut self, copier: &mut Copier) {
                // SAFETY: the registry gives what each pointer points to.
                unsafe { $(copier.$how(&mut self.$field $(, self.$sibling as usize)*);)* }
            }
        }
    };
}

macro_rules! commands {
    ($($task:ident $command:ident [$($slot:literal $name:ident),+] ($($field:ident: $type:ty),*) $({$($copy:tt)*})?;)*) => {
        $(
            #[derive(Clone, Copy)]
            pub struct $command { $(pub $field: $type),* }

            $(deep!($command {$($copy)*});)?

            impl Command for $command {
                const NAME: &str = concat!("vkCmd", stringify!($command));
                const SETS_STATE: bool = matches!(stringify!($task).as_bytes(), b"state");

                #[inline(always)]
                unsafe fn call(self, next: RawFn, buffer: vk::CommandBuffer) {
                    type Real = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
                    // SAFETY: the caller vouches that `next` is this command.
                    unsafe { mem::transmute::<RawFn, Real>(next)(buffer $(, self.$field)*) }
                }

                fn hooks<H: Handler<Self>>(hooks: &mut Vec<(&'static str, RawFn)>) {
                    unsafe extern "system" fn hook<H: Handler<$command>, const SLOT: usize>(
                        command_buffer: vk::CommandBuffer $(, $field: $type)*
                    ) {
                        let command = $command { $($field),* };
                        // SAFETY: the program's arguments are valid for the command.
                        unsafe {
                            match try_quickly::<_, H, SLOT>(command_buffer, &command) {
                                Some(next) => command.call(next, command_buffer),
                                None => slow::<H, SLOT>(command_buffer $(, $field)*),
                            }
                        }
                    }

                    #[inline(never)]
                    unsafe extern "system" fn slow<H: Handler<$command>, const SLOT: usize>(
                        command_buffer: vk::CommandBuffer $(, $field: $type)*
                    ) {
                        // SAFETY: as for `hook`.
                        unsafe { intercept::<_, H, SLOT>(command_buffer, $command { $($field),* }) }
                    }

                    // SAFETY: callers cast it back to the type that goes with its name.
                    $(hooks.push((stringify!($name), unsafe { super::erase(hook::<H, $slot> as *const ()) }));)+
                }
            }
        )*

        /// The name of the command in each slot of a device's table.
        pub const NAMES: [&str; SLOTS] = [$($(stringify!($name)),+),*];

        /// Adds a hook that only logs, for every command.
        pub fn add_hooks(hooks: &mut Vec<(&'static str, RawFn)>) {
            $($command::hooks::<Forward>(hooks);)*
            PushDescriptorSetWithTemplate2::hooks::<Observe>(hooks);
        }
    };
}

macro_rules! structs {
    ($($name:ident {$($copy:tt)*})*) => { $(deep!(vk::$name {$($copy)*});)* };
}

macro_rules! chained {
    ($($structure_type:ident => $name:ident,)*) => {
        /// Copies the struct at the head of a chain, if its type is known.
        unsafe fn copy_chained(copier: &mut Copier, head: &mut *const c_void) -> bool {
            // SAFETY: the type field names the struct's type.
            unsafe {
                match (*head.cast::<vk::BaseInStructure>()).s_type {
                    $(vk::StructureType::$structure_type => copier.link::<vk::$name>(head),)*
                    _ => return false,
                }
            }
            true
        }
    };
}

include!("table.rs");
