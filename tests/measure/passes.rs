//! Rows in and between render passes.

use super::*;

on_apis!([vulkan Vulkan, gl Gl]: a_pass_starts_a_row, passes_and_framebuffers_are_told_apart);

fn immediate(api: Api, script: &str) -> Option<Subject> {
    let subject = Subject::script(api, script)?;
    // llvmpipe's OpenGL is timed draw by draw anyway.
    Some(if api == Api::Vulkan { subject.assuming("immediate-draws") } else { subject })
}

fn a_pass_starts_a_row(api: Api) {
    let Some(subject) = immediate(api, PASSES) else { return };
    let cases: &[(_, &[_])] = &[
        ("draw", &["0,1,3", "1,1,6", "2,1,9", "3,1,12", "4,1,4", "5,1,8", "0,1,15"]),
        ("draw,interval=4", &["0,4,3", "1,2,4", "0,1,15"]),
        ("shader", &["0,1,3", "1,1,9", "2,1,12", "3,1,4", "0,1,15"]),
        ("shader,interval=9", &["0,2,3", "1,2,12", "0,1,15"]),
        ("rt", &["0,1,3", "1,1,12", "2,1,4", "0,1,15"]),
        ("rt,interval=9", &["0,1,3", "1,2,12", "0,1,15"]),
        ("batch", &["0,1,3", "0,1,15"]),
    ];
    for (options, expected) in cases {
        subject.measure(options).expect("event_index,event_count,count", *expected);
    }
}

fn passes_and_framebuffers_are_told_apart(api: Api) {
    let Some(subject) = immediate(api, PASSES) else { return };
    let (classic, newest) = (subject.measure("shader"), subject.measure("shader,header=newest"));
    assert_eq!([&classic.header, &newest.header], [Rows::CLASSIC, Rows::NEWEST]);
    classic.expect("framebuffer", ["a", "a", "b", "-", "a"]);
    let expected = [
        "1,1,draw,vs=A fs=B",
        "1,1,draw,vs=A fs=C",
        "1,2,draw,vs=A fs=C",
        "1,0,compute,cs=D",
        "2,3,draw,vs=A fs=B",
    ];
    newest.expect("batch,renderpass,type,shaders", expected);
    for stage in ["vs", "fs", "cs"] {
        assert_eq!(classic.column(stage), newest.column(stage), "in another run and header");
    }
}

#[test]
fn an_empty_pass_has_a_row_and_a_number() {
    let Some(subject) =
        immediate(Api::Vulkan, "pass end pass c:3 end pass end pass c:6 end submit")
    else {
        return;
    };
    subject.measure("header=newest").expect("renderpass,count", ["1,0", "2,3", "3,0", "4,6"]);
}

#[test]
fn a_clear_belongs_to_an_opengl_pass() {
    let Some(subject) = immediate(Api::Gl, "pass clear c:3 pass c:6 clear submit") else { return };
    let expected = ["1,slow color clear,0", "1,draw,3", "2,draw,6", "2,slow color clear,0"];
    subject.measure("header=newest").expect("renderpass,type,count", expected);
    subject.measure("rt").expect("type,count", ["slow color clear,0", "draw,6"]);
}

#[test]
fn where_draws_are_deferred_only_a_whole_pass_has_a_time() {
    let Some(subject) = Subject::script(Api::Vulkan, PASSES) else { return };
    let subject = subject.assuming("deferred-draws");
    let (whole, compute) = ("0,render pass,yes", "1,compute,yes");
    let (part, lone) = ("1,draw,no", "1,draw,yes");
    let cases: &[(_, &[_])] = &[
        ("draw", &[whole, part, part, part, lone, compute, compute, lone]),
        ("shader", &[whole, part, part, lone, compute, lone]),
        ("rt", &[lone, lone, compute, lone]),
        ("batch", &[lone, lone]),
    ];
    for (mode, expected) in cases {
        subject.measure(mode).expect("event_count,type,timed", *expected);
    }
}

#[test]
fn a_pass_that_only_clears_has_a_row() {
    let script = "pass end submit pass end next-buffer pass c:3 end submit";
    let Some(subject) = Subject::script(Api::Vulkan, script) else { return };
    for mode in ["draw", "rt", "shader", "batch"] {
        let rows = ["1,slow color clear,yes", "2,slow color clear,yes", "3,draw,yes"];
        subject.measure(mode).expect("batch,type,timed", rows);
    }
}
