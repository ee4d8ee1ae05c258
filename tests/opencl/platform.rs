//! The OpenCL platforms that programs run on, and the C programs built for them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Driver, Program, Running, cc, skip, skip_anywhere};
use tempfile::TempDir;

pub const LOADER: &str = "libOpenCL.so.1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Pocl,
    /// The distribution's, which is years older.
    OldPocl,
    /// Its clock is false.
    Rusticl,
    /// The first that the environment gives.
    Machine,
}

impl Platform {
    /// Those on which a test runs unless it names one.
    pub fn usual() -> &'static [Self] {
        match Driver::chosen() {
            Driver::Current => &[Self::Pocl, Self::OldPocl],
            Driver::Old => &[Self::OldPocl],
            Driver::Machine => &[Self::Machine],
        }
    }

    /// For a test that is too slow to run on all of them.
    pub fn first() -> &'static [Self] {
        &Self::usual()[..1]
    }

    fn vendor_file(self) -> Option<PathBuf> {
        match self {
            Self::Pocl => Some(Tools::Pocl.folder().join("etc/OpenCL/vendors/pocl.icd")),
            Self::OldPocl => Some("/etc/OpenCL/vendors/pocl.icd".into()),
            Self::Rusticl => Some("/etc/OpenCL/vendors/rusticl.icd".into()),
            Self::Machine => None,
        }
    }
}

/// A folder for one test's programs and settings.
pub struct Workshop {
    folder: TempDir,
}

impl Workshop {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles a source after `common.h`.
    #[track_caller]
    pub fn build(&self, name: &str, source: &str, options: &[&str]) -> Option<PathBuf> {
        self.need_development_files()?;
        let source = [include_str!("c/common.h"), source].concat();
        cc(&source, self.path(name), &[options, &["-pthread", "-ldl"]].concat())
    }

    /// As `build`, linked to the system's loader.
    #[track_caller]
    pub fn link(&self, name: &str, source: &str, options: &[&str]) -> Option<PathBuf> {
        self.build(name, source, &[options, &[&format!("-l:{LOADER}")]].concat())
    }

    /// Makes a platform the only one that a program finds.
    pub fn on(&self, platform: Platform, program: Program) -> Option<Program> {
        let program = program.driver(Driver::Machine).without_validation();
        let Some(vendor_file) = platform.vendor_file() else {
            return Some(program.may_lack_feature());
        };
        // The CUDA toolkit's loader takes only a folder, and only with a slash at its end.
        let vendors = self.path(&format!("{platform:?}/"));
        fs::create_dir_all(&vendors).unwrap();
        fs::copy(locate::existing(vendor_file)?, vendors.join("only.icd")).unwrap();
        let program = program.env("OCL_ICD_VENDORS", vendors);
        Some(match platform {
            Platform::Rusticl => program.env("RUSTICL_ENABLE", "llvmpipe").env("LP_CL", "1"),
            _ => program
                // Else a kernel is compiled again for each size of work-group.
                .env("POCL_WORK_GROUP_SPECIALIZATION", "0")
                // Else only the run that fills the cache prints the compiler's warnings.
                .env("POCL_EXTRA_BUILD_FLAGS", "-w"),
        })
    }

    /// Only the compiler knows where it looks for the headers and the loader.
    fn need_development_files(&self) -> Option<()> {
        let mut command = Command::new(locate::on_path("cc")?);
        command.args(["-shared", "-include", "CL/cl_version.h", "-xc", "/dev/null", "-o"]);
        command.arg(self.path("empty.so")).arg(format!("-l:{LOADER}"));
        let found = Running::start(&mut command).finish().status.success();
        need(found, "cc finds no OpenCL headers or loader; run `cargo xtask test`")
    }
}

/// Skips a test for want of something that only the machine's own platform may lack.
pub fn need(present: bool, reason: &str) -> Option<()> {
    match (present, Driver::chosen()) {
        (true, _) => Some(()),
        (false, Driver::Machine) => skip_anywhere(reason),
        (false, _) => skip(reason),
    }
}
