//! Long runs, many threads, kills and bad disks, on every API. `GPUTIME_TEST_FULL` sets their size.

mod disks;
mod endurance;
mod forks;
mod kills;
mod threads;

use std::path::PathBuf;

use gputime_tests::{Output, Program, Report, Running, Streams};
use tempfile::TempDir;

use crate::library::targets::{Setup, Target};
use crate::opencl::platform::Workshop;
use crate::script::Api;

fn size<T>(quick: T, full: T) -> T {
    if std::env::var_os("GPUTIME_TEST_FULL").is_some() { full } else { quick }
}

/// What the program says after each round.
#[derive(Clone, Copy, Debug)]
struct Round {
    finished: u64,
    unix_ns: u64,
    heap_bytes: u64,
    descriptors: u64,
}

/// The program's first line is its pid.
fn rounds(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Round> {
    let round = |line: &str| {
        let numbers: Vec<u64> = line.split(' ').flat_map(str::parse).collect();
        let [finished, unix_ns, heap_bytes, descriptors] = numbers.try_into().ok()?;
        Some(Round { finished, unix_ns, heap_bytes, descriptors })
    };
    lines.into_iter().filter_map(|line| round(line.as_ref())).collect()
}

/// `gputime-workload library API load`, while it is being recorded.
struct Load {
    running: Running,
    trace: Trace,
}

struct Trace {
    path: PathBuf,
    streams: Streams,
    _kept: (TempDir, Workshop),
}

impl Load {
    fn start(api: Api, options: &str, change: impl FnOnce(Program) -> Program) -> Option<Self> {
        let target = match api {
            Api::Vulkan => Target::Vulkan,
            Api::Gl => Target::Gl,
            Api::OpenCl => Target::OpenCl,
            Api::Cuda => Target::Cuda,
            Api::Hip => Target::Hip,
        };
        let script = format!("echo $$; exec \"$0\" library {} load {options}", target.api());
        let shell = Program::new("sh").args(["-c", &script]);
        let shell = shell.args([gputime_tests::locate::built("gputime-workload")?]);
        let (Setup { program, streams, workshop }, folder) =
            (target.run(shell)?, TempDir::new().unwrap());
        let path = folder.path().join("trace");
        let running = Running::start(&mut change(program).record_command(&path)?);
        Some(Self { running, trace: Trace { path, streams, _kept: (folder, workshop) } })
    }

    fn pid(&self) -> i32 {
        self.running.wait_for_lines(1)[0].parse().unwrap()
    }

    /// Waits for so many rounds beyond those so far.
    fn run_on(&self, rounds: usize) {
        self.running.wait_for_lines(self.running.lines().len().max(1) + rounds);
    }

    fn kill(self) -> (Output, Trace) {
        // SAFETY: `kill` touches no memory, and the process is our grandchild.
        assert_eq!(unsafe { libc::kill(self.pid(), libc::SIGKILL) }, 0);
        (self.running.finish(), self.trace)
    }

    /// Only a run that has stopped making rounds is taken to hang.
    fn finish(self) -> (Vec<Round>, Trace) {
        while !self.running.has_ended() {
            let before = self.running.lines().len();
            let has_moved = || self.running.has_ended() || self.running.lines().len() > before;
            assert!(gputime_tests::wait_until(has_moved), "it hangs after {before} lines");
        }
        (rounds(self.running.finish().expect_success().stdout.lines()), self.trace)
    }
}

impl Trace {
    /// The report of the load's own commands, without those of its set-up, and their number.
    #[track_caller]
    fn report(&self) -> (Report, u64) {
        let report = Report::of(&self.path, &["--filter", "load"]);
        let count = report.count("dispatch") + report.count("draw");
        (report, count)
    }

    #[track_caller]
    fn expect_all_of(&self, rounds: &[Round]) {
        let (report, count) = self.report();
        assert!(report.complete && report.dropped == 0, "data was lost: {:#}", report.json);
        assert_eq!(report.processes.len(), 1);
        assert_eq!(Some(count), rounds.iter().map(|round| round.finished).max());
    }
}
