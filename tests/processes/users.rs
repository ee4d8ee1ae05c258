//! What other users of the machine can learn or change. Only root can act as them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::{
    Output, Report, Running, gputime, locate, only_file, skip_anywhere, wait_until,
};
use tempfile::TempDir;

use super::victim::Victim;
use super::{WORKLOAD, script};

const ANN: u32 = 61_001;
const BOB: u32 = 61_002;
const TEAM: u32 = 61_100;

/// A folder like `/tmp`, with copies of the programs that any user can run.
struct Machine(TempDir);

impl Machine {
    fn new() -> Option<Self> {
        let machine = Self(TempDir::new().unwrap());
        if chown(machine.make("ann", 0, 0o755), Some(ANN), Some(ANN)).is_err() {
            return skip_anywhere("only root can act as other users");
        }
        fs::set_permissions(&machine.0, Permissions::from_mode(0o1777)).unwrap();
        for (built, name) in [
            ("gputime", "gputime"),
            ("gputime-workload", "workload"),
            ("libgputime_test_cuda.so", "libcuda.so.1"),
        ] {
            // In this process, another test's fork could hold the copy open and keep it from running.
            let mut copy = Command::new("install");
            assert!(
                copy.arg(locate::built(built)?).arg(machine.path(name)).status().ok()?.success()
            );
        }
        Some(machine)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The owner's group is the team.
    fn make(&self, name: &str, owner: u32, mode: u32) -> PathBuf {
        let path = self.path(name);
        fs::create_dir(&path).unwrap();
        let _ = chown(&path, Some(owner), Some(TEAM));
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        path
    }

    /// Runs a script as a member of the team, with a umask that protects nothing.
    fn run(&self, user: u32, script: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("umask 0; {script}")]).uid(user).gid(TEAM).current_dir(&self.0);
        shell.env_remove("XDG_CACHE_HOME").env("HOME", self.path("ann"));
        shell.env("TMPDIR", self.0.path()).env("LD_LIBRARY_PATH", self.0.path());
        Running::start(&mut shell).finish()
    }

    #[track_caller]
    fn expect_refused(&self, options: &str) {
        let output = self.run(ANN, &format!("./gputime record {options} -- echo ran"));
        assert_eq!((output.status.code(), &*output.stdout), (Some(125), ""), "{output}");
        assert!(output.stderr.contains("belongs to another user"), "{output}");
    }
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o7777
}

#[test]
fn the_probe_is_unpacked_only_where_no_one_else_can_swap_it() {
    let Some(machine) = Machine::new() else { return };
    let probe = |variables: &str| {
        machine.run(ANN, &format!("{variables} ./gputime record -- printenv GPUTIME_PROBE"))
    };
    let expect_in = |variables: &str, folder: &str| {
        let output = probe(variables).expect_success();
        let folder = machine.path(folder).canonicalize().unwrap();
        assert!(Path::new(&output.stdout).starts_with(folder), "{output}");
    };
    expect_in("", "ann/.cache/gputime");
    let spare = format!("gputime-{ANN}");
    for (name, owner, mode) in [("bobs", BOB, 0o1777), ("open", 0, 0o777), ("teams", ANN, 0o775)] {
        let cache = machine.make(name, owner, mode);
        expect_in(&format!("XDG_CACHE_HOME=$PWD/{name}/cache"), &spare);
        assert_eq!(cache.read_dir().unwrap().count(), 0);
    }
    fs::remove_dir_all(machine.path(&spare)).unwrap();
    machine.make(&spare, BOB, 0o777);
    let output = probe("XDG_CACHE_HOME=$PWD/open");
    assert_eq!((output.status.code(), &*output.stdout), (Some(125), ""), "{output}");
    assert!(output.stderr.contains("set XDG_CACHE_HOME"), "{output}");
}

#[test]
fn a_planted_folder_link_or_fifo_is_refused() {
    let Some(machine) = Machine::new() else { return };
    machine.make("planted", BOB, 0o777);
    machine.run(ANN, "mkdir -m 755 ann/empty; mkfifo -m 600 ann/fifo").expect_success();
    machine.run(BOB, "mkfifo fifo").expect_success();
    for (target, link) in [("ann/empty", "to-folder"), ("ann/fifo", "to-fifo")] {
        symlink(machine.path(target), machine.path(link)).unwrap();
        lchown(machine.path(link), Some(BOB), Some(TEAM)).unwrap();
    }
    for options in [
        "-o planted",
        "-o planted --force",
        "-o planted --join",
        "-o to-folder",
        "-o to-folder/ --join",
        "--dump-shaders=planted",
        "--control fifo",
        "--control to-fifo",
    ] {
        machine.expect_refused(options);
    }
    machine.run(ANN, "./gputime record -o ann/empty --control ann/fifo -- true").expect_success();
}

#[test]
fn no_one_else_can_write_a_trace_or_read_a_scratch_one() {
    let Some(machine) = Machine::new() else { return };
    machine.run(ANN, "./gputime record -o trace -- ./workload cuda steps").expect_success();
    let trace = machine.path("trace");
    let entries = trace.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in entries.chain([trace.clone()]) {
        assert_eq!(mode(&path) & 0o022, 0, "{path:?}");
    }
    machine.make("open", 0, 0o777);
    let script = r#"TMPDIR=$PWD/open ./gputime measure -- sh -c 'stat -c "%a %n" $GPUTIME_TRACE'"#;
    let scratch = machine.run(ANN, script).expect_success().stdout;
    assert!(scratch.starts_with("700 ") && scratch.contains("ann/.cache"), "{scratch}");
}

#[test]
fn a_group_can_join_one_trace_and_cannot_replace_each_others_files() {
    let Some(machine) = Machine::new() else { return };
    for (rank, user) in [ANN, BOB].into_iter().enumerate() {
        let script = format!("RANK={rank} ./gputime record --join -o job -- ./workload cuda steps");
        machine.run(user, &script).expect_success();
        if user == ANN {
            machine.run(BOB, "! rm -f job/* && ! truncate -s 0 job/*").expect_success();
        }
    }
    let report = Report::of(&machine.path("job"), &["--by", "rank"]);
    assert_eq!((report.complete, report.processes.len()), (true, 2));
}

#[test]
fn the_probe_does_not_write_into_what_has_taken_its_files_place() {
    let plants: [fn(&Path, &Path) -> std::io::Result<()>; 2] =
        [|from, to| symlink(from, to), |from, to| fs::hard_link(from, to)];
    for plant in plants {
        let Some(victim) = Victim::start("endless", "sample") else { return };
        assert!(wait_until(|| victim.trace.read_dir().is_ok_and(|mut it| it.next().is_some())));
        let [precious, link] = ["precious", "link"].map(|name| victim.trace.with_file_name(name));
        fs::write(&precious, "precious").unwrap();
        plant(&precious, &link).unwrap();
        fs::rename(link, only_file(&victim.trace)).unwrap();
        // Over half a second, and so several writes.
        victim.running.wait_for_lines(victim.running.lines().len() + 250);
        victim.kill();
        assert_eq!(victim.running.finish().status.signal(), Some(libc::SIGKILL));
        assert_eq!(fs::read(precious).unwrap(), b"precious");
    }
}

#[test]
fn a_secret_on_the_command_line_is_in_no_record_or_output() {
    // The workload takes no such option, but it can be named so.
    let text =
        format!("exec bash -c 'exec -a \"serve --api-key hunter2 --max-tokens 50\" {WORKLOAD}'");
    let Some(run) = script(&text).and_then(|shell| shell.profile()) else { return };
    assert!(run.report().processes[0].command.contains("--api-key *** --max-tokens 50"));
    let report = gputime(["report".as_ref(), run.trace.as_os_str()]).unwrap();
    assert!(!format!("{:?} {} {report}", run.records(), run.output).contains("hunter2"));
}

#[test]
fn a_secret_is_in_no_baseline_or_comparison() {
    let command = format!("HF_TOKEN=hunter2 {WORKLOAD}");
    for words in
        ["baseline --runs 1 -- sh -c \"$COMMAND\"", "compare --runs 1 \"$COMMAND\" \"$COMMAND\""]
    {
        let Some(shell) = script(&format!("\"$GPUTIME\" {words}")) else { return };
        let shell = shell.env("COMMAND", &command).without_validation().may_fail();
        let Some(output) = shell.bare() else { return };
        assert!(output.stdout.contains("HF_TOKEN=***"), "{output}");
        assert!(!output.to_string().contains("hunter2"), "{output}");
    }
}
