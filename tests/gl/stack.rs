//! The OpenGL drivers that programs run on, and the ways to profile them there.

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Driver, Program, skip_anywhere};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    /// The distribution's llvmpipe.
    Llvmpipe,
    /// A current llvmpipe. It has mesh shaders, and is built without OpenGL ES.
    Recent,
    /// The distribution's Zink, on its lavapipe.
    Zink,
    /// The machine's first EGL device.
    Machine,
}

impl Stack {
    pub const ALL: &[Self] = &[Self::Llvmpipe, Self::Recent, Self::Zink, Self::Machine];

    /// The one for a test that needs no other.
    pub fn usual() -> Self {
        if Driver::chosen() == Driver::Machine { Self::Machine } else { Self::Llvmpipe }
    }

    pub fn is_chosen(self) -> bool {
        (self == Self::Machine) == (Self::usual() == Self::Machine)
    }

    /// As `is_chosen`, and announces the skip.
    pub fn is_available(self) -> bool {
        self.is_chosen() || skip_anywhere::<()>("it needs a software driver").is_some()
    }

    /// `None` is a skip.
    pub fn run(self, program: Program) -> Option<Program> {
        let program = program.without_validation();
        if self == Self::Machine {
            return Some(program.driver(Driver::Machine).may_lack_feature());
        }
        if !self.is_available() {
            return None;
        }
        let driver = if self == Self::Zink { "zink" } else { "llvmpipe" };
        let program = program.driver(Driver::Old).env("GALLIUM_DRIVER", driver);
        let program = program.env("LIBGL_ALWAYS_SOFTWARE", "1");
        if self != Self::Recent {
            return Some(program);
        }
        let prefix = locate::existing(Tools::Mesa.folder())?;
        // Versions of Mesa that share a cache resize its index under each other, and crash.
        let program = program.env("MESA_SHADER_CACHE_DIR", prefix.join("cache"));
        let program = program.env("LD_LIBRARY_PATH", prefix.join("lib"));
        Some(program.env("__EGL_VENDOR_LIBRARY_DIRS", prefix.join("share/glvnd/egl_vendor.d")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Sample,
    Command,
    /// The probe's path for desktop GPUs. Its times are true on Zink, but not on llvmpipe.
    ImmediateSample,
    ImmediateCommand,
    /// Its path for tiling GPUs, on which it only counts.
    Deferred,
}

impl Way {
    /// Those worth their time on a stack.
    pub fn all(stack: Stack) -> &'static [Self] {
        use Way::*;
        match stack {
            Stack::Llvmpipe => &[Sample, Command, ImmediateSample, ImmediateCommand, Deferred],
            Stack::Recent => &[Command],
            Stack::Zink => &[Command, ImmediateCommand],
            Stack::Machine => &[Sample, Command, Deferred],
        }
    }

    pub fn is_immediate(self) -> bool {
        matches!(self, Self::ImmediateSample | Self::ImmediateCommand)
    }

    pub fn apply(self, program: Program) -> Program {
        let samples = matches!(self, Self::Sample | Self::ImmediateSample);
        let program = program.mode(if samples { "sample" } else { "command" });
        match self {
            Self::Sample | Self::Command => program,
            Self::Deferred => program.env("GPUTIME_TEST_ASSUME", "deferred-draws"),
            _ => program.env("GPUTIME_TEST_ASSUME", "immediate-draws"),
        }
    }
}
