//! What a tool that obeys `cuProfilerStart` and `cuProfilerStop` would see.

/// Kernels go by their number of blocks.
#[derive(Default)]
pub struct Profiler {
    open: Option<Vec<u32>>,
    /// The kernels that were launched between each start and its stop.
    pub ranges: Vec<Vec<u32>>,
}

impl Profiler {
    pub fn launched(&mut self, blocks: u32) {
        self.open.iter_mut().for_each(|range| range.push(blocks));
    }
}

exports! {
    call;
    fn cuProfilerStart() {
        call.current()?;
        call.gpu.profiler.open.get_or_insert_default();
    }
    fn cuProfilerStop() {
        call.current()?;
        let profiler = &mut call.gpu.profiler;
        profiler.ranges.extend(profiler.open.take());
        // A stop can come from an exit handler that runs after ours.
        call.write_truth();
    }
}
