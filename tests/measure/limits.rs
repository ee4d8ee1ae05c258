//! Limits of the original that ours must not have. `types` has ray tracing and large counts,
//! `options` has standard error, and [`Rows`] checks every idle time.

use super::*;

on_apis!(all: small_buffers_drop_nothing, the_last_frame_survives_an_exit);

fn small_buffers_drop_nothing(api: Api) {
    const EVENTS: usize = 1500;
    let Some(subject) = Subject::script(api, &("a ".repeat(EVENTS) + "submit")) else { return };
    let rows = subject.measure("batch_size=1024,buffer_size=1024");
    rows.expect("batch,event_index", (0..EVENTS).map(|index| format!("1,{index}")));
    // Among so many launches, a busy machine holds up a few in every run.
    let excused = if matches!(api, Api::Cuda | Api::Hip) { EVENTS / 50 } else { 0 };
    assert!(rows.untimed() <= excused, "{} rows have no time", rows.untimed());
}

fn the_last_frame_survives_an_exit(api: Api) {
    let Some(subject) = Subject::script(api, &(cycles(2) + "exit")) else { return };
    subject.measure("frame").expect("frame,timed", ["0,yes", "1,yes"]);
}

#[test]
fn buffers_recorded_before_the_first_frame_are_measured_at_each_submission() {
    for usage in ["reusable", "simultaneous"] {
        let script = format!("{usage} a:2 secondary a:3 execute b submit again again again");
        let Some(subject) = Subject::script(Api::Vulkan, &script) else { return };
        let rows = subject.measure("--frame-marker b start=2");
        let expected = ["2,1,8", "2,1,12", "2,1,4", "3,2,8", "3,2,12", "3,2,4"];
        rows.expect("frame,batch,count", expected);
        assert!(rows.numbers("draw_start").is_sorted_by(|first, next| first < next));
    }
}

#[test]
fn each_execution_of_a_simultaneous_buffer_has_its_own_times() {
    let Some(subject) = Subject::new(scenario("simultaneous")) else { return };
    for mode in ["draw", "batch"] {
        let rows = subject.measure(mode);
        rows.expect("batch,type", (1..=40).map(|batch| format!("{batch},compute")));
        assert!(rows.numbers("draw_start").is_sorted_by(|first, next| first < next));
    }
}

#[test]
fn every_queue_is_measured() {
    let Some(subject) = Subject::new(scenario("queues")) else { return };
    let printed = &subject.bare.output.stdout;
    let (computing, copying) = (printed.matches(": compute"), printed.matches(": transfer"));
    let (computing, copying) = (computing.count(), copying.count());
    let rows = subject.measure("draw");
    let count = |name| rows.column("type").iter().filter(|&&found| found == name).count();
    assert_eq!([count("compute"), count("copy")], [10 * computing, 10 * (computing + copying)]);
}

#[test]
fn words_inside_a_path_are_not_options() {
    let Some(subject) = Subject::script(Api::Vulkan, "a:1 a:2 submit") else { return };
    let name = "cpu-nogl-frame-start=9.csv";
    subject.under(&format!("measure file=@/{name}"));
    subject.rows_in(name).expect("count,timed", ["4,yes", "8,yes"]);
}

#[test]
fn the_last_rows_survive_an_abort() {
    for api in [Api::Vulkan, Api::Cuda] {
        let Some(subject) = Subject::script(api, &"a submit ".repeat(30)) else { return };
        let output = subject.start("measure file=@/rows.csv", "abort").finish();
        assert!(output.stderr.contains("was killed"), "{output}");
        subject.rows_in("rows.csv").expect("type", ["compute"; 30]);
    }
}

#[test]
fn rows_can_share_a_redirected_stream_with_the_program() {
    let Some(gputime) = gputime_tests::locate::built("gputime") else { return };
    let folder = tempfile::tempdir().unwrap();
    let script = "echo old > log; for to in /dev/stdout -; do $0 measure cpu,file=$to -- echo own; done >> log; cat log";
    let mut shell = std::process::Command::new("sh");
    let output =
        gputime_tests::Running::start(shell.args(["-c", script]).arg(gputime).current_dir(&folder))
            .finish();
    let mut starts = Vec::from_iter(output.stdout.lines().map(|line| &line[..3]));
    starts.sort();
    assert_eq!(starts, ["dra", "dra", "old", "own", "own"], "{output}");
}
