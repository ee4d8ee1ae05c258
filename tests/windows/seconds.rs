//! `record --delay` and `--duration`.

use std::thread;

use super::*;

fn only_the_middle_is_recorded(api: Api) {
    let Some(subject) = Subject::script(api, "a submit") else { return };
    let output = on_time(|seconds| {
        let at = |tenths: u32| 100 * tenths * seconds;
        let script = format!(
            "by:{} until:{} b b submit by:{} until:{} a submit",
            at(7),
            at(13),
            at(17),
            at(23)
        );
        let options = format!("--delay {seconds} --duration {seconds}");
        subject.start(&format!("record -o @/trace --force {options}"), &script).finish()
    });
    assert!(output.status.success(), "{output}");
    let report = subject.report("");
    assert_eq!(["a", "b"].map(|name| count(&report, name)), [0, 2], "on {api:?}");
}

/// The programs mostly sleep, so they run at once.
#[test]
fn a_delay_and_a_duration_count_from_the_start_of_the_program() {
    thread::scope(|scope| {
        for api in [Api::Vulkan, Api::Gl, Api::OpenCl, Api::Cuda, Api::Hip] {
            scope.spawn(move || only_the_middle_is_recorded(api));
        }
    });
}
