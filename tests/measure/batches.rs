//! What a batch is on each API.

use super::*;

on_apis!([cuda Cuda, hip Hip]: a_graph_launch_is_a_batch);

const COLUMNS: &str = "batch,event_index,count";

fn a_graph_launch_is_a_batch(api: Api) {
    let Some(subject) = Subject::script(api, "b:1 submit graph:2 submit") else { return };
    let nodes = ["1,0,4,A", "2,0,8,B", "2,1,8,B", "2,2,8,A", "3,0,8,B", "3,1,8,B", "3,2,8,A"];
    subject.measure("draw").expect("batch,event_index,count,cs", nodes);
    subject.measure("batch").expect(COLUMNS, ["1,0,4", "2,0,8", "3,0,8"]);
}

#[test]
fn a_flush_a_finish_or_a_swap_ends_an_opengl_batch() {
    let script = "a:1 a:9 flush flush a:2 submit a:3 a:9 swap a:4 submit";
    let Some(subject) = Subject::script(Api::Gl, script) else { return };
    subject.measure("batch").expect("frame,batch,count", ["0,1,4", "0,2,8", "0,3,12", "1,4,16"]);
}

#[test]
fn each_command_buffer_with_events_is_a_batch() {
    let script = "submit a:1 a:9 next-buffer next-buffer a:2 submit submit a:3 submit";
    let Some(subject) = Subject::script(Api::Vulkan, script) else { return };
    subject.measure("draw").expect(COLUMNS, ["1,0,4", "1,1,36", "2,0,8", "3,0,12"]);
    subject.measure("batch").expect(COLUMNS, ["1,0,4", "2,0,8", "3,0,12"]);
    subject.measure("frame").expect("event_count,count", ["3,4"]);
}

#[test]
fn a_secondary_closes_the_open_row_and_adds_its_own() {
    let script = "a:1 a:2 secondary a:3 a:4 b:5 execute b:6 submit";
    let Some(subject) = Subject::script(Api::Vulkan, script) else { return };
    let cases: &[(_, &[_])] = &[
        ("draw", &["1,0,4", "1,1,8", "1,0,12", "1,1,16", "1,2,20", "1,2,24"]),
        ("draw,interval=9", &["1,0,4", "1,0,12", "1,1,24"]),
        ("shader", &["1,0,4", "1,0,12", "1,1,20", "1,1,24"]),
        ("rt", &["1,0,4", "1,0,12", "1,1,24"]),
        ("batch", &["1,0,4"]),
    ];
    for (options, expected) in cases {
        subject.measure(options).expect(COLUMNS, *expected);
    }
}

#[test]
fn with_a_swapchain_a_frame_is_the_acquires_before_the_submit() {
    let Some(subject) = Subject::new(crate::vulkan::frames::frames()) else { return };
    // A clear comes before the first of 30 acquires, and a readback after the last present.
    let presented = (1..=30).map(|frame| format!("{frame},draw"));
    let all = ["0,slow color clear".into()].into_iter().chain(presented).chain(["30,copy".into()]);
    subject.measure("batch").expect("frame,type", all);
    subject.measure("frame,start=15,count=3").expect("frame,batch", ["15,1", "16,2", "17,3"]);
}

#[test]
fn only_buffers_that_share_a_pass_share_a_row() {
    let Some(subject) = Subject::new(scenario("suspended-then-more")) else { return };
    let rows = subject.measure("batch").only("type", |name| ["draw", "compute"].contains(&name));
    rows.expect("type,event_count,timed", ["draw,2,yes", "compute,1,yes"]);
}
