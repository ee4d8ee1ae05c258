//! The programs of workloads/cuda: building them, and their command lines.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;

use super::{Options, name};
use crate::bench::process::Process;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    /// GPT-2 small in PyTorch: fp16 inference on 128 tokens
    Eager,
    /// Its training step
    Train,
    /// Its inference under torch.compile, with CUDA graphs
    Compiled,
    Triton,
    Cupy,
    Jax,
    /// Forked workers that replay graphs and leave by _exit
    Serve,
    /// C++ with the static runtime
    Cpp,
    /// The same, launching empty kernels: harder than any real program
    Empty,
}

impl Workload {
    pub fn compiles_kernels(self) -> bool {
        matches!(self, Self::Compiled | Self::Triton | Self::Cupy)
    }
}

/// A file that is made once, however many threads ask for it.
#[derive(Default)]
pub struct Product(OnceLock<Result<PathBuf>>);

impl Product {
    pub fn get(&self, make: impl FnOnce() -> Result<PathBuf>) -> Result<&Path> {
        self.0.get_or_init(make).as_deref().map_err(|error| anyhow!("{error:#}"))
    }
}

pub struct Programs<'a> {
    options: &'a Options,
    sources: PathBuf,
    built: PathBuf,
    pub cache: PathBuf,
    kernels: Product,
    reference: Product,
    /// For each workload, a file which says that its kernels are in the cache.
    pub cached: Vec<Product>,
}

impl<'a> Programs<'a> {
    pub fn new(options: &'a Options, sources: PathBuf, built: PathBuf, cache: PathBuf) -> Self {
        let cached = Workload::value_variants().iter().map(|_| Product::default()).collect();
        let (kernels, reference) = Default::default();
        Self { options, sources, built, cache, kernels, reference, cached }
    }

    pub fn words(&self, workload: Workload) -> Result<Vec<OsString>> {
        let mut words = match workload {
            Workload::Cpp | Workload::Empty => vec![self.kernels()?.into()],
            _ => vec![self.options.python.clone().into(), self.sources.join("main.py").into()],
        };
        words.push(name(&workload).into());
        Ok(words)
    }

    pub fn set_variables(&self, command: &mut Command) {
        for variable in ["TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR"] {
            command.env(variable, self.cache.join(variable.to_lowercase()));
        }
        // Dozens of processes run at once, and none computes on the CPU.
        command.env("OMP_NUM_THREADS", "1");
        command.env("PYTHONHASHSEED", "0");
    }

    /// The library that has CUPTI record every kernel.
    pub fn reference(&self) -> Result<&Path> {
        self.reference.get(|| {
            let roots = [self.options.toolkit.clone(), self.options.toolkit.join("extras/CUPTI")];
            let libraries = ["lib64", "lib"].into_iter().flat_map(|folder| {
                ["13", "12"].map(|version| format!("{folder}/libcupti.so.{version}"))
            });
            let cupti = libraries
                .flat_map(|library| roots.each_ref().map(|root| root.join(&library)))
                .find(|path| path.exists())
                .context("the toolkit has no libcupti; name another with --toolkit")?;
            let mut command = Command::new("c++");
            command.args(["-O2", "-shared", "-fPIC"]).arg(self.sources.join("reference.cpp"));
            for root in &roots {
                command.arg("-I").arg(root.join("include"));
            }
            let folder = cupti.parent().expect("it is in the toolkit");
            command.arg(&cupti).arg(format!("-Wl,-rpath,{}", folder.display()));
            self.compile(&mut command, "libreference.so")
        })
    }

    fn kernels(&self) -> Result<&Path> {
        self.kernels.get(|| {
            let mut command = Command::new(self.options.toolkit.join("bin/nvcc"));
            command.args(["-O2", "-arch=native", "-cudart=static"]);
            // Where the toolkit comes as Python wheels, nvcc does not look here by itself.
            command.arg("-L").arg(self.options.toolkit.join("lib"));
            self.compile(command.arg(self.sources.join("kernels.cu")), "kernels")
        })
    }

    fn compile(&self, command: &mut Command, file: &str) -> Result<PathBuf> {
        let path = self.built.join(file);
        Process::spawn(command.arg("-o").arg(&path), path.with_extension("log"))
            .and_then(|mut compiler| compiler.expect_success(2.0 * self.options.timeout))
            .with_context(|| format!("cannot build {file}"))?;
        Ok(path)
    }
}
