//! Shaders are saved under their ids.

use std::fs;

use super::*;

/// Every shader of every row has a file of this type, whose content passes the check.
fn expect_saved(name: &str, extension: &str, check: fn(&[u8]) -> bool) {
    let scenario = Scenario::new(include_str!("c/names.c"), name).in_ways(&[Way::Command]);
    scenario.with(|program| program.record_flag("--dump-shaders")).check(|run| {
        let report = run.profile.report_by("shader");
        let shaders = report.rows.iter().filter_map(|row| row.json["shaders"].as_array());
        let shaders: Vec<_> = shaders.flatten().collect();
        assert!(!shaders.is_empty());
        for shader in shaders {
            let [id, stage] = ["id", "stage"].map(|field| shader[field].as_str().unwrap());
            let file = run.profile.trace.join(format!("shaders/{id}.{stage}.{extension}"));
            assert!(check(&fs::read(&file).unwrap()), "{file:?}");
        }
    });
}

#[test]
fn sources_are_saved() {
    expect_saved("sources", "glsl", |text| text.starts_with(b"#version"));
}

#[test]
fn spirv_is_saved() {
    expect_saved("spirv", "spv", |code| code.starts_with(&0x0723_0203_u32.to_ne_bytes()));
}
