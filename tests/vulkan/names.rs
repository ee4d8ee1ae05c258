//! Labels, debug names, and the names made for pipelines that have none.

use std::cell::OnceCell;

use super::*;

#[test]
fn label_paths() {
    in_every_way(scenario("labels"), |run| {
        run.expect_dispatches(&[("step", 11 * RUNS)]);
        let paths = [
            ("", RUNS),
            ("outer", 2 * RUNS),
            ("outer/inner", 2 * RUNS),
            ("batch", RUNS),
            ("batch/shared", RUNS),
            ("submissions", RUNS),
            ("submissions/shared", RUNS),
            ("queue/shared", RUNS),
            ("never closed/shared", RUNS),
        ];
        run.expect_by("label", "dispatch", &paths);
    });
}

#[test]
fn labels_that_never_repeat() {
    let expected: BTreeMap<_, _> = (0..1000).map(|step| (format!("step {step}"), 1)).collect();
    in_every_way(scenario("unique-labels"), |run| {
        run.expect_dispatches(&[("step", 1000)]);
        assert_eq!(run.counts_by("label", "dispatch"), expected);
    });
}

#[test]
fn a_queue_label_that_is_never_closed_does_not_nest_in_itself() {
    in_every_way(scenario("unclosed-queue-label"), |run| {
        run.expect_by("label", "dispatch", &[("frame", RUNS)]);
    });
}

#[test]
fn names_set_late() {
    in_every_way(scenario("late-names"), |run| {
        run.expect_dispatches(&[
            ("named after recording", 2),
            ("named between runs", 3),
            ("renamed", 4),
        ]);
    });
}

/// The rows of one kind have these counts, smallest first, and the same names in every run.
fn expect_stable_names(program: Program, kind: &str, counts: &[u64], check: impl Fn(&Run)) {
    let first = OnceCell::new();
    in_every_way(program, |run| {
        let mut rows: Vec<_> =
            run.rows.rows_of_kind(kind).map(|row| (row.count, row.name.clone())).collect();
        rows.sort();
        assert_eq!(rows.iter().map(|row| row.0).collect::<Vec<_>>(), counts, "{rows:?}");
        assert_eq!(first.get_or_init(|| rows.clone()), &rows);
        check(run);
    });
}

fn named_after_entry_point(run: &Run) {
    assert!(run.commands().all(|row| row.name.starts_with("step ")), "{:#}", run.rows.json);
}

#[test]
fn inline_code_is_named_as_its_module_is() {
    expect_stable_names(scenario("inline-code"), "dispatch", &[2 * RUNS], named_after_entry_point);
}

#[test]
fn specialisation_constants_tell_pipelines_apart() {
    let counts = [RUNS, 2 * RUNS];
    expect_stable_names(scenario("specialised"), "dispatch", &counts, named_after_entry_point);
}

fn named_after_both_stages(run: &Run) {
    for row in run.rows.rows_of_kind("draw") {
        assert!(row.name.contains("cover") && row.name.contains("fragment"), "{}", row.name);
    }
}

#[test]
fn a_linked_pipeline_has_the_shaders_of_its_libraries() {
    expect_stable_names(scenario("libraries"), "draw", &[RUNS, 2 * RUNS], named_after_both_stages);
}

#[test]
fn shader_objects() {
    expect_stable_names(scenario("shader-objects"), "draw", &[RUNS], |run| {
        named_after_both_stages(run);
        let dispatches = run.counts_by("name", "dispatch");
        let object = dispatches.iter().find(|(name, _)| name.starts_with("object"));
        assert_eq!(object.map(|(_, &count)| count), Some(2 * RUNS), "{dispatches:?}");
        assert_eq!((dispatches.len(), dispatches["pipeline"]), (2, 2 * RUNS));
    });
}

#[test]
fn a_pipeline_from_a_module_identifier() {
    expect_stable_names(
        scenario("module-identifier").may_lack_feature(),
        "dispatch",
        &[RUNS],
        |_| {},
    );
}

#[test]
fn a_pipeline_from_binaries() {
    expect_stable_names(
        scenario("pipeline-binary").may_lack_feature(),
        "dispatch",
        &[RUNS],
        |_| {},
    );
}
