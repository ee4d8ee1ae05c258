//! Every kind of command has its name, kind, count and size.

use serde_json::{Value, json};

use super::platform::Platform;
use super::run::{Case, RESULT, sorted};

fn scenario(name: &str) -> Case {
    Case::scenario(include_str!("c/commands.c"), name)
}

/// Each of these ran twice: its name, its kind, and the bytes of both runs together.
fn each_ran_twice(name: &str, commands: &[(&str, &str, Option<u64>)]) {
    scenario(name).check(|run| {
        run.expect_counts(&commands.iter().map(|&(name, ..)| (name, 2)).collect::<Vec<_>>());
        run.expect_times();
        for &(name, kind, bytes) in commands {
            let row = run.report.row(name);
            assert_eq!((row.kind.as_str(), row.json["bytes"].as_u64()), (kind, bytes), "{name}");
        }
    });
}

#[test]
fn kernels_have_their_names_and_work_sizes() {
    scenario("kernels").check(|run| {
        run.expect_counts(&[("add", 12), ("fold", 2), RESULT]);
        run.expect_times();
        assert_eq!(run.report.count("dispatch"), 14);
        let shapes = |name| {
            let launches = run.report.row(name).json["launches"].as_array().unwrap().iter();
            let shape = |of: &Value| json!([of["count"], of["global_size"], of["local_size"]]);
            sorted(launches.map(|launch| shape(launch).to_string()))
        };
        let expected = ["[3,[4,2,3],[4,2,1]]", "[4,[16,8,1],[4,2,1]]", "[5,[4096,1,1],null]"];
        assert_eq!(shapes("add"), expected);
        assert_eq!(shapes("fold"), ["[2,[1,1,1],[1,1,1]]"]);
    });
}

#[test]
fn a_kernel_with_ever_new_sizes_has_few_shapes() {
    scenario("sizes").on(Platform::first()).check(|run| {
        run.expect_counts(&[("add", 1000), RESULT]);
        run.expect_times();
        let row = &run.report.row("add").json;
        assert!(row["shapes"].as_u64().is_some_and(|shapes| shapes < 200), "{row:#}");
    });
}

#[test]
fn a_native_kernel_is_a_dispatch() {
    scenario("native").check(|run| {
        run.expect_counts(&[("clEnqueueNativeKernel", 3)]);
        run.expect_times();
        assert_eq!(run.report.count("dispatch"), 3);
    });
}

#[test]
fn buffer_commands_have_exact_bytes() {
    let commands = [
        ("clEnqueueWriteBuffer", "copy", Some(2 * 1000)),
        ("clEnqueueCopyBuffer", "copy", Some(2 * 2000)),
        ("clEnqueueReadBuffer", "copy", Some(2 * 3000)),
        ("clEnqueueWriteBufferRect", "copy", Some(2 * 10 * 3 * 2)),
        ("clEnqueueCopyBufferRect", "copy", Some(2 * 20 * 4 * 2)),
        ("clEnqueueReadBufferRect", "copy", Some(2 * 30 * 5 * 2)),
        ("clEnqueueFillBuffer", "clear", Some(2 * 400)),
        ("clEnqueueMigrateMemObjects", "copy", None),
        ("clEnqueueMapBuffer", "map", None),
        ("clEnqueueUnmapMemObject", "map", None),
    ];
    each_ran_twice("buffers", &commands);
}

#[test]
fn image_commands_have_exact_bytes() {
    // Three rows, once with 4 bytes a pixel and once with 16.
    let bytes = |width: u64| Some(width * 3 * (4 + 16));
    let commands = [
        ("clEnqueueWriteImage", "copy", bytes(2)),
        ("clEnqueueFillImage", "clear", bytes(3)),
        ("clEnqueueCopyImageToBuffer", "copy", bytes(4)),
        ("clEnqueueCopyBufferToImage", "copy", bytes(5)),
        ("clEnqueueCopyImage", "copy", bytes(6)),
        ("clEnqueueReadImage", "copy", bytes(7)),
        ("clEnqueueMapImage", "map", None),
        ("clEnqueueUnmapMemObject", "map", None),
    ];
    each_ran_twice("images", &commands);
}

#[test]
fn svm_commands_have_exact_bytes() {
    let commands = [
        ("clEnqueueSVMMemcpy", "copy", Some(2 * 3000)),
        ("clEnqueueSVMMemFill", "clear", Some(2 * 800)),
        ("clEnqueueSVMMap", "map", None),
        ("clEnqueueSVMUnmap", "map", None),
        ("fold", "dispatch", None),
    ];
    each_ran_twice("svm", &commands);
}

#[test]
fn an_svm_migration_is_a_copy_of_no_known_size() {
    each_ran_twice("svm_migration", &[("clEnqueueSVMMigrateMem", "copy", None)]);
}

#[test]
fn markers_and_barriers_are_not_counted() {
    scenario("markers").counts_are(&[("fold", 10), RESULT]);
}

#[test]
fn a_command_buffer_is_reported_as_a_loss() {
    scenario("command_buffer").check(|run| {
        run.expect_rows(&[("add", 5), RESULT]);
        let [loss] = run.list("losses") else { panic!("{:#}", run.report.json) };
        assert!(loss["cause"].as_str().unwrap().contains("clEnqueueCommandBufferKHR"), "{loss}");
        assert!(!run.report.complete);
    });
}
