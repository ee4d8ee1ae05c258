//! Names, groupings, filters and windows.

use gputime_analysis::{Dimension, Error, Query};
use gputime_trace::*;

use crate::fixture::{MS, Run, game, row, without_stacks};

#[test]
fn unnamed_programs_get_stable_names_and_a_hint() {
    let shader = |stage, entry_point: &str, name: Option<&str>| Shader {
        stage,
        hash: 0,
        entry_point: entry_point.into(),
        name: name.map(Into::into),
    };
    let (vertex, fragment) = (Stage::Vertex, Stage::Fragment);
    let cases = [
        (vec![shader(Stage::Compute, "main", None)], "cs 1a2b3c4d"),
        (vec![shader(fragment, "main", None), shader(vertex, "main", None)], "vs+fs 1a2b3c4d"),
        (
            vec![shader(vertex, "sky_vs", None), shader(fragment, "sky_fs", None)],
            "sky_vs+sky_fs 1a2b3c4d",
        ),
        (vec![shader(Stage::Compute, "main", Some("src/blur.comp"))], "blur.comp 1a2b3c4d"),
        (vec![], "pipeline 1a2b3c4d"),
    ];
    for (shaders, name) in cases {
        let mut run = Run::new(1);
        let program = run.program(None, shaders);
        let site = run.site(Kind::Draw, program, 3);
        let key = run.key(site);
        run.count(key, 1);
        let report = run.report();
        assert_eq!(report.rows[0].group.name.as_deref(), Some(name));
        assert_eq!(report.hints[0].variable, "WGPU_DEBUG=1");
    }
    assert_eq!(game().report().hints, []);
}

#[test]
fn a_name_given_late_covers_earlier_segments() {
    let mut run = Run::new(1);
    let key = run.command(Kind::Dispatch, "old");
    run.once(key, 10);
    let mut next = Run::new(1);
    let key = next.command(Kind::Dispatch, "new");
    next.once(key, 20);
    run.records.extend(next.records);
    let filtered = Query { filter: "new".parse().ok(), ..Query::default() };
    for report in [run.report(), run.analyse(&filtered).unwrap()] {
        assert_eq!((report.rows.len(), row(&report, "new").total_ns), (1, Some(30)));
    }
}

#[test]
fn every_grouping_keeps_the_commands_and_the_time() {
    let run = game().ranked(0);
    for dimension in without_stacks() {
        let rows = run.by(&[dimension]).rows;
        let commands = rows.iter().filter(|row| row.group.kind != Some("pass"));
        assert_eq!(commands.map(|row| row.count).sum::<u64>(), 13_800, "{dimension:?}");
        assert_eq!(rows.iter().filter_map(|row| row.total_ns).sum::<u64>(), 720 * MS);
        assert!((rows.iter().filter_map(|row| row.share).sum::<f64>() - 1.0).abs() < 1e-9);
    }
    assert_eq!(row(&run.by(&[Dimension::Label]), "frame/post").count, 800);
}

#[test]
fn passes_and_frames_have_their_measured_times() {
    let run = game();
    let passes = run.by(&[Dimension::Pass]);
    let main = row(&passes, "main");
    assert_eq!((main.passes, main.pass_ns, main.count), (Some(100), Some(400 * MS), 10_000));
    assert_eq!(row(&passes, "shadows").pass_ns, Some(120 * MS));

    let frames = run.by(&[Dimension::Frame]).rows;
    let times = |frame: usize| (frames[frame].frame_ns, frames[frame].busy_ns);
    assert_eq!(times(0), (None, Some(7 * MS)));
    assert_eq!(times(40), (Some(50 * MS), Some(7 * MS)));
    assert_eq!(times(70), (Some(10 * MS), Some(27 * MS)));
}

#[test]
fn a_filter_picks_by_name_label_or_pass_and_changes_no_figure() {
    let run = game();
    let all = run.report();
    for (pattern, name) in [("^blu", "blur"), ("frame/post", "blur"), ("main", "terrain")] {
        let query = Query { filter: pattern.parse().ok(), ..Query::default() };
        assert_eq!(run.analyse(&query).unwrap().rows, [row(&all, name).clone()]);
    }
}

#[test]
fn windows_select_whole_slices_or_frames() {
    let run = game();
    let window = |seconds, frames| run.analyse(&Query { seconds, frames, ..Query::default() });
    let slices = window(Some(0.06..0.26), None).unwrap();
    assert_eq!((row(&slices, "blur").count, slices.busy_ns), (160, Some(140 * MS)));
    let frames = window(None, Some(70..73)).unwrap();
    assert_eq!((frames.frames, frames.busy_ns), (3, Some(41 * MS)));
    assert!(matches!(window(Some(5.0..6.0), None), Err(Error::EmptyWindow { .. })));
}

#[test]
fn a_run_of_frames_is_cut_by_the_window() {
    let mut run = Run::new(1);
    let key = run.command(Kind::Dispatch, "blur");
    run.count(key, 3);
    let Some(Record::Counts(counts)) = run.records.last_mut() else { unreachable!() };
    (counts.first_frame, counts.frames) = (10, 10);
    assert_eq!(run.report().rows[0].count, 30);
    let query = Query { by: vec![Dimension::Frame], frames: Some(18..99), ..Query::default() };
    let rows = run.analyse(&query).unwrap().rows;
    let counts: Vec<_> = rows.iter().map(|row| (row.group.frame.unwrap(), row.count)).collect();
    assert_eq!(counts, [(18, 3), (19, 3)]);
}
