//! Programs that others wrote. The changes are gross, as a busy machine hides small ones.

use gputime_tests::locate::{self, Tools};
use gputime_tests::{Driver, Xvfb};

use super::{Bench, at_fault};

#[test]
fn a_wider_blur_in_ffmpeg_is_named() {
    let Some(ffmpeg) = Tools::Programs.program("ffmpeg") else { return };
    let on_lavapipe = |it: gputime_tests::Program| it.driver(Driver::Current).env("FFMPEG", ffmpeg);
    let Some(bench) = Bench::new(on_lavapipe) else { return };
    let [base, new] = [9, 99].map(|taps| {
        format!(
            "\"$FFMPEG\" -init_hw_device vulkan -f lavfi -i testsrc2=size=64x64:rate=40:d=1 -vf \
             format=rgba,hwupload,gblur_vulkan=size={taps}:sizeV=9,hwdownload,format=rgba -f null -"
        )
    });
    let result = bench.json(1, &["compare", "--threshold", "50", &base, &new]);
    assert!(at_fault(&result)[0].starts_with("gblur"), "{result:#}");
}

#[test]
fn more_frames_of_vkcube_are_no_regression() {
    let (Some(server), Some(_)) = (Xvfb::start(), locate::on_path("vkcube")) else { return };
    let Some(bench) = Bench::new(|gputime| server.show(gputime)) else { return };
    let [base, new] = [20, 60].map(|frames| format!("vkcube --width 64 --height 64 --c {frames}"));
    let output = bench.run(&["compare", "--runs", "2", "--format", "json", &base, &new]);
    let result: serde_json::Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    assert_eq!(result["per"], "frame");
    for row in result["rows"].as_array().unwrap() {
        assert!(row["count"]["base"] == 1.0 && row["count"]["new"] == 1.0, "{row:#}");
    }
}
