//! The Vulkan stacks that programs run on.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::locate::Tools;

/// A driver, with the loader and validation layer that go with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// A current lavapipe.
    Current,
    /// The distribution's lavapipe, loader and validation layer, which are years older.
    Old,
    /// Whatever the machine's loader finds.
    Machine,
}

impl Driver {
    /// The one that tests use unless they name another. `GPUTIME_TEST_DRIVER` sets it.
    pub fn chosen() -> Self {
        match env::var("GPUTIME_TEST_DRIVER").as_deref() {
            Ok("current") | Err(_) => Self::Current,
            Ok("old") => Self::Old,
            Ok("machine") => Self::Machine,
            Ok(other) => panic!("GPUTIME_TEST_DRIVER is {other:?}; use current, old or machine"),
        }
    }

    /// The variables that make a program use this driver, or `None` if it is not installed.
    pub fn variables(self) -> Option<Vec<(&'static str, OsString)>> {
        let mut variables = Vec::new();
        if self != Self::Machine {
            let manifests = self.prefix().join("share/vulkan/icd.d").read_dir().ok()?;
            let lavapipe = [format!("lvp_icd.{}.json", env::consts::ARCH), "lvp_icd.json".into()];
            let manifest = manifests
                .flatten()
                .find(|entry| lavapipe.iter().any(|name| entry.file_name() == **name))?
                .path();
            variables.push(("VK_DRIVER_FILES", manifest.clone().into()));
            // Loaders before 1.3.207 know only this name.
            variables.push(("VK_ICD_FILENAMES", manifest.into()));
        }
        let libraries = self.prefix().join("lib");
        if self == Self::Current {
            variables.push(("LD_LIBRARY_PATH", prepended("LD_LIBRARY_PATH", &libraries)));
            // Versions of Mesa that share a cache resize its index under each other, and crash.
            variables.push(("MESA_SHADER_CACHE_DIR", self.prefix().join("cache").into()));
        }
        Some(variables)
    }

    /// The folder with the validation layer's manifest, if the layer is installed.
    pub(crate) fn validation_folder(self) -> Option<PathBuf> {
        let folder = self.prefix().join("share/vulkan/explicit_layer.d");
        folder.join("VkLayer_khronos_validation.json").exists().then_some(folder)
    }

    fn prefix(self) -> PathBuf {
        match self {
            Self::Current => Tools::Vulkan.folder(),
            // The GPU bundle brings its own layer, and puts it on the library path.
            Self::Machine if env::var_os(crate::locate::TOOLS_VARIABLE).is_some() => {
                Tools::Vulkan.folder()
            }
            Self::Old | Self::Machine => PathBuf::from("/usr"),
        }
    }
}

/// The value of a search path variable, with `first` before it.
pub(crate) fn prepended(variable: &str, first: &Path) -> OsString {
    let mut value = OsString::from(first);
    if let Some(rest) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
        value.push(":");
        value.push(rest);
    }
    value
}
