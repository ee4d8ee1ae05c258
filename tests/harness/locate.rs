//! Where our own binaries and the installed tools are.

use std::env;
use std::path::PathBuf;

use crate::skip;

/// Names the folder that holds our binaries, if they are not beside the running one.
pub const BINARIES_VARIABLE: &str = "GPUTIME_TEST_BINARIES";

/// Names the folder that holds the installed tools, if it is not in the user's cache.
pub const TOOLS_VARIABLE: &str = "GPUTIME_TEST_TOOLS";

/// A set of packages that `cargo xtask` installs outside the checkout.
#[derive(Clone, Copy, Debug)]
pub enum Tools {
    /// A Python virtual environment.
    Python,
    /// A current lavapipe, loader and validation layer.
    Vulkan,
    /// Programs to profile.
    Programs,
    /// Python's wheels of NVIDIA's headers and libraries, and of AMD's headers.
    Vendors,
    /// A recent HIP runtime.
    Hip,
    /// A current llvmpipe and Zink.
    Mesa,
    /// A current PoCL.
    Pocl,
    /// A Node.js that is recent enough for the page's checks.
    Node,
    /// A version of CPython, as conda names it. It has its internal headers.
    Cpython(&'static str),
    FreeThreadedPython,
    /// The oldest glibc that the packages run on, and cargo-deny.
    Release,
    /// The distribution's 32-bit vkcube, loader and lavapipe.
    I386,
}

impl Tools {
    pub const CPYTHONS: [Self; 5] = [
        Self::Cpython("3.10"),
        Self::Cpython("3.11"),
        Self::Cpython("3.12"),
        Self::Cpython("3.13"),
        Self::Cpython("3.14"),
    ];

    pub fn root() -> PathBuf {
        env::var_os(TOOLS_VARIABLE).map(PathBuf::from).unwrap_or_else(|| {
            env::var_os("XDG_CACHE_HOME")
                .map(PathBuf::from)
                .filter(|cache| cache.is_absolute())
                .or_else(|| Some(env::home_dir()?.join(".cache")))
                .unwrap_or_else(env::temp_dir)
                .join("gputime-dev")
        })
    }

    pub fn folder(self) -> PathBuf {
        Self::root().join(match self {
            Self::Python => "python",
            Self::Vulkan => "vulkan",
            Self::Programs => "programs",
            Self::Vendors => "vendors",
            Self::Hip => "hip",
            Self::Mesa => "mesa",
            Self::Pocl => "pocl",
            Self::Node => "node",
            Self::Cpython(version) => return Self::root().join(format!("cpython-{version}")),
            Self::FreeThreadedPython => "cpython-free-threaded",
            Self::Release => "release",
            Self::I386 => "i386",
        })
    }

    /// One of this set's programs, or a skip.
    pub fn program(self, name: &str) -> Option<PathBuf> {
        existing(self.folder().join("bin").join(name))
    }
}

/// Something that `cargo xtask test` installs, or a skip.
pub fn existing(path: PathBuf) -> Option<PathBuf> {
    if path.exists() { Some(path) } else { not_installed(&path.to_string_lossy()) }
}

/// The folder with NVIDIA's `include` and `lib`, or a skip.
pub fn cuda_toolkit() -> Option<PathBuf> {
    existing(Tools::Vendors.folder().join("nvidia/cu13"))
}

/// The folder with the headers of HIP 7 and ROCTx, or a skip.
pub fn hip_headers() -> Option<PathBuf> {
    existing(Tools::Vendors.folder().join("triton/backends/amd/include"))
}

/// The distribution's HIP runtime and a recent one, or a skip.
pub fn hip_runtimes() -> Option<[PathBuf; 2]> {
    let recent = existing(Tools::Hip.folder().join("lib/libamdhip64.so"))?;
    let old = format!("/usr/lib/{}-linux-gnu/libamdhip64.so", env::consts::ARCH);
    Some([existing(old.into())?, recent])
}

/// The root of a system that has nothing but the oldest glibc, once it is installed.
pub fn old_glibc() -> PathBuf {
    Tools::Release.folder().join(format!("{}-conda-linux-gnu/sysroot", env::consts::ARCH))
}

/// A file that the workspace builds, or a skip.
pub fn built(name: &str) -> Option<PathBuf> {
    let folders = match env::var_os(BINARIES_VARIABLE) {
        Some(folder) => vec![PathBuf::from(folder)],
        None => {
            // Cargo keeps test binaries one folder below the others.
            let exe = env::current_exe().expect("the path of the running binary");
            exe.ancestors().skip(1).take(2).map(PathBuf::from).collect()
        }
    };
    find(name, folders).or_else(|| skip(&format!("{name} is not built; run `cargo xtask test`")))
}

/// A program on the search path, or a skip.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    find(name, env::split_paths(&folders)).or_else(|| not_installed(name))
}

pub(crate) fn not_installed<T>(name: &str) -> Option<T> {
    skip(&format!("{name} is not installed; run `cargo xtask test`"))
}

fn find(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}
