//! Our declarations of each API but Vulkan, against the vendors' and Khronos's headers. Each test
//! turns them into claims in C, which the compiler checks.

mod constants;
mod layouts;
mod python;
mod signatures;

use std::fs;

use gputime_tests::{cc, locate};
use tempfile::TempDir;

/// Declares every version of every function, as the driver exports them.
const CUDA: &str = "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n";
const CUPTI: &str =
    "#include <cuda.h>\n#include <cupti_activity.h>\n#include <cupti_callbacks.h>\n";
const COUNTERS: &str = "
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <nvperf_host.h>
";
const NVTX: &str = "#include <nvtx3/nvToolsExt.h>\n";
const HIP: &str = "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>\n";
const ROCTX: &str = "#include <roctracer/roctx.h>\n";

const OPENCL: &str = "
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/cl_ext.h>
#include <CL/cl_gl.h>
";
/// OpenGL ES has other functions under the names of some of OpenGL's extensions.
const GL: &str = "
#define GL_GLEXT_PROTOTYPES
#define GLX_GLXEXT_PROTOTYPES
#define EGL_EGLEXT_PROTOTYPES
#include <GL/glx.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#undef GL_KHR_debug
#undef GL_KHR_robustness
#undef GL_EXT_separate_shader_objects
#include <GLES2/gl2platform.h>
#include <GLES2/gl2ext.h>
#include <GLES/glplatform.h>
#include <GLES/glext.h>
";

fn assertions(claims: &[String]) -> String {
    claims.iter().map(|claim| format!("_Static_assert({claim}, {claim:?});\n")).collect()
}

/// Compiles these headers with claims about them, and gives the prototypes that they declare.
#[track_caller]
fn check(headers: &str, claims: &[String]) -> Option<String> {
    let folder = TempDir::new().unwrap();
    // One of CUPTI's headers includes this from C++, and uses nothing of it.
    fs::write(folder.path().join("string"), "").unwrap();
    let prototypes = folder.path().join("prototypes");
    let [cuda, hip] = [locate::cuda_toolkit()?.join("include"), locate::hip_headers()?];
    let [cuda, hip, list] = [&cuda, &hip, &prototypes].map(|path| path.to_str().unwrap());
    let source = format!("#include <stddef.h>\n{headers}{}", assertions(claims));
    let options =
        ["-c", "-w", "-I", folder.path().to_str()?, "-I", cuda, "-I", hip, "-aux-info", list];
    cc(&source, folder.path().join("claims.o"), &options)?;
    Some(fs::read_to_string(prototypes).unwrap())
}
