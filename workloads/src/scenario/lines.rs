//! One pipeline, dispatched by two functions, of which one does so three times as often.

use anyhow::Result;

use super::*;

#[inline(never)]
fn light(gpu: &Gpu, cmd: Cmd) {
    unsafe { gpu.cmd_dispatch(cmd, 1, 1, 1) };
    gpu.barrier(cmd);
}

#[inline(never)]
fn heavy(gpu: &Gpu, cmd: Cmd) {
    for _ in 0..3 {
        unsafe { gpu.cmd_dispatch(cmd, 1, 1, 1) };
        gpu.barrier(cmd);
    }
}

/// The steps are recorded once, in a secondary buffer, and run as often as `runs` says.
pub fn replayed(steps: usize, runs: usize) -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("shared")?;
    let inner = gpu.record_secondary(REUSABLE, &Default::default(), |cmd| {
        tally.bind(cmd, pipeline, 1);
        for _ in 0..steps {
            light(gpu, cmd);
            heavy(gpu, cmd);
        }
    })?;
    let cmd = gpu.record(REUSABLE, |cmd| unsafe { gpu.cmd_execute_commands(cmd, &[inner]) })?;
    (0..runs).try_for_each(|_| gpu.run(&[cmd]))?;
    tally.check(std::iter::repeat_n(1, 4 * steps * runs))
}
