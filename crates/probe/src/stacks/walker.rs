//! Reads the calling thread's stack: its native frames, with Python's in their places among them.

use std::arch::asm;

use framehop::{CacheNative, FrameAddress, UnwindRegsNative, UnwinderNative};

use super::modules::Modules;
use super::python::{Interpreter, PythonFrame};
use super::table::{Frame, Stack, Table};
use crate::os::loaded;
use crate::os::memory::{Memory, Peek};

/// Steps of unwinding, those through the interpreter included.
const MAX_STEPS: usize = 512;

pub struct Walker {
    memory: Memory,
    modules: Modules,
    rules: CacheNative,
    python: Option<Interpreter>,
    /// Innermost first, each with its stack pointer.
    native: Vec<(Frame, usize)>,
    interpreted: Vec<PythonFrame>,
    merged: Vec<Frame>,
    table: Table,
}

impl Walker {
    /// Gives `complain` the reason for each kind of frame that it will lack.
    pub fn new(peek: Peek, mut complain: impl FnMut(String)) -> Self {
        if !peek.is_allowed() {
            complain(
                "Python's and libraries' frames, as the process may not read its own memory".into(),
            );
        }
        if !loaded::can_find() {
            complain("native frames, which need glibc 2.35 or later".into());
        }
        Self {
            memory: Memory::new(peek),
            modules: Modules::default(),
            rules: CacheNative::new(),
            python: Interpreter::find().and_then(|found| found.map_err(complain).ok()),
            native: Vec::new(),
            interpreted: Vec::new(),
            merged: Vec::new(),
            table: Table::default(),
        }
    }

    #[inline(never)]
    pub fn walk(&mut self) -> &'static Stack {
        let (address, registers) = registers();
        // SAFETY: every read is made in this call.
        unsafe { self.memory.start(registers.sp() as usize) };
        self.unwind(address, registers);
        self.interpreted.clear();
        if let Some(python) = &mut self.python {
            python.read_frames(&mut self.memory, &mut self.interpreted);
        }
        self.merge();
        self.table.intern(&mut self.merged)
    }

    fn unwind(&mut self, address: u64, mut registers: UnwindRegsNative) {
        let Self { memory, modules, rules, native, .. } = self;
        native.clear();
        modules.start_stack();
        let mut address = FrameAddress::from_instruction_pointer(address);
        for _ in 0..MAX_STEPS {
            let (call, depth) = (address.address_for_lookup() as usize, registers.sp() as usize);
            // SAFETY: the address is on this thread's stack.
            let module = unsafe { modules.holder(call, memory.peek) };
            match module {
                Some(module) if module.is_hidden => {}
                Some(module) => native.push((Frame::Native(module, call - module.base), depth)),
                None if matches!(native.last(), Some((Frame::Generated, _))) => {}
                None if loaded::can_find() => native.push((Frame::Generated, depth)),
                None => return,
            }
            let tables = module.map(|module| &module.tables);
            let mut read = |at: u64| memory.word(at as usize).map(|word| word as u64).ok_or(());
            match UnwinderNative::unwind_frame_with_module(
                tables,
                address,
                &mut registers,
                rules,
                &mut read,
            ) {
                Ok(Some(caller)) => address = caller,
                Ok(None) | Err(_) => return,
            }
        }
        native.push((Frame::Cut, registers.sp() as usize));
    }

    /// A Python frame follows the native frames that lie deeper than the call which runs it.
    fn merge(&mut self) {
        let mut native = self.native.iter().peekable();
        self.merged.clear();
        for &PythonFrame { frame, runs_at } in &self.interpreted {
            while let Some(&(deeper, _)) = native.next_if(|(_, depth)| *depth <= runs_at) {
                self.merged.push(deeper);
            }
            self.merged.push(frame);
        }
        self.merged.extend(native.map(|&(frame, _)| frame));
    }
}

/// Where the calling function is, and the registers that unwinding starts from.
#[inline(always)]
fn registers() -> (u64, UnwindRegsNative) {
    let (address, stack, frame): (u64, u64, u64);
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: it only reads registers.
        unsafe {
            asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
                out("rax") address, out("rcx") stack, out("rdx") frame, options(nomem, nostack));
        }
        (address, UnwindRegsNative::new(address, stack, frame))
    }
    #[cfg(target_arch = "aarch64")]
    {
        let link: u64;
        // SAFETY: it only reads registers.
        unsafe {
            asm!("adr x0, .", "mov x1, sp", "mov x2, x29", "mov x3, x30",
                out("x0") address, out("x1") stack, out("x2") frame, out("x3") link, options(nomem, nostack));
        }
        let signature = framehop::aarch64::PtrAuthMask::from_max_known_address((1 << 48) - 1);
        (address, UnwindRegsNative::new_with_ptr_auth_mask(signature, link, stack, frame))
    }
}
