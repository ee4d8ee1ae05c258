//! A program, and its runs on each stack.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gputime_tests::{Program, cc, skip_anywhere};
use tempfile::TempDir;

use super::{Run, Stack, Way};

const HEADERS: [&str; 2] = [include_str!("c/common.h"), include_str!("c/spirv.h")];

const USUAL_WAYS: &[Way] =
    &[Way::Sample, Way::Command, Way::ImmediateSample, Way::ImmediateCommand];

/// Compiles a source after the shared headers. They are long, so each source is compiled once.
fn object_code(source: &'static str, folder: &Path) -> Option<Vec<u8>> {
    static COMPILED: Mutex<BTreeMap<&str, Vec<u8>>> = Mutex::new(BTreeMap::new());
    if let Some(code) = COMPILED.lock().unwrap().get(source) {
        return Some(code.clone());
    }
    let whole = [&HEADERS.concat(), "#line 1\n", source].concat();
    let code = fs::read(cc(&whole, folder.join("compiled.o"), &["-c", "-pthread"])?).unwrap();
    COMPILED.lock().unwrap().insert(source, code.clone());
    Some(code)
}

/// The options are for the linker.
pub fn build(source: &'static str, folder: &TempDir, options: &[&str]) -> Option<PathBuf> {
    let object = folder.path().join("scenario.o");
    fs::write(&object, object_code(source, folder.path())?).unwrap();
    let options = [&[object.to_str().unwrap()], options, &["-pthread", "-ldl"]].concat();
    cc("", folder.path().join("scenario"), &options)
}

pub struct Scenario {
    /// `None` if it could not be built, in which case the skip has been announced.
    program: Option<Program>,
    stacks: Vec<Stack>,
    ways: &'static [Way],
    _folder: Option<TempDir>,
}

impl Scenario {
    /// A C program that uses EGL, with its argument.
    pub fn new(source: &'static str, argument: &str) -> Self {
        Self::linked(source, argument, &["-lEGL", "-lOpenGL"])
    }

    pub fn linked(source: &'static str, argument: &str, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let program = build(source, &folder, options).map(Program::new);
        Self { _folder: Some(folder), ..Self::of(program) }.with(|program| program.args([argument]))
    }

    pub fn of(program: Option<Program>) -> Self {
        let stacks = [Stack::Llvmpipe, Stack::Recent, Stack::Machine];
        let stacks = stacks.into_iter().filter(|stack| stack.is_chosen()).collect();
        Self { program, stacks, ways: USUAL_WAYS, _folder: None }
    }

    pub fn with(self, change: impl FnOnce(Program) -> Program) -> Self {
        Self { program: self.program.map(change), ..self }
    }

    pub fn using_es(mut self) -> Self {
        self.stacks.retain(|stack| *stack != Stack::Recent);
        self
    }

    /// Replaces the usual stacks.
    pub fn on(mut self, stacks: &[Stack]) -> Self {
        self.stacks = stacks.iter().copied().filter(|stack| stack.is_chosen()).collect();
        if self.stacks.is_empty() {
            self.program = skip_anywhere("it needs a software driver");
        }
        self
    }

    /// Replaces the usual ways.
    pub fn in_ways(self, ways: &'static [Way]) -> Self {
        Self { ways, ..self }
    }

    /// On each stack, runs it bare and then profiled in each way.
    pub fn check(&self, mut check: impl FnMut(&Run)) -> Option<()> {
        for &stack in &self.stacks {
            let program = stack.run(self.program.clone()?)?;
            println!("bare on {stack:?}");
            let bare = program.bare()?;
            for &way in Way::all(stack) {
                if self.ways.contains(&way) {
                    println!("on {stack:?}, in the way {way:?}");
                    let profile = way.apply(program.clone()).profile_against(&bare)?;
                    check(&Run::new(profile, stack, way));
                }
            }
        }
        Some(())
    }

    /// For a program that waits for its work, and of which only the output and the draws matter.
    pub fn draws_are(&self, keys: &str, expected: &[(&str, u64)]) {
        self.check(|run| {
            run.expect_draws(keys, expected);
            run.expect_times();
        });
    }
}
