//! Programs are known by their labels, or else by their shaders.

use std::collections::BTreeSet;

use super::*;

fn scenario(name: &str) -> Scenario {
    Scenario::new(include_str!("c/names.c"), name).in_ways(&[Way::Command, Way::ImmediateSample])
}

#[track_caller]
fn expect_made(name: &str, stem: &str) {
    let (found, hash) = name.rsplit_once(' ').unwrap_or_default();
    let is_hash = hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok();
    assert!(found == stem && is_hash, "{name:?} is not {stem:?} and a hash");
}

/// The labels of each set have one name, which is not that of another set.
#[track_caller]
fn expect_alike<'a>(run: &'a Run, sets: &[&[&str]]) -> Vec<&'a str> {
    let names: Vec<_> = sets.iter().map(|set| run.name_in(set[0])).collect();
    for (set, name) in sets.iter().zip(&names) {
        set.iter().for_each(|label| assert_eq!(run.name_in(label), *name, "{label}"));
    }
    assert_eq!(BTreeSet::from_iter(&names).len(), sets.len(), "{names:?}");
    names
}

#[test]
fn equal_sources_give_one_name_in_every_run() {
    let red = ["red", "red again", "red in pieces", "red until relinked"];
    let green = ["green", "green when relinked", "green without shaders", "green when deleted"];
    let mut of_each_run = BTreeSet::new();
    let mut check = |run: &Run| {
        let names = expect_alike(run, &[&red, &green, &["blue"]]);
        names.iter().for_each(|name| expect_made(name, "vs+fs"));
        of_each_run.insert(names.join(", "));
        assert_eq!(of_each_run.len(), 1, "{of_each_run:?}");
    };
    scenario("sources").check(&mut check);
    let shifted = scenario("sources").with(|program| program.env("SHIFT_NUMBERS", "1"));
    shifted.on(&[Stack::usual()]).check(&mut check);
}

#[test]
fn labels_name_programs_and_shaders() {
    scenario("labels").on(&[Stack::usual()]).check(|run| {
        for label in ["none", "none again"] {
            assert_eq!(run.name_in(label), "fixed function");
        }
        for label in ["labelled", "after a failed use"] {
            assert_eq!(run.name_in(label), "first");
        }
        assert_eq!(run.name_in("labelled in use"), "late");
        expect_made(run.name_in("successor"), "vs+fs");
        expect_made(run.name_in("labelled shaders"), "sky.vert+sky.frag");
    });
}

#[test]
fn a_pipeline_is_named_by_its_stages() {
    scenario("pipelines").using_es().check(|run| {
        for name in expect_alike(run, &[&["red", "red again"], &["green", "green again"]]) {
            expect_made(name, "vs+fs");
        }
        assert_eq!([run.name_in("overridden"), run.name_in("labelled")], ["whole", "piped"]);
    });
}

#[test]
fn programs_from_binaries_are_told_apart() {
    scenario("binaries").on(&[Stack::usual()]).check(|run| {
        let names = expect_alike(run, &[&["red", "red again"], &["green"]]);
        assert!(!names.contains(&"fixed function"));
        assert_eq!(run.name_in("labelled"), "cached");
    });
}

#[test]
fn programs_from_spirv_are_told_apart() {
    scenario("spirv").check(|run| {
        for name in expect_alike(run, &[&["narrow", "narrow again"], &["wide"]]) {
            expect_made(name, "cs");
        }
    });
}

#[test]
fn a_label_that_never_repeats_makes_few_rows() {
    scenario("relabelled").check(|run| {
        assert_eq!((run.rows.count("draw"), run.rows.rows_of_kind("draw").count()), (1000, 17));
    });
}
