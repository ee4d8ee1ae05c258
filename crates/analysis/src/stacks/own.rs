//! Tells the user's own frames from those of libraries, by their paths and names.

use std::path::Path;
use std::sync::Arc;

use super::{Frame, file_name};
use crate::Filter;

/// Parts of the paths at which installed code, and the code that it generates, lies.
const INSTALLED: &[&str] = &[
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/lib64/python3",
    "/torchinductor_",
    "/.triton/",
    "/.cargo/registry/",
    "/.cargo/git/",
    "/.rustup/",
    "/include/c++/",
    "-linux/include/",
    "-linux/lib/",
];

/// How more such paths start.
const SYSTEM: &[&str] = &[
    "/usr/lib",
    "/lib/",
    "/lib64/",
    "/usr/include/",
    "/usr/local/cuda",
    "/usr/local/nvidia/",
    "/opt/cuda",
    "/opt/rocm",
    "/rustc/",
    "library/",
];

/// How the names of loaders, drivers and vendors' libraries start, wherever they lie.
const VENDORS: &str = "libvulkan libVkLayer libOpenCL libGL libEGL libOpenGL libepoxy libcuda libcublas \
    libcudnn libcufft libcurand libcusolver libcusparse libnccl libnv libamdhip libhip libroc librccl \
    libMIOpen libtorch libc10 libffi libc.so libstdc++";

/// How the names of functions start that are linked into programs, and are not their own.
const LINKED_IN: &str = "__cuda libcudart_static __device_stub_ __wrapper__device_stub thrust:: cub:: vk:: \
    std:: core:: alloc:: ash:: vulkanalia:: vulkano:: wgpu:: wgpu_core:: wgpu_hal:: glow:: cudarc:: \
    cl3:: opencl3:: ocl:: ocl_core::";

/// How the names of the files in which nvcc puts a kernel's launcher end.
const NVCC_STUB: &str = ".stub.c";

/// Python code that has no file has a name in angle brackets. Packages generate most of it, but
/// these start the names of what the user types.
const TYPED: &[&str] = &["<stdin", "<python-input", "<ipython-input"];

/// That of `python -c`, and also the default of `exec`.
const EXECUTED: &str = "<string>";

fn is_generated(file: &str) -> bool {
    file.starts_with('<') && !TYPED.iter().any(|start| file.starts_with(start))
}

fn is_installed(path: &str) -> bool {
    INSTALLED.iter().any(|part| path.contains(part))
        || SYSTEM.iter().any(|start| path.starts_with(start))
}

pub fn is_library(module: &str) -> bool {
    let is_vendors = VENDORS.split_whitespace().any(|start| file_name(module).starts_with(start));
    is_installed(module) || is_vendors
}

fn is_linked_in(function: &str) -> bool {
    let function = function.trim_start_matches('<');
    let is_runtimes =
        function.strip_prefix("cuda").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    is_runtimes || LINKED_IN.split_whitespace().any(|start| function.starts_with(start))
}

/// Whether it lies among the libraries of a conda environment on this machine.
pub fn is_condas(module: &Path) -> bool {
    module
        .ancestors()
        .any(|folder| folder.ends_with("lib") && folder.with_file_name("conda-meta").is_dir())
}

/// The innermost frame that is the user's, or whose path matches `also`. One that has a line comes
/// before any that has none. If there is neither, it is the innermost that has a line, or any.
pub fn own_frame<'a>(stack: &'a [Arc<Frame>], also: Option<&Filter>) -> Option<&'a Frame> {
    let mut python = stack.iter().filter(|frame| frame.code.is_none()).flat_map(|it| &it.source);
    let is_one_liner = python.next().is_some_and(|(file, _)| file == EXECUTED);
    let is_own = |frame: &&Frame| {
        let (file, module) =
            (frame.source.as_ref().map(|it| &it.0), frame.code.as_ref().map(|it| &it.0));
        let is_chosen =
            also.is_some_and(|also| file.into_iter().chain(module).any(|path| also.matches(path)));
        is_chosen
            || match (file, module) {
                (Some(file), _) => {
                    !is_installed(file) && (!is_generated(file) || file == EXECUTED && is_one_liner)
                }
                (None, Some(module)) => !is_library(module) && !is_linked_in(&frame.function),
                (None, None) => false,
            }
    };
    let frames = || stack[..before_launcher(stack)].iter().rev().map(|frame| &**frame);
    let has_line = |frame: &&Frame| frame.source.is_some();
    let own = frames().filter(has_line).find(is_own).or_else(|| frames().find(is_own));
    own.or_else(|| frames().find(has_line)).or_else(|| frames().next())
}

/// `kernel<<<...>>>()` calls a launcher that the compiler wrote, and gave the kernel's own line.
fn before_launcher(stack: &[Arc<Frame>]) -> usize {
    let is_nvccs = |frame: &Frame| {
        frame.source.as_ref().is_some_and(|(file, _)| file.ends_with(NVCC_STUB))
            || frame.function.contains("__device_stub__Z")
    };
    let stub =
        stack.iter().position(|frame| is_nvccs(frame) || frame.function.contains("__device_stub_"));
    // Under nvcc, the stub's caller is made up too: it is the function with the kernel's name.
    let is_kernel = |at: usize| {
        let name = stack[at].function.rsplit("::").next().unwrap_or_default();
        stack[at + 1..].iter().take(2).any(|stub| is_nvccs(stub) && stub.function.contains(name))
    };
    stub.map_or(stack.len(), |stub| stub.checked_sub(1).filter(|&at| is_kernel(at)).unwrap_or(stub))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame is `function file:line` or `function module`.
    fn own(frames: &[&str], also: Option<&str>) -> String {
        let frame = |text: &&str| {
            let (function, place) = text.split_once(' ').unwrap();
            let source =
                place.split_once(':').map(|(file, line)| (file.into(), line.parse().unwrap()));
            let code = source.is_none().then(|| (place.into(), 16));
            Arc::new(Frame { function: function.into(), source, code })
        };
        let stack: Vec<_> = frames.iter().map(frame).collect();
        own_frame(&stack, also.map(|pattern| pattern.parse().unwrap()).as_ref()).unwrap().line()
    }

    #[test]
    fn packages_are_skipped_unless_chosen_or_all_there_is() {
        let stack = [
            "main /src/train.py:7",
            "forward /env/lib/python3.12/site-packages/transformers/gpt2.py:80",
            "linear /env/lib/python3.12/site-packages/torch/linear.py:5",
            "at::addmm /env/lib/python3.12/site-packages/torch/lib/libtorch_cpu.so",
        ];
        assert_eq!(own(&stack, None), "/src/train.py:7");
        assert!(own(&stack, Some("transformers")).ends_with("gpt2.py:80"));
        assert!(own(&stack[1..], None).ends_with("linear.py:5"));
        for made in ["f <string>:5", "f <eval_with_key>.3:5", "f <generated 'pyopencl invoker'>:8"]
        {
            assert_eq!(own(&[stack[0], stack[1], made], None), "/src/train.py:7");
        }
        assert_eq!(own(&[stack[0], "f <stdin>:2", stack[1]], None), "<stdin>:2");
        assert_eq!(own(&["<module> <string>:1", stack[1]], None), "<string>:1");
    }

    #[test]
    fn a_launch_is_at_its_chevrons_and_not_at_the_kernel() {
        let nvcc = [
            "main /src/a.cu:30",
            "scale /src/a.cu:3",
            "__device_stub__Z5scalePf /tmp/tmpxft_1_a.cudafe1.stub.c:14",
            "cudaLaunchKernel /bin/a",
        ];
        assert_eq!(own(&nvcc, None), "/src/a.cu:30");
        assert_eq!(own(&[nvcc[0], nvcc[2], nvcc[3]], None), "/src/a.cu:30");
        assert_eq!(own(&[nvcc[0], "__device_stub__scale /src/a.cu:3"], None), "/src/a.cu:30");
        assert_eq!(own(&["main /bin/a", "cudaMemcpy /bin/a"], None), "main (a+0x10)");
    }
}
