//! Programs that cannot load the probe.

#![cfg(target_arch = "x86_64")]

use std::path::Path;
use std::process::Command;

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Driver, Program, Xvfb, cc};
use tempfile::TempDir;

use super::{after_set_up, read};

const SOURCE: &str = include_str!("foreign.c");

fn build_32_bit(folder: &Path) -> Option<Program> {
    after_set_up()?;
    locate::existing("/usr/lib32/crt1.o".into())?;
    let program = cc(SOURCE, folder.join("old game"), &["-m32"])?;
    Some(Program::new(program).args(["word"]).without_validation())
}

#[test]
fn a_32_bit_program_is_unharmed_and_said_not_to_be_profiled() {
    let folder = TempDir::new().unwrap();
    let Some(run) = build_32_bit(folder.path()).and_then(|it| it.profile()) else { return };
    assert!(run.output.stdout.starts_with("32 bits"), "{}", run.output);
    let said = "gputime: old game is a 32-bit program, and was not profiled\n";
    assert!(run.output.stderr.starts_with(said), "{}", run.output);
    assert!(!run.trace.exists());
}

#[test]
fn a_32_bit_vkcube_gets_no_warning_from_either_loader() {
    let root = Tools::I386.folder();
    let vkcube = after_set_up().and_then(|()| locate::existing(root.join("usr/bin/vkcube")));
    let Some((vkcube, server)) = vkcube.and_then(|it| Some((it, Xvfb::start()?))) else { return };
    let folder = TempDir::new().unwrap();
    let manifest = folder.path().join("lavapipe.json");
    let driver = r#"{"library_path": "libvulkan_lvp.so", "api_version": "1.3.0"}"#;
    std::fs::write(&manifest, format!(r#"{{"file_format_version": "1.0.0", "ICD": {driver}}}"#))
        .unwrap();
    let libraries = ["usr/lib/i386-linux-gnu", "lib/i386-linux-gnu"].map(|path| root.join(path));
    let program = server.show(Program::new(vkcube)).args(["--c", "3"]).driver(Driver::Machine);
    let program = program.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap());
    let program = program.env("VK_ICD_FILENAMES", manifest).env("VK_LOADER_DEBUG", "error,warn");
    let program = program.env("MESA_SHADER_CACHE_DIR", folder.path()).without_validation();

    let Some(bare) = program.bare() else { return };
    let Some(run) = program.profile_against(&bare) else { return };
    let expected = format!("{}gputime: vkcube is a 32-bit program, and was not", bare.stderr);
    assert!(run.output.stderr.starts_with(&expected), "{}", run.output);
}

#[test]
fn the_summary_names_the_32_bit_programs_beside_a_profiled_one() {
    let folder = TempDir::new().unwrap();
    let Some(_) = build_32_bit(folder.path()) else { return };
    let Some(workload) = locate::built("gputime-workload") else { return };
    let long = "x".repeat(300);
    let script =
        format!("\"$0\" 1; \"$0\" 2; (exec -a /{long} \"$0\" 3); exec \"$1\" scenario labels");
    let program = Program::new("bash").args(["-c", &script]);
    let program = program.args([folder.path().join("old game"), workload]);
    let Some(run) = program.profile() else { return };
    let stderr = Vec::from_iter(run.output.stderr.split_whitespace()).join(" ");
    assert!(stderr.contains("are 32-bit programs, and were not profiled"), "{}", run.output);
    assert!(!stderr.contains("ld.so"), "{}", run.output);

    let report = run.report();
    let mut notices = report.json["notices"].as_array().unwrap().iter();
    let notice = notices.find(|notice| notice["topic"] == "32_bit").unwrap();
    let names = format!("old game, {} are", &long[..200]);
    assert!(notice["count"] == 2 && notice["text"].as_str().unwrap().starts_with(&names));
    assert!(report.count("dispatch") > 0);

    // What they leave behind is part of the trace, and goes when that is replaced.
    let again = ["record", "--force", "-o", run.trace.to_str().unwrap(), "true"];
    gputime_tests::gputime(again).unwrap().expect_success();
    assert_eq!(run.trace.read_dir().unwrap().count(), 0);
}

#[test]
fn a_32_bit_program_runs_when_the_trace_is_out_of_reach() {
    let folder = TempDir::new().unwrap();
    let Some(bare) = build_32_bit(folder.path()).and_then(|it| it.bare()) else { return };
    for change in
        [&["-u", "GPUTIME_TRACE"][..], &["GPUTIME_TRACE=/absent"], &["GPUTIME_TRACE=/proc"]]
    {
        let program = Program::new("env").args(change).args([folder.path().join("old game")]);
        let Some(run) = program.args(["word"]).without_validation().profile_against(&bare) else {
            return;
        };
        assert!(run.output.stderr.starts_with("gputime:  no GPU work"), "{}", run.output);
    }
}

#[test]
fn a_musl_program_is_unharmed() {
    let Some(compiler) = after_set_up().and_then(|()| locate::on_path("musl-gcc")) else { return };
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("main.c"), SOURCE).unwrap();
    read(Command::new(compiler).current_dir(&folder).arg("main.c"));
    let program = Program::new(folder.path().join("a.out")).without_validation();
    let Some(run) = program.profile() else { return };
    assert!(run.output.stderr.starts_with("gputime:  no GPU work"), "{}", run.output);
}

/// glibc calls the processor `haswell` only if Intel made it, so a machine sees just one name.
#[test]
fn the_probe_is_there_under_each_name_for_a_64_bit_processor() {
    let Some(gputime) = locate::built("gputime") else { return };
    let folder = TempDir::new().unwrap();
    let script = "entry=${LD_PRELOAD##*:}; for name in x86_64 haswell xeon_phi ''; do \
                  cmp \"$GPUTIME_PROBE\" \"${entry/'$PLATFORM'/$name}\" || exit; done";
    let mut record = Command::new(gputime);
    read(record.current_dir(&folder).args(["record", "bash", "-c", script]));
}
