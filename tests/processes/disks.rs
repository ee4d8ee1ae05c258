use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;
use std::{fs, ptr, thread};

use gputime_tests::{Running, gputime, skip_anywhere, wait_until, without_bench_times};
use tempfile::TempDir;

use super::victim::Victim;
use super::{WORKLOAD, script};

/// Starts endless work, and returns once some of it is in the trace.
fn being_written() -> Option<Victim> {
    let victim = Victim::start("endless", "command")?;
    victim.running.wait_for_lines(2);
    let report = || gputime(["report".as_ref(), victim.trace.as_os_str()]).unwrap();
    assert!(wait_until(|| report().status.success()), "{}", report());
    Some(victim)
}

/// Lets the probe try a few writes, checks that the program still works, and kills it.
fn expect_to_run_on(victim: &Victim) {
    thread::sleep(Duration::from_millis(500));
    victim.running.wait_for_lines(victim.running.lines().len() + 10);
    victim.kill();
}

/// A write past the limit raises SIGXFSZ. Drivers need files to start, so the limit comes late.
#[test]
fn a_file_size_limit_does_not_harm_the_program() {
    let Some(victim) = being_written() else { return };
    let limit = libc::rlimit { rlim_cur: 1, rlim_max: 1 };
    // SAFETY: the new limit is valid for the call, and the old one is not asked for.
    let set = unsafe { libc::prlimit(victim.pid(), libc::RLIMIT_FSIZE, &limit, ptr::null_mut()) };
    assert_eq!(set, 0);
    expect_to_run_on(&victim);
    assert!(victim.died_of(libc::SIGKILL).1.row("steady work").count > 0);
}

#[test]
fn a_folder_removed_mid_run_does_not_harm_the_program() {
    let Some(victim) = being_written() else { return };
    fs::remove_dir_all(&victim.trace).unwrap();
    expect_to_run_on(&victim);
    let output = victim.running.finish();
    assert_eq!(output.status.signal(), Some(libc::SIGKILL), "{output}");
    assert!(
        output.stderr.starts_with("gputime:") || output.stderr.contains("\ngputime:"),
        "{output}"
    );
}

#[test]
fn a_folder_that_cannot_be_written_does_not_harm_the_program() {
    // Not even root can create a file there.
    let shell = script(&format!("GPUTIME_TRACE=/proc {WORKLOAD}"));
    let Some(run) = shell.and_then(|shell| shell.profile()) else { return };
    assert!(run.output.stderr.contains("no GPU work was recorded"), "{}", run.output);
}

#[test]
fn a_full_disk_does_not_harm_the_program_and_the_loss_is_shown() {
    const UNSHARE: [&str; 4] = ["--map-root-user", "--mount", "sh", "-c"];
    const MOUNT: &str = r#"mount -t tmpfs -o size=16k none "$DISK""#;
    // Timed in full, its trace is far larger than the disk.
    const WORK: &str = r#""$WORKLOAD" bench tiny-dispatch --commands 200 --submissions 100"#;
    let disk = TempDir::new().unwrap();
    let mut trial = Command::new("unshare");
    trial.args(UNSHARE).arg(MOUNT).env("DISK", disk.path());
    if !Running::start(&mut trial).finish().status.success() {
        skip_anywhere::<()>("this machine does not let a test mount a small disk");
        return;
    }
    let Some(bare) = script(WORK).and_then(|shell| shell.bare()) else { return };
    let record = format!(r#"{MOUNT} && "$GPUTIME" record --mode command -o "$DISK/t" -- {WORK}"#);
    let unshare = script(r#"exec unshare "$@""#).unwrap().args(["sh"]).args(UNSHARE).args([record]);
    let output = unshare.env("DISK", disk.path()).without_validation().bare().unwrap();
    assert_eq!(without_bench_times(&output.stdout), without_bench_times(&bare.stdout));
    assert!(output.stderr.contains("disk"), "{output}");
    assert!(!output.stderr.contains("nothing was lost"), "{output}");
}
