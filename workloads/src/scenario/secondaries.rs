//! Secondary command buffers.

use std::ptr;

use anyhow::Result;

use super::*;

pub fn outside_passes() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let tally = Tally::new(gpu)?;
    let secondary = |usage, pipeline, value| {
        gpu.record_secondary(usage, &Default::default(), |cmd| tally.step(cmd, pipeline, value))
    };
    let execute = |cmd, secondaries: &[Cmd]| unsafe { gpu.cmd_execute_commands(cmd, secondaries) };
    let (in_primary, fresh) = (tally.pipeline("primary")?, tally.pipeline("one-time")?);
    let fixed = secondary(REUSABLE, tally.pipeline("static")?, 1)?;
    for _ in 0..RUNS {
        let once = secondary(ONE_TIME, fresh, 2)?;
        gpu.run_once(|cmd| {
            tally.step(cmd, in_primary, 3);
            execute(cmd, &[fixed, once]);
            tally.step(cmd, in_primary, 4);
        })?;
    }
    tally.check_runs(&[3, 1, 2, 4])?;

    let repeated = secondary(Usage::SIMULTANEOUS_USE, tally.pipeline("repeated")?, 5)?;
    let resubmitted = secondary(REUSABLE, tally.pipeline("resubmitted")?, 6)?;
    run_both_ways(gpu, |cmd| {
        gpu.labelled(cmd, "first", || execute(cmd, &[repeated, resubmitted, repeated]));
        gpu.labelled(cmd, "second", || execute(cmd, &[repeated]));
    })?;
    tally.check_runs(&[5, 6, 5, 5])
}

pub fn in_passes() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING])?;
    let painter = Painter::new(gpu)?;
    let pass = painter.pass("with secondaries", 1)?;
    for (prefix, pass, first_cell) in [("pass", Some(&pass), 0), ("dynamic", None, 3)] {
        let pipeline = |name| painter.pipeline(&format!("{prefix} {name}"), pass, 0);
        let secondary = |usage, pipeline, cell: usize| {
            painter
                .secondary(usage, pass, 0, |cmd| painter.draw(cmd, pipeline, first_cell + cell, 1))
        };
        let fixed = secondary(REUSABLE, pipeline("static")?, 0)?;
        let repeated = secondary(Usage::SIMULTANEOUS_USE, pipeline("repeated")?, 1)?;
        let fresh = pipeline("fresh")?;
        let record = |usage| {
            let secondaries = [repeated, fixed, secondary(usage, fresh, 2)?, repeated];
            gpu.record(usage, |cmd| match pass {
                Some(pass) => painter.execute_in_pass(cmd, pass, &secondaries),
                None => painter.execute_in_rendering(cmd, &secondaries),
            })
        };
        submit_both_ways(record, |&cmd| gpu.run(&[cmd]))?;
    }
    painter.check_runs(&[1, 2, 1, 1, 2, 1])
}

/// A secondary that names no framebuffer. It looks as if it is always used once, and is then used
/// with two framebuffers in turn.
pub fn two_framebuffers() -> Result<()> {
    const RECORDINGS: u32 = 4;
    const SUBMISSIONS: u32 = 1000;
    let gpu = &Gpu::new(&[])?;
    let painter = Painter::new(gpu)?;
    let passes = [painter.pass("even", 1)?, painter.pass("odd", 1)?];
    let pipeline = painter.pipeline("either", Some(&passes[0]), 0)?;
    let secondary = gpu.allocate(gpu.pool, vk::CommandBufferLevel::SECONDARY)?;
    let inheritance = vk::CommandBufferInheritanceInfo::builder().render_pass(passes[0].handle);
    let begin = vk::CommandBufferBeginInfo::builder()
        .flags(Usage::RENDER_PASS_CONTINUE)
        .inheritance_info(&inheritance);
    for (submission, pass) in (0..SUBMISSIONS).zip(passes.iter().cycle()) {
        if submission < RECORDINGS {
            gpu.record_with(secondary, &begin, |cmd| painter.draw(cmd, pipeline, 0, 1))?;
        }
        gpu.run_once(|cmd| painter.execute_in_pass(cmd, pass, &[secondary]))?;
    }
    painter.check(&[SUBMISSIONS])
}

/// A secondary that continues no pass ignores the rendering info, so its pointer may be wild.
pub fn ignored_inheritance() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING])?;
    let tally = Tally::new(gpu)?;
    let pipeline = tally.pipeline("step")?;
    let mut rendering = vk::CommandBufferInheritanceRenderingInfo {
        color_attachment_count: 1,
        color_attachment_formats: ptr::dangling(),
        ..Default::default()
    };
    let inheritance = vk::CommandBufferInheritanceInfo::builder().push_next(&mut rendering);
    let secondary =
        gpu.record_secondary(REUSABLE, &inheritance, |cmd| tally.step(cmd, pipeline, 1))?;
    run_both_ways(gpu, |cmd| unsafe { gpu.cmd_execute_commands(cmd, &[secondary]) })?;
    tally.check_runs(&[1])
}
