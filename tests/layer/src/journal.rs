//! Writes queue labels and submitted work, in order, to the file `journal`. One label loses the
//! device.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use vulkanalia_sys as vk;

use crate::hook::hooks;
use crate::{FOLDER, has_trick};

static LOST: AtomicBool = AtomicBool::new(false);

pub fn write(entry: &str) {
    if has_trick("journal") {
        let file = File::options().create(true).append(true).open(FOLDER.join("journal"));
        file.unwrap().write_all(format!("{entry}\n").as_bytes()).unwrap();
    }
}

pub fn unless_lost(result: vk::Result) -> vk::Result {
    if LOST.load(Relaxed) { vk::Result::ERROR_DEVICE_LOST } else { result }
}

hooks! { wrap, forward;
    "vkQueueInsertDebugUtilsLabelEXT"(queue: *const c_void, label: *const vk::DebugUtilsLabelEXT)
    => {
        let name = CStr::from_ptr((*label).label_name).to_string_lossy();
        LOST.fetch_or(name == "lose-device", Relaxed);
        write(&if (*label).color == [0.0; 4] { name.into() } else { format!("coloured {name}") });
        forward()
    },
}
