//! The parts of a total that is divided by line add up, are unbiased, and have honest intervals.

use gputime_analysis::estimate::{Division, Draw, Observation, Pools, Stratum};
use gputime_trace::*;

use crate::fixture::Run;

const COMMANDS: u64 = 4000;
const TRIALS: u64 = 400;

/// From a command's number: its line and its time.
type Program = fn(u64) -> (usize, f64);

/// For line 0: how often its interval holds the truth where it has one, and the bias as a part of that.
fn trials(program: Program, samples: f64, stack_chance: f64) -> (f64, f64) {
    let (mut listed, mut held, mut bias) = (0.0, 0.0, 0.0);
    for seed in 0..TRIALS {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut whole, mut division, mut truth) = (Stratum::default(), Division::default(), 0.0);
        whole.add_count(COMMANDS);
        for command in 0..COMMANDS {
            let (line, duration_ns) = program(command);
            truth += if line == 0 { duration_ns } else { 0.0 };
            let probability = if command < 5 { 1.0 } else { samples / COMMANDS as f64 };
            let sample = Observation { duration_ns, probability, uncertainty_ns: 0.0, run: None };
            if rng.f64() < probability {
                whole.observe(sample, Draw::INDEPENDENT);
                if rng.f64() < stack_chance {
                    let sample = Observation { probability: probability * stack_chance, ..sample };
                    division.observe(line, sample, Draw::INDEPENDENT, Some(duration_ns));
                }
            }
        }
        let whole = whole.total(None);
        let parts = division.parts(COMMANDS, &whole, &Pools::new());
        let sum_ns: f64 = parts.iter().map(|part| part.total.value_ns()).sum();
        assert!((sum_ns / whole.value_ns() - 1.0).abs() < 1e-9);
        assert_eq!(parts.iter().map(|part| part.count).sum::<u64>(), COMMANDS);
        let first =
            parts.iter().find(|part| part.origin == 0).and_then(|part| part.total.estimate());
        listed += f64::from(first.is_some());
        held += f64::from(first.is_some_and(|it| (it.low_ns..=it.high_ns).contains(&truth)));
        bias += first.map_or(0.0, |it| it.total_ns) / truth - 1.0;
    }
    (held / listed, bias / TRIALS as f64)
}

#[test]
fn coverage_of_a_line() {
    let programs: [(&str, Program); 4] = [
        ("a quarter of the launches", |n| (usize::from(n % 4 > 0), 100.0)),
        ("half of them, a third as long", |n| if n % 2 == 0 { (0, 100.0) } else { (1, 300.0) }),
        ("all but one in 50", |n| (usize::from(n % 50 == 49), 100.0)),
        ("the last quarter of the run", |n| (usize::from(n < COMMANDS * 3 / 4), 100.0)),
    ];
    for (name, program) in programs {
        let ways = [(3.0, 1.0), (30.0, 1.0), (100.0, 1.0), (1000.0, 1.0), (COMMANDS as f64, 0.05)];
        let results = ways.map(|(samples, stack_chance)| trials(program, samples, stack_chance));
        println!("{name}: {results:.3?}");
        assert!(results.iter().all(|&(held, _)| held >= 0.9), "{name}");
        // With three samples there is often none, and then only a provisional guess.
        assert!(results[1..].iter().all(|&(_, bias)| bias.abs() < 0.04), "{name}");
    }
}

#[test]
fn commands_with_no_random_sample_follow_others_of_their_site_and_are_provisional() {
    let sample = |probability| Observation {
        duration_ns: 100.0,
        probability,
        uncertainty_ns: 0.0,
        run: None,
    };
    let (mut whole, mut own, mut other, mut lent) =
        (Stratum::default(), Division::default(), Division::default(), Pools::new());
    whole.add_count(101);
    whole.observe(sample(1.0), Draw::INDEPENDENT);
    own.observe(0, sample(1.0), Draw::INDEPENDENT, Some(100.0));
    other.observe(1, sample(0.1), Draw::INDEPENDENT, Some(100.0));
    [&own, &other].iter().for_each(|division| division.lend_to(&mut lent));
    let parts = own.parts(101, &whole.total(None), &lent);
    let found: Vec<_> =
        parts.iter().map(|part| (part.count, part.total.value_ns().round())).collect();
    assert_eq!(found, [(1, 100.0), (100, 10_000.0)]);
    assert!(
        parts[0].total.estimate().unwrap().high_ns >= 10_100.0 && parts[1].total.borrowed_ns > 0.0
    );
}

#[test]
fn waits_are_estimated_within_their_exact_sums() {
    let estimate = |calls| {
        let mut run = Run::on(Api::Cuda, 1);
        let kernel = run.command(Kind::Dispatch, "k");
        run.once(kernel, 1000);
        (0..calls).for_each(|_| run.host(HostCall::Wait, 10_000));
        (0..50).for_each(|_| run.host(HostCall::Copy, 10_000));
        let line = PythonLine { file: "/job/train.py".into(), function: "step".into(), line: 7 };
        let (stack, call, slice, took) = (StackId(0), HostCall::Wait, Slice(0), Nanos(10_000));
        let stacks = [
            Stacks::Frame(StackFrame::Python(line)),
            Stacks::Stack(vec![StackFrameId(0)]),
            Stacks::Wait(Wait { stack, call, slice, frame: 0, took, probability: 0.125 }),
        ];
        run.records.extend(stacks.map(Record::Stacks));
        run.end(0, 0);
        let wait = run.report().waits.unwrap().remove(0);
        (wait.count, wait.total_ns)
    };
    assert_eq!([20, 3, 1].map(estimate), [(8, 80_000), (3, 30_000), (1, 10_000)]);
}

#[test]
fn the_largest_count_is_divided_without_overflow() {
    let sample = Observation { duration_ns: 1.0, probability: 1.0, uncertainty_ns: 0.0, run: None };
    let (mut whole, mut division) = (Stratum::default(), Division::default());
    whole.add_count(u64::MAX);
    whole.observe(sample, Draw::INDEPENDENT);
    division.observe(0, sample, Draw::INDEPENDENT, None);
    let parts = division.parts(u64::MAX, &whole.total(None), &Pools::new());
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.count)), [u64::MAX]);
}
