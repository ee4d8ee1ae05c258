//! Secondary command buffers.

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
