//! What comparisons find in traces.

use gputime_analysis::compare::{self, Cause::*, Verdict::*, *};
use gputime_trace::{self as trace, Api, Kind, LossCause, Mode, Record, Stage, Subject};

use crate::fixture::{MS, Run};

const US: u64 = 1000;

/// The side of one process's records.
pub fn measured(run: &Run) -> Result<Side, Error> {
    load(&[run.save(tempfile::tempdir().unwrap().path())])
}

/// `work` gets a factor for its times, which differs by 0.1% from run to run.
pub fn side_of(runs: u64, api: Api, work: impl Fn(&mut Run, f64)) -> Side {
    let mut side = Side::default();
    for number in 0..runs {
        let mut run = Run::on(api, number as u32);
        work(&mut run, 1.0 + 0.001 * (number % 3) as f64);
        run.end(0, 0);
        side.append(measured(&run).unwrap()).unwrap();
    }
    side
}

fn launch(run: &mut Run, key: trace::KeyId, count: u64, ns: f64) {
    for _ in 0..count {
        run.once(key, ns as u64);
        run.now += ns as u64;
    }
}

/// Five runs of CUDA kernels, each with a name, blocks, a count and microseconds.
pub fn kernels(list: &[(&str, u32, u64, u64)]) -> Side {
    side_of(5, Api::Cuda, |run, noise| {
        for &(name, blocks, count, us) in list {
            let key = run.kernel(name, blocks);
            launch(run, key, count, (us * US) as f64 * noise);
        }
    })
}

pub fn judged(base: &Side, new: &Side) -> Comparison {
    judged_with(base, new, Options::default())
}

fn judged_with(base: &Side, new: &Side, options: Options) -> Comparison {
    compare::compare([base, new], &options, Risk::WHOLE).unwrap()
}

pub fn at_fault(result: &Comparison) -> Vec<(&str, &[Cause])> {
    result.regressions.iter().map(|row| (&*row.name, &*row.causes)).collect()
}

fn row<'a>(result: &'a Comparison, name: &str) -> &'a RowChange {
    result.rows.iter().find(|row| row.name == name).unwrap()
}

#[test]
fn a_slower_kernel_is_named_though_the_total_hides_it() {
    let base = kernels(&[("gemm", 8, 40, 900), ("norm", 8, 40, 100)]);
    let result = judged(&base, &kernels(&[("gemm", 8, 40, 900), ("norm", 8, 40, 110)]));
    assert_eq!((result.verdict, result.total.verdict), (Regression, Pass));
    assert_eq!(at_fault(&result), [("norm", &[Slower][..])]);
    let norm = row(&result, "norm");
    assert_eq!((norm.each.unwrap().change_pct, norm.added_ns.div_euclid(1e4)), (10.0, 40.0));
    assert_eq!(judged(&base, &base).verdict, Pass);
    let lenient = Options { threshold_pct: 15.0, ..Options::default() };
    let slower = kernels(&[("gemm", 8, 40, 900), ("norm", 8, 40, 110)]);
    assert_eq!(judged_with(&base, &slower, lenient).verdict, Pass);
}

#[test]
fn a_tiny_row_is_told_of_but_fails_only_if_chosen() {
    let [base, new] = [10, 12].map(|us| kernels(&[("gemm", 8, 40, 5000), ("fill", 8, 40, us)]));
    let result = judged(&base, &new);
    assert_eq!((result.verdict, &*row(&result, "fill").causes), (Pass, &[Slower][..]));
    let only = |pattern: &str| Options { only: pattern.parse().ok(), ..Options::default() };
    assert_eq!(at_fault(&judged_with(&base, &new, only("^fi"))), [("fill", &[Slower][..])]);
    let unmet = compare::compare([&base, &new], &only("blur"), Risk::WHOLE);
    assert!(matches!(unmet, Err(Error::NothingChosen)));
}

#[test]
fn a_change_too_short_to_measure_counts_only_in_the_total() {
    let lasting = |ns: f64| {
        side_of(5, Api::Cuda, |run, noise| {
            let [long, short] = ["gemm", "add"].map(|name| run.kernel(name, 8));
            launch(run, long, 20, 3e4 * noise);
            launch(run, short, 40, ns * noise);
        })
    };
    assert_eq!(judged(&lasting(2000.0), &lasting(2200.0)).verdict, Pass);
    assert_eq!(at_fault(&judged(&lasting(2000.0), &lasting(2400.0))), [("add", &[Slower][..])]);
}

#[test]
fn more_launches_and_new_work_are_at_fault_and_a_swap_is_not() {
    let base = kernels(&[("gemm", 8, 40, 500), ("old", 8, 40, 500)]);
    let more = judged(&base, &kernels(&[("gemm", 8, 60, 500), ("old", 8, 40, 500)]));
    assert_eq!(at_fault(&more), [("gemm", &[MoreOften][..])]);
    let added = kernels(&[("gemm", 8, 40, 500), ("old", 8, 40, 500), ("extra", 8, 40, 100)]);
    assert_eq!(at_fault(&judged(&base, &added)), [("extra", &[New][..])]);
    let swapped = judged(&base, &kernels(&[("gemm", 8, 40, 500), ("fused", 8, 40, 400)]));
    assert_eq!(swapped.verdict, Pass);
    assert_eq!([&row(&swapped, "old").causes, &row(&swapped, "fused").causes], [&[Gone], &[New]]);
}

#[test]
fn sizes_are_compared_with_their_like() {
    let base = kernels(&[("gemm", 8, 90, 100), ("gemm", 9, 10, 1000)]);
    let larger = judged(&base, &kernels(&[("gemm", 8, 10, 100), ("gemm", 9, 90, 1000)]));
    assert_eq!(at_fault(&larger), [("gemm", &[OtherSizes][..])]);
    assert_eq!(row(&larger, "gemm").each.unwrap().change_pct, 0.0);
    // The mean launch is quicker, but each size is slower.
    let hidden = judged(&base, &kernels(&[("gemm", 8, 98, 120), ("gemm", 9, 2, 1200)]));
    assert_eq!(at_fault(&hidden), [("gemm", &[Slower, OtherSizes][..])]);
}

#[test]
fn a_program_that_runs_for_a_fixed_time_is_judged_by_the_execution() {
    let lasting = |us: u64| {
        let count = 100_000 / (us + 100);
        kernels(&[("step", 8, count, us), ("other", 8, count, 100)])
    };
    let faster = judged(&lasting(900), &lasting(400));
    assert_eq!((faster.per, faster.verdict), (Basis::Execution, Pass));
    assert_eq!(
        [&*row(&faster, "step").causes, &*row(&faster, "other").causes],
        [&[Faster][..], &[]]
    );
    let slower = judged(&lasting(900), &lasting(1150));
    assert_eq!(at_fault(&slower), [("step", &[Slower][..])]);
    assert_eq!(slower.total.mean.change_pct.round(), 25.0);
}

#[test]
fn counts_that_vary_do_not_excuse_more_work() {
    let with = |count: u64| {
        side_of(6, Api::Cuda, |run, noise| {
            let key = run.kernel("step", 8);
            launch(run, key, count + u64::from(noise > 1.0), 1e5);
        })
    };
    let result = judged(&with(200), &with(216));
    assert_eq!((result.per, at_fault(&result)), (Basis::Run, vec![("step", &[MoreOften][..])]));
}

fn frames(count: u64, loading_us: u64, blur_us: u64, gap_us: u64) -> Side {
    side_of(5, Api::Vulkan, |run, noise| {
        let (submission, blur) =
            (run.key(Subject::Submission), run.command(Kind::Dispatch, "blur"));
        for frame in 0..count {
            let us = if frame < 3 { loading_us } else { blur_us };
            let ns = (us * US) as f64 * noise;
            run.once(submission, ns as u64 + gap_us * US);
            launch(run, blur, 1, ns);
            run.present_after(MS);
        }
    })
}

#[test]
fn frames_are_compared_one_for_one_and_without_the_warm_up() {
    let base = frames(40, 500, 500, 0);
    let longer = judged(&base, &frames(90, 4000, 500, 0));
    assert_eq!((longer.per, longer.verdict), (Basis::Frame, Pass));
    assert_eq!((longer.total.mean.new_ns / 1e3).floor(), 500.0);
    assert_eq!(at_fault(&judged(&base, &frames(30, 500, 550, 0))), [("blur", &[Slower][..])]);
}

#[test]
fn time_between_the_commands_counts_too() {
    let result = judged(&frames(40, 500, 500, 0), &frames(40, 500, 500, 100));
    assert_eq!((result.verdict, result.total.mean.change_pct.round()), (Regression, 20.0));
    assert!(result.regressions.is_empty() && result.notes[0].contains("barriers"));
}

#[test]
fn a_cold_start_is_left_out_and_a_slow_tail_is_not() {
    let with = |cold_ms: u64, tail_us: u64| {
        side_of(5, Api::Cuda, |run, noise| {
            let key = run.kernel("step", 8);
            launch(run, key, 2, (cold_ms * MS) as f64);
            for _ in 0..10 {
                launch(run, key, 9, 1e5 * noise);
                launch(run, key, 1, (tail_us * US) as f64 * noise);
            }
        })
    };
    assert_eq!(judged(&with(1, 100), &with(300, 100)).verdict, Pass);
    let tail = judged(&with(1, 100), &with(1, 400));
    assert_eq!(row(&tail, "step").each.unwrap().by, Figure::Mean);
    assert_eq!(tail.verdict, Regression);
}

#[test]
fn one_run_a_side_shows_only_a_gross_change() {
    let once = |us: f64| {
        side_of(1, Api::Cuda, |run, _| {
            let key = run.kernel("step", 8);
            launch(run, key, 50, us * 1e3);
        })
    };
    let verdicts = [100.0, 150.0, 300.0].map(|us| judged(&once(100.0), &once(us)).verdict);
    assert_eq!(verdicts, [Inconclusive, Inconclusive, Regression]);
}

/// One with no debug name: a source file, a label, a hash, registers and microseconds.
type Pipeline = (Option<&'static str>, Option<&'static str>, u64, u64, u64);

fn shaders(list: &[Pipeline]) -> Side {
    side_of(5, Api::Vulkan, |run, noise| {
        for &(file, label, hash, registers, us) in list {
            let (entry_point, name) = ("main".into(), file.map(Into::into));
            let shader = trace::Shader { stage: Stage::Compute, hash, entry_point, name };
            let program = run.program(None, vec![shader]);
            let Some(Record::Program(defined)) = run.records.last_mut() else { unreachable!() };
            defined.hash = hash << 32;
            let statistics = [("VGPRs", registers), ("Spilled VGPRs", registers / 64)];
            let executables = vec![trace::Executable {
                name: "cs".into(),
                stages: vec![Stage::Compute],
                subgroup_size: 64,
                statistics: statistics
                    .map(|(it, n)| (it.into(), trace::Statistic::Unsigned(n)))
                    .into(),
                files: Vec::new(),
            }];
            run.records.push(Record::Executables(trace::Executables { program, executables }));
            run.label = None;
            label.into_iter().for_each(|label| run.push_label(label));
            let site = run.site(Kind::Dispatch, program, 64);
            let key = run.key(site);
            launch(run, key, 30, (us * US) as f64 * noise);
        }
    })
}

#[test]
fn edited_shaders_are_matched_by_their_source_or_their_label() {
    let (blur, sky, fog) = (Some("blur.comp"), Some("sky"), Some("fog"));
    let base =
        shaders(&[(blur, None, 1, 32, 100), (None, sky, 2, 32, 500), (None, fog, 3, 32, 200)]);
    let new =
        shaders(&[(blur, None, 4, 128, 150), (None, fog, 5, 32, 200), (None, sky, 6, 32, 400)]);
    let result = judged(&base, &new);
    assert_eq!(at_fault(&result), [("blur.comp 00000004", &[Slower, Edited][..])]);
    let blur = &result.regressions[0];
    assert_eq!([&blur.registers, &blur.spills], [&Some([32, 128].into()), &Some([0, 2].into())]);
    assert_eq!(row(&result, "cs 00000005").causes, [Edited]);
    assert_eq!(row(&result, "cs 00000006").base_name.as_deref(), Some("cs 00000002"));
}

fn altered(alter: impl Fn(&mut Vec<Record>)) -> Result<Side, Error> {
    let mut run = crate::fixture::game();
    alter(&mut run.records);
    measured(&run)
}

fn on_device(name: &str, driver: &str) -> Side {
    let rename = |records: &mut Vec<Record>| {
        let Record::Device(device) = &mut records[1] else { unreachable!() };
        (device.name, device.driver) = (name.into(), driver.into());
    };
    altered(rename).unwrap()
}

#[test]
fn other_devices_and_modes_are_refused_and_other_drivers_are_named() {
    let base = on_device("llvmpipe (LLVM 15.0.6, 256 bits)", "Mesa 22");
    let result = judged(&base, &on_device("llvmpipe (LLVM 23.1.1, 256 bits)", "Mesa 26"));
    assert!(result.notes[0].contains("Mesa 22 on the base side, Mesa 26"), "{:?}", result.notes);
    let refusal = |base: &Side, new: &Side| base.check_alike(new).unwrap_err().to_string();
    let [a, b] = ["RTX 4080", "RTX 4090"].map(|name| on_device(name, "580"));
    assert!(refusal(&a, &b).contains("different devices, RTX 4080 and RTX 4090"));
    let exhaustive = altered(|records| {
        let Record::Process(process) = &mut records[0] else { unreachable!() };
        process.mode = Mode::Command;
    });
    let sampled = altered(|_| ()).unwrap();
    assert!(refusal(&sampled, &exhaustive.unwrap()).contains("modes, sample and command"));
}

#[test]
fn a_trace_that_lacks_counts_is_refused_and_one_that_lacks_samples_is_not() {
    let losing = |cause: LossCause| {
        altered(|records| {
            records.insert(5, Record::Loss(trace::Loss { cause: cause.clone(), count: 3 }))
        })
    };
    for cut in [altered(|records| drop(records.pop())), losing(LossCause::Backlog)] {
        assert!(matches!(cut.map_err(Error::without_path), Err(Error::CutShort(_))));
    }
    let side = losing(LossCause::BadTimestamps).unwrap();
    assert!(
        judged(&side, &side).notes.iter().any(|note| note.contains("ended before they started"))
    );
}

/// Ten runs that each time `samples` of 2,000 launches, one in `every` of which is `slow_us` long.
fn sampled(seed: u64, samples: u64, every: u64, slow_us: u64) -> Side {
    let random = std::cell::RefCell::new(fastrand::Rng::with_seed(seed));
    side_of(10, Api::Cuda, |run, noise| {
        let key = run.kernel("gemm", 8);
        run.count(key, 2000);
        for _ in 0..samples {
            let us = if random.borrow_mut().u64(..every) == 0 { slow_us } else { 100 };
            run.time(key, ((us * US) as f64 * noise) as u64, samples as f32 / 2000.0);
        }
        run.now = 1000 * MS;
    })
}

#[test]
fn a_slowdown_in_few_launches_seldom_passes() {
    let base = sampled(0, 100, 1, 100);
    assert_eq!(judged(&base, &sampled(1, 100, 1, 100)).verdict, Pass);
    assert_eq!(judged(&base, &sampled(1, 10, 1, 100)).verdict, Inconclusive);
    // They add 4%, 5% and 12%.
    for (every, slow_us) in [(100, 500), (200, 1100), (200, 2600)] {
        let passes =
            |&seed: &u64| judged(&base, &sampled(seed, 100, every, slow_us)).verdict == Pass;
        assert!((0..20).filter(passes).count() <= 1, "one in {every}");
    }
}

#[test]
fn work_that_moves_out_of_long_launches_is_no_regression() {
    let with = |long_us: u64, moved_us: u64| {
        let random = std::cell::RefCell::new(fastrand::Rng::with_seed(long_us));
        side_of(8, Api::Cuda, |run, noise| {
            let [gemm, moved] = ["gemm", "moved"].map(|name| run.kernel(name, 8));
            run.count(gemm, 600);
            for _ in 0..15 {
                let us = if random.borrow_mut().bool() { long_us } else { 100 };
                run.time(gemm, ((us * US) as f64 * noise) as u64, 15.0 / 600.0);
            }
            launch(run, moved, if moved_us > 0 { 300 } else { 0 }, (moved_us * US) as f64);
            run.now = 1000 * MS;
        })
    };
    let result = judged(&with(300, 0), &with(245, 50));
    assert!(result.total.p10.change_pct_low > 10.0, "{:#?}", result.total);
    assert_ne!(result.verdict, Regression);
}
