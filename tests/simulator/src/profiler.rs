//! What a tool that obeys `cuProfilerStart` and `cuProfilerStop` would see.

/// Kernels go by their number of blocks.
#[derive(Default)]
pub struct Profiler {
    is_on: bool,
    /// The kernels that were launched from each start to its stop, or to the end of the process.
    pub ranges: Vec<Vec<u32>>,
}

impl Profiler {
    pub fn launched(&mut self, blocks: u32) {
        if let Some(range) = self.ranges.last_mut().filter(|_| self.is_on) {
            range.push(blocks);
        }
    }
}

exports! {
    call;
    fn cuProfilerStart() {
        call.current()?;
        if !std::mem::replace(&mut call.gpu.profiler.is_on, true) {
            call.gpu.profiler.ranges.push(Vec::new());
        }
    }
    fn cuProfilerStop() {
        call.current()?;
        call.gpu.profiler.is_on = false;
    }
}
