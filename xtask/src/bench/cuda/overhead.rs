//! What each profiler adds to a step. All the processes of a workload are alive at once and take
//! short turns on one core, so that they meet the same state of the machine.

use std::thread;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::programs::Workload;
use super::session::{Outcome, Session};
use super::variant::Variant;
use super::{Bench, Options, in_parallel, name, title};
use crate::bench::recording::{expect_complete, stated_ns};
use crate::bench::results::align;
use crate::bench::spread::{Spread, median, with_range};
use crate::bench::turns::{self, Group, MOST_SAMPLE_PERCENT, Overhead, Turns, mean};

const LEGEND: &str = "\
overhead: of the mean step time over bare, with its 95% interval; for bare, half of its processes
over the other half. processes: the median (least..most) of their ratios to bare. stated %: the
overhead in the report, of a run that mostly sleeps; of work %: that time over the time in steps";

const WARM_UP_SECONDS: f64 = 1.5;

/// A process, and its mean step time in each round.
type Player<'a> = (Session<'a>, Vec<f64>);

struct Finished {
    variant: Variant,
    step_ns: Group,
    outcomes: Vec<Outcome>,
}

pub fn check(bench: &Bench, workloads: &[Workload]) {
    let headings = ["step ms", "overhead %", "processes", "stated %", "of work %"];
    println!("{LEGEND}\n{} {}", title("workload", "variant"), columns(headings.map(Into::into)));
    let mut imported = spawn(bench, workloads[0]);
    for (index, &workload) in workloads.iter().enumerate() {
        // The next imports overlap this set-up, and are over before any timing starts.
        let players;
        (players, imported) = thread::scope(|scope| {
            let next =
                workloads.get(index + 1).map(|&next| scope.spawn(move || spawn(bench, next)));
            let players = warm_up(bench, workload, imported);
            (players, next.map_or(Vec::new(), |next| next.join().unwrap()))
        });
        let players = take_turns(bench, workload, players);
        print(bench, workload, &finish(bench, workload, players));
    }
}

fn variants(options: &Options, workload: Workload) -> Vec<Variant> {
    let mut variants = vec![Variant::Bare];
    variants.extend(options.variants.iter().filter(|&&variant| variant != Variant::Bare));
    if options.variants.is_empty() {
        variants.extend(options.modes());
        variants.extend(Variant::PEERS.iter().filter(|_| workload == Workload::Eager));
    }
    variants
}

fn spawn<'a>(bench: &'a Bench, workload: Workload) -> Vec<Session<'a>> {
    let options = bench.options;
    let replicas = variants(options, workload).into_iter().flat_map(|variant| {
        let close = matches!(
            variant,
            Variant::Bare | Variant::Sample | Variant::NoStacks | Variant::Waiting
        );
        vec![variant; if close { options.replicas } else { options.other_replicas } as usize]
    });
    let spawn = |variant| (variant, Session::spawn(bench, "overhead", workload, variant));
    survivors(bench, workload, in_parallel(replicas, spawn))
}

/// Replicas tend to fail alike, so only the first failure of a variant is shown in full.
fn survivors<T>(bench: &Bench, workload: Workload, runs: Vec<(Variant, Result<T>)>) -> Vec<T> {
    let mut shown = Vec::new();
    let survive = |(variant, mut run): (Variant, Result<T>)| {
        if run.is_err() && shown.contains(&variant) {
            run = Err(anyhow!("so did another process"));
        } else if run.is_err() {
            shown.push(variant);
        }
        bench.survivor(workload, variant, run)
    };
    runs.into_iter().filter_map(survive).collect()
}

fn warm_up<'a>(bench: &Bench, workload: Workload, sessions: Vec<Session<'a>>) -> Vec<Player<'a>> {
    let warm = |session: Session<'a>| {
        let mut session = session.start()?;
        session.run(0, WARM_UP_SECONDS, None)?;
        Ok((session, Vec::new()))
    };
    survivors(bench, workload, in_parallel(sessions, |session| (session.variant, warm(session))))
}

fn take_turns<'a>(
    bench: &Bench,
    workload: Workload,
    mut players: Vec<Player<'a>>,
) -> Vec<Player<'a>> {
    let options = bench.options;
    let core = options.core.or_else(turns::last_core);
    let turn = |session: &mut Session| {
        // One step, at the least, warms the caches that the other processes left cold.
        session.run(1, options.lead_in.unwrap_or(0.0), core)?;
        Ok(session.run(1, options.block, core)?.step_ns())
    };
    for _ in 0..options.rounds {
        fastrand::shuffle(&mut players);
        players.retain_mut(|(session, times)| {
            let time = bench.survivor(workload, session.variant, turn(session));
            time.map(|time| times.push(time)).is_some()
        });
    }
    players
}

fn finish(bench: &Bench, workload: Workload, players: Vec<Player>) -> Vec<Finished> {
    let ended = in_parallel(players, |(session, times)| {
        let variant = session.variant;
        (variant, session.finish().map(|outcome| (variant, times, outcome)))
    });
    let mut ended = survivors(bench, workload, ended);
    let group = |variant| {
        let own = ended.extract_if(.., |process| process.0 == variant);
        let (step_ns, outcomes): (Group, _) = own.map(|process| (process.1, process.2)).unzip();
        (!step_ns.is_empty()).then_some(Finished { variant, step_ns, outcomes })
    };
    variants(bench.options, workload).into_iter().filter_map(group).collect()
}

fn print(bench: &Bench, workload: Workload, groups: &[Finished]) {
    let Some(bare) = groups.iter().find(|group| group.variant == Variant::Bare) else { return };
    let bare = &bare.step_ns;
    let turns = Turns::new(bare, groups.iter().map(|group| &group.step_ns));
    let mut overheads = Vec::new();
    for Finished { variant, step_ns, outcomes } in groups {
        let (own, baseline) = match variant {
            Variant::Bare => bare.split_at(bare.len() / 2),
            _ => (step_ns.as_slice(), bare.as_slice()),
        };
        let overhead = (!own.is_empty()).then(|| turns.overhead(own, baseline));
        overheads.extend(overhead.map(|overhead| (*variant, overhead)));
        let stated = Spread::of(outcomes, |outcome| outcome.report.as_ref()?.overhead_pct);
        let of_work = Spread::of(outcomes, |outcome| {
            Some(100.0 * stated_ns(outcome.report.as_ref()?)? / outcome.worked_ns)
        });
        let cells = columns([
            format!("{:.3}", mean(step_ns.concat().into_iter()) / 1e6),
            overhead.map_or("-".into(), |overhead| overhead.to_string()),
            with_range(Spread::of(step_ns, |process| Some(turns.ratio(process))), 3),
            median(stated, 2),
            median(of_work, 2),
        ]);
        let figures =
            json!({"overhead": overhead, "stated": stated, "of_work": of_work, "step_ns": step_ns});
        // A profiler that lost its data would look cheap.
        let mut reports = outcomes.iter().filter_map(|outcome| outcome.report.as_ref());
        let row = match reports.try_for_each(expect_complete) {
            Ok(()) => Ok((cells, figures)),
            Err(error) => Err(error.context(cells)),
        };
        bench.add_row(workload, &name(variant), row);
    }
    for line in targets(&overheads) {
        bench.add_row(workload, "target", Ok((line.clone(), line.into())));
    }
}

fn targets(overheads: &[(Variant, Overhead)]) -> Vec<String> {
    let of = |variant| overheads.iter().find(|entry| entry.0 == variant).map(|entry| entry.1);
    let percent = |variant| of(variant).map(|overhead| overhead.percent);
    // Without one of the peers, the least of them is not known.
    let peers: Option<Vec<_>> = Variant::PEERS.into_iter().map(percent).collect();
    let least_peer = peers.and_then(|peers| peers.into_iter().reduce(f64::min));
    let torch = percent(Variant::TorchProfiler);
    let limits = [
        (Variant::Sample, "the budget", Some(MOST_SAMPLE_PERCENT)),
        (Variant::Sample, "a tenth of the least peer", least_peer.map(|peer| peer / 10.0)),
        (Variant::Command, "the least peer", least_peer),
        (Variant::Command, "half of torch.profiler", torch.map(|torch| torch / 2.0)),
    ];
    let judge = |(variant, what, limit): (Variant, &str, Option<f64>)| {
        let (overhead, limit) = (of(variant)?, limit?);
        Some(format!("{} within {what}, {limit:.1}%: {}", name(&variant), overhead.judge(limit)))
    };
    limits.into_iter().filter_map(judge).collect()
}

fn columns(cells: [String; 5]) -> String {
    align(cells, [8, 14, 21, 8, 9])
}
