//! Times are true by the program's own clock, also where the driver's queries alone are not.

use super::*;

/// A busy machine can hold the program up between the probe's clock and its own.
const FACTOR: f64 = 3.0;

fn is_true(kind: &str, stacks: &[Stack], ways: &'static [Way]) {
    let without_times = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let scenario = Scenario::new(include_str!("c/times.c"), kind).on(stacks).in_ways(ways);
    scenario.with(|program| program.comparing(without_times)).check(|run| {
        run.expect_times();
        let lines = run.profile.output.stdout.lines();
        let took: Vec<f64> = lines.map(|line| line["took ".len()..].parse().unwrap()).collect();
        let row = |name: &str, label: &str| {
            let mut rows = run.rows.rows_of_kind(kind);
            rows.find(|row| row.name == name && row.json["label"] == label).unwrap()
        };
        for (label, clock_ns) in [("alone", took[..3].iter().sum()), ("together", took[3])] {
            let ratio = row("heavy", label).total_ns.unwrap() / clock_ns;
            assert!((1.0 / FACTOR..1.1).contains(&ratio), "{label}: {ratio} of {took:?}");
        }
        let [light, heavy] =
            ["light", "heavy"].map(|name| row(name, "together").median_ns.unwrap());
        assert!(light * FACTOR < heavy, "light took {light} ns, and heavy {heavy}");
        let possible =
            took.iter().sum::<f64>() / FACTOR..run.rows.json["duration_ns"].as_f64().unwrap();
        assert!(possible.contains(&run.rows.busy_ns.unwrap()), "{possible:?} {:#}", run.rows.json);
    });
}

#[test]
fn of_draws() {
    is_true("draw", &[Stack::Llvmpipe, Stack::Recent, Stack::Machine], &[Way::Command]);
}

#[test]
fn of_dispatches() {
    is_true("dispatch", &[Stack::Llvmpipe, Stack::Recent, Stack::Machine], &[Way::Command]);
}

#[test]
fn on_the_path_for_desktop_gpus() {
    is_true("draw", &[Stack::Zink], &[Way::ImmediateCommand]);
}

fn on_llvmpipe(name: &str, ways: &'static [Way]) -> Scenario {
    Scenario::new(include_str!("c/times.c"), name).on(&[Stack::Llvmpipe]).in_ways(ways)
}

#[test]
fn draws_shorter_than_a_flush_get_no_time() {
    on_llvmpipe("trifles", &[Way::Sample]).check(|run| {
        let (json, row) = (&run.rows.json, run.rows.rows_of_kind("draw").next().unwrap());
        assert_eq!((row.count, row.total_ns, row.median_ns), (40_000, None, None), "{json:#}");
        assert_eq!(json["untimed_short_commands"], 40_000);
        assert!(json["devices"][0]["verdict"]["bound"] != "gpu", "{json:#}");
    });
}

#[test]
fn the_program_s_time_inside_glbegin_is_not_the_gpu_s() {
    on_llvmpipe("slow_vertices", &[Way::Command]).check(|run| {
        let row = run.rows.rows_of_kind("draw").next().unwrap();
        assert_eq!((row.count, row.total_ns, run.noticed("untimed")), (5, None, 5));
    });
}
