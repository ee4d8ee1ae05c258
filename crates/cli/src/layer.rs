//! Unpacks the embedded probe, and makes the Vulkan loader load it.
//!
//! It is an implicit layer, found through `XDG_DATA_DIRS`. So it sits above explicit layers such
//! as validation, works with old loaders, and survives a program's own `VK_LAYER_PATH`.

use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, mem};

use anyhow::{Context, Result, anyhow, ensure};
use gputime_trace::{Mode, settings};

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
const PROBE_HASH: &str = env!("PROBE_HASH");
pub const LIBRARY: &str = "libgputime_probe.so";
const MANIFESTS: &str = "vulkan/implicit_layer.d";
const MANIFEST: &str = "gputime.json";

/// Holds the hash of the one probe to load, so that nested runs of different builds load one.
const ENABLE: &str = "GPUTIME_LAYER";
/// Set to anything, it keeps the probe out of a process and its children.
pub const DISABLE: &str = "GPUTIME_DISABLE";

pub type Variables = Vec<(&'static str, OsString)>;

pub struct Layer {
    pub dir: PathBuf,
}

impl Layer {
    /// Unpacks into the user's cache, or else into a private folder under the temporary one.
    pub fn install() -> Result<Self> {
        // SAFETY: it has no preconditions.
        let user = unsafe { libc::geteuid() };
        let cache = dirs::cache_dir().map(|cache| cache.join("gputime"));
        let mut failures = Vec::new();
        for root in cache.into_iter().chain([env::temp_dir().join(format!("gputime-{user}"))]) {
            match Self::install_in(&root, user) {
                Ok(layer) => return Ok(layer),
                Err(error) => failures.push(format!("{}: {error}", root.display())),
            }
        }
        let failures = failures.join("; ");
        Err(anyhow!("cannot unpack the probe ({failures}); set XDG_CACHE_HOME to your own folder"))
    }

    fn install_in(root: &Path, user: u32) -> Result<Self> {
        let dir = std::path::absolute(root)?.join(PROBE_HASH);
        ensure!(!dir.as_os_str().as_bytes().contains(&b':'), "a search path cannot hold a colon");
        let create = |dir: &Path| DirBuilder::new().recursive(true).mode(0o700).create(dir);
        create(root)?;
        let found = fs::symlink_metadata(root)?;
        let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
        ensure!(is_private, "it is not a private folder of yours");
        ensure!(can_execute_from(root), "its disk is mounted noexec");

        let manifests = dir.join(MANIFESTS);
        create(&manifests)?;
        place(&dir, LIBRARY, PROBE)?;
        place(&manifests, MANIFEST, manifest().as_bytes())?;
        Ok(Self { dir })
    }

    /// The variables that make the loader load this probe, on top of those that are set now.
    pub fn activation(&self) -> Result<Variables> {
        let current = |name| env::var_os(name).filter(|value| !value.is_empty());
        let data_dirs = current("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
        let mut variables =
            vec![(ENABLE, PROBE_HASH.into()), ("XDG_DATA_DIRS", put_first(&self.dir, &data_dirs)?)];
        // Where it is set, newer loaders search this in place of the standard folders.
        if let Some(path) = env::var_os("VK_IMPLICIT_LAYER_PATH") {
            variables
                .push(("VK_IMPLICIT_LAYER_PATH", put_first(&self.dir.join(MANIFESTS), &path)?));
        }
        if current("VK_LOADER_LAYERS_DISABLE").is_some() {
            let mut allowed = OsString::from(settings::VULKAN_LAYER);
            if let Some(others) = current("VK_LOADER_LAYERS_ALLOW") {
                allowed.extend([",".into(), others]);
            }
            variables.push(("VK_LOADER_LAYERS_ALLOW", allowed));
        }
        Ok(variables)
    }

    /// The variables that record a program into `trace`.
    pub fn recording(&self, trace: &Path, mode: Mode, budget_pct: f32) -> Result<Variables> {
        let mut variables = vec![
            (settings::TRACE, trace.into()),
            (settings::MODE, mode.name().into()),
            (settings::BUDGET, budget_pct.to_string().into()),
        ];
        variables.extend(self.activation()?);
        Ok(variables)
    }
}

fn manifest() -> String {
    let manifest = serde_json::json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": settings::VULKAN_LAYER,
            "type": "GLOBAL",
            "library_path": format!("../../{LIBRARY}"),
            "library_arch": usize::BITS.to_string(),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "gputime: counts GPU commands and times a sample",
            "enable_environment": { ENABLE: PROBE_HASH },
            "disable_environment": { DISABLE: "1" },
        },
    });
    format!("{manifest:#}\n")
}

/// Puts `ours` at the head of a search path, and drops the probes of outer runs from it.
fn put_first(ours: &Path, path: &OsString) -> Result<OsString> {
    let holds_probe =
        |dir: &Path| [dir, &dir.join(MANIFESTS)].iter().any(|dir| dir.join(MANIFEST).exists());
    let others =
        env::split_paths(path).filter(|dir| !dir.as_os_str().is_empty() && !holds_probe(dir));
    env::join_paths([ours.to_owned()].into_iter().chain(others)).context("cannot set a search path")
}

/// Readers see the whole file or none, so runs that start together are safe.
fn place(dir: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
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
