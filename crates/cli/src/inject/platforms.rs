//! One entry of `LD_PRELOAD` that suits every child, whether or not it can load the probe.
//!
//! glibc's loader replaces `$PLATFORM` with its name for the processor, so a 32-bit program finds
//! a stub where a 64-bit one finds the probe. musl's loader finds nothing, and says nothing.

#[cfg(not(target_arch = "x86_64"))]
pub use elsewhere::*;
#[cfg(target_arch = "x86_64")]
pub use x86::*;

#[cfg(not(target_arch = "x86_64"))]
mod elsewhere {
    pub const FOLDER: &str = "";

    pub fn lay_out(_: &std::path::Path) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::io::{self, ErrorKind};
    use std::os::unix::fs::symlink;
    use std::path::Path;
    use std::{fs, slice};

    use gputime_analysis::unprofiled::SUFFIX;
    use gputime_trace::settings::TRACE;

    use crate::inject::unpack::{LIBRARY, place};

    /// A script that expands it too early, to nothing, still has the probe's path.
    pub const FOLDER: &str = "$PLATFORM";

    /// All that glibc's `cpu-features.c` can choose on a 64-bit processor.
    const PLATFORMS_64: [&str; 3] = ["x86_64", "haswell", "xeon_phi"];
    const PLATFORM_32: &str = "i686";

    // The compiler's own assembler makes it, so that building needs no 32-bit toolchain.
    std::arch::global_asm!(
        include_str!("stub_i386.s"),
        variable_length = const TRACE.len() + 1,
        suffix_length = const SUFFIX.len() + 1,
        working_folder = const libc::AT_FDCWD,
        as_folder = const libc::O_PATH | libc::O_DIRECTORY | libc::O_CLOEXEC,
        as_new_file = const libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL | libc::O_CLOEXEC,
        options(att_syntax)
    );

    fn stub() -> Vec<u8> {
        unsafe extern "C" {
            static gputime_stub_start: u8;
            static gputime_stub_end: u8;
        }
        let (start, end) = (&raw const gputime_stub_start, &raw const gputime_stub_end);
        // SAFETY: the two labels enclose constant bytes.
        let code = unsafe { slice::from_raw_parts(start, end.addr() - start.addr()) };
        [code, format!("{TRACE}={SUFFIX}\0").as_bytes()].concat()
    }

    /// Adds a folder for each platform to the one that holds the probe.
    pub fn lay_out(dir: &Path) -> io::Result<()> {
        for folder in PLATFORMS_64.map(|name| dir.join(name)) {
            fs::create_dir_all(&folder)?;
            match symlink(Path::new("..").join(LIBRARY), folder.join(LIBRARY)) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        fs::create_dir_all(dir.join(PLATFORM_32))?;
        place(&dir.join(PLATFORM_32), LIBRARY, &stub())
    }
}
