use super::{Load, size};
use crate::script::{Api, on_apis};

on_apis!([opencl OpenCl, gl Gl, cuda Cuda, hip Hip]: sixty_four_threads_are_counted_exactly);

/// On Vulkan they share one device, in `vulkan::devices::sixty_four_threads`.
fn sixty_four_threads_are_counted_exactly(api: Api) {
    let options = format!("--threads 64 --rounds {} --commands 40", size(3, 50));
    let Some(load) = Load::start(api, &options, |program| program) else { return };
    let (rounds, trace) = load.finish();
    assert_eq!(rounds.len(), 64 * size(3, 50));
    trace.expect_all_of(&rounds);
}
