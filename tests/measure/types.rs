//! The type, count and shaders of each Vulkan command.

use std::iter::repeat_n;

use super::*;

/// How many times a scenario runs its commands.
const RUNS: usize = 10;

const COLUMNS: &str = "event_count,type,count,shaders";

fn measure(program: Program) -> Option<Rows> {
    Some(Subject::new(program)?.assuming("immediate-draws").measure("draw"))
}

#[track_caller]
fn expect_each_run(program: Program, rows: &[&str]) {
    let Some(found) = measure(program) else { return };
    found.expect(COLUMNS, rows.repeat(RUNS));
}

/// For a scenario that clears a canvas first, and reads it back last.
#[track_caller]
fn expect_on_canvas(program: Program, rows: &[&str]) {
    let Some(found) = measure(program) else { return };
    let all = [vec!["1,slow color clear,0,"], rows.repeat(RUNS), vec!["1,copy,0,"]];
    found.expect(COLUMNS, all.concat());
}

#[test]
fn draws() {
    let rows = [
        "1,draw,12,vs=A fs=B",
        "1,draw,0,vs=A fs=B",
        "1,draw indexed,18,vs=A fs=B",
        "1,draw indirect,2,vs=A fs=B",
        "1,draw indexed indirect,1,vs=A fs=B",
        "1,draw indirect count,0,vs=A fs=B",
        "1,draw indexed indirect count,0,vs=A fs=B",
        "1,slow color clear,0,",
    ];
    expect_on_canvas(scenario("draws"), &rows);
}

#[test]
fn a_draw_by_byte_count() {
    expect_on_canvas(scenario("byte-count"), &["1,draw indirect byte count,5,vs=A fs=B"]);
}

#[test]
fn each_part_of_a_multi_draw_is_an_event() {
    let rows = [
        "1,draw multi,3,vs=A fs=B",
        "1,draw multi,6,vs=A fs=B",
        "1,draw multi,9,vs=A fs=B",
        "1,draw indexed multi,6,vs=A fs=B",
        "1,draw indexed multi,3,vs=A fs=B",
    ];
    expect_on_canvas(scenario("multi-draw"), &rows);
}

#[test]
fn a_multi_draw_that_reads_its_index_is_one_merged_row() {
    expect_on_canvas(scenario("draw-index"), &["3,draw multi,3,vs=A fs=B"]);
}

#[test]
fn multiview_multiplies_the_count() {
    expect_on_canvas(scenario("multiview"), &["1,draw,9,vs=A fs=B"; 8]);
}

#[test]
fn tessellation_and_geometry_shaders() {
    expect_on_canvas(scenario("five-stages"), &["1,draw,2,vs=A tcs=B tes=C gs=D fs=E"]);
}

const MESH_DRAWS: [&str; 4] = [
    "1,draw mesh,6,fs=A ms=B",
    "1,draw mesh,6,fs=A ms=B ts=C",
    "1,draw mesh indirect,2,fs=A ms=B ts=C",
    "1,draw mesh indirect count,0,fs=A ms=B ts=C",
];

#[test]
fn ext_mesh_draws() {
    expect_on_canvas(scenario("mesh-ext"), &MESH_DRAWS);
}

#[test]
fn nv_mesh_draws() {
    expect_on_canvas(scenario("mesh-nv").may_lack_feature(), &MESH_DRAWS);
}

#[test]
fn dispatches() {
    let rows = [
        "1,compute,1,cs=A",
        "1,compute,100,cs=A",
        "1,compute indirect,0,cs=A",
        "1,compute,2,cs=A",
        "1,compute,2,cs=A",
    ];
    expect_each_run(scenario("dispatches"), &rows);
}

#[test]
fn counts_pass_32_bits_and_a_skipped_command_has_its_row() {
    let rows = ["1,compute,68719476736,cs=A", "1,draw,12884901888,vs=B fs=C"];
    expect_on_canvas(scenario("huge-and-skipped"), &rows);
}

#[test]
fn rays_and_builds_have_rows_of_their_own() {
    for (name, trace, count) in
        [("rays", "trace rays", "2"), ("indirect-rays", "trace rays indirect", "0")]
    {
        let Some(rows) = measure(scenario(name)) else { return };
        let build = "build acceleration structure,yes,";
        rows.expect(
            "type,timed,shaders",
            [build, build, &format!("{trace},yes,cs=A")].repeat(RUNS),
        );
        rows.only("type", |found| found == trace).expect("count", [count; RUNS]);
    }
}

#[test]
fn generated_commands() {
    let Some(rows) = measure(scenario("generated")) else { return };
    rows.expect("type,timed", ["generated commands,yes"; RUNS]);
}

#[test]
fn transfers() {
    let Some(rows) = measure(scenario("transfers")) else { return };
    let clears = repeat_n("slow color clear", 4).chain(["slow depth clear"]);
    let (fill, update) = ("slow color clear", "copy");
    let types = clears.chain([fill, update, "copy", "copy", "copy", "blit", "blit", "copy"]);
    let each_run = Vec::from_iter(types.map(|name| format!("1,{name},0,")));
    // Each version of the commands has its runs.
    rows.expect(COLUMNS, repeat_n(each_run, 2 * RUNS).flatten());
}

#[test]
fn pipeline_libraries() {
    let rows = ["1,draw,3,vs=A fs=B", "1,draw,3,vs=A fs=C", "1,draw,3,vs=A fs=C"];
    expect_on_canvas(scenario("libraries"), &rows);
}

#[test]
fn a_shader_object_has_the_id_of_the_same_code_in_a_pipeline() {
    let compute = "1,compute,1,cs=A";
    let rows = [compute, compute, compute, compute, "1,draw,3,vs=B fs=C"];
    expect_on_canvas(scenario("shader-objects"), &rows);
}
