//! The loaders that a program may use, and the ways in which it can be bound to them.

use std::path::PathBuf;

use gputime_tests::Program;
use gputime_tests::locate::{self, Tools};

use super::platform::{LOADER, Platform, Workshop};
use super::run::{Case, Counts, RESULT};
use super::witness::{expect_same_counts, witnessed};

const STEPS: &str = include_str!("c/queues.c");
const STEP_COUNTS: Counts = &[("add", 30), ("fold", 10), RESULT];

/// It has no layers.
fn toolkit_loader() -> Option<String> {
    let loader = locate::existing(locate::cuda_toolkit()?.join("lib").join(LOADER))?;
    Some(loader.display().to_string())
}

/// The copy in pyopencl's wheel, which has a hash in its name.
fn renamed_loader() -> Option<String> {
    let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let libraries = locate::existing(Tools::Python.folder().join("lib"))?;
    let loader = inside(libraries)
        .flat_map(|python| inside(python.path().join("site-packages/pyopencl/.libs")))
        .find(|file| file.file_name().to_string_lossy().starts_with("libOpenCL-"));
    let missing = || gputime_tests::skip("pyopencl is not installed; run `cargo xtask test`");
    Some(loader.or_else(missing)?.path().display().to_string())
}

/// The arguments are those of `opened.c`.
fn opener(workshop: &Workshop, args: &[&str]) -> Option<Program> {
    Some(Program::new(workshop.build("opened", include_str!("c/opened.c"), &[])?).args(args))
}

fn steps(workshop: &Workshop, options: &[&str]) -> Option<Program> {
    Some(Program::new(workshop.link("steps", STEPS, options)?).args(["steps"]))
}

/// The platform and the mode matter little to how the probe gets in.
fn once(prepare: impl FnOnce(&Workshop) -> Option<Program>) -> Case {
    Case::new(prepare).on(Platform::first()).in_modes(&["command"])
}

fn opened_closed_and_opened_again(loader: &str) {
    once(|workshop| opener(workshop, &[loader, "close", loader, "close"]))
        .counts_are(&[("fold", 200), ("clEnqueueReadBuffer", 2)]);
}

#[test]
fn linked_symbols_are_hooked() {
    for options in [&["-Wl,-z,now,-z,relro", "-fno-plt"], &["-fno-pie", "-no-pie"]] {
        println!("with {options:?}");
        once(|workshop| steps(workshop, options)).counts_are(STEP_COUNTS);
    }
}

#[test]
fn a_plugin_that_brings_the_loader_is_hooked() {
    for flags in [libc::RTLD_LAZY, libc::RTLD_NOW | libc::RTLD_DEEPBIND] {
        println!("with flags {flags}");
        let case = once(|workshop| {
            let plugin = workshop.link("plugin.so", STEPS, &["-shared", "-fPIC"])?;
            let host = workshop.build("host", include_str!("c/host.c"), &[])?;
            Some(Program::new(host).args([plugin]).args([&flags.to_string(), "steps"]))
        });
        case.counts_are(STEP_COUNTS);
    }
}

#[test]
fn the_system_s_loader_may_be_opened_and_closed() {
    opened_closed_and_opened_again(LOADER);
}

#[test]
fn the_cuda_toolkit_s_loader_may_be_opened_and_closed() {
    let Some(loader) = toolkit_loader() else { return };
    opened_closed_and_opened_again(&loader);
}

#[test]
fn a_renamed_loader_may_be_opened_and_closed() {
    let Some(loader) = renamed_loader() else { return };
    opened_closed_and_opened_again(&loader);
}

#[test]
fn the_cuda_toolkit_s_loader_may_be_linked() {
    let case = once(|workshop| {
        toolkit_loader()?;
        let folder = locate::cuda_toolkit()?.join("lib");
        Some(steps(workshop, &[])?.env("LD_LIBRARY_PATH", folder))
    });
    case.counts_are(STEP_COUNTS);
}

#[test]
fn the_user_s_layer_still_runs_and_sees_the_same_commands() {
    Case::new(|workshop| witnessed(workshop, steps(workshop, &[])?)).check(|run| {
        expect_same_counts(run);
        run.expect_counts(STEP_COUNTS);
    });
}

#[test]
fn several_loaders_in_one_process_count_nothing_twice() {
    let (Some(toolkit), Some(renamed)) = (toolkit_loader(), renamed_loader()) else { return };
    for args in [[LOADER, &toolkit, &renamed, "share"], ["global", &renamed, LOADER, "share"]] {
        println!("with {args:?}");
        let loaders = args.iter().filter(|word| word.contains("libOpenCL")).count() as u64;
        once(|workshop| opener(workshop, &args))
            .counts_are(&[("fold", 100 * loaders + 10), ("clEnqueueReadBuffer", loaders + 1)]);
    }
}
