//! The lives of primary command buffers.

use std::iter::repeat_n;

use anyhow::Result;

use super::submits::Gate;
use super::*;

pub fn resubmit() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let (first, second) = (tally.pipeline("first")?, tally.pipeline("second")?);
    let cmd = gpu.record(REUSABLE, |cmd| {
        tally.step(cmd, first, 1);
        tally.step(cmd, second, 2);
        tally.dispatch(cmd);
    })?;
    // Recordings are not executions.
    let unused = tally.pipeline("never submitted")?;
    gpu.record(REUSABLE, |cmd| tally.step(cmd, unused, 3))?;
    (0..100).try_for_each(|_| gpu.run(&[cmd]))?;
    tally.check([1, 2, 2].repeat(100))
}

/// A buffer that looks as if it is always used once, until it is not.
pub fn rerecord_then_resubmit() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let (changing, settled) = (tally.pipeline("changing")?, tally.pipeline("settled")?);
    let cmd = gpu.primary(gpu.pool)?;
    for value in 0..20 {
        gpu.run(&[gpu.record_into(cmd, REUSABLE, |cmd| tally.step(cmd, changing, value))?])?;
    }
    gpu.record_into(cmd, REUSABLE, |cmd| tally.step(cmd, settled, 99))?;
    (0..200).try_for_each(|_| gpu.run(&[cmd]))?;
    tally.check((0..20).chain(repeat_n(99, 200)))
}

/// Each way in which a resubmitted buffer's contents can end, with new contents after it.
pub fn recycled() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let info = vk::CommandPoolCreateInfo::builder()
        .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
        .queue_family_index(gpu.queue.family);
    let run = |cmd, name, value| {
        let pipeline = tally.pipeline(name)?;
        gpu.record_into(cmd, REUSABLE, |cmd| tally.step(cmd, pipeline, value))?;
        (0..3).try_for_each(|_| gpu.run(&[cmd]))
    };
    for _ in 0..2 {
        unsafe {
            let pool = gpu.create_command_pool(&info, None)?;
            let cmd = gpu.primary(pool)?;
            run(cmd, "new", 1)?;
            run(cmd, "begun again", 2)?;
            gpu.reset_command_buffer(cmd, vk::CommandBufferResetFlags::RELEASE_RESOURCES)?;
            run(cmd, "buffer reset", 3)?;
            gpu.reset_command_pool(pool, vk::CommandPoolResetFlags::empty())?;
            run(cmd, "pool reset", 4)?;
            gpu.free_command_buffers(pool, &[cmd, Cmd::null()]);
            run(gpu.primary(pool)?, "reallocated", 5)?;
            gpu.destroy_command_pool(pool, None);
        }
    }
    tally.check([1, 2, 3, 4, 5].repeat(2).into_iter().flat_map(|value| [value; 3]))
}

pub fn simultaneous() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::TIMELINE_SEMAPHORE])?;
    let tally = Tally::new(gpu)?;
    let record = |name, value| {
        let pipeline = tally.pipeline(name)?;
        gpu.record(Usage::SIMULTANEOUS_USE, |cmd| tally.step(cmd, pipeline, value))
    };
    let (twice, between) = (record("twice in a batch", 1)?, record("between", 2)?);
    (0..RUNS).try_for_each(|_| gpu.run(&[twice, between, twice]))?;
    tally.check_runs(&[1, 2, 1])?;

    let pending = record("pending together", 3)?;
    let gate = Gate::new(gpu)?;
    (0..RUNS).try_for_each(|_| gate.submit_behind(pending))?;
    gate.open()?;
    gpu.finish()?;
    tally.check_runs(&[3])
}

/// Far more commands than a budget can time.
pub fn many_commands() -> Result<()> {
    const STEPS: u32 = 250;
    const SUBMISSIONS: u32 = 12;
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let ways = [
        ("one-time", ONE_TIME, true),
        ("re-recorded", REUSABLE, true),
        ("resubmitted", REUSABLE, false),
    ];
    for (name, usage, records_again) in ways {
        let (pipeline, cmd) = (tally.pipeline(name)?, gpu.primary(gpu.pool)?);
        for submission in 0..SUBMISSIONS {
            if submission == 0 || records_again {
                let steps = |cmd| (0..STEPS).for_each(|value| tally.step(cmd, pipeline, value));
                gpu.record_into(cmd, usage, steps)?;
            }
            gpu.run(&[cmd])?;
        }
        tally.check((0..SUBMISSIONS).flat_map(|_| 0..STEPS))?;
    }
    Ok(())
}
