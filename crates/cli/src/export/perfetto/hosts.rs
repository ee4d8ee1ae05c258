//! Puts the processes of all hosts on one clock, and under distinct ids.

use gputime_trace::{Origin, Process};
use rustc_hash::FxHashSet;

use super::proto::ProcessDescriptor;
use crate::print::inert;

/// Linux gives no process an id this high.
const FIRST_SPARE_PID: i32 = 1 << 22;

/// If a host's two clocks have moved apart by more, it has restarted.
const LONGEST_DRIFT_NS: u64 = 60_000_000_000;

/// The clock is the boot clock of the process that started first.
pub struct Hosts {
    host: String,
    pub boot_ns: u64,
    pub unix_ns: u64,
    pids: FxHashSet<i32>,
}

impl Hosts {
    pub fn new(first: &Process, origin: Option<Origin>) -> Self {
        Self {
            host: first.host.clone(),
            boot_ns: origin.map_or(0, |origin| origin.started_boot_ns),
            unix_ns: first.started_unix_ns,
            pids: FxHashSet::default(),
        }
    }

    pub fn start_of(&self, process: &Process, origin: Option<Origin>) -> u64 {
        let later_ns = process.started_unix_ns.saturating_sub(self.unix_ns);
        let by_wall_clock = self.boot_ns.saturating_add(later_ns);
        let own = origin.map(|origin| origin.started_boot_ns).filter(|_| process.host == self.host);
        own.filter(|own| own.abs_diff(by_wall_clock) < LONGEST_DRIFT_NS).unwrap_or(by_wall_clock)
    }

    /// Perfetto knows a process by its id alone, so one from elsewhere must not keep its own.
    pub fn describe(&mut self, process: &Process, origin: Option<Origin>) -> ProcessDescriptor {
        let rank = origin.and_then(|origin| origin.rank).map(|rank| format!("rank {rank}: "));
        let mut name = rank.unwrap_or_default() + &process.command.join(" ");
        let mut pid = process.pid.min(FIRST_SPARE_PID as u32) as i32;
        if process.host != self.host || pid == FIRST_SPARE_PID || self.pids.contains(&pid) {
            name += &format!(" (pid {} on {})", process.pid, process.host);
            pid = FIRST_SPARE_PID + self.pids.len() as i32;
        }
        self.pids.insert(pid);
        ProcessDescriptor { pid, process_name: inert(&name) }
    }
}
