//! One kernel, launched from the two lines that are marked.

use std::ffi::c_char;

unsafe extern "C" {
    safe fn cuInit(flags: u32) -> i32;
    safe fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) -> i32;
    safe fn cuCtxSetCurrent(context: usize) -> i32;
    safe fn cuCtxSynchronize() -> i32;
    safe fn cuModuleLoadData(module: &mut usize, code: *const c_char) -> i32;
    safe fn cuModuleGetFunction(kernel: &mut usize, module: usize, name: *const c_char) -> i32;
    safe fn cuMemHostAlloc(address: &mut usize, bytes: usize, flags: u32) -> i32;
    safe fn cuLaunchKernel(
        kernel: usize, x: u32, y: u32, z: u32, i: u32, j: u32, k: u32, shared: u32, stream: usize,
        arguments: &[&usize; 3], extra: usize,
    ) -> i32;
}

fn main() {
    let [mut context, mut module, mut kernel, mut cell] = [0; 4];
    let failures = cuInit(0)
        | cuDevicePrimaryCtxRetain(&mut context, 0)
        | cuCtxSetCurrent(context)
        | cuModuleLoadData(&mut module, c".entry spin()".as_ptr())
        | cuModuleGetFunction(&mut kernel, module, c"spin".as_ptr())
        | cuMemHostAlloc(&mut cell, 4, 0);
    let arguments = [&cell, &1, &10_000];
    let step = |_| {
        let first = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, &arguments, 0); // light
        let more = |_| cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, &arguments, 0) != 0; // heavy
        first != 0 || (0..3).any(more)
    };
    assert!(failures == 0 && !(0..5000).any(step) && cuCtxSynchronize() == 0);
}
