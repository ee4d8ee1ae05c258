//! The thread that follows a trace and publishes its figures.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use gputime_analysis::Query;
use gputime_analysis::live::{LiveProcess, Moment};

use super::metrics::Metrics;
use crate::follow::Follower;

/// As often as the probe writes, so that a flight recorder drops nothing unread.
const POLL_PERIOD: Duration = Duration::from_millis(100);
const REFRESH_PERIOD: Duration = Duration::from_secs(1);

const GAPS: &str = "a part of the trace is damaged or was dropped unread, so totals are too low";

#[derive(Default)]
pub struct Snapshot {
    /// From 1. With 0, the trace has not been read yet.
    pub serial: u64,
    pub processes: Vec<Moment>,
    pub warnings: Vec<String>,
    /// No other will follow.
    pub has_failed: bool,
}

#[derive(Clone, Default)]
pub struct Latest(Arc<Mutex<Arc<Snapshot>>>);

impl Latest {
    pub fn get(&self) -> Arc<Snapshot> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, snapshot: Snapshot) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(snapshot);
    }
}

pub struct Source {
    pub trace: PathBuf,
    pub is_scratch: bool,
    pub query: Query,
    pub metrics: Option<Metrics>,
}

pub struct Watch {
    pub latest: Latest,
    stop: Sender<()>,
    thread: JoinHandle<Result<()>>,
}

impl Watch {
    pub fn start(source: Source) -> Self {
        let (latest, (stop, stopped)) = (Latest::default(), mpsc::channel());
        let shared = latest.clone();
        let thread = thread::spawn(move || {
            follow(source, &shared, stopped).inspect_err(|error| {
                let (last, warnings) = (shared.get(), vec![format!("stopped: {error:#}")]);
                let (serial, processes) = (last.serial + 1, last.processes.clone());
                shared.set(Snapshot { serial, processes, warnings, has_failed: true });
            })
        });
        Self { latest, stop, thread }
    }

    /// Reads the rest, and gives the final figures.
    pub fn finish(self) -> Result<Arc<Snapshot>> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the trace was not read to its end"))??;
        Ok(self.latest.get())
    }
}

fn follow(source: Source, latest: &Latest, stopped: Receiver<()>) -> Result<()> {
    let Source { trace, is_scratch, query, mut metrics } = source;
    let mut follower = if is_scratch { Follower::new(&trace) } else { Follower::keeping(&trace) };
    let (mut processes, mut refreshed) = (Vec::new(), None::<Instant>);
    let (mut serial, mut is_last) = (0, false);
    loop {
        follower.poll(
            is_last,
            || None,
            |index, record| {
                let index = *index.get_or_insert_with(|| {
                    processes.push(LiveProcess::new(&query, refreshed));
                    processes.len() - 1
                });
                match record {
                    Some(record) => processes[index].take(record),
                    None => processes[index].close(),
                }
                Ok(())
            },
        )?;
        if is_last || refreshed.is_none_or(|at| at.elapsed() >= REFRESH_PERIOD) {
            let now = *refreshed.insert(Instant::now());
            let processes: Vec<_> =
                processes.iter_mut().filter_map(|one| one.moment(now)).collect();
            let has_gaps = follower.has_gaps || processes.iter().any(|one| one.is_damaged);
            let mut warnings = follower.remarks.warnings();
            warnings.extend(has_gaps.then(|| GAPS.into()));
            metrics.iter_mut().for_each(|metrics| metrics.update(&processes));
            serial += 1;
            latest.set(Snapshot { serial, processes, warnings, has_failed: false });
        }
        if is_last {
            return Ok(());
        }
        is_last = stopped.recv_timeout(POLL_PERIOD) != Err(RecvTimeoutError::Timeout);
    }
}
