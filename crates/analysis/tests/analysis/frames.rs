//! Frame times, and the causes of slow frames.

use gputime_trace::*;

use crate::fixture::{MS, Run, game};

#[test]
fn slow_frames_are_explained_even_when_timings_come_last() {
    let in_order = game();
    let mut late = game();
    late.records.sort_by_key(|record| matches!(record, Record::Timings(_)));
    for run in [in_order, late] {
        let report = run.report();
        assert_eq!(report.frames, 100);
        assert_eq!(report.frame_time.unwrap().max_ns, 50 * MS);
        let causes = report.slow_frames.iter().flat_map(|slow| {
            slow.causes.iter().map(|cause| (slow.frame, cause.kind, &*cause.name, cause.frame))
        });
        let expected =
            [(40, "host", "compile", 40), (72, "pass", "shadows", 70), (72, "host", "wait", 72)];
        assert_eq!(causes.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_one_off_submission_is_a_cause_and_an_idle_gpu_is_none() {
    let mut run = Run::new(1);
    let usual = run.key(Subject::Submission);
    run.class = 1;
    let (upload, copy) = (run.key(Subject::Submission), run.command(Kind::Copy, "vkCmdCopyBuffer"));
    for frame in 0..50 {
        match frame {
            30 => run.count(usual, 1),
            _ => run.once(usual, MS),
        }
        if frame == 10 {
            run.once(upload, 40 * MS);
            run.once(copy, 40 * MS);
        }
        run.present_after(if frame % 10 == 0 && frame < 40 { (60 - frame) * MS } else { 5 * MS });
    }
    let slow = run.report().slow_frames;
    assert_eq!(slow[0].causes[0].typical_ns, 0);
    let found = slow.iter().map(|slow| {
        (slow.frame, slow.gpu_timed, slow.causes.first().map(|cause| (cause.kind, &*cause.name)))
    });
    let expected =
        [(10, true, Some(("submission", "vkCmdCopyBuffer"))), (20, true, None), (30, false, None)];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn a_kernel_that_the_host_ran_far_ahead_of_is_the_cause_of_its_wait() {
    let mut run = Run::on(Api::Cuda, 1);
    let [step, rare] = ["step", "rare"].map(|name| run.kernel(name, 8));
    for frame in 0..50 {
        run.once(step, 1000);
        if frame == 20 {
            run.once(rare, 20 * MS);
        }
        if frame == 29 {
            run.host(HostCall::Wait, 20 * MS);
        }
        run.present_after(if frame == 29 { 20 * MS } else { 30_000 });
    }
    let slow = &run.report().slow_frames[0];
    assert_eq!((slow.frame, &*slow.causes[0].name, slow.causes[0].frame), (29, "rare", 20));
}
