//! Render passes with rules about what may be recorded in them.

use anyhow::Result;
use vulkanalia::vk::RenderingFlags;

use super::*;

/// Inline, secondary and inline subpasses through both versions of the commands; and an empty pass.
pub fn subpasses() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let painter = Painter::new(gpu)?;
    let (pass, empty) = (painter.pass("three subpasses", 3)?, painter.pass("empty", 1)?);
    let pipeline = |name, subpass| painter.pipeline(name, Some(&pass), subpass);
    let (first, middle, last) =
        (pipeline("first", 0)?, pipeline("middle", 1)?, pipeline("last", 2)?);
    let draw = |cmd| painter.draw(cmd, middle, 1, 2);
    let secondary = [painter.secondary(Usage::SIMULTANEOUS_USE, Some(&pass), 1, draw)?];
    let inline = vk::SubpassContents::INLINE;
    let executed = vk::SubpassContents::SECONDARY_COMMAND_BUFFERS;
    let begin = |contents| vk::SubpassBeginInfo::builder().contents(contents);
    let end = vk::SubpassEndInfo::default();
    run_both_ways(gpu, |cmd| unsafe {
        gpu.in_pass(cmd, &pass, || {
            painter.draw(cmd, first, 0, 1);
            gpu.cmd_next_subpass(cmd, executed);
            gpu.cmd_execute_commands(cmd, &secondary);
            gpu.cmd_next_subpass(cmd, inline);
            painter.draw(cmd, last, 2, 3);
        });
        gpu.in_pass(cmd, &empty, || {});
        gpu.cmd_begin_render_pass2(cmd, &pass.begin_info(), &begin(inline));
        painter.draw(cmd, first, 3, 4);
        gpu.cmd_next_subpass2(cmd, &begin(executed), &end);
        gpu.cmd_execute_commands(cmd, &secondary);
        gpu.cmd_next_subpass2(cmd, &begin(inline), &end);
        painter.draw(cmd, last, 4, 5);
        gpu.cmd_end_render_pass2(cmd, &end);
        gpu.barrier(cmd);
    })?;
    painter.check_runs(&[1, 4, 3, 4, 5])
}

/// One pass over three command buffers, with dispatches before and after it; then a pass that is
/// suspended and resumed within one buffer.
pub fn suspended() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING])?;
    let (painter, tally) = (Painter::new(gpu)?, Tally::new(gpu)?);
    let pipeline = |name| painter.pipeline(name, None, 0);
    let (opening, middle) = (pipeline("opening")?, pipeline("middle")?);
    let (closing, within) = (pipeline("closing")?, pipeline("within")?);
    let around = tally.pipeline("around")?;
    let part = |cmd, flags, pipeline, cell| {
        painter.rendering(cmd, flags, || painter.draw(cmd, pipeline, cell, 1));
    };
    let (suspending, resuming) = (RenderingFlags::SUSPENDING, RenderingFlags::RESUMING);
    let record = |usage| {
        let first = gpu.record(usage, |cmd| {
            tally.step(cmd, around, 1);
            part(cmd, suspending, opening, 0);
        })?;
        let second = gpu.record(REUSABLE, |cmd| part(cmd, resuming | suspending, middle, 1))?;
        let third = gpu.record(usage, |cmd| {
            part(cmd, resuming, closing, 2);
            tally.step(cmd, around, 2);
            part(cmd, suspending, within, 3);
            part(cmd, resuming, within, 3);
        })?;
        Ok([first, second, third])
    };
    submit_both_ways(record, |buffers| gpu.run(buffers))?;
    tally.check_runs(&[1, 2])?;
    painter.check_runs(&[1, 1, 1, 2])
}

/// A pass over two buffers, and a third after them.
pub fn suspended_then_more() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING])?;
    let (painter, tally) = (Painter::new(gpu)?, Tally::new(gpu)?);
    let (paint, after) = (painter.pipeline("paint", None, 0)?, tally.pipeline("after")?);
    let part = |flags| {
        gpu.record(ONE_TIME, |cmd| painter.rendering(cmd, flags, || painter.draw(cmd, paint, 0, 1)))
    };
    let last = gpu.record(ONE_TIME, |cmd| tally.step(cmd, after, 1))?;
    gpu.run(&[part(RenderingFlags::SUSPENDING)?, part(RenderingFlags::RESUMING)?, last])?;
    painter.check(&[2])
}

/// A pass over two one-time buffers, far more often than a budget can time. It pauses after the
/// first, as a program that loads would, so a profiler has set its rates before the second.
pub fn suspended_often() -> Result<()> {
    const SUBMISSIONS: u32 = 2000;
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING])?;
    let painter = Painter::new(gpu)?;
    let (opening, closing) =
        (painter.pipeline("opening", None, 0)?, painter.pipeline("closing", None, 0)?);
    let (first, second) = (gpu.primary(gpu.pool)?, gpu.primary(gpu.pool)?);
    let part = |cmd, flags, pipeline, cell| {
        gpu.record_into(cmd, ONE_TIME, |cmd| {
            painter.rendering(cmd, flags, || painter.draw(cmd, pipeline, cell, 1));
        })
    };
    for submission in 0..SUBMISSIONS {
        gpu.run(&[
            part(first, RenderingFlags::SUSPENDING, opening, 0)?,
            part(second, RenderingFlags::RESUMING, closing, 1)?,
        ])?;
        if submission == 0 {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }
    painter.check(&[SUBMISSIONS; 2])
}

/// A timestamp in these passes takes one query for each view.
pub fn multiview() -> Result<()> {
    let gpu = &Gpu::new(&[Feature::DYNAMIC_RENDERING, Feature::MULTIVIEW])?;
    let painter = Painter::with_views(gpu, 3)?;
    let pass = painter.pass("three views", 1)?;
    let draw_twice =
        |cmd, pipeline, cell| (1..=2).for_each(|value| painter.draw(cmd, pipeline, cell, value));
    let in_pass = painter.pipeline("pass", Some(&pass), 0)?;
    let dynamic = painter.pipeline("dynamic", None, 0)?;
    let pass_secondary = painter.pipeline("pass secondary", Some(&pass), 0)?;
    let dynamic_secondary = painter.pipeline("dynamic secondary", None, 0)?;
    let record = |usage| {
        let secondary = |pass, pipeline, cell| {
            painter.secondary(usage, pass, 0, |cmd| draw_twice(cmd, pipeline, cell))
        };
        let for_pass = secondary(Some(&pass), pass_secondary, 2)?;
        let for_rendering = secondary(None, dynamic_secondary, 3)?;
        gpu.record(usage, |cmd| {
            gpu.in_pass(cmd, &pass, || draw_twice(cmd, in_pass, 0));
            painter.rendering(cmd, RenderingFlags::empty(), || draw_twice(cmd, dynamic, 1));
            painter.execute_in_pass(cmd, &pass, &[for_pass]);
            painter.execute_in_rendering(cmd, &[for_rendering]);
        })
    };
    submit_both_ways(record, |&cmd| gpu.run(&[cmd]))?;
    painter.check_runs(&[3; 4])
}
