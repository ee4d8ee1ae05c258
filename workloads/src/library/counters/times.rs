//! The timing pass.

use std::time::Instant;

use anyhow::{Result, ensure};
use gputime_measure::counters::{Error, Level, READ_TIMEOUT, Session};

use super::bench::Bench;
use super::{begun, counts};
use crate::library::rig::*;

const TIMES: &str = "gpu_time execution_duration execution_start execution_end gpu_ticks";

/// Sample 0 has almost no work, 1 a long kernel, and 2 one in each of two lists.
fn judge(session: &Session, tick_ns: f64, began: Instant) -> Result<()> {
    eventually(|| session.is_ready() != Ok(false))?;
    let all = [counts::<5>(session, 0)?, counts(session, 1)?, counts(session, 2)?];
    let (host_ns, near) = (began.elapsed().as_nanos() as u64, |a: u64, b: u64| a.abs_diff(b) <= 2);
    for (id, [time, duration, start, end, ticks]) in all.into_iter().enumerate() {
        let spans = if id == 2 { start + duration <= end + 2 } else { near(start + duration, end) };
        ensure!(spans && end <= host_ns, "sample {id} of {all:?}, in {host_ns} ns");
        ensure!(
            time <= duration && near(time, (ticks as f64 * tick_ns) as u64),
            "sample {id} of {all:?}"
        );
    }
    ensure!(all[1][0] > 100_000 && all[2][0] > 200_000, "long kernels read {all:?}");
    ensure!(all[0][3] <= all[1][3] && all[1][3] <= all[2][3], "samples are out of order: {all:?}");
    ensure!(all.iter().map(|times| times[0]).sum::<u64>() <= all[2][3], "times overlap: {all:?}");
    Ok(())
}

pub fn on_any_queue(rig: &dyn Rig) -> Result<()> {
    let (lane, began) = (rig.main(), Instant::now());
    let session = begun(lane.queue(), TIMES)?;
    same!(session.pass_count()?, 1);
    let list = session.begin_list(0)?;
    for (id, size) in [(0, 1), (1, rig.long())] {
        list.begin_sample(id)?;
        lane.work(size)?;
        list.end_sample()?;
    }
    list.begin_sample(2)?;
    lane.work(rig.long())?;
    list.end()?;
    let list = session.begin_list(0)?;
    list.continue_sample(2)?;
    lane.work(rig.long())?;
    list.end_sample()?;
    list.end()?;
    eventually(|| session.is_pass_complete(0) != Ok(false))?;
    session.end()?;
    judge(&session, lane.queue().tick_ns(), began)
}

pub fn in_command_buffers(long: u32) -> Result<()> {
    let (bench, began) = (Bench::new(&[])?, Instant::now());
    let session = begun(&bench.queue, TIMES)?;
    let [first, second] =
        [bench.open(&session, 0, Level::Primary)?, bench.open(&session, 0, Level::Primary)?];
    for (id, size) in [(0, 1), (1, long)] {
        first.list.begin_sample(id)?;
        first.dispatch(4, size);
        first.list.end_sample()?;
    }
    first.list.begin_sample(2)?;
    first.dispatch(4, long);
    second.list.continue_sample(2)?;
    second.dispatch(4, long);
    second.list.end_sample()?;
    bench.submit(&session, 0, &[first.close()?, second.close()?])?;
    session.end()?;
    judge(&session, bench.queue.tick_ns(), began)
}

/// Polling never waits, and a read gives up in time and can be tried again.
pub fn stalled(rig: &dyn Rig) -> Result<()> {
    let lane = rig.main();
    let session = begun(lane.queue(), "gpu_time")?;
    let list = session.begin_list(0)?;
    list.begin_sample(0)?;
    let release = lane.stall()?;
    list.end_sample()?;
    list.end()?;
    session.end()?;
    let began = Instant::now();
    let seen = (session.is_pass_complete(0), session.is_ready(), session.read(0));
    let waited = began.elapsed();
    release();
    same!(seen, (Ok(false), Ok(false), Err(Error::Queue(gputime_measure::Error::Timeout))));
    ensure!(READ_TIMEOUT <= waited && waited < 2 * READ_TIMEOUT, "it waited for {waited:?}");
    counts::<1>(&session, 0)?;
    same!((session.is_pass_complete(0), session.is_ready()), (Ok(true), Ok(true)));
    Ok(())
}
