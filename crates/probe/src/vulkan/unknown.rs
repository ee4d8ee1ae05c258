//! `vkCmd` functions that are newer than our table.
//!
//! We cannot log what we cannot read, so a buffer that holds one must get no twin. Each is handed
//! out as a stub that notes its use and jumps on with every argument untouched. Where we have no
//! stub to give, the device gets no twins at all.

use std::sync::OnceLock;

use gputime_measure::sync::Mutex;

use super::RawFn;

#[derive(Default)]
pub struct UnknownCommands {
    /// By stub.
    watched: Mutex<Vec<(String, RawFn)>>,
    unwatched: OnceLock<String>,
}

impl UnknownCommands {
    pub fn wrap(&self, name: &str, next: RawFn) -> RawFn {
        let mut watched = self.watched.lock();
        let index = watched.iter().position(|(known, _)| known == name).unwrap_or(watched.len());
        let Some(&stub) = stubs::ALL.get(index) else {
            self.unwatched.get_or_init(|| name.into());
            return next;
        };
        if index == watched.len() {
            watched.push((name.into(), next));
        }
        stub
    }

    /// A command that any buffer might hold without our knowing.
    pub fn unwatched(&self) -> Option<&str> {
        self.unwatched.get().map(String::as_str)
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod stubs {
    pub const ALL: &[super::RawFn] = &[];
}

#[cfg(target_arch = "x86_64")]
mod stubs {
    use std::arch::naked_asm;

    use vulkanalia::vk::{self, Handle};

    use super::RawFn;
    use crate::vulkan::device::Device;
    use crate::vulkan::recorder::RECORDERS;

    macro_rules! stubs {
        ($($high:literal)*) => {
            &[$(stub::<$high, 0>, stub::<$high, 1>, stub::<$high, 2>, stub::<$high, 3>),*]
        };
    }

    pub const ALL: &[RawFn] = stubs!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

    #[unsafe(naked)]
    unsafe extern "system" fn stub<const HIGH: usize, const LOW: usize>() {
        naked_asm!("mov r11d, {}", "jmp {}", const HIGH * 4 + LOW, sym note_and_jump)
    }

    /// Saves the argument registers round [`note`]. The stub's number is in r11.
    #[unsafe(naked)]
    unsafe extern "system" fn note_and_jump() {
        naked_asm!(
            ".irp register, rdi, rsi, rdx, rcx, r8, r9",
            "push \\register",
            ".endr",
            "sub rsp, 136",
            ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
            "movups [rsp + 16 * \\index], xmm\\index",
            ".endr",
            "mov rsi, r11",
            "call {}",
            ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
            "movups xmm\\index, [rsp + 16 * \\index]",
            ".endr",
            "add rsp, 136",
            ".irp register, r9, r8, rcx, rdx, rsi, rdi",
            "pop \\register",
            ".endr",
            "jmp rax",
            sym note,
        )
    }

    /// Returns the next layer's function.
    unsafe extern "system" fn note(buffer: vk::CommandBuffer, index: usize) -> RawFn {
        // SAFETY: the first argument of every `vkCmd` function is a buffer that is recording.
        unsafe {
            let (name, next) = Device::of(buffer).unknown.watched.lock()[index].clone();
            if let Some(mut recorder) = RECORDERS.get(buffer.as_raw() as u64) {
                recorder.as_mut().end_timed_command();
                recorder.as_mut().log.give_up(&name);
            }
            next
        }
    }
}
