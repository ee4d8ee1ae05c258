//! Samples are held back where keys are many, which must change no figure.

use gputime_analysis::{Report, Row};
use gputime_trace::*;

use crate::fixture::Run;

fn report(api: Api, seed: u64, unused_keys: usize) -> Report {
    let (mut run, mut random) = (Run::on(api, 1), fastrand::Rng::with_seed(seed));
    let keys = [0, 1, 2].map(|at| run.command(Kind::Dispatch, &format!("k{at}")));
    let program = run.program(Some("unused"), Vec::new());
    let unused = run.site(Kind::Dispatch, program, 1);
    (0..unused_keys).for_each(|_| _ = run.key(unused));
    let (queue, definitions) = (QueueId(0), run.records.clone());
    for step in 1..=20_000 {
        let (key, ns) = (keys[random.usize(..3)], random.u64(5000..9000));
        match random.u32(..1000) {
            0 => run.once(key, 5_000_000_000),
            1..50 => run.sampled(key, 4, 1, ns),
            _ => run.once(key, ns),
        }
        run.now += 10_000_000;
        let cost = MarkerCost { queue, in_pass: false, cost_ns: 2000.0, uncertainty_ns: 8.0 };
        let traits = |out_of_order| QueueTraits { queue, out_of_order, shows_readings: true };
        match step {
            6000 => run.records.push(Record::MarkerCost(cost)),
            9000 => run.records.extend(definitions.clone()),
            12_000 => run.records.push(Record::QueueTraits(traits(false))),
            18_000 if seed == 0 => run.records.push(Record::QueueTraits(traits(true))),
            _ => {}
        }
    }
    run.end(0, 0);
    run.report()
}

#[test]
fn unused_keys_change_no_figure() {
    let figures = |row: &Row| {
        let times = [row.total_ns, row.total_ns_low, row.total_ns_high, row.median_ns, row.p99_ns];
        (row.group.name.clone(), row.count, row.timed, times)
    };
    for (api, seed) in [(Api::Vulkan, 1), (Api::Cuda, 2), (Api::OpenCl, 0)] {
        let [few, many] = [0, 2000].map(|unused| report(api, seed, unused));
        assert!(few.complete && few.rows.iter().map(|row| row.timed).sum::<u64>() == 20_000);
        assert_eq!(few.busy_ns, many.busy_ns);
        let [few, many] = [few, many].map(|it| Vec::from_iter(it.rows.iter().map(figures)));
        assert_eq!(few, many, "{api:?}");
    }
}
