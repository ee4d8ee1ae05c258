//! What `record --join` says in place of a summary, which every rank would repeat.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use gputime_analysis::find_files;
use gputime_trace::{Reader, Record, rank_in};

use crate::print::{self, shell_word};

pub struct Joined<'a> {
    trace: &'a Path,
    rank: Option<u32>,
    files_before: BTreeSet<PathBuf>,
}

impl<'a> Joined<'a> {
    /// Before the program starts.
    pub fn new(trace: &'a Path) -> Self {
        let rank = rank_in(|name| std::env::var(name).ok());
        let joined = Self { trace, rank, files_before: files(trace) };
        // Only one rank reads them, or a large job would open each file thousands of times.
        if rank == Some(0) && joined.files_before.iter().any(|file| rank_of(file) == rank) {
            print::tell(&format!(
                "{} already has an earlier run of rank 0, and reports will add the two together; \
                 give each job a folder of its own",
                shell_word(trace)
            ));
        }
        joined
    }

    /// False only if no rank has recorded any work since this one started.
    pub fn has_work(&self) -> bool {
        !files(self.trace).is_subset(&self.files_before)
    }

    pub fn say_what_next(&self) {
        if self.rank.is_none_or(|rank| rank == 0) {
            let trace = shell_word(self.trace);
            print::tell(&format!(
                "when all ranks have ended, run: gputime report {trace} --by rank"
            ));
        }
    }
}

fn files(trace: &Path) -> BTreeSet<PathBuf> {
    find_files(&[trace]).into_iter().flatten().collect()
}

fn rank_of(file: &Path) -> Option<u32> {
    let mut reader = Reader::new(File::open(file).ok()?).ok()?;
    // A flight recorder's note can come first.
    let mut opening = std::iter::from_fn(|| reader.next_record().ok()?).take(4);
    opening.find_map(|record| if let Record::Origin(origin) = record { origin.rank } else { None })
}
