//! The validation layer's settings and its log.

use std::collections::BTreeMap;
use std::io::PipeWriter;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;

use crate::process::{Capture, wait_until};

pub const LAYER: &str = "VK_LAYER_KHRONOS_validation";

/// A program's standard output, less the line in which the layer says where it logs.
pub fn without_notices(stdout: &str) -> String {
    let lines = stdout.split_inclusive('\n');
    lines.filter(|line| !line.starts_with("Validation Layer Info - Logging")).collect()
}

/// Collects what the layer says during one run, apart from the program's own output.
pub struct Log {
    // A pipe, since the layer would truncate a file for every instance and every process.
    writer: PipeWriter,
    capture: Capture,
}

impl Log {
    pub fn attach(command: &mut Command, scratch: &Path) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let pipe = format!("/proc/{}/fd/{}", std::process::id(), writer.as_raw_fd());
        let settings = [
            // Old layers know only this way to switch synchronization checks on.
            ("enables", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"),
            ("debug_action", "VK_DBG_LAYER_ACTION_LOG_MSG"),
            ("report_flags", "error,warn,info"),
            ("log_filename", &pipe),
            // A limit would hide our messages behind the program's own.
            ("enable_message_limit", "false"),
            ("duplicate_message_limit", "0"),
        ];
        let text = settings.map(|(key, value)| format!("khronos_validation.{key} = {value}\n"));
        let file = scratch.join("vk_layer_settings.txt");
        std::fs::write(&file, text.concat()).unwrap();
        command.env("VK_LAYER_SETTINGS_PATH", file);
        Self { writer, capture: Capture::start(reader) }
    }

    pub fn finish(self) -> Messages {
        drop(self.writer);
        assert!(wait_until(|| self.capture.is_closed()), "the validation log was never closed");
        Messages::parse(&self.capture.text())
    }
}

/// The first error or warning of each id. Texts hold handles, so only ids can be compared.
#[derive(Debug, Default)]
pub struct Messages {
    by_id: BTreeMap<String, String>,
    /// The layer announced itself, with synchronization checks on.
    pub synchronization_checked: bool,
}

impl Messages {
    fn parse(log: &str) -> Self {
        let mut by_id = BTreeMap::new();
        let headings = ["Validation Error: [", "Validation Warning: ["];
        for (start, heading) in headings.iter().flat_map(|heading| log.match_indices(heading)) {
            let text = log[start..].split("Objects: ").next().unwrap();
            let id = text[heading.len()..].split(']').next().unwrap().trim();
            // This one is about our choice of settings.
            if id != "VALIDATION-SETTINGS" {
                by_id.entry(id.into()).or_insert_with(|| text.into());
            }
        }
        let banner = "Current Enables: VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION";
        Self { by_id, synchronization_checked: log.contains(banner) }
    }

    pub fn ids(&self) -> Vec<String> {
        self.by_id.keys().cloned().collect()
    }

    /// One message for each id that `bare` lacks.
    pub fn new_since(&self, bare: &Self) -> Vec<&str> {
        let new = self.by_id.iter().filter(|(id, _)| !bare.by_id.contains_key(*id));
        new.map(|(_, text)| text.as_str()).collect()
    }
}
