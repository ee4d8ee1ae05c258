//! The library as it is installed: for C, for Python, and in the examples of Rust.

use std::path::{Path, PathBuf};
use std::process::Command;

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Program, Report, cc, skip_anywhere};
use tempfile::TempDir;

use super::conformance::validated;
use super::targets::{Target, is_software};
use crate::install::{dist, package, read};

/// Against a copy of the installed files, by what pkg-config says of them.
fn compile(source: &str, folder: &Path, language: &[&str]) -> Option<Program> {
    read(Command::new("cp").arg("-a").arg(dist()?.join("gputime")).arg(folder));
    let mut ask = Command::new(locate::on_path("pkg-config")?);
    ask.env("PKG_CONFIG_PATH", folder.join("gputime/lib/pkgconfig"));
    let flags = read(ask.args(["--cflags", "--libs", "gputime"]));
    let search = format!("-Wl,-rpath,{}", folder.join("gputime/lib").display());
    let strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-lOpenCL", "-pthread", &search];
    let options: Vec<_> = flags.split(' ').chain(strict).chain(language.iter().copied()).collect();
    let header = folder.join("gputime/include/gputime.h");
    read(
        Command::new(locate::on_path("c++")?)
            .args(["-fsyntax-only", "-xc++", "-Werror"])
            .arg(header),
    );
    let source = &source.replace("#include \"checks.h\"", include_str!("checks.h"));
    cc(source, folder.join("program"), &options).map(Program::new)
}

fn without_numbers(text: &str) -> String {
    let is_kept = |word: &&str| word.chars().all(|c| c.is_ascii_alphabetic() || c == ':');
    let lines = text.lines().filter_map(|line| line.split(' ').find(is_kept));
    lines.collect::<Vec<_>>().join(" ")
}

/// An example prints its times, and has one command in the scope `timed`.
#[track_caller]
fn expect_example(target: Target, program: Program) -> Option<String> {
    let run = target.run(program.comparing(without_numbers))?;
    let run = run.program.profile()?;
    assert_eq!(run.validation_ids, [""; 0]);
    for start in ["events: ", "bench: "] {
        let figure = run.output.stdout.lines().find_map(|line| line.strip_prefix(start));
        let figure = figure.and_then(|text| text.split(' ').next()?.parse::<f64>().ok());
        assert!(figure > Some(0.0), "{}", run.output);
    }
    assert_eq!(run.report_by("label").row_with("label", "timed").count, 1);
    Some(run.output.stdout.clone())
}

#[test]
fn the_c_example_runs_on_the_installed_files() {
    let folder = TempDir::new().unwrap();
    let source = include_str!("../../examples/opencl.c");
    let Some(program) = compile(source, folder.path(), &["-std=c99"]) else { return };
    let Some(output) = expect_example(Target::OpenCl, program) else { return };
    assert!(output.contains("task: halve on 4194304 bytes"), "{output}");
}

#[test]
fn each_outcome_reaches_c() {
    let folder = TempDir::new().unwrap();
    let Some(program) = compile(include_str!("statuses.c"), folder.path(), &[]) else { return };
    Target::OpenCl.run(program).map(|setup| setup.program.bare());
}

fn definitions_in(folder: &Path) -> String {
    let path = folder.join("halves.toml");
    std::fs::write(&path, include_str!("halves.toml")).unwrap();
    path.display().to_string()
}

#[test]
fn counters_reach_c() {
    let folder = TempDir::new().unwrap();
    let build = || compile(include_str!("counters.c"), folder.path(), &["-lEGL", "-lOpenGL"]);
    let Some(program) = is_software().then(build).flatten() else { return };
    Target::Gl.run(program.args([definitions_in(folder.path())])).map(|setup| setup.program.bare());
}

#[test]
fn c_counts_in_command_buffers() {
    let folder = TempDir::new().unwrap();
    let build = || compile(include_str!("counters_vulkan.c"), folder.path(), &["-lvulkan"]);
    let Some(program) = is_software().then(build).flatten() else { return };
    Target::Vulkan.run(program).map(|setup| validated(&setup.program));
}

#[test]
fn the_rust_examples_run() {
    if !is_software() && std::env::var_os(locate::TOOLS_VARIABLE).is_some() {
        return skip_anywhere("the bundle has no examples").unwrap_or(());
    }
    for (name, target) in
        [("ash", Target::Vulkan), ("wgpu", Target::Vulkan), ("cudarc", Target::Cuda)]
    {
        let Some(path) = locate::built(&format!("example-{name}")) else { return };
        expect_example(target, Program::new(path));
    }
}

/// A new virtual environment that has the wheel, and can import another Python's packages.
struct Environment {
    folder: TempDir,
    packages: String,
}

impl Environment {
    fn new() -> Option<Self> {
        let base = if is_software() {
            Tools::Python.program("python")
        } else {
            locate::on_path("python3")
        }?;
        let wheel = package(".whl")?;
        let folder = TempDir::new().unwrap();
        read(Command::new(&base).args(["-m", "venv", "--without-pip"]).arg(folder.path()));
        let mut pip = Command::new(&base);
        pip.args(["-m", "pip", "--python"]).arg(folder.path().join("bin/python"));
        read(pip.args(["install", "--quiet", "--no-index"]).arg(wheel));
        let ask = "import sysconfig; print(sysconfig.get_path('purelib'))";
        Some(Self { packages: read(Command::new(base).args(["-c", ask])), folder })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Gives what it printed.
    fn run(&self, source: &str, words: &[&str], target: Target) -> Option<String> {
        let program = Program::new(self.path("bin/python")).args(["-c", source]).args(words);
        Some(target.run(program.env("PYTHONPATH", &self.packages))?.program.bare()?.stdout)
    }

    /// Runs `wheel.py` bare, and then under the wheel's own `gputime`.
    fn check(&self, package: &str, target: Target) -> Option<()> {
        let (python, script, trace) =
            (self.path("bin/python"), self.path("wheel.py"), self.path(package));
        std::fs::write(&script, include_str!("wheel.py")).unwrap();
        let run = |program: Program| {
            let program = program
                .args([script.as_os_str(), package.as_ref()])
                .env("PYTHONPATH", &self.packages);
            target.run(program)
        };
        run(Program::new(&python))?.program.bare()?;
        let record = Program::new(self.path("bin/gputime")).args(["record", "-o"]).args([&trace]);
        run(record.args(["--".as_ref(), python.as_path()]))?.program.args(["scopes"]).bare()?;
        let report = Report::of(&trace, &["--by", "label"]);
        assert_eq!([3, 6], ["outer", "outer/é"].map(|label| report.row_with("label", label).count));
        Some(())
    }
}

#[test]
fn the_wheel_works_on_pyopencl_and_is_typed() {
    let Some(environment) = is_software().then(Environment::new).flatten() else { return };
    environment.check("pyopencl", Target::OpenCl);
    let mut stubtest = Command::new(environment.path("bin/python"));
    stubtest.current_dir(environment.path("")).env("PYTHONPATH", &environment.packages);
    read(stubtest.args(["-m", "mypy.stubtest", "gputime._native"]));
}

#[test]
fn the_wheel_works_on_moderngl() {
    let Some(environment) = is_software().then(Environment::new).flatten() else { return };
    environment.run(include_str!("wheel_gl.py"), &[], Target::Gl);
    let definitions = definitions_in(environment.folder.path());
    environment.run(include_str!("wheel_counters.py"), &[&definitions], Target::Gl);
}

#[test]
fn the_wheel_lets_python_exit_during_a_callback() {
    let Some(environment) = is_software().then(Environment::new).flatten() else { return };
    for (turns, expected) in [("100", "finished\n"), ("1000000", "")] {
        let printed = environment.run(include_str!("exits.py"), &[turns], Target::OpenCl);
        assert_eq!(printed.as_deref().unwrap_or(expected), expected);
    }
}

fn check_cuda_package(package: &str) {
    if is_software() {
        return skip_anywhere("it needs a real CUDA driver").unwrap_or(());
    }
    Environment::new().map(|environment| environment.check(package, Target::Cuda));
}

#[test]
fn the_wheel_works_on_pytorch() {
    check_cuda_package("torch");
}

#[test]
fn the_wheel_works_on_cupy() {
    check_cuda_package("cupy");
}
