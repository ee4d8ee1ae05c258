//! Where each mode starts a row, and what `interval` merges, for work outside passes.

use super::*;

on_apis!(all: rows_start_where_the_mode_says, an_interval_merges_rows, frames_split_batches);

const COLUMNS: &str = "batch,event_index,event_count,type,count,shaders";

fn expect_rows(api: Api, cases: &[(&str, &[&str])]) {
    let Some(subject) = Subject::script(api, MIXED) else { return };
    for (options, expected) in cases {
        let rows = subject.measure(options);
        rows.expect(COLUMNS, *expected);
        rows.expect("frame,framebuffer,timed", vec!["0,-,yes"; expected.len()]);
    }
}

fn rows_start_where_the_mode_says(api: Api) {
    let draw = [
        "1,0,1,compute,4,cs=A",
        "1,1,1,compute,8,cs=A",
        "1,2,1,compute,12,cs=B",
        "1,3,1,copy,0,",
        "1,4,1,copy,0,",
        "1,5,1,compute,16,cs=B",
        "1,6,1,compute,20,cs=B",
        "2,0,1,compute,24,cs=A",
    ];
    let shader = [
        "1,0,1,compute,4,cs=A",
        "1,1,1,compute,12,cs=B",
        "1,2,1,copy,0,",
        "1,3,1,copy,0,",
        "1,4,1,compute,16,cs=B",
        "2,0,1,compute,24,cs=A",
    ];
    let cases: &[(_, &[_])] = &[
        ("draw", &draw),
        ("shader", &shader),
        ("rt", &["1,0,1,compute,4,cs=A", "1,1,1,compute,16,cs=B", "2,0,1,compute,24,cs=A"]),
        ("batch", &["1,0,1,compute,4,cs=A", "2,0,1,compute,24,cs=A"]),
        ("frame", &["1,0,2,compute,4,cs=A"]),
    ];
    expect_rows(api, cases);
}

fn an_interval_merges_rows(api: Api) {
    let draw =
        ["1,0,3,compute,4,cs=A", "1,1,3,copy,0,", "1,2,1,compute,20,cs=B", "2,0,1,compute,24,cs=A"];
    let shader =
        ["1,0,2,compute,4,cs=A", "1,1,2,copy,0,", "1,2,1,compute,16,cs=B", "2,0,1,compute,24,cs=A"];
    let cases: &[(_, &[_])] = &[
        ("interval=3", &draw),
        ("shader,interval=2", &shader),
        ("rt,interval=5", &["1,0,2,compute,4,cs=A", "2,0,1,compute,24,cs=A"]),
        ("batch,interval=2", &["1,0,2,compute,4,cs=A"]),
    ];
    expect_rows(api, cases);
}

fn frames_split_batches(api: Api) {
    let script: String =
        (1..=3).map(|frame| format!("a:{frame} submit a:9 submit a:8 b submit ")).collect();
    let Some(subject) = Subject::script(api, &script) else { return };
    let cases: &[(_, &[_])] = &[
        ("frame", &["0,1,3,4", "1,4,3,8", "2,7,3,12"]),
        ("frame,interval=2", &["0,1,6,4", "2,7,3,12"]),
        (
            "batch,interval=2",
            &["0,1,2,4", "0,3,1,32", "1,4,2,8", "1,6,1,32", "2,7,2,12", "2,9,1,32"],
        ),
    ];
    for (options, expected) in cases {
        let rows = subject.measure(&format!("--frame-marker b {options}"));
        rows.expect("frame,batch,event_count,count", *expected);
    }
}
