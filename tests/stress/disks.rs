use std::fs;

use gputime_tests::{Report, cc, gputime, wait_until};
use tempfile::TempDir;

use super::{Load, rounds};
use crate::script::{Api, on_apis};
use crate::streams::cupti::stand_in;

on_apis!([vulkan Vulkan, cuda Cuda]:
    a_slow_disk_loses_nothing,
    a_stalled_disk_does_not_hold_up_the_program_and_loses_nothing,
    a_disk_that_fills_and_is_freed_costs_only_the_time_between,
);

#[test]
fn a_disk_that_never_answers_does_not_keep_the_program_from_ending() {
    let Some(disk) = Disk::new() else { return };
    disk.set("stalled");
    let Some(load) = disk.load(Api::Cuda, "--rounds 5") else { return };
    assert_eq!(load.finish().0.len(), 5);
    assert!(disk.is_hit());
}

/// The probe keeps buffers for about 620,000 records.
#[test]
fn cupti_records_that_outrun_the_disk_are_dropped_and_counted() {
    let Some((disk, (cupti, _folder))) = Disk::new().zip(stand_in("NONE")) else { return };
    let preload = format!("{}/disk.so:{cupti}", disk.0.path().display());
    disk.set("stalled");
    let load = Load::start(Api::Cuda, "--commands 1000 --rounds 700", |it| {
        it.mode("command").env("LD_PRELOAD", preload).env("DISK", disk.0.path())
    });
    let Some(load) = load else { return };
    (1..690).for_each(|lines| drop(load.running.wait_for_lines(lines)));
    disk.mend("stalled");
    let (report, count) = load.finish().1.report();
    assert_eq!(count, 700_000);
    assert!(report.json["losses"].to_string().contains("CUPTI"), "{:#}", report.json["losses"]);
}

struct Disk(TempDir);

impl Disk {
    fn new() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        cc(include_str!("disk.c"), folder.path().join("disk.so"), &["-shared", "-fPIC"])?;
        Some(Self(folder))
    }

    fn load(&self, api: Api, options: &str) -> Option<Load> {
        let folder = self.0.path();
        Load::start(api, options, |it| {
            it.env("LD_PRELOAD", folder.join("disk.so")).env("DISK", folder)
        })
    }

    fn set(&self, state: &str) {
        fs::write(self.0.path().join(state), "").unwrap();
    }

    fn mend(&self, state: &str) {
        fs::remove_file(self.0.path().join(state)).unwrap();
    }

    fn is_hit(&self) -> bool {
        self.0.path().join("hit").exists()
    }

    /// The program must go on working meanwhile.
    fn fail_for_a_while(&self, state: &str, load: &Load) {
        self.set(state);
        assert!(wait_until(|| self.is_hit()));
        load.run_on(200);
        self.mend(state);
    }
}

/// Waits until the trace has at least so many commands.
fn wait_for_count(load: &Load, least: u64) -> Report {
    let opens = || gputime(["report".as_ref(), load.trace.path.as_os_str()]).unwrap();
    assert!(wait_until(|| opens().status.success() && load.trace.report().1 >= least));
    load.trace.report().0
}

fn finished(load: &Load) -> u64 {
    rounds(load.running.lines()).last().unwrap().finished
}

fn a_slow_disk_loses_nothing(api: Api) {
    let Some(disk) = Disk::new() else { return };
    disk.set("slow");
    let Some(load) = disk.load(api, "--rounds 500") else { return };
    let (rounds, trace) = load.finish();
    assert!(disk.is_hit());
    trace.expect_all_of(&rounds);
}

fn a_stalled_disk_does_not_hold_up_the_program_and_loses_nothing(api: Api) {
    let Some(disk) = Disk::new() else { return };
    let Some(load) = disk.load(api, "") else { return };
    wait_for_count(&load, 1);
    disk.fail_for_a_while("stalled", &load);
    assert_eq!(wait_for_count(&load, finished(&load)).dropped, 0);
}

fn a_disk_that_fills_and_is_freed_costs_only_the_time_between(api: Api) {
    let Some(disk) = Disk::new() else { return };
    let Some(load) = disk.load(api, "") else { return };
    wait_for_count(&load, 1);
    disk.fail_for_a_while("full", &load);
    wait_for_count(&load, load.trace.report().1 + 1);
    let (output, trace) = load.kill();
    let (report, count) = trace.report();
    assert!(report.dropped > 0 && report.json["damaged"][0].is_null(), "{:#}", report.json);
    assert!(count <= rounds(output.stdout.lines()).last().unwrap().finished + 100);
    assert!(output.stderr.contains("No space left"), "{}", output.stderr);
}
