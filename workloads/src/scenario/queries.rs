//! The program's own queries, which a profiler's must not disturb.

use anyhow::{Result, ensure};

use super::*;

pub fn run() -> Result<()> {
    let gpu = &Gpu::new(&[])?;
    let features = gpu.adapter.core_features();
    require(features.pipeline_statistics_query == vk::TRUE, "pipeline statistics")?;
    require(features.occlusion_query_precise == vk::TRUE, "precise occlusion queries")?;
    let valid_bits = gpu.adapter.families[gpu.queue.family as usize].timestamp_valid_bits;
    require(valid_bits > 0, "timestamps")?;
    let (tally, painter) = (Tally::new(gpu)?, Painter::new(gpu)?);
    let pass = painter.pass("queried", 1)?;
    let compute = tally.pipeline("counted dispatch")?;
    let graphics = painter.pipeline("counted draw", Some(&pass), 0)?;
    let timestamps = gpu.query_pool(vk::QueryType::TIMESTAMP, 2)?;
    let occlusion = gpu.query_pool(vk::QueryType::OCCLUSION, 1)?;
    let statistics = gpu.query_pool(vk::QueryType::PIPELINE_STATISTICS, 1)?;
    let commands = |cmd| unsafe {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        for (pool, count) in [(timestamps, 2), (occlusion, 1), (statistics, 1)] {
            gpu.cmd_reset_query_pool(cmd, pool, 0, count);
        }
        gpu.cmd_write_timestamp(cmd, stage, timestamps, 0);
        gpu.cmd_begin_query(cmd, statistics, 0, vk::QueryControlFlags::empty());
        (1..=3).for_each(|value| tally.step(cmd, compute, value));
        gpu.cmd_end_query(cmd, statistics, 0);
        gpu.in_pass(cmd, &pass, || {
            gpu.cmd_begin_query(cmd, occlusion, 0, vk::QueryControlFlags::PRECISE);
            (0..2).for_each(|cell| painter.draw(cmd, graphics, cell, 1));
            gpu.cmd_end_query(cmd, occlusion, 0);
        });
        gpu.cmd_write_timestamp(cmd, stage, timestamps, 1);
    };
    let result = |pool, query| -> Result<u64> {
        let (mut bytes, flags) = ([0u64], vk::QueryResultFlags::_64 | vk::QueryResultFlags::WAIT);
        let out = unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), 8) };
        unsafe { gpu.get_query_pool_results(pool, query, 1, out, 8, flags) }?;
        Ok(bytes[0])
    };
    let mut previous_end = 0;
    submit_both_ways(
        |usage| gpu.record(usage, commands),
        |&cmd| {
            gpu.run(&[cmd])?;
            let (start, end) = (result(timestamps, 0)?, result(timestamps, 1)?);
            // A narrower counter can wrap.
            let in_order = valid_bits < 64 || (previous_end <= start && start < end);
            ensure!(in_order && end != previous_end, "timestamps {start} and {end} are wrong");
            previous_end = end;
            let counts = [result(statistics, 0)? as u32, result(occlusion, 0)? as u32];
            check("invocations and samples", &counts, &[3, 2])
        },
    )?;
    tally.check_runs(&[1, 2, 3])?;
    painter.check_runs(&[1, 1])
}
