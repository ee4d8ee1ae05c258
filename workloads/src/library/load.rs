//! Heavy and plain use of one API, for the stress tests. Of the library it uses only scopes.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::time::SystemTime;
use std::{fs, thread};

use anyhow::Result;
use clap::Args;
use gputime_measure::scope;

use super::rig::Rig;
use crate::scenario::fork;

#[derive(Args)]
pub struct Load {
    /// Each has a rig of its own
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Of each thread
    #[arg(long, default_value_t = u64::MAX)]
    rounds: u64,
    /// In each round, which ends with a wait
    #[arg(long, default_value_t = 100)]
    commands: u32,
    /// Put every so many commands in a scope whose name is never used again
    #[arg(long)]
    label_every: Option<u32>,
    /// Fork so many times while the threads work, and then stop them
    #[arg(long)]
    forks: Option<u32>,
}

#[derive(Default)]
struct Shared {
    finished: AtomicU64,
    labels: AtomicU64,
    is_stopped: AtomicBool,
}

impl Load {
    /// After each round it prints the commands finished in all, the time in nanoseconds since 1970,
    /// the bytes that `malloc` has given out, and the number of open descriptors.
    pub fn run(&self, new_rig: impl Fn() -> Result<Box<dyn Rig>> + Sync) -> Result<()> {
        let (shared, ready) = (&Shared::default(), Barrier::new(self.threads + 1));
        // PoCL shows no device to a thread while another is starting it.
        let one_at_a_time = Mutex::new(());
        let work = || {
            let rig = one_at_a_time.lock().map(|_turn| new_rig()).unwrap();
            ready.wait();
            self.work(&*rig?, shared)
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads).map(|_| scope.spawn(work)).collect();
            ready.wait();
            let forked = (0..self.forks.unwrap_or(0)).try_for_each(fork_and_leave);
            shared.is_stopped.store(self.forks.is_some(), SeqCst);
            threads.into_iter().try_for_each(|thread| thread.join().unwrap()).and(forked)
        })
    }

    fn work(&self, rig: &dyn Rig, shared: &Shared) -> Result<()> {
        let (lane, burst) = (rig.main(), self.label_every.unwrap_or(self.commands));
        let new_label = |_| scope(format!("load {}", shared.labels.fetch_add(1, SeqCst)));
        for round in 0..self.rounds {
            for _ in 0..self.commands / burst {
                let _label = self.label_every.map_or_else(|| scope("load"), new_label);
                lane.burst(burst, round)?;
            }
            lane.drain()?;
            let finished = shared.finished.fetch_add(self.commands.into(), SeqCst);
            let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
            let (heap, open) = (unsafe { libc::mallinfo2() }, fs::read_dir("/proc/self/fd")?);
            let (finished, heap) =
                (finished + u64::from(self.commands), heap.uordblks + heap.hblkhd);
            println!("{finished} {now} {heap} {}", open.count());
            if shared.is_stopped.load(SeqCst) {
                break;
            }
        }
        Ok(())
    }
}

/// Not by `exit`, in which a driver would wait for the parent's threads.
fn fork_and_leave(number: u32) -> Result<()> {
    fork(|| match number % 2 {
        0 => {
            drop(scope("child"));
            unsafe { libc::_exit(0) }
        }
        _ => Err(Command::new("true").exec().into()),
    })
}
