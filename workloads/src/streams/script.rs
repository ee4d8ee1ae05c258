//! Runs a script on one stream.

use std::collections::HashMap;

use anyhow::Context;

use super::*;
use crate::script::Word;

const CELL_BYTES: usize = 4;

pub fn run(gpu: Gpu, words: &[String]) -> Result<()> {
    let (stream, staging) = (gpu.stream()?, gpu.pinned(CELL_BYTES)?);
    let (cell, spare) = (gpu.memory(CELL_BYTES)?, gpu.memory(CELL_BYTES)?);
    let kernel = |name| gpu.kernel(name).map(|kernel| Launch { cell, threads: 4, ..kernel });
    let (a, b) = (kernel("a")?, kernel("b")?);
    let mut named = HashMap::new();
    for word in words.iter().map(|word| Word::new(word)) {
        match word.verb {
            "a" => gpu.launch(Launch { blocks: word.number()?, ..a }, stream),
            "b" => gpu.launch(Launch { blocks: word.number()?, ..b }, stream),
            "spin" => {
                let (name, microseconds) = word.text.split_once(':').context("spin:NAME:US")?;
                if !named.contains_key(name) {
                    named.insert(name, kernel(name)?);
                }
                gpu.launch(named[name].lasting(microseconds.parse()?), stream)
            }
            "graph" => {
                let blocks = word.number()?;
                let launch = |kernel| gpu.launch(Launch { blocks, ..kernel }, stream);
                let exec = gpu.record(stream, || [a, a, b].into_iter().try_for_each(launch))?;
                // A twin is not free again until its last launch has finished.
                (0..2).try_for_each(|_| gpu.replay(1, exec, stream).and_then(|()| gpu.wait(stream)))
            }
            "upload" => call!(gpu, cuMemcpyHtoDAsync_v2(cell, staging, CELL_BYTES, stream)),
            "readback" => call!(gpu, cuMemcpyDtoHAsync_v2(staging, cell, CELL_BYTES, stream)),
            "copy" => call!(gpu, cuMemcpyDtoDAsync_v2(spare, cell, CELL_BYTES, stream)),
            "submit" => gpu.wait(stream),
            "profiler-start" => call!(gpu, cuProfilerStart()),
            "profiler-stop" => call!(gpu, cuProfilerStop()),
            _ => word.run_on_host(),
        }?;
    }
    println!("result {}", digest(staging, CELL_BYTES));
    Ok(())
}
