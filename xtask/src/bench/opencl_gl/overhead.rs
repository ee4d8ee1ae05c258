//! What each way of timing adds to a command. All the processes of a workload are alive at once and
//! take short turns on one core, so that they meet the same state of the machine.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::session::{Outcome, Session, Variant};
use super::{Bench, Options, add_row, title};
use crate::bench::results::{Results, align};
use crate::bench::spread::{Spread, median, with_range};
use crate::bench::turns::{self, Group, MOST_SAMPLE_PERCENT, Turns, mean};
use crate::bench::{in_parallel, name};

const LEGEND: &str = "\
overhead: of the mean time for a command over bare, with its 95% interval; for bare, half of its
processes over the other half. The first second, with its allowance for samples, is left out.
processes: the median (least..most) of their ratios to bare. stated %: the time that the report
says was spent, over the time in turns. 1 in: commands for each one timed. A row fails if its
output differs from bare, or a count is wrong";

/// gputime's allowance at the start lapses after a second of work.
const WARM_UP_SECONDS: f64 = 1.1;
/// Of a turn, for the untimed round and for the variants whose cost needs no fine measure.
const SHORT_TURN: f64 = 0.3;
const LEAST_ROUNDS: usize = 3;

struct Player<'a> {
    variant: Variant,
    /// A process that fails takes no more turns, and fails its variant's row.
    session: Result<Session<'a>>,
    step_ns: Vec<f64>,
}

impl Player<'_> {
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Option<T> {
        let done = work(self.session.as_mut().ok()?);
        done.map_err(|error| self.session = Err(error)).ok()
    }
}

struct Finished {
    step_ns: Group,
    outcomes: Vec<Outcome>,
}

pub fn check(bench: &Bench, workloads: &[&str], results: &mut Results) -> Result<()> {
    let headings = ["ns", "overhead %", "processes", "stated %", "1 in"];
    println!("{LEGEND}\n{} {}", title("workload", "variant"), columns(headings.map(Into::into)));
    for workload in workloads {
        let start = Instant::now();
        let mut players = spawn(bench, workload);
        let set_up = start.elapsed().as_secs_f64();
        warm_up(bench.options, &mut players);
        let end = start + Duration::try_from_secs_f64(bench.options.seconds)?;
        take_turns(bench.options, &mut players, end);
        print(bench.options, workload, finish(bench.options, players), set_up, results)?;
    }
    Ok(())
}

/// Bare comes first.
fn variants(options: &Options) -> Vec<Variant> {
    let peer = (!options.peer_env.is_empty()).then_some(Variant::Peer);
    let mut variants = vec![Variant::Bare];
    for &variant in &options.variants {
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    if options.variants.is_empty() {
        variants.extend([Variant::Sample, Variant::Command, Variant::OwnEach]);
        variants.extend(peer);
    }
    variants
}

/// Whether it takes many processes and much time to tell the variant from bare.
fn is_close(variant: Variant) -> bool {
    matches!(variant, Variant::Bare | Variant::Sample | Variant::Waiting)
}

fn spawn<'a>(bench: &'a Bench, workload: &str) -> Vec<Player<'a>> {
    let options = bench.options;
    let replicas = variants(options).into_iter().flat_map(|variant| {
        let count = if is_close(variant) { options.replicas } else { options.other_replicas };
        vec![variant; count as usize]
    });
    // The order of set-up may decide where a process's memory lies.
    let mut replicas: Vec<_> = replicas.collect();
    fastrand::shuffle(&mut replicas);
    let mut players = in_parallel(replicas, |variant| {
        let session = Session::spawn(bench, "overhead", workload, variant);
        Player { variant, session, step_ns: Vec::new() }
    });
    // One at a time, or gputime's first samples would hold the other processes' work.
    for player in &mut players {
        player.attempt(|session| session.start());
    }
    players
}

fn warm_up(options: &Options, players: &mut [Player]) {
    let sampled = players.iter_mut().filter(|player| player.variant == Variant::Sample);
    in_parallel(sampled, |player| {
        player.attempt(|session| session.worker.run(1, WARM_UP_SECONDS, None))
    });
    // They shared the GPU, and must now learn the pace of having it alone.
    for player in &mut *players {
        player.attempt(|session| session.worker.run(1, SHORT_TURN * options.block, None));
    }
    in_parallel(players, |player| player.session.iter_mut().for_each(Session::end_warm_up));
}

fn take_turns(options: &Options, players: &mut [Player], end: Instant) {
    let core = options.core.or_else(turns::last_core);
    let mut rounds = 0;
    while (rounds < LEAST_ROUNDS || Instant::now() < end)
        && players.iter().any(|player| player.session.is_ok())
    {
        fastrand::shuffle(players);
        for player in &mut *players {
            let seconds = options.block * if is_close(player.variant) { 1.0 } else { SHORT_TURN };
            let block = player.attempt(|session| session.worker.run(1, seconds, core));
            player.step_ns.extend(block.map(|block| block.step_ns()));
        }
        rounds += 1;
    }
}

fn finish(options: &Options, players: Vec<Player>) -> Vec<(Variant, Result<Finished>)> {
    let mut ended = in_parallel(players, |Player { variant, session, step_ns }| {
        (variant, session.and_then(Session::finish).map(|outcome| (step_ns, outcome)))
    });
    let group = |variant| {
        let own = ended.extract_if(.., |process| process.0 == variant).map(|process| process.1);
        let own: Result<_> = own.collect();
        (variant, own.map(|(step_ns, outcomes)| Finished { step_ns, outcomes }))
    };
    variants(options).into_iter().map(group).collect()
}

fn print(
    options: &Options,
    workload: &str,
    groups: Vec<(Variant, Result<Finished>)>,
    set_up: f64,
    results: &mut Results,
) -> Result<()> {
    let mut finished = Vec::new();
    let label = |variant| match variant {
        Variant::Peer => options.peer_name.clone(),
        _ => name(&variant),
    };
    for (variant, group) in groups {
        match group {
            Ok(group) => finished.push((variant, group)),
            Err(error) => add_row(results, [workload, &label(variant)], Err(error))?,
        }
    }
    let Some((Variant::Bare, bare)) = finished.first() else { return Ok(()) };
    let turns = Turns::new(&bare.step_ns, finished.iter().map(|(_, group)| &group.step_ns));
    for (variant, group) in &finished {
        let row = row(*variant, group, bare, &turns).map(|(mut cells, figures)| {
            if *variant == Variant::Bare {
                cells += &format!("  {} rounds, {set_up:.1} s of set-up", bare.step_ns[0].len());
            }
            (cells, figures)
        });
        add_row(results, [workload, &label(*variant)], row)?;
    }
    Ok(())
}

fn row(
    variant: Variant,
    group: &Finished,
    bare: &Finished,
    turns: &Turns,
) -> Result<(String, Value)> {
    let Finished { step_ns, outcomes } = group;
    let (own, baseline) = match variant {
        Variant::Bare => step_ns.split_at(step_ns.len() / 2),
        _ => (step_ns.as_slice(), bare.step_ns.as_slice()),
    };
    let overhead = (!own.is_empty()).then(|| turns.overhead(own, baseline));
    let command_ns = mean(step_ns.concat().into_iter()) / outcomes[0].commands_per_step();
    let stated =
        Spread::of(outcomes, |outcome| Some(100.0 * outcome.effort?.spent_ns / outcome.worked_ns));
    let one_in = Spread::of(outcomes, |outcome| {
        outcome
            .effort
            .filter(|effort| effort.timed > 0.0)
            .map(|effort| effort.counted / effort.timed)
    });
    let mut cells = columns([
        format!("{command_ns:.1}"),
        overhead.map_or("-".into(), |overhead| overhead.to_string()),
        with_range(Spread::of(step_ns, |process| Some(turns.ratio(process))), 3),
        median(stated, 2),
        median(one_in, 0),
    ]);
    if let (Variant::Sample, Some(overhead)) = (variant, overhead) {
        cells += &format!("  {MOST_SAMPLE_PERCENT}%: {}", overhead.judge(MOST_SAMPLE_PERCENT));
    }
    for outcome in outcomes {
        outcome.expect_output_of(&bare.outcomes[0]).with_context(|| cells.clone())?;
    }
    let figures = json!({
        "device": outcomes[0].account.device, "command_ns": command_ns, "overhead": overhead,
        "stated": stated, "one_in": one_in, "step_ns": step_ns,
    });
    Ok((cells, figures))
}

fn columns(cells: [String; 5]) -> String {
    align(cells, [9, 16, 24, 8, 6])
}
