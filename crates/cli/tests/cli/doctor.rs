//! What `doctor` says on a machine with no Vulkan driver, and stand-ins for CUDA's and HIP's.

use std::fs;
use std::process::Command;

use crate::{Ran, gputime, run};

/// A CUDA driver with one device, whose start gives `STATUS`. As HIP, it lacks every function.
const DRIVER: &str = r#"
#include <string.h>
int cuDriverGetVersion(int *version) { *version = 12080; return 0; }
int cuInit(unsigned flags) { return STATUS; }
int cuDeviceGetCount(int *count) { *count = 1; return STATUS ? 3 : 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int room, int device) { strncpy(name, "Toy GPU", room); return 0; }
int cuGetErrorName(int code, const char **name) { *name = "CUDA_ERROR_TOY"; return 0; }
"#;

const OPENCL_AND_GL: &[&str] = &["OCL_ICD_VENDORS", "__EGL_VENDOR_LIBRARY_FILENAMES"];

/// `hidden` are more variables that list drivers.
fn doctor(status: i32, hidden: &[&str]) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("driver.c"), DRIVER).unwrap();
    let options = ["-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"];
    let built =
        run(Command::new("cc").current_dir(&dir).args(options).arg(format!("-DSTATUS={status}")));
    assert_eq!(built.code, Some(0), "{}", built.stderr);
    fs::copy(dir.path().join("libcuda.so.1"), dir.path().join("libamdhip64.so.7")).unwrap();
    let none = dir.path().join("none.json");
    let mut doctor = gputime(dir.path());
    doctor.envs(
        ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].iter().chain(hidden).map(|name| (name, &none)),
    );
    run(doctor.env("LD_LIBRARY_PATH", dir.path()).arg("doctor"))
}

#[test]
fn cuda_alone_is_enough() {
    let Ran { code, stdout, stderr } = doctor(0, OPENCL_AND_GL);
    assert_eq!((code, &*stderr), (Some(0), ""));
    for part in ["version 12.8", "device 0: Toy GPU", "lacks hipInit", "unproven on AMD hardware"] {
        assert!(stdout.contains(part), "{stdout}");
    }
}

#[test]
fn with_no_usable_gpu_each_api_has_a_remedy() {
    for (status, remedy) in [(100, "CUDA_VISIBLE_DEVICES"), (34, "stub"), (803, "CUDA_ERROR_TOY")] {
        let Ran { code, stdout, stderr } = doctor(status, OPENCL_AND_GL);
        assert_eq!(code, Some(2));
        assert!(stderr.contains("apt install") && stdout.contains(remedy), "{stdout}{stderr}");
    }
}

#[test]
fn opencl_and_opengl_drivers_are_listed() {
    let Ran { code, stdout, .. } = doctor(100, &[]);
    assert_eq!(code, Some(0), "{stdout}");
    let text = stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("PoCL") && text.contains("with a flush round each"), "{stdout}");
}
