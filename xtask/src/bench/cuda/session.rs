//! One live CUDA workload, under one variant.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use gputime_tests::Report;
use tempfile::TempDir;

use super::kernels::Reference;
use super::programs::Workload;
use super::variant::Variant;
use super::{Bench, name};
use crate::bench::recording;
use crate::bench::worker::{Block, Worker};

/// Nsight Systems has this long to write a report that nobody reads.
const NSYS_EXIT_SECONDS: f64 = 3.0;
const REFERENCE: &str = "reference";

pub struct Session<'a> {
    bench: &'a Bench<'a>,
    workload: Workload,
    pub variant: Variant,
    folder: PathBuf,
    worker: Worker,
    /// For what is not worth keeping.
    _scratch: TempDir,
}

pub struct Outcome {
    pub checksum: String,
    /// The kernels that Proton or torch.profiler saw.
    pub peer_kernels: u64,
    pub worked_ns: f64,
    pub report: Option<Report>,
    pub reference: Option<Reference>,
}

/// Has one process compile a workload's kernels, so that the others need only load them.
pub fn warm_cache(bench: &Bench, workload: Workload) -> Result<()> {
    let warm = || {
        let stamp = bench.programs.cache.join(name(&workload)).with_extension("cached");
        if workload.compiles_kernels() && !stamp.exists() {
            let mut session = Session::spawn(bench, "cache", workload, Variant::Bare)?;
            session.worker.ask("start", 2.0 * bench.options.timeout)?;
            session.finish()?;
            fs::write(&stamp, "")?;
        }
        Ok(stamp)
    };
    bench.programs.cached[workload as usize].get(warm).map(drop).context("at its first compile")
}

impl<'a> Session<'a> {
    /// Returns when the program has done its imports. It has not touched the GPU yet.
    pub fn spawn(
        bench: &'a Bench,
        purpose: &str,
        workload: Workload,
        variant: Variant,
    ) -> Result<Self> {
        let prefix = format!("{purpose}-{}-{}-", name(&workload), name(&variant));
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(&bench.runs)?.keep();
        let scratch = tempfile::tempdir()?;

        let mut words: Vec<OsString> = Vec::new();
        if let Some(mode) = variant.mode() {
            words = recording::words(&bench.gputime, mode);
        } else if variant == Variant::Nsys {
            words.push(bench.options.nsys.clone().into());
            let options = ["profile", "-t", "cuda", "--sample=none", "--cpuctxsw=none", "-o"];
            words.extend(options.map(Into::into));
            words.push(scratch.path().join("report").into());
        }
        words.extend(bench.programs.words(workload)?);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        bench.programs.set_variables(&mut command);
        if let Some(peer) = variant.inner_peer() {
            command.args(["--peer", peer]);
        }
        if variant.has_reference() {
            fs::create_dir(folder.join(REFERENCE))?;
            command.env("REFERENCE_FOLDER", folder.join(REFERENCE));
            command.env("CUDA_INJECTION64_PATH", bench.programs.reference()?);
        }

        let worker = Worker::spawn(&mut command, &folder, bench.options.timeout)?;
        Ok(Self { bench, workload, variant, folder, worker, _scratch: scratch })
    }

    /// Has the program set up and take its first steps.
    pub fn start(mut self) -> Result<Self> {
        warm_cache(self.bench, self.workload)?;
        self.worker.ask("start", self.bench.options.timeout)?;
        Ok(self)
    }

    pub fn run(&mut self, steps: u64, seconds: f64, core: Option<usize>) -> Result<Block> {
        self.worker.run(steps, seconds, core)
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let worker = &mut self.worker;
        let (checksum, peer_kernels) = worker.ask_for_pair("finish", worker.patience)?;
        if self.variant == Variant::Nsys {
            let _ = worker.process.expect_success(NSYS_EXIT_SECONDS);
        } else {
            worker.process.expect_success(worker.patience).context("at exit")?;
        }
        let peer_kernels = peer_kernels.parse()?;
        // A profiler that saw nothing would look cheap.
        if self.variant.inner_peer().is_some() && peer_kernels == 0 {
            return Err(worker.process.explain(anyhow!("the peer saw no kernels")));
        }
        let report = recording::leaves_trace(self.variant.mode()).then(|| {
            let report = recording::report(&self.bench.gputime, &self.folder)?;
            ensure!(report.rows.iter().any(|row| row.timed > 0), "gputime timed nothing");
            Ok(report)
        });
        let report = report.transpose().map_err(|error| worker.process.explain(error))?;
        let reference = self.variant.has_reference().then(|| self.folder.join(REFERENCE));
        let reference = reference.as_deref().map(Reference::read).transpose()?;
        Ok(Outcome { checksum, peer_kernels, worked_ns: worker.worked_ns, report, reference })
    }
}
