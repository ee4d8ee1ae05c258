//! The time columns agree with each other, and with what ran.

use gputime_tests::{Driver, Streams, skip_anywhere};

use super::*;

on_apis!(all: idle_and_time_are_differences_of_the_ticks);

fn idle_and_time_are_differences_of_the_ticks(api: Api) {
    let Some(subject) = Subject::script(api, "a b submit sleep:200 a b submit") else { return };
    let rows = subject.measure("draw");
    // Whole clock values are too large for a float.
    let ticks = |column| rows.column(column).into_iter().map(|cell| cell.parse::<i128>().unwrap());
    let (starts, ends) = (Vec::from_iter(ticks("draw_start")), Vec::from_iter(ticks("draw_end")));
    let (idle, time) = (rows.numbers("idle_us"), rows.numbers("time_us"));
    assert!(idle[2] > 190e3, "{idle:?}");
    let us_per_tick = idle[2] / (starts[2] - ends[1]) as f64;
    for row in 1..4 {
        let spans = [starts[row] - ends[row - 1], ends[row] - starts[row]];
        for (ticks, us) in spans.into_iter().zip([idle[row], time[row]]) {
            let error = ticks.max(0) as f64 * us_per_tick - us;
            assert!(error.abs() < 0.01 + us * 1e-4, "{starts:?} {ends:?} {idle:?} {time:?}");
        }
    }
}

#[test]
fn simulated_kernels_have_their_true_times() {
    if !Streams::are_simulated() {
        return skip_anywhere("it needs the simulated driver").unwrap_or(());
    }
    let Some(subject) = Subject::script(Api::Cuda, &"a b submit ".repeat(10)) else { return };
    let mut times = subject.measure("draw").numbers("time_us");
    times.sort_by(f64::total_cmp);
    // Each takes 5 µs, and a raw pair of events reads 2.4 µs more.
    assert!((4.9..7.5).contains(&times[10]), "{times:?}");
}

#[test]
fn heavy_mesh_and_classic_draws_take_eight_times_as_long_as_light_ones() {
    let Some(subject) = Subject::new(scenario("light-and-heavy")) else { return };
    let rows = subject.measure("draw").only("type", |name| name.starts_with("draw"));
    rows.expect("type", ["draw", "draw", "draw mesh", "draw mesh"].repeat(10));
    if Driver::chosen() != Driver::Machine {
        return skip_anywhere("only a real GPU can time one draw of a pass").unwrap_or(());
    }
    let times = rows.numbers("time_us");
    // The least is the one that another process disturbed least.
    let least = |draw| times.iter().skip(draw).step_by(4).copied().fold(f64::MAX, f64::min);
    let ratios = [least(1) / least(0), least(3) / least(2), 8.0 * least(2) / least(0)];
    assert!(ratios.iter().all(|ratio| (6.0..10.0).contains(ratio)), "{ratios:?} from {times:?}");
}
