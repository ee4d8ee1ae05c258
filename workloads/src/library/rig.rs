//! What the suite needs of an API. None of it goes through the library.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gputime_measure::Queue;

use super::table::Events;
use crate::vulkan::unsupported;

/// Long enough for anything that is able to happen.
pub const AMPLE: Duration = Duration::from_secs(60);

/// Long enough for an idle GPU to have run a little work.
pub const MOMENT: Duration = Duration::from_millis(40);

/// Ends a stall. OpenGL's are long draws, which end by themselves.
pub type Release = Box<dyn FnOnce() + Send>;

/// Says whether the work before it has finished.
pub type Witness<'a> = Box<dyn Fn() -> bool + 'a>;

/// One of the API's queues.
pub trait Lane {
    /// This and the other calls first make its context current.
    fn queue(&self) -> &Queue;

    /// The raw handle, on CUDA and HIP.
    fn stream(&self) -> usize {
        0
    }

    /// One kernel, whose time grows with `size`.
    fn work(&self, size: u32) -> Result<()>;

    /// What the API's own means read for such a kernel.
    fn own_reading_ns(&self, size: u32) -> Result<f64>;

    fn witness(&self) -> Result<Witness<'_>>;

    /// Later work cannot finish until this is released.
    fn stall(&self) -> Result<Release>;

    /// As `stall`, but the device is reset in place of the release.
    fn doom(&self) -> Result<Release>;

    fn finish(&self) -> Result<()> {
        eventually(self.witness()?)
    }

    /// So many of the cheapest commands that there are. A lane may vary them by `round`.
    fn burst(&self, commands: u32, _round: u64) -> Result<()> {
        (0..commands).try_for_each(|_| self.work(0))
    }

    /// As `finish`, by the API's blocking call, which leaves no object behind.
    fn drain(&self) -> Result<()>;
}

/// Records this many events by the API's own calls, waits, and reads each one's time.
pub type RawEvents<'a> = Box<dyn FnMut(usize) -> Result<()> + 'a>;

pub trait Rig {
    fn main(&self) -> &dyn Lane;

    /// Another queue of the same device, if it has one.
    fn sibling(&self) -> Option<&dyn Lane>;

    /// A queue of another device or context, if there can be one.
    fn foreign(&self) -> Option<&dyn Lane>;

    /// The size of a kernel that takes some milliseconds.
    fn long(&self) -> u32;

    fn native_events(&self) -> Result<Box<dyn Events + '_>> {
        Err(unsupported("CUDA or HIP"))
    }

    fn check_peculiarities(&self) -> Result<()>;

    fn raw_events(&self) -> Result<RawEvents<'_>>;

    /// On Vulkan: the same in one command buffer, by the API's own calls and by the library's.
    fn buffered_events(&self) -> Result<Option<[RawEvents<'_>; 2]>> {
        Ok(None)
    }

    /// On Vulkan: runs a kernel twice from one command buffer, inside a scope of that name.
    fn work_in_buffer_scope(&self, _name: &str) -> Result<()> {
        Ok(())
    }

    /// The best there is to wait for the main queue.
    fn waiter(&self) -> &dyn Lane {
        self.sibling().or(self.foreign()).expect("a second queue")
    }
}

pub fn eventually(is_so: impl Fn() -> bool) -> Result<()> {
    let began = Instant::now();
    while !is_so() {
        ensure!(began.elapsed() < AMPLE, "the work never finished");
        thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

pub fn release_soon(release: Release) -> thread::JoinHandle<()> {
    thread::spawn(|| {
        thread::sleep(MOMENT);
        release();
    })
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Fails unless two values are equal.
macro_rules! same {
    ($found:expr, $expected:expr) => {
        match (&$found, &$expected) {
            (found, expected) => anyhow::ensure!(
                found == expected,
                "{}:{}: {} is {found:?}, not {expected:?}",
                file!(),
                line!(),
                stringify!($found)
            ),
        }
    };
}
pub(super) use same;
