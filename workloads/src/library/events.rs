//! What the table of outcomes leaves out.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gputime_measure::{Api, DEFAULT_TIMEOUT, Error, Event, Flags, IpcHandle};

use super::rig::*;
use crate::clock::thread_time;

pub fn waits(rig: &dyn Rig) -> Result<()> {
    let lane = rig.main();
    // OpenGL's stalls last a second or so.
    let is_endless = lane.queue().api() != Api::Gl;
    let mut sleeper = Event::new(lane.queue(), Flags::SLEEP)?;
    let (release, spinner) = (lane.stall()?, lane.queue().record()?);
    sleeper.record(lane.queue())?;
    same!(spinner.wait_timeout(Duration::ZERO), Err(Error::Timeout));
    let limit = Duration::from_millis(100);
    let [spun, slept] = [&spinner, &sleeper].map(|event| {
        let (began, used) = (Instant::now(), thread_time());
        same!(event.wait_timeout(limit), Err(Error::Timeout));
        ensure!(began.elapsed() >= limit, "a wait gave up after {:?}", began.elapsed());
        Ok(thread_time() - used)
    });
    let (_, slept) = (spun?, slept?);
    ensure!(slept < limit / 2, "a sleeping wait used {slept:?} of the CPU");
    if is_endless {
        let began = Instant::now();
        same!(sleeper.wait(), Err(Error::Timeout));
        same!(DEFAULT_TIMEOUT.as_millis(), 2000);
        ensure!(began.elapsed() >= DEFAULT_TIMEOUT, "a wait gave up after {:?}", began.elapsed());
    }
    release_soon(release);
    sleeper.wait_timeout(Duration::MAX)?;
    same!(spinner.wait_timeout(Duration::ZERO), Ok(()));
    Ok(())
}

pub fn mistakes(rig: &dyn Rig) -> Result<()> {
    let queue = rig.main().queue();
    let both = Flags::RELEASE_TO_DEVICE | Flags::RELEASE_TO_SYSTEM;
    for flags in [Flags::from_bits_retain(8), both, Flags::INTERPROCESS] {
        let made = Event::new(queue, flags);
        ensure!(matches!(made, Err(Error::InvalidValue(_))), "{flags:?} gave {made:?}");
    }
    let plain = queue.record()?;
    ensure!(
        matches!(plain.ipc_handle(), Err(Error::InvalidValue(_))),
        "a plain event has a handle"
    );
    if !matches!(queue.api(), Api::Cuda | Api::Hip) {
        let shared = Event::new(queue, Flags::INTERPROCESS | Flags::NO_TIMING);
        for made in [shared, Event::from_ipc_handle(queue, &IpcHandle([0; 64]))] {
            ensure!(matches!(made, Err(Error::Unsupported(_))), "a shared event gave {made:?}");
        }
    }
    // The tests' HIP hands its flags to CUDA.
    if queue.api() != Api::Hip {
        let mut event = Event::new(queue, Flags::NO_SYSTEM_FENCE | Flags::RELEASE_TO_SYSTEM)?;
        event.record(queue)?;
        event.wait_timeout(AMPLE)?;
    }
    Ok(plain.wait_timeout(AMPLE)?)
}

/// Events lie within the host's own bounds, and round what the API's own means read.
pub fn times(rig: &dyn Rig) -> Result<()> {
    let (lane, mut ratios) = (rig.main(), Vec::new());
    for _ in 0..9 {
        let own_ns = lane.own_reading_ns(rig.long())?;
        let (began, start) = (Instant::now(), lane.queue().record()?);
        lane.work(rig.long())?;
        let stop = lane.queue().record()?;
        stop.wait_timeout(AMPLE)?;
        let (host_ns, ns) = (began.elapsed().as_nanos() as i64, start.elapsed_ns(&stop)?);
        ensure!(ns <= host_ns + 20_000, "{ns} ns on the GPU lay inside {host_ns} on the host");
        let ticks = start.elapsed_ticks(&stop)? as f64;
        same!((ticks * lane.queue().tick_ns()).round() as i64, ns);
        ratios.push(ns as f64 / own_ns);
    }
    let ratio = median(ratios);
    ensure!((0.4..2.5).contains(&ratio), "events read {ratio} of the API's own figure");

    // A clone keeps its record, and an event may move to another queue of its device.
    let (other, mut event) = (rig.sibling().unwrap_or(lane), lane.queue().record()?);
    let first = event.clone();
    lane.work(rig.long())?;
    lane.finish()?;
    first.wait_timeout(AMPLE)?;
    event.record(other.queue())?;
    event.wait_timeout(AMPLE)?;
    ensure!(first.elapsed_ns(&event)? > 0, "a clone lost its record");
    Ok(())
}

fn resident_bytes() -> Result<u64> {
    let sizes = std::fs::read_to_string("/proc/self/statm")?;
    Ok(sizes.split(' ').nth(1).unwrap_or_default().parse::<u64>()? * 4096)
}

/// Events that are dropped pending, unread or read leave nothing behind, and never share a time.
pub fn churn(rig: &dyn Rig) -> Result<()> {
    let (queue, mut growths) = (rig.main().queue(), Vec::new());
    for _ in 0..12 {
        let before = resident_bytes()?;
        for _ in 0..10 {
            let kept: Vec<_> =
                (0..100).map(|_| queue.record().and(queue.record())).collect::<Result<_, _>>()?;
            kept[99].wait_timeout(AMPLE)?;
            for pair in kept[..50].windows(2) {
                ensure!(pair[0].elapsed_ns(&pair[1])? >= 0, "an event had the time of another");
            }
        }
        growths.push(resident_bytes()?.saturating_sub(before));
    }
    // Memory steps up whenever a driver falls further behind than before. A leak never pauses.
    let never_paused = growths.iter().all(|&bytes| bytes > 64 << 10);
    ensure!(!never_paused, "each 2,000 events took more bytes: {growths:?}");
    Ok(())
}

pub fn across(rig: &dyn Rig, other: &dyn Rig) -> Result<()> {
    let (lane, waiter) = (rig.main(), other.main());
    let (release, is_over) = (lane.stall()?, lane.witness()?);
    let event = lane.queue().record()?;
    waiter.queue().wait_for(&event)?;
    same!(event.elapsed_ns(&waiter.queue().record()?), Err(Error::DifferentDevices));
    drop(event);
    waiter.work(1)?;
    let has_run = waiter.witness()?;
    thread::sleep(MOMENT);
    ensure!(!has_run() && !is_over(), "the other API's queue did not wait");
    release();
    eventually(has_run)
}
