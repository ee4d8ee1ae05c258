//! Unpacks the embedded probe.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::layer::{MANIFEST, MANIFESTS, manifest};
use crate::private;

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
pub const PROBE_HASH: &str = env!("PROBE_HASH");
pub const LIBRARY: &str = "libgputime_probe.so";

pub struct Probe {
    pub dir: PathBuf,
}

impl Probe {
    /// Unpacks into the user's cache, or else into a private folder under the temporary one.
    pub fn install() -> Result<Self> {
        private::in_lasting_folder(Self::install_in).map_err(|error| {
            anyhow!("cannot unpack the probe ({error}); set XDG_CACHE_HOME to another folder")
        })
    }

    fn install_in(root: &Path) -> Result<Self> {
        let dir = root.join(PROBE_HASH);
        ensure!(
            !dir.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)),
            "the dynamic loader cannot take a path with a space, colon or dollar sign"
        );
        ensure!(can_execute_from(root), "its disk is mounted noexec");

        let manifests = dir.join(MANIFESTS);
        DirBuilder::new().recursive(true).mode(0o700).create(&manifests)?;
        place(&dir, LIBRARY, PROBE)?;
        super::platforms::lay_out(&dir)?;
        place(&manifests, MANIFEST, manifest().as_bytes())?;
        Ok(Self { dir })
    }
}

/// Readers see the whole file or none, so runs that start together are safe.
pub(super) fn place(dir: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    let path = dir.join(name);
    if fs::read(&path).is_ok_and(|found| found == contents) {
        return Ok(());
    }
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

fn can_execute_from(dir: &Path) -> bool {
    let Ok(path) = std::ffi::CString::new(dir.as_os_str().as_bytes()) else { return false };
    // SAFETY: the struct is plain data, and both pointers are valid for the call.
    unsafe {
        let mut found: libc::statvfs = mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut found) != 0 || found.f_flag & libc::ST_NOEXEC == 0
    }
}
