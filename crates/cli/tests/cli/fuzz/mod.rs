//! Seeded damage to all that gputime reads. `GPUTIME_TEST_FULL` makes the runs longer.

mod claims;
mod spoil;
mod texts;
mod traces;

use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;

use crate::{Ran, gputime, run};

const MEMORY_CAP_BYTES: u64 = 256 << 20;
/// Of the CPU, so a busy machine does not matter. It is there to end a runaway loop.
const CPU_CAP_SECONDS: u64 = 20;

/// Every way of reading the folder `trace`.
const READERS: &[&str] = &[
    "report trace",
    "report trace --by label,name --format json",
    "report trace --by frame,name --format csv",
    "report trace --by rank",
    "report trace --by shader,size,queue",
    "report trace --by pass --from 0.05 --frames 1..20",
    "export trace --format perfetto -o out.pftrace --force",
    "export trace --format parquet -o tables --force",
    "export trace --format intel-measure --options interval=2",
    "export trace --format folded",
    "export trace --format pprof -o out.pb.gz --force",
    "report trace --by line,function",
    "baseline trace",
    "diff trace trace",
    "view trace -o page.html --force",
];

/// A failure does not stop it, so one long run finds many.
fn for_seeds(quick: u64, full: u64, case: impl Fn(&mut Rng)) {
    let seeds = 0..if std::env::var_os("GPUTIME_TEST_FULL").is_some() { full } else { quick };
    let fails =
        |&seed: &u64| catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)))).is_err();
    let failed = Vec::from_iter(seeds.filter(fails).take(20));
    assert!(failed.is_empty(), "with the seeds {failed:?}");
}

/// It must succeed or give a message, within the caps.
#[track_caller]
fn run_capped<'a>(dir: &Path, words: impl IntoIterator<Item = &'a str>) -> Ran {
    let mut command = gputime(dir);
    let cap = || {
        for (resource, most) in
            [(libc::RLIMIT_DATA, MEMORY_CAP_BYTES), (libc::RLIMIT_CPU, CPU_CAP_SECONDS)]
        {
            // SAFETY: the limit is valid for the call.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        }
        Ok(())
    };
    // SAFETY: it neither allocates nor locks.
    let ran = run(unsafe { command.args(words).pre_exec(cap) });
    let is_orderly = matches!(ran.code, Some(0..=3)) && !ran.stderr.contains("panicked");
    assert!(is_orderly, "{command:?} gave {:?}: {}", ran.code, ran.stderr);
    assert!(ran.code != Some(2) || !ran.stderr.is_empty(), "{command:?} failed in silence");
    ran
}
