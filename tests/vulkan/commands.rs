//! Every kind of command is counted, and replayed with the arguments that it had.

use super::*;

#[test]
fn draws() {
    in_every_way(scenario("draws"), |run| {
        let twice = 2 * RUNS;
        let draws = [("plain", twice), ("indexed", RUNS), ("indirect", twice), ("counted", twice)];
        run.expect_on_canvas(&draws, &[("clear", "vkCmdClearAttachments", RUNS)]);
        run.expect_by("pass", "draw", &[("draws", 7 * RUNS)]);
        run.expect_pass("draws", RUNS);
    });
}

#[test]
fn a_multi_draw_is_one_command() {
    in_every_way(scenario("multi-draw"), |run| {
        run.expect_on_canvas(&[("multi", RUNS), ("multi indexed", RUNS)], &[]);
    });
}

#[test]
fn mesh_draws() {
    in_every_way(scenario("mesh"), |run| {
        run.expect_on_canvas(&[], &of_kind("mesh", &[("mesh", RUNS), ("mesh indirect", RUNS)]));
        run.expect_pass("meshes", RUNS);
    });
}

#[test]
fn dispatches_and_their_sizes() {
    in_every_way(scenario("dispatches"), |run| {
        run.expect_dispatches(&[("direct", 2 * RUNS), ("indirect", RUNS), ("based", 2 * RUNS)]);
        let sizes = [("unknown", RUNS), ("1", RUNS), ("2-3", 2 * RUNS), ("64-127", RUNS)];
        run.expect_by("size", "dispatch", &sizes);
    });
}

#[test]
fn rays_and_acceleration_structures() {
    in_every_way(scenario("rays"), |run| {
        let builds = ("other", "vkCmdBuildAccelerationStructuresKHR", 2 * RUNS);
        run.expect(&[("rays", "rays", RUNS), builds]);
    });
}

#[test]
fn copies_and_clears() {
    let copies = [
        "CopyBuffer",
        "CopyBufferToImage",
        "CopyImage",
        "BlitImage",
        "ResolveImage",
        "CopyImageToBuffer",
    ];
    // Both versions of a command go under one name.
    let names = copies.map(|copy| format!("vkCmd{copy}"));
    let mut expected: Vec<_> = names.iter().map(|name| ("copy", name.as_str(), 2 * RUNS)).collect();
    expected.extend([
        ("copy", "vkCmdUpdateBuffer", 2 * RUNS),
        ("clear", "vkCmdFillBuffer", 2 * RUNS),
        ("clear", "vkCmdClearColorImage", 8 * RUNS),
        ("clear", "vkCmdClearDepthStencilImage", 2 * RUNS),
    ]);
    in_every_way(scenario("transfers"), |run| run.expect(&expected));
}

#[test]
fn arguments_freed_after_each_call() {
    in_every_way(scenario("scratch-arguments"), |run| {
        let others = [("dispatch", "scratch dispatch", RUNS), ("copy", "vkCmdCopyBuffer", RUNS)];
        run.expect_on_canvas(&[("scratch pass", RUNS), ("scratch rendering", RUNS)], &others);
    });
}

#[test]
fn layouts_and_templates_destroyed_before_resubmitting() {
    dispatches_only(scenario("destroyed-layout"), &[("bound", 2 * RUNS), ("pushed", 2 * RUNS)]);
}

#[test]
fn push_descriptors() {
    dispatches_only(
        scenario("push-descriptors"),
        &[("written", 2 * RUNS), ("templated", 2 * RUNS)],
    );
}

#[test]
fn the_programs_own_queries() {
    in_every_way(scenario("own-queries"), |run| {
        let dispatches = [("dispatch", "counted dispatch", 3 * RUNS)];
        run.expect_on_canvas(&[("counted draw", 2 * RUNS)], &dispatches);
    });
}
